//! Cranelift IR for the parts of a strategy that cannot be vectorised: its trade loop and its recurrences.
//!
//! Code is emitted once for a [`crate::settle::Variant`]. What a combination decides is read from its slots.

pub mod abi;
mod arithmetic;
mod code;
mod expression;
pub mod lanes;
mod recurrence;
mod slots;
mod trade;

pub use recurrence::{Operand, RecurrenceCode};
pub use slots::Slots;
pub use trade::{Input, LoopOptions, Tables, TradeLoop, search_trampoline};
