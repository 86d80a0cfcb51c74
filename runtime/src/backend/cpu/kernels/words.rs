//! Operations on whole masks. They are written in vectors, since masks share one allocation and the compiler
//! cannot tell that they do not overlap.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use stratc_compiler::emit::abi::WORDS;

type Words = [u64; WORDS];

pub fn and(level: Level, a: &Words, b: &Words, out: &mut Words) {
    dispatch!(level, simd => zip(simd, a, b, out, #[inline(always)] |a, b| a & b));
}

pub fn or(level: Level, a: &Words, b: &Words, out: &mut Words) {
    dispatch!(level, simd => zip(simd, a, b, out, #[inline(always)] |a, b| a | b));
}

pub fn copy(level: Level, x: &Words, out: &mut Words) {
    dispatch!(level, _ => *out = *x);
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

/// `now & before << 1`, but for the first word.
pub fn and_shifted_after_first(level: Level, now: &Words, before: &Words, out: &mut Words) {
    dispatch!(level, simd => and_shifted(simd, now, before, out));
}

#[inline(always)]
fn and_shifted<S: Simd>(simd: S, now: &Words, before: &Words, out: &mut Words) {
    let lanes = S::u64s::LEN;
    for vector in 0..WORDS / lanes {
        let start = (vector * lanes).max(1);
        let earlier = S::u64s::from_slice(simd, &before[start - 1..][..lanes]);
        let shifted = (S::u64s::from_slice(simd, &before[start..][..lanes]) << 1) | (earlier >> 63);
        (S::u64s::from_slice(simd, &now[start..][..lanes]) & shifted).store_slice(&mut out[start..][..lanes]);
    }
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

/// A bit for each word that is not 0.
pub fn occupied(level: Level, words: &[u64; WORDS]) -> u64 {
    dispatch!(level, simd => occupied_words(simd, words))
}

#[inline(always)]
pub(super) fn occupied_words<S: Simd>(simd: S, words: &[u64; WORDS]) -> u64 {
    let mut empty = 0;
    for (vector, words) in words.chunks_exact(S::u64s::LEN).enumerate() {
        empty |= S::u64s::from_slice(simd, words).simd_eq(0).to_bitmask() << (vector * S::u64s::LEN);
    }
    !empty
}
