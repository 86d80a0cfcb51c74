//! An option's value as a user wrote it, before its key parses it.

use stratc_grammar::Span;

/// Text, or lists and maps of text. The default is no value, which leaves an option unset.
#[derive(Clone, Debug, Default)]
pub struct Written {
    pub(super) value: Value,
    /// Empty unless it was written in a file.
    pub(super) span: Span,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Value {
    #[default]
    Empty,
    /// A number is as it was typed, since `6` and `6.0` make different grids.
    Text(String),
    List(Vec<Written>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub key: String,
    pub key_span: Span,
    pub node: Written,
}

impl Written {
    pub fn text(text: impl Into<String>) -> Written {
        Written { value: Value::Text(text.into()), span: Span::default() }
    }

    pub fn list(items: impl IntoIterator<Item = Written>) -> Written {
        Written { value: Value::List(items.into_iter().collect()), span: Span::default() }
    }

    pub fn map(entries: impl IntoIterator<Item = (String, Written)>) -> Written {
        let entries = entries.into_iter().map(|(key, node)| Entry { key, key_span: Span::default(), node });
        Written { value: Value::Map(entries.collect()), span: Span::default() }
    }
}
