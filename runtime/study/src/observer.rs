//! How a caller follows a job, and stops it.

/// Called only on the thread that started the job.
pub trait Observer {
    /// Something that the user should know, ready to show.
    fn notice(&self, _text: &str) {}

    /// Called many times a second while there is work.
    fn progress(&self, _progress: Progress) {}

    /// Asked as often. Once it is true, the job stops within a second.
    fn interrupted(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What is going on, such as `sweeping`. Each stage counts afresh.
    pub stage: &'static str,
    /// Combinations, in this call: a resumed sweep starts at 0.
    pub done: u64,
    pub total: u64,
}

/// Shows nothing and never interrupts.
pub struct Silent;

impl Observer for Silent {}
