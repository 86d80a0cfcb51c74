//! The loop over a group's quiet bars.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F64X2, I32, I64};
use cranelift_codegen::ir::{Block, Function, InstBuilder, Value};
use cranelift_codegen::isa::TargetFrontendConfig;

use super::vector::{Cursor, Pass, pack};
use crate::codegen::abi::{Group, ROW};
use crate::codegen::cranelift::code::{self, Code, float_condition};
use crate::codegen::cranelift::pairs::further;
use crate::compiled::CompiledVariant;
use crate::expr::{Binary, Expr, ExprId};
use crate::lanes::{LANES, LanePlan, THRESHOLDS};
use crate::step::Action;

/// A [`crate::codegen::abi::QuietFn`]. Compile it as it is written, with no optimiser, so that its loads fold.
pub fn quiet_bars(compiled: &CompiledVariant, plan: &LanePlan, target: TargetFrontendConfig) -> Function {
    code::function(target, |code, [group, from]| {
        let nearest = plan.watched.iter().map(|&index| (index, nearest_threshold(code, group, index))).collect();
        let (stop, [bar, due, before]) = code.block_with([I64; 3]);
        let quiet = QuietLoop { compiled, plan, group, nearest, stop };

        // Neighbours in a grid trade alike, so they are often all flat, and then there is less to do.
        let holding = quiet.lanes_in(code, 1..plan.predicates.len());
        let all_flat = code.block();
        code.require(holding, all_flat);
        quiet.emit(code, from, &plan.updates, plan.predicates.len());
        code.at(all_flat);
        quiet.emit(code, from, &plan.updates_while_flat, 1);

        code.at(stop);
        let before = code.ins().isub(before, group);
        for (value, field) in
            [(bar, offset_of!(Group, bar)), (due, offset_of!(Group, due)), (before, offset_of!(Group, before))]
        {
            code.store(value, group, field);
        }
        code.ins().return_(&[]);
    })
}

fn thresholds(code: &mut Code, group: Value, index: usize, pair: usize) -> Value {
    code.load(F64X2, group, offset_of!(Group, thresholds) + index * ROW + 16 * pair)
}

fn nearest_threshold(code: &mut Code, group: Value, index: usize) -> Value {
    let nearer = THRESHOLDS[index].1.opposite();
    let mut pairs: Vec<Value> = (0..LANES / 2).map(|pair| thresholds(code, group, index, pair)).collect();
    while pairs.len() > 1 {
        pairs = pairs.chunks(2).map(|two| further(code, nearer, two[0], two[1])).collect();
    }
    let [first, second] = [0, 1].map(|lane| code.ins().extractlane(pairs[0], lane));
    code.further(nearer, first, second)
}

struct QuietLoop<'a> {
    compiled: &'a CompiledVariant,
    plan: &'a LanePlan,
    group: Value,
    /// For each kind of threshold in use, the first that can be reached in any lane.
    nearest: Vec<(usize, Value)>,
    /// It takes the bar, the lanes that are due, and the address of the carried rows as they were before the bar.
    stop: Block,
}

impl QuietLoop<'_> {
    fn lanes_in(&self, code: &mut Code, modes: std::ops::Range<usize>) -> Value {
        let sets: Vec<Value> = modes.map(|mode| code.load(I64, self.group, Group::mode_offset(mode))).collect();
        sets.into_iter().reduce(|a, b| code.ins().bor(a, b)).unwrap_or_else(|| code.int(0))
    }

    /// The loop for lanes that are in the first so many modes, or restless.
    fn emit(&self, code: &mut Code, from: Value, updates: &[Action], modes: usize) {
        // The two copies of the carried rows change places on each bar, so that an event can start from the older.
        let older = code.load(I64, self.group, offset_of!(Group, before));
        let newer = code.ins().bxor_imm_u(older, (Group::CARRIED[0] ^ Group::CARRIED[1]) as i64);
        let [newer, older] = [newer, older].map(|offset| code.ins().iadd(self.group, offset));
        let (each_bar, [bar, before, after]) = code.block_with([I64; 3]);
        code.jump(each_bar, &[from, newer, older]);

        code.at(each_bar);
        let cursor = Cursor { compiled: self.compiled, plan: self.plan, group: self.group, bar, before, after };
        let due = self.evaluate(code, cursor, updates, modes);
        let (leave, last) = (code.cold_block(), code.load(I64, self.group, offset_of!(Group, last_bar)));
        code.leave_if(due, leave, &[]);
        let (more, next) = (code.int_below(bar, last), code.ins().iadd_imm_u(bar, 1));
        code.ins().brif(more, each_bar, &[next, after, before].map(Into::into), leave, &[]);
        code.at(leave);
        code.jump(self.stop, &[bar, due, before]);
    }

    /// Makes the bar's updates, and gives the lanes to which it may matter.
    fn evaluate(&self, code: &mut Code, cursor: Cursor, updates: &[Action], modes: usize) -> Value {
        let exprs = &self.compiled.exprs;
        let predicates =
            || self.plan.predicates[..modes].iter().enumerate().filter_map(|(mode, it)| Some((mode, it.as_ref()?)));
        let mut tests: Vec<ExprId> =
            predicates().map(|(_, it)| it.test).filter(|&test| !exprs[test].is_constant()).collect();
        tests.sort_unstable();
        tests.dedup();
        let (answers, total) = Pass::run(code, cursor, updates, &tests, &self.plan.speculated);

        let mut due = code.load(I64, self.group, offset_of!(Group, restless));
        for (mode, predicate) in predicates() {
            let in_mode = |code: &mut Code, lanes| {
                let set = self.lanes_in(code, mode..mode + 1);
                code.ins().band(lanes, set)
            };
            if let Ok(test) = tests.binary_search(&predicate.test) {
                let passed = in_mode(code, answers[test]);
                due = code.ins().bor(due, passed);
            }
            for &(signal, test) in &predicate.signals {
                let signalled = self.signal(code, cursor, signal);
                let signalled = in_mode(code, signalled);
                due = if exprs[test] == Expr::Truth(true) {
                    code.ins().bor(due, signalled)
                } else {
                    seldom(code, due, signalled, |code| self.test_signalled(code, cursor, test, signalled))
                };
            }
        }
        if let Some(total) = total {
            // One sum tells whether all of its terms are finite.
            let zero_or_na = code.ins().fsub(total, total);
            let is_na = code.ins().fcmp(FloatCC::Unordered, zero_or_na, zero_or_na);
            let is_any_na = code.ins().vhigh_bits(I32, is_na);
            due = seldom(code, due, is_any_na, |code| self.lanes_in(code, 0..modes));
        }
        for &(index, nearest) in &self.nearest {
            if modes > 1 || predicates().any(|(_, predicate)| !exprs[predicate.thresholds[index]].is_infinite()) {
                due = self.watch(code, cursor, index, nearest, due);
            }
        }
        due
    }

    /// The lanes in which a signal holds.
    fn signal(&self, code: &mut Code, cursor: Cursor, signal: ExprId) -> Value {
        match self.compiled.exprs[signal] {
            Expr::Bit(bit) => cursor.lanes_with(code, bit),
            Expr::Binary(op, a, b) => {
                let [a, b] = [a, b].map(|part| self.signal(code, cursor, part));
                if op == Binary::And { code.ins().band(a, b) } else { code.ins().bor(a, b) }
            }
            _ => unreachable!("a signal is made of bits"),
        }
    }

    fn test_signalled(&self, code: &mut Code, cursor: Cursor, test: ExprId, signalled: Value) -> Value {
        code.increment(self.group, offset_of!(Group, detours));
        let (answers, _) = Pass::run(code, cursor, &[], &[test], &[]);
        code.ins().band(answers[0], signalled)
    }

    /// Adds the lanes whose thresholds of one kind this bar reaches.
    fn watch(&self, code: &mut Code, cursor: Cursor, index: usize, nearest: Value, due: Value) -> Value {
        let (moving, direction) = THRESHOLDS[index];
        let (moving, reaches) = (cursor.common(code, moving), float_condition(direction.at_or_past()));
        let reaches_any = code.ins().fcmp(reaches, moving, nearest);
        seldom(code, due, reaches_any, |code| {
            let moving = code.ins().splat(F64X2, moving);
            let reached = (0..LANES / 2).map(|pair| {
                let thresholds = thresholds(code, self.group, index, pair);
                code.ins().fcmp(reaches, moving, thresholds)
            });
            let reached = reached.collect();
            pack(code, reached)
        })
    }
}

/// Adds to `due` the lanes that `find` gives, out of line, if the condition holds.
fn seldom(code: &mut Code, due: Value, condition: Value, find: impl FnOnce(&mut Code) -> Value) -> Value {
    let (aside, (join, [all])) = (code.cold_block(), code.block_with([I64]));
    code.ins().brif(condition, aside, &[], join, &[due.into()]);
    code.at(aside);
    let found = find(code);
    let more = code.ins().bor(due, found);
    code.jump(join, &[more]);
    code.at(join);
    all
}
