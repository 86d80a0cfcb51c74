//! Takes some of a group's accounts through one bar of the scalar step, and hands them back to their lanes.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, Function, InstBuilder, Value};
use cranelift_codegen::isa::TargetFrontendConfig;

use crate::codegen::abi::{Chunk, Group, ROW};
use crate::codegen::cranelift::code::{self, Code};
use crate::codegen::cranelift::trade::{Arguments, Emitter};
use crate::compiled::CompiledVariant;
use crate::expr::Expr;
use crate::lanes::{LanePlan, Predicate, THRESHOLDS};

/// A [`crate::codegen::abi::EventsFn`].
pub fn lane_events(compiled: &CompiledVariant, plan: &LanePlan, target: TargetFrontendConfig) -> Function {
    code::function(target, |code, [group, bar, due]| {
        let others = code.ins().bnot(due);
        for set in (0..compiled.machine.modes.len()).map(Group::mode_offset).chain([offset_of!(Group, restless)]) {
            let lanes = code.load(I64, group, set);
            let lanes = code.ins().band(lanes, others);
            code.store(lanes, group, set);
        }
        let (each, [left]) = code.block_with([I64]);
        code.jump(each, &[due]);

        code.at(each);
        let (number, negated) = (code.ins().ctz(left), code.ins().ineg(left));
        let lane = Lane { plan, group, words: code.element(group, number, 8), bit: code.ins().band(left, negated) };
        take_bar(code, compiled, lane, bar);
        let rest = code.ins().bxor(left, lane.bit);
        code.leave_if(rest, each, &[rest]);
        code.ins().return_(&[]);
    })
}

#[derive(Clone, Copy)]
struct Lane<'a> {
    plan: &'a LanePlan,
    group: Value,
    /// A row's offset from this address is the lane's own word of it.
    words: Value,
    bit: Value,
}

fn take_bar(code: &mut Code, compiled: &CompiledVariant, lane: Lane, bar: Value) {
    let rows =
        [offset_of!(Group, accounts), offset_of!(Group, slots), offset_of!(Group, inputs), offset_of!(Group, next_bar)];
    let [account, slots, inputs, from] = rows.map(|row| code.load(I64, lane.words, row));
    let (chunk, end) = (code.load(I64, lane.group, offset_of!(Group, chunk)), code.ins().iadd_imm_u(bar, 1));
    code.store(end, lane.words, offset_of!(Group, next_bar));
    let mut emitter = Emitter::new(code, compiled, Arguments { account, slots, chunk, inputs, from, end });
    lane.take_memory(&mut emitter, bar);

    let modes = &compiled.machine.modes;
    let resumes = emitter.block_for_each_mode();
    let starts = modes.iter().map(|mode| emitter.entry(mode.start)).collect();
    let exits = emitter.resume(&resumes, starts);
    for (index, (mode, predicate)) in modes.iter().zip(&lane.plan.predicates).enumerate() {
        emitter.storage.mode = mode;
        emitter.code.at(resumes[index]);
        if emitter.needs.drawdown && mode.side.is_some() && predicate.is_some() {
            emitter.record_until(bar);
        }
        emitter.jump_ahead(bar, exits.opened[index]);

        emitter.code.at(exits.closed[index]);
        emitter.finish_bar(Some(mode.equity));
        lane.hand_back(&mut emitter, index, predicate.as_ref(), bar);
        let index = emitter.code.int(index);
        emitter.code.jump(exits.suspend, &[index]);
    }
    // A ruined account's lane goes on with the others, but with the numbers of a spare one, which seldom
    // overflow. If they do, that costs only time.
    emitter.finish(&exits, |code| {
        for (offset, value) in Group::idle_rows(lane.plan) {
            let value = code.float(value);
            code.store(value, lane.words, offset);
        }
    });
}

impl Lane<'_> {
    /// If the lane has passed any bar since its last event, it has the newer values of the carried variables.
    fn take_memory(self, emitter: &mut Emitter, bar: Value) {
        let (done, has_passed) = (emitter.code.block(), emitter.code.int_below(emitter.storage.arguments.from, bar));
        emitter.code.require(has_passed, done);
        let before = emitter.code.load(I64, self.group, offset_of!(Group, before));
        let before = emitter.code.ins().iadd(self.words, before);
        for (index, &var) in self.plan.carried.iter().enumerate() {
            let value = emitter.code.load(F64, before, index * ROW);
            emitter.storage.write(emitter.code, var, value);
        }
        emitter.code.jump(done, &[]);
        emitter.code.at(done);
    }

    /// Fills the lane's rows and thresholds, and adds it to its mode's set or, if no bar is sure to be quiet, to the
    /// restless.
    fn hand_back(self, emitter: &mut Emitter, mode: usize, predicate: Option<&Predicate>, bar: Value) {
        for (index, &var) in self.plan.carried.iter().enumerate() {
            let value = emitter.storage.read(emitter.code, var);
            Group::CARRIED.into_iter().for_each(|copy| emitter.code.store(value, self.words, copy + index * ROW));
        }
        let (restless, done) = (emitter.code.cold_block(), emitter.code.block());
        if let Some(predicate) = predicate {
            for (index, &row) in self.plan.rows.iter().enumerate() {
                let mut value = emitter.evaluate(row);
                if emitter.code.type_of(value) != F64 {
                    value = emitter.code.ins().bmask(I64, value);
                }
                emitter.code.store(value, self.words, offset_of!(Group, rows) + index * ROW);
            }
            let solvent_until = self.rule_out_ruin(emitter, bar, restless);
            for index in self.plan.watched.iter().copied() {
                let mut threshold = emitter.evaluate(predicate.thresholds[index]);
                if THRESHOLDS[index].0 == Expr::Bar {
                    threshold = emitter.code.min(threshold, solvent_until);
                }
                emitter.code.store(threshold, self.words, offset_of!(Group, thresholds) + index * ROW);
            }
            emitter.require(self.plan.assumption, restless);
            self.join(emitter.code, Group::mode_offset(mode));
        }
        emitter.code.jump(if predicate.is_some() { done } else { restless }, &[]);
        emitter.code.at(restless);
        self.join(emitter.code, offset_of!(Group, restless));
        emitter.code.jump(done, &[]);
        emitter.code.at(done);
    }

    /// Gives the first bar, counted from the first of all, on which the account might be ruined. If that could be the
    /// next, it goes to `restless`.
    fn rule_out_ruin(self, emitter: &mut Emitter, bar: Value, restless: Block) -> Value {
        let never = emitter.code.float(f64::INFINITY);
        if emitter.mode().side.is_none() {
            let equity = emitter.evaluate(emitter.mode().equity);
            emitter.code.require_solvent(equity, restless);
            return never;
        }
        let (closer, (done, [first_in_doubt])) = (emitter.code.cold_block(), emitter.code.block_with([F64]));
        emitter.require_solvent_in_chunk(closer);
        emitter.code.jump(done, &[never]);
        emitter.code.at(closer);
        let word_end = emitter.require_solvent_in_word(bar, restless);
        let first = emitter.storage.of_chunk(emitter.code, offset_of!(Chunk, first_bar));
        let word_end = emitter.code.ins().iadd(first, word_end);
        let word_end = emitter.code.int_to_float(word_end);
        emitter.code.jump(done, &[word_end]);
        emitter.code.at(done);
        first_in_doubt
    }

    fn join(self, code: &mut Code, set: usize) {
        let lanes = code.load(I64, self.group, set);
        let lanes = code.ins().bor(lanes, self.bit);
        code.store(lanes, self.group, set);
    }
}
