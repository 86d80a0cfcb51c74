//! Holding a position through the bars on which no rule fires, no stop is touched, and the account is not ruined.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::extremes::{CLOSES, Extremes, PRICES};
use super::skip::Ahead;
use super::{Emitter, Stance};
use crate::emit::abi::{Chunk, TABLE_LEVELS};
use crate::ir::{Fill, Side, StopKind};
use crate::plan::Gate;

/// With one bar more, the longest stretch that a range table covers.
const LONGEST_HOLD: i64 = (1 << TABLE_LEVELS) - 2;

impl Emitter<'_, '_> {
    /// Whether the hold that follows a bar records its equity. Under `fill close` a position always had the bar
    /// before, so taking it in spares a step, and no stretch is empty. Recording a bar twice changes nothing.
    pub(super) fn is_recorded_by_hold(&self, stance: Stance) -> bool {
        stance.is_some()
            && self.variant.program.rules.fill == Fill::Close
            && Gate::of(self.variant, stance) != Gate::Always
    }

    /// Holds for as long as the bars ahead are known to be quiet, and then goes to `arrive`.
    pub(super) fn hold(&mut self, side: Side, mut ahead: Ahead, arrive: Block) {
        let stops: Vec<_> = self.stops_of(side).into_iter().filter(|&(_, stop)| !self.moves(stop)).collect();
        if stops.is_empty() && !self.options.needs.drawdown {
            return self.hold_unless_ruined(side, ahead, arrive);
        }
        let (bar, unclear) = (self.frame.bar(self.code), self.code.cold_block());
        let furthest = self.code.ins().iadd_imm_u(bar, LONGEST_HOLD);
        ahead.limit = self.code.ins().umin(ahead.limit, furthest);
        let mut end = self.nearer(ahead);
        let mut prices = None;
        if !stops.is_empty() {
            // The event's own bar is taken in, so that a signal need not test the stops again.
            let bars = bar..self.code.ins().iadd_imm_u(end, 1);
            let extremes = *prices.insert(self.extremes(PRICES, bars.clone()));
            for &(index, stop) in &stops {
                [ahead.limit, end] = self.until_touch((index, stop), bars.clone(), extremes, [ahead.limit, end]);
            }
        }
        match prices.filter(|_| !self.options.needs.drawdown) {
            Some(prices) => _ = self.require_solvent_at(prices.furthest(-side.sign()), unclear),
            None => self.record_closes(side, bar, end, unclear),
        }
        self.take_signal(Some(side), ahead);

        let trails = stops.iter().any(|(_, stop)| stop.kind == StopKind::Trailing);
        if trails {
            let any = self.code.int_below(bar, end);
            self.code.require(any, arrive);
            let passed = self.extremes(PRICES, bar..end);
            self.trail(side, passed.furthest(side.sign()));
        }
        self.jump_ahead(end, arrive);

        self.code.at(unclear);
        self.descend(side, trails, end, arrive);
    }

    fn record_closes(&mut self, side: Side, bar: Value, end: Value, unclear: Block) {
        let done = self.code.block();
        let first = if self.is_recorded_by_hold(Some(side)) {
            self.code.ins().iadd_imm_s(bar, -1)
        } else {
            let any = self.code.int_below(bar, end);
            self.code.require(any, done);
            bar
        };
        let closes = self.extremes(CLOSES, first..end);
        self.record_range(side, closes, unclear);
        self.code.jump(done, &[]);
        self.code.at(done);
    }

    /// If the closes might ruin the account, or their order might change its drawdown, it records nothing and goes
    /// to `unclear`.
    fn record_range(&mut self, side: Side, closes: Extremes, unclear: Block) {
        let lowest = self.require_solvent_at(closes.furthest(-side.sign()), unclear);
        let highest = self.frame.equity_at(self.code, closes.furthest(side.sign()));
        self.record_stretch(lowest, highest, Some(unclear));
    }

    /// Passes ever smaller blocks before `end`, which stops just before a ruin, or gets past a new peak.
    fn descend(&mut self, side: Side, trails: bool, end: Value, arrive: Block) {
        let (bar, drawdown) = (self.frame.bar(self.code), self.options.needs.drawdown);
        if drawdown && self.is_recorded_by_hold(Some(side)) {
            let (level, before) = (self.code.int(0), self.code.ins().iadd_imm_s(bar, -1));
            let close = self.block_extremes(CLOSES, level, before).furthest(1.0);
            let equity = self.frame.equity_at(self.code, close);
            self.record_equity(equity);
        }
        let length = self.code.ins().isub(end, bar);
        self.code.require(length, arrive);
        let (top, (attempt, [level]), smaller) =
            (self.code.log2(length), self.code.block_with([I64]), self.code.block());
        self.code.jump(attempt, &[top]);

        self.code.at(attempt);
        let (bar, one) = (self.frame.bar(self.code), self.code.int(1));
        let span = self.code.ins().ishl(one, level);
        let block_end = self.code.ins().iadd(bar, span);
        let fits = self.code.ins().icmp(IntCC::UnsignedLessThanOrEqual, block_end, end);
        self.code.require(fits, smaller);
        if drawdown {
            let closes = self.block_extremes(CLOSES, level, bar);
            self.record_range(side, closes, smaller);
        } else {
            let prices = self.block_extremes(PRICES, level, bar);
            self.require_solvent_at(prices.furthest(-side.sign()), smaller);
        }
        if trails {
            let prices = self.block_extremes(PRICES, level, bar);
            self.trail(side, prices.furthest(side.sign()));
        }
        self.jump_ahead(block_end, smaller);

        self.code.at(smaller);
        let next = self.code.ins().iadd_imm_s(level, -1);
        self.code.ins().brif(level, attempt, &[next.into()], arrive, &[]);
    }

    /// With only ruin to look for, the worst close of the whole chunk nearly always settles it, or else of 64 bars.
    fn hold_unless_ruined(&mut self, side: Side, ahead: Ahead, arrive: Block) {
        self.tables.close_bounds = true;
        let bounds = self.code.ins().iadd_imm_u(self.frame.chunk, offset_of!(Chunk, close_bounds) as i64);
        let (closes, closer, end) = (Extremes::at(self.code, bounds), self.code.cold_block(), self.nearer(ahead));
        self.require_solvent_at(closes.furthest(-side.sign()), closer);
        self.take_signal(Some(side), ahead);
        self.jump_ahead(end, arrive);

        self.code.at(closer);
        let (bar, words) =
            (self.frame.bar(self.code), self.code.load(I64, self.frame.chunk, offset_of!(Chunk, word_bounds)));
        let (any, word) = (self.code.int_below(bar, end), self.code.ins().ushr_imm_u(bar, 6));
        self.code.require(any, arrive);
        let bounds = self.code.element(words, word, 16);
        let closes = Extremes::at(self.code, bounds);
        self.require_solvent_at(closes.furthest(-side.sign()), arrive);
        let last = self.code.ins().bor_imm_u(bar, 63);
        let word_end = self.code.ins().iadd_imm_u(last, 1);
        let end = self.code.ins().umin(word_end, end);
        self.jump_ahead(end, arrive);
    }

    /// Equity moves one way with the price, in floating point too, so the worst price gives the lowest equity.
    fn require_solvent_at(&mut self, worst_price: Value, otherwise: Block) -> Value {
        let lowest = self.frame.equity_at(self.code, worst_price);
        self.code.require_solvent(lowest, otherwise);
        lowest
    }
}
