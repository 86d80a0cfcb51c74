//! Limits on a text, which bound the parser's time and its depth of recursion.

use crate::{Diagnostic, Span};

pub const MAX_SOURCE_BYTES: usize = 1 << 20;

/// The limit on the depth of brackets, `if`s and blocks.
pub const MAX_NESTING: usize = 64;

const MAX_TOKEN_CHARACTERS: usize = 500;
const MAX_LINE_TOKENS: usize = 200_000;

pub(super) fn refuse_oversize(source: &str) -> Result<(), Diagnostic> {
    if source.len() <= MAX_SOURCE_BYTES {
        return Ok(());
    }
    let message = format!("this text is {} bytes long, and the limit is {MAX_SOURCE_BYTES}", source.len());
    Err(Diagnostic::error(Span::default(), message).with_hint("if this is a file of bars, pass it with `--data`"))
}

/// Returns an error if a token or its line is too long. `count` is the token's position in its line.
pub(super) fn too_long(token: &str, count: usize, span: Span) -> Option<Diagnostic> {
    let message = if count > MAX_LINE_TOKENS {
        format!("a statement can have {MAX_LINE_TOKENS} words and symbols at most")
    } else if token.len() > MAX_TOKEN_CHARACTERS && token.chars().count() > MAX_TOKEN_CHARACTERS {
        format!("a name, number or title can have {MAX_TOKEN_CHARACTERS} characters at most")
    } else {
        return None;
    };
    Some(Diagnostic::error(span, message))
}

pub(super) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("this is nested more than {MAX_NESTING} deep, which is the limit"))
        .with_hint("give the inner parts names with `let`")
}
