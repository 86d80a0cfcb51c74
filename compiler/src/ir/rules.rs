//! What a strategy does with its account.
//!
//! Backends share the bits of every figure, because rules can read them. With `side` as 1 or -1:
//!
//! - A share of a price is a share of its magnitude: `moved(price, share)` is `price * (1 + share)`, or
//!   `price * (1 - share)` for a price under 0.
//! - A fill is at `moved(price, direction * slippage)`, `direction` being 1 to buy and -1 to sell.
//! - A fractional size buys `quantity = (size * balance) / (|entry| * (1 + fee))`.
//! - An entry has `value = |quantity * entry|`, and takes `entry_fee = value * fee` from the balance. It is not made
//!   unless its quantity is above 0 and its value is finite.
//! - Equity is `balance + (side * quantity) * (price - entry)`, and the balance when flat.
//! - An exit has `gain = (side * quantity) * (exit - entry) - |quantity * exit| * fee`, adds that to the balance,
//!   and records `pnl = gain - entry_fee`, or 0 if `|pnl| <= 1e-12 * value`. Its return is `pnl / value`.
//!   A fee of 0 costs nothing, even where `|quantity * exit|` overflows.
//! - Under `round_trip`, `fee` is 0 in those formulas, but an exit's `gain` is less `value * fee`.
//! - A distance `d` from `base` (the entry, or a trailing stop's best price), with `direction` 1 for up and -1 for
//!   down, is the level `moved(base, direction * d)` or, in points, `base + direction * d`.
//!
//! None of these follows the tie rule. Comparisons between prices and levels do.

use super::{Measure, NodeId, Side, StopKind};

#[derive(Clone, Debug)]
pub struct Rules {
    /// Each condition joins all the rules of its kind with `or`; `None` if there is none.
    pub long: Option<NodeId>,
    pub short: Option<NodeId>,
    pub exit_long: Option<NodeId>,
    pub exit_short: Option<NodeId>,
    /// A statement with no side is here twice.
    pub stops: Vec<Stop>,
    pub size: Size,
    pub fee: Fee,
    /// Param-stage.
    pub slippage: NodeId,
    /// Param-stage.
    pub cash: NodeId,
    pub fill: Fill,
    /// On the last bar of each trading day the rules' order is dropped, and any position exits at the close.
    pub flat_at_session_end: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stop {
    pub kind: StopKind,
    pub side: Side,
    pub measure: Measure,
    /// A distance is read at the signal's close. A level is read for each bar: account-stage pointwise nodes are
    /// worked out again from the account at the open (equity marked at the opening price), and every other node has
    /// its value of the previous close.
    pub value: NodeId,
}

#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub value: NodeId,
    pub in_units: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Fee {
    /// Param-stage.
    pub rate: NodeId,
    pub round_trip: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    NextOpen,
    Close,
}

/// Trading hours, in seconds after local midnight. An `end` at or before `start` is on the next day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Session {
    pub start: u32,
    pub end: u32,
}

impl Stop {
    /// The way that the price must move to touch it: 1 for up, -1 for down.
    pub fn direction(self) -> f64 {
        match self.kind {
            StopKind::Loss | StopKind::Trailing => -self.side.sign(),
            StopKind::Profit => self.side.sign(),
        }
    }
}

impl Rules {
    pub fn entry(&self, side: Side) -> Option<NodeId> {
        match side {
            Side::Long => self.long,
            Side::Short => self.short,
        }
    }

    pub fn exit(&self, side: Side) -> Option<NodeId> {
        match side {
            Side::Long => self.exit_long,
            Side::Short => self.exit_short,
        }
    }

    /// Every node that the rules read.
    pub(crate) fn roots_mut(&mut self) -> impl Iterator<Item = &mut NodeId> {
        // No field is left out, so that a new one does not compile until it is handled.
        let Rules {
            long,
            short,
            exit_long,
            exit_short,
            stops,
            size,
            fee,
            slippage,
            cash,
            fill: _,
            flat_at_session_end: _,
        } = self;
        let (Size { value: size, in_units: _ }, Fee { rate, round_trip: _ }) = (size, fee);
        let stops = stops.iter_mut().map(|Stop { value, kind: _, side: _, measure: _ }| value);
        [long, short, exit_long, exit_short].into_iter().flatten().chain(stops).chain([size, rate, slippage, cash])
    }

    pub fn roots(&self) -> Vec<NodeId> {
        self.clone().roots_mut().map(|id| *id).collect()
    }
}
