//! The ratio `(x - base) / unit`, quantised to 16 bits and compared with one number after another.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8, i16x32, i64x8, u8x32};
use stratc_compiler::codegen::abi::{CHUNK, WORDS};

use super::ROUNDER;
use super::words::{Words, bits, first_bits};

#[repr(C, align(64))]
pub struct Quantised {
    words: [[i16; 64]; WORDS],
    /// A zone map: the least and the greatest value of each word.
    extremes: [[i16; WORDS]; 2],
    /// The bars on which the unit is negative.
    negative: Words,
}

impl Default for Quantised {
    fn default() -> Quantised {
        Quantised { words: [[0; 64]; WORDS], extremes: [[0; WORDS]; 2], negative: [0; WORDS] }
    }
}

/// They have the same length, which is a chunk's at most.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    all: [&'a [f64]; 3],
    has_unit: bool,
}

impl<'a> Operands<'a> {
    pub fn new(x: &'a [f64], base: Option<&'a [f64]>, unit: Option<&'a [f64]>) -> Operands<'a> {
        static ABSENT: [[f64; CHUNK]; 2] = [[0.0; CHUNK], [1.0; CHUNK]];
        let all = [x, base.unwrap_or(&ABSENT[0][..x.len()]), unit.unwrap_or(&ABSENT[1][..x.len()])];
        Operands { all, has_unit: unit.is_some() }
    }
}

/// Quantises `(ratio - middle) * steps_per_unit`. Returns a bit for each word with an `na`, or a unit no larger than
/// `least_unit`.
pub fn round(level: Level, operands: Operands, least_unit: f64, scale: (f64, f64), out: &mut Quantised) -> u64 {
    let [(x, rest), (base, _), (unit, _)] = operands.all.map(|values| values.as_chunks::<64>());
    // The last word is left open unless it is whole.
    let mut open = u64::from(!rest.is_empty()) << (x.len() % 64);
    if !operands.has_unit && least_unit >= 1.0 {
        return u64::MAX;
    }
    dispatch!(level, simd => for (word, ((x, base), unit)) in x.iter().zip(base).zip(unit).enumerate().take(WORDS) {
        let (is_sound, negative) = match operands.has_unit {
            true => round_word::<_, true>(simd, [x, base, unit], least_unit, scale, &mut out.words[word]),
            false => round_word::<_, false>(simd, [x, base, unit], least_unit, scale, &mut out.words[word]),
        };
        let [first, second] = [&out.words[word][..32], &out.words[word][32..]];
        let [first, second] = [i16x32::from_slice(simd, first), i16x32::from_slice(simd, second)];
        (out.extremes[0][word], out.extremes[1][word]) = (first.min(second).reduce_min(), first.max(second).reduce_max());
        out.negative[word] = negative;
        open |= u64::from(!is_sound) << word;
    });
    open
}

/// Also gives the bars whose unit is negative.
#[inline(always)]
fn round_word<S: Simd, const DIVIDES: bool>(
    simd: S,
    [x, base, unit]: [&[f64; 64]; 3],
    least_unit: f64,
    (middle, steps_per_unit): (f64, f64),
    out: &mut [i16; 64],
) -> (bool, u64) {
    const LIMIT: f64 = i16::MAX as f64;
    let (mut total, mut least) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, f64::INFINITY));
    for (block, out) in out.as_chunks_mut::<16>().0.iter_mut().enumerate() {
        let mut steps = [i64x8::splat(simd, 0); 2];
        for (half, steps) in steps.iter_mut().enumerate() {
            let bars = 16 * block + 8 * half..16 * block + 8 * half + 8;
            let mut ratio = f64x8::from_slice(simd, &x[bars.clone()]) - f64x8::from_slice(simd, &base[bars.clone()]);
            if DIVIDES {
                let unit = f64x8::from_slice(simd, &unit[bars]);
                (ratio, least) = (ratio / unit, least.min(unit));
            }
            total += ratio;
            *steps = (((ratio - middle) * steps_per_unit).min(LIMIT).max(-LIMIT) + ROUNDER).bitcast();
        }
        let (first, second) = steps[0].narrow(steps[1]).split();
        first.saturating_narrow(second).store_slice(out);
    }
    let is_known = total.reduce_sum().is_finite();
    if !DIVIDES || !is_known || least.reduce_min() > least_unit {
        return (is_known, 0);
    }
    let negative = unit.iter().rev().fold(0, |bits, unit| bits << 1 | u64::from(*unit < 0.0));
    (unit.iter().all(|unit| unit.abs() > least_unit), negative)
}

/// Sets the first `words` of `below` where `unit * (ratio - level)` is negative or, if `is_mirrored`, positive. Returns
/// a bit for each word in which a value is within a step of the level.
pub fn compare(
    level: Level,
    values: &Quantised,
    words: usize,
    steps: i16,
    is_mirrored: bool,
    below: &mut Words,
) -> u64 {
    let flip = u64::from(is_mirrored).wrapping_neg();
    dispatch!(level, simd => {
        // One step more makes the values that are within a step of the level 0, 1 and 2.
        let level = i16x32::splat(simd, steps - 1);
        let (starts_under, _) = apart(simd, &values.extremes[0], level + 3);
        let (under, _) = apart(simd, &values.extremes[1], level);
        for (word, (below, negative)) in below.iter_mut().zip(&values.negative).enumerate() {
            *below = (under >> word & 1).wrapping_neg() ^ negative ^ flip;
        }
        let mut open = 0;
        for word in bits(starts_under & !under & first_bits(words)) {
            let (is_under, is_near) = apart(simd, &values.words[word], level);
            below[word] ^= is_under;
            open |= u64::from(is_near) << word;
        }
        open
    })
}

/// Gives a bit for each value that is under the level, and whether any is from 0 to 2 over it.
#[inline(always)]
fn apart<S: Simd>(simd: S, values: &[i16; 64], level: i16x32<S>) -> (u64, bool) {
    let (mut under, mut least) = (0, u8x32::splat(simd, u8::MAX));
    for (half, values) in values.as_chunks::<32>().0.iter().enumerate() {
        let (first, second) = i16x32::from_slice(simd, values).saturating_sub(level).split();
        let steps = first.saturating_narrow(second);
        under |= steps.simd_lt(0).to_bitmask() << (32 * half);
        least = least.min(steps.bitcast::<u8x32<S>>());
    }
    (under, least.simd_le(2).any_true())
}

/// Writes `sign * (x - base - factor * unit)`.
pub fn difference(level: Level, operands: Operands, factor: f64, sign: f64, out: &mut [f64]) {
    let [x, base, unit] = operands.all;
    dispatch!(level, _ => {
        let (factor, sign) = (factor, sign);
        for (out, ((x, base), unit)) in out.iter_mut().zip(x.iter().zip(base).zip(unit)) {
            *out = sign * (x - base - factor * unit);
        }
    });
}
