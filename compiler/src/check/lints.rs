//! Warnings about rules that are valid, but seldom what was meant.

use stratc_grammar::ast::{Expr, ExprKind, Notation};
use stratc_grammar::{Diagnostic, Span};

use super::checker::Checker;
use super::graph::Graph;
use super::params::Params;
use crate::ir::{Account, Binary, Column, Comparison, NodeId, Op, Rules, Side, Stage, StopKind, Unary, WindowKind};

/// What a statement takes its number for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Amount {
    Fraction,
    Points,
    Level,
    /// As a fraction of equity.
    Size,
    Cost,
}

#[derive(Default)]
pub(super) struct Lints<'a> {
    pub amounts: Vec<(Amount, NodeId, &'a Expr)>,
    pub entries: Vec<(Side, NodeId, Span)>,
}

impl Lints<'_> {
    pub fn run(&self, checker: &mut Checker, params: &Params, rules: &Rules) {
        if self.entries.is_empty() {
            let warning = Diagnostic::warning(Span::default(), "this strategy never trades");
            checker.warn(warning.with_hint("add a rule: `long when CONDITION` or `short when CONDITION`"));
        }
        let powers = price_powers(&checker.graph);
        let extremes = params.list.iter().map(|param| {
            param.values.iter().fold((param.default, param.default), |(low, high), &x| (low.min(x), high.max(x)))
        });
        let extremes: Vec<(f64, f64)> = extremes.collect();
        for &(amount, id, expr) in &self.amounts {
            let op = checker.graph.node(id).op;
            let (range, in_percent) = if let Op::Param(index) = op {
                (Some(extremes[index]), params.in_percent[index])
            } else {
                let text = &checker.source[expr.span.start..expr.span.end];
                let is_plain = matches!(expr.kind, ExprKind::Number(number) if number.notation != Notation::Percent);
                let is_percent = text.contains('%') || (!is_plain && defined_in_percent(checker, id));
                (checker.graph.constant(id).map(|value| (value, value)), is_percent)
            };
            if let Some((message, hint)) = odd_amount(amount, range, in_percent, powers[id.index()]) {
                checker.warn(Diagnostic::warning(expr.span, message).with_hint(hint));
            }
        }

        for id in checker.graph.ids() {
            if breaks_out_of_its_own_window(&checker.graph, id) {
                let message = "this is never true, since the window includes the current bar";
                let warning = Diagnostic::warning(checker.graph.node(id).span, message);
                checker.warn(warning.with_hint("a breakout looks at the earlier bars: `highest(high, 20)[1]`"));
            }
        }

        let is_level = levels(&checker.graph);
        let has_stop = |side| rules.stops.iter().any(|stop| stop.side == side && stop.kind != StopKind::Profit);
        let stopped: Vec<Side> = Side::BOTH.into_iter().filter(|&side| has_stop(side)).collect();
        for &(_, _, span) in self.entries.iter().filter(|(side, id, _)| stopped.contains(side) && is_level[id.index()])
        {
            let warning = Diagnostic::warning(span, "if this still holds after a stop, it enters again at once");
            checker.warn(warning.with_hint("to wait for a new signal, wrap it in `becomes(...)`"));
        }
    }
}

/// As `close > highest(high, 20)` asks for.
fn breaks_out_of_its_own_window(graph: &Graph, id: NodeId) -> bool {
    let (Op::Binary(Binary::Compare(Comparison::Greater), above, below)
    | Op::Binary(Binary::Compare(Comparison::Less), below, above)) = graph.node(id).op
    else {
        return false;
    };
    let bounds = |window: NodeId, price: NodeId, extreme: WindowKind, edge: Column| {
        let Op::Window { kind, x, .. } = graph.node(window).op else { return false };
        let is_in_the_bar = matches!(graph.node(price).op, Op::Column(Column::Open | Column::Close));
        kind == extreme && (x == price || is_in_the_bar && graph.node(x).op == Op::Column(edge))
    };
    bounds(below, above, WindowKind::Highest, Column::High) || bounds(above, below, WindowKind::Lowest, Column::Low)
}

/// Whether the constant `id` was first written with `%`.
fn defined_in_percent(checker: &Checker, id: NodeId) -> bool {
    let span = checker.graph.node(id).span;
    checker.source[span.start..span.end].contains('%')
}

/// `range` has the least and the greatest value, where they are known.
fn odd_amount(
    amount: Amount,
    range: Option<(f64, f64)>,
    in_percent: bool,
    power: Option<i8>,
) -> Option<(String, String)> {
    let advice = |message: &str, hint: &str| Some((message.to_string(), hint.to_string()));
    if amount == Amount::Fraction && power == Some(1) {
        let hint = "add `points` after a distance in price units, or put `at` before a price level";
        return advice("this is in price units, but is read as a fraction of the price", hint);
    }
    let (least, most) = range?;
    let (suspicious_from, whole, otherwise) = match amount {
        Amount::Fraction | Amount::Points if least < 0.0 => {
            return advice("a negative distance drops every entry", "a distance is positive on either side");
        }
        Amount::Size if most <= 0.0 => return advice("a size of 0 or less drops every entry", "use `short when`"),
        Amount::Level if in_percent && most < 1.0 => {
            return advice("`at` takes a price, not a distance", "for a distance from the entry, drop the `at`");
        }
        Amount::Points if in_percent && most < 1.0 => {
            return advice("`points` are price units, not a percentage", "for a share of the price, drop `points`");
        }
        Amount::Level | Amount::Points => return None,
        Amount::Fraction => (1.0, "the price", format!(", or `{most} points`")),
        Amount::Size => (10.0, "the equity", format!(", or `{most} units`")),
        Amount::Cost => (0.05, "the price", String::new()),
    };
    let percent = (most * 1e8).round() / 1e6;
    let warning = (format!("{most} means {percent}% of {whole}"), format!("did you mean `{most}%`{otherwise}?"));
    (most >= suspicious_from && !in_percent).then_some(warning)
}

/// For each node, the power of price in its unit, where that is clear: 1 for `atr(n)`, 0 for `atr(n) / close`.
fn price_powers(graph: &Graph) -> Vec<Option<i8>> {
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
            Op::Account(Account::BarsHeld | Account::Position | Account::LastReturn) => Some(0),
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

/// For each condition, whether it surely is a level, which tends to hold for bars on end. Anything that looks at an
/// earlier bar or at the account may be an event, or may be waiting on purpose.
fn levels(graph: &Graph) -> Vec<bool> {
    let mut levels: Vec<bool> = Vec::with_capacity(graph.nodes.len());
    for node in &graph.nodes {
        let is_lag = |id: NodeId| matches!(graph.node(id).op, Op::Lag { .. });
        let is_fixed = |id: NodeId| graph.node(id).stage == Stage::Param;
        let level = |id: NodeId| levels[id.index()];
        levels.push(match node.op {
            _ if node.stage != Stage::Series => node.stage == Stage::Param,
            Op::Binary(Binary::Compare(comparison), a, b) => {
                comparison != Comparison::Equal && !is_lag(a) && !is_lag(b)
            }
            Op::Binary(Binary::And, a, b) => level(a) && level(b),
            Op::Binary(Binary::Or, a, b) => [a, b].into_iter().any(|side| level(side) && !is_fixed(side)),
            Op::Unary(Unary::Not, x) => level(x),
            Op::Resample { .. } => true,
            Op::Literal(_)
            | Op::Param(_)
            | Op::Column(_)
            | Op::Account(_)
            | Op::Unary(..)
            | Op::Binary(..)
            | Op::If { .. }
            | Op::Lag { .. }
            | Op::Window { .. }
            | Op::Smooth { .. }
            | Op::Memory(_) => false,
        });
    }
    levels
}
