//! Renders diagnostics as text for a terminal.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Diagnostic, Severity};

/// A longer line is shown in part, starting `CONTEXT` characters before the span.
const SHOWN_CHARACTERS: usize = 140;
const CONTEXT: usize = 50;

/// Shows each diagnostic with its line of `source`. A blank line separates them, and no line break ends the text.
pub fn render(diagnostics: &[Diagnostic], file_name: &str, source: &str, color: bool) -> String {
    // Lines are cut here, so the renderer has no need to.
    let renderer = if color { Renderer::styled() } else { Renderer::plain() }.term_width(8 * SHOWN_CHARACTERS);
    let rendered = diagnostics.iter().map(|diagnostic| render_one(&renderer, diagnostic, file_name, source));
    rendered.collect::<Vec<_>>().join("\n\n")
}

fn render_one(renderer: &Renderer, diagnostic: &Diagnostic, file_name: &str, source: &str) -> String {
    let start = source.floor_char_boundary(diagnostic.span.start);
    let line_start = source[..start].rfind(['\n', '\r']).map_or(0, |at| at + 1);
    let line_end = source[start..].find(['\n', '\r']).map_or(source.len(), |at| start + at);
    let end = source.floor_char_boundary(diagnostic.span.end).clamp(start, line_end);

    let before = source[line_start..start].trim_start_matches('\u{feff}');
    let column = before.chars().count();
    let is_long = column + source[start..line_end].chars().count() > SHOWN_CHARACTERS;
    let skipped = if is_long { column.saturating_sub(CONTEXT) } else { 0 };
    let mut room = SHOWN_CHARACTERS - (column - skipped);
    let mut text = String::from(if skipped > 0 { "..." } else { "" });
    text.extend(before.chars().skip(skipped).map(printable));
    let marked_from = text.len();
    let shown_column = text.chars().count();
    text.extend(source[start..end].chars().take(room).map(printable));
    let marked = marked_from..text.len();
    room -= text[marked_from..].chars().count();
    text.extend(source[end..line_end].chars().take(room).map(printable));
    if source[start..line_end].chars().count() > text[marked_from..].chars().count() {
        text.push_str("...");
    }

    let clean = |text: &str| text.chars().map(printable).collect::<String>();
    let line = diagnostic.span.line(source);
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let title = Group::with_title(level.primary_title(clean(&diagnostic.message)));
    let snippet = Snippet::source(text).line_start(line).fold(false).annotation(AnnotationKind::Primary.span(marked));
    let hint = diagnostic.hint.iter().map(|hint| Level::HELP.message(clean(hint)));
    let rendered = renderer.render(&[title.element(snippet.path(clean(file_name))).elements(hint)]);
    // The renderer counts columns in the part that it was given.
    let place = |column: usize| format!(":{line}:{}\n", column + 1);
    rendered.replacen(&place(shown_column), &place(column), 1)
}

/// Keeps a file from sending commands to the terminal, or from reordering what it shows.
fn printable(character: char) -> char {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if reorders || (character.is_control() && character != '\t') { char::REPLACEMENT_CHARACTER } else { character }
}
