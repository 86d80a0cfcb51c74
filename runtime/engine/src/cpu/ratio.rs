//! Compares `x` with `base + k * unit` for many `k`, from one ratio quantised to 16 bits.
//!
//! The difference is `unit * (ratio - k)`. Where the two quantise at least two steps apart, they are at least one apart,
//! and so the sign is certain on any bar whose unit times a step outweighs the errors and the tie band.

use std::ops::Range;

use stratc_compiler::arithmetic::TIE_BAND;
use stratc_compiler::plan::{Ratio, SeriesId};

use super::approximate::ROUNDING;
use super::kernels::classify::Thresholds;
use super::kernels::quotient::{self, Quantised};
use super::kernels::words::Words;
use super::store::Store;

/// The steps that the factors span, out of 65,536.
const STEPS: f64 = 60_000.0;

#[derive(Default)]
pub(super) struct RatioTester {
    values: Box<Quantised>,
    /// The magnitudes and the errors of `x`, the base and the unit in this chunk.
    sizes: [Range<f64>; 3],
    errors: [f64; 3],
    middle: f64,
    steps_per_unit: f64,
    /// A bit for each word that the quantised values cannot decide.
    open: u64,
}

/// The values of `x`, the base and the unit.
pub(super) fn operands<'a>(store: &'a Store, ratio: u32, bars: Range<usize>) -> quotient::Operands<'a> {
    let Ratio { x, base, unit, .. } = store.plan.ratios[ratio as usize];
    let values = |id: SeriesId| store.get(id, bars.clone());
    quotient::Operands::new(values(x), base.map(values), unit.map(values))
}

impl RatioTester {
    pub fn round(&mut self, store: &Store, index: u32) {
        let Ratio { x, base, unit, factors: [least, most] } = store.plan.ratios[index as usize];
        for (index, (id, absent)) in [(Some(x), 0.0), (base, 0.0), (unit, 1.0)].into_iter().enumerate() {
            self.errors[index] = id.map_or(0.0, |id| store.error(id));
            let sizes = |id| (store.bounds(id).least_size() - store.error(id)).max(0.0)..store.safe_size(id);
            self.sizes[index] = id.map_or(absent..absent, sizes);
        }
        let (step, largest) = ((most - least) / STEPS, least.abs().max(most.abs()));
        (self.middle, self.steps_per_unit) = (0.5 * (least + most), 1.0 / step);
        // The errors grow with the factor. A step must also be far wider than the ratio's own rounding.
        self.open = match self.limits_with(largest, true).filter(|_| step > 1e-12 * largest) {
            Some(limits) => {
                let least_unit = (1.01 * limits.clear / step).max(1e-200);
                let scale = (self.middle, self.steps_per_unit);
                quotient::round(
                    store.level,
                    operands(store, index, store.chunk.clone()),
                    least_unit,
                    scale,
                    &mut self.values,
                )
            }
            None => u64::MAX,
        };
    }

    /// The filter's thresholds for `x - base - factor * unit`, or `None` if nothing can be certified.
    pub fn limits(&self, factor: f64) -> Option<Thresholds> {
        self.limits_with(factor.abs(), false)
    }

    fn limits_with(&self, factor: f64, assumes_a_tie: bool) -> Option<Thresholds> {
        let [x, base, unit] = self.sizes.clone();
        let multiple = factor * unit.start..factor * unit.end;
        let level = (base.start - multiple.end).max(multiple.start - base.end).max(0.0)..base.end + multiple.end;
        // The level is itself a sum under the tie rule, which cannot fire while that stays clear of 0.
        let may_tie = base.end > 0.0 && (assumes_a_tie || level.start <= 2.0 * TIE_BAND * level.end);
        let inherited = self.errors[0] + self.errors[1] + factor * self.errors[2];
        let own = 6.0 * ROUNDING * (x.end + level.end) + if may_tie { TIE_BAND * level.end } else { 0.0 };
        Thresholds::new(inherited + own, [x, level.start * 0.999..level.end])
    }

    /// Sets `below` for the bars on which `x` is below the level or, if `is_mirrored`, above it. Returns a bit for each
    /// word that it cannot decide.
    pub fn compare(&self, store: &Store, factor: f64, is_mirrored: bool, below: &mut Words) -> u64 {
        if self.open == u64::MAX {
            return self.open;
        }
        let steps = ((factor - self.middle) * self.steps_per_unit).round_ties_even() as i16;
        self.open
            | quotient::compare(store.level, &self.values, store.chunk.len().div_ceil(64), steps, is_mirrored, below)
    }
}
