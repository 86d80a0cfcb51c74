//! Finds the series that depend on their own past, and so must be computed bar by bar.

use super::dependence::Readers;
use crate::ir::{NodeId, Op, Stage};
use crate::specialize::{Variant, read_by};

/// Series that each depend on all the others.
#[derive(Clone, Debug)]
pub struct Cycle {
    /// In order.
    pub members: Vec<NodeId>,
    /// The members that are written to memory: those read from outside, or through a lag, a window or a smoothing.
    pub stored: Vec<NodeId>,
}

impl Cycle {
    pub fn contains(&self, id: NodeId) -> bool {
        self.members.binary_search(&id).is_ok()
    }

    pub fn all(variant: &Variant) -> Vec<Cycle> {
        let program = &variant.program;
        let readers = Readers::new(variant);
        let roots = program.rules.roots();
        let mut cycles: Vec<Cycle> = Vec::new();
        for &lag in &variant.live {
            let Op::Lag { x, .. } = program.node(lag).op else { continue };
            if x < lag || program.node(lag).stage != Stage::Series || cycles.iter().any(|cycle| cycle.contains(lag)) {
                continue;
            }
            let depends_on_lag = readers.dependants(lag);
            let mut members = read_by(program, vec![x]);
            members.retain(|member| depends_on_lag[member.index()]);
            let mut cycle = Cycle { members, stored: Vec::new() };
            let needs_memory = |&reader: &NodeId| {
                let op = program.node(reader).op;
                !cycle.contains(reader) || matches!(op, Op::Lag { .. } | Op::Window { .. } | Op::Smooth { .. })
            };
            let is_stored = |member: &NodeId| roots.contains(member) || readers.of(*member).iter().any(needs_memory);
            cycle.stored = cycle.members.iter().copied().filter(is_stored).collect();
            if !cycle.members.is_empty() {
                cycles.push(cycle);
            }
        }
        cycles
    }
}
