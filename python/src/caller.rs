//! Following a job from Python, which is asked about Ctrl-C and told of progress.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use stratc_study::observer::{Observer, Progress};

/// Taking the GIL can mean waiting for another thread, so it is taken no more often than this.
const INTERVAL: Duration = Duration::from_millis(100);

/// The first exception from any call into Python. It stops the job, and is then raised again.
#[derive(Clone, Debug, Default)]
pub struct Raised(Arc<Mutex<Option<PyErr>>>);

impl Raised {
    pub fn call<T>(&self, call: impl FnOnce(Python) -> PyResult<T>) -> Option<T> {
        Python::attach(call).map_err(|error| _ = self.slot().get_or_insert(error)).ok()
    }

    pub fn take(&self) -> Option<PyErr> {
        self.slot().take()
    }

    fn slot(&self) -> MutexGuard<'_, Option<PyErr>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Caller<'a> {
    watcher: &'a Py<PyAny>,
    raised: &'a Raised,
    last_asked: Cell<Instant>,
    last_told: Cell<Instant>,
}

impl<'a> Caller<'a> {
    pub fn new(watcher: &'a Py<PyAny>, raised: &'a Raised) -> Self {
        Caller { watcher, raised, last_asked: Instant::now().into(), last_told: Instant::now().into() }
    }
}

fn is_due(last: &Cell<Instant>) -> bool {
    let is_due = last.get().elapsed() >= INTERVAL;
    if is_due {
        last.set(Instant::now());
    }
    is_due
}

impl Observer for Caller<'_> {
    fn notice(&self, text: &str) {
        self.raised.call(|py| self.watcher.call_method1(py, "notice", (text,)).map(drop));
    }

    fn progress(&self, Progress { stage, done, total }: Progress) {
        if is_due(&self.last_told) {
            self.raised.call(|py| self.watcher.call_method1(py, "progress", (stage, done, total)).map(drop));
        }
    }

    fn interrupted(&self) -> bool {
        if is_due(&self.last_asked) {
            self.raised.call(|py| py.check_signals());
        }
        self.raised.slot().is_some()
    }
}
