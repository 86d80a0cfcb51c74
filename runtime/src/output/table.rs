//! Tables as CSV or Parquet.
//!
//! Rows are encoded by any thread and appended to a working file. For CSV that file becomes the output. For Parquet
//! it holds plain `f64`s and is converted at the end, so both formats can be resumed by cutting the file to a length.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::path::Path;

use super::{Column, Destination, WholeFile, parquet};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Parquet,
}

impl Format {
    pub fn of(path: &Path) -> Format {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if extension == "parquet" || extension == "pq" { Format::Parquet } else { Format::Csv }
    }

    /// Appends a row, in the form that [`Table::push_encoded`] takes.
    pub fn encode(self, columns: &[Column], row: &[f64], bytes: &mut Vec<u8>) {
        match self {
            Format::Csv => {
                for (index, (column, &value)) in columns.iter().zip(row).enumerate() {
                    if index > 0 {
                        bytes.push(b',');
                    }
                    column.write(value, bytes);
                }
                // Readers skip a blank line, so a lone empty cell is quoted.
                if matches!(row, [only] if only.is_nan()) {
                    bytes.extend_from_slice(b"\"\"");
                }
                bytes.push(b'\n');
            }
            Format::Parquet => bytes.extend(row.iter().flat_map(|value| value.to_le_bytes())),
        }
    }
}

/// Starts the line that holds a CSV file's note.
const NOTE_MARK: &str = "# stratc ";
const BUFFER_BYTES: usize = 1 << 16;

/// A table on its way to a file, whose extension picks the format.
pub struct Table {
    columns: Vec<Column>,
    format: Format,
    note: Option<String>,
    file: WholeFile,
    pending: Vec<u8>,
    written: u64,
}

impl Table {
    pub fn create(destination: &Destination, columns: Vec<Column>) -> Result<Table> {
        let mut table = Table::open(destination, columns, None)?;
        table.start_at(0)?;
        Ok(table)
    }

    /// Takes over the working file as it is; [`Table::start_at`] comes next. The `note` is one line that travels
    /// with the table: above a CSV file's header, or in a Parquet file's metadata.
    pub(crate) fn open(destination: &Destination, columns: Vec<Column>, note: Option<String>) -> Result<Table> {
        let format = Format::of(destination.path());
        let file = match format {
            Format::Csv => WholeFile::open(destination, "partial")?,
            Format::Parquet if destination.beside("rows").is_some() => WholeFile::open(destination, "rows")?,
            Format::Parquet => {
                let name = destination.path().display();
                return Err(Error::Input(format!("cannot write {name}: Parquet goes only to a plain file")));
            }
        };
        Ok(Table { columns, format, note, file, pending: Vec::new(), written: 0 })
    }

    /// Goes on from a length that [`Table::save`] gave, or afresh from 0.
    pub(crate) fn start_at(&mut self, length: u64) -> Result<()> {
        self.file.cut_to(length)?;
        self.written = length;
        if length == 0 && self.format == Format::Csv {
            self.pending.extend(self.note.iter().flat_map(|note| format!("{NOTE_MARK}{note}\n").into_bytes()));
            let mut header = csv::Writer::from_writer(&mut self.pending);
            let written = header.write_record(self.columns.iter().map(|column| &column.name));
            written.map_err(|error| self.file.destination().failure(error.into()))?;
        }
        Ok(())
    }

    /// `row` has a cell for each column.
    pub fn push(&mut self, row: &[f64]) -> Result<()> {
        self.format.encode(&self.columns, row, &mut self.pending);
        if self.pending.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    /// Rows from [`Format::encode`].
    pub fn push_encoded(&mut self, bytes: &[u8]) -> Result<()> {
        self.flush()?;
        self.file.put(bytes)?;
        self.written += bytes.len() as u64;
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        self.file.put(&self.pending)?;
        self.written += self.pending.len() as u64;
        self.pending.clear();
        Ok(())
    }

    /// Puts the rows so far on the disk, and gives the working file's length.
    pub(crate) fn save(&mut self) -> Result<u64> {
        self.flush()?;
        self.file.sync()?;
        Ok(self.written)
    }

    pub(crate) fn working_file(&mut self) -> &mut WholeFile {
        &mut self.file
    }

    pub fn finish(mut self) -> Result<()> {
        self.finish_unless(&|| false)
    }

    /// After an error or an interruption, the table is as it was.
    pub(crate) fn finish_unless(&mut self, interrupted: &dyn Fn() -> bool) -> Result<()> {
        self.flush()?;
        if self.format == Format::Csv {
            return self.file.move_into_place();
        }
        let destination = self.file.destination();
        let mut output = WholeFile::create(destination)?;
        let written = parquet::write(self.file.file(), &self.columns, self.note.clone(), output.file(), interrupted);
        if !written.map_err(|error| destination.failure(error))? {
            return Err(Error::Interrupted);
        }
        if self.file.is_synced() {
            output.sync()?;
        }
        output.commit()?;
        self.file.keep(false);
        Ok(())
    }
}

/// A table that was written with a note.
pub(crate) struct TableReader {
    pub note: String,
    format: Format,
    file: File,
}

impl TableReader {
    /// `None` if the file has no note. Errors are causes, for the caller to place.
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

    /// Gives `each` row in turn. The inner error is `each`'s own.
    pub fn read(
        mut self,
        columns: &[Column],
        each: &mut dyn FnMut(&[f64]) -> Result<()>,
    ) -> std::result::Result<Result<()>, String> {
        if self.format == Format::Parquet {
            return parquet::read(self.file, columns, each).map_err(|error| error.to_string());
        }
        self.file.rewind().map_err(|error| error.to_string())?;
        let mut reader = BufReader::new(self.file);
        let (mut line, mut row) = (String::new(), Vec::new());
        for number in 1.. {
            line.clear();
            if reader.read_line(&mut line).map_err(|error| error.to_string())? == 0 {
                break;
            }
            if number <= 2 {
                continue;
            }
            let cells = line.trim_end().split(',').map(|cell| cell.trim_matches('"'));
            row.clear();
            row.extend(columns.iter().zip(cells.clone()).map_while(|(column, cell)| column.read(cell)));
            if !line.ends_with('\n') || row.len() != columns.len() || cells.count() != columns.len() {
                return Err(format!("line {number} is cut short or has been changed"));
            }
            if let Err(error) = each(&row) {
                return Ok(Err(error));
            }
        }
        Ok(Ok(()))
    }
}
