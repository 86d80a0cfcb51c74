//! The words of memory in which compiled code finds a combination's numbers and keeps its own.

use crate::arithmetic::NA;
use crate::expr::{Ring, Var};
use crate::ir::NodeId;
use crate::specialize::Scalars;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A param-stage value.
    Param(NodeId),
    /// A lag, as an integer.
    Bars(NodeId),
    State {
        var: Var,
        initial: u64,
    },
    /// The index of a ring's first slot, and its length less 1.
    RingStart(Ring),
    RingMask(NodeId),
}

#[derive(Clone, Debug, Default)]
pub struct Slots(Vec<Slot>);

impl Slots {
    pub(super) fn add(&mut self, slot: Slot) {
        crate::intern(&mut self.0, slot);
    }

    /// In bytes.
    pub fn offset(&self, slot: Slot) -> usize {
        8 * self.0.iter().position(|known| *known == slot).expect("the slots are all that the code reads")
    }

    /// Appends a combination's starting values. No lag needs to reach back more than `longest_lag` bars.
    pub fn append(&self, scalars: &Scalars, longest_lag: usize, words: &mut Vec<u64>) {
        let start = words.len();
        let lag = |bars: NodeId| scalars.bars(bars).min(longest_lag);
        let ring_length = |bars: NodeId| (lag(bars) + 1).next_power_of_two();
        let mut length = self.0.len();
        words.extend(self.0.iter().map(|slot| match *slot {
            Slot::Param(id) => scalars.get(id).to_bits(),
            Slot::Bars(id) => lag(id) as u64,
            Slot::State { initial, .. } => initial,
            Slot::RingStart(Ring { bars, .. }) => {
                length += ring_length(bars);
                (length - ring_length(bars)) as u64
            }
            Slot::RingMask(bars) => ring_length(bars) as u64 - 1,
        }));
        words.resize(start + length, NA.to_bits());
    }
}
