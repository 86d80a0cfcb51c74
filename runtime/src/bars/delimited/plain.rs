//! The fast way through a file with no quotes and no surprises. It reports nothing: at any doubt it gives up, and
//! the careful reader starts over.
//!
//! Threads go over the file twice, a block at a time through a small buffer. The first pass counts lines, so that the
//! second can write each value straight to its place. That costs less than the page faults of a copy would.

use std::io::Read;
use std::ops::Range;
use std::sync::Mutex;

use super::records::trim;
use super::sniff::Shape;
use crate::bars::layout::Layout;
use crate::bars::number::{self, Mark};
use crate::bars::place::Origin;
use crate::bars::rows::{MAX_ROWS, Table};
use crate::bars::source::Source;
use crate::bars::stamp::{Digits, HOUR, MINUTE, SECOND};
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
        let quick = match self.mark {
            Mark::Point => short_decimal(text, b'.')
                .filter(|&(_, length)| self.ends_field(text[length]))
                .or_else(|| fast_float2::parse_partial(text).ok()),
            Mark::Comma if self.delimiter != b',' => short_decimal(text, b','),
            Mark::Comma => None,
        };
        let length;
        (*value, length) =
            quick.filter(|&(_, length)| self.ends_field(text[length])).or_else(|| self.odd_number(text))?;
        Some(length)
    }

    #[cold]
    fn odd_number(&self, text: &[u8]) -> Option<(f64, usize)> {
        let (cell, length) = self.cell(text)?;
        Some((number::parse(cell, self.mark)?, length))
    }
}

const POWERS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The value of the digits that start `text`, up to eight of them, and how many there are. It has no branch, since
/// the lengths of prices are too irregular to predict.
#[inline]
fn leading_digits(text: &[u8]) -> Option<(u64, usize)> {
    let digits = u64::from_le_bytes(*text.first_chunk()?) ^ 0x3030_3030_3030_3030;
    let others = (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080;
    let count = others.trailing_zeros() / 8;
    let digits = digits.unbounded_shl(64 - 8 * count);
    let pairs = (digits.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(1 + (10_000 << 32)) >> 32, count as usize))
}

/// Reads up to 7 digits and up to 8 decimals, and says how long they are. Both the digits and the power of ten are
/// then exact as floats, so one division rounds correctly.
#[inline]
fn short_decimal(text: &[u8], mark: u8) -> Option<(f64, usize)> {
    let (whole, before) = leading_digits(text).filter(|(_, count)| (1..8).contains(count))?;
    let has_mark = usize::from(text[before] == mark);
    // With no mark, no digit is next.
    let (fraction, after) = leading_digits(&text[before + has_mark..])?;
    let scale = POWERS[after];
    Some(((whole * scale + fraction) as i64 as f64 / scale as i64 as f64, before + has_mark + after))
}

/// The last time that was read in full. Most of the next ones differ from it only in the digits of the time of day.
struct Template {
    text: [u128; 2],
    /// All ones in the bytes that must be the same, of which the last ends the field.
    mask: [u128; 2],
    digits: Digits,
    length: usize,
    /// What the time would be if those digits were zeros.
    base: i64,
}

impl Template {
    const NONE: Template = Template {
        text: [1, 0],
        mask: [0, 0],
        digits: Digits { hour: 0, minute: 0, second: None },
        length: 0,
        base: 0,
    };

    fn new(text: &[u8; 32], length: usize, digits: Digits, ms: i64) -> Option<Self> {
        let mut mask = [0; 32];
        mask.get_mut(..=length)?.fill(0xff);
        for at in [digits.hour, digits.minute].into_iter().chain(digits.second) {
            mask.get_mut(at..at + 2)?.fill(0);
        }
        let (mask, words) = (halves(&mask), halves(text));
        Some(Template {
            text: [words[0] & mask[0], words[1] & mask[1]],
            mask,
            digits,
            length,
            base: ms - time_of_day(text, digits)?,
        })
    }

    #[inline]
    fn read(&self, text: &[u8; 32]) -> Option<i64> {
        let words = halves(text);
        let is_alike = (words[0] & self.mask[0] == self.text[0]) & (words[1] & self.mask[1] == self.text[1]);
        is_alike.then(|| Some(self.base + time_of_day(text, self.digits)?))?
    }
}

#[inline]
fn halves(bytes: &[u8; 32]) -> [u128; 2] {
    bytemuck::cast(*bytes)
}

#[inline]
fn time_of_day(text: &[u8; 32], digits: Digits) -> Option<i64> {
    let pair = |at: usize, limit| {
        let (tens, ones) =
            (i64::from(text[at % 32].wrapping_sub(b'0')), i64::from(text[(at + 1) % 32].wrapping_sub(b'0')));
        (ones < 10 && tens * 10 + ones < limit).then_some(tens * 10 + ones)
    };
    let second = digits.second.map_or(Some(0), |at| pair(at, 60))?;
    Some(pair(digits.hour, 24)? * HOUR + pair(digits.minute, 60)? * MINUTE + second * SECOND)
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
            let (high, count) = leading_digits(text)?;
            let (low, more) = if count == 8 { leading_digits(&text[8..])? } else { (0, 0) };
            let (last, most) = if more == 8 { leading_digits(&text[16..])? } else { (0, 0) };
            let ticks = (high * POWERS[more] + low).checked_mul(POWERS[most])?.checked_add(last)?;
            let (ticks, length) = (i64::try_from(ticks).ok()?, count + more + most);
            *time = epoch_ms(ticks, per_second);
            // Whether the unit changes depends on the row before, which another thread may have.
            let is_sure =
                length > 0 && plan.layout.clock.is_none() && (is_named || unit_of(ticks as f64) == per_second);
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
        let digits = stamp.digits.filter(|_| is_untrimmed);
        let template = digits.and_then(|digits| Template::new(text.first_chunk()?, length, digits, stamp.ms));
        self.template = template.unwrap_or(Template::NONE);
        *time = stamp.ms;
        Some(length)
    }
}
