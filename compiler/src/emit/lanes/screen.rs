//! Which lanes a bar may matter to, as a formula. It may name more of them than it must, and never fewer.

use super::facts::Facts;
use super::frame::Set;
use super::wires::{Way, Wire};
use crate::emit::Input;
use crate::ir::{Account, Binary, Comparison, Measure, NodeId, Op, Side, Stage, Stop, StopKind, Unary};

/// A set of lanes.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Test {
    In(Set),
    NotIn(Set),
    /// Where a mask of the trade loop has its bit set.
    Mask(Input),
    Wire(Wire),
    Probe(Probe),
    All(Vec<Test>),
    Any(Vec<Test>),
}

/// A question that takes arithmetic in each lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Probe {
    /// Whether the condition may be `wanted`.
    Condition { node: NodeId, wanted: bool },
    /// Whether the bar may touch the stop with this index, whose level moves.
    Stop(usize),
    /// Whether any of [`Facts::trusted`] may be `na`.
    BrokenTrust,
}

const ALWAYS: Test = Test::All(Vec::new());

/// The most operations of one rule that are taken apart. Shared conditions could otherwise multiply without end.
const BUDGET: usize = 32;

impl Test {
    /// `None` if, in some stance, no bar could be ruled out.
    pub fn screen(facts: &Facts) -> Option<Test> {
        let (rules, mut causes) = (&facts.program.rules, vec![Test::In(Set::Restless)]);
        causes.extend((!facts.trusted.is_empty()).then_some(Test::Probe(Probe::BrokenTrust)));
        let fires = |rule| Some(condition(facts, rule, true, &mut { BUDGET })).filter(|test| *test != ALWAYS);
        for side in facts.sides() {
            causes.push(all([Test::NotIn(Set::Holding(side)), fires(rules.entry(side)?)?]));
            let mut exits = Vec::new();
            if let Some(exit) = rules.exit(side) {
                exits.push(fires(exit)?);
            }
            for (index, stop) in stops_of(facts, side) {
                if stays_put(facts, stop) {
                    exits.push(Test::Wire(Wire::Stops(Way::of(stop.direction()))));
                } else if stop.kind == StopKind::Trailing || facts.has_vector_form(stop.value) {
                    exits.push(Test::Probe(Probe::Stop(index)));
                } else {
                    return None;
                }
            }
            exits.extend(rules.flat_at_session_end.then_some(Test::Mask(Input::DayEnds)));
            causes.push(all([Test::In(Set::Holding(side)), any(exits)]));
        }
        Some(any(causes))
    }

    /// Without the parts of a screen that only a position can pass.
    pub fn while_flat(&self) -> Test {
        let Test::Any(causes) = self else { return self.clone() };
        let needs_position =
            |cause: &Test| matches!(cause, Test::All(parts) if matches!(parts[0], Test::In(Set::Holding(_))));
        Test::Any(causes.iter().filter(|cause| !needs_position(cause)).cloned().collect())
    }

    /// Whether it is told without looking at each lane's numbers.
    pub fn is_cheap(&self) -> bool {
        match self {
            Test::In(_) | Test::NotIn(_) | Test::Mask(_) => true,
            Test::Wire(_) | Test::Probe(_) => false,
            Test::All(tests) | Test::Any(tests) => tests.iter().all(Test::is_cheap),
        }
    }

    /// Splits the parts of an [`Test::All`] into those that are always tested, and those that wait until some lane
    /// has passed the first. A stance alone rules out too few lanes to wait for.
    pub fn split(parts: &[Test]) -> (&[Test], &[Test]) {
        let (cheap, dear) = parts.split_at(parts.partition_point(Test::is_cheap));
        let is_stance = |test: &Test| matches!(test, Test::In(Set::Holding(_)) | Test::NotIn(Set::Holding(_)));
        if cheap.iter().all(is_stance) { (parts, &[]) } else { (cheap, dear) }
    }

    /// Visits the simple tests that are made whenever this one is.
    pub fn for_each_eager(&self, visit: &mut impl FnMut(&Test)) {
        match self {
            Test::All(parts) => Test::split(parts).0.iter().for_each(|part| part.for_each_eager(visit)),
            Test::Any(parts) => parts.iter().for_each(|part| part.for_each_eager(visit)),
            Test::In(_) | Test::NotIn(_) | Test::Mask(_) | Test::Wire(_) | Test::Probe(_) => visit(self),
        }
    }
}

/// With their indices among all the stops.
pub(super) fn stops_of<'a>(facts: &Facts<'a>, side: Side) -> impl Iterator<Item = (usize, Stop)> + use<'a> {
    facts.program.rules.stops.iter().copied().enumerate().filter(move |(_, stop)| stop.side == side)
}

/// Whether the stop has one level from the entry to the exit.
pub(super) fn stays_put(facts: &Facts, stop: Stop) -> bool {
    if stop.measure == Measure::Level { facts.is_steady(stop.value) } else { stop.kind != StopKind::Trailing }
}

/// The cheap parts come first.
fn all(tests: impl IntoIterator<Item = Test>) -> Test {
    let parts = tests.into_iter().flat_map(|test| if let Test::All(parts) = test { parts } else { vec![test] });
    let mut parts: Vec<Test> = parts.collect();
    parts.sort_by_key(|part| !part.is_cheap());
    Test::All(parts)
}

fn any(tests: impl IntoIterator<Item = Test>) -> Test {
    let parts = tests.into_iter().flat_map(|test| if let Test::Any(parts) = test { parts } else { vec![test] });
    let parts: Vec<Test> = parts.collect();
    if parts.contains(&ALWAYS) { ALWAYS } else { Test::Any(parts) }
}

fn condition(facts: &Facts, node: NodeId, wanted: bool, budget: &mut usize) -> Test {
    let op = facts.program.node(node).op;
    *budget = budget.saturating_sub(1);
    if facts.is_steady(node) {
        Test::In(Set::Truth { node, wanted })
    } else if facts.program.node(node).stage == Stage::Series {
        Test::Mask(Input::Truth { node, wanted, lagged: false })
    } else if let Op::Unary(Unary::Not, x) = op {
        condition(facts, x, !wanted, budget)
    } else if let Some((needs_both, a, b)) = op.junction(wanted).filter(|_| *budget > 0) {
        let parts = [a, b].map(|x| condition(facts, x, wanted, budget));
        if needs_both { all(parts) } else { any(parts) }
    } else if let Some(test) = count_against_limit(facts, op, wanted) {
        test
    } else if facts.has_vector_form(node)
        || matches!(op, Op::Binary(Binary::Compare(_), a, b) if facts.has_bounds(a) && facts.has_bounds(b))
    {
        Test::Probe(Probe::Condition { node, wanted })
    } else {
        ALWAYS
    }
}

/// A count of bars meets a steady limit on a bar that is known in advance.
fn count_against_limit(facts: &Facts, op: Op, wanted: bool) -> Option<Test> {
    let Op::Binary(Binary::Compare(comparison), a, b) = op else { return None };
    let (counter, limit, above) =
        [(a, b, Way::Up), (b, a, Way::Down)].into_iter().find_map(|(count, limit, above)| {
            let Op::Account(counter @ (Account::BarsHeld | Account::BarsSinceExit)) = facts.program.node(count).op
            else {
                return None;
            };
            facts.is_steady(limit).then_some((counter, limit, above))
        })?;
    let wire = |way, strictly| Test::Wire(Wire::Count { counter, limit, way, strictly });
    let below = above.opposite();
    Some(match if wanted { comparison } else { comparison.negated() } {
        Comparison::Greater => wire(above, true),
        Comparison::GreaterOrEqual => wire(above, false),
        Comparison::Less => wire(below, true),
        Comparison::LessOrEqual => wire(below, false),
        Comparison::Equal => all([wire(above, false), wire(below, false)]),
        Comparison::NotEqual => any([wire(above, true), wire(below, true)]),
    })
}
