//! Errors and warnings, each with a span of the source.

use crate::Span;

/// Checking stops after this many errors.
pub const MAX_ERRORS: usize = 20;

/// The start of a comment that silences the warnings on its line. No one writes it by accident.
pub const INTENDED: &str = "stratc: intended";

/// Longer text is truncated in a message, and gets no spelling suggestion.
const MAX_WORD_CHARACTERS: usize = 60;

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    pub hint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Error, span, message: message.into(), hint: None }
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, span, message: message.into(), hint: None }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Diagnostic {
        Diagnostic { hint: Some(hint.into()), ..self }
    }

    /// Whether it is a warning, and a comment on one of its lines starts with [`INTENDED`]. One about the whole
    /// strategy has no line.
    pub fn is_silenced(&self, source: &str) -> bool {
        let [start, end] = [self.span.start, self.span.end].map(|at| source.floor_char_boundary(at));
        let start = source[..start].rfind(['\n', '\r']).map_or(0, |at| at + 1);
        let end = source[end..].find(['\n', '\r']).map_or(source.len(), |at| end + at);
        let mut comments = source[start..end].split(['\n', '\r']).flat_map(|line| line.split('#').skip(1));
        self.severity == Severity::Warning
            && self.span != Span::default()
            && comments.any(|comment| comment.trim_start().starts_with(INTENDED))
    }
}

/// Returns the candidate nearest to `name` by edit distance, if it is near enough to be a misspelling. The first wins a
/// tie.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let length = name.chars().count();
    if length > MAX_WORD_CHARACTERS {
        return None;
    }
    let name = name.to_lowercase();
    let max_edits = (length + 1) / 3;
    candidates
        .into_iter()
        .filter(|candidate| candidate.chars().count().abs_diff(length) <= max_edits)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(edits, _)| edits <= max_edits)
        .min_by_key(|&(edits, _)| edits)
        .map(|(_, candidate)| candidate)
}

/// Puts a user's text in backticks, for a message.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(MAX_WORD_CHARACTERS) {
        Some((cut, _)) => format!("`{}...`", &text[..cut]),
        None => format!("`{text}`"),
    }
}

#[cfg(test)]
mod tests {
    use super::closest;

    #[test]
    fn only_near_misses_are_suggested() {
        let names = ["open", "close", "sharpe", "n"];
        assert_eq!(closest("clsoe", names), Some("close"));
        assert_eq!(closest("SHARPE", names), Some("sharpe"));
        assert_eq!(closest("N", names), Some("n"));
        assert_eq!(closest("k", names), None);
        assert_eq!(closest("volume", names), None);
    }
}
