use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use stratc_study::observer::{self, Observer};

/// How far a job has come, as [`Study::on_progress`](crate::Study::on_progress) reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is going on, such as `sweeping` or `checking`. It is for people to read, and may change between versions.
    pub stage: &'static str,
    /// How much of the stage is done. Each stage counts afresh, most of them in combinations.
    pub done: u64,
    /// What `done` is when the stage ends.
    pub total: u64,
}

/// How the caller follows a study's jobs, and stops them.
#[derive(Clone, Default)]
pub(crate) struct Hooks {
    pub on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    pub cancelled: Option<Arc<AtomicBool>>,
}

// The callback's type would otherwise stop `catch_unwind` from taking any `Study`, even one with no callback.
impl UnwindSafe for Hooks {}
impl RefUnwindSafe for Hooks {}

impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Hooks").field("cancelled", &self.cancelled).finish_non_exhaustive()
    }
}

/// Follows one job: it calls the hooks, and collects the notices.
pub(crate) struct Watcher<'a> {
    hooks: &'a Hooks,
    notices: RefCell<Vec<String>>,
    /// It stays set, since the caller may clear its flag while the job is still stopping.
    is_cancelled: Cell<bool>,
}

impl Watcher<'_> {
    pub fn new(hooks: &Hooks) -> Watcher<'_> {
        Watcher { hooks, notices: RefCell::default(), is_cancelled: Cell::new(false) }
    }

    pub fn take_notices(&self) -> Vec<String> {
        self.notices.take()
    }
}

impl Observer for Watcher<'_> {
    fn notice(&self, text: &str) {
        self.notices.borrow_mut().push(text.into());
    }

    fn progress(&self, observer::Progress { stage, done, total }: observer::Progress) {
        if let Some(callback) = &self.hooks.on_progress {
            callback(Progress { stage, done, total });
        }
    }

    fn interrupted(&self) -> bool {
        if self.hooks.cancelled.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            self.is_cancelled.set(true);
        }
        self.is_cancelled.get()
    }
}
