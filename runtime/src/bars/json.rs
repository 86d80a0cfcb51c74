//! JSON and JSON Lines: finds the table of bars, wherever it sits and however it is turned.

use std::borrow::Cow;
use std::fmt;

use rustc_hash::FxHashMap;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};

use super::layout::{Layout, SAMPLE_ROWS, Sample};
use super::options::Settings;
use super::place::{Origin, Place, quote, quote_all};
use super::rows::{Cell, Collector, Rows, Table, Visit};
use super::source::Source;
use super::spelling::{self, LonePoint};
use super::timing::looks_like_time;
use super::{names, number, text};
use crate::error::{Error, Result};

const MAX_SIZE: u64 = 256 << 20;
/// Keys, lists and objects count too. This bounds the memory that the parsed document takes.
const MAX_VALUES: usize = 25_000_000;
/// How many parts of a document are tried as tables, and how many columns one may have.
const MAX_TRIES: usize = 1_000;
const MAX_COLUMNS: usize = 1_000;

/// A third of the size of a `serde_json::Value`, and it borrows its text.
enum Node<'a> {
    Number(f64),
    Text(Cow<'a, str>),
    List(Box<[Node<'a>]>),
    Object(Box<[Entry<'a>]>),
}

/// The key is always `Text`.
type Entry<'a> = (Node<'a>, Node<'a>);

impl<'a> Node<'a> {
    fn cell(&self) -> Cell<'_> {
        match self {
            Node::Number(value) => Cell::Number(*value),
            Node::Text(text) => Cell::Text(text.trim()),
            Node::List(_) | Node::Object(_) => Cell::Text("…"),
        }
    }

    fn text(&self) -> String {
        self.cell().text().into_owned()
    }

    fn is_scalar(&self) -> bool {
        matches!(self, Node::Number(_) | Node::Text(_))
    }

    fn list(&self) -> &[Node<'a>] {
        if let Node::List(items) = self { items } else { &[] }
    }

    fn entries(&self) -> &[Entry<'a>] {
        if let Node::Object(entries) = self { entries } else { &[] }
    }

    fn get(&self, keys: &[&str]) -> Option<&Node<'a>> {
        let is_wanted = |key: &Node| matches!(key, Node::Text(key) if keys.contains(&&**key));
        self.entries().iter().find(|(key, _)| is_wanted(key)).map(|(_, value)| value)
    }
}

impl<'a> Deserialize<'a> for Node<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'a> de::Visitor<'a> for NodeVisitor {
    type Value = Node<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> std::result::Result<Node<'a>, E> {
        Ok(Node::Text("".into()))
    }

    fn visit_bool<E>(self, value: bool) -> std::result::Result<Node<'a>, E> {
        Ok(Node::Number(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> std::result::Result<Node<'a>, E> {
        Ok(Node::Number(value as f64))
    }

    fn visit_u64<E>(self, value: u64) -> std::result::Result<Node<'a>, E> {
        Ok(Node::Number(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> std::result::Result<Node<'a>, E> {
        Ok(Node::Number(value))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> std::result::Result<Node<'a>, E> {
        Ok(Node::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> std::result::Result<Node<'a>, E> {
        Ok(Node::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> std::result::Result<Node<'a>, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<std::result::Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut entries: A) -> std::result::Result<Node<'a>, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<std::result::Result<_, _>>().map(Node::Object)
    }
}

/// A part of the document, seen as a table.
struct View<'a> {
    names: Option<Vec<String>>,
    width: usize,
    len: usize,
    /// Gives the cell at a row and a column.
    cell: Box<dyn Fn(usize, usize) -> Option<&'a Node<'a>> + 'a>,
    /// Where rows are lists, the first that is not as long as the others.
    ragged: Option<usize>,
}

impl<'a> View<'a> {
    /// Rows that are lists or objects.
    fn of_rows(rows: Vec<&'a Node<'a>>, names: Option<Vec<String>>) -> Option<Self> {
        let len = rows.len();
        if let Node::List(first) = rows.first()? {
            let ragged = rows.iter().position(|row| row.list().len() != first.len());
            let names = names.filter(|names| names.len() == first.len());
            let cell = Box::new(move |row: usize, column: usize| rows[row].list().get(column));
            return first.first()?.is_scalar().then_some(View { names, width: first.len(), len, cell, ragged });
        }
        // `{"mid": {"o": 1}}` has the column `mid o`.
        let mut paths: Vec<(&str, Option<&str>)> = Vec::new();
        let key = |node: &'a Node| if let Node::Text(key) = node { &**key } else { "" };
        for (outer, value) in rows.iter().take(SAMPLE_ROWS).chain(rows.last()).flat_map(|row| row.entries()) {
            let inner = value.entries().iter().map(|(inner, _)| Some(key(inner)));
            for path in inner.chain(value.is_scalar().then_some(None)).map(|inner| (key(outer), inner)) {
                if paths.len() < MAX_COLUMNS && !paths.contains(&path) {
                    paths.push(path);
                }
            }
        }
        let name =
            |&(outer, inner): &(&str, Option<&str>)| inner.map_or(outer.into(), |inner| format!("{outer} {inner}"));
        let (names, width) = (Some(paths.iter().map(name).collect()), paths.len());
        let cell = Box::new(move |row: usize, column: usize| {
            let (outer, inner) = paths[column];
            rows[row].get(&[outer]).and_then(|value| inner.map_or(Some(value), |inner| value.get(&[inner])))
        });
        (width > 0).then_some(View { names, width, len, cell, ragged: None })
    }

    /// Adds a first column with no name.
    fn with_index(self, index: Vec<&'a Node<'a>>) -> Self {
        let names = self.names.map(|names| [String::new()].into_iter().chain(names).collect());
        let cell = Box::new(move |row, column: usize| match column {
            0 => index.get(row).copied(),
            _ => (self.cell)(row, column - 1),
        });
        View { names, width: self.width + 1, len: self.len, cell, ragged: self.ragged }
    }

    /// A list of rows. The object that holds it may name the columns and the rows.
    fn of_list(items: &'a [Node<'a>], parent: Option<&'a Node<'a>>) -> Option<Self> {
        let beside = |keys| parent.and_then(|parent| parent.get(keys)).map(Node::list);
        let is_name = |node: &Node| matches!(node, Node::Text(text) if names::meaning(text).is_some());
        let (header, rows) = match items.split_first()? {
            (first, rest) if first.list().iter().filter(|node| is_name(node)).count() > 1 => (Some(first.list()), rest),
            _ => (beside(&["columns", "column_names", "fields", "header"]), items),
        };
        let view = View::of_rows(rows.iter().collect(), header.map(|header| header.iter().map(Node::text).collect()))?;
        Some(match beside(&["index"]).filter(|index| index.len() == view.len) {
            Some(index) => view.with_index(index.iter().collect()),
            None => view,
        })
    }

    /// `{"2024-01-02": ROW, …}`
    fn of_keyed_rows(entries: &'a [Entry<'a>]) -> Option<Self> {
        let first = entries.first()?.0.text();
        if !looks_like_time(&first, None) && first != "0" {
            return None;
        }
        let view = View::of_rows(entries.iter().map(|(_, row)| row).collect(), None)?;
        Some(view.with_index(entries.iter().map(|(key, _)| key).collect()))
    }

    /// `{"close": {"2024-01-02": 1, …}, …}`
    fn of_keyed_columns(entries: &'a [Entry<'a>]) -> Option<Self> {
        let index = entries.first().filter(|_| entries.len() <= MAX_COLUMNS)?.1.entries();
        if !index.first()?.1.is_scalar() || entries.iter().any(|(_, column)| column.entries().len() != index.len()) {
            return None;
        }
        let by_key =
            |column: &'a Node| column.entries().iter().map(|(key, value)| (key.cell().text(), value)).collect();
        let columns: Vec<FxHashMap<_, _>> = entries.iter().map(|(_, column)| by_key(column)).collect();
        let cell = Box::new(move |row: usize, column: usize| columns[column].get(&index[row].0.cell().text()).copied());
        let names = Some(entries.iter().map(|(name, _)| name.text()).collect());
        let view = View { names, width: entries.len(), len: index.len(), cell, ragged: None };
        Some(view.with_index(index.iter().map(|(key, _)| key).collect()))
    }

    /// `{"time": […], "close": […]}`, with the lists at any depth.
    fn of_columns(node: &'a Node<'a>) -> Option<Self> {
        fn gather<'a>(node: &'a Node<'a>, columns: &mut Vec<(String, &'a [Node<'a>])>) {
            for (key, value) in node.entries().iter().take(MAX_COLUMNS) {
                match value.list() {
                    items @ [first, ..] if first.is_scalar() => columns.push((key.text(), items)),
                    [only] => gather(only, columns),
                    _ => gather(value, columns),
                }
            }
        }
        let mut columns = Vec::new();
        gather(node, &mut columns);
        let len =
            columns.iter().filter(|(name, _)| names::meaning(name).is_some()).map(|(_, items)| items.len()).max()?;
        columns.retain(|(name, items)| items.len() == len || names::meaning(name).is_some());
        columns.truncate(MAX_COLUMNS);
        let ragged = columns.iter().map(|(_, items)| items.len()).min().filter(|&shortest| shortest < len);
        let (names, width) = (Some(columns.iter().map(|(name, _)| name.clone()).collect()), columns.len());
        Some(View { names, width, len, cell: Box::new(move |row, column| columns[column].1.get(row)), ragged })
    }

    fn get(&self, row: usize, column: usize) -> Cell<'a> {
        (self.cell)(row, column).map_or(Cell::EMPTY, Node::cell)
    }

    fn sample(&self) -> Sample {
        let row = |row| (0..self.width).map(|column| self.get(row, column).text().into_owned()).collect();
        Sample { names: self.names.clone(), width: self.width, rows: (0..self.len.min(SAMPLE_ROWS)).map(row).collect() }
    }
}

impl Rows for (&str, View<'_>) {
    fn each(&self, visit: Visit) -> Result<()> {
        let (name, view) = self;
        for row in 0..view.len {
            if visit(Place::Row(name, row as u64 + 1), &|column| view.get(row, column))?.is_break() {
                break;
            }
        }
        Ok(())
    }
}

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
                Ok(layout) if sample.cells(layout.close).iter().any(|cell| number::is_number(cell)) => {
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

/// Whether text starts as JSON does, and not as a title in brackets.
pub fn is_json(head: &[u8]) -> bool {
    match head.trim_ascii_start() {
        [b'{', ..] => true,
        [b'[', rest @ ..] => !rest.trim_ascii_start().first().is_some_and(u8::is_ascii_alphabetic),
        _ => false,
    }
}

/// Reads UTF-8 text.
pub fn read(source: &Source, settings: &Settings) -> Result<Table> {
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
    let mark = spelling::settle(&rows, &mut layout, settings, LonePoint::Decimal)?;
    Collector::new(layout, mark, Origin::rows(name)).collect(&rows)
}
