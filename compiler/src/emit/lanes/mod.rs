//! The lane loop: accounts that need every bar go through time side by side, two to a vector.
//!
//! It makes no trade. On each bar it advances the accounts' memory (`pass`, `expression`), and asks of each whether
//! anything may happen (`screen`, `sift`). One for which it may takes that bar through the trade loop (`handover`).
//! So a doubt costs time, and never a trade. What stays the same between two such events is worked out once and kept
//! in rows (`frame`), much of it as a price or a bar to watch for (`wires`).

pub mod abi;
mod bar;
mod bounds;
mod cost;
mod equity;
mod expression;
mod facts;
mod frame;
mod handover;
mod pass;
mod screen;
mod sift;
mod vector;
mod wires;

use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::TargetFrontendConfig;

pub use self::cost::Cost;
use self::facts::Facts;
use self::frame::Frame;
use self::screen::Test;
use super::code::{self, Code};
use super::{LoopOptions, TradeLoop};
use crate::analysis::Gate;
use crate::settle::Variant;
use crate::tally::Needs;

/// An [`abi::LaneFn`], and what it must be given. Compile it as it is written: see [`Frame::fence`].
#[derive(Debug)]
pub struct LaneLoop {
    pub function: Function,
    /// The trade loop's inputs that are read through [`abi::Group::masks`].
    pub masks: Vec<usize>,
    pub cost: Cost,
    /// The slots of the params that the code takes not to be negative.
    unsigned_slots: Vec<usize>,
}

struct Emitter<'a, 'b> {
    code: &'a mut Code<'b>,
    frame: Frame<'a>,
    facts: &'a Facts<'a>,
    needs: Needs,
}

impl LaneLoop {
    /// `None` if the trade loop skips bars anyway, or lanes could not spare it any. What the lanes read is added to
    /// the trade loop's slots and inputs.
    pub fn emit(
        variant: &Variant,
        trade_loop: &mut TradeLoop,
        options: LoopOptions,
        target: TargetFrontendConfig,
    ) -> Option<LaneLoop> {
        let facts = Facts::of(variant)?;
        if facts.stances().all(|stance| Gate::of(variant, stance) != Gate::Always) {
            return None;
        }
        let screen = Test::screen(&facts)?;
        let (function, (cost, rows, masks, unsigned_slots)) = code::function(target, |code, [group, from]| {
            let mut emitter =
                Emitter { code, frame: Frame::new(trade_loop, group), facts: &facts, needs: options.needs };
            let cost = emitter.emit(&screen, from);
            (cost, emitter.frame.rows().len(), emitter.frame.masks, emitter.frame.unsigned_slots)
        });
        (rows <= abi::MOST_ROWS).then_some(LaneLoop { function, masks, cost, unsigned_slots })
    }

    /// Whether the code holds for the account with these slots.
    pub fn admits(&self, slots: &[u64]) -> bool {
        self.unsigned_slots.iter().all(|&index| facts::is_unsigned(f64::from_bits(slots[index])))
    }
}
