//! Pointwise expressions, one bar at a time.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::F64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use rustc_hash::FxHashMap;

use super::abi::Helpers;
use super::code::Code;
use crate::arithmetic::NA;
use crate::descend;
use crate::ir::{Account, Binary, Comparison, NodeId, Op, Program, Unary};

/// Gives the values that an expression starts from. `None` has a pointwise node worked out from its operands.
pub(super) trait Leaves {
    fn number(&mut self, code: &mut Code, id: NodeId) -> Option<Value>;

    /// Whether the condition is known to be `wanted`.
    fn truth(&mut self, code: &mut Code, id: NodeId, wanted: bool) -> Option<Value>;

    fn helpers(&mut self, code: &mut Code) -> Value;
}

/// The values worked out so far. They serve only in blocks that the blocks which made them dominate.
#[derive(Clone)]
pub(super) struct Values<'a> {
    program: &'a Program,
    numbers: FxHashMap<NodeId, Value>,
    checked: FxHashMap<NodeId, Value>,
    truths: FxHashMap<(NodeId, bool), Value>,
}

/// How deep `and` and `or` become branches. Each branch works out its operands again, so this bounds the code.
const BRANCH_DEPTH: usize = 5;

impl<'a> Values<'a> {
    pub fn new(program: &'a Program) -> Values<'a> {
        Values { program, numbers: FxHashMap::default(), checked: FxHashMap::default(), truths: FxHashMap::default() }
    }

    pub fn define(&mut self, id: NodeId, value: Value) {
        self.numbers.insert(id, value);
    }

    pub fn number(&mut self, code: &mut Code, leaves: &mut dyn Leaves, id: NodeId) -> Value {
        let value = self.unchecked(code, leaves, id);
        if !may_overflow(self.program.node(id).op) {
            return value;
        }
        *self.checked.entry(id).or_insert_with(|| code.finite_or_na(value))
    }

    /// The value, but perhaps infinite in place of `na`. Sums, products and comparisons treat the two alike, so a
    /// chain of them needs one check at most.
    fn unchecked(&mut self, code: &mut Code, leaves: &mut dyn Leaves, id: NodeId) -> Value {
        if let Some(&value) = self.numbers.get(&id) {
            return value;
        }
        let value = match self.program.node(id).op {
            Op::Literal(value) => code.float(value),
            op => match leaves.number(code, id) {
                Some(value) if op != Op::Account(Account::Equity) => *self.checked.entry(id).or_insert(value),
                Some(value) => value,
                None => descend(|| self.operation(code, leaves, id, op)),
            },
        };
        self.define(id, value);
        value
    }

    fn operation(&mut self, code: &mut Code, leaves: &mut dyn Leaves, id: NodeId, op: Op) -> Value {
        match op {
            Op::Unary(Unary::Not | Unary::IsNa, _) | Op::Binary(Binary::Compare(_) | Binary::And | Binary::Or, ..) => {
                let [one, zero, na] = [1.0, 0.0, NA].map(|x| code.float(x));
                let [is_true, is_false] = [true, false].map(|wanted| self.truth(code, leaves, id, wanted));
                let otherwise = code.blend(is_false, zero, na);
                code.blend(is_true, one, otherwise)
            }
            Op::Unary(op, x) => {
                let x = self.number(code, leaves, x);
                unary(code, leaves, op, x)
            }
            Op::Binary(op, a, b) => {
                let is_lenient = matches!(op, Binary::Add | Binary::Subtract | Binary::Multiply);
                let [a, b] = [(a, op == Binary::Divide), (b, op == Binary::Fallback)].map(|(x, passes_on)| {
                    if is_lenient || passes_on { self.unchecked(code, leaves, x) } else { self.number(code, leaves, x) }
                });
                binary(code, leaves, op, a, b)
            }
            Op::If { condition, then, otherwise } => {
                let [then, otherwise] = [then, otherwise].map(|x| self.number(code, leaves, x));
                let [is_true, is_false] = [true, false].map(|wanted| self.truth(code, leaves, condition, wanted));
                let (chosen, known) = (code.blend(is_true, then, otherwise), code.ins().bor(is_true, is_false));
                code.or_na(known, chosen)
            }
            Op::Memory(x) => self.number(code, leaves, x),
            Op::Literal(_)
            | Op::Param(_)
            | Op::Column(_)
            | Op::Account(_)
            | Op::Lag { .. }
            | Op::Window { .. }
            | Op::Smooth { .. }
            | Op::Resample { .. } => unreachable!("{op:?} is a leaf"),
        }
    }

    /// Whether the condition is known to be `wanted`.
    pub fn truth(&mut self, code: &mut Code, leaves: &mut dyn Leaves, id: NodeId, wanted: bool) -> Value {
        if let Some(&value) = self.truths.get(&(id, wanted)) {
            return value;
        }
        let value = leaves.truth(code, id, wanted).unwrap_or_else(|| descend(|| self.logic(code, leaves, id, wanted)));
        self.truths.insert((id, wanted), value);
        value
    }

    fn logic(&mut self, code: &mut Code, leaves: &mut dyn Leaves, id: NodeId, wanted: bool) -> Value {
        let op = self.program.node(id).op;
        if let Op::Unary(Unary::Not, x) = op {
            self.truth(code, leaves, x, !wanted)
        } else if let Op::Unary(Unary::IsNa, x) = op {
            let x = self.number(code, leaves, x);
            code.ins().fcmp(if wanted { FloatCC::Unordered } else { FloatCC::Ordered }, x, x)
        } else if let Some((needs_both, a, b)) = op.junction(wanted) {
            let [a, b] = [a, b].map(|x| self.truth(code, leaves, x, wanted));
            if needs_both { code.ins().band(a, b) } else { code.ins().bor(a, b) }
        } else if let Op::Binary(Binary::Compare(comparison), a, b) = op {
            let comparison = if wanted { comparison } else { comparison.negated() };
            if self.cannot_tie(a, b) {
                let [a, b] = [a, b].map(|x| self.number(code, leaves, x));
                return plain_comparison(code, comparison, a, b);
            }
            let [a, b] = [a, b].map(|x| self.unchecked(code, leaves, x));
            code.compare(comparison, a, b)
        } else {
            let value = self.number(code, leaves, id);
            code.is_truth(value, wanted)
        }
    }

    /// Whether the two are within the tie band only when they are equal: one is 0, or both are small whole numbers.
    fn cannot_tie(&self, a: NodeId, b: NodeId) -> bool {
        use Account::{BarsHeld, BarsSinceExit, ClosedTrades, Position};
        let ops = [a, b].map(|id| self.program.node(id).op);
        ops.contains(&Op::Literal(0.0))
            || ops.iter().all(|op| {
                matches!(op, Op::Account(Position | ClosedTrades | BarsHeld | BarsSinceExit))
                    || matches!(op, Op::Literal(x) if x.fract() == 0.0 && x.abs() < 1e9)
            })
    }

    /// Goes to `yes` if the condition is true and otherwise to `no`, reading no more of it than it must.
    pub fn branch(&self, code: &mut Code, leaves: &mut dyn Leaves, id: NodeId, targets: [Block; 2]) {
        self.branch_on(code, leaves, (id, true), targets, BRANCH_DEPTH);
    }

    fn branch_on(
        &self,
        code: &mut Code,
        leaves: &mut dyn Leaves,
        (id, wanted): (NodeId, bool),
        [yes, no]: [Block; 2],
        depth: usize,
    ) {
        let op = self.program.node(id).op;
        if let Some(holds) = leaves.truth(code, id, wanted) {
            code.branch(holds, yes, no);
        } else if let Op::Unary(Unary::Not, x) = op {
            descend(|| self.branch_on(code, leaves, (x, !wanted), [yes, no], depth));
        } else if let Some((needs_both, a, b)) = op.junction(wanted).filter(|_| depth > 0) {
            // A series is one bit to test, so it goes first.
            let (a, b) = if self.program.node(b).stage < self.program.node(a).stage { (b, a) } else { (a, b) };
            let second = code.block();
            self.branch_on(code, leaves, (a, wanted), if needs_both { [second, no] } else { [yes, second] }, depth - 1);
            code.at(second);
            self.branch_on(code, leaves, (b, wanted), [yes, no], depth - 1);
        } else if let Op::Binary(Binary::Compare(comparison), a, b) = op
            && !self.cannot_tie(a, b)
        {
            let mut values = self.clone();
            let [a, b] = [a, b].map(|x| values.unchecked(code, leaves, x));
            code.require_comparison(if wanted { comparison } else { comparison.negated() }, a, b, no);
            code.jump(yes, &[]);
        } else {
            let holds = self.clone().logic(code, leaves, id, wanted);
            code.branch(holds, yes, no);
        }
    }
}

fn may_overflow(op: Op) -> bool {
    use Binary::{Add, Divide, Fallback, Multiply, Subtract};
    matches!(op, Op::Binary(Add | Subtract | Multiply | Divide | Fallback, ..) | Op::Account(Account::Equity))
}

fn plain_comparison(code: &mut Code, comparison: Comparison, a: Value, b: Value) -> Value {
    let condition = match comparison {
        Comparison::Less => FloatCC::LessThan,
        Comparison::LessOrEqual => FloatCC::LessThanOrEqual,
        Comparison::Greater => FloatCC::GreaterThan,
        Comparison::GreaterOrEqual => FloatCC::GreaterThanOrEqual,
        Comparison::Equal => FloatCC::Equal,
        // Not every target has an ordered test for this.
        Comparison::NotEqual => {
            let [less, greater] = [FloatCC::LessThan, FloatCC::GreaterThan].map(|test| code.ins().fcmp(test, a, b));
            return code.ins().bor(less, greater);
        }
    };
    code.ins().fcmp(condition, a, b)
}

fn call(code: &mut Code, leaves: &mut dyn Leaves, helper: usize, arguments: &[Value]) -> Value {
    let helpers = leaves.helpers(code);
    code.call(helpers, helper, arguments, &[F64])[0]
}

fn unary(code: &mut Code, leaves: &mut dyn Leaves, op: Unary, x: Value) -> Value {
    match op {
        Unary::Negate => code.ins().fneg(x),
        Unary::Abs => code.ins().fabs(x),
        Unary::Sqrt => code.ins().sqrt(x),
        Unary::Log => call(code, leaves, offset_of!(Helpers, log), &[x]),
        Unary::Exp => call(code, leaves, offset_of!(Helpers, exp), &[x]),
        Unary::Floor => code.ins().floor(x),
        Unary::Ceil => code.ins().ceil(x),
        Unary::Round => code.ins().nearest(x),
        Unary::Not | Unary::IsNa => unreachable!("conditions are built from their truths"),
    }
}

fn binary(code: &mut Code, leaves: &mut dyn Leaves, op: Binary, a: Value, b: Value) -> Value {
    match op {
        Binary::Add => code.step_with_ties(a, 1.0, b),
        Binary::Subtract => code.step_with_ties(a, -1.0, b),
        Binary::PriceDifference => call(code, leaves, offset_of!(Helpers, price_difference), &[a, b]),
        Binary::Pow => call(code, leaves, offset_of!(Helpers, pow), &[a, b]),
        Binary::Multiply => code.ins().fmul(a, b),
        Binary::Divide => code.ins().fdiv(a, b),
        Binary::Min | Binary::Max => {
            let extreme = if op == Binary::Min { code.min(a, b) } else { code.max(a, b) };
            let known = code.ins().fcmp(FloatCC::Ordered, a, a);
            code.or_na(known, extreme)
        }
        Binary::Fallback => {
            let known = code.ins().fcmp(FloatCC::Ordered, a, a);
            code.usually(known, a, |_| b)
        }
        Binary::Compare(_) | Binary::And | Binary::Or => unreachable!("conditions are built from their truths"),
    }
}
