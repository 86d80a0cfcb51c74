//! Shares a file's lines among threads, which write each value straight to its place.

use std::io::Read;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex};

use crate::bars::source::ByteSource;

/// A block has the lines that start in so many bytes.
const BLOCK: usize = if cfg!(test) { 1 << 10 } else { 48 << 10 };
/// How much more is read at a time, to find the end of its last line.
const OVERHANG: usize = 512;
/// Room on each side of the text, so that a wide load stays in bounds.
const MARGIN: usize = 64;
/// Fewer blocks are read sooner than another thread wakes.
const BLOCKS_PER_THREAD: u64 = 4;

/// A `u16` reaches all the text, so an index of that type needs no check.
pub type Buffer<T = u8> = [T; (1 << 16) + MARGIN];

pub struct Block {
    pub buffer: Box<Buffer>,
    /// Whole lines, from the line feed before the first to that after the last.
    pub text: Range<usize>,
    /// Room for the place of each byte.
    pub ends: Box<Buffer<u16>>,
}

/// Where some rows go.
#[derive(Default)]
pub struct Slots<'a> {
    pub time: &'a mut [i64],
    pub values: Vec<&'a mut [f64]>,
}

impl<'a> Slots<'a> {
    /// Takes the first rows.
    pub fn split_off(&mut self, rows: usize) -> Option<Slots<'a>> {
        let time = self.time.split_off_mut(..rows)?;
        Some(Slots { time, values: self.values.iter_mut().map(|it| it.split_off_mut(..rows)).collect::<Option<_>>()? })
    }
}

/// Estimates the number of lines, a little high, from the shortest lines at a few places.
pub fn estimate_lines(source: &ByteSource, body: &Range<u64>) -> Option<usize> {
    let length = body.end - body.start;
    let sample = length.min(4 << 10);
    let count = |third| {
        let text = source.bytes(body.start + (length - sample) / 3 * third, sample).ok()?;
        Some(memchr::memchr_iter(b'\n', &text).count() as u64 + 1)
    };
    let lines = (0..4).filter_map(count).max()? * length / sample;
    (lines + lines / 8).try_into().ok()
}

/// A ticket lock under which blocks claim their rows in order, as soon as they have counted them.
struct Claims<'a> {
    turn: u64,
    rows: usize,
    left: Slots<'a>,
    has_failed: bool,
}

/// Has threads `fill` the blocks, and returns the number of lines unless one fails. Lines that `slots` has no room for
/// are only counted.
pub fn share(
    source: &ByteSource,
    body: &Range<u64>,
    slots: Slots,
    fill: impl Fn(&mut Block, Slots) -> Option<()> + Sync,
) -> Option<usize> {
    let count = (body.end - body.start).div_ceil(BLOCK as u64);
    let next = AtomicU64::new(0);
    let claims = Mutex::new(Claims { turn: 0, rows: 0, left: slots, has_failed: false });
    let changed = Condvar::new();
    let work = || {
        let mut block = Block::new()?;
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && index < count
        {
            let lines = block.load(source, body, body.start + index * BLOCK as u64)?;
            let claims = changed.wait_while(claims.lock().ok()?, |it| it.turn != index && !it.has_failed);
            let mut claims = claims.ok().filter(|it| !it.has_failed)?;
            (claims.turn, claims.rows) = (index + 1, claims.rows + lines);
            let slots = claims.left.split_off(lines);
            drop(claims);
            changed.notify_all();
            slots.map_or(Some(()), |slots| fill(&mut block, slots))?;
        }
        Some(())
    };
    let work = || {
        if let (None, Ok(mut claims)) = (work(), claims.lock()) {
            claims.has_failed = true;
            changed.notify_all();
        }
    };
    if count < 2 * BLOCKS_PER_THREAD {
        work();
    } else {
        let threads = (rayon::current_num_threads() as u64).min(count / BLOCKS_PER_THREAD);
        rayon::in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| work()));
            work();
        });
    }
    claims.into_inner().ok().filter(|it| !it.has_failed).map(|it| it.rows)
}

impl Block {
    fn new() -> Option<Block> {
        let size = size_of::<Buffer>();
        Some(Block { buffer: vec![0; size].try_into().ok()?, text: 0..0, ends: vec![0; size].try_into().ok()? })
    }

    /// Reads the block at `start`, and counts its lines.
    fn load(&mut self, source: &ByteSource, body: &Range<u64>, start: u64) -> Option<usize> {
        // The byte before `start` goes to the margin's end.
        let buffer = &mut self.buffer[..(1 << 16) - MARGIN];
        let from = start.saturating_sub(1).max(body.start);
        buffer[MARGIN] = b'\n';
        let mut reader = source.reader(from);
        let mut left = body.end - from;
        let mut filled = MARGIN + usize::from(start == body.start);
        let mut wanted = BLOCK + OVERHANG;
        let last = loop {
            let length = left.min(wanted as u64) as usize;
            reader.read_exact(buffer.get_mut(filled..filled + length)?).ok()?;
            (filled, left, wanted) = (filled + length, left - length as u64, OVERHANG);
            if let Some(at) = buffer.get(MARGIN + BLOCK..filled).and_then(|rest| memchr::memchr(b'\n', rest)) {
                break MARGIN + BLOCK + at;
            } else if left == 0 {
                *buffer.get_mut(filled)? = b'\n';
                break filled;
            }
        };
        self.text = MARGIN + memchr::memchr(b'\n', &buffer[MARGIN..=last])?..last + 1;
        self.buffer[last + 1..][..MARGIN].fill(0);
        Some(memchr::memchr_iter(b'\n', &self.buffer[self.text.clone()]).count() - 1)
    }
}
