//! The range of a series, and where it is `na`.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

/// The range of the values that are not `na`, or 0 to 0 if there are none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    pub low: f64,
    pub high: f64,
    /// How many values follow the last `na`; `usize::MAX` if there is none.
    pub known_tail: usize,
}

impl Bounds {
    pub fn has_na(self) -> bool {
        self.known_tail != usize::MAX
    }

    pub fn size(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    pub fn least_size(self) -> f64 {
        self.low.max(-self.high).max(0.0)
    }

    pub fn middle(self) -> f64 {
        0.5 * self.low + 0.5 * self.high
    }

    /// Bounds the magnitude of any value less the middle, as rounded.
    pub fn half_width(self) -> f64 {
        (self.high - self.middle()).max(self.middle() - self.low)
    }
}

pub fn measure(level: Level, values: &[f64]) -> Bounds {
    let ((low, high), has_na) = dispatch!(level, simd => match scan::<_, false>(simd, values) {
        (_, true) => scan::<_, true>(simd, values),
        found => found,
    });
    let last_na = if has_na { values.iter().rev().position(|x| x.is_nan()) } else { None };
    let known_tail = last_na.unwrap_or(usize::MAX);
    if low <= high { Bounds { low, high, known_tail } } else { Bounds { low: 0.0, high: 0.0, known_tail } }
}

/// Returns the lowest and the highest value, and whether there may be an `na`. If there is, the two are right only
/// with `SKIPS_NA`.
#[inline(always)]
pub(super) fn scan<S: Simd, const SKIPS_NA: bool>(simd: S, values: &[f64]) -> ((f64, f64), bool) {
    let [mut lows, mut highs, mut sums] = [f64::INFINITY, f64::NEG_INFINITY, 0.0].map(
        #[inline(always)]
        |x| [S::f64s::splat(simd, x); 4],
    );
    let mut blocks = values.chunks_exact(4 * S::f64s::LEN);
    for block in &mut blocks {
        for lane in 0..4 {
            let x = S::f64s::from_slice(simd, &block[lane * S::f64s::LEN..][..S::f64s::LEN]);
            lows[lane] = if SKIPS_NA { x.simd_lt(lows[lane]).select(x, lows[lane]) } else { x.min(lows[lane]) };
            highs[lane] = if SKIPS_NA { x.simd_gt(highs[lane]).select(x, highs[lane]) } else { x.max(highs[lane]) };
            sums[lane] += x;
        }
    }
    let mut low = lows[0].min(lows[1]).min(lows[2].min(lows[3])).reduce_min();
    let mut high = highs[0].max(highs[1]).max(highs[2].max(highs[3])).reduce_max();
    let mut sum = (sums[0] + sums[1] + sums[2] + sums[3]).reduce_sum();
    for &x in blocks.remainder() {
        (low, high, sum) = (if x < low { x } else { low }, if x > high { x } else { high }, sum + x);
    }
    ((low, high), sum.is_nan())
}

/// Returns the runs of `na` among values whose first has the index `first`.
pub fn na_runs(values: &[f64], first: usize) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (index, _) in (first..).zip(values).filter(|(_, x)| x.is_nan()) {
        match runs.last_mut() {
            Some(run) if run.end == index => run.end += 1,
            _ => runs.push(index..index + 1),
        }
    }
    runs
}
