//! Reads the lowest and the highest price of any stretch of bars from the chunk's range tables.

use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::Emitter;
use crate::emit::abi::{Chunk, Pair, RangeTable};
use crate::emit::code::Code;

pub(super) const CLOSES: usize = offset_of!(Chunk, close_table);
pub(super) const PRICES: usize = offset_of!(Chunk, price_table);

#[derive(Clone, Copy)]
pub(super) struct Extremes([Value; 2]);

impl Extremes {
    /// Of the [`Pair`] at this address.
    pub fn at(code: &mut Code, pair: Value) -> Extremes {
        Extremes([0, 8].map(|offset| code.load(F64, pair, offset)))
    }

    /// The highest for a `direction` of 1, and the lowest for -1.
    pub fn furthest(self, direction: f64) -> Value {
        self.0[usize::from(direction > 0.0)]
    }
}

impl Emitter<'_, '_> {
    /// Of bars that are not empty. Two blocks of a power of two cover them.
    pub(super) fn extremes(&mut self, table: usize, bars: Range<Value>) -> Extremes {
        let length = self.code.ins().isub(bars.end, bars.start);
        let level = self.code.log2(length);
        let first = self.table_entry(table, offset_of!(RangeTable, starting), level, bars.start);
        let second = self.table_entry(table, offset_of!(RangeTable, ending), level, bars.end);
        let [low, other_low] = [first, second].map(|pair| self.code.load(F64, pair, 0));
        let low = self.code.min(low, other_low);
        let [high, other_high] = [first, second].map(|pair| self.code.load(F64, pair, 8));
        Extremes([low, self.code.max(high, other_high)])
    }

    /// Of the `2^level` bars from `start`.
    pub(super) fn block_extremes(&mut self, table: usize, level: Value, start: Value) -> Extremes {
        let pair = self.table_entry(table, offset_of!(RangeTable, starting), level, start);
        Extremes::at(self.code, pair)
    }

    fn table_entry(&mut self, table: usize, rows: usize, level: Value, bar: Value) -> Value {
        *(if table == CLOSES { &mut self.tables.close } else { &mut self.tables.price }) = true;
        let address = self.code.element(self.frame.chunk, level, 8);
        let row = self.code.load(I64, address, table + rows);
        self.code.element(row, bar, size_of::<Pair>())
    }
}
