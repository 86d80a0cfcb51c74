//! Skipping the bars on which nothing can happen: no rule fires, no stop is touched, and the account is not ruined.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::frame::BALANCE;
use super::{Emitter, Input, Place, Stance};
use crate::arithmetic::RUIN;
use crate::emit::abi::{AccountState, Chunk, Mask, TABLE_LEVELS, TABLE_STRIDE, TOUCHES, Touch, WORDS};
use crate::emit::code::search_signature;
use crate::emit::slots::Slot;
use crate::ir::{Measure, Side, Stop, StopKind};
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
                    let ruined = self.code.test(FloatCC::UnorderedOrLessThanOrEqual, balance, RUIN);
                    self.code.leave_if(ruined, arrive, &[]);
                    self.wait(event, arrive);
                }
            }
            self.code.at(arrive);
        }
        self.go_or_suspend(Place::Bar(stance), Place::Skip(stance));
    }

    /// Stays flat up to `event`. Only the account's memory needs the bars in between.
    fn wait(&mut self, event: Value, arrive: Block) {
        if self.variant.account_memories().is_empty() {
            return self.jump_ahead(event, arrive);
        }
        let (bar, next_bar) = (self.frame.bar(self.code), self.code.block());
        let any = self.code.int_below(bar, event);
        self.code.branch(any, next_bar, arrive);
        self.code.at(next_bar);
        self.remember(None);
        let bar = self.frame.bar(self.code);
        let next = self.code.ins().iadd_imm_u(bar, 1);
        self.frame.move_to(self.code, next);
        let more = self.code.int_below(next, event);
        self.code.branch(more, next_bar, arrive);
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
        let stops: Vec<_> = self.stops_of(side).into_iter().filter(|&(_, stop)| !self.moves(stop)).collect();
        if stops.is_empty() && !self.options.needs.drawdown {
            return self.hold_unless_ruined(side, event, arrive);
        }
        let bar = self.frame.bar(self.code);
        let (length, longest) = (self.code.ins().isub(event, bar), self.code.int((1 << TABLE_LEVELS) - 1));
        self.code.require(length, arrive);
        let mut length = self.code.ins().umin(length, longest);
        let mut end = self.code.ins().iadd(bar, length);
        if !stops.is_empty() {
            for &(index, stop) in &stops {
                let touch = self.first_touch(index, stop, length);
                end = self.code.ins().umin(end, touch);
            }
            length = self.code.ins().isub(end, bar);
            self.code.require(length, arrive);
        }
        let trails = stops.iter().any(|(_, stop)| stop.kind == StopKind::Trailing);
        if !trails && !self.options.needs.drawdown {
            return self.hold_unless_ruined(side, end, arrive);
        }

        // Two blocks of a power of two cover any stretch.
        let zeros = self.code.ins().clz(length);
        let (level, one) = (self.code.ins().bxor_imm_u(zeros, 63), self.code.int(1));
        let span = self.code.ins().ishl(one, level);
        let (second, unclear) = (self.code.ins().isub(end, span), self.code.block());
        self.pass_blocks(side, trails, level, &[bar, second], unclear);
        self.jump_ahead(end, arrive);

        // Passing ever smaller blocks ends just before a ruin, or gets past a new peak.
        let ((descend, [step]), smaller) = (self.code.block_with([I64]), self.code.block());
        self.code.at(unclear);
        self.code.jump(descend, &[level]);
        self.code.at(descend);
        let (bar, span) = (self.frame.bar(self.code), self.code.ins().ishl(one, step));
        let block_end = self.code.ins().iadd(bar, span);
        let fits = self.code.ins().icmp(IntCC::UnsignedLessThanOrEqual, block_end, end);
        self.code.require(fits, smaller);
        self.pass_blocks(side, trails, step, &[bar], smaller);
        self.jump_ahead(block_end, smaller);
        self.code.at(smaller);
        let next = self.code.ins().iadd_imm_s(step, -1);
        self.code.ins().brif(step, descend, &[next.into()], arrive, &[]);
    }

    /// The first of the next `length` bars on which the stop may be touched, or their end.
    fn first_touch(&mut self, index: usize, stop: Stop, length: Value) -> Value {
        self.tables.price = true;
        let trails = stop.kind == StopKind::Trailing;
        let flags = [
            (stop.direction() > 0.0, Touch::ABOVE),
            (trails, Touch::TRAILS),
            (trails && stop.measure == Measure::Points, Touch::IN_POINTS),
        ];
        let flags: u64 = flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).sum();
        let bar = self.frame.bar_index(self.code);
        let [bar, length] = [(bar, Touch::BAR_SHIFT), (length, Touch::LENGTH_SHIFT)]
            .map(|(x, shift)| self.code.ins().ishl_imm_u(x, i64::from(shift)));
        let question = self.code.ins().iadd(bar, length);
        let mut key = vec![(offset_of!(Touch, question), self.code.ins().iadd_imm_u(question, flags as i64))];
        let kept = self.frame.slot(self.code, I64, Slot::Stop(index));
        if trails {
            key.extend([
                (offset_of!(Touch, price), self.frame.slot(self.code, I64, Slot::Best)),
                (offset_of!(Touch, distance), kept),
            ]);
        } else {
            key.push((offset_of!(Touch, price), kept));
        }

        let code = &mut *self.code;
        let mixed = code.ins().bxor(key[0].1, kept);
        let hash = code.ins().imul_imm_s(mixed, 0x9e37_79b9_7f4a_7c15_u64 as i64);
        let (slot, touches) = (
            code.ins().ushr_imm_u(hash, i64::from(64 - TOUCHES.ilog2())),
            code.load(I64, self.frame.chunk, offset_of!(Chunk, touches)),
        );
        let (touch, new, answered) = (code.element(touches, slot, size_of::<Touch>()), code.block(), code.block());
        for &(field, value) in &key {
            let asked = code.load(I64, touch, field);
            let same = code.ins().icmp(IntCC::Equal, asked, value);
            code.require(same, new);
        }
        code.jump(answered, &[]);

        code.at(new);
        code.builder.set_cold_block(new);
        key.iter().for_each(|&(field, value)| code.store(value, touch, field));
        let signature = code.builder.import_signature(search_signature());
        let search = code.load(I64, self.frame.chunk, offset_of!(Chunk, search));
        code.ins().call_indirect(signature, search, &[self.frame.chunk, touch]);
        code.jump(answered, &[]);
        code.at(answered);
        code.load(I64, touch, offset_of!(Touch, answer))
    }

    /// With only ruin to look for, the worst close of the whole chunk nearly always settles it, or else of 64 bars.
    fn hold_unless_ruined(&mut self, side: Side, event: Value, arrive: Block) {
        self.tables.close_bounds = true;
        let bounds = self.code.ins().iadd_imm_u(self.frame.chunk, offset_of!(Chunk, close_bounds) as i64);
        let (worst, closer) = (self.bound(&[bounds], -side.sign()), self.code.block());
        self.require_solvent(worst, closer);
        self.jump_ahead(event, arrive);

        self.code.at(closer);
        self.code.builder.set_cold_block(closer);
        let (bar, words) =
            (self.frame.bar(self.code), self.code.load(I64, self.frame.chunk, offset_of!(Chunk, word_bounds)));
        let (any, word) = (self.code.int_below(bar, event), self.code.ins().ushr_imm_u(bar, 6));
        self.code.require(any, arrive);
        let bounds = self.code.element(words, word, 16);
        let worst = self.bound(&[bounds], -side.sign());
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

    /// The furthest price in `direction`, from pairs `[lowest, -highest]`.
    fn bound(&mut self, pairs: &[Value], direction: f64) -> Value {
        let offset = if direction < 0.0 { 0 } else { 8 };
        let first = self.code.load(F64, pairs[0], offset);
        let least = pairs[1..].iter().fold(first, |least, &pair| {
            let next = self.code.load(F64, pair, offset);
            self.code.min(least, next)
        });
        if direction < 0.0 { least } else { self.code.ins().fneg(least) }
    }

    /// Passes the bars of the blocks of `2^level` bars at `starts`, on which no stop is touched. If they might ruin
    /// the account, or their order might change its drawdown, it changes nothing and goes to `unclear`.
    fn pass_blocks(&mut self, side: Side, trails: bool, level: Value, starts: &[Value], unclear: Block) {
        let row = self.code.ins().imul_imm_u(level, TABLE_STRIDE as i64);
        let entries: Vec<Value> = starts.iter().map(|&start| self.code.ins().iadd(row, start)).collect();
        let furthest = |this: &mut Self, table: usize, direction: f64| {
            let table = this.code.load(I64, this.frame.chunk, table);
            let pairs: Vec<Value> = entries.iter().map(|&entry| this.code.element(table, entry, 16)).collect();
            this.bound(&pairs, direction)
        };
        let (closes, prices) = (offset_of!(Chunk, close_table), offset_of!(Chunk, price_table));
        if self.options.needs.drawdown {
            self.tables.close = true;
            let [best, worst] = [side.sign(), -side.sign()].map(|direction| furthest(self, closes, direction));
            let (lowest, highest) = (self.require_solvent(worst, unclear), self.frame.equity_at(self.code, best));
            self.record_stretch(lowest, highest, Some(unclear));
        } else {
            let worst = furthest(self, prices, -side.sign());
            self.require_solvent(worst, unclear);
        }
        if trails {
            let best = furthest(self, prices, side.sign());
            self.trail(side, best);
        }
    }
}
