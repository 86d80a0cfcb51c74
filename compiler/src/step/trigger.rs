//! The reasons for which a step may have to run on a bar.

use crate::expr::{Direction, ExprId, Var};

/// The step must run where the trigger fires and the condition holds.
#[derive(Clone, Copy, Debug)]
pub struct Cause {
    pub trigger: Trigger,
    /// Skipping ignores it, and lanes evaluate it.
    pub provided: ExprId,
}

/// A trigger may fire too early, and never too late. Its numbers are invariant, and `na` turns it off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trigger {
    Always,
    /// An expression of [`crate::expr::Bit`]s, `and` and `or` holds, which the planner makes one mask.
    Signal(ExprId),
    PriceReaches(Level, Direction),
    /// This bar has come, or passed.
    AtBar(ExprId),
    /// This invariant condition holds.
    AtOnce(ExprId),
    /// The equity at the close is [`crate::arithmetic::RUIN`] or less.
    Ruin,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Fixed(ExprId),
    /// It follows one of [`super::Wake::extremes`] at a distance, which is in points or else a share.
    Trailing {
        best: Var,
        distance: ExprId,
        in_points: bool,
    },
}
