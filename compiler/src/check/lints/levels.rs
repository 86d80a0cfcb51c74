//! The lint for an `at` level that serves both sides, but keeps to one side of the price.

use stratc_grammar::{Diagnostic, Span};

use super::multiples::{Defaults, is_near};
use crate::check::checker::Checker;
use crate::check::graph::Graph;
use crate::check::params::Params;
use crate::ir::{Account, Binary, Column, NodeId, Op, Stage, Unary, WindowKind};

/// A value as `weight` times the price, plus an offset. Only the offset's sign means anything.
#[derive(Clone, Copy)]
struct Level {
    weight: f64,
    offset: f64,
}

impl Level {
    /// Whether it keeps above the price or below it, as no average of the price does.
    fn is_one_sided(self) -> bool {
        !is_near(self.weight, 1.0) || !is_near(self.offset, 0.0)
    }
}

pub(super) fn check_levels_of_both_sides(checker: &mut Checker, params: &Params, stops: &[(NodeId, Span)]) {
    let graph = &checker.graph;
    let defaults = Defaults::new(&checker.graph, params);
    let reads_position = graph.readers_of(|node| node.op == Op::Account(Account::Position));
    let mut levels = Vec::with_capacity(graph.nodes.len());
    for id in graph.ids() {
        levels.push(level(graph, &defaults, &levels, id));
    }
    for &(id, span) in stops {
        if !reads_position[id.index()] && levels[id.index()].is_some_and(Level::is_one_sided) {
            let message = "this level is for longs and shorts alike, so one side may exit as soon as it enters";
            let hint = "write a line for each side, with `long` or `short` before `at`";
            checker.warn(Diagnostic::warning(span, message).with_hint(hint));
        }
    }
}

/// `None` where it is unclear, as for `sar`, which changes sides by itself.
fn level(graph: &Graph, defaults: &Defaults, earlier: &[Option<Level>], id: NodeId) -> Option<Level> {
    let op = graph.node(id).op;
    let of = |id: NodeId| earlier.get(id.index()).copied().flatten();
    let level = |weight, offset| Some(Level { weight, offset });
    if let Some(value) = defaults.get(id) {
        return level(0.0, value);
    }
    if let Some((x, gain)) = defaults.gain(op) {
        return level(gain * of(x)?.weight, gain * of(x)?.offset);
    }
    match op {
        Op::Column(Column::Open | Column::Close) => level(1.0, 0.0),
        Op::Account(value) if value.is_price() => level(1.0, 0.0),
        Op::Column(Column::High) => level(1.0, 1.0),
        Op::Column(Column::Low) => level(1.0, -1.0),
        Op::Window { kind: WindowKind::Highest, x, .. } => level(of(x)?.weight, of(x)?.offset + 1.0),
        Op::Window { kind: WindowKind::Lowest, x, .. } => level(of(x)?.weight, of(x)?.offset - 1.0),
        Op::Window { kind: WindowKind::Deviation | WindowKind::MeanDeviation, .. } => level(0.0, 1.0),
        Op::Unary(Unary::Abs, x) if is_near(of(x)?.weight, 0.0) => level(0.0, 1.0),
        // A line that starts from `b` and then follows its own past is taken to keep to the side of `b`.
        Op::Binary(Binary::Fallback, a, b) => {
            of(if matches!(graph.node(a).op, Op::Lag { x, .. } if x.index() > id.index()) { b } else { a })
        }
        Op::Binary(op, a, b) => match (op, of(a)?, of(b)?) {
            (Binary::Add, a, b) => level(a.weight + b.weight, a.offset + b.offset),
            (Binary::Subtract, a, b) => level(a.weight - b.weight, a.offset - b.offset),
            (Binary::Max, a, b) if is_near(a.weight, b.weight) => level(a.weight, a.offset.max(b.offset)),
            (Binary::Min, a, b) if is_near(a.weight, b.weight) => level(a.weight, a.offset.min(b.offset)),
            _ => None,
        },
        // A stop that moves to the entry price once a trade is old enough.
        Op::If { condition, then, otherwise } if graph.node(condition).stage == Stage::Account => {
            match [of(then)?, of(otherwise)?] {
                [even, other] | [other, even] if !even.is_one_sided() => Some(other),
                _ => None,
            }
        }
        _ => None,
    }
}
