//! Short words for arithmetic on a pair of lanes. A row is read where it is used, so that the load folds into the use.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F64, F64X2, I64, I64X2};
use cranelift_codegen::ir::{ConstantData, Endianness, InstBuilder, MemFlagsData, Type, Value};

use super::frame::{Fixed, Frame, Row};
use super::pass::Pass;
use super::wires::Way;
use crate::emit::Input;
use crate::emit::code::Code;
use crate::ir::NodeId;

/// A number for each of two lanes.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    Value(Value),
    /// At an offset from an address.
    Memory(Value, usize),
}

impl From<Value> for Operand {
    fn from(value: Value) -> Operand {
        Operand::Value(value)
    }
}

pub(super) type Operation<Pass> = fn(&mut Pass, Operand, Operand) -> Operand;

/// Rules are read at a bar's close, and levels at its open.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Moment {
    Open,
    Close,
}

/// What is the same in every lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Common {
    Bits(u64),
    /// The column at this offset in the chunk.
    Price(usize),
    RangeEnd(Way),
    /// The bar, counted from the first of all: in each lane, and as one integer.
    Now,
    BarNumber,
    Series(NodeId, Moment),
    /// The set of lanes in which a series is known to be so.
    Truth(NodeId, Moment, bool),
}

pub(super) fn cast(code: &mut Code, ty: Type, x: Value) -> Value {
    code.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), x)
}

pub(super) fn select(code: &mut Code, condition: Value, then: Value, otherwise: Value) -> Value {
    let condition = cast(code, F64X2, condition);
    code.ins().bitselect(condition, then, otherwise)
}

/// The one that is further that `way`; `b` if either is NaN. Cranelift makes one instruction of this form.
pub(super) fn extreme(code: &mut Code, way: Way, a: Value, b: Value) -> Value {
    let (low, high) = if way == Way::Up { (b, a) } else { (a, b) };
    let is_further = code.ins().fcmp(FloatCC::LessThan, low, high);
    select(code, is_further, a, b)
}

pub(super) fn words(code: &mut Code, ty: Type, words: [u64; 2]) -> Value {
    let bytes = words.map(u64::to_le_bytes);
    let constant = code.builder.func.dfg.constants.insert(ConstantData::from(bytes.as_flattened()));
    code.ins().vconst(ty, constant)
}

impl<'b> Pass<'_, '_, 'b> {
    /// For emitting about so many instructions.
    pub fn code(&mut self, operations: usize) -> &mut Code<'b> {
        self.operations += operations;
        self.emitter.code
    }

    /// Where this pair's words of a row are.
    pub fn offset(&mut self, row: Row) -> usize {
        self.emitter.frame.offset(row) + 16 * self.pair
    }

    /// A carried row is read as of the last close.
    pub fn row(&mut self, row: Row) -> Operand {
        let base = if let Row::Carried(_) = row { self.bar.before } else { self.emitter.frame.group };
        Operand::Memory(base, self.offset(row))
    }

    pub fn store(&mut self, row: Row, x: Operand) {
        let base = if let Row::Carried(_) = row { self.bar.after } else { self.emitter.frame.group };
        let (x, offset) = (self.value(x), self.offset(row));
        self.code(1).store(x, base, offset);
    }

    /// The word of a row for the first (0) or second (1) lane of the pair.
    pub fn word(&mut self, fixed: Fixed, lane: usize) -> Value {
        let (base, offset) = (self.emitter.frame.group, self.offset(Row::Fixed(fixed)));
        self.code(1).load(I64, base, offset + 8 * lane)
    }

    /// The numbers at an address for each lane.
    pub fn gather(&mut self, mut address: impl FnMut(&mut Self, usize) -> Value) -> Operand {
        let first = address(self, 0);
        let first = self.code(1).load(F64, first, 0);
        let pair = self.code(0).ins().scalar_to_vector(F64X2, first);
        let second = address(self, 1);
        let second = self.code(1).load(F64, second, 0);
        self.code(0).ins().insertlane(pair, second, 1).into()
    }

    pub fn value(&mut self, x: Operand) -> Value {
        match x {
            Operand::Value(value) => value,
            Operand::Memory(base, offset) => self.code(0).load(F64X2, base, offset),
        }
    }

    /// For a result that may be used more than once.
    pub fn fence(&mut self, x: Operand) -> Operand {
        match x {
            Operand::Value(value) => Frame::fence(self.code(0), value).into(),
            Operand::Memory(..) => x,
        }
    }

    pub fn constant(&mut self, x: f64) -> Operand {
        self.common(Common::Bits(x.to_bits())).into()
    }

    pub fn common(&mut self, common: Common) -> Value {
        if let Some(&value) = self.common.get(&common) {
            return value;
        }
        let (emitter, bar) = (&mut *self.emitter, self.bar);
        let splat = |code: &mut Code, x| code.ins().splat(F64X2, x);
        let value = match common {
            Common::Bits(bits) => words(emitter.code, F64X2, [bits; 2]),
            Common::Price(column) => {
                let price = emitter.frame.price(emitter.code, bar, column);
                splat(emitter.code, price)
            }
            Common::RangeEnd(way) => {
                let price = emitter.range_end(bar, way);
                splat(emitter.code, price)
            }
            Common::Now => {
                let now = emitter.frame.now(emitter.code, bar);
                let now = emitter.code.int_to_float(now);
                splat(emitter.code, now)
            }
            Common::BarNumber => emitter.frame.now(emitter.code, bar),
            Common::Series(node, moment) => {
                let address = self.series_address(node, moment, 0);
                let x = self.emitter.code.load(F64, address, 0);
                splat(self.emitter.code, x)
            }
            Common::Truth(node, moment, wanted) => {
                let input = Input::Truth { node, wanted, lagged: moment == Moment::Open };
                let lanes = emitter.frame.mask(emitter.code, bar, input);
                emitter.code.ins().splat(I64X2, lanes)
            }
        };
        let value = Frame::fence(self.emitter.code, value);
        *self.common.entry(common).or_insert(value)
    }

    pub fn series_address(&mut self, node: NodeId, moment: Moment, lane: usize) -> Value {
        let input = self.emitter.frame.input_index(Input::Numbers { node, lagged: moment == Moment::Open });
        let (series, index) = (self.word(Fixed::Input(input), lane), self.bar.index);
        self.code(0).element(series, index, 8)
    }

    /// Only the second operand of an instruction can be in memory.
    fn operate(&mut self, a: Operand, b: Operand, emit: impl FnOnce(&mut Code, Value, Value) -> Value) -> Value {
        let operations = if let Operand::Memory(..) = a { 2 } else { 1 };
        let [a, b] = [a, b].map(|x| self.value(x));
        emit(self.code(operations), a, b)
    }

    fn commute(&mut self, a: Operand, b: Operand, emit: impl FnOnce(&mut Code, Value, Value) -> Value) -> Operand {
        if let Operand::Memory(..) = a { self.operate(b, a, emit) } else { self.operate(a, b, emit) }.into()
    }

    pub fn add(&mut self, a: Operand, b: Operand) -> Operand {
        self.commute(a, b, |code, a, b| code.ins().fadd(a, b))
    }

    pub fn subtract(&mut self, a: Operand, b: Operand) -> Operand {
        self.operate(a, b, |code, a, b| code.ins().fsub(a, b)).into()
    }

    pub fn multiply(&mut self, a: Operand, b: Operand) -> Operand {
        self.commute(a, b, |code, a, b| code.ins().fmul(a, b))
    }

    pub fn divide(&mut self, a: Operand, b: Operand) -> Operand {
        self.operate(a, b, |code, a, b| code.ins().fdiv(a, b)).into()
    }

    pub fn size(&mut self, x: Operand) -> Operand {
        let all_but_the_sign = self.common(Common::Bits(u64::MAX >> 1));
        self.commute(x, all_but_the_sign.into(), |code, a, b| code.ins().band(a, b))
    }

    /// [`crate::arithmetic::moved_by_share`].
    pub fn move_by_share(&mut self, price: Operand, share: Operand) -> Operand {
        let (sign_bit, one) = (self.constant(-0.0), self.constant(1.0));
        let sign = self.commute(price, sign_bit, |code, a, b| code.ins().band(a, b));
        let share = self.commute(share, sign, |code, a, b| code.ins().bxor(a, b));
        let factor = self.add(share, one);
        self.multiply(factor, price)
    }

    pub fn compare(&mut self, condition: FloatCC, a: Operand, b: Operand) -> Value {
        self.operate(a, b, |code, a, b| code.ins().fcmp(condition, a, b))
    }

    pub fn select(&mut self, condition: Value, then: Operand, otherwise: Operand) -> Operand {
        self.operate(otherwise, then, |code, otherwise, then| select(code, condition, then, otherwise)).into()
    }

    /// `x`, or `na` where `other` is not finite.
    pub fn unless_na(&mut self, x: Operand, other: Operand) -> Operand {
        let other = self.value(other).into();
        let zero_or_na = self.subtract(other, other);
        self.subtract(x, zero_or_na)
    }
}
