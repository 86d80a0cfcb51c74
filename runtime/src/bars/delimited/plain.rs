//! The fast way through a file with no quotes and no surprises. It reports nothing: at any doubt it gives up, and
//! the careful reader starts over.
//!
//! Threads go over the file twice, a block at a time through a small buffer. The first pass counts lines, so that the
//! second can write each value straight to its place. That costs less than the page faults of a copy would.

use std::io::Read;
use std::ops::Range;
use std::sync::Mutex;

use super::digits::{self, Template};
use super::records::trim;
use super::sniff::Shape;
use crate::bars::layout::Layout;
use crate::bars::number::{self, Mark};
use crate::bars::place::Origin;
use crate::bars::rows::{MAX_ROWS, Table};
use crate::bars::source::Source;
use crate::bars::timing::{Format, PLAUSIBLE, TimeReader, epoch_ms, unit_of};

const BLOCK: usize = if cfg!(test) { 1 << 10 } else { 48 << 10 };
/// Line feeds after a block, so that a wide load near its end stays in bounds and every search stops.
const PADDING: usize = 64;

pub struct Columns {
    time: Vec<i64>,
    values: Vec<Vec<f64>>,
    is_local: bool,
    symbol: Option<String>,
}

impl Columns {
    pub fn into_table(self, layout: Layout, origin: Origin) -> Table {
        let bars = layout.assemble(self.time, self.values);
        Table { bars, origin, layout, is_local: self.is_local, symbol: self.symbol, empty_rows: 0 }
    }
}

#[derive(Clone, Copy)]
enum Step {
    /// With the time of day, if that is the next field.
    Time,
    Number(usize),
    Symbol,
    Skip,
    /// A field past the header's last, which must be empty.
    Surplus,
}

struct Plan<'a> {
    steps: Vec<Step>,
    delimiter: u8,
    mark: Mark,
    layout: &'a Layout,
    is_local: bool,
    symbol: &'a str,
}

/// Whole lines of the file, and the rows that they fill.
struct Job<'a> {
    bytes: Range<u64>,
    time: &'a mut [i64],
    values: Vec<&'a mut [f64]>,
}

pub fn read(source: &Source, shape: &Shape, layout: &Layout, mark: Mark) -> Option<Columns> {
    let plan = Plan::new(shape, layout, mark)?;
    let body = body(source, shape.first_line)?;
    let blocks = count_lines(source, body.clone())?;
    let rows: usize = blocks.iter().map(|(_, lines)| lines).sum();
    // The second test keeps a flood of empty lines from claiming memory.
    if rows > MAX_ROWS || (rows * plan.steps.len() * 2) as u64 > body.end - body.start + 1 {
        return None;
    }
    let mut time = vec![0; rows];
    let mut values: Vec<_> = layout.numeric().iter().map(|_| vec![0.0; rows]).collect();
    let (mut time_left, mut values_left) = (&mut time[..], values.iter_mut().map(|v| &mut v[..]).collect::<Vec<_>>());
    let jobs = blocks.into_iter().map(|(bytes, lines)| {
        let values = values_left.iter_mut().map(|left| left.split_off_mut(..lines)).collect::<Option<_>>()?;
        Some(Job { bytes, time: time_left.split_off_mut(..lines)?, values })
    });
    share(jobs.collect::<Option<_>>()?, |job: Job, buffer| {
        let text = load(source, job.bytes.clone(), buffer)?;
        // The careful reader checks the encoding of anything but ASCII.
        let is_plain = memchr::memchr(b'"', text).is_none() && (text.is_ascii() || str::from_utf8(text).is_ok());
        is_plain.then(|| plan.fill(text, job))?
    })?;
    let symbol = Some(plan.symbol.to_string()).filter(|symbol| !symbol.is_empty());
    Some(Columns { time, values, is_local: plan.is_local, symbol })
}

/// The bytes from the first row to the end of the last, less its line end.
fn body(source: &Source, first_line: u64) -> Option<Range<u64>> {
    let head = source.bytes(0, 16 << 10).ok()?;
    let start = match first_line {
        1 => {
            if head.starts_with("\u{feff}".as_bytes()) {
                3
            } else {
                0
            }
        }
        _ => memchr::memchr_iter(b'\n', &head).nth(first_line as usize - 2)? + 1,
    };
    let has_lone_return = memchr::memchr_iter(b'\r', &head[..start]).any(|at| head[at + 1] != b'\n');
    let tail = source.bytes(source.len.saturating_sub(64), 64).ok()?;
    let end = source.len - tail.iter().rev().take_while(|byte| matches!(byte, b'\r' | b'\n')).count() as u64;
    (!has_lone_return && (start as u64) < end).then_some(start as u64..end)
}

/// Cuts `body` into runs of whole lines, and counts the lines of each.
fn count_lines(source: &Source, body: Range<u64>) -> Option<Vec<(Range<u64>, usize)>> {
    let starts = body.clone().step_by(BLOCK);
    let mut blocks: Vec<_> = starts.map(|start| (start..body.end.min(start + BLOCK as u64), 0)).collect();
    share(blocks.iter_mut().collect(), |(bytes, lines), buffer| {
        let text = load(source, bytes.clone(), buffer)?;
        let text = &text[..text.len() - PADDING];
        *lines = memchr::memchr_iter(b'\n', text).count();
        if bytes.end == body.end {
            *lines += 1;
        } else {
            bytes.end = bytes.start + memchr::memrchr(b'\n', text)? as u64 + 1;
        }
        Some(())
    })?;
    for at in 1..blocks.len() {
        blocks[at].0.start = blocks[at - 1].0.end;
    }
    Some(blocks)
}

fn load<'b>(source: &Source, bytes: Range<u64>, buffer: &'b mut [u8]) -> Option<&'b [u8]> {
    let length = (bytes.end - bytes.start) as usize;
    source.reader(bytes.start).read_exact(&mut buffer[..length]).ok()?;
    buffer[length..length + PADDING].fill(b'\n');
    Some(&buffer[..length + PADDING])
}

/// Does the jobs on all threads, each with one buffer, until one fails.
fn share<J: Send>(jobs: Vec<J>, work: impl Fn(J, &mut [u8]) -> Option<()> + Sync) -> Option<()> {
    // Neighbours go to one thread, so that two do not fault on the same page.
    const BATCH: usize = 4;
    let helpers = if jobs.len() > BATCH { rayon::current_num_threads().min(jobs.len() / BATCH) - 1 } else { 0 };
    let queue = Mutex::new(Some(jobs.into_iter()));
    let drain = || {
        let mut buffer = vec![0; 2 * BLOCK + PADDING];
        loop {
            let batch: Vec<J> = queue.lock().ok()?.as_mut()?.take(BATCH).collect();
            if batch.is_empty() {
                return Some(());
            }
            if batch.into_iter().try_for_each(|job| work(job, &mut buffer)).is_none() {
                *queue.lock().ok()? = None;
            }
        }
    };
    if helpers == 0 {
        drain();
    } else {
        rayon::in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| _ = drain()));
            drain();
        });
    }
    queue.into_inner().ok()?.map(drop)
}

impl<'a> Plan<'a> {
    fn new(shape: &'a Shape, layout: &'a Layout, mark: Mark) -> Option<Self> {
        let first = shape.sample.rows.first().filter(|first| first.len() >= shape.sample.width)?;
        let numeric = layout.numeric();
        let is_shared = |column| numeric.contains(&column);
        if shape.delimiter == b' '
            || (shape.delimiter == b',' && mark == Mark::Comma)
            || layout.clock.is_some_and(|clock| clock != layout.time + 1 || is_shared(clock))
            || layout.symbol.is_some_and(is_shared)
        {
            return None;
        }
        let step = |column| match numeric.binary_search(&column) {
            Ok(slot) => Step::Number(slot),
            Err(_) if column == layout.time => Step::Time,
            Err(_) if Some(column) == layout.symbol => Step::Symbol,
            Err(_) if column >= shape.sample.width => Step::Surplus,
            Err(_) => Step::Skip,
        };
        let stamp = layout.reader.clone().read(&first[layout.time], layout.clock.map(|i| first[i].as_str()))?;
        Some(Plan {
            steps: (0..first.len()).filter(|&column| Some(column) != layout.clock).map(step).collect(),
            delimiter: shape.delimiter,
            mark,
            layout,
            is_local: stamp.is_local,
            symbol: layout.symbol.map_or("", |i| &first[i]),
        })
    }

    fn fill(&self, text: &[u8], mut job: Job) -> Option<()> {
        let mut times = Times { reader: self.layout.reader.clone(), template: Template::NONE };
        let mut at = 0;
        for (row, time) in job.time.iter_mut().enumerate() {
            match text[at] {
                b'#' => return None,
                b'\n' | b'\r' => job.values.iter_mut().for_each(|values| values[row] = f64::NAN),
                _ => {
                    for (index, &step) in self.steps.iter().enumerate() {
                        if index > 0 {
                            (text[at] == self.delimiter).then_some(())?;
                            at += 1;
                        }
                        let rest = &text[at..];
                        at += match step {
                            Step::Time => times.read(rest, self, time)?,
                            Step::Number(slot) => self.number(rest, &mut job.values[slot][row])?,
                            Step::Symbol => self.cell(rest).filter(|(cell, _)| *cell == self.symbol)?.1,
                            Step::Skip => self.field_length(rest),
                            Step::Surplus => 0,
                        };
                    }
                }
            }
            at += usize::from(text[at] == b'\r');
            (text[at] == b'\n').then_some(())?;
            at += 1;
        }
        Some(())
    }

    #[inline]
    fn ends_field(&self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || byte == b'\r'
    }

    /// Looks at eight bytes at a time.
    #[inline]
    fn field_length(&self, text: &[u8]) -> usize {
        const ONES: u64 = u64::MAX / 255;
        for (index, bytes) in text.as_chunks().0.iter().enumerate() {
            // The lowest bit that this sets is in the first byte that matches.
            let matching = |byte: u8| {
                let difference = u64::from_le_bytes(*bytes) ^ (ONES * u64::from(byte));
                difference.wrapping_sub(ONES) & !difference & (ONES << 7)
            };
            let ends = matching(self.delimiter) | matching(b'\n') | matching(b'\r');
            if ends != 0 {
                return index * 8 + ends.trailing_zeros() as usize / 8;
            }
        }
        text.len()
    }

    /// The trimmed field that `text` starts with, and its whole length.
    fn cell<'t>(&self, text: &'t [u8]) -> Option<(&'t str, usize)> {
        let length = self.field_length(text);
        Some((trim(str::from_utf8(&text[..length]).ok()?), length))
    }

    /// Reads a field, and returns its length.
    #[inline]
    fn number(&self, text: &[u8], value: &mut f64) -> Option<usize> {
        let mark = if self.mark == Mark::Point { b'.' } else { b',' };
        let quick = digits::decimal(text.first_chunk()?, mark).filter(|&(_, length)| self.ends_field(text[length]));
        let length;
        (*value, length) = quick.or_else(|| self.odd_number(text))?;
        Some(length)
    }

    #[inline(never)]
    fn odd_number(&self, text: &[u8]) -> Option<(f64, usize)> {
        let (cell, length) = self.cell(text)?;
        Some((number::parse(cell, self.mark)?, length))
    }
}

struct Times {
    reader: TimeReader,
    template: Template,
}

impl Times {
    /// Reads the one or two fields of a time, and returns their length.
    #[inline]
    fn read(&mut self, text: &[u8], plan: &Plan, time: &mut i64) -> Option<usize> {
        if let Format::Epoch { per_second, is_named } = self.reader.format {
            let (ticks, length) = digits::whole(text.first_chunk()?)?;
            *time = epoch_ms(ticks, per_second);
            // Whether the unit changes depends on the row before, which another thread may have.
            let is_sure = plan.layout.clock.is_none() && (is_named || unit_of(ticks as f64) == per_second);
            return (is_sure && PLAUSIBLE.contains(time)).then_some(length);
        }
        match self.template.read(text.first_chunk()?) {
            Some(ms) => {
                *time = ms;
                Some(self.template.length)
            }
            None => self.read_in_full(text, plan, time),
        }
    }

    #[inline(never)]
    fn read_in_full(&mut self, text: &[u8], plan: &Plan, time: &mut i64) -> Option<usize> {
        let (date, mut length) = plan.cell(text)?;
        let mut clock = None;
        if plan.layout.clock.is_some() {
            let (cell, more) = plan.cell(text[length..].strip_prefix(&[plan.delimiter])?)?;
            (clock, length) = (Some(cell), length + 1 + more);
        }
        let stamp = self.reader.read(date, clock).filter(|stamp| stamp.is_local == plan.is_local)?;
        let is_untrimmed = length == date.len() + clock.map_or(0, |clock| clock.len() + 1);
        let places = stamp.digits.filter(|_| is_untrimmed);
        let template = places.and_then(|places| Template::new(text.first_chunk()?, length, places, stamp.ms));
        self.template = template.unwrap_or(Template::NONE);
        *time = stamp.ms;
        Some(length)
    }
}
