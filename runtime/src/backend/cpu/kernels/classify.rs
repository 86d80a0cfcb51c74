//! Turns differences into bits.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8, i8x64, i16x32, i64x8};
use stratc_compiler::arithmetic::NA;
use stratc_compiler::emit::abi::WORDS;

use super::words::occupied_words;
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

pub fn pair(level: Level, [a, b]: [&[f64]; 2], limits: Thresholds, signs: &mut Signs, first_word: usize) -> bool {
    dispatch!(level, simd => {
        let mut doubts = 0;
        for (word, (a, b)) in (first_word..).zip(a.chunks(64).zip(b.chunks(64))) {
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

/// The rounded values of 64 bars. No load from it crosses a cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Rounded([i16; 64]);

/// Rounds `(x - middle) * scale` to the nearest 16-bit integer, and pads the result to whole words. Gives the least
/// distance, in steps, from any value to where it would round the other way.
pub fn quantise(level: Level, values: &[f64], middle: f64, scale: f64, out: &mut Vec<Rounded>) -> f64 {
    out.resize(values.len().div_ceil(64), Rounded([0; 64]));
    dispatch!(level, simd => {
        let (mut furthest, mut padded) = (f64x8::splat(simd, 0.0), [middle; 64]);
        for (Rounded(out), values) in out.iter_mut().zip(values.chunks(64)) {
            let values = values.first_chunk().unwrap_or_else(|| {
                padded[..values.len()].copy_from_slice(values);
                &padded
            });
            for (out, block) in out.chunks_exact_mut(16).zip(values.chunks_exact(16)) {
                let first = round_to_steps(f64x8::from_slice(simd, &block[..8]), middle, scale, &mut furthest);
                let second = round_to_steps(f64x8::from_slice(simd, &block[8..]), middle, scale, &mut furthest);
                let (low, high) = first.narrow(second).split();
                low.narrow(high).store_slice(out);
            }
        }
        0.5 - furthest.reduce_max()
    })
}

/// The results are in the lowest 16 bits. What `na` gives is never read.
#[inline(always)]
fn round_to_steps<S: Simd>(x: f64x8<S>, middle: f64, scale: f64, furthest: &mut f64x8<S>) -> i64x8<S> {
    // Adding this leaves a small number's nearest integer in the lowest bits.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    const LIMIT: f64 = i16::MAX as f64;
    let steps = ((x - middle) * scale).min(LIMIT).max(-LIMIT);
    let rounded = steps + ROUNDER;
    let moved = (rounded - ROUNDER - steps).abs();
    *furthest = moved.simd_gt(*furthest).select(moved, *furthest);
    rounded.bitcast()
}

/// Sets the signs where `rounded` values differ, leaves the rest in doubt, and gives a bit for each word with any.
/// Bits past the last bar are 0 on both sides, so they never differ.
pub fn quantised(level: Level, [a, b]: [&[Rounded]; 2], signs: &mut Signs) -> u64 {
    dispatch!(level, simd => {
        for (word, (a, b)) in (0..WORDS).zip(a.iter().zip(b)) {
            let steps = steps_apart(simd, a, b);
            (signs.below[word], signs.doubt[word]) = (steps.simd_lt(0).to_bitmask(), steps.simd_eq(0).to_bitmask());
        }
        let open = occupied_words(simd, &signs.doubt) & first_bits(a.len());
        for word in 0..WORDS {
            (signs.above[word], signs.tie[word]) = (!signs.below[word], 0);
        }
        open
    })
}

/// `a - b`, clamped to 8 bits.
#[inline(always)]
fn steps_apart<S: Simd>(simd: S, Rounded(a): &Rounded, Rounded(b): &Rounded) -> i8x64<S> {
    let first = i16x32::from_slice(simd, &a[..32]).saturating_sub(i16x32::from_slice(simd, &b[..32]));
    let second = i16x32::from_slice(simd, &a[32..64]).saturating_sub(i16x32::from_slice(simd, &b[32..64]));
    first.saturating_narrow(second)
}
