//! A cycle of series that read their own past, as one loop over the bars.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Function, InstBuilder, Value};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_frontend::Variable;

use super::abi::Helpers;
use super::code::{self, Code, intern};
use super::expression::{Leaves, Values};
use super::slots::{Slot, Slots};
use crate::analysis::Cycle;
use crate::ir::{NodeId, Op, Program, Stage, WindowKind};

/// An [`super::abi::RecurrenceFn`], and what it must be given.
#[derive(Debug)]
pub struct RecurrenceCode {
    pub function: Function,
    pub slots: Slots,
    pub operands: Vec<Operand>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    /// The first new value of a series outside the cycle.
    Read(NodeId),
    /// Where a stored member's first new value goes. Its past lies before that, `na` before the first bar.
    Write(NodeId),
    /// The runtime's object for a window, or a smoothing, inside the cycle.
    Window {
        kind: WindowKind,
        length: NodeId,
    },
    Smoother {
        node: NodeId,
        length: NodeId,
        rate: NodeId,
    },
}

struct Frame<'a> {
    program: &'a Program,
    cycle: &'a Cycle,
    slots: Slots,
    operands: Vec<Operand>,
    slot_base: Value,
    operand_base: Value,
    helpers: Value,
    index: Value,
}

impl Frame<'_> {
    fn operand(&mut self, code: &mut Code, operand: Operand) -> Value {
        code.load(I64, self.operand_base, 8 * intern(&mut self.operands, operand))
    }

    /// The address of a stored member's value on this bar.
    fn current(&mut self, code: &mut Code, id: NodeId) -> Value {
        let values = self.operand(code, Operand::Write(id));
        code.element(values, self.index, 8)
    }
}

impl Leaves for Frame<'_> {
    fn number(&mut self, code: &mut Code, id: NodeId) -> Option<Value> {
        if self.program.node(id).stage == Stage::Param {
            Some(code.load(F64, self.slot_base, self.slots.offset(Slot::Scalar(id))))
        } else if self.cycle.contains(id) {
            None
        } else {
            let values = self.operand(code, Operand::Read(id));
            Some(code.load_element(F64, values, self.index))
        }
    }

    fn truth(&mut self, code: &mut Code, id: NodeId, wanted: bool) -> Option<Value> {
        let value = self.number(code, id)?;
        Some(code.is_truth(value, wanted))
    }

    fn helpers(&mut self, _: &mut Code) -> Value {
        self.helpers
    }
}

impl RecurrenceCode {
    pub fn emit(program: &Program, cycle: &Cycle, target: TargetFrontendConfig) -> RecurrenceCode {
        let (function, (slots, operands)) =
            code::function(target, |code, [slot_base, operand_base, helpers, count]| {
                let (slots, operands, index) = (Slots::default(), Vec::new(), code.int(0));
                let mut frame = Frame { program, cycle, slots, operands, slot_base, operand_base, helpers, index };
                let carried = carry_lags_of_one(code, &mut frame);

                let (body, [index]) = code.block_with([I64]);
                code.jump(body, &[frame.index]);
                code.at(body);
                frame.index = index;
                advance(code, &mut frame, &carried);
                let next = code.ins().iadd_imm_u(index, 1);
                let more = code.int_below(next, count);
                code.leave_if(more, body, &[next]);
                code.ins().return_(&[]);
                (frame.slots, frame.operands)
            });
        RecurrenceCode { function, slots, operands }
    }
}

/// A lag of 1 is kept in a register, since a trip through memory would lengthen every step of the chain.
struct Carried {
    lag: NodeId,
    x: NodeId,
    variable: Variable,
}

fn carry_lags_of_one(code: &mut Code, frame: &mut Frame) -> Vec<Carried> {
    let mut carried = Vec::new();
    for &lag in &frame.cycle.members {
        if let Op::Lag { x, bars } = frame.program.node(lag).op
            && frame.program.node(bars).op == Op::Literal(1.0)
        {
            let first = frame.current(code, x);
            let before = code.ins().iadd_imm_s(first, -8);
            let (variable, value) = (code.builder.declare_var(F64), code.load(F64, before, 0));
            code.builder.def_var(variable, value);
            carried.push(Carried { lag, x, variable });
        }
    }
    carried
}

fn advance(code: &mut Code, frame: &mut Frame, carried: &[Carried]) {
    let mut values = Values::new(frame.program);
    for &id in &frame.cycle.members {
        let op = frame.program.node(id).op;
        if let Some(carried) = carried.iter().find(|carried| carried.lag == id) {
            values.define(id, code.builder.use_var(carried.variable));
        } else if let Op::Lag { x, bars } = op {
            let bars = code.load(I64, frame.slot_base, frame.slots.offset(Slot::Bars(bars)));
            let (current, back) = (frame.current(code, x), code.ins().ineg(bars));
            values.define(id, code.load_element(F64, current, back));
        } else if let Op::Window { kind, x, length } = op {
            let arguments = [frame.operand(code, Operand::Window { kind, length }), frame.current(code, x)];
            values.define(id, code.call(frame.helpers, offset_of!(Helpers, window), &arguments, &[F64])[0]);
        } else if let Op::Smooth { x, length, rate } = op {
            let arguments =
                [frame.operand(code, Operand::Smoother { node: id, length, rate }), values.number(code, frame, x)];
            values.define(id, code.call(frame.helpers, offset_of!(Helpers, smooth), &arguments, &[F64])[0]);
        }
        if frame.cycle.stored.contains(&id) {
            let (value, address) = (values.number(code, frame, id), frame.current(code, id));
            code.store(value, address, 0);
        }
    }
    for carried in carried {
        let value = values.number(code, frame, carried.x);
        code.builder.def_var(carried.variable, value);
    }
}
