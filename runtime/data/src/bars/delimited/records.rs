//! Records of delimited text, with true line numbers.

use std::io::{self, Read};

use csv::StringRecord;

use crate::bars::place::Place;
use crate::bars::source::{ByteSource, Reader, damaged};
use crate::error::Result;

const MAX_LINE: usize = 1 << 20;

pub struct Records<'a> {
    name: &'a str,
    reader: csv::Reader<io::Chain<LineFeeds<'a>, &'static [u8]>>,
    delimiter: u8,
    pub record: StringRecord,
    /// The first and last lines of `record`.
    pub line: u64,
    pub end_line: u64,
}

impl<'a> Records<'a> {
    pub fn new(source: &'a ByteSource, delimiter: u8) -> Self {
        // With a line feed after every record, the csv crate's count says where each one ended.
        let stream = LineFeeds { inner: source.reader(0), after_return: false, line_length: 0 }.chain(&b"\n"[..]);
        let reader =
            csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(stream);
        Records { name: &source.name, reader, delimiter, record: StringRecord::new(), line: 0, end_line: 0 }
    }

    /// Moves to the next record, if there is one.
    pub fn advance(&mut self) -> Result<bool> {
        let outcome = self.reader.read_record(&mut self.record);
        let next_line = self.reader.position().line();
        match outcome.map_err(csv::Error::into_kind) {
            Ok(false) => return Ok(false),
            Ok(true) => {}
            Err(csv::ErrorKind::Utf8 { .. }) => {
                let hint = "name its encoding, as in `--encoding windows-1252` (Western), `gbk` (Chinese), `shift_jis` (Japanese), `euc-kr` (Korean) or `windows-1251` (Russian)";
                return Err(Place::Line(self.name, next_line - 1).error("this is not UTF-8 text", hint));
            }
            Err(csv::ErrorKind::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                return Err(Place::Line(self.name, next_line).error(error, "a file of bars has one bar a line"));
            }
            Err(other) => return Err(damaged(self.name, format!("{other:?}"))),
        }
        let inner_lines = memchr::memchr_iter(b'\n', self.record.as_slice().as_bytes()).count() as u64;
        self.line = (next_line - 1).saturating_sub(inner_lines).max(self.end_line + 1);
        self.end_line = next_line - 1;
        if self.delimiter == b' ' {
            self.record = self.record.iter().filter(|field| !field.is_empty()).collect();
        }
        Ok(true)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(trim)
    }

    pub fn cell(&self, column: usize) -> &str {
        self.record.get(column).map_or("", trim)
    }
}

/// Quotes are left on a field when a space comes before them, and files that are joined keep their byte-order marks.
pub fn trim(field: &str) -> &str {
    field.trim_matches(|c: char| c.is_whitespace() || c == '"' || c == '\u{feff}')
}

/// Turns every kind of line end into a line feed, and refuses endless lines.
struct LineFeeds<'a> {
    inner: Reader<'a>,
    after_return: bool,
    line_length: usize,
}

impl Read for LineFeeds<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.inner.read(buffer)?;
            let mut kept = count;
            if self.after_return || memchr::memchr(b'\r', &buffer[..count]).is_some() {
                kept = 0;
                for at in 0..count {
                    let byte = buffer[at];
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += usize::from(byte != b'\n' || !self.after_return);
                    self.after_return = byte == b'\r';
                }
            }
            self.line_length = memchr::memrchr(b'\n', &buffer[..kept]).map_or(self.line_length + kept, |at| kept - at);
            if self.line_length > MAX_LINE {
                return Err(io::Error::new(io::ErrorKind::InvalidData, "the line is longer than the limit of 1 MiB"));
            }
            if kept > 0 || count == 0 {
                return Ok(kept);
            }
        }
    }
}
