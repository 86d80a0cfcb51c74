//! Leaves work behind when a job is interrupted.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use stratc_data::error::{Error, Result};

const TICK: Duration = Duration::from_millis(50);

/// Runs work that cannot be told to stop on a thread of its own, which is left to finish alone after an interruption.
pub(crate) fn abandonable<T: Send + 'static>(
    interrupted: &AtomicBool,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    if !interrupted.load(Ordering::Relaxed) {
        let thread =
            std::thread::Builder::new().spawn(move || sender.send(catch_unwind(AssertUnwindSafe(work))).is_ok());
        thread.map_err(|error| Error::Failure(format!("cannot start a thread: {error}")))?;
    }
    while !interrupted.load(Ordering::Relaxed) {
        if let Ok(result) = receiver.recv_timeout(TICK) {
            return Ok(result.unwrap_or_else(|panic| resume_unwind(panic)));
        }
    }
    Err(Error::Interrupted)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn work_that_cannot_stop_is_left_behind() {
        let interrupted = Arc::new(AtomicBool::new(false));
        let (release, held) = mpsc::channel::<()>();
        assert_eq!(abandonable(&interrupted, || 7).ok(), Some(7));
        let flag = interrupted.clone();
        let work = move || {
            flag.store(true, Ordering::Relaxed);
            held.recv()
        };
        assert!(matches!(abandonable(&interrupted, work), Err(Error::Interrupted)));
        assert!(release.send(()).is_ok(), "the work is still under way");
    }
}
