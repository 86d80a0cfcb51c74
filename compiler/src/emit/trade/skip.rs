//! Skipping the bars on which nothing can happen: no rule fires, no stop is touched, and the account is not ruined.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::frame::BALANCE;
use super::{Emitter, Input, Place, Stance};
use crate::arithmetic::RUIN;
use crate::emit::abi::{AccountState, Chunk, Mask, TABLE_LEVELS, TABLE_STRIDE, WORDS, retreat_index};
use crate::emit::code::intern;
use crate::emit::slots::Slot;
use crate::ir::{Side, StopKind};
use crate::plan::Gate;

impl Emitter<'_, '_> {
    pub(super) fn skip(&mut self, stance: Stance) {
        let gate = Gate::of(self.variant, stance);
        if gate != Gate::Always {
            let (event, arrive) = (self.next_event(gate), self.code.block());
            match stance {
                Some(side) => self.hold(side, event, arrive),
                None => {
                    let balance = self.frame.get(self.code, F64, BALANCE);
                    let ruined = self.code.test(FloatCC::LessThanOrEqual, balance, RUIN);
                    self.code.leave_if(ruined, arrive, &[]);
                    self.jump_ahead(event, arrive);
                }
            }
            self.code.at(arrive);
        }
        self.go_or_suspend(Place::Bar(stance), Place::Skip(stance));
    }

    fn jump_ahead(&mut self, bar: Value, then: Block) {
        self.frame.move_to(self.code, bar);
        self.code.jump(then, &[]);
    }

    /// The first bar from this one on that the gate lets through, or the end. It is found without a branch.
    fn next_event(&mut self, gate: Gate) -> Value {
        let (bar, mut limit) = (self.frame.bar(self.code), self.frame.end);
        if self.options.closes_out {
            let closing = self.frame.get(self.code, I64, offset_of!(AccountState, closing_bar));
            let first = self.code.load(I64, self.frame.chunk, offset_of!(Chunk, first_bar));
            let closing = self.code.ins().isub(closing, first);
            let closing = self.code.ins().umax(closing, bar);
            limit = self.code.ins().umin(closing, limit);
        }
        if gate == Gate::Never {
            return limit;
        }
        let mask = self.frame.input(self.code, Input::Gate(gate));
        let code = &mut *self.code;
        let index = code.ins().ushr_imm_u(bar, 6);
        let word = code.load_element(I64, mask, index);
        let rest = code.ins().ushr(word, bar);
        let gap = code.ins().ctz(rest);
        let in_this_word = code.ins().iadd(bar, gap);

        let occupied = code.load(I64, mask, offset_of!(Mask, occupied));
        let occupied = code.ins().ushr_imm_u(occupied, 1);
        let later = code.ins().ushr(occupied, index);
        let (empty_words, after, last) = (code.ins().ctz(later), code.ins().iadd_imm_u(index, 1), code.int(WORDS));
        let index = code.ins().iadd(after, empty_words);
        let index = code.ins().umin(index, last);
        let (word, start) = (code.load_element(I64, mask, index), code.ins().ishl_imm_u(index, 6));
        let gap = code.ins().ctz(word);
        let in_a_later_word = code.ins().iadd(start, gap);

        let event = code.ins().select(rest, in_this_word, in_a_later_word);
        code.ins().umin(event, limit)
    }

    /// Holds the position towards `event` for as long as that is known to be quiet, and then goes to `arrive`.
    fn hold(&mut self, side: Side, event: Value, arrive: Block) {
        let has_stops = self.stops_of(side).into_iter().any(|(_, stop)| !self.moves(stop));
        if !has_stops && !self.options.needs.drawdown {
            return self.hold_unless_ruined(side, event, arrive);
        }
        let bar = self.frame.bar(self.code);
        let (length, longest) = (self.code.ins().isub(event, bar), self.code.int((1 << TABLE_LEVELS) - 1));
        self.code.require(length, arrive);
        let length = self.code.ins().umin(length, longest);
        let (end, zeros) = (self.code.ins().iadd(bar, length), self.code.ins().clz(length));
        let (level, one) = (self.code.ins().bxor_imm_u(zeros, 63), self.code.int(1));
        let span = self.code.ins().ishl(one, level);
        let (second, unclear) = (self.code.ins().isub(end, span), self.code.block());
        self.pass_blocks(side, level, &[bar, second], unclear);
        self.jump_ahead(end, arrive);

        // Something may happen on the way. Passing ever smaller blocks leaves the loop just before it.
        let ((descend, [step]), smaller) = (self.code.block_with([I64]), self.code.block());
        self.code.at(unclear);
        self.code.jump(descend, &[level]);
        self.code.at(descend);
        let (bar, span) = (self.frame.bar(self.code), self.code.ins().ishl(one, step));
        let block_end = self.code.ins().iadd(bar, span);
        let fits = self.code.ins().icmp(IntCC::UnsignedLessThanOrEqual, block_end, end);
        self.code.require(fits, smaller);
        self.pass_blocks(side, step, &[bar], smaller);
        self.jump_ahead(block_end, smaller);
        self.code.at(smaller);
        let next = self.code.ins().iadd_imm_s(step, -1);
        self.code.ins().brif(step, descend, &[next.into()], arrive, &[]);
    }

    /// With only ruin to look for, the worst close of the whole chunk nearly always settles it, or else of 64 bars.
    fn hold_unless_ruined(&mut self, side: Side, event: Value, arrive: Block) {
        self.tables.close_bounds = true;
        let bounds = self.code.ins().iadd_imm_u(self.frame.chunk, offset_of!(Chunk, close_bounds) as i64);
        let (worst, closer) = (self.bound(bounds, -side.sign()), self.code.block());
        self.require_solvent(worst, closer);
        self.jump_ahead(event, arrive);

        self.code.at(closer);
        self.code.builder.set_cold_block(closer);
        let (bar, words) =
            (self.frame.bar(self.code), self.code.load(I64, self.frame.chunk, offset_of!(Chunk, word_bounds)));
        let (any, word) = (self.code.int_below(bar, event), self.code.ins().ushr_imm_u(bar, 6));
        self.code.require(any, arrive);
        let bounds = self.code.element(words, word, 16);
        let worst = self.bound(bounds, -side.sign());
        self.require_solvent(worst, arrive);
        let last = self.code.ins().bor_imm_u(bar, 63);
        let word_end = self.code.ins().iadd_imm_u(last, 1);
        let end = self.code.ins().umin(word_end, event);
        self.jump_ahead(end, arrive);
    }

    /// Equity moves one way with the price, in floating point too, so the worst price gives the lowest equity.
    fn require_solvent(&mut self, worst_price: Value, otherwise: Block) -> Value {
        let lowest = self.frame.equity_at(self.code, worst_price);
        let solvent = self.code.test(FloatCC::GreaterThan, lowest, RUIN);
        self.code.require(solvent, otherwise);
        lowest
    }

    /// The furthest price in `direction`, from a pair `[lowest, -highest]`.
    fn bound(&mut self, pair: Value, direction: f64) -> Value {
        if direction < 0.0 {
            return self.code.load(F64, pair, 0);
        }
        let negated = self.code.load(F64, pair, 8);
        self.code.ins().fneg(negated)
    }

    /// The furthest price in `direction` in each of a range table's entries.
    fn bounds(&mut self, table: usize, entries: &[Value], direction: f64) -> Vec<Value> {
        let table = self.code.load(I64, self.frame.chunk, table);
        let bound = |&entry: &Value| {
            let pair = self.code.element(table, entry, 16);
            self.bound(pair, direction)
        };
        entries.iter().map(bound).collect()
    }

    fn furthest(&mut self, prices: &[Value], direction: f64) -> Value {
        let side = if direction > 0.0 { Side::Long } else { Side::Short };
        prices[1..].iter().fold(prices[0], |furthest, &price| self.better(side, furthest, price))
    }

    /// Passes the bars of the blocks of `2^level` bars at `starts`, which are in order and may overlap.
    /// If anything might happen on them, it changes nothing and goes to `unclear`.
    fn pass_blocks(&mut self, side: Side, level: Value, starts: &[Value], unclear: Block) {
        let row = self.code.ins().imul_imm_u(level, TABLE_STRIDE as i64);
        let entries: Vec<Value> = starts.iter().map(|&start| self.code.ins().iadd(row, start)).collect();
        let (up, down) = (side.sign(), -side.sign());
        let stops: Vec<_> = self.stops_of(side).into_iter().filter(|&(_, stop)| !self.moves(stop)).collect();
        let (mut new_best, mut worst_price) = (None, None);
        if !stops.is_empty() {
            self.tables.price = true;
            let [bests, worsts] = [up, down].map(|way| self.bounds(offset_of!(Chunk, price_table), &entries, way));
            let (best, worst) = (self.furthest(&bests, up), self.furthest(&worsts, down));
            for &(index, stop) in &stops {
                let level = self.level(index, stop);
                self.leave_if_near(if stop.direction() == up { best } else { worst }, stop.direction(), level, unclear);
                if stop.kind != StopKind::Trailing {
                    continue;
                }
                // That was the level so far. It also rises inside each block, and from one block to the next.
                intern(&mut self.tables.retreats, (side, stop.measure));
                let table = offset_of!(Chunk, retreat_tables) + 8 * retreat_index(side, stop.measure);
                let (table, distance) =
                    (self.code.load(I64, self.frame.chunk, table), self.frame.slot(self.code, F64, Slot::Stop(index)));
                for &entry in &entries {
                    let retreat = self.code.load_element(F64, table, entry);
                    let reaches = self.code.ins().fcmp(FloatCC::GreaterThanOrEqual, retreat, distance);
                    self.code.leave_if(reaches, unclear, &[]);
                }
                for (&earlier_best, &later_worst) in bests.iter().zip(&worsts[1..]) {
                    let level = self.level_from(stop, earlier_best, distance);
                    self.leave_if_near(later_worst, down, level, unclear);
                }
                let so_far = self.frame.slot(self.code, F64, Slot::Best);
                new_best = Some(self.better(side, best, so_far));
            }
            worst_price = Some(worst);
        }
        match worst_price.filter(|_| !self.options.needs.drawdown) {
            Some(worst) => _ = self.require_solvent(worst, unclear),
            None => self.record_closes(side, &entries, unclear),
        }
        if let Some(best) = new_best {
            self.frame.set_slot(self.code, Slot::Best, best);
        }
    }

    fn record_closes(&mut self, side: Side, entries: &[Value], unclear: Block) {
        self.tables.close = true;
        let [best, worst] = [side.sign(), -side.sign()].map(|direction| {
            let closes = self.bounds(offset_of!(Chunk, close_table), entries, direction);
            self.furthest(&closes, direction)
        });
        let (lowest, highest) = (self.require_solvent(worst, unclear), self.frame.equity_at(self.code, best));
        self.record_stretch(lowest, highest, Some(unclear));
    }
}
