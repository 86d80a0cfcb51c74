//! The order of events in a bar: the fill at the open, the stops, and the rules at the close.
//!
//! Each trading rule is written here and in the interpreter, and nowhere else. Write it for any account and any
//! metrics: what does not apply is folded or pruned away.

mod builder;
mod ledger;
mod orders;
mod reader;
mod stops;

use self::builder::{Builder, variable};
use self::ledger::{Ledger, Moment};
use self::orders::Order;
use self::reader::Memories;
use self::stops::Stops;
use super::ir::{Odds, Step, Total, Type};
use super::prune::prune;
use crate::analysis::BySide;
use crate::arithmetic::RUIN;
use crate::expr::{Bit, Choice, Expr, Pool, Price};
use crate::ir::{Fill, Rules, Side, Size};
use crate::specialize::Variant;
use crate::tally::{Needs, Reason};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StepOptions {
    pub needs: Needs,
    /// Whether any period closes out.
    pub closes_out: bool,
    /// Whether the code counts the bars that it takes in full, for tests of skipping.
    pub counts_visits: bool,
}

pub fn build(pool: &Pool, variant: &Variant, by_side: &BySide, options: StepOptions) -> Step {
    // No field is left out, so that a new one does not compile until it is handled. The cash is the first balance.
    let Rules {
        long,
        short,
        exit_long,
        exit_short,
        ref stops,
        size,
        fee,
        slippage,
        cash: _,
        fill,
        flat_at_session_end,
    } = variant.program.rules;
    let Size { value: size, in_units } = size;
    let entries = [long, short];

    let step = &Builder::new(pool, &variant.program);
    let ledger = &Ledger::new(step, fee, step.param(slippage), in_units);
    let sides = Side::BOTH.into_iter().filter(|&side| entries[side as usize].is_some());
    let stops: Vec<Stops> = sides.map(|side| Stops::new(step, ledger, side, stops)).collect();
    let order = Order::new(step, ledger, &stops, fill, size);
    let memories = Memories::new(step, variant.account_memories());
    let close = step.price(Price::Close);

    let at_open = step.block(|| {
        if fill == Fill::NextOpen {
            order.fill();
        }
    });
    let after_open = step.block(|| {
        let mut levels = memories.at_open(step, ledger, by_side);
        for stops in &stops {
            step.when(ledger.side.equals(stops.side.sign()), || stops.test(&mut levels));
        }

        let ruin = || {
            ledger.exit_at_market(close, Moment::AtClose, step.reason(Reason::Ruin));
            step.halt();
        };
        step.branch(ledger.equity(close).at_most(RUIN), Odds::Rare, ruin, || {});
        let mut rules = memories.advance(step, ledger, by_side);

        let ends_session = pool.truth(flat_at_session_end) & pool.add(Expr::Bit(Bit::DayEnds));
        let closing_bar = step.total("closing_bar", Type::Number, Total::ClosingBar);
        let is_closing = ends_session | pool.truth(options.closes_out) & step.bar().equals(closing_bar);
        let reason = ends_session.select(Choice::Even, step.reason(Reason::SessionEnd), step.reason(Reason::PeriodEnd));
        step.when(!ledger.is_flat() & is_closing, || ledger.exit_at_market(close, Moment::AtClose, reason));

        order.read_rules(entries, [exit_long, exit_short], is_closing, &mut rules);
        if fill == Fill::Close {
            order.fill();
        }
    });

    let (side, equity) = (variable(ledger.side), ledger.equity(close).id);
    let mut step = Step { variables: step.variables(), at_open, after_open, side, equity };
    prune(&mut step, &pool.exprs(), options.needs);
    step
}
