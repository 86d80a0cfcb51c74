//! Finds the nodes that are a fixed multiple of another, so that an average is known however it is written.

use crate::arithmetic::{self, NA};
use crate::check::graph::Graph;
use crate::check::params::Params;
use crate::ir::{Binary, NodeId, Op, Unary, Weights, WindowKind};

/// The value of each node that depends on params alone, at their defaults.
pub(super) struct Defaults(Vec<f64>);

impl Defaults {
    pub fn new(graph: &Graph, params: &Params) -> Defaults {
        let mut known = Defaults(Vec::with_capacity(graph.nodes.len()));
        for node in &graph.nodes {
            let value = known.evaluate(node.op, params);
            known.0.push(value.unwrap_or(NA));
        }
        known
    }

    pub fn get(&self, id: NodeId) -> Option<f64> {
        self.0.get(id.index()).copied().filter(|value| !value.is_nan())
    }

    fn evaluate(&self, op: Op, params: &Params) -> Option<f64> {
        match op {
            Op::Literal(value) => Some(value),
            Op::Param(index) => Some(params.list.get(index)?.default),
            Op::Unary(op, x) => Some(arithmetic::unary(op, self.get(x)?)),
            Op::Binary(op, a, b) => Some(arithmetic::binary(op, self.get(a)?, self.get(b)?)),
            _ => self.get(self.chosen(op)?),
        }
    }

    /// The branch that an `if` on params takes.
    fn chosen(&self, op: Op) -> Option<NodeId> {
        let Op::If { condition, then, otherwise } = op else { return None };
        Some(if self.get(condition)? == 1.0 { then } else { otherwise })
    }

    /// Like [`multiple`], but also for what is a multiple of a series while that stays flat: a lag, a sum or a mean.
    pub fn gain(&self, op: Op) -> Option<(NodeId, f64)> {
        match op {
            Op::Window { kind: WindowKind::Sum(weights), x, length } => {
                let n = self.get(length)?.round_ties_even();
                match weights {
                    Weights::Flat => Some((x, n)),
                    Weights::Ramp => Some((x, n * (n + 1.0) / 2.0)),
                    Weights::Gaussian { .. } => Some((x, 1.0)),
                }
            }
            Op::Lag { x, .. } | Op::Smooth { x, .. } | Op::Resample { x, .. } | Op::Memory(x) => Some((x, 1.0)),
            Op::If { .. } => Some((self.chosen(op)?, 1.0)),
            _ => multiple(op, |id| self.get(id)),
        }
    }
}

/// Returns `x` and `k` if `op` is `k * x`, where `fixed` gives the values that can be factors.
pub(super) fn multiple(op: Op, fixed: impl Fn(NodeId) -> Option<f64>) -> Option<(NodeId, f64)> {
    let found = match op {
        Op::Unary(Unary::Negate, x) => (x, -1.0),
        Op::Binary(Binary::Multiply, a, b) => fixed(b).map(|k| (a, k)).or_else(|| Some((b, fixed(a)?)))?,
        Op::Binary(Binary::Divide, x, k) => (x, 1.0 / fixed(k)?),
        _ => return None,
    };
    found.1.is_finite().then_some(found)
}

/// Whether two weights are equal but for rounding.
pub(super) fn is_near(a: f64, b: f64) -> bool {
    (a - b).abs() < 1e-9
}
