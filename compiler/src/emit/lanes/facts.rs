//! What can be told of a strategy's nodes that makes lanes cheaper.

use rustc_hash::FxHashSet;

use crate::ir::{Account, Binary, NodeId, Op, Program, Side, Stage, Unary};
use crate::plan::is_steady;
use crate::settle::{Variant, read_by};

/// Each node is emitted once for each pair of lanes, so more would take too long to compile.
const MOST_ACCOUNT_NODES: usize = 128;

pub(super) struct Facts<'a> {
    pub variant: &'a Variant,
    pub program: &'a Program,
    steady: FxHashSet<NodeId>,
    /// The nodes that would take a call for each lane on each bar.
    slow: FxHashSet<NodeId>,
    /// Those of them that can be bounded without one.
    bounded: FxHashSet<NodeId>,
}

/// `na` counts, and `-0` does not.
pub(super) fn is_unsigned(x: f64) -> bool {
    x.is_sign_positive() || x.is_nan()
}

impl<'a> Facts<'a> {
    /// `None` if lanes cannot keep the account's memory.
    pub fn of(variant: &'a Variant) -> Option<Facts<'a>> {
        let program = &variant.program;
        let nodes: Vec<_> =
            variant.live.iter().copied().filter(|&id| program.node(id).stage == Stage::Account).collect();
        if nodes.len() > MOST_ACCOUNT_NODES {
            return None;
        }
        let (steady, moving): (Vec<_>, Vec<_>) = nodes.into_iter().partition(|&id| is_steady(program, id));
        let (slow, bounded) = Default::default();
        let mut facts = Facts { variant, program, steady: steady.into_iter().collect(), slow, bounded };
        for id in moving {
            let op = program.node(id).op;
            let mut is_slow = matches!(
                op,
                Op::Unary(Unary::Log | Unary::Exp, _) | Op::Binary(Binary::Pow | Binary::PriceDifference, ..)
            );
            op.for_each_operand(|operand| is_slow |= !facts.has_vector_form(operand));
            if is_slow && op.remembers() {
                return None;
            }
            facts.slow.extend(is_slow.then_some(id));
            facts.bounded.extend(facts.can_bound(op).then_some(id));
        }
        Some(facts)
    }

    fn can_bound(&self, op: Op) -> bool {
        let scales = |x, factor| self.has_bounds(x) && self.has_vector_form(factor);
        matches!(op, Op::Unary(Unary::Negate | Unary::Abs, x) if self.has_bounds(x))
            || matches!(op, Op::Binary(Binary::Multiply, a, b) if scales(a, b) || scales(b, a))
            || matches!(op, Op::Binary(Binary::Divide, a, b) if scales(a, b))
            || matches!(op, Op::Binary(Binary::Add | Binary::Subtract | Binary::PriceDifference, a, b)
                if self.has_bounds(a) && self.has_bounds(b))
    }

    /// The sides on which a position can be held.
    pub fn sides(&self) -> impl Iterator<Item = Side> + use<'a> {
        let rules = &self.program.rules;
        Side::BOTH.into_iter().filter(|&side| rules.entry(side).is_some())
    }

    /// Flat, and then the sides.
    pub fn stances(&self) -> impl Iterator<Item = Option<Side>> + use<'a> {
        [None].into_iter().chain(self.sides().map(Some))
    }

    /// Whether only a fill can change the value.
    pub fn is_steady(&self, id: NodeId) -> bool {
        self.program.node(id).stage == Stage::Param || self.steady.contains(&id)
    }

    pub fn has_vector_form(&self, id: NodeId) -> bool {
        !self.slow.contains(&id)
    }

    pub fn has_bounds(&self, id: NodeId) -> bool {
        self.has_vector_form(id) || self.bounded.contains(&id)
    }

    /// Whether a lag keeps one value, and not a ring of them.
    pub fn is_delay(&self, bars: NodeId) -> bool {
        self.program.node(bars).op == Op::Literal(1.0)
    }

    /// Whether a series is the same in every combination.
    pub fn is_common(&self, series: NodeId) -> bool {
        let mut reads_param = false;
        for id in read_by(self.program, vec![series]) {
            self.program.node(id).op.for_each_operand(|operand| {
                let node = self.program.node(operand);
                reads_param |= node.stage == Stage::Param && !matches!(node.op, Op::Literal(_));
            });
        }
        !reads_param
    }

    /// At a close, the nodes are all [unsigned](is_unsigned) provided that the param-stage nodes given back are.
    /// `None` if that cannot be told. A memory starts as `na`, so it is unsigned if its formula keeps it so.
    pub fn unsigned_given(&self, nodes: &[NodeId]) -> Option<Vec<NodeId>> {
        let (mut open, mut seen, mut given) = (nodes.to_vec(), FxHashSet::default(), Vec::new());
        while let Some(id) = open.pop() {
            if !seen.insert(id) {
                continue;
            }
            let node = self.program.node(id);
            match node.op {
                Op::Literal(value) => is_unsigned(value).then_some(())?,
                Op::Unary(Unary::Negate, _) => return None,
                _ if node.stage == Stage::Param => given.push(id),
                // Equity at 0 or less is ruin, which the trade loop takes.
                Op::Account(Account::Equity | Account::ClosedTrades | Account::BarsHeld | Account::BarsSinceExit)
                | Op::Unary(Unary::Abs | Unary::Exp | Unary::Not | Unary::IsNa, _)
                | Op::Binary(Binary::Compare(_) | Binary::And | Binary::Or, ..) => {}
                Op::Unary(Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Round, x)
                | Op::Lag { x, .. }
                | Op::Memory(x) => open.push(x),
                Op::Binary(
                    Binary::Add | Binary::Multiply | Binary::Divide | Binary::Min | Binary::Max | Binary::Fallback,
                    a,
                    b,
                )
                | Op::If { then: a, otherwise: b, .. } => open.extend([a, b]),
                Op::Account(Account::Position | Account::EntryPrice | Account::LastReturn)
                | Op::Unary(Unary::Log, _)
                | Op::Binary(Binary::Subtract | Binary::PriceDifference | Binary::Pow, ..)
                | Op::Param(_)
                | Op::Column(_)
                | Op::Window { .. }
                | Op::Smooth { .. }
                | Op::Resample { .. } => return None,
            }
        }
        Some(given)
    }
}
