//! Compares series that many comparisons read by their values quantised to 16 bits, on one scale.
//!
//! Rounding and clamping keep the order, so between two values that land apart there is a point at which rounding
//! changes, and each is at least its series' clearance from that. If the two clearances outweigh both errors and the
//! tie band, every bar on which the rounded values differ is decided.

use stratc_compiler::arithmetic::TIE_BAND;
use stratc_compiler::plan::{Plan, SeriesId};

use super::kernels::rounded::{self, BLOCK, Rounded, Scale};
use super::kernels::words::{Words, first_bits};
use super::store::Store;

/// The steps of a scale that its first series spans, out of 65,536. The rest are room for the others.
const SCALE_STEPS: f64 = 56_000.0;

pub(super) struct Scales {
    /// The scale that is being filled.
    scale: Scale,
    /// The members of every scale, indexed by series.
    members: Vec<Member>,
}

/// A series on a scale, in this chunk.
#[derive(Clone, Default)]
struct Member {
    values: Rounded,
    /// An upper bound on its own error and tie band.
    noise: f64,
    /// Its clearance less its noise.
    spare: f64,
    /// A bit for each word up to its last `na`.
    gaps: u64,
}

impl Scales {
    pub fn new(plan: &Plan) -> Scales {
        let count = plan.scales.iter().flatten().map(|id| id.index() + 1).max().unwrap_or(0);
        Scales { scale: Scale::default(), members: vec![Member::default(); count] }
    }

    pub fn round(&mut self, store: &Store, id: SeriesId, sets_scale: bool) {
        let bounds = store.bounds(id);
        let error = store.error(id);
        if sets_scale {
            self.scale = Scale::new(bounds.middle(), 2.0 * bounds.half_width() / SCALE_STEPS);
        }
        let member = &mut self.members[id.index()];
        let values = store.get(id, store.chunk.clone());
        let clearance = rounded::round(store.level, values, bounds, self.scale, &mut member.values);
        // A hundredth of the band is many roundings of a value, which covers those of scaling it.
        member.noise = 1.02 * (TIE_BAND * (bounds.size() + error) + error);
        let is_sound = !store.is_redone(id) && self.scale.is_sound() && bounds.size() < 1e250;
        member.spare = if is_sound { clearance - member.noise } else { f64::NEG_INFINITY };
        member.gaps = first_bits(values.len().saturating_sub(bounds.known_tail).div_ceil(64));
    }

    /// Sets `below` for the bars of the chunk that are below 0, and returns a bit for each word that it cannot decide.
    /// In the other words, the remaining bars are above. `difference` returns the difference of the unrounded values on
    /// a bar.
    pub fn compare(
        &self,
        store: &Store,
        sides: [SeriesId; 2],
        below: &mut Words,
        difference: impl Fn(usize) -> Option<f64>,
    ) -> u64 {
        let [a, b] = sides.map(|id| &self.members[id.index()]);
        if a.spare + b.spare <= 0.0 {
            return u64::MAX;
        }
        let mut open = a.gaps | b.gaps;
        rounded::compare(store.level, [&a.values, &b.values], below, |block, alike| {
            // Near a cross, one bar of a block often rounds alike, and its own values settle it.
            let bar = store.chunk.start + BLOCK * block + alike.trailing_zeros() as usize;
            let word = BLOCK * block / 64;
            let is_alone = alike.is_power_of_two() && bar < store.chunk.end && open >> word & 1 == 0;
            match is_alone.then(|| difference(bar)).flatten().filter(|gap| gap.abs() > a.noise + b.noise) {
                Some(gap) => alike * u16::from(gap < 0.0),
                None => {
                    open |= 1 << word;
                    0
                }
            }
        });
        open
    }
}
