//! Operations on whole masks. They are written in vectors, since masks share one allocation and the compiler
//! cannot tell that they do not overlap.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4, u64x4};
use stratc_compiler::arithmetic::NA;
use stratc_compiler::codegen::abi::WORDS;

pub type Words = [u64; WORDS];

/// Returns a word with its lowest `count` bits set.
#[inline(always)]
pub fn first_bits(count: usize) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// Yields the positions of a word's set bits, lowest first.
#[inline(always)]
pub fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        position
    })
}

pub fn and(level: Level, a: &Words, b: &Words, out: &mut Words) {
    dispatch!(level, simd => zip(simd, a, b, out, #[inline(always)] |a, b| a & b));
}

pub fn or(level: Level, a: &Words, b: &Words, out: &mut Words) {
    dispatch!(level, simd => zip(simd, a, b, out, #[inline(always)] |a, b| a | b));
}

pub fn not(level: Level, x: &Words, out: &mut Words) {
    dispatch!(level, simd => zip(simd, x, x, out, #[inline(always)] |x, _| !x));
}

/// Moves the bits up by `bars`, from 1 to 63. The first word, which needs the last chunk's, is left alone.
pub fn shift_after_first(level: Level, x: &Words, bars: u32, out: &mut Words) {
    dispatch!(level, simd => {
        zip(simd, &x[..WORDS - 1], &x[1..], &mut out[1..], #[inline(always)] |before, word| (word << bars) | (before >> (64 - bars)));
    });
}

/// The last vector overlaps the one before it, if the length needs that.
#[inline(always)]
fn zip<S: Simd>(simd: S, a: &[u64], b: &[u64], out: &mut [u64], f: impl Fn(S::u64s, S::u64s) -> S::u64s) {
    let lanes = S::u64s::LEN;
    for vector in 0..out.len().div_ceil(lanes) {
        let start = (vector * lanes).min(out.len() - lanes);
        let (a, b) = (S::u64s::from_slice(simd, &a[start..][..lanes]), S::u64s::from_slice(simd, &b[start..][..lanes]));
        f(a, b).store_slice(&mut out[start..][..lanes]);
    }
}

/// A mask, or its complement.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    pub words: &'a Words,
    pub is_inverted: bool,
}

/// Writes `now & before << 1`, with `carry` as the bit before the first. Returns a bit for each word that is not 0.
pub fn and_shifted(level: Level, now: Plane, before: Plane, carry: bool, out: &mut Words) -> u64 {
    dispatch!(level, simd => and_shifted_words(simd, now, before, carry, out))
}

#[inline(always)]
fn and_shifted_words<S: Simd>(simd: S, now: Plane, before: Plane, carry: bool, out: &mut Words) -> u64 {
    let now_flip = u64::from(now.is_inverted).wrapping_neg();
    let before_flip = u64::from(before.is_inverted).wrapping_neg();
    let mut empty = 0;
    let lead = u64::from(carry) << 63 ^ before_flip;
    for quarter in 0..WORDS / 16 {
        for first in [0, 4, 8, 12] {
            let first = 16 * quarter + first;
            let words = u64x4::from_slice(simd, &before.words[first..][..4]);
            let earlier = match first {
                0 => words.shift_elements_right::<1>(lead),
                _ => u64x4::from_slice(simd, &before.words[first - 1..][..4]),
            };
            let shifted = (words << 1 | earlier >> 63) ^ before_flip;
            let both = (u64x4::from_slice(simd, &now.words[first..][..4]) ^ now_flip) & shifted;
            both.store_slice(&mut out[first..][..4]);
            empty |= both.simd_eq(0).to_bitmask() << first;
        }
    }
    !empty
}

/// Returns a bit for each word that is not 0.
pub fn occupied(level: Level, words: &Words) -> u64 {
    dispatch!(level, simd => occupied_words(simd, words))
}

#[inline(always)]
fn occupied_words<S: Simd>(simd: S, words: &Words) -> u64 {
    let mut empty = 0;
    for (vector, words) in words.chunks_exact(S::u64s::LEN).enumerate() {
        empty |= S::u64s::from_slice(simd, words).simd_eq(0).to_bitmask() << (vector * S::u64s::LEN);
    }
    !empty
}

/// Writes for each bar the number of the mask that has it, or `na` if none has.
pub fn expand(level: Level, masks: [&Words; 3], numbers: [f64; 3], out: &mut [f64]) {
    dispatch!(level, simd => for (word, out) in out.chunks_mut(64).enumerate() {
        if let Some(whole) = masks.iter().position(|mask| mask[word] == u64::MAX) {
            out.fill(numbers[whole]);
            continue;
        }
        let mut values = [0.0; 64];
        let (words, mut places) = (masks.map(|mask| u64x4::splat(simd, mask[word])), u64x4::from_fn(simd, |lane| 1 << lane));
        for four in values.as_chunks_mut::<4>().0 {
            let mut value = f64x4::splat(simd, NA);
            for (&word, number) in words.iter().zip(numbers) {
                value = (word & places).simd_eq(places).select(f64x4::splat(simd, number), value);
            }
            value.store_slice(four);
            places <<= 4;
        }
        out.copy_from_slice(&values[..out.len()]);
    });
}
