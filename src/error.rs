use std::fmt;

use stratc_data::error::Error as Internal;

/// Why a job failed. It displays as the command line's message, with the place, the cause and a hint.
///
/// ```
/// let error = stratc::Study::from_source("long when clsoe > 0").run().unwrap_err();
/// assert_eq!(error.kind(), stratc::ErrorKind::Input);
/// assert!(error.to_string().contains("did you mean `close`?"));
/// ```
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// Whose failure it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The strategy, the grid, the bars or an option is wrong.
    Input,
    /// A backend did not make the interpreter's trades.
    Disagreement,
    /// Anything else, such as a full disk.
    Other,
    /// The flag of [`Study::cancel_on`](crate::Study::cancel_on) was set.
    Cancelled,
}

impl Error {
    /// A `From` would put the internal type in the interface.
    pub(crate) fn new(error: Internal) -> Error {
        let kind = match error {
            Internal::Input(_) => ErrorKind::Input,
            Internal::Disagreement(_) => ErrorKind::Disagreement,
            Internal::Interrupted | Internal::Failure(_) => ErrorKind::Other,
        };
        Error { kind, message: error.to_string() }
    }

    pub(crate) fn cancelled() -> Error {
        Error { kind: ErrorKind::Cancelled, message: "cancelled".into() }
    }

    /// Whose failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// The same, since `unwrap` and `main` show this form, and escapes would garble the quoted source.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
