//! The first rows of a table, from which its columns are recognised.

use super::number::{self, is_digits, is_missing};
use super::options::Settings;
use super::stamp::{self, Order};
use super::timing::{Format, TimeReader};

/// How many rows a sample has, at most.
pub const SAMPLE_ROWS: usize = 128;

/// The first rows of a table, as trimmed text.
pub struct Sample {
    /// The header's names, if there is a header.
    pub names: Option<Vec<String>>,
    pub width: usize,
    pub rows: Vec<Vec<String>>,
}

impl Sample {
    /// The cells of a column that hold something.
    pub fn cells(&self, column: usize) -> Vec<&str> {
        self.rows
            .iter()
            .filter_map(|row| row.get(column))
            .map(String::as_str)
            .filter(|cell| !is_missing(cell))
            .collect()
    }

    /// Rough values of the cells of a column that hold numbers.
    pub fn numbers(&self, column: usize) -> Vec<f64> {
        self.cells(column).into_iter().filter_map(number::either).filter(|value| value.is_finite()).collect()
    }

    /// Whether most of what a column holds is numbers.
    pub fn is_numeric(&self, column: usize) -> bool {
        self.numbers(column).len() * 2 > self.cells(column).len()
    }

    /// Whether a column holds no number but 0.
    pub fn is_idle(&self, column: usize) -> bool {
        self.numbers(column).iter().all(|&value| value == 0.0)
    }

    pub fn format(&self, column: usize, settings: &Settings) -> Option<Format> {
        let cells = self.cells(column);
        let Some(named) = &settings.format else { return Format::of(&cells) };
        let mut reader = TimeReader::new(named.clone(), 0);
        let fits = cells.iter().any(|cell| reader.read(cell, None).is_some()) || Format::of(&cells).is_some();
        fits.then(|| named.clone())
    }

    /// The times in a column, under a guess at the order of day and month.
    pub fn rough_times(&self, column: usize, format: &Format) -> Vec<Option<i64>> {
        let read = |format| {
            let mut reader = TimeReader::new(format, 0);
            self.rows.iter().map(|row| Some(reader.read(row.get(column)?, None)?.ms)).collect::<Vec<_>>()
        };
        if *format != Format::Text(None) {
            return read(format.clone());
        }
        let [one, other] = [Order::Dmy, Order::Mdy].map(|order| read(Format::Text(Some(order))));
        if one.iter().flatten().count() >= other.iter().flatten().count() { one } else { other }
    }

    /// If a column holds times of day, how many digits they have where they lack colons.
    pub fn clock_width(&self, column: usize) -> Option<usize> {
        let cells = self.cells(column);
        let longest = cells.iter().map(|cell| cell.len()).max()?;
        let width = if longest > 4 { 6 } else { 4 };
        let is_clock = |cell: &str| match is_digits(cell) {
            true => {
                longest <= 6
                    && (longest > 2 || cell == "0")
                    && stamp::scan_clock(&format!("{cell:0>width$}"), 0).is_some()
            }
            false => cell.contains([':', 'M', 'm']) && stamp::scan_clock(cell, 0).is_some(),
        };
        (cells.iter().filter(|cell| is_clock(cell)).count() * 2 > cells.len()).then_some(width)
    }
}
