//! Finding the next bar on which a rule may fire, and waiting for it while flat.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::frame::BALANCE;
use super::{Emitter, Input, Place, Stance};
use crate::analysis::Gate;
use crate::emit::abi::{AccountState, Chunk, Mask};
use crate::ir::{NodeId, StopKind};

/// The loop may skip to the earlier of two bars.
#[derive(Clone, Copy)]
pub(super) struct Ahead {
    /// The first that the gate lets through, which may be past the chunk.
    pub event: Value,
    /// The first that must be taken in full whatever the gate says, or the end.
    pub limit: Value,
}

impl Emitter<'_, '_> {
    pub(super) fn skip(&mut self, stance: Stance) {
        let gate = Gate::of(self.variant, stance);
        if gate != Gate::Always {
            let arrive = self.code.block();
            match stance {
                Some(side) => self.hold(side, gate, arrive),
                None => self.wait(gate, arrive),
            }
            self.code.at(arrive);
        }
        self.go_or_suspend(Place::Bar(stance), Place::Skip(stance));
    }

    /// The rule that is true on just the bars that the gate lets through, if such a bar needs only its close.
    pub(super) fn gate_rule(&self, stance: Stance) -> Option<NodeId> {
        let Gate::Truth { node, wanted: true } = Gate::of(self.variant, stance) else { return None };
        let rules = &self.variant.program.rules;
        let Some(side) = stance else { return [rules.long, rules.short].contains(&Some(node)).then_some(node) };
        // A rival signal cancels a reversal, and then a trailing stop must have seen the bar.
        let trails = self.stops_of(side).iter().any(|(_, stop)| stop.kind == StopKind::Trailing);
        (rules.exit(side) == Some(node) || !trails && rules.entry(side.opposite()) == Some(node)).then_some(node)
    }

    /// Goes straight to the event's close if it comes before the limit, and the gate has told which rule fires.
    pub(super) fn take_signal(&mut self, stance: Stance, ahead: Ahead) {
        if self.gate_rule(stance).is_some() {
            let (comes_first, signal, otherwise) =
                (self.code.int_below(ahead.event, ahead.limit), self.code.block(), self.code.block());
            self.code.branch(comes_first, signal, otherwise);
            self.code.at(signal);
            let close = self.block_of(Place::Signal(stance));
            self.jump_ahead(ahead.event, close);
            self.code.at(otherwise);
        }
    }

    pub(super) fn ahead(&mut self, gate: Gate) -> Ahead {
        let limit = self.limit();
        Ahead { event: if gate == Gate::Never { limit } else { self.next_event(gate) }, limit }
    }

    pub(super) fn nearer(&mut self, ahead: Ahead) -> Value {
        self.code.ins().umin(ahead.event, ahead.limit)
    }

    pub(super) fn jump_ahead(&mut self, bar: Value, then: Block) {
        self.frame.move_to(self.code, bar);
        self.code.jump(then, &[]);
    }

    /// Stays flat. Only the account's memory needs the bars in between.
    fn wait(&mut self, gate: Gate, arrive: Block) {
        let balance = self.frame.get(self.code, F64, BALANCE);
        self.code.require_solvent(balance, arrive);
        let ahead = self.ahead(gate);
        let end = self.nearer(ahead);
        if !self.variant.account_memories().is_empty() {
            let (bar, next_bar, done) = (self.frame.bar(self.code), self.code.block(), self.code.block());
            let any = self.code.int_below(bar, end);
            self.code.branch(any, next_bar, done);
            self.code.at(next_bar);
            self.remember(None);
            let next = self.frame.advance(self.code);
            let more = self.code.int_below(next, end);
            self.code.branch(more, next_bar, done);
            self.code.at(done);
        }
        self.take_signal(None, ahead);
        self.jump_ahead(end, arrive);
    }

    pub(super) fn limit(&mut self) -> Value {
        if !self.options.closes_out {
            return self.frame.end;
        }
        let closing = self.frame.get(self.code, I64, offset_of!(AccountState, closing_bar));
        let first = self.code.load(I64, self.frame.chunk, offset_of!(Chunk, first_bar));
        let (closing, bar) = (self.code.ins().isub(closing, first), self.frame.bar(self.code));
        let closing = self.code.ins().umax(closing, bar);
        self.code.ins().umin(closing, self.frame.end)
    }

    /// The first bar from this one on that the gate lets through. It is found without a branch.
    fn next_event(&mut self, gate: Gate) -> Value {
        let (bar, mask) = (self.frame.bar(self.code), self.frame.input(self.code, Input::Gate(gate)));
        let code = &mut *self.code;
        let index = code.ins().ushr_imm_u(bar, 6);
        let word = code.load_element(I64, mask, index);
        let rest = code.ins().ushr(word, bar);
        let gap = code.ins().ctz(rest);
        let in_this_word = code.ins().iadd(bar, gap);

        let followed = code.load(I64, mask, offset_of!(Mask, followed));
        let followed = code.ins().ushr(followed, index);
        let followed = code.ins().ishl(followed, index);
        let before = code.ins().ctz(followed);
        let (address, start) = (code.element(mask, before, 8), code.ins().ishl_imm_u(before, 6));
        let word = code.load(I64, address, 8);
        let gap = code.ins().ctz(word);
        let offset = code.ins().iadd(start, gap);
        let in_a_later_word = code.ins().iadd_imm_u(offset, 64);
        code.ins().select(rest, in_this_word, in_a_later_word)
    }
}
