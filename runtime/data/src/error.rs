//! Failures, sorted by whose they are.

pub type Result<T> = std::result::Result<T, Error>;

/// Each message is complete and ready to show: the place, the cause and a hint.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user's strategy, grid, data or flags are wrong.
    #[error("{0}")]
    Input(String),
    /// Two backends made different trades.
    #[error("{0}")]
    Disagreement(String),
    #[error("interrupted")]
    Interrupted,
    /// Anything else: a full disk, a lost device.
    #[error("{0}")]
    Failure(String),
}
