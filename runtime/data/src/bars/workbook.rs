//! Excel and OpenDocument workbooks. A sheet is read as the CSV that it would be saved as, with every digit kept, so
//! that titles, headers and footers are found as they are in text.

use std::io::BufReader;

use calamine::{Cell, Data, ExcelDateTime, Ods, Reader as _, SheetType, SheetVisible, Sheets, Xls, Xlsb, Xlsx};
use jiff::SignedDuration;

use super::options::Settings;
use super::place::{Place, quote, quote_all};
use super::rows::Table;
use super::source::{ByteSource, Reader, damaged, decoding};
use super::time::format_time;
use super::{archive, delimited};
use crate::error::{Error, Result};

/// The limit on the cells of all the sheets, counting the gaps within the rows that hold something. A full sheet of
/// bars has 7 million.
const MAX_CELLS: usize = 25_000_000;
/// A name, a time or a number has fewer characters, and one long text may be shared by every cell.
const MAX_TEXT: usize = 120;
const MAX_TOTAL_TEXT: usize = 512 << 20;

type Book<'a> = Sheets<BufReader<Reader<'a>>>;

pub fn read(source: &ByteSource, settings: &Settings) -> Result<Table> {
    let sheets = decoding(&source.name, || sheets(source, settings.sheet))?;
    let whole = Place::File(&source.name);
    let outcomes: Vec<_> = sheets.iter().map(|(_, text)| delimited::recognise(text, HEAD, settings)).collect();
    // A sheet of statistics may have the bars' names above it, but it has no run of times.
    let best = outcomes.iter().flatten().max();
    let is_best = |outcome: &Result<bool>| outcome.as_ref().is_ok_and(|is_in_order| Some(is_in_order) == best);
    let tables: Vec<_> = sheets.iter().zip(&outcomes).filter(|(_, it)| is_best(it)).map(|(sheet, _)| sheet).collect();
    match tables[..] {
        [(_, text)] => delimited::read(text, HEAD, settings),
        [] => {
            let largest = sheets.iter().zip(outcomes).max_by_key(|((_, text), _)| text.len);
            let empty = || whole.error("the workbook has no sheet with cells", "export the bars again");
            Err(largest.and_then(|(_, outcome)| outcome.err()).unwrap_or_else(empty))
        }
        _ => {
            let cause = format!("several sheets hold bars: {}", quote_all(tables.iter().map(|(name, _)| name)));
            Err(whole.error(cause, "pick one with `--sheet NAME`"))
        }
    }
}

/// The line that tells the reader of text its delimiter.
const HEAD: &[u8] = b"sep=,";

fn open(source: &ByteSource) -> Result<Book<'_>> {
    let reader = || BufReader::new(source.reader(0));
    let book = if source.bytes(0, 2)? == b"PK" {
        archive::check_size(source)?;
        let has = |name| zip::ZipArchive::new(reader()).is_ok_and(|archive| archive.index_for_name(name).is_some());
        match (has("mimetype"), has("xl/workbook.bin")) {
            (true, _) => Ods::new(reader()).map(Sheets::Ods).map_err(calamine::Error::from),
            (_, true) => Xlsb::new(reader()).map(Sheets::Xlsb).map_err(calamine::Error::from),
            _ => Xlsx::new(reader()).map(Sheets::Xlsx).map_err(calamine::Error::from),
        }
    } else {
        // A newer workbook with a password is wrapped in the older format.
        match Xlsx::new(reader()) {
            Err(error @ calamine::XlsxError::Password) => Err(error.into()),
            _ => Xls::new(reader()).map(Sheets::Xls).map_err(calamine::Error::from),
        }
    };
    book.map_err(|error| {
        let hint = "if it has a password or is another kind of office file, save the bars as CSV";
        Place::File(&source.name).error(format!("cannot read it as a workbook: {error}"), hint)
    })
}

/// The name and the text of the sheet that is wanted, or else of each that is shown.
fn sheets(source: &ByteSource, wanted: Option<&str>) -> Result<Vec<(String, ByteSource)>> {
    let mut book = open(source)?;
    let all: Vec<_> = book.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet).cloned().collect();
    let is_picked = |sheet: &&calamine::Sheet| match wanted {
        Some(wanted) => sheet.name.trim().to_lowercase() == wanted.trim().to_lowercase(),
        None => sheet.visible == SheetVisible::Visible,
    };
    if let Some(wanted) = wanted.filter(|_| !all.iter().any(|sheet| is_picked(&sheet))) {
        let cause = format!("no sheet is named {}", quote(wanted));
        let hint = format!("give `--sheet` one of {}", quote_all(all.iter().map(|sheet| &sheet.name)));
        return Err(Place::File(&source.name).error(cause, hint));
    }
    let mut grid = Grid { name: &source.name, cells: Vec::new(), cells_left: MAX_CELLS, text_left: MAX_TOTAL_TEXT };
    let mut sheets = Vec::new();
    for sheet in all.iter().filter(is_picked) {
        grid.fill(&mut book, &sheet.name)?;
        let name = format!("{}[{}]", source.name, sheet.name.replace(char::is_control, " "));
        sheets.push((sheet.name.clone(), ByteSource::memory(name, grid.take_text()?)));
    }
    Ok(sheets)
}

/// The cells of one sheet after another, within the limits for the whole workbook.
struct Grid<'a> {
    name: &'a str,
    /// The row, the column and the text of each cell that holds something.
    cells: Vec<(u32, u32, Box<str>)>,
    cells_left: usize,
    text_left: usize,
}

impl Grid<'_> {
    fn too_large(&self) -> Error {
        let cause = "it is past the limit for a workbook: 25 million cells, or 512 MiB of text";
        Place::File(self.name).error(cause, "pick one sheet with `--sheet`, or save the bars as CSV")
    }

    /// Reads a sheet. Where it can, it streams the cells, since two cells far apart make a range of gigabytes.
    fn fill(&mut self, book: &mut Book, sheet: &str) -> Result<()> {
        let name = self.name;
        let mut add = |cell: Cell<calamine::DataRef>| self.add(cell.get_position(), &cell.get_value().clone().into());
        match book {
            Sheets::Xlsx(book) => {
                let mut cells = book.worksheet_cells_reader(sheet).map_err(|error| damaged(name, error))?;
                while let Some(cell) = cells.next_cell().map_err(|error| damaged(name, error))? {
                    add(cell)?;
                }
            }
            Sheets::Xlsb(book) => {
                let mut cells = book.worksheet_cells_reader(sheet).map_err(|error| damaged(name, error))?;
                while let Some(cell) = cells.next_cell().map_err(|error| damaged(name, error))? {
                    add(cell)?;
                }
            }
            Sheets::Xls(_) | Sheets::Ods(_) => {
                let range = book.worksheet_range(sheet).map_err(|error| damaged(name, error))?;
                let (top, left) = range.start().unwrap_or_default();
                for (row, column, value) in range.used_cells() {
                    self.add((top + row as u32, left + column as u32), value)?;
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, (row, column): (u32, u32), value: &Data) -> Result<()> {
        let text = text(value);
        if self.cells.len() == self.cells_left || text.len() > self.text_left || row as usize >= MAX_CELLS {
            return Err(self.too_large());
        }
        self.text_left -= text.len();
        self.cells.extend((!text.is_empty()).then(|| (row, column, text.into())));
        Ok(())
    }

    /// Each row is on the line of its number.
    fn take_text(&mut self) -> Result<Vec<u8>> {
        let mut cells = std::mem::take(&mut self.cells);
        cells.sort_by_key(|&(row, column, _)| (row, column));
        let columns = || cells.iter().map(|&(_, column, _)| column as usize);
        let (left, right) = (columns().min().unwrap_or(0), columns().max().unwrap_or(0));
        let rows = cells.chunk_by(|one, other| one.0 == other.0);
        let lines = cells.last().map_or(0, |&(row, ..)| row as usize);
        let size = rows.clone().count().saturating_mul(right - left + 1).max(lines);
        self.cells_left = self.cells_left.checked_sub(size).ok_or_else(|| self.too_large())?;

        let mut text = Vec::new();
        let mut line = 0;
        for row in rows {
            let mut fields = vec![""; right - left + 1];
            row.iter().for_each(|(_, column, cell)| fields[*column as usize - left] = cell);
            text.resize(text.len() + (row[0].0 - line) as usize, b'\n');
            line = row[0].0 + 1;
            let mut writer = csv::WriterBuilder::new().buffer_capacity(256).from_writer(&mut text);
            writer.write_record(fields).map_err(|error| damaged(self.name, error))?;
        }
        Ok(text)
    }
}

fn text(value: &Data) -> String {
    match value {
        Data::String(text) => {
            text.trim().chars().take(MAX_TEXT).map(|c| if c.is_control() { ' ' } else { c }).collect()
        }
        Data::Bool(truth) => u8::from(*truth).to_string(),
        Data::DateTime(time) => time_text(time),
        Data::DurationIso(text) => match text.parse::<SignedDuration>().map(|since| since.as_millis()) {
            Ok(ms @ 0..86_400_000) => format_time(ms as i64).split_off("1970-01-01 ".len()),
            _ => text.clone(),
        },
        other => other.to_string(),
    }
}

/// A date, a time of day, or both.
fn time_text(time: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, ms) = time.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    let clock = format!("{hour:02}:{minute:02}:{second:02}.{ms:03}");
    match time.as_f64() {
        // The library would clamp these to a date.
        days if !(0.0..3e6).contains(&days) => days.to_string(),
        days if days < 1.0 => clock,
        days if days.fract() == 0.0 => date,
        _ => format!("{date} {clock}"),
    }
}
