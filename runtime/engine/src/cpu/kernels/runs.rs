//! The signs of `level + weight * x`, where the level stays the same through each run of bars.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};
use stratc_compiler::codegen::abi::WORDS;

use super::bounds::scan;
use super::classify::HighWordTest;
use super::words::{Words, bits, first_bits};

/// Runs are looked at a word of them at a time, and bars 8 at a time, so this many past the last may be read.
pub const SLACK: usize = 64;

/// A chunk's bars, cut into runs, which may be empty. Bars before the first run have no level.
#[derive(Default)]
pub struct Runs {
    /// The first bar of each run, and then the end of the last.
    pub starts: Vec<u32>,
    /// The lowest and the highest `x` in each run, and then slack.
    extremes: [Vec<f64>; 2],
}

impl Runs {
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn measure(&mut self, level: Level, x: &[f64]) {
        let count = self.count();
        let [lows, highs] = self.extremes.each_mut().map(|extremes| {
            extremes.resize(count + SLACK, 0.0);
            extremes
        });
        dispatch!(level, simd => for (bars, (low, high)) in self.starts.windows(2).zip(lows.iter_mut().zip(highs)) {
            let values = &x[bars[0] as usize..bars[1] as usize];
            (*low, *high) = match values {
                [] => (0.0, 0.0),
                [first, ..] if values.len() < 32 => values.iter().fold((*first, *first), |(low, high), &x| {
                    (if x < low { x } else { low }, if x > high { x } else { high })
                }),
                _ => scan::<_, false>(simd, values).0,
            };
        });
    }
}

/// Finds which bars are `below` 0: most runs by their extremes, and the rest bar by bar. It returns the words that it
/// leaves open: those with a difference that is `na`, or no larger than `clear`.
pub fn classify(
    level: Level,
    runs: &Runs,
    levels: &[f64],
    (weight, x): (f64, &[f64]),
    clear: f64,
    below: &mut Words,
) -> u64 {
    let [least, most] = if weight < 0.0 { [1, 0] } else { [0, 1] }.map(|which| runs.extremes[which].as_slice());
    dispatch!(level, simd => {
        // First the runs that are below throughout, as flips of all the later bits.
        let mut flipped_words = 0u64;
        let mut was_below = 0;
        let mut mixed = [0; WORDS];
        below.fill(0);
        for (mixed, first) in mixed.iter_mut().zip((0..runs.count()).step_by(64)) {
            let count = (runs.count() - first).min(64);
            let [over, under] = by_extremes(simd, [&levels[first..][..64], &least[first..][..64], &most[first..][..64]], count, weight, clear);
            *mixed = !(over | under) & first_bits(count);
            for run in bits((under ^ (under << 1 | was_below)) & first_bits(count)) {
                let bar = runs.starts[first + run] as usize;
                if let Some(word) = below.get_mut(bar / 64) {
                    *word ^= u64::MAX << (bar % 64);
                    flipped_words ^= !1 << (bar / 64);
                }
            }
            was_below = under >> 63;
        }
        for (word, below) in below.iter_mut().enumerate() {
            *below ^= (flipped_words >> word & 1).wrapping_neg();
        }

        let mut open = first_bits((runs.starts[0] as usize).div_ceil(64));
        for (&mixed, first) in mixed.iter().zip((0..runs.count()).step_by(64)) {
            for run in bits(mixed).map(|run| first + run) {
                let (start, end) = (runs.starts[run] as usize, runs.starts[run + 1] as usize);
                let mut high_words = HighWordTest::new(simd, clear);
                for word in start / 64..end.div_ceil(64) {
                    let (from, to) = (start.saturating_sub(64 * word), (end - 64 * word).min(64));
                    let mut negative = 0;
                    let eights = x[64 * word..][..64].as_chunks::<8>().0;
                    for eighth in from / 8..to.div_ceil(8) {
                        let x = &eights[eighth % 8];
                        let [first, second] = [f64x4::from_slice(simd, &x[..4]), f64x4::from_slice(simd, &x[4..])];
                        negative |= high_words.negative([first.mul_add(weight, levels[run]), second.mul_add(weight, levels[run])]) << (8 * eighth);
                    }
                    below[word] |= negative & first_bits(to) & !first_bits(from);
                }
                if !high_words.is_certain() {
                    open |= first_bits(end.div_ceil(64)) & !first_bits(start / 64);
                }
            }
        }

        open
    })
}

/// Finds which of the first `count` runs are clear above 0 throughout, and which below.
#[inline(always)]
fn by_extremes<S: Simd>(
    simd: S,
    [levels, least, most]: [&[f64]; 3],
    count: usize,
    weight: f64,
    clear: f64,
) -> [u64; 2] {
    let (mut above, mut below) = (0, 0);
    for sixteenth in (0..64).step_by(16).take(count.div_ceil(16)) {
        for first in (sixteenth..sixteenth + 16).step_by(S::f64s::LEN) {
            let level = S::f64s::from_slice(simd, &levels[first..][..S::f64s::LEN]);
            let lowest = S::f64s::from_slice(simd, &least[first..][..S::f64s::LEN]).mul_add(weight, level);
            let highest = S::f64s::from_slice(simd, &most[first..][..S::f64s::LEN]).mul_add(weight, level);
            above |= lowest.simd_gt(clear).to_bitmask() << first;
            below |= highest.simd_lt(-clear).to_bitmask() << first;
        }
    }
    [above, below]
}
