//! Decodes bytes into text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use crate::error::{Error, Result};

/// Decodes as a byte-order mark says, else as `encoding`, else as UTF-8. `name` is the file's, for messages.
pub fn decode<'a>(bytes: &'a [u8], encoding: Option<&str>, name: &str) -> Result<Cow<'a, str>> {
    let (text, used, malformed) = named(encoding)?.decode(bytes);
    if malformed {
        let line = text.split('\u{fffd}').next().unwrap_or_default().matches('\n').count() + 1;
        return Err(Error::Input(format!(
            "{name}:{line}: this is not {} text\nhint: save it as UTF-8; for bars, `--encoding windows-1252`, `gbk` or the like also works",
            used.name()
        )));
    }
    Ok(text)
}

pub(super) fn named(encoding: Option<&str>) -> Result<&'static Encoding> {
    let Some(label) = encoding else { return Ok(UTF_8) };
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::Input(format!("--encoding: `{label}` is not known\nhint: try windows-1252, utf-16le, gbk or shift_jis"))
    })
}
