//! Instruction selection: turns a body into two lists of steps on numbered values.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::assembler::{Address, CONSTANTS, Opcode, ROWS, STREAMS};
use crate::codegen::abi::{Stream, Vector};
use crate::expr::{Binary, Expr, ExprId, Unary};
use crate::ir::Comparison;
use crate::scan::{Body, Layout, Place};

pub(super) type Value = usize;

pub(super) enum Step {
    Broadcast(Value, usize),
    Compute(Value, Opcode, SmallVec<[Value; 3]>),
    Store(Address, Value),
    /// The inner loop reads this value of the outer one.
    Keep(Value),
}

impl Step {
    pub fn sources(&self) -> &[Value] {
        match self {
            Step::Broadcast(..) => &[],
            Step::Compute(_, _, sources) => sources,
            Step::Store(_, value) | Step::Keep(value) => std::slice::from_ref(value),
        }
    }

    fn result(&self) -> Option<Value> {
        match *self {
            Step::Broadcast(value, _) | Step::Compute(value, ..) => Some(value),
            Step::Store(..) | Step::Keep(_) => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Selection {
    /// What all lanes have in common is hoisted into the loop over the bars.
    pub for_each_bar: Vec<Step>,
    pub for_each_vector: Vec<Step>,
    pub jammed: usize,
    /// Whether those are all the vectors, so that there is no inner loop.
    pub is_whole: bool,
    pub constants: Vec<u64>,
    /// For each value, where it is in memory if no step makes it, and whether it is the same in every lane.
    pub homes: Vec<Option<Address>>,
    pub is_uniform: Vec<bool>,
}

const SIGN: u64 = 1 << 63;

impl Selection {
    /// The inner loop takes `jammed` vectors at once, with each step made for one after another.
    pub fn new(body: &Body, layout: &Layout, jammed: usize) -> Selection {
        let address = |place, vector: usize| match place {
            Place::Row(row) => {
                Some(Address { base: ROWS, offset: (vector * layout.rows.len() + row) * size_of::<Vector>() })
            }
            Place::Stream(stream) => {
                Some(Address { base: STREAMS, offset: (vector * layout.streams + stream) * size_of::<Stream>() })
            }
            Place::Common(_) => None,
        };
        let mut this = Selection { jammed, ..Selection::default() };
        let mut values = vec![FxHashMap::<ExprId, Value>::default(); jammed];
        for (id, is_uniform) in body.schedule() {
            for vector in 0..jammed {
                let value = match body.exprs[id] {
                    _ if is_uniform && vector > 0 => values[0][&id],
                    Expr::Number(bits) => this.constant(bits),
                    Expr::Truth(holds) => this.constant(if holds { u64::MAX } else { 0 }),
                    Expr::Var(var) => {
                        let value = this.value(address(body.places[var.0], vector), is_uniform);
                        if let Place::Common(common) = body.places[var.0] {
                            this.for_each_bar.push(Step::Broadcast(value, common));
                        }
                        value
                    }
                    expr => {
                        let (opcode, sources) = this.instruction(body, expr, &values[vector]);
                        let value = this.value(None, is_uniform);
                        let steps = if is_uniform { &mut this.for_each_bar } else { &mut this.for_each_vector };
                        steps.push(Step::Compute(value, opcode, sources));
                        value
                    }
                };
                values[vector].insert(id, value);
                // A result is stored at once, which frees its register.
                let places = body.updates.iter().filter(|it| it.1 == id).filter_map(|it| address(it.0, vector));
                this.for_each_vector.extend(places.map(|place| Step::Store(place, value)));
            }
        }
        this.drop_unread();
        this
    }

    fn value(&mut self, home: Option<Address>, is_uniform: bool) -> Value {
        self.homes.push(home);
        self.is_uniform.push(is_uniform);
        self.homes.len() - 1
    }

    fn constant(&mut self, bits: u64) -> Value {
        let offset = size_of::<Vector>() * crate::intern(&mut self.constants, bits);
        let home = Some(Address { base: CONSTANTS, offset });
        self.homes.iter().position(|known| *known == home).unwrap_or_else(|| self.value(home, true))
    }

    fn instruction(
        &mut self,
        body: &Body,
        expr: Expr,
        values: &FxHashMap<ExprId, Value>,
    ) -> (Opcode, SmallVec<[Value; 3]>) {
        let inverse = |id: ExprId| if let Expr::Unary(Unary::Not, x) = body.exprs[id] { Some(x) } else { None };
        let is_zero = |id: ExprId| matches!(body.exprs[id], Expr::Number(0) | Expr::Truth(false));
        let on = |opcode, operands: &[ExprId]| (opcode, operands.iter().map(|id| values[id]).collect());
        let mut masked = |opcode, x: ExprId, mask| (opcode, smallvec![values[&x], self.constant(mask)]);
        match expr {
            Expr::Unary(Unary::Negate, x) => masked(Opcode::XOR, x, SIGN),
            Expr::Unary(Unary::Abs, x) => masked(Opcode::AND, x, !SIGN),
            Expr::Unary(Unary::Not, x) => masked(Opcode::XOR, x, u64::MAX),
            Expr::Unary(Unary::Sqrt, x) => on(Opcode::SQRT, &[x]),
            Expr::Unary(Unary::Floor, x) => on(Opcode::FLOOR, &[x]),
            Expr::Unary(Unary::Ceil, x) => on(Opcode::CEIL, &[x]),
            Expr::Unary(Unary::Round, x) => on(Opcode::NEAREST, &[x]),
            Expr::Unary(Unary::IsNumber, x) => on(Opcode::ORDERED, &[x, x]),
            Expr::Binary(Binary::And, a, b) if let Some(a) = inverse(a) => on(Opcode::AND_NOT, &[a, b]),
            Expr::Binary(Binary::And, a, b) if let Some(b) = inverse(b) => on(Opcode::AND_NOT, &[b, a]),
            Expr::Binary(op, a, b) => on(binary(op), &[a, b]),
            Expr::Select { condition, then, otherwise, .. } => {
                let (condition, then, otherwise) =
                    inverse(condition).map_or((condition, then, otherwise), |opposite| (opposite, otherwise, then));
                if is_zero(otherwise) {
                    on(Opcode::AND, &[condition, then])
                } else if is_zero(then) {
                    on(Opcode::AND_NOT, &[condition, otherwise])
                } else {
                    on(Opcode::BLEND, &[otherwise, then, condition])
                }
            }
            _ => unreachable!("a scan has no {expr:?}"),
        }
    }

    /// Drops the inversions that were folded into their readers, and keeps what the inner loop reads of the outer.
    fn drop_unread(&mut self) {
        let mut is_read = vec![false; self.homes.len()];
        let sweep = |steps: &mut Vec<Step>, is_read: &mut [bool]| {
            steps.reverse();
            steps.retain(|step| {
                let is_needed = step.result().is_none_or(|value| is_read[value]);
                step.sources().iter().for_each(|&source| is_read[source] |= is_needed);
                is_needed
            });
            steps.reverse();
        };
        sweep(&mut self.for_each_vector, &mut is_read);
        let kept = |step: &Step| step.result().filter(|&value| is_read[value]).map(Step::Keep);
        let steps = std::mem::take(&mut self.for_each_bar).into_iter();
        self.for_each_bar = steps.flat_map(|step| [kept(&step), Some(step)].into_iter().rev().flatten()).collect();
        sweep(&mut self.for_each_bar, &mut is_read);
    }
}

fn binary(op: Binary) -> Opcode {
    match op {
        Binary::Add => Opcode::ADD,
        Binary::Subtract => Opcode::SUBTRACT,
        Binary::Multiply => Opcode::MULTIPLY,
        Binary::Divide => Opcode::DIVIDE,
        Binary::Min => Opcode::MIN,
        Binary::Max => Opcode::MAX,
        Binary::And => Opcode::AND,
        Binary::Or => Opcode::OR,
        Binary::Compare(Comparison::Less) => Opcode::LESS,
        Binary::Compare(Comparison::LessOrEqual) => Opcode::LESS_OR_EQUAL,
        Binary::Compare(Comparison::Greater) => Opcode::GREATER,
        Binary::Compare(Comparison::GreaterOrEqual) => Opcode::GREATER_OR_EQUAL,
        Binary::Compare(Comparison::Equal) => Opcode::EQUAL,
        Binary::Compare(Comparison::NotEqual) => Opcode::NOT_EQUAL,
        _ => unreachable!("a scan has no {op:?}"),
    }
}
