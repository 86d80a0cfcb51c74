//! Reads back the tables that stratc wrote. Errors are causes, for the caller to place.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::path::Path;

use super::encoder::{Format, QUOTED_EMPTY, in_csv};
use super::table::NOTE_MARK;
use super::{Column, parquet};
use crate::error::Result;

/// The inner error is that of whatever takes the rows.
pub(super) type Read = std::result::Result<Result<()>, String>;

/// A table that was written with a note.
pub struct TableReader {
    pub note: String,
    format: Format,
    file: File,
}

impl TableReader {
    /// Opens a table, or returns `None` if the file has no note.
    pub fn open(path: &Path) -> std::result::Result<Option<TableReader>, String> {
        let file = File::open(path).map_err(|error| error.to_string())?;
        let format = Format::of(path);
        let note = match format {
            Format::Parquet => parquet::note(&file).map_err(|error| error.to_string())?,
            Format::Csv => {
                let mut reader = BufReader::new(&file);
                let mut line = String::new();
                if reader.fill_buf().map_err(|error| error.to_string())?.starts_with(NOTE_MARK.as_bytes()) {
                    reader.read_line(&mut line).map_err(|error| error.to_string())?;
                }
                line.strip_prefix(NOTE_MARK).map(str::to_string)
            }
        };
        Ok(note.map(|note| TableReader { note, format, file }))
    }

    /// Calls `each` with every row in turn.
    pub fn read(mut self, columns: &[Column], each: &mut dyn FnMut(&[f64]) -> Result<()>) -> Read {
        if self.format == Format::Parquet {
            return parquet::read(self.file, columns, each).map_err(|error| error.to_string());
        }
        self.file.rewind().map_err(|error| error.to_string())?;
        csv_rows(BufReader::new(self.file), 2, columns, each)
    }
}

/// The rows after the first `skipped` lines. No name holds a line end, so each row is a line.
pub(super) fn csv_rows(
    mut reader: impl BufRead,
    skipped: usize,
    columns: &[Column],
    each: &mut dyn FnMut(&[f64]) -> Result<()>,
) -> Read {
    let escaped: Vec<_> = columns.iter().map(in_csv).collect();
    let mut line = String::new();
    let mut row = Vec::new();
    for number in 1.. {
        line.clear();
        if reader.read_line(&mut line).map_err(|error| error.to_string())? == 0 {
            break;
        }
        if number <= skipped {
            continue;
        }
        let mut is_quoted = false;
        let mut cells = line.trim_end_matches(['\n', '\r']).split(|character| {
            is_quoted ^= character == '"';
            character == ',' && !is_quoted
        });
        row.clear();
        row.extend(columns.iter().zip(&escaped).map_while(|(column, escaped)| match cells.next()? {
            QUOTED_EMPTY => Some(f64::INFINITY),
            // Version 1 wrote names as they are.
            cell => escaped.read(cell).or_else(|| column.read(cell.trim_matches('"'))),
        }));
        if !line.ends_with('\n') || row.len() != columns.len() || cells.next().is_some() {
            return Err(format!("line {number} is cut short or has been changed"));
        }
        if let Err(error) = each(&row) {
            return Ok(Err(error));
        }
    }
    Ok(Ok(()))
}

/// The rows of a working file of plain `f64`s.
pub(super) fn plain_rows(mut reader: impl BufRead, width: usize, each: &mut dyn FnMut(&[f64]) -> Result<()>) -> Read {
    let mut bytes = vec![[0; 8]; width];
    let mut row = Vec::new();
    let mut was_blank = false;
    while !reader.fill_buf().map_err(|error| error.to_string())?.is_empty() {
        reader.read_exact(bytes.as_flattened_mut()).map_err(|error| error.to_string())?;
        // Rows differ in a param or a symbol, so two that are all zeros are a page that never reached the disk.
        let is_blank = bytes.iter().all(|cell| *cell == [0; 8]);
        if std::mem::replace(&mut was_blank, is_blank) && is_blank {
            return Err("some rows are blank".into());
        }
        row.clear();
        row.extend(bytes.iter().copied().map(f64::from_le_bytes));
        if let Err(error) = each(&row) {
            return Ok(Err(error));
        }
    }
    Ok(Ok(()))
}
