//! What lies ahead of a position with stops. It is the same for every combination that shares the gate, as those that
//! differ only in their stops do, so it is kept.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::extremes::{CLOSES, Extremes, PRICES};
use super::skip::Ahead;
use super::{Emitter, Input};
use crate::analysis::Gate;
use crate::emit::abi::{CacheMisses, Chunk, Mask, OUTLOOKS, Outlook, Passage, TABLE_LEVELS};
use crate::ir::Side;

/// How far a position may be held.
#[derive(Clone, Copy)]
pub(super) struct View {
    pub ahead: Ahead,
    /// The fields of a [`Passage`] that ends at the earlier of the two. They are loaded at once, since the next search may
    /// take the place of the last.
    pub end: Value,
    pub closes: [Value; 2],
    /// See [`Outlook::reach`].
    pub reach: Extremes,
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
        let misses = self.code.load(I64, self.frame.chunk, offset_of!(Chunk, misses));
        let count = self.code.load(I64, misses, offset_of!(CacheMisses, outlooks));
        let count = self.code.ins().iadd_imm_u(count, 1);
        self.code.store(count, misses, offset_of!(CacheMisses, outlooks));
        self.look_ahead(side, gate, kept);
        self.code.jump(known, &[]);

        self.code.at(known);
        let [event, limit] =
            [offset_of!(Outlook, event), offset_of!(Outlook, limit)].map(|field| self.code.load(I64, kept, field));
        let (end, closes) = self.passage(kept, offset_of!(Outlook, passage));
        View { ahead: Ahead { event, limit }, end, closes, reach: Extremes::Kept(kept, offset_of!(Outlook, reach)) }
    }

    fn look_ahead(&mut self, side: Side, gate: Gate, kept: Value) {
        let (bar, ahead) = (self.frame.bar(self.code), self.ahead_in_tables(gate));
        let end = self.nearer(ahead);
        self.code.store(ahead.event, kept, offset_of!(Outlook, event));
        self.code.store(ahead.limit, kept, offset_of!(Outlook, limit));
        self.code.store(end, kept, offset_of!(Outlook, passage.end));
        self.keep_closes(side, end, kept, offset_of!(Outlook, passage.closes));

        // The event's own bar is taken in, so that a signal need not test the stops again.
        let after = self.code.ins().iadd_imm_u(end, 1);
        let (prices, margin) =
            (self.extremes(PRICES, bar..after), self.code.load(F64, self.frame.chunk, offset_of!(Chunk, margin)));
        for (direction, offset) in [(-1.0, 0), (1.0, 8)] {
            let price = self.furthest(prices, direction);
            let reach = self.code.step(price, direction, margin);
            self.code.store(reach, kept, offset_of!(Outlook, reach) + offset);
        }
    }

    /// Fills in [`Passage::closes`], if the drawdown is wanted.
    pub(super) fn keep_closes(&mut self, side: Side, end: Value, address: Value, field: usize) {
        if !self.options.needs.drawdown {
            return;
        }
        // A passage with no bars, or of a search that found nothing, is not recorded, but must be within the table.
        let first = self.first_unrecorded(side);
        let [least, most] = [1, (1 << TABLE_LEVELS) - 1].map(|length| self.code.ins().iadd_imm_u(first, length));
        let end = self.code.ins().smax(end, least);
        let end = self.code.ins().smin(end, most);
        let closes = self.extremes(CLOSES, first..end);
        for (direction, offset) in [(-1.0, 0), (1.0, 8)] {
            let close = self.furthest(closes, direction);
            self.code.store(close, address, field + offset);
        }
    }

    /// The end and the closes of the [`Passage`] in this field.
    pub(super) fn passage(&mut self, address: Value, field: usize) -> (Value, [Value; 2]) {
        let close = |offset: usize| match self.options.needs.drawdown {
            true => self.code.load(F64, address, field + offset_of!(Passage, closes) + offset),
            false => self.code.float(0.0),
        };
        let closes = [0, 8].map(close);
        (self.code.load(I64, address, field + offset_of!(Passage, end)), closes)
    }
}
