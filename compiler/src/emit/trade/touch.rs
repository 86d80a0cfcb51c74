//! The first bar on which a stop may be touched. The loop takes that bar in full, so an early one costs only time.

use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, Function, InstBuilder, Value};
use cranelift_codegen::isa::TargetFrontendConfig;

use super::Emitter;
use super::extremes::{Extremes, PRICES};
use super::outlook::View;
use super::skip::Ahead;
use crate::emit::abi::{Chunk, Helpers, TOUCHES, Touch};
use crate::emit::code::{self, search_signature};
use crate::emit::slots::Slot;
use crate::ir::{Measure, Stop, StopKind};

/// The code of [`Chunk::search`].
pub fn search_trampoline(target: TargetFrontendConfig) -> Function {
    let (mut function, ()) = code::function(target, |code, [chunk, touch]| {
        let helpers = code.load(I64, chunk, offset_of!(Chunk, helpers));
        code.call(helpers, offset_of!(Helpers, search), &[chunk, touch], &[]);
        code.ins().return_(&[]);
    });
    function.signature = search_signature();
    function
}

impl Emitter<'_, '_> {
    /// Cuts the view short at the first of its `bars` that may touch the stop. Where that is plainly the current bar, it
    /// may go to `at_once` instead.
    pub(super) fn until_touch(
        &mut self,
        (index, stop): (usize, Stop),
        bars: Range<Value>,
        view: View,
        at_once: Block,
    ) -> View {
        let (reach, level) = (self.furthest(view.reach, stop.direction()), self.nearest_level(index, stop, view.reach));
        let out_of_reach = self.falls_short(reach, stop.direction(), level);
        let (done, [limit, end, low, high]) = self.code.block_with([I64, I64, F64, F64]);
        self.code.leave_if(out_of_reach, done, &[view.ahead.limit, view.end, view.closes[0], view.closes[1]]);

        // Both passages start here, so the shorter has the narrower range.
        let touch = self.search((index, stop), bars, at_once);
        let (found, closes) = self.passage(touch, offset_of!(Touch, answer));
        let [nearer, shorter] = [view.ahead.limit, view.end].map(|bar| self.code.ins().umin(bar, found));
        let narrower = [self.code.max(view.closes[0], closes[0]), self.code.min(view.closes[1], closes[1])];
        self.code.jump(done, &[nearer, shorter, narrower[0], narrower[1]]);
        self.code.at(done);
        View { ahead: Ahead { limit, ..view.ahead }, end, closes: [low, high], ..view }
    }

    /// Whether a price that moves in `direction` stops before the level, or that is `na`. There is no tie rule.
    fn falls_short(&mut self, price: Value, direction: f64, level: Value) -> Value {
        let (low, high) = if direction > 0.0 { (price, level) } else { (level, price) };
        self.code.ins().fcmp(FloatCC::UnorderedOrLessThan, low, high)
    }

    /// The closest that the stop's level can come to the prices. A level that overflows is further than any price.
    fn nearest_level(&mut self, index: usize, stop: Stop, prices: Extremes) -> Value {
        if stop.kind != StopKind::Trailing {
            return self.frame.slot(self.code, F64, Slot::Stop(index));
        }
        let [distance, best] = [Slot::Stop(index), Slot::Best].map(|slot| self.frame.slot(self.code, F64, slot));
        let furthest = self.furthest(prices, stop.side.sign());
        let last_best = self.better(stop.side, furthest, best);
        if stop.measure == Measure::Points {
            return self.level_from(stop, last_best, distance);
        }
        // Over 100%, a better price can give a worse level. At 100% it cannot, and that level is the nearer.
        let whole = self.code.float(1.0);
        let share = self.code.min(whole, distance);
        self.level_from(stop, last_best, share)
    }

    /// The address of a [`Touch`] that has the answer.
    fn search(&mut self, (index, stop): (usize, Stop), bars: Range<Value>, at_once: Block) -> Value {
        let trails = stop.kind == StopKind::Trailing;
        let flags = [
            (stop.direction() > 0.0, Touch::ABOVE),
            (trails, Touch::TRAILS),
            (trails && stop.measure == Measure::Points, Touch::IN_POINTS),
        ];
        let flags: u64 = flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).sum();
        let stamp = self.code.load(I64, self.frame.chunk, offset_of!(Chunk, stamp));
        let question = self.code.question(stamp, bars.clone());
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
        let (touch, new, answered) = (code.element(touches, slot, size_of::<Touch>()), code.cold_block(), code.block());
        for &(field, value) in &key {
            let asked = code.load(I64, touch, field);
            let same = code.ins().icmp(IntCC::Equal, value, asked);
            code.require(same, new);
        }
        code.jump(answered, &[]);

        code.at(new);
        // A tight stop is mostly touched on the first bar, which is far cheaper to take in full than to search from.
        // That bar may be the one after the chunk, which the table has and the columns do not.
        let single = self.code.int(0);
        let first = self.block_extremes(PRICES, single, bars.start);
        let (price, level) = (self.furthest(first, stop.direction()), self.level(index, stop));
        let untouched = self.falls_short(price, stop.direction(), level);
        let code = &mut *self.code;
        code.require(untouched, at_once);
        key.iter().for_each(|&(field, value)| code.store(value, touch, field));
        let signature = code.builder.import_signature(search_signature());
        let search = code.load(I64, self.frame.chunk, offset_of!(Chunk, search));
        code.ins().call_indirect(signature, search, &[self.frame.chunk, touch]);
        let end = code.load(I64, touch, offset_of!(Touch, answer.end));
        self.keep_closes(stop.side, end, touch, offset_of!(Touch, answer.closes));
        self.code.jump(answered, &[]);
        self.code.at(answered);
        touch
    }
}
