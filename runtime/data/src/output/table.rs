//! A table on its way to a CSV or Parquet file.

use std::io::{self, BufRead, BufReader, Read, Seek};

use xxhash_rust::xxh3::Xxh3;

use super::encoder::{Encoder, Format};
use super::reader::{csv_rows, plain_rows};
use super::{Column, Destination, WholeFile, parquet, refuse_repeated_names};
use crate::error::{Error, Result};

/// Starts the line that holds a CSV file's note.
pub(super) const NOTE_MARK: &str = "# stratc ";
const BUFFER_BYTES: usize = 1 << 16;

/// A table that is being written. The extension of its file picks the format.
pub struct Table {
    columns: Vec<Column>,
    encoder: Encoder,
    note: Option<String>,
    file: WholeFile,
    pending: Vec<u8>,
    written: u64,
    /// The hash of the bytes written so far.
    hash: Xxh3,
}

/// The start of a working file, from which a table can go on.
#[derive(PartialEq)]
pub struct Prefix {
    pub length: u64,
    pub hash: String,
}

impl Table {
    pub fn create(destination: &Destination, columns: Vec<Column>) -> Result<Table> {
        let mut table = Table::with_working_file(destination, ["new", "cells"], columns, None)?;
        table.start()?;
        Ok(table)
    }

    /// Takes over a sweep's working file, which no other kind of writer touches. The `note` is one line that travels
    /// with the table: above a CSV file's header, or in a Parquet file's metadata.
    ///
    /// [`Table::start`] comes next, unless [`Table::resume`] or [`Table::migrate`] succeeds.
    pub fn open(destination: &Destination, columns: Vec<Column>, note: Option<String>) -> Result<Table> {
        Table::with_working_file(destination, ["partial", "rows"], columns, note)
    }

    fn with_working_file(
        destination: &Destination,
        [for_csv, for_parquet]: [&str; 2],
        columns: Vec<Column>,
        note: Option<String>,
    ) -> Result<Table> {
        refuse_repeated_names(&columns)?;
        let format = Format::of(destination.path());
        let file = match format {
            Format::Csv => WholeFile::open(destination, for_csv)?,
            Format::Parquet if destination.beside(for_parquet).is_some() => WholeFile::open(destination, for_parquet)?,
            Format::Parquet => {
                let name = destination.path().display();
                return Err(Error::Input(format!("cannot write {name}: Parquet goes only to a plain file")));
            }
        };
        let encoder = Encoder::new(format, &columns, note.is_some());
        Ok(Table { columns, encoder, note, file, pending: Vec::new(), written: 0, hash: Xxh3::new() })
    }

    /// Drops whatever the working file holds.
    pub fn start(&mut self) -> Result<()> {
        self.file.cut_to(0)?;
        (self.written, self.hash) = (0, Xxh3::new());
        if self.encoder.format == Format::Csv {
            self.pending.extend(self.note.iter().flat_map(|note| format!("{NOTE_MARK}{note}\n").into_bytes()));
            self.pending.extend(self.encoder.header().bytes());
        }
        Ok(())
    }

    /// Goes on from what [`Table::save`] gave, if the working file still starts with those very bytes.
    pub fn resume(&mut self, saved: &Prefix) -> Result<bool> {
        let mut reader = self.read_back(saved.length)?;
        let mut hash = Xxh3::new();
        while let bytes @ [_, ..] = reader.fill_buf().map_err(|error| self.failure(error))? {
            let count = bytes.len();
            hash.update(bytes);
            reader.consume(count);
        }
        (self.written, self.hash) = (saved.length - reader.into_inner().limit(), hash);
        let is_intact = self.prefix() == *saved;
        if is_intact {
            self.file.cut_to(saved.length)?;
        }
        Ok(is_intact)
    }

    /// Goes on from a working file of version 1, which has no hash, if its first `length` bytes read as so many `rows`
    /// of its `columns`. They are written again in today's form, after `amend` has had each with its number.
    pub fn migrate(
        &mut self,
        (length, rows): (u64, u64),
        columns: &[Column],
        amend: impl Fn(u64, &mut [f64]),
    ) -> Result<bool> {
        let destination = self.file.destination();
        let note = self.note.clone();
        let mut migrated = Table::with_working_file(destination, ["new", "cells"], self.columns.clone(), note)?;
        migrated.start()?;
        let reader = self.read_back(length)?;
        let mut count = 0;
        let mut row = Vec::new();
        let each = &mut |cells: &[f64]| {
            cells.clone_into(&mut row);
            amend(count, &mut row);
            count += 1;
            migrated.push(&row)
        };
        let read = match self.encoder.format {
            Format::Csv => csv_rows(reader, 1 + usize::from(self.note.is_some()), columns, each),
            Format::Parquet => plain_rows(reader, columns.len(), each),
        };
        if read.ok().transpose()?.is_none() || count != rows {
            return Ok(false);
        }
        migrated.save()?;
        migrated.file.take_place_of(&mut self.file)?;
        *self = migrated;
        Ok(true)
    }

    fn read_back(&self, length: u64) -> Result<BufReader<io::Take<&std::fs::File>>> {
        let mut file = self.file.file();
        file.rewind().map_err(|error| self.failure(error))?;
        Ok(BufReader::with_capacity(BUFFER_BYTES, file.take(length)))
    }

    fn failure(&self, error: io::Error) -> Error {
        self.file.destination().failure(error)
    }

    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// Appends a row, which has a cell for each column.
    pub fn push(&mut self, row: &[f64]) -> Result<()> {
        self.encoder.encode(row, &mut self.pending);
        if self.pending.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    /// Appends rows from [`Table::encoder`].
    pub fn push_encoded(&mut self, bytes: &[u8]) -> Result<()> {
        self.flush()?;
        self.put(bytes)
    }

    pub fn flush(&mut self) -> Result<()> {
        let mut pending = std::mem::take(&mut self.pending);
        self.put(&pending)?;
        pending.clear();
        self.pending = pending;
        Ok(())
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.put(bytes)?;
        self.hash.update(bytes);
        self.written += bytes.len() as u64;
        Ok(())
    }

    /// Puts the rows so far on the disk.
    pub fn save(&mut self) -> Result<Prefix> {
        self.flush()?;
        self.file.sync()?;
        Ok(self.prefix())
    }

    fn prefix(&self) -> Prefix {
        Prefix { length: self.written, hash: format!("{:032x}", self.hash.digest128()) }
    }

    /// Whether it goes to a pipe whose reader has gone.
    pub fn is_unread(&self) -> bool {
        self.file.is_unread()
    }

    pub fn working_file(&mut self) -> &mut WholeFile {
        &mut self.file
    }

    pub fn finish(mut self) -> Result<()> {
        self.finish_unless(&|| false)
    }

    /// After an error or an interruption, the table is as it was.
    pub fn finish_unless(&mut self, interrupted: &dyn Fn() -> bool) -> Result<()> {
        self.flush()?;
        if self.encoder.format == Format::Csv {
            return self.file.move_into_place();
        }
        let mut output = WholeFile::create(self.file.destination())?;
        let written = parquet::write(self.file.file(), &self.columns, self.note.clone(), output.file(), interrupted);
        if !written.map_err(|error| self.failure(error))? {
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
