//! What can be told of a strategy's nodes that makes lanes cheaper.

use rustc_hash::FxHashSet;

use crate::analysis::is_steady;
use crate::ir::{Account, Binary, NodeId, Op, Program, Side, Stage, Unary};
use crate::settle::{Variant, read_by};

/// Each node is emitted once for each pair of lanes, so more would take too long to compile.
const MOST_ACCOUNT_NODES: usize = 128;

pub(super) struct Facts<'a> {
    pub variant: &'a Variant,
    pub program: &'a Program,
    steady: FxHashSet<NodeId>,
    /// The other nodes that only a fill can change in an account that is flat.
    steady_while_flat: FxHashSet<NodeId>,
    /// The nodes that would take a call for each lane on each bar.
    slow: FxHashSet<NodeId>,
    /// Those of them that can be bounded without one.
    bounded: FxHashSet<NodeId>,
    /// Lags of 1 that `nz` reads, and that are hardly ever `na` after the first bar. Lanes take them to be known, and
    /// leave the bars on which they are not to the trade loop.
    pub trusted: Vec<NodeId>,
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
        let (steady, steady_while_flat, slow, bounded, trusted) = Default::default();
        let mut facts = Facts { variant, program, steady, steady_while_flat, slow, bounded, trusted };
        for &id in &nodes {
            facts.learn(id);
        }
        let is_trusted = |&lag: &NodeId| {
            matches!(program.node(lag).op, Op::Lag { x, bars } if facts.is_delay(bars) && facts.is_seldom_na(x))
                && nodes.iter().any(|&id| matches!(program.node(id).op, Op::Binary(Binary::Fallback, a, _) if a == lag))
        };
        facts.trusted = nodes.iter().copied().filter(is_trusted).collect();
        variant.account_memories().into_iter().all(|id| facts.has_vector_form(id)).then_some(facts)
    }

    /// Of an account-stage node, after its operands.
    fn learn(&mut self, id: NodeId) {
        if is_steady(self.program, id) {
            self.steady.insert(id);
            return;
        }
        let op = self.program.node(id).op;
        let mut is_slow =
            matches!(op, Op::Unary(Unary::Log | Unary::Exp, _) | Op::Binary(Binary::Pow | Binary::PriceDifference, ..));
        let mut rests = !op.remembers() && op != Op::Account(Account::BarsSinceExit);
        op.for_each_operand(|operand| {
            is_slow |= !self.has_vector_form(operand);
            rests &= self.is_steady(operand) || self.is_steady_while_flat(operand);
        });
        self.steady_while_flat.extend(rests.then_some(id));
        self.slow.extend(is_slow.then_some(id));
        self.bounded.extend(self.can_bound(op).then_some(id));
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

    pub fn is_steady_while_flat(&self, id: NodeId) -> bool {
        self.steady_while_flat.contains(&id)
    }

    pub fn has_vector_form(&self, id: NodeId) -> bool {
        !self.slow.contains(&id)
    }

    pub fn calls_a_helper(&self) -> bool {
        !self.slow.is_empty()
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

    /// A guess: nothing that it reads, but through `nz`, is `na` as a matter of course.
    fn is_seldom_na(&self, id: NodeId) -> bool {
        use Account::{BarsHeld, BarsSinceExit, EntryPrice, LastReturn};
        let (mut open, mut seen) = (vec![id], FxHashSet::default());
        while let Some(id) = open.pop() {
            match self.program.node(id).op {
                Op::Literal(value) if value.is_nan() => return false,
                Op::Account(EntryPrice | BarsHeld | LastReturn | BarsSinceExit)
                | Op::Lag { .. }
                | Op::Window { .. }
                | Op::Smooth { .. }
                | Op::Resample { .. } => return false,
                Op::Binary(Binary::Fallback, _, otherwise) => open.push(otherwise),
                op @ (Op::Literal(_)
                | Op::Param(_)
                | Op::Column(_)
                | Op::Account(_)
                | Op::Unary(..)
                | Op::Binary(..)
                | Op::If { .. }
                | Op::Memory(_)) => op.for_each_operand(|operand| open.extend(seen.insert(operand).then_some(operand))),
            }
        }
        true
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
