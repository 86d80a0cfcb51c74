//! The distinct comparisons of a tile, with the device that makes each and the patterns that are read of it.

use smallvec::SmallVec;

use super::lower::Binding;
use super::series::SeriesId;
use super::signals::{Signal, SignalId};
use super::tasks::Match;

/// A series that is a side of this many signs is computed once, and not fused into each.
pub const SHARED_FROM: u32 = 3;

pub(super) struct Sign {
    pub sides: [SeriesId; 2],
    /// Whether another device finds it.
    pub is_offloaded: bool,
    pub matches: SmallVec<[Match; 2]>,
}

pub(super) struct Signs {
    pub all: Vec<Sign>,
    /// The number of signs, not counting offloaded ones, that have each series as a side.
    uses: Vec<u32>,
}

impl Signs {
    pub fn new(pairs: &[[SeriesId; 2]], series: usize, mut offload: impl FnMut([SeriesId; 2]) -> bool) -> Signs {
        let all: Vec<Sign> =
            pairs.iter().map(|&sides| Sign { sides, is_offloaded: offload(sides), matches: SmallVec::new() }).collect();
        let mut uses = vec![0; series];
        all.iter()
            .filter(|sign| !sign.is_offloaded)
            .flat_map(|sign| sign.sides)
            .for_each(|side| uses[side.index()] += 1);
        Signs { all, uses }
    }

    pub fn is_shared(&self, id: SeriesId) -> bool {
        self.uses[id.index()] >= SHARED_FROM
    }

    /// Yields the sides of each sign that is not offloaded and whose sides are both shared.
    pub fn shared_pairs(&self) -> impl Iterator<Item = [SeriesId; 2]> {
        let own = self.all.iter().filter(|sign| !sign.is_offloaded).map(|sign| sign.sides);
        own.filter(|sides| sides.iter().all(|&side| self.is_shared(side)))
    }

    /// Attaches to each sign those of its patterns that the bindings read.
    pub fn find_matches(&mut self, signals: &[Signal], bindings: &[Binding]) {
        let mut is_read = vec![false; signals.len()];
        bindings.iter().filter_map(|binding| binding.signal()).for_each(|id| is_read[id.index()] = true);
        for (index, &signal) in signals.iter().enumerate().rev() {
            if is_read[index] {
                signal.operands().for_each(|operand| is_read[operand.index()] = true);
                if let Signal::Sign(sign, pattern) = signal {
                    self.all[sign as usize].matches.push(Match { pattern, signal: SignalId(index as u32), mask: 0 });
                }
            }
        }
    }
}
