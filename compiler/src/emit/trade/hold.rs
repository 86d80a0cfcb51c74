//! Holding a position through the bars on which no rule fires, no stop is touched, and the account is not ruined.

use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::extremes::{CLOSES, Extremes, PRICES};
use super::skip::Ahead;
use super::{Emitter, Stance};
use crate::analysis::Gate;
use crate::emit::abi::{Chunk, TABLE_LEVELS};
use crate::ir::{Fill, Side, StopKind};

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

    pub(super) fn first_unrecorded(&mut self, side: Side) -> Value {
        let (bar, back) = (self.frame.bar(self.code), self.is_recorded_by_hold(Some(side)));
        self.code.ins().iadd_imm_s(bar, -i64::from(back))
    }

    /// No further than the range tables reach.
    pub(super) fn ahead_in_tables(&mut self, gate: Gate) -> Ahead {
        let (bar, ahead) = (self.frame.bar(self.code), self.ahead(gate));
        let furthest = self.code.ins().iadd_imm_u(bar, LONGEST_HOLD);
        Ahead { limit: self.code.ins().umin(ahead.limit, furthest), ..ahead }
    }

    /// Holds for as long as the bars ahead are known to be quiet, and then goes to `arrive`.
    pub(super) fn hold(&mut self, side: Side, gate: Gate, arrive: Block) {
        let stops: Vec<_> = self.stops_of(side).into_iter().filter(|&(_, stop)| !self.moves(stop)).collect();
        if stops.is_empty() && !self.options.needs.drawdown {
            return self.hold_unless_ruined(side, gate, arrive);
        }
        let (bar, unclear, at_once) = (self.frame.bar(self.code), self.code.cold_block(), self.code.cold_block());
        let (ahead, end) = if stops.is_empty() {
            let ahead = self.ahead_in_tables(gate);
            let end = self.nearer(ahead);
            self.record_closes(side, end, unclear, |this, bars| this.extremes(CLOSES, bars));
            (ahead, end)
        } else {
            let view = self.outlook(side, gate);
            let bars = bar..self.code.ins().iadd_imm_u(view.end, 1);
            let view = stops.iter().fold(view, |view, &stop| self.until_touch(stop, bars.clone(), view, at_once));
            if self.options.needs.drawdown {
                self.record_closes(side, view.end, unclear, |_, _| Extremes::Loaded(view.closes));
            } else {
                self.require_solvent_in(side, view.reach, unclear);
            }
            (view.ahead, view.end)
        };
        self.take_signal(Some(side), ahead);

        let trails = stops.iter().any(|(_, stop)| stop.kind == StopKind::Trailing);
        if trails {
            let any = self.code.int_below(bar, end);
            self.code.require(any, arrive);
            let passed = self.extremes(PRICES, bar..end);
            self.trail_through(side, passed);
        }
        self.jump_ahead(end, arrive);

        self.code.at(unclear);
        self.record_bar_before(side);
        self.descend(side, trails, end, arrive);
        if !stops.is_empty() {
            self.code.at(at_once);
            self.record_bar_before(side);
            self.code.jump(arrive, &[]);
        }
    }

    /// Where no stretch that takes it in has been recorded.
    fn record_bar_before(&mut self, side: Side) {
        if self.options.needs.drawdown && self.is_recorded_by_hold(Some(side)) {
            let (level, before) = (self.code.int(0), self.first_unrecorded(side));
            let close = self.block_extremes(CLOSES, level, before);
            let close = self.furthest(close, 1.0);
            let equity = self.frame.equity_at(self.code, close);
            self.record_equity(equity);
        }
    }

    /// Records the closes before `end`, whose extremes `find` gives.
    fn record_closes(
        &mut self,
        side: Side,
        end: Value,
        unclear: Block,
        find: impl FnOnce(&mut Self, Range<Value>) -> Extremes,
    ) {
        let (first, done) = (self.first_unrecorded(side), self.code.block());
        if !self.is_recorded_by_hold(Some(side)) {
            let any = self.code.int_below(first, end);
            self.code.require(any, done);
        }
        let closes = find(self, first..end);
        self.record_range(side, closes, unclear);
        self.code.jump(done, &[]);
        self.code.at(done);
    }

    /// If the closes might ruin the account, or their order might change its drawdown, it records nothing and goes
    /// to `unclear`.
    fn record_range(&mut self, side: Side, closes: Extremes, unclear: Block) {
        let closes = [-side.sign(), side.sign()].map(|direction| self.furthest(closes, direction));
        let [lowest, highest] = closes.map(|close| self.frame.equity_at(self.code, close));
        self.code.require_solvent(lowest, unclear);
        self.record_stretch(lowest, highest, Some(unclear));
    }

    fn trail_through(&mut self, side: Side, prices: Extremes) {
        let best = self.furthest(prices, side.sign());
        self.trail(side, best);
    }

    /// Passes ever smaller blocks before `end`, which stops just before a ruin, or gets past a new peak.
    fn descend(&mut self, side: Side, trails: bool, end: Value, arrive: Block) {
        let (bar, drawdown) = (self.frame.bar(self.code), self.options.needs.drawdown);
        let length = self.code.ins().isub(end, bar);
        self.code.require(length, arrive);
        let (top, (attempt, [level]), smaller) =
            (self.code.log2(length), self.code.block_with([I64]), self.code.cold_block());
        self.code.builder.set_cold_block(attempt);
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
            self.require_solvent_in(side, prices, smaller);
        }
        if trails {
            let prices = self.block_extremes(PRICES, level, bar);
            self.trail_through(side, prices);
        }
        self.jump_ahead(block_end, smaller);

        self.code.at(smaller);
        let next = self.code.ins().iadd_imm_s(level, -1);
        self.code.ins().brif(level, attempt, &[next.into()], arrive, &[]);
    }

    /// With only ruin to look for, the worst close of the whole chunk nearly always settles it, or else of 64 bars.
    fn hold_unless_ruined(&mut self, side: Side, gate: Gate, arrive: Block) {
        self.tables.close_bounds = true;
        let ahead = self.ahead(gate);
        let (closer, end) = (self.code.cold_block(), self.nearer(ahead));
        self.require_solvent_in(side, Extremes::Kept(self.frame.chunk, offset_of!(Chunk, close_bounds)), closer);
        self.take_signal(Some(side), ahead);
        self.jump_ahead(end, arrive);

        self.code.at(closer);
        let (bar, words) =
            (self.frame.bar(self.code), self.code.load(I64, self.frame.chunk, offset_of!(Chunk, word_bounds)));
        let (any, word) = (self.code.int_below(bar, end), self.code.ins().ushr_imm_u(bar, 6));
        self.code.require(any, arrive);
        let bounds = self.code.element(words, word, 16);
        self.require_solvent_in(side, Extremes::Kept(bounds, 0), arrive);
        let last = self.code.ins().bor_imm_u(bar, 63);
        let word_end = self.code.ins().iadd_imm_u(last, 1);
        let end = self.code.ins().umin(word_end, end);
        self.jump_ahead(end, arrive);
    }

    /// Equity moves one way with the price, in floating point too, so the worst price gives the lowest equity.
    fn require_solvent_in(&mut self, side: Side, prices: Extremes, otherwise: Block) {
        let worst = self.furthest(prices, -side.sign());
        let lowest = self.frame.equity_at(self.code, worst);
        self.code.require_solvent(lowest, otherwise);
    }
}
