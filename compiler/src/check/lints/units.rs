//! Dimensional analysis: infers the unit of a number, where that is clear.

use crate::check::checker::Checker;
use crate::check::graph::Graph;
use crate::ir::{Account, Binary, Column, NodeId, Op, Stage, Unary, WindowKind};

/// Infers the exponent of price in each node's unit: 1 for `atr(n)`, and 0 for `atr(n) / close`.
pub(super) fn price_powers(graph: &Graph) -> Vec<Option<i8>> {
    let mut powers: Vec<Option<i8>> = Vec::with_capacity(graph.nodes.len());
    for node in &graph.nodes {
        let power = |id: NodeId| powers.get(id.index()).copied().flatten();
        // A plain number takes the unit of what it is added to or stands in for.
        let shared = |a: NodeId, b: NodeId| match (graph.node(a).stage, graph.node(b).stage) {
            (Stage::Param, _) => power(b),
            (_, Stage::Param) => power(a),
            _ => power(a).filter(|_| power(a) == power(b)),
        };
        powers.push(match node.op {
            Op::Literal(_) | Op::Param(_) => Some(0),
            Op::Column(Column::Open | Column::High | Column::Low | Column::Close) => Some(1),
            Op::Account(Account::EntryPrice) => Some(1),
            Op::Account(Account::Equity | Account::BarsHeld | Account::Position | Account::LastReturn) => Some(0),
            Op::Column(_) | Op::Account(_) => None,
            Op::Unary(Unary::Negate | Unary::Abs | Unary::Floor | Unary::Ceil | Unary::Round, x) => power(x),
            Op::Unary(_, x) => power(x).filter(|&power| power == 0),
            Op::Binary(Binary::Multiply, a, b) => power(a).zip(power(b)).and_then(|(a, b)| a.checked_add(b)),
            Op::Binary(Binary::Divide, a, b) => power(a).zip(power(b)).and_then(|(a, b)| a.checked_sub(b)),
            Op::Binary(Binary::Pow, a, _) => power(a).filter(|&power| power == 0),
            Op::Binary(_, a, b) | Op::If { then: a, otherwise: b, .. } => shared(a, b),
            Op::Lag { x, .. } | Op::Window { x, .. } | Op::Smooth { x, .. } | Op::Resample { x, .. } => power(x),
            Op::Memory(x) => power(x),
        });
    }
    powers
}

/// Finds, for each node that is in percent, the built-in that makes it so.
pub(super) fn percent_sources(checker: &Checker) -> Vec<Option<&'static str>> {
    let graph = &checker.graph;
    let mut sources = Vec::new();
    for id in graph.ids() {
        let source = |id: NodeId| sources.get(id.index()).copied().flatten();
        let op = graph.node(id).op;
        let inherited = match op {
            Op::Literal(_) | Op::Param(_) | Op::Column(_) | Op::Account(_) => None,
            Op::Unary(op, x) => source(x).filter(|_| matches!(op, Unary::Negate | Unary::Abs)),
            Op::Binary(Binary::Add | Binary::Subtract | Binary::Min | Binary::Max | Binary::Fallback, a, b)
            | Op::If { then: a, otherwise: b, .. } => source(a).or(source(b)),
            Op::Binary(..) => averaged(graph, op).and_then(source),
            Op::Lag { x, .. } | Op::Window { x, .. } | Op::Smooth { x, .. } | Op::Resample { x, .. } => source(x),
            Op::Memory(x) => source(x),
        };
        sources.push(checker.percent_results.get(&id).copied().or(inherited));
    }
    sources
}

/// Returns the series that `op` averages, if it has the form in which `sma` and `wma` are written.
pub(super) fn averaged(graph: &Graph, op: Op) -> Option<NodeId> {
    let Op::Binary(Binary::Divide, sum, count) = op else { return None };
    let Op::Window { kind: WindowKind::Sum(_), x, .. } = graph.node(sum).op else { return None };
    (graph.node(count).stage == Stage::Param).then_some(x)
}
