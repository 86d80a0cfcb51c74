//! Which bars the trade loop must take in full, as far as can be told without the account.

use crate::ir::{Account, Measure, NodeId, Op, Program, Side, Stage, Unary};
use crate::settle::{Variant, read_by};

/// A set of bars that holds every bar on which something can happen. It may hold more.
#[derive(Clone, Debug, PartialEq)]
pub enum Gate {
    Never,
    Always,
    /// Where a param-stage or series condition is known to be `wanted`.
    Truth {
        node: NodeId,
        wanted: bool,
    },
    /// Where the bar's range reaches the previous close's value of a series, which lies above it or below.
    Reaches {
        level: NodeId,
        above: bool,
    },
    DayEnds,
    Both(Box<[Gate; 2]>),
    Either(Box<[Gate; 2]>),
}

/// The most operations of one rule that are looked into. Shared conditions could otherwise multiply without end.
const BUDGET: usize = 256;

impl Gate {
    /// For a position on `stance`, or for a flat account.
    pub fn of(variant: &Variant, stance: Option<Side>) -> Gate {
        // While flat, the account's memory can be advanced without taking the bars in full.
        if stance.is_some() && !variant.account_memories().is_empty() {
            return Gate::Always;
        }
        let program = &variant.program;
        let entries = Side::BOTH.into_iter().filter(|&side| Some(side) != stance).map(|side| program.rules.entry(side));
        let rules = entries.chain(stance.map(|side| program.rules.exit(side))).flatten();
        let mut gate = rules.fold(Gate::Never, |gate, rule| gate.or(condition(program, rule, true, &mut { BUDGET })));
        for stop in program.rules.stops.iter().filter(|stop| Some(stop.side) == stance) {
            if stop.measure == Measure::Level && !is_steady(program, stop.value) {
                gate = gate.or(match program.node(stop.value).stage {
                    Stage::Param | Stage::Series => Gate::Reaches { level: stop.value, above: stop.direction() > 0.0 },
                    Stage::Account => Gate::Always,
                });
            }
        }
        if stance.is_some() && program.rules.flat_at_session_end { gate.or(Gate::DayEnds) } else { gate }
    }

    fn or(self, other: Gate) -> Gate {
        match [self, other] {
            [Gate::Always, _] | [_, Gate::Always] => Gate::Always,
            [Gate::Never, gate] | [gate, Gate::Never] => gate,
            both => Gate::Either(Box::new(both)),
        }
    }

    fn and(self, other: Gate) -> Gate {
        match [self, other] {
            [Gate::Always, gate] | [gate, Gate::Always] => gate,
            both => Gate::Both(Box::new(both)),
        }
    }
}

fn condition(program: &Program, id: NodeId, wanted: bool, budget: &mut usize) -> Gate {
    let node = program.node(id);
    *budget = budget.saturating_sub(1);
    if node.stage < Stage::Account {
        Gate::Truth { node: id, wanted }
    } else if *budget == 0 {
        Gate::Always
    } else if let Op::Unary(Unary::Not, x) = node.op {
        condition(program, x, !wanted, budget)
    } else if let Some((needs_both, a, b)) = node.op.junction(wanted) {
        let [a, b] = [a, b].map(|x| condition(program, x, wanted, budget));
        if needs_both { a.and(b) } else { a.or(b) }
    } else {
        Gate::Always
    }
}

/// Whether the value stays the same from a position's entry to its exit.
pub fn is_steady(program: &Program, id: NodeId) -> bool {
    read_by(program, vec![id]).into_iter().map(|id| program.node(id)).all(|node| {
        let changes = matches!(node.op, Op::Account(Account::Equity | Account::BarsHeld | Account::BarsSinceExit));
        node.stage == Stage::Account && !changes && !node.op.remembers()
    })
}
