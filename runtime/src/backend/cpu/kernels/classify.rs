//! Turns differences into bits.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i8x64, i16x32, mask8x64};
use stratc_compiler::arithmetic::NA;
use stratc_compiler::emit::abi::WORDS;

use crate::backend::cpu::Signs;

/// A difference larger in size than `clear` has a certain sign. One no larger than `tie` is a certain tie.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    pub clear: f64,
    pub tie: f64,
}

/// A word with its lowest `count` bits set.
pub fn first_bits(count: usize) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The positions of a word's set bits, lowest first.
#[inline(always)]
pub fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        position
    })
}

/// Sets the words from `first_word` on. Like the other classifiers, it says whether any bar is in doubt.
pub fn difference(level: Level, values: &[f64], limits: Thresholds, signs: &mut Signs, first_word: usize) -> bool {
    dispatch!(level, simd => {
        let mut doubts = 0;
        for (word, values) in (first_word..).zip(values.chunks(64)) {
            doubts |= classify_word(simd, values, None, limits, signs, word);
        }
        doubts != 0
    })
}

pub fn pair(level: Level, [a, b]: [&[f64]; 2], limits: Thresholds, signs: &mut Signs) -> bool {
    dispatch!(level, simd => {
        let mut doubts = 0;
        for (word, (a, b)) in a.chunks(64).zip(b.chunks(64)).enumerate() {
            doubts |= classify_word(simd, a, Some(b), limits, signs, word);
        }
        doubts != 0
    })
}

/// Classifies up to 64 values of `a - b`, or of `a` alone, and gives the word of doubts.
#[inline(always)]
fn classify_word<S: Simd>(
    simd: S,
    a: &[f64],
    b: Option<&[f64]>,
    limits: Thresholds,
    signs: &mut Signs,
    word: usize,
) -> u64 {
    let mut padded;
    let (a, b) = if a.len() == 64 {
        (a, b)
    } else {
        padded = [NA; 64];
        for (index, out) in padded[..a.len()].iter_mut().enumerate() {
            *out = a[index] - b.map_or(0.0, |b| b[index]);
        }
        (&padded[..], None)
    };
    let lanes = S::f64s::LEN;
    let (mut above, mut below, mut tie, mut known) = (0, 0, 0, 0);
    for vector in 0..64 / lanes {
        let difference = load_difference(simd, a, b, vector);
        above |= difference.simd_gt(limits.clear).to_bitmask() << (vector * lanes);
        below |= difference.simd_lt(-limits.clear).to_bitmask() << (vector * lanes);
    }
    if above | below != u64::MAX {
        for vector in 0..64 / lanes {
            let size = load_difference(simd, a, b, vector).abs();
            tie |= size.simd_le(limits.tie).to_bitmask() << (vector * lanes);
            known |= size.simd_ge(0.0).to_bitmask() << (vector * lanes);
        }
    }
    let doubt = known & !(above | below | tie);
    (signs.above[word], signs.below[word], signs.tie[word], signs.doubt[word]) = (above, below, tie, doubt);
    doubt
}

#[inline(always)]
fn load_difference<S: Simd>(simd: S, a: &[f64], b: Option<&[f64]>, vector: usize) -> S::f64s {
    let lanes = vector * S::f64s::LEN..(vector + 1) * S::f64s::LEN;
    let a = S::f64s::from_slice(simd, &a[..64][lanes.clone()]);
    match b {
        Some(b) => a - S::f64s::from_slice(simd, &b[..64][lanes]),
        None => a,
    }
}

/// Rounds `(x - middle) * scale` to the nearest 16-bit integer, and pads the result to whole words.
pub fn quantise(level: Level, values: &[f64], middle: f64, scale: f64, out: &mut Vec<i16>) {
    // Adding this leaves a small number's nearest integer in the lowest bits.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    const LIMIT: f64 = i16::MAX as f64;
    out.resize(values.len().next_multiple_of(64), 0);
    dispatch!(level, _ => for (out, &x) in out.iter_mut().zip(values) {
        let steps = (x - middle) * scale;
        let steps = if steps < LIMIT { steps } else { LIMIT };
        *out = (if steps > -LIMIT { steps } else { -LIMIT } + ROUNDER).to_bits() as i16;
    });
}

/// Like [`pair`], where `rounded` values that are 2 or more apart prove a sign. The first `na_before` may be `na`.
pub fn quantised(
    level: Level,
    rounded: [&[i16]; 2],
    values: [&[f64]; 2],
    na_before: usize,
    limits: Thresholds,
    signs: &mut Signs,
) -> bool {
    dispatch!(level, simd => classify_quantised(simd, rounded, values, na_before, limits, signs))
}

#[inline(always)]
fn classify_quantised<S: Simd>(
    simd: S,
    rounded: [&[i16]; 2],
    [a, b]: [&[f64]; 2],
    na_before: usize,
    limits: Thresholds,
    signs: &mut Signs,
) -> bool {
    let words = rounded[0].as_chunks::<64>().0.iter().zip(rounded[1].as_chunks::<64>().0);
    let mut unsettled = 0;
    for (word, (a, b)) in (0..WORDS).zip(words).rev() {
        let steps = steps_apart(simd, a, b);
        signs.below[word] = steps.simd_lt(0).to_bitmask();
        unsettled = 2 * unsettled + u64::from(is_close(steps).any_true());
    }
    for word in 0..WORDS {
        signs.above[word] = !signs.below[word];
    }
    (signs.tie, signs.doubt) = ([0; WORDS], [0; WORDS]);
    let partial = if a.len().is_multiple_of(64) { 0 } else { 1 << (a.len() / 64) };
    let (in_full, mut doubts) = (first_bits(na_before.div_ceil(64)) | partial, 0);
    for word in bits(unsettled | in_full) {
        let first = 64 * word;
        let open = is_close(steps_apart(simd, &rounded[0][first..], &rounded[1][first..])).to_bitmask();
        if in_full >> word & 1 == 0 && open.is_power_of_two() {
            let bar = first + open.trailing_zeros() as usize;
            let difference = a[bar] - b[bar];
            if difference.abs() > limits.clear {
                signs.below[word] = (signs.below[word] & !open) | (open * u64::from(difference < 0.0));
                signs.above[word] = !signs.below[word];
                continue;
            }
        }
        let bars = first..a.len().min(first + 64);
        doubts |= classify_word(simd, &a[bars.clone()], Some(&b[bars]), limits, signs, word);
    }
    doubts != 0
}

/// The first 64 of `a - b`, clamped to 8 bits.
#[inline(always)]
fn steps_apart<S: Simd>(simd: S, a: &[i16], b: &[i16]) -> i8x64<S> {
    let first = i16x32::from_slice(simd, &a[..32]).saturating_sub(i16x32::from_slice(simd, &b[..32]));
    let second = i16x32::from_slice(simd, &a[32..64]).saturating_sub(i16x32::from_slice(simd, &b[32..64]));
    first.saturating_narrow(second)
}

/// Whether each is -1, 0 or 1: the only values that adding 126 takes past 124.
#[inline(always)]
fn is_close<S: Simd>(steps: i8x64<S>) -> mask8x64<S> {
    (steps + 126).simd_gt(124)
}
