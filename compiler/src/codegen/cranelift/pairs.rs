//! Plain operations on a pair of lanes. A truth value is all ones or all zeros.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::F64X2;
use cranelift_codegen::ir::{ConstantData, Endianness, InstBuilder, MemFlagsData, Type, Value};

use super::code::{Code, float_condition};
use crate::expr::{Binary, Direction, Expr, ExprId, Unary};
use crate::ir::Comparison;

/// A constant, or an operation on values that `operand` gives.
pub(super) fn operation(code: &mut Code, expr: Expr, operand: impl Fn(ExprId) -> Value) -> Value {
    match expr {
        Expr::Number(bits) => words(code, F64X2, [bits; 2]),
        Expr::Truth(holds) => words(code, F64X2, [if holds { u64::MAX } else { 0 }; 2]),
        Expr::Unary(op, x) => unary(code, op, operand(x)),
        Expr::Binary(op, a, b) => binary(code, op, operand(a), operand(b)),
        Expr::Select { condition, then, otherwise, .. } => {
            code.ins().bitselect(operand(condition), operand(then), operand(otherwise))
        }
        _ => unreachable!("{expr:?} is read from memory"),
    }
}

pub(super) fn unary(code: &mut Code, op: Unary, x: Value) -> Value {
    match op {
        Unary::Negate => code.ins().fneg(x),
        Unary::Abs => code.ins().fabs(x),
        Unary::Sqrt => code.ins().sqrt(x),
        Unary::Floor => code.ins().floor(x),
        Unary::Ceil => code.ins().ceil(x),
        Unary::Round => code.ins().nearest(x),
        Unary::IsNumber => binary(code, Binary::Compare(Comparison::Equal), x, x),
        Unary::Not => code.ins().bnot(x),
        _ => unreachable!("{op:?} is not a plain operation"),
    }
}

pub(super) fn binary(code: &mut Code, op: Binary, a: Value, b: Value) -> Value {
    match op {
        Binary::Add => code.ins().fadd(a, b),
        Binary::Subtract => code.ins().fsub(a, b),
        Binary::Multiply => code.ins().fmul(a, b),
        Binary::Divide => code.ins().fdiv(a, b),
        Binary::Min => further(code, Direction::Down, a, b),
        Binary::Max => further(code, Direction::Up, a, b),
        Binary::Compare(comparison) => {
            let holds = code.ins().fcmp(float_condition(comparison), a, b);
            cast(code, F64X2, holds)
        }
        Binary::And => code.ins().band(a, b),
        Binary::Or => code.ins().bor(a, b),
        _ => unreachable!("{op:?} is not a plain operation"),
    }
}

/// `b` if either is NaN. Cranelift makes one instruction of this form.
pub(super) fn further(code: &mut Code, direction: Direction, a: Value, b: Value) -> Value {
    let (low, high) = if direction == Direction::Up { (b, a) } else { (a, b) };
    let is_further = code.ins().fcmp(FloatCC::LessThan, low, high);
    let is_further = cast(code, F64X2, is_further);
    code.ins().bitselect(is_further, a, b)
}

pub(super) fn cast(code: &mut Code, ty: Type, x: Value) -> Value {
    code.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), x)
}

pub(super) fn words(code: &mut Code, ty: Type, words: [u64; 2]) -> Value {
    let bytes = words.map(u64::to_le_bytes);
    let constant = code.builder.func.dfg.constants.insert(ConstantData::from(bytes.as_flattened()));
    code.ins().vconst(ty, constant)
}
