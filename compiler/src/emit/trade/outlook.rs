//! What lies ahead of a position with stops. It is the same for every combination that shares the gate, as those that
//! differ only in their stops do, so it is kept.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::extremes::{CLOSES, Extremes, PRICES};
use super::skip::Ahead;
use super::{Emitter, Input};
use crate::emit::abi::{Chunk, Mask, OUTLOOKS, Outlook};
use crate::ir::Side;
use crate::plan::Gate;

/// The fields of an [`Outlook`].
pub(super) struct View {
    pub ahead: Ahead,
    pub end: Value,
    pub prices: Extremes,
    /// If the drawdown is wanted.
    pub closes: Option<Extremes>,
}

impl Emitter<'_, '_> {
    pub(super) fn outlook(&mut self, side: Side, gate: Gate) -> View {
        let (bar, limit) = (self.frame.bar(self.code), self.limit());
        let (mask, code) = (self.frame.input(self.code, Input::Gate(gate.clone())), &mut *self.code);
        let stamp = code.load(I64, mask, offset_of!(Mask, stamp));
        let question = code.question(stamp, bar..limit);
        let (outlooks, slot) = (
            code.load(I64, self.frame.chunk, offset_of!(Chunk, outlooks)),
            code.ins().band_imm_u(bar, OUTLOOKS as i64 - 1),
        );
        let (kept, new, known) = (code.element(outlooks, slot, size_of::<Outlook>()), code.cold_block(), code.block());
        let asked = code.load(I64, kept, offset_of!(Outlook, question));
        let same = code.ins().icmp(IntCC::Equal, question, asked);
        code.branch(same, known, new);

        self.code.at(new);
        self.code.store(question, kept, offset_of!(Outlook, question));
        self.look_ahead(side, gate, kept);
        self.code.jump(known, &[]);

        self.code.at(known);
        let [event, limit, end] = [offset_of!(Outlook, event), offset_of!(Outlook, limit), offset_of!(Outlook, end)]
            .map(|field| self.code.load(I64, kept, field));
        let closes = self.options.needs.drawdown.then_some(Extremes::Kept(kept, offset_of!(Outlook, closes)));
        View { ahead: Ahead { event, limit }, end, prices: Extremes::Kept(kept, offset_of!(Outlook, prices)), closes }
    }

    fn look_ahead(&mut self, side: Side, gate: Gate, kept: Value) {
        let (bar, ahead) = (self.frame.bar(self.code), self.ahead_in_tables(gate));
        let end = self.nearer(ahead);
        for (value, field) in [
            (ahead.event, offset_of!(Outlook, event)),
            (ahead.limit, offset_of!(Outlook, limit)),
            (end, offset_of!(Outlook, end)),
        ] {
            self.code.store(value, kept, field);
        }
        // The event's own bar is taken in, so that a signal need not test the stops again.
        let after = self.code.ins().iadd_imm_u(end, 1);
        let mut ranges = vec![(PRICES, bar..after, offset_of!(Outlook, prices))];
        if self.options.needs.drawdown {
            // No bars at all are never recorded, but must be looked up as some.
            let first = self.first_unrecorded(side);
            let next = self.code.ins().iadd_imm_u(first, 1);
            ranges.push((CLOSES, first..self.code.ins().smax(end, next), offset_of!(Outlook, closes)));
        }
        for (table, bars, field) in ranges {
            let extremes = self.extremes(table, bars);
            for (direction, offset) in [(-1.0, 0), (1.0, 8)] {
                let price = self.furthest(extremes, direction);
                self.code.store(price, kept, field + offset);
            }
        }
    }
}
