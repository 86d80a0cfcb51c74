use std::fmt;

use stratc_data::output::Column;

/// Rows with named columns: those of the file that the command line would write.
#[derive(Clone)]
pub struct Table {
    columns: Vec<Column>,
    /// One row after another.
    cells: Vec<f64>,
}

/// One row of a [`Table`].
#[derive(Clone, Copy)]
pub struct Row<'a> {
    columns: &'a [Column],
    cells: &'a [f64],
}

impl Table {
    /// There is at least one column.
    pub(crate) fn new(columns: Vec<Column>, cells: Vec<f64>) -> Table {
        Table { columns, cells }
    }

    /// The names of the columns, in order.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.cells.len() / self.columns.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// A row, counting from 0.
    pub fn row(&self, index: usize) -> Option<Row<'_>> {
        self.cells.chunks_exact(self.columns.len()).nth(index).map(|cells| Row { columns: &self.columns, cells })
    }

    /// The rows, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.cells.chunks_exact(self.columns.len()).map(|cells| Row { columns: &self.columns, cells })
    }
}

impl Row<'_> {
    /// A cell as a number: a time is in milliseconds since 1970 in UTC, and a condition is 1 or 0.
    /// `None` if there is no such column, if the cell is empty, or if it holds a name.
    pub fn number(&self, column: &str) -> Option<f64> {
        let is_name = |column: &Column| matches!(column.kind, stratc_data::output::Kind::Named(_));
        self.cell(column).filter(|(column, _)| !is_name(column)).map(|(_, value)| value)
    }

    /// A cell as a CSV file would have it. `None` if there is no such column, or if the cell is empty.
    pub fn text(&self, column: &str) -> Option<String> {
        self.cell(column).map(|(column, value)| column.text(value))
    }

    fn cell(&self, name: &str) -> Option<(&Column, f64)> {
        let index = self.columns.iter().position(|column| column.name == name)?;
        Some((&self.columns[index], self.cells[index])).filter(|(_, value)| value.is_finite())
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let cells = self.columns.iter().zip(self.cells).map(|(column, &value)| (&column.name, column.text(value)));
        f.debug_map().entries(cells).finish()
    }
}
