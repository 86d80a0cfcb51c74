//! Delimited text: CSV and its kin.

mod damage;
mod plain;
mod records;
mod sniff;

use std::ops::ControlFlow;

use fearless_simd::Level;
use records::Records;
use sniff::Shape;

use super::layout::Layout;
use super::number::{Mark, is_missing, is_number};
use super::options::Settings;
use super::place::{Origin, Place, quote};
use super::rows::{Cell, Collector, Rows, Table, Visit};
use super::source::ByteSource;
use super::spelling::{self, LonePoint};
use crate::error::{Error, Result};
use crate::words::counted;

/// Reads UTF-8 text, of which `head` is the start.
pub fn read(source: &ByteSource, head: &[u8], settings: &Settings) -> Result<Table> {
    let (text, layout, mark) = understand(source, head, settings)?;
    let last_used = layout.price_columns().any(|column| column + 1 == text.shape.sample.width);
    let table = match plain::read(source, &text.shape, &layout, mark, Level::new()) {
        Some(columns) => columns.into_table(layout, Origin::lines(&source.name, text.shape.first_line)),
        None => text.read_carefully(layout, mark)?,
    };
    if last_used && !text.has_last_line_end {
        damage::check_last_price(&table)?;
    }
    Ok(table)
}

/// Fails as `read` would if the text has no table whose columns are known, but reads only its first rows. Says whether
/// nearly all of them are in time order, either way.
pub fn recognise(source: &ByteSource, head: &[u8], settings: &Settings) -> Result<bool> {
    let (shape, layout) = lay_out(source, head, settings)?;
    let times = shape.sample.rough_times(layout.time, &layout.reader.format);
    let breaks = |is_in_order: fn(&i64, &i64) -> bool| {
        times.windows(2).filter(|pair| !matches!(pair, [Some(one), Some(next)] if is_in_order(one, next))).count()
    };
    Ok(breaks(i64::le).min(breaks(i64::ge)) * 5 < times.len())
}

fn lay_out(source: &ByteSource, head: &[u8], settings: &Settings) -> Result<(Shape, Layout)> {
    let mut notices = Vec::new();
    let shape = sniff::sniff(source, head, settings, &mut notices)?;
    let place = Place::Line(&source.name, shape.header_line.unwrap_or(shape.first_line));
    let mut layout = Layout::recognise(&shape.sample, settings, place)?;
    layout.notices.append(&mut notices);
    Ok((shape, layout))
}

fn understand<'a>(source: &'a ByteSource, head: &[u8], settings: &Settings) -> Result<(Text<'a>, Layout, Mark)> {
    let (shape, mut layout) = lay_out(source, head, settings)?;
    let lone_point = match shape.delimiter {
        b',' => LonePoint::Decimal,
        b';' => LonePoint::Unclear,
        _ => LonePoint::LikelyDecimal,
    };
    let needed = layout.price_columns().chain([layout.time]).chain(layout.clock).max().map_or(0, |last| last + 1);
    let has_last_line_end = matches!(source.bytes(source.len.saturating_sub(1), 1)?[..], [b'\n' | b'\r']);
    let text = Text { source, shape, needed, has_last_line_end };
    let mark = spelling::infer(&text, &mut layout, settings, lone_point)?;
    Ok((text, layout, mark))
}

/// Whether a line that is no bar is a note with no numbers, or a row of totals with a label in place of a time.
fn is_footer(records: &Records, time: usize) -> bool {
    let first = records.cell(0);
    let time_cell = records.cell(time);
    let is_digit = |c: char| c.is_ascii_digit();
    let is_note = !time_cell.starts_with(is_digit) && !records.cells().any(is_number);
    let is_label = !is_missing(first) && !first.contains(is_digit);
    is_note || (is_label && (time == 0 || time_cell.is_empty()))
}

struct Text<'a> {
    source: &'a ByteSource,
    shape: Shape,
    /// How many fields reach as far as the time and the prices. A row may leave out the rest.
    needed: usize,
    has_last_line_end: bool,
}

impl Rows for Text<'_> {
    fn each(&self, visit: Visit) -> Result<()> {
        let mut records = Records::new(self.source, self.shape.delimiter);
        while records.advance()? {
            let place = Place::Line(&self.source.name, records.line);
            if records.line >= self.shape.first_line
                && self.fits(&records)
                && visit(place, &|column| Cell::Text(records.cell(column)))? == ControlFlow::Break(())
            {
                break;
            }
        }
        Ok(())
    }
}

impl Text<'_> {
    fn fits(&self, records: &Records) -> bool {
        let width = self.shape.sample.width;
        match records.record.len() {
            // An open quote swallows the rest of its row.
            found if found < width => found >= self.needed && records.end_line == records.line,
            _ => records.cells().skip(width).all(str::is_empty),
        }
    }

    /// Reads any delimited text, or says what is wrong with it.
    fn read_carefully(&self, layout: Layout, mark: Mark) -> Result<Table> {
        let name = &self.source.name;
        let shape = &self.shape;
        let time = layout.time;
        let close = layout.prices.close;
        let close_name = layout.names[close].clone();
        let mut collector = Collector::new(layout, mark, Origin::lines(name, shape.first_line));
        let mut records = Records::new(self.source, shape.delimiter);
        let mut next_line = shape.first_line;
        let mut passed_over = 0;
        // The bars that leave out their last fields, and the error if the latest does and the one before does not.
        let mut short_rows = Vec::new();
        let mut cut_short = None;
        // Lines of words are a footer if no bar follows them, and an error if one does.
        let mut footer: Option<(Error, String)> = None;
        while records.advance()? {
            if records.line < shape.first_line {
                continue;
            }
            collector.empty_rows += records.line.saturating_sub(next_line) as usize;
            next_line = records.end_line + 1;
            let place = Place::Line(name, records.line);
            let first = records.cell(0);
            if first.is_empty() && records.cells().all(str::is_empty) {
                collector.empty_rows += 1;
                continue;
            } else if (first.starts_with('#') && first != "#N/A") || records.cell(close) == close_name {
                passed_over += 1;
                continue;
            }
            let rows_before = collector.len();
            let outcome = match self.fits(&records) {
                true => collector.push(place, &|column| Cell::Text(records.cell(column))),
                false => Err(self.misfit(&records, place)),
            };
            match outcome {
                Ok(()) if collector.len() > rows_before => {
                    footer.take().map_or(Ok(()), |(error, _)| Err(error))?;
                    let is_short = records.record.len() < shape.sample.width;
                    let is_alone = is_short && short_rows.last().is_none_or(|row| row + 1 < rows_before);
                    cut_short = is_alone.then(|| self.misfit(&records, place));
                    short_rows.extend(is_short.then_some(rows_before));
                }
                Ok(()) => {}
                Err(error) if rows_before == 0 || !is_footer(&records, time) => {
                    return Err(footer.map_or(error, |(first, _)| first));
                }
                Err(error) => {
                    let text = records.cells().find(|cell| !cell.is_empty()).unwrap_or_default();
                    footer.get_or_insert_with(|| {
                        (error, format!("passed over the footer from line {}: {}", records.line, quote(text)))
                    });
                }
            }
        }
        // One short row at the very end is a broken download.
        if let Some(error) = cut_short.filter(|_| !self.has_last_line_end && footer.is_none()) {
            return Err(error);
        }
        let mut table = collector.finish();
        if let Some(&first) = short_rows.first() {
            damage::check_short_rows(&table, &short_rows)?;
            let rows = counted(short_rows.len() as u64, "row");
            let line = table.origin.place(first).number();
            table
                .layout
                .notices
                .push(format!("took the fields that {rows} left out at the end as missing, first at line {line}"));
        }
        if passed_over > 0 {
            table
                .layout
                .notices
                .push(format!("passed over {} of comments or repeated headers", counted(passed_over as u64, "line")));
        }
        table.layout.notices.extend(footer.map(|(_, notice)| notice));
        Ok(table)
    }

    fn misfit(&self, records: &Records, place: Place) -> Error {
        let found = counted(records.record.len() as u64, "field");
        let width = self.shape.sample.width;
        if records.end_line > records.line {
            place.error("a quote is opened here and not closed on this line", "close it, or take it out")
        } else if records.record.len() < width {
            let cause = format!("the row is cut short: it has {found}, and the table has {width}");
            place.error(
                cause,
                "complete the row or delete it; if the header is wrong, list the columns with `--columns`",
            )
        } else {
            let hint = "put quotes round numbers that hold the delimiter; if the header is short, list the columns with `--columns`";
            place.error(format!("the row has {found}, and the table has {width}"), hint)
        }
    }
}

#[cfg(test)]
mod tests;
