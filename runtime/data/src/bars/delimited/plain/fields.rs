//! Indexes the delimiters and line feeds of a block with SIMD, and finds its fields from that index.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::blocks::{Block, Buffer};
use crate::bars::delimited::records::trim;

/// Goes through a block's lines, taking together those that are alike.
pub struct Lines<'a> {
    buffer: &'a Buffer,
    /// Where each delimiter and line feed is.
    ends: &'a Buffer<u16>,
    /// The indices of `ends` that are left, from the line feed before the next line.
    left: Range<usize>,
    width: usize,
    has_hash: bool,
    /// How many quotes and carriage returns are not yet accounted for.
    quotes: usize,
    returns: usize,
}

pub enum Line<'a> {
    Empty,
    Full(Run<'a>),
}

/// Lines that end in the same way, and have quotes round the same fields.
pub struct Run<'a> {
    buffer: &'a Buffer,
    ends: &'a Buffer<u16>,
    /// The index in `ends` of the line feed before its first line.
    first: usize,
    length: usize,
    width: usize,
    has_hash: bool,
    has_returns: bool,
}

/// One field of each line of a run.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub buffer: &'a Buffer,
    /// From `first`, each `width`th is the byte before a field, and the next is the byte after it.
    ends: &'a Buffer<u16>,
    first: usize,
    length: usize,
    width: usize,
    /// How far the text is from those two.
    lead: u16,
    trail: u16,
}

/// A field's text: its first byte, and the one after its last.
pub type Span = [u16; 2];

impl<'a> Lines<'a> {
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, block: &'a mut Block, delimiter: u8, width: usize) -> Option<Self> {
        let buffer = &*block.buffer;
        let text = block.text.clone();
        let ends = &mut *block.ends;
        let mut count = 0;
        let mut lowest = u8x64::splat(simd, u8::MAX);
        let mut highest = u8x64::splat(simd, 0);
        let chunks = buffer[text.start..][..text.len().next_multiple_of(64)].as_chunks::<64>().0;
        for (index, chunk) in chunks.iter().enumerate() {
            let bytes = u8x64::load_array_ref(simd, chunk);
            let start = (text.start + index * 64) as u16;
            // A quote and a hash differ only in their last bit.
            (lowest, highest) = (lowest.min(bytes ^ b'"'), highest.max(bytes));
            let mut found = (bytes.simd_eq(delimiter) | bytes.simd_eq(b'\n')).to_bitmask();
            let next_count = count + found.count_ones() as usize;
            // Writing a few too many is quicker than a branch for each.
            while count < next_count {
                for end in &mut ends[usize::from(count as u16)..][..4] {
                    *end = start + found.trailing_zeros() as u16;
                    found &= found.wrapping_sub(1);
                }
                count += 4;
            }
            count = next_count;
        }
        let text = &buffer[text];
        let has_marks = lowest.reduce_min() <= 1;
        // The careful reader says what is wrong with the encoding.
        (highest.reduce_max().is_ascii() || str::from_utf8(text).is_ok()).then_some(())?;
        let how_many = |byte| memchr::memchr(byte, text).map_or(0, |at| memchr::memchr_iter(byte, &text[at..]).count());
        let (quotes, has_hash) = if has_marks { (how_many(b'"'), how_many(b'#') > 0) } else { (0, false) };
        Some(Lines { buffer, ends, left: 0..count, width, has_hash, quotes, returns: how_many(b'\r') })
    }

    /// Fails at the end, and at a line of another width. It may take short lines for one, but then the block runs out
    /// before its count of lines does.
    #[inline(always)]
    pub fn next(&mut self) -> Option<Line<'a>> {
        let buffer = self.buffer;
        let ends = &self.ends[self.left.clone()];
        let width = self.width;
        let byte = |at: u16| buffer[usize::from(at)];
        let is_empty = |before: u16| matches!(byte(before.wrapping_add(1)), b'\n' | b'\r');
        let &[before, first] = ends.first_chunk()?;
        if is_empty(before) {
            let returns = usize::from(byte(before + 1) == b'\r');
            (byte(first) == b'\n' && usize::from(first - before) == 1 + returns).then_some(())?;
            (self.left.start, self.returns) = (self.left.start + 1, self.returns - returns);
            return Some(Line::Empty);
        }
        let ends_in_return = |end: u16| byte(end.wrapping_sub(1)) == b'\r';
        let has_returns = ends_in_return(*ends.get(width)?);
        let mut length = 0;
        for line in ends[1..].chunks_exact(width) {
            let end = line[width - 1];
            if byte(end) != b'\n' || ends_in_return(end) != has_returns {
                break;
            }
            length += 1;
            if is_empty(end) {
                break;
            }
        }
        let Lines { ends, has_hash, .. } = *self;
        let run = Run { buffer, ends, first: self.left.start, length, width, has_hash, has_returns };
        self.left.start += length * width;
        self.returns -= length * usize::from(has_returns);
        if length == 0 {
            return None;
        } else if self.quotes > 0 {
            self.quotes = self.quotes.checked_sub(run.count_quotes()?)?;
        }
        Some(Line::Full(run))
    }

    /// Fails if a quote or a carriage return was inside a field.
    pub fn finish(self) -> Option<()> {
        (self.quotes == 0 && self.returns == 0).then_some(())
    }
}

impl<'a> Run<'a> {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn has_hash(&self) -> bool {
        self.has_hash
    }

    fn is_quoted(&self, column: usize) -> bool {
        self.buffer[usize::from(self.ends[self.first + column]) + 1] == b'"'
    }

    /// Fails unless each field of a quoted column has its two.
    fn count_quotes(&self) -> Option<usize> {
        let is_quote = |at: u16| self.buffer[usize::from(at)] == b'"';
        let is_enclosed = |[start, end]: Span| (start <= end) & is_quote(start.wrapping_sub(1)) & is_quote(end);
        let mut quoted = (0..self.width).filter(|&column| self.is_quoted(column));
        quoted.try_fold(0, |count, column| self.column(column).spans().all(is_enclosed).then(|| count + 2 * self.len()))
    }

    pub fn column(&self, column: usize) -> Column<'a> {
        let quote = u16::from(self.is_quoted(column));
        let trail = quote + u16::from(self.has_returns && column + 1 == self.width);
        let Run { buffer, ends, first, length, width, .. } = *self;
        Column { buffer, ends, first: first + column, length, width, lead: 1 + quote, trail }
    }
}

impl<'a> Column<'a> {
    #[inline(always)]
    pub fn span(&self, row: usize) -> Span {
        let at = usize::from((self.first + row * self.width) as u16);
        [self.ends[at].wrapping_add(self.lead), self.ends[at + 1].wrapping_sub(self.trail)]
    }

    #[inline(always)]
    pub fn spans(self) -> impl Iterator<Item = Span> {
        (0..self.length).map(move |row| self.span(row))
    }

    /// Returns a field's text, trimmed.
    pub fn cell(&self, [start, end]: Span) -> Option<&'a str> {
        str::from_utf8(self.buffer.get(start.into()..end.into())?).ok().map(trim)
    }
}
