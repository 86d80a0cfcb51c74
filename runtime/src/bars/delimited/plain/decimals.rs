//! Reads a column of numbers, four at a time where they are bare digits with one decimal mark at most.
//!
//! A field is taken as words of eight bytes that end where it ends, so that each digit's place gives its weight.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, i8x32, i16x16, u8x32, u16x16, u64x4};

use super::fields::{Column, Span};
use crate::bars::number::{self, Mark};

const LANES: usize = 4;
const MOST_WORDS: usize = 3;

/// What divides a number's digits, by how far its mark is from the field's end, and 0 for no mark. It is NaN where a
/// float would not be exact.
const DIVISORS: [f64; 32] = {
    let (mut divisors, mut at) = ([f64::NAN; 32], 2);
    (divisors[0], divisors[1]) = (1.0, 1.0);
    while at <= 23 {
        divisors[at] = divisors[at - 1] * 10.0;
        at += 1;
    }
    divisors
};

#[inline(always)]
pub fn read<S: Simd>(simd: S, column: Column, mark: Mark, out: &mut [f64]) -> Option<()> {
    let row = read_from::<S, 1>(simd, column, mark, out, 0)?;
    let row = read_from::<S, 2>(simd, column, mark, out, row)?;
    let row = read_from::<S, MOST_WORDS>(simd, column, mark, out, row)?;
    (row..out.len()).try_for_each(|row| read_one(&column, row, mark, &mut out[row]))
}

#[inline(never)]
fn read_one(column: &Column, row: usize, mark: Mark, out: &mut f64) -> Option<()> {
    *out = number::parse(column.cell(column.span(row))?, mark)?;
    Some(())
}

/// Goes on until a field needs more words, and gives the row that it has reached.
#[inline(always)]
fn read_from<S: Simd, const WORDS: usize>(
    simd: S,
    column: Column,
    mark: Mark,
    out: &mut [f64],
    mut row: usize,
) -> Option<usize> {
    for out in out[row..].as_chunks_mut::<LANES>().0 {
        let spans: [Span; LANES] = [column.span(row), column.span(row + 1), column.span(row + 2), column.span(row + 3)];
        let lengths = u64x4::load_array(simd, spans.map(|[start, end]| end.wrapping_sub(start).into()));
        let is_long = lengths.cast_signed().simd_gt(8 * WORDS as i64);
        let mut words = [u8x32::splat(simd, 0); WORDS];
        for (index, words) in words.iter_mut().enumerate() {
            let load = |[_, end]: Span| {
                let bytes = &column.buffer[usize::from(end.wrapping_sub(8 * WORDS as u16)) + 8 * index..];
                bytes.first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes))
            };
            *words =
                u64x4::load_array(simd, [load(spans[0]), load(spans[1]), load(spans[2]), load(spans[3])]).bitcast();
        }
        let values = values(simd, words, lengths, if mark == Mark::Point { b'.' } else { b',' });
        values.store_array(out);
        let unread = (values.is_nan() | is_long).to_bitmask();
        if unread != 0 {
            if WORDS < MOST_WORDS && is_long.any_true() {
                break;
            }
            for lane in (0..LANES).filter(|lane| unread >> lane & 1 == 1) {
                read_one(&column, row + lane, mark, &mut out[lane])?;
            }
        }
        row += LANES;
    }
    Some(row)
}

/// The float nearest to each field, or NaN where it is not sure.
#[inline(always)]
fn values<S: Simd, const WORDS: usize>(simd: S, mut words: [u8x32<S>; WORDS], lengths: u64x4<S>, mark: u8) -> f64x4<S> {
    let zero = u8x32::splat(simd, 0);
    let lengths = spread(simd, lengths);
    let mut marks = zero;
    for (index, word) in words.iter_mut().enumerate() {
        let after = bytes_after::<S, WORDS>(simd, index);
        *word = lengths.cast_signed().simd_gt(after).select(*word - b'0', zero);
        marks |= word.simd_eq(mark.wrapping_sub(b'0')).select(after.cast_unsigned() + 1, zero);
    }
    let mut place: u64x4<S> = marks.bitcast();
    for bits in [32, 16, 8] {
        place |= place >> bits;
    }
    let places = spread(simd, place);
    let decimals = ((places - 1) & 0x7f).cast_signed();

    // The digits before the mark move up to cover it. A second mark stays, and is a fault like any other non-digit.
    let mut faults = lengths.simd_eq(places.min(1)).select(!zero, zero);
    let (mut carry, mut eights) = (u64x4::splat(simd, 0), [f64x4::splat(simd, 0.0); WORDS]);
    for (index, (word, eight)) in words.into_iter().zip(&mut eights).enumerate() {
        let bytes: u64x4<S> = word.bitcast();
        let moved: u8x32<S> = ((bytes << 8) | carry).bitcast();
        let digits = decimals.simd_gt(bytes_after::<S, WORDS>(simd, index)).select(word, moved);
        (carry, faults, *eight) = (bytes >> 56, faults.max(digits), eight_digits(simd, digits));
    }
    let divisors = f64x4::load_array(simd, place.to_array().map(|place| DIVISORS[place as usize % 32]));
    let values = match eights[..] {
        [only] => only / divisors,
        // With a mark there are 15 digits at most, which are exact. So either way there is one rounding.
        [high, low] => (high * 1e8 + low) / divisors,
        _ => divide_long(simd, eights[0] * 1e8 + eights[1], eights[WORDS - 1], divisors),
    };
    let faults: u64x4<S> = faults.saturating_sub(9).bitcast();
    faults.simd_eq(0).select(values, f64x4::splat(simd, f64::NAN))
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
    let (less, more) = (quotient + correction * (1.0 - 1e-12), quotient + correction * (1.0 + 1e-12));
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
        dispatch!(level, simd => {
            let words = bytes.map(|word| u64x4::splat(simd, u64::from_le_bytes(word)).bitcast());
            values(simd, words, u64x4::splat(simd, text.len() as u64), b'.')[3]
        })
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
