//! Rows as the bytes of a working file. Any thread may encode them.
//!
//! For CSV that file becomes the output. For Parquet it holds plain `f64`s and is converted at the end, so both formats
//! can be resumed by cutting the file to a length.

use std::path::Path;

use super::{Column, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Csv,
    Parquet,
}

impl Format {
    pub fn of(path: &Path) -> Format {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if extension == "parquet" || extension == "pq" { Format::Parquet } else { Format::Csv }
    }
}

/// A quoted empty string, which every CSV reader takes for an empty cell.
pub(super) const QUOTED_EMPTY: &str = "\"\"";

#[derive(Clone)]
pub struct Encoder {
    pub(super) format: Format,
    /// The columns, with their names escaped for CSV.
    columns: Vec<Column>,
    /// Whether an infinite cell is told from an undefined one, as a table that stratc reads back needs.
    marks_infinity: bool,
}

impl Encoder {
    pub(super) fn new(format: Format, columns: &[Column], marks_infinity: bool) -> Encoder {
        Encoder { format, columns: columns.iter().map(in_csv).collect(), marks_infinity }
    }

    pub(super) fn header(&self) -> String {
        self.columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join(",") + "\n"
    }

    /// Appends a row.
    pub fn encode(&self, row: &[f64], bytes: &mut Vec<u8>) {
        if self.format == Format::Parquet {
            return bytes.extend(row.iter().flat_map(|value| value.to_le_bytes()));
        }
        for (index, (column, &value)) in self.columns.iter().zip(row).enumerate() {
            if index > 0 {
                bytes.push(b',');
            }
            column.write(value, bytes);
            // Other readers skip a blank line, so for them a lone empty cell is quoted.
            if if self.marks_infinity { value.is_infinite() } else { row.len() == 1 && !value.is_finite() } {
                bytes.extend_from_slice(QUOTED_EMPTY.as_bytes());
            }
        }
        bytes.push(b'\n');
    }
}

/// The column with its own name, and those of its values, as CSV cells.
pub(super) fn in_csv(column: &Column) -> Column {
    let kind = match &column.kind {
        Kind::Named(names) => Kind::Named(names.iter().map(|(code, name)| (*code, text_cell(name))).collect()),
        other => other.clone(),
    };
    Column::new(text_cell(&column.name), kind)
}

/// A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe comes first. A name
/// that has such apostrophes of its own gets one more, so that no two names share a cell.
fn text_cell(text: &str) -> String {
    let apostrophe =
        if text.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    if text.contains([',', ';', '"']) {
        format!("\"{apostrophe}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{apostrophe}{text}")
    }
}
