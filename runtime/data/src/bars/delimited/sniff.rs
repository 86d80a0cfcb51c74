//! Finds the delimiter, the header and the first row of bars.

use rustc_hash::FxHashSet;

use super::records::Records;
use crate::bars::names::{self, Role};
use crate::bars::number::is_number;
use crate::bars::options::{ColumnList, Settings};
use crate::bars::place::Place;
use crate::bars::sample::{SAMPLE_ROWS, Sample};
use crate::bars::source::ByteSource;
use crate::bars::timing::looks_like_time;
use crate::error::Result;
use crate::words::counted;

/// How many lines may come before the bars.
const MAX_PREAMBLE: usize = 100;
const MAX_COLUMNS: usize = 10_000;

pub struct Shape {
    pub delimiter: u8,
    pub header_line: Option<u64>,
    pub first_line: u64,
    pub sample: Sample,
}

struct Line {
    number: u64,
    cells: Vec<String>,
}

impl Line {
    /// The number of cells, less the empty ones at the end.
    fn filled(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| is_number(cell)).count()
    }

    fn time(&self, settings: &Settings) -> Option<usize> {
        self.cells.iter().position(|cell| looks_like_time(cell, settings.format.as_ref()))
    }

    fn is_bar(&self, settings: &Settings) -> bool {
        self.time(settings)
            .is_some_and(|time| self.cells.iter().enumerate().any(|(i, cell)| i != time && is_number(cell)))
    }

    fn has_four_prices(&self, settings: &Settings) -> bool {
        self.time(settings)
            .is_some_and(|time| self.cells[time + 1..].iter().filter(|cell| is_number(cell)).count() == 4)
    }

    /// `0,1,2,3` is what pandas writes for columns with no names.
    fn is_numbering(&self) -> bool {
        let cells = self.cells.iter().skip_while(|cell| cell.is_empty());
        self.filled() > 1 && cells.enumerate().all(|(i, cell)| *cell == i.to_string())
    }

    fn known_names(&self) -> usize {
        self.cells.iter().filter(|cell| names::meaning(cell).is_some()).count()
    }

    /// Scores how much the line looks like a header. A row of tickers such as `C` or `LOW` repeats one role, or has no
    /// whole word for the close.
    fn likeness(&self) -> (usize, bool, usize) {
        let role = |cell: &String| names::meaning(cell).map(|meaning| meaning.role).filter(|&it| it != Role::Symbol);
        let roles: FxHashSet<_> = self.cells.iter().filter_map(role).collect();
        let names_close = self.cells.iter().any(|cell| cell.len() > 1 && role(cell) == Some(Role::Close));
        (roles.len(), names_close, self.known_names())
    }
}

/// Adds lines that hold something, until there are `count`.
fn extend(lines: &mut Vec<Line>, records: &mut Records, name: &str, count: usize) -> Result<()> {
    while lines.len() < count && records.advance()? {
        if records.record.len() > MAX_COLUMNS {
            let cause = format!("the line has more than the limit of {MAX_COLUMNS} columns");
            return Err(Place::Line(name, records.line).error(cause, "a file of bars has one bar a line"));
        }
        if records.cells().any(|cell| !cell.is_empty()) {
            lines.push(Line { number: records.line, cells: records.cells().map(String::from).collect() });
        }
    }
    Ok(())
}

/// The delimiter under which most lines look like bars or, failing that, hold most numbers or names.
fn delimiter(source: &ByteSource, head: &[u8], settings: &Settings) -> Result<u8> {
    if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', named, ..] = head.strip_prefix(b"\"").unwrap_or(head)
        && b",;\t| :".contains(named)
    {
        return Ok(*named);
    }
    let mut present: Vec<u8> = b"\t;|,".iter().copied().filter(|byte| head.contains(byte)).collect();
    // Spaces part fields only if nothing else does so on most lines.
    let count = |byte| memchr::memchr_iter(byte, head).count();
    if present.iter().all(|&byte| count(byte) * 2 < count(b'\n')) {
        present.push(b' ');
    }
    if let [only] = present[..] {
        return Ok(only);
    }
    let mut best = (b',', (0, 0, 0));
    for candidate in present {
        let mut lines = Vec::new();
        extend(&mut lines, &mut Records::new(source, candidate), &source.name, MAX_PREAMBLE + 10)?;
        let bars = lines.iter().filter(|line| line.is_bar(settings)).count();
        let names = if bars > 0 { 0 } else { lines.iter().map(Line::known_names).max().unwrap_or(0) };
        let score = (bars, names, lines.iter().map(Line::numbers).sum());
        if score > best.1 {
            best = (candidate, score);
        }
    }
    Ok(best.0)
}

/// Sniffs a text's dialect. `head` is the start of `source`, after any byte-order mark.
pub fn sniff(source: &ByteSource, head: &[u8], settings: &Settings, notices: &mut Vec<String>) -> Result<Shape> {
    let name = &source.name;
    let delimiter = delimiter(source, head, settings)?;
    let mut records = Records::new(source, delimiter);
    let mut lines = Vec::new();
    extend(&mut lines, &mut records, name, SAMPLE_ROWS)?;
    let above = &lines[..lines.len().min(MAX_PREAMBLE + 1)];

    // A title may hold a date and a number too, but it is narrower than the table.
    let usual = lines.get(lines.len() / 2).map_or(0, Line::filled);
    let is_bar = |line: &Line| line.filled() * 2 > usual && line.is_bar(settings) && !line.cells[0].starts_with('#');
    let first_bar = above.iter().position(is_bar);
    let candidates = above[..first_bar.unwrap_or(above.len())].iter().enumerate();
    let best = candidates
        .map(|(at, line)| (line.likeness(), line.filled(), at))
        .filter(|&((.., known), filled, _)| known > 0 && filled > 1 && filled * 2 > usual)
        .max();
    let is_values = |line: &Line| line.time(settings).is_some() || line.numbers() > 0;
    let (header, first) = match best {
        // Rows of tickers or units may follow the header.
        Some((.., header)) => {
            let is_row = |line: &Line| is_values(line) && !line.cells[0].starts_with('#');
            (Some(header), (header + 1..lines.len()).find(|&at| is_row(&lines[at])))
        }
        None => {
            let is_row =
                |line: &Line| !line.is_numbering() && line.numbers() * 2 >= usual && !line.cells[0].starts_with('#');
            let first = above.iter().position(|line| is_bar(line) || (is_row(line) && line.filled() > 1));
            let header = first.and_then(|first| first.checked_sub(1));
            (header.filter(|&at| lines[at].filled() >= usual && !lines[at].is_numbering()), first)
        }
    };
    let Some(first) = first else {
        let hint =
            "a file of bars has a time and a price on each line, parted by commas, semicolons, tabs, bars or spaces";
        return Err(match (lines.first(), header) {
            (None, _) => Place::File(name).error("the file is empty", hint),
            (_, Some(header)) => Place::Line(name, lines[header].number).error("no bars follow the header", hint),
            (Some(line), None) => Place::Line(name, line.number).error("no line near the top looks like a bar", hint),
        });
    };
    let titles = header.unwrap_or(first);
    if lines[..titles].iter().any(|line| line.numbers() > 0 && !line.is_numbering()) {
        notices.push(format!("passed over {} above the table", counted(titles as u64, "line")));
    }

    let mut names = header.map(|at| lines[at].cells[..lines[at].filled()].to_vec());
    if let (Some(names), Some(header)) = (&mut names, header) {
        // The name of a table's index sits alone, under the other names.
        let is_time = |cell: &String| names::meaning(cell).is_some_and(|meaning| meaning.role == Role::Time);
        for line in lines[header + 1..first]
            .iter()
            .filter(|line| line.cells.iter().filter(|cell| !cell.is_empty()).count() == 1)
        {
            if let Some((name, cell)) = names.iter_mut().zip(&line.cells).find(|(_, cell)| is_time(cell)) {
                name.clone_from(cell);
            }
        }
    }
    let header_line = header.map(|at| lines[at].number);
    let first_line = lines[first].number;
    let shortest = lines[first].cells.len();
    let longest = lines[first..].iter().filter(|line| line.numbers() > 1).map(Line::filled).max().unwrap_or(0);
    let width = match (header, &settings.columns) {
        (Some(at), ColumnList::ByName(_)) => lines[at].cells.len().min(shortest).max(lines[at].filled()),
        // The first rows may leave out a volume that later ones have.
        (_, ColumnList::InOrder(list)) => shortest.max(longest.min(list.len())),
        _ if lines[first].has_four_prices(settings) => longest.clamp(shortest, shortest + 1),
        _ => shortest,
    };
    // Footers and repeated headers would blur what the columns hold.
    let is_row = |line: &Line| line.cells.len() >= width.min(shortest) && line.cells.iter().any(|cell| is_number(cell));
    let rows = lines
        .drain(first..)
        .enumerate()
        .filter(|(at, line)| *at == 0 || is_row(line))
        .map(|(_, line)| line.cells)
        .collect();
    Ok(Shape { delimiter, header_line, first_line, sample: Sample { names, width, rows } })
}
