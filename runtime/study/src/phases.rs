//! Where a command's time went, so that no backend is blamed for the reading or the check.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use stratc_data::words::duration;

/// In seconds of the wall clock. The rest of a command's time is its running.
#[derive(Clone, Copy, Debug, Default)]
pub struct Phases {
    /// The bars, and the grid.
    pub reading: f64,
    pub compiling: f64,
    /// On the interpreter.
    pub checking: f64,
}

impl Phases {
    /// For a command that is ready to trade after `seconds`, of which `compiling` were spent beside the reading.
    pub(crate) fn when_ready(seconds: f64, compiling: f64) -> Phases {
        Phases { reading: (seconds - compiling).max(0.0), compiling, checking: 0.0 }
    }

    /// Of `seconds` in all.
    pub fn running(self, seconds: f64) -> f64 {
        (seconds - self.reading - self.compiling - self.checking).max(0.0)
    }
}

/// The end of a check's notice: its time, if that was long enough to notice.
pub(crate) fn cost_of_check(seconds: f64) -> String {
    if seconds < 1.0 { String::new() } else { format!("; that took {}, and `--check 0` skips it", duration(seconds)) }
}

/// Adds up the time of work that threads do among other work.
#[derive(Default)]
pub(crate) struct Stopwatch(AtomicU64);

impl Stopwatch {
    pub fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let (started, result) = (Instant::now(), work());
        self.0.fetch_add(started.elapsed().as_nanos() as u64, Ordering::Relaxed);
        result
    }

    /// Its share of the wall clock, where so many threads were busy.
    pub fn seconds(&self, threads: usize) -> f64 {
        self.0.load(Ordering::Relaxed) as f64 / 1e9 / threads.max(1) as f64
    }
}
