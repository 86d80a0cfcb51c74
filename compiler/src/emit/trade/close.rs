//! A bar's close: ruin, the account's memory, forced exits, and the rules.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::frame::{CLOSE, Reader};
use super::{Emitter, Input, Place, Stance};
use crate::emit::abi::AccountState;
use crate::emit::expression::Values;
use crate::emit::slots::Slot;
use crate::ir::{Measure, NodeId, Op, Side, Stage};
use crate::tally::Reason;

impl<'a> Emitter<'a, '_> {
    /// `fired` is a rule that is known to be true.
    pub(super) fn close(&mut self, stance: Stance, fired: Option<NodeId>) {
        // A flat account was seen to be solvent before it skipped to the signal.
        if stance.is_some() || fired.is_none() {
            let (ruin, alive) = (self.code.cold_block(), self.code.block());
            let (equity, unsound) = (self.frame.equity_at_close(self.code, stance), self.code.cold_block());
            self.code.require_solvent(equity, unsound);
            self.code.jump(alive, &[]);
            self.code.at(unsound);
            let overflowed = self.code.ins().fcmp(FloatCC::Unordered, equity, equity);
            self.code.branch(overflowed, alive, ruin);
            self.code.at(ruin);
            self.ruin(stance);
            self.code.at(alive);
        }
        let values = self.remember(stance);
        self.force_flat(stance);
        self.read_rules(stance, &values, fired);
    }

    fn ruin(&mut self, stance: Stance) {
        if let Some(side) = stance {
            let reason = self.code.int(Reason::Ruin as usize);
            self.exit_at_market(side, CLOSE, reason);
        }
        self.finish_bar(None);
        let resume = self.code.int(AccountState::RUINED as usize);
        self.code.jump(self.suspend, &[resume]);
    }

    fn number(&mut self, values: &mut Values, stance: Stance, id: NodeId) -> Value {
        values.number(self.code, &mut Reader { frame: &mut self.frame, stance, at_open: false }, id)
    }

    /// Advances the lags and memories over the account, and gives their values on this bar.
    pub(super) fn remember(&mut self, stance: Stance) -> Values<'a> {
        let program = &self.variant.program;
        let memories = self.variant.account_memories();
        let mut values = Values::new(program);
        for &id in &memories {
            if let Op::Lag { x, bars } = program.node(id).op {
                let mut past = match self.frame.delay(id) {
                    Some(delay) => self.code.builder.use_var(delay),
                    None => {
                        let address = self.ring_entry(id, bars, true);
                        self.code.load(F64, address, 0)
                    }
                };
                let is_constant_and_past = matches!(program.node(bars).op, Op::Literal(bars) if bars >= 1.0);
                if x < id && !is_constant_and_past {
                    let bars = self.frame.slot(self.code, I64, Slot::Bars(bars));
                    let present = self.number(&mut values, stance, x);
                    past = self.code.ins().select(bars, past, present);
                }
                values.define(id, past);
            }
        }
        let has_levels = program.rules.stops.iter().any(|stop| stop.measure == Measure::Level);
        for &id in &memories {
            let value = self.number(&mut values, stance, id);
            if has_levels {
                self.frame.set_slot(self.code, Slot::Previous(id), value);
            }
            if let Op::Lag { x, bars } = program.node(id).op {
                let present = self.number(&mut values, stance, x);
                match self.frame.delay(id) {
                    Some(delay) => self.code.builder.def_var(delay, present),
                    None => {
                        let address = self.ring_entry(id, bars, false);
                        self.code.store(present, address, 0);
                    }
                }
            }
        }
        values
    }

    /// The address of the `past` or present value in a lag's ring.
    fn ring_entry(&mut self, lag: NodeId, bars: NodeId, past: bool) -> Value {
        let mut bar = self.frame.bar_index(self.code);
        if past {
            let back = self.frame.slot(self.code, I64, Slot::Bars(bars));
            bar = self.code.ins().isub(bar, back);
        }
        let [start, mask] =
            [Slot::RingStart { lag, bars }, Slot::RingMask(bars)].map(|slot| self.frame.slot(self.code, I64, slot));
        let position = self.code.ins().band(bar, mask);
        let index = self.code.ins().iadd(start, position);
        self.code.element(self.frame.slot_base, index, 8)
    }

    /// Leaves, flat and without reading the rules, at the end of a session or of the period.
    fn force_flat(&mut self, stance: Stance) {
        let mut causes = Vec::new();
        if self.variant.program.rules.flat_at_session_end {
            causes.push((self.frame.bit(self.code, Input::DayEnds), Reason::SessionEnd));
        }
        if self.options.closes_out {
            let closing = self.frame.get(self.code, I64, offset_of!(AccountState, closing_bar));
            let now = self.frame.bar_index(self.code);
            causes.push((self.code.ins().icmp(IntCC::Equal, now, closing), Reason::PeriodEnd));
        }
        if causes.is_empty() {
            return;
        }
        let ((forced, [reason]), free) = (self.code.block_with([I64]), self.code.block());
        for (holds, reason) in causes {
            let reason = self.code.int(reason as usize);
            self.code.leave_if(holds, forced, &[reason]);
        }
        self.code.jump(free, &[]);
        self.code.at(forced);
        if let Some(side) = stance {
            self.exit_at_market(side, CLOSE, reason);
        }
        self.go(Place::Record(None));
        self.code.at(free);
    }

    fn read_rules(&mut self, stance: Stance, values: &Values, fired: Option<NodeId>) {
        let branch = |this: &mut Self, rule: NodeId, targets: [Block; 2]| {
            if Some(rule) == fired {
                return this.code.jump(targets[0], &[]);
            }
            values.branch(this.code, &mut Reader { frame: &mut this.frame, stance, at_open: false }, rule, targets);
        };
        let rules = &self.variant.program.rules;
        for side in Side::BOTH.into_iter().filter(|&side| Some(side) != stance) {
            let Some(entry) = rules.entry(side) else { continue };
            let (fires, otherwise) = (self.code.block(), self.code.block());
            branch(self, entry, [fires, otherwise]);
            self.code.at(fires);
            if let Some(rival) = rules.entry(side.opposite()) {
                let alone = self.code.block();
                branch(self, rival, [otherwise, alone]);
                self.code.at(alone);
            }
            self.keep_order_terms(&mut values.clone(), stance, side);
            self.go(Place::Order(stance, Some(side)));
            self.code.at(otherwise);
        }
        let stay = self.block_of(Place::Record(stance));
        match stance.and_then(|side| rules.exit(side)) {
            Some(exit) => {
                let leave = self.block_of(Place::Order(stance, None));
                branch(self, exit, [leave, stay]);
            }
            None => self.code.jump(stay, &[]),
        }
    }

    /// Reads the size and the distances of an entry at its signal.
    fn keep_order_terms(&mut self, values: &mut Values, stance: Stance, side: Side) {
        let program = &self.variant.program;
        let distances = program.rules.stops.iter().filter(|stop| stop.side == side && stop.measure != Measure::Level);
        for id in distances.map(|stop| stop.value).chain([program.rules.size.value]) {
            if program.node(id).stage > Stage::Param {
                let value = self.number(values, stance, id);
                self.frame.set_slot(self.code, Slot::Ordered(id), value);
            }
        }
    }

    pub(super) fn order_term(&mut self, id: NodeId) -> Value {
        if self.variant.program.node(id).stage == Stage::Param {
            return self.frame.scalar(self.code, id);
        }
        self.frame.slot(self.code, F64, Slot::Ordered(id))
    }
}
