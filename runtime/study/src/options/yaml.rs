//! Parses a study file, which is YAML or JSON. No other module knows the YAML library.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, MessageFormatter, Spanned, UserMessageFormatter};
use stratc_grammar::{Diagnostic, Span};

use super::written::{Entry, Value, Written};

/// YAML wants plain spaces in indentation and after a key, where editors put tabs and web pages no-break spaces.
pub(super) fn with_plain_spaces(text: &str) -> String {
    let respace = |line: &str| {
        let (indent, rest) = line.split_at(line.len() - line.trim_start_matches([' ', '\t', '\u{a0}']).len());
        indent.replace('\t', "    ").replace('\u{a0}', " ") + &rest.replace(":\u{a0}", ": ")
    };
    text.split_inclusive('\n').map(respace).collect()
}

pub(super) fn parse(text: &str) -> Result<Written, Diagnostic> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    match serde_saphyr::from_str_with_options::<Option<Spanned<Raw>>>(text, options) {
        Ok(Some(raw)) => Ok(node(raw, text)),
        Ok(None) => Ok(Written { value: Value::Empty, span: Span::default() }),
        Err(error) => {
            let start = error.location().map_or(0, |at| offset(text, at));
            let cause = UserMessageFormatter.format_message(error.without_snippet()).into_owned();
            Err(Diagnostic::error(Span { start, end: start }, format!("this is not valid YAML: {cause}"))
                .with_hint("each line is `key: value`, and text with `: `, ` #` or a leading symbol needs quotes"))
        }
    }
}

fn offset(text: &str, at: Location) -> usize {
    let by_character = || text.char_indices().nth(at.span().offset() as usize).map_or(text.len(), |(byte, _)| byte);
    text.floor_char_boundary(at.span().byte_offset().map_or_else(by_character, |byte| byte as usize))
}

fn span(text: &str, at: Location) -> Span {
    let start = offset(text, at);
    Span { start, end: text.floor_char_boundary(start + at.span().byte_len().unwrap_or(0) as usize) }
}

fn node(raw: Spanned<Raw>, text: &str) -> Written {
    let span = span(text, raw.defined);
    let entry = |(key, raw): (Spanned<String>, _)| Entry {
        key: key.value,
        key_span: self::span(text, key.defined),
        node: node(raw, text),
    };
    let value = match raw.value {
        Raw::Empty => Value::Empty,
        Raw::Number => Value::Text(text[span.start..span.end].to_string()),
        Raw::Text(text) => Value::Text(text),
        Raw::List(items) => Value::List(items.into_iter().map(|item| node(item, text)).collect()),
        Raw::Map(entries) => Value::Map(entries.into_iter().map(entry).collect()),
    };
    Written { value, span }
}

enum Raw {
    Empty,
    Number,
    Text(String),
    List(Vec<Spanned<Raw>>),
    Map(Vec<(Spanned<String>, Spanned<Raw>)>),
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Raw, D::Error> {
        deserializer.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

impl<'de> Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value, a list or a map")
    }

    fn visit_unit<E>(self) -> Result<Raw, E> {
        Ok(Raw::Empty)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Raw, E> {
        Ok(Raw::Text(value.to_string()))
    }

    fn visit_i64<E>(self, _: i64) -> Result<Raw, E> {
        Ok(Raw::Number)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Raw, E> {
        Ok(Raw::Number)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Raw, E> {
        Ok(Raw::Number)
    }

    fn visit_str<E>(self, text: &str) -> Result<Raw, E> {
        Ok(Raw::Text(text.to_string()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Raw::Map)
    }
}
