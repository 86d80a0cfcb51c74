//! Finds words in raw text, for the decisions that come before pest runs or after it fails.

pub(super) fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub(super) fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}')
}

pub(super) fn first_word(text: &str) -> &str {
    &text[..text.find(|character| !is_word_character(character)).unwrap_or(text.len())]
}

/// Returns the word after the first, and its offset in `text`.
pub(super) fn second_word(text: &str) -> (&str, usize) {
    let rest = text[first_word(text).len()..].trim_start_matches(is_blank);
    (first_word(rest), text.len() - rest.len())
}
