//! Reads a column of numbers, four at a time where they are bare digits with one decimal mark at most.
//!
//! It parses by SWAR: a field is taken as words of eight bytes that end where it ends, so that each digit's place gives
//! its weight.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, i8x32, i16x16, u8x32, u16x16, u64x4};

use super::fields::Column;
use crate::bars::number::{self, Mark};

const LANES: usize = 4;
const BATCH: usize = 64;
const MAX_WORDS: usize = 3;

/// The divisor of a number's digits, indexed by how far its mark is from the field's end, or by 0 for no mark. It is
/// NaN where a float would not be exact.
const DIVISORS: [f64; 32] = {
    let mut divisors = [f64::NAN; 32];
    let mut at = 2;
    (divisors[0], divisors[1]) = (1.0, 1.0);
    while at <= 23 {
        divisors[at] = divisors[at - 1] * 10.0;
        at += 1;
    }
    divisors
};

/// A batch of fields that are being parsed. Each step is a loop of its own, since in one loop the processor would wait
/// on a long chain of dependencies.
struct Batch<const WORDS: usize> {
    lengths: [u64; BATCH],
    words: [[u64; BATCH]; WORDS],
    /// Indices into [`DIVISORS`].
    places: [u64; BATCH],
    /// The last eight digits, and those before them.
    low: [f64; BATCH],
    high: [f64; BATCH],
}

#[inline(always)]
pub fn read<S: Simd>(simd: S, column: Column, mark: Mark, out: &mut [f64]) -> Option<()> {
    let row = read_from::<S, 1>(simd, column, mark, out, 0)?;
    let row = read_from::<S, 2>(simd, column, mark, out, row)?;
    read_from::<S, MAX_WORDS>(simd, column, mark, out, row).map(drop)
}

/// Goes on until a field needs more words, and returns the row that it has reached.
#[inline(always)]
fn read_from<S: Simd, const WORDS: usize>(
    simd: S,
    column: Column,
    mark: Mark,
    out: &mut [f64],
    mut row: usize,
) -> Option<usize> {
    if row == out.len() {
        return Some(row);
    }
    let mut batch = Batch::<WORDS>::EMPTY;
    for out in out[row..].chunks_mut(BATCH) {
        for index in 0..out.len() {
            let [start, end] = column.span(row + index);
            let text = &column.buffer[end.wrapping_sub(8 * WORDS as u16).into()..][..8 * WORDS];
            batch.put(index, text, end.wrapping_sub(start));
        }
        if WORDS < MAX_WORDS
            && batch.lengths.iter().fold(0, |spare, &length| spare | (8 * WORDS as i64 - length as i64)) < 0
        {
            break;
        }
        batch.find_digits(simd, out.len(), if mark == Mark::Point { b'.' } else { b',' });
        if !batch.divide(simd, out) {
            read_the_rest(&column, row, mark, out)?;
        }
        row += out.len();
    }
    Some(row)
}

#[inline(never)]
fn read_the_rest(column: &Column, first_row: usize, mark: Mark, out: &mut [f64]) -> Option<()> {
    for (row, value) in (first_row..).zip(out).filter(|(_, value)| value.is_nan()) {
        *value = number::parse(column.cell(column.span(row))?, mark)?;
    }
    Some(())
}

impl<const WORDS: usize> Batch<WORDS> {
    const EMPTY: Self = Batch {
        lengths: [0; BATCH],
        words: [[0; BATCH]; WORDS],
        places: [0; BATCH],
        low: [0.0; BATCH],
        high: [0.0; BATCH],
    };

    /// `text` ends with the field.
    #[inline(always)]
    fn put(&mut self, index: usize, text: &[u8], length: u16) {
        self.lengths[index] = length.into();
        for (words, &bytes) in self.words.iter_mut().zip(text.as_chunks().0) {
            words[index] = u64::from_le_bytes(bytes);
        }
    }

    #[inline(always)]
    fn find_digits<S: Simd>(&mut self, simd: S, count: usize, mark: u8) {
        let zero = u8x32::splat(simd, 0);
        for at in (0..count.div_ceil(LANES).min(BATCH / LANES)).map(|vector| vector * LANES) {
            let whole_lengths = u64x4::from_slice(simd, &self.lengths[at..][..LANES]);
            let lengths = spread(simd, whole_lengths);
            let mut words = [zero; WORDS];
            let mut marks = zero;
            for (index, word) in words.iter_mut().enumerate() {
                let text: u8x32<S> = u64x4::from_slice(simd, &self.words[index][at..][..LANES]).bitcast();
                let after = bytes_after::<S, WORDS>(simd, index);
                *word = lengths.cast_signed().simd_gt(after).select(text - b'0', zero);
                marks |= word.simd_eq(mark.wrapping_sub(b'0')).select(after.cast_unsigned() + 1, zero);
            }
            let mut place: u64x4<S> = marks.bitcast();
            for bits in [32, 16, 8] {
                place |= place >> bits;
            }
            let places = spread(simd, place);
            let decimals = ((places - 1) & 0x7f).cast_signed();

            // The digits before the mark move up to cover it. A second mark stays, and is a fault like any non-digit.
            let mut faults = lengths.simd_eq(places.min(1)).select(!zero, zero);
            let mut carry = u64x4::splat(simd, 0);
            let mut eights = [f64x4::splat(simd, 0.0); WORDS];
            for (index, (word, eight)) in words.into_iter().zip(&mut eights).enumerate() {
                let bytes: u64x4<S> = word.bitcast();
                let moved: u8x32<S> = ((bytes << 8) | carry).bitcast();
                let digits = decimals.simd_gt(bytes_after::<S, WORDS>(simd, index)).select(word, moved);
                (carry, faults, *eight) = (bytes >> 56, faults.max(digits), eight_digits(simd, digits));
            }
            let faults: u64x4<S> = faults.saturating_sub(9).bitcast();
            let is_sound = faults.simd_eq(0) & whole_lengths.cast_signed().simd_lt(8 * WORDS as i64 + 1);
            is_sound.select(place, u64x4::splat(simd, u64::MAX)).store_slice(&mut self.places[at..][..LANES]);
            eights[WORDS - 1].store_slice(&mut self.low[at..][..LANES]);
            match eights[..] {
                [high, _] => high.store_slice(&mut self.high[at..][..LANES]),
                [highest, high, _] => (highest * 1e8 + high).store_slice(&mut self.high[at..][..LANES]),
                _ => {}
            }
        }
    }

    /// Writes the float nearest to each field, or NaN where it is not sure. True if there is no NaN.
    #[inline(always)]
    fn divide<S: Simd>(&mut self, simd: S, out: &mut [f64]) -> bool {
        let mut sum = f64x4::splat(simd, 0.0);
        let digits = self.high.as_chunks().0.iter().zip(self.low.as_chunks_mut().0);
        for ((high, low), places) in digits.zip(self.places.as_chunks::<LANES>().0).take(out.len().div_ceil(LANES)) {
            let divisors = f64x4::load_array(simd, places.map(|place| DIVISORS[place as usize % DIVISORS.len()]));
            let digits = [f64x4::load_array_ref(simd, high), f64x4::load_array_ref(simd, low)];
            let values = match WORDS {
                1 => digits[1] / divisors,
                // With a mark there are 15 digits at most, which are exact. So either way there is one rounding.
                2 => (digits[0] * 1e8 + digits[1]) / divisors,
                _ => divide_long(simd, digits[0], digits[1], divisors),
            };
            values.store_array(low);
            sum += values;
        }
        out.copy_from_slice(&self.low[..out.len()]);
        !sum.is_nan().any_true()
    }
}

/// How many bytes of the field come after each byte of this word.
#[inline(always)]
fn bytes_after<S: Simd, const WORDS: usize>(simd: S, word: usize) -> i8x32<S> {
    i8x32::load_array(simd, from_fn(|byte| (8 * (WORDS - word) - 1 - byte % 8) as i8))
}

/// Copies the lowest byte of each word to the others.
#[inline(always)]
fn spread<S: Simd>(simd: S, words: u64x4<S>) -> u8x32<S> {
    let lowest = u8x32::load_array(simd, from_fn(|byte| byte as u8 & 8));
    words.bitcast::<u8x32<S>>().swizzle_dyn_within_blocks(lowest)
}

#[inline(always)]
fn eight_digits<S: Simd>(simd: S, digits: u8x32<S>) -> f64x4<S> {
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    let weigh = |weights: [i16; 4]| from_fn(|lane| weights[lane % 4]);
    let pairs = ((digits.bitcast::<u16x16<S>>() * (1 + (10 << 8))) >> 8).cast_signed();
    let fours: u64x4<S> = pairs.pairwise_dot_product(i16x16::load_array(simd, weigh([100, 1, 100, 1]))).bitcast();
    let fours: i16x16<S> = (fours | (fours >> 16)).bitcast();
    let eights: u64x4<S> = fours.pairwise_dot_product(i16x16::load_array(simd, weigh([10_000, 1, 0, 0]))).bitcast();
    f64x4::from_bits(eights | TWO_TO_52.to_bits()) - TWO_TO_52
}

/// The float nearest to `(high * 1e8 + low) / divisors`.
///
/// The digits are exactly `near + rest`, and a fused remainder is exact too. So `correction` has two roundings, and if
/// a little more and a little less of it give the same float, that is the one.
#[inline(always)]
fn divide_long<S: Simd>(simd: S, high: f64x4<S>, low: f64x4<S>, divisors: f64x4<S>) -> f64x4<S> {
    let near = high.mul_add_precise(1e8, low);
    let rest = high.mul_add_precise(1e8, -near) + low;
    let quotient = near / divisors;
    let correction = ((-quotient).mul_add_precise(divisors, near) + rest) / divisors;
    let less = quotient + correction * (1.0 - 1e-12);
    let more = quotient + correction * (1.0 + 1e-12);
    (less.simd_eq(more) & high.simd_lt(9e15)).select(less, f64x4::splat(simd, f64::NAN))
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use rand::{Rng, SeedableRng};

    use super::*;

    fn value<const WORDS: usize>(level: Level, text: &[u8]) -> f64 {
        let mut bytes = [[b'7'; 8]; WORDS];
        bytes.as_flattened_mut()[8 * WORDS - text.len()..].copy_from_slice(text);
        let mut batch = Batch::<WORDS>::EMPTY;
        let mut out = [0.0];
        batch.put(0, bytes.as_flattened(), text.len() as u16);
        dispatch!(level, simd => {
            batch.find_digits(simd, 1, b'.');
            batch.divide(simd, &mut out);
        });
        out[0]
    }

    #[test]
    fn decimals_have_the_bits_that_the_standard_parser_gives() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        let mut taken = 0;
        for round in 0..20_000 {
            // Powers of two, and the points half way between floats, are the hard cases.
            let scale = 2f64.powi(random.random_range(-12..60));
            let share = if round % 4 == 0 { 1.0 + random.random_range(-4e-16..4e-16) } else { random.random() };
            let mut text = format!("{:.1$}", scale * share, random.random_range(0..23)).into_bytes();
            text.truncate(24);
            *text.last_mut().unwrap() = random.random_range(b'0'..=b'9');
            let level = if round % 3 == 0 { Level::baseline() } else { Level::new() };
            let read = match text.len().div_ceil(8).max(round % 5) {
                1 => value::<1>(level, &text),
                2 => value::<2>(level, &text),
                _ => value::<3>(level, &text),
            };
            if !read.is_nan() {
                let text = str::from_utf8(&text).unwrap();
                assert_eq!(read, text.parse::<f64>().unwrap(), "{text}");
                taken += 1;
            }
        }
        assert!(taken > 19_000, "{taken}");
    }

    #[test]
    fn anything_but_digits_and_one_mark_is_left_unread() {
        for text in ["", ".", "..", "1.2.3", ".1.", "-1", "1e5", " 1", "1/", "1:", "1,5", "é", "9007199254740993"] {
            assert!(value::<3>(Level::new(), text.as_bytes()).is_nan(), "{text}");
        }
        assert_eq!(
            [".5", "5.", "0", "00.250"].map(|text| value::<1>(Level::new(), text.as_bytes())),
            [0.5, 5.0, 0.0, 0.25]
        );
    }
}
