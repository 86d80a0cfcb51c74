//! JSON and JSON Lines: finds the table of bars, wherever it sits and however it is turned.

mod node;
mod view;

use self::node::Node;
use self::view::{MAX_COLUMNS, View};
use super::layout::Layout;
use super::options::Settings;
use super::place::{Origin, Place, quote, quote_all};
use super::rows::{Collector, Table};
use super::source::ByteSource;
use super::spelling::{self, LonePoint};
use super::timing::looks_like_time;
use super::{names, number, text};
use crate::error::{Error, Result};

const MAX_SIZE: u64 = 256 << 20;
/// The limit on a document's values, counting keys, lists and objects. It bounds the memory that the parsed document
/// takes.
const MAX_VALUES: usize = 25_000_000;
/// How many parts of a document are tried as tables.
const MAX_TRIES: usize = 1_000;

struct Search<'a> {
    name: &'a str,
    settings: &'a Settings<'a>,
    /// Each table, and the key that holds it.
    found: Vec<(String, View<'a>, Layout)>,
    /// Why the longest table that is not one of bars is not.
    refusal: Option<(usize, Error)>,
    tries: usize,
}

impl<'a> Search<'a> {
    fn visit(&mut self, node: &'a Node<'a>, key: &str, parent: Option<&'a Node<'a>>) {
        if node.is_scalar() || self.tries == MAX_TRIES {
            return;
        }
        self.tries += 1;
        let entries = node.entries();
        let views: [&dyn Fn() -> Option<View<'a>>; 4] = [
            &|| View::of_list(node.list(), parent),
            &|| View::of_keyed_rows(entries),
            &|| {
                View::of_keyed_columns(entries)
                    .filter(|view| view.len > 1 || looks_like_time(&view.get(0, 0).text(), None))
            },
            &|| View::of_columns(node),
        ];
        for view in views.iter().filter_map(|view| view()).filter(|view| view.width <= MAX_COLUMNS + 1) {
            let sample = view.sample();
            match Layout::recognise(&sample, self.settings, Place::File(self.name)) {
                Ok(layout) if sample.cells(layout.prices.close).iter().any(|cell| number::is_number(cell)) => {
                    return self.found.push((key.into(), view, layout));
                }
                // One record with no close is a server's message, not a table.
                Err(_)
                    if view.len == 1
                        && view
                            .names
                            .iter()
                            .flatten()
                            .all(|name| names::meaning(name).is_none_or(|it| it.role != names::Role::Close)) => {}
                Err(error) if self.refusal.as_ref().is_none_or(|(len, _)| view.len > *len) => {
                    self.refusal = Some((view.len, error))
                }
                _ => {}
            }
        }
        for item in node.list() {
            self.visit(item, key, None);
        }
        for (inner, value) in entries.iter().take(MAX_TRIES) {
            let path = if key.is_empty() { inner.text() } else { format!("{key}.{}", inner.text()) };
            self.visit(value, &path, Some(node));
        }
    }
}

/// Whether text starts as JSON does, and not as a title in brackets. Comments above it are its parser's to refuse.
pub fn is_json(head: &[u8]) -> bool {
    let is_aside = |line: &&[u8]| matches!(line.trim_ascii(), [] | [b'/', b'/' | b'*', ..] | [b'`', b'`', b'`', ..]);
    let aside: usize = head.split_inclusive(|&byte| byte == b'\n').take_while(is_aside).map(<[u8]>::len).sum();
    match head[aside..].trim_ascii_start() {
        [b'{', ..] => true,
        [b'[', rest @ ..] => !rest.trim_ascii_start().first().is_some_and(u8::is_ascii_alphabetic),
        _ => false,
    }
}

/// Reads UTF-8 text.
pub fn read(source: &ByteSource, settings: &Settings) -> Result<Table> {
    let name = source.name.as_str();
    let too_large = || {
        Place::File(name).error("it is past the limit for JSON: 256 MiB, or 25 million values", "use CSV or Parquet")
    };
    if source.len > MAX_SIZE {
        return Err(too_large());
    }
    let bytes = source.bytes(0, source.len)?;
    if b",:[{\n".iter().map(|&byte| memchr::memchr_iter(byte, &bytes).count()).sum::<usize>() > MAX_VALUES {
        return Err(too_large());
    }
    let text = text::decode(&bytes, None, name)?;
    let values = serde_json::Deserializer::from_str(&text).into_iter().collect::<serde_json::Result<Box<[Node]>>>();
    let root = Node::List(values.map_err(|error| {
        let (cause, hint) = match error.is_eof() {
            true => ("the JSON is cut short".into(), "fetch the file again"),
            false => {
                (format!("this is not valid JSON: {error}"), "correct it; JSON has no comments, NaN or trailing commas")
            }
        };
        Place::Line(name, error.line() as u64).error(cause, hint)
    })?);
    let mut search = Search { name, settings, found: Vec::new(), refusal: None, tries: 0 };
    // A single value may be a whole document, and is a table's only row if it is not.
    if let [only] = root.list() {
        search.visit(only, "", None);
    }
    if search.found.is_empty() && search.refusal.is_none() {
        search.visit(&root, "", None);
    }
    if search.found.len() > 1 {
        let cause = format!(
            "it holds several tables, perhaps of several symbols: {}",
            quote_all(search.found.iter().map(|(key, ..)| key))
        );
        return Err(Place::File(name).error(cause, "give one table a file"));
    }
    let Some((_, view, mut layout)) = search.found.pop() else {
        let nothing = || {
            Place::File(name).error(
                format!("it holds no table of bars: {}", quote(&text)),
                "if a server sent this, it may be a refusal",
            )
        };
        return Err(search.refusal.map_or_else(nothing, |(_, error)| error));
    };
    if let Some(row) = view.ragged {
        return Err(Place::Row(name, row as u64 + 1)
            .error("the row has more or fewer values than the first", "complete it, or delete it"));
    }
    let rows = (name, view);
    let mark = spelling::infer(&rows, &mut layout, settings, LonePoint::Decimal)?;
    Collector::new(layout, mark, Origin::rows(name)).collect(&rows)
}
