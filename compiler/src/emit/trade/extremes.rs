//! Reads the lowest and the highest price of any stretch of bars from the chunk's range tables.

use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};

use super::Emitter;
use crate::emit::abi::{Chunk, RangeTable, Ranks};
use crate::emit::code::Code;

pub(super) const CLOSES: usize = offset_of!(Chunk, close_table);
pub(super) const PRICES: usize = offset_of!(Chunk, price_table);

#[derive(Clone, Copy)]
pub(super) struct Extremes([Value; 2]);

impl Extremes {
    /// Of the `[lowest, highest]` at this address.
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
        self.prices_of(table, &[first, second])
    }

    /// Of the `2^level` bars from `start`.
    pub(super) fn block_extremes(&mut self, table: usize, level: Value, start: Value) -> Extremes {
        let entry = self.table_entry(table, offset_of!(RangeTable, starting), level, start);
        self.prices_of(table, &[entry])
    }

    /// Of the blocks whose [`Ranks`] are at these addresses.
    fn prices_of(&mut self, table: usize, entries: &[Value]) -> Extremes {
        Extremes([0, 1].map(|which| {
            let rank_at =
                |code: &mut Code, entry| code.ins().uload16(I64, MemFlagsData::trusted(), entry, 2 * which as i32);
            let first = rank_at(self.code, entries[0]);
            let rank = entries[1..].iter().fold(first, |least, &entry| {
                let rank = rank_at(self.code, entry);
                self.code.ins().umin(least, rank)
            });
            let sorted = self.code.load(I64, self.frame.chunk, table + offset_of!(RangeTable, sorted) + 8 * which);
            self.code.load_element(F64, sorted, rank)
        }))
    }

    fn table_entry(&mut self, table: usize, rows: usize, level: Value, bar: Value) -> Value {
        *(if table == CLOSES { &mut self.tables.close } else { &mut self.tables.price }) = true;
        let address = self.code.element(self.frame.chunk, level, 8);
        let row = self.code.load(I64, address, table + rows);
        self.code.element(row, bar, size_of::<Ranks>())
    }
}
