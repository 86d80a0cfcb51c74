//! The words of memory in which compiled code finds a combination's numbers and keeps its own.

use crate::arithmetic::NA;
use crate::ir::NodeId;
use crate::settle::Scalars;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Slot {
    /// A param-stage value.
    Scalar(NodeId),
    /// 1 plus a param-stage share.
    OnePlus(NodeId),
    /// A lag, as an integer.
    Bars(NodeId),
    /// What the order in hand read at its signal.
    Ordered(NodeId),
    /// A lag's or a memory's value at the last close.
    Previous(NodeId),
    /// The value that a lag of 1 gives next.
    Delayed(NodeId),
    /// The index of the first slot of a lag's ring of past values, and the ring's length less 1.
    RingStart {
        lag: NodeId,
        bars: NodeId,
    },
    RingMask(NodeId),
    /// The level of the stop with this index or, if it trails, its distance. `na` when it is off.
    Stop(usize),
    /// The best price that trailing stops are measured from.
    Best,
}

#[derive(Clone, Debug, Default)]
pub struct Slots(Vec<Slot>);

impl Slots {
    pub(super) fn offset(&mut self, slot: Slot) -> usize {
        8 * super::code::intern(&mut self.0, slot)
    }

    /// Appends a combination's starting values. No lag needs to reach back more than `longest_lag` bars.
    pub fn append(&self, scalars: &Scalars, longest_lag: usize, words: &mut Vec<u64>) {
        let start = words.len();
        let lag = |bars: NodeId| scalars.bars(bars).min(longest_lag);
        let ring_length = |bars: NodeId| (lag(bars) + 1).next_power_of_two();
        let mut length = self.0.len();
        words.extend(self.0.iter().map(|slot| match *slot {
            Slot::Scalar(id) => scalars.get(id).to_bits(),
            Slot::OnePlus(share) => (1.0 + scalars.get(share)).to_bits(),
            Slot::Bars(id) => lag(id) as u64,
            Slot::RingStart { bars, .. } => {
                length += ring_length(bars);
                (length - ring_length(bars)) as u64
            }
            Slot::RingMask(bars) => ring_length(bars) as u64 - 1,
            Slot::Ordered(_) | Slot::Previous(_) | Slot::Delayed(_) | Slot::Stop(_) | Slot::Best => NA.to_bits(),
        }));
        words.resize(start + length, NA.to_bits());
    }
}
