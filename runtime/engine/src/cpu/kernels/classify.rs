//! Classifies differences as above, below, tied or in doubt, with a bit for each.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4, i32x8, u32x8, u64x4};
use stratc_compiler::arithmetic::{NA, TIE_BAND};

use crate::cpu::Signs;

/// A difference larger in size than `clear` has a certain sign. One no larger than `tie` is a certain tie.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    pub clear: f64,
    pub tie: f64,
}

impl Thresholds {
    /// Returns the filter's thresholds for a difference within `error` of the interpreter's, whose sides' magnitudes lie in
    /// these ranges. The band is widest when the sides are largest, and narrowest when they are least. Returns `None` if
    /// nothing can be certified.
    pub fn new(error: f64, [a, b]: [Range<f64>; 2]) -> Option<Thresholds> {
        let least = a.start.max(b.start);
        let largest = a.end.max(b.end);
        let limits =
            Thresholds { clear: 1.001 * (TIE_BAND * largest + error), tie: 0.999 * TIE_BAND * least - 1.001 * error };
        // Outside this range the difference could overflow, or the band underflow.
        (error.is_finite() && (largest == 0.0 || (1e-250..1e250).contains(&largest))).then_some(limits)
    }
}

/// Reads signs, and sees whether all of them are certain, from the upper halves of the numbers alone. Those hold the
/// sign, the exponent and 20 bits more, and twice as many fit in a vector.
pub(super) struct HighWordTest<S: Simd> {
    /// The least upper half that is certainly clear.
    floor: u32,
    /// The most by which any magnitude exceeds the floor. One below the floor wraps round.
    excess: u32x8<S>,
}

impl<S: Simd> HighWordTest<S> {
    const INFINITY: u32 = (f64::INFINITY.to_bits() >> 32) as u32;

    #[inline(always)]
    pub fn new(simd: S, clear: f64) -> Self {
        HighWordTest { floor: (clear.to_bits() >> 32) as u32 + 1, excess: u32x8::splat(simd, 0) }
    }

    /// Returns a bit for each of 8 differences that is negative.
    #[inline(always)]
    pub fn negative(&mut self, [first, second]: [f64x4<S>; 2]) -> u64 {
        let halves = (first.bitcast::<u64x4<S>>() >> 32).narrow(second.bitcast::<u64x4<S>>() >> 32);
        self.excess = self.excess.max((halves & (u32::MAX >> 1)) - self.floor);
        halves.bitcast::<i32x8<S>>().simd_lt(0).to_bitmask()
    }

    /// Whether every difference so far is clear of 0, and none is `na`.
    #[inline(always)]
    pub fn is_certain(&self) -> bool {
        self.excess.simd_lt(Self::INFINITY.saturating_sub(self.floor)).all_true()
    }
}

/// One side of a difference.
#[derive(Clone, Copy)]
pub enum Side<'a> {
    Values(&'a [f64]),
    Number(f64),
}

/// Sets the words from `first_word` on for `count` bars of `a - b`. Returns a bit for each that has a bar in doubt.
pub fn difference(
    level: Level,
    sides: [Side; 2],
    count: usize,
    limits: Thresholds,
    signs: &mut Signs,
    first_word: usize,
) -> u64 {
    // A number is one word that is read again and again.
    let numbers = sides.map(|side| if let Side::Number(number) = side { [number; 64] } else { [0.0; 64] });
    let [(a, a_step), (b, b_step)] = [0, 1].map(|index| match sides[index] {
        Side::Values(values) => (&values[..count], 64),
        Side::Number(_) => (&numbers[index][..], 0),
    });
    dispatch!(level, simd => {
        let mut doubtful = 0;
        for word in 0..count / 64 {
            let (Some(a), Some(b)) = (a[word * a_step..].first_chunk(), b[word * b_step..].first_chunk()) else { break };
            doubtful |= classify_word(simd, [a, b], limits, signs, first_word + word);
        }
        if let (word, rest @ 1..) = (count / 64, count % 64) {
            let mut padded = [[NA; 64]; 2];
            padded[0][..rest].copy_from_slice(&a[word * a_step..][..rest]);
            padded[1][..rest].copy_from_slice(&b[word * b_step..][..rest]);
            doubtful |= classify_word(simd, padded.each_ref(), limits, signs, first_word + word);
        }
        doubtful
    })
}

/// The same for a difference that has been worked out.
pub fn values(level: Level, values: &[f64], limits: Thresholds, signs: &mut Signs, first_word: usize) -> u64 {
    difference(level, [Side::Values(values), Side::Number(0.0)], values.len(), limits, signs, first_word)
}

#[inline(always)]
fn classify_word<S: Simd>(simd: S, [a, b]: [&[f64; 64]; 2], limits: Thresholds, signs: &mut Signs, word: usize) -> u64 {
    let mut high_words = HighWordTest::new(simd, limits.clear);
    let mut negative = [0; 8];
    for (byte, (a, b)) in negative.iter_mut().zip(a.chunks_exact(8).zip(b.chunks_exact(8))) {
        let first = f64x4::from_slice(simd, &a[..4]) - f64x4::from_slice(simd, &b[..4]);
        let second = f64x4::from_slice(simd, &a[4..]) - f64x4::from_slice(simd, &b[4..]);
        *byte = high_words.negative([first, second]) as u8;
    }
    if high_words.is_certain() {
        let below = u64::from_le_bytes(negative);
        (signs.above[word], signs.below[word], signs.tie[word]) = (!below, below, 0);
        return 0;
    }
    let mut clear = 0;
    let mut tie = 0;
    let mut known = 0;
    for (vector, (a, b)) in a.chunks_exact(S::f64s::LEN).zip(b.chunks_exact(S::f64s::LEN)).enumerate() {
        let size = (S::f64s::from_slice(simd, a) - S::f64s::from_slice(simd, b)).abs();
        let shift = vector * S::f64s::LEN;
        clear |= size.simd_gt(limits.clear).to_bitmask() << shift;
        tie |= size.simd_le(limits.tie).to_bitmask() << shift;
        known |= size.simd_ge(0.0).to_bitmask() << shift;
    }
    let below = clear & u64::from_le_bytes(negative);
    let doubt = known & !(clear | tie);
    (signs.above[word], signs.below[word], signs.tie[word], signs.doubt[word]) = (clear & !below, below, tie, doubt);
    u64::from(doubt != 0) << word
}
