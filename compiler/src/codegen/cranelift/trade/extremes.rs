//! Reads the lowest and the highest price of any stretch of bars from the chunk's range tables, which are sparse
//! tables.

use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};

use super::emitter::Emitter;
use crate::codegen::abi::{Chunk, RangeTable, Ranks};
use crate::expr::Direction;

pub(super) const CLOSES: usize = offset_of!(Chunk, close_table);
pub(super) const PRICES: usize = offset_of!(Chunk, price_table);

/// Where the two prices are. Each is loaded only if it is asked for.
#[derive(Clone, Copy)]
pub(super) enum Extremes {
    /// `[lowest, highest]`.
    Loaded([Value; 2]),
    /// The same, at an address and an offset.
    Kept(Value, usize),
    /// In a table, by the addresses of the [`Ranks`] of one block or two.
    Ranked(usize, Value, Option<Value>),
}

impl Emitter<'_, '_> {
    /// Of bars that are not empty. Two blocks of a power of two cover them.
    pub(super) fn extremes(&mut self, table: usize, bars: Range<Value>) -> Extremes {
        let length = self.code.ins().isub(bars.end, bars.start);
        let level = self.code.log2(length);
        let first = self.table_entry(table, offset_of!(RangeTable, starting), level, bars.start);
        Extremes::Ranked(table, first, Some(self.table_entry(table, offset_of!(RangeTable, ending), level, bars.end)))
    }

    /// Of the `2^level` bars from `start`.
    pub(super) fn block_extremes(&mut self, table: usize, level: Value, start: Value) -> Extremes {
        Extremes::Ranked(table, self.table_entry(table, offset_of!(RangeTable, starting), level, start), None)
    }

    pub(super) fn furthest(&mut self, extremes: Extremes, direction: Direction) -> Value {
        let which = direction as usize;
        match extremes {
            Extremes::Loaded(prices) => prices[which],
            Extremes::Kept(address, offset) => self.code.load(F64, address, offset + 8 * which),
            Extremes::Ranked(table, first, second) => {
                let mut rank_at =
                    |block| self.code.ins().uload16(I64, MemFlagsData::trusted(), block, 2 * which as i32);
                let (first, second) = (rank_at(first), second.map(rank_at));
                let rank = second.map_or(first, |second| self.code.ins().umin(first, second));
                let sorted = self.storage.of_chunk(self.code, table + offset_of!(RangeTable, sorted) + 8 * which);
                self.code.load_element(F64, sorted, rank)
            }
        }
    }

    fn table_entry(&mut self, table: usize, rows: usize, level: Value, bar: Value) -> Value {
        let address = self.code.element(self.storage.arguments.chunk, level, 8);
        let row = self.code.load(I64, address, table + rows);
        self.code.element(row, bar, size_of::<Ranks>())
    }
}
