//! The ways in which JSON holds a table.

use rustc_hash::FxHashMap;

use super::node::{Entry, Node};
use crate::bars::names::{self, Role};
use crate::bars::place::Place;
use crate::bars::rows::{Cell, Rows, Visit};
use crate::bars::sample::{SAMPLE_ROWS, Sample};
use crate::bars::timing::looks_like_time;
use crate::error::Result;

pub const MAX_COLUMNS: usize = 1_000;

/// A part of the document, seen as a table.
pub struct View<'a> {
    pub names: Option<Vec<String>>,
    pub width: usize,
    pub len: usize,
    /// Returns the cell at a row and a column.
    cell: Box<dyn Fn(usize, usize) -> Option<&'a Node<'a>> + 'a>,
    /// Where rows are lists, the first that is not as long as the others.
    pub ragged: Option<usize>,
}

impl<'a> View<'a> {
    /// Rows that are lists or objects.
    fn of_rows(rows: Vec<&'a Node<'a>>, names: Option<Vec<String>>) -> Option<Self> {
        let len = rows.len();
        if let Node::List(first) = rows.first()? {
            // A row of a time and four prices may leave out the volume that others end with.
            let is_volume = |name: &String| names::meaning(name).is_some_and(|meaning| meaning.role == Role::Volume);
            let may_omit = names.as_ref().is_none_or(|names| names.last().is_some_and(is_volume))
                && rows.iter().all(|row| matches!(row.list().len(), 5 | 6));
            let width = if may_omit { rows.iter().map(|row| row.list().len()).max()? } else { first.len() };
            let ragged = rows.iter().position(|row| !may_omit && row.list().len() != width);
            let names = names.filter(|names| names.len() == width);
            let cell = Box::new(move |row: usize, column: usize| rows[row].list().get(column));
            return first.first()?.is_scalar().then_some(View { names, width, len, cell, ragged });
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
        let names = Some(paths.iter().map(name).collect());
        let width = paths.len();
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
    pub fn of_list(items: &'a [Node<'a>], parent: Option<&'a Node<'a>>) -> Option<Self> {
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
    pub fn of_keyed_rows(entries: &'a [Entry<'a>]) -> Option<Self> {
        let first = entries.first()?.0.text();
        if !looks_like_time(&first, None) && first != "0" {
            return None;
        }
        let view = View::of_rows(entries.iter().map(|(_, row)| row).collect(), None)?;
        Some(view.with_index(entries.iter().map(|(key, _)| key).collect()))
    }

    /// `{"close": {"2024-01-02": 1, …}, …}`
    pub fn of_keyed_columns(entries: &'a [Entry<'a>]) -> Option<Self> {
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
    pub fn of_columns(node: &'a Node<'a>) -> Option<Self> {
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
        let names = Some(columns.iter().map(|(name, _)| name.clone()).collect());
        let width = columns.len();
        Some(View { names, width, len, cell: Box::new(move |row, column| columns[column].1.get(row)), ragged })
    }

    pub fn get(&self, row: usize, column: usize) -> Cell<'a> {
        (self.cell)(row, column).map_or(Cell::EMPTY, Node::cell)
    }

    pub fn sample(&self) -> Sample {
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
