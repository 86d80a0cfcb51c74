//! Where the lane loop keeps things: rows with a word for each lane, and sets with a bit for each.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData, Type, Value};

use super::abi::{Group, LaneRow, LaneSet};
use super::wires::Wire;
use crate::emit::abi::{CHUNK, Chunk};
use crate::emit::code::{Code, intern};
use crate::emit::slots::Slot;
use crate::emit::{Input, TradeLoop};
use crate::ir::{Account, NodeId, Side};

pub(super) const ROW: usize = size_of::<LaneRow>();

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Row {
    Fixed(Fixed),
    Steady(Steady),
    /// It takes two rows, which change places on each bar. So the trade loop can still be given the earlier value.
    Carried(Carried),
    /// The second of those.
    Twin(Carried),
    /// One word: a set of lanes.
    Set(Set),
    /// One word: of the lanes' thresholds, the one that the wire's signal would reach first.
    Nearest(Wire),
    /// One word, where the lanes that have no account write.
    Sink,
    /// One word each, while events are handled: the lanes that passed the screen, and the parts of the [`Bar`].
    Flagged,
    Aside(usize),
}

/// Set once for each call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fixed {
    Slot(Slot),
    /// The address of the trade loop's input with this index.
    Input(usize),
    /// The address of a lag's ring, and its length less 1.
    Ring {
        lag: NodeId,
        bars: NodeId,
    },
    RingMask {
        bars: NodeId,
    },
    /// The field of the account at this offset. The lanes alone keep it up to date, events or not.
    Tally(usize),
}

/// Set again after each event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Steady {
    Balance,
    Units,
    /// The entry's price, and 0 when flat.
    Entry,
    Node(NodeId),
    /// A node's value for as long as the account stays flat.
    WhileFlat(NodeId),
    /// The bar at which a count of bars was 0.
    Origin(Account),
    Threshold(Wire),
    /// The distance of the trailing stop with this index, with the sign of its direction.
    Trail(usize),
}

/// The trade loop's slots that change on every bar. A number may be infinite in place of `na`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Carried {
    Delayed { lag: NodeId, x: NodeId },
    Previous(NodeId),
    Best(Side),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Set {
    /// Not ruined.
    Live,
    Holding(Side),
    /// Has an order to fill, or is about to be ruined.
    Restless,
    /// A steady condition is known to be `wanted`.
    Truth {
        node: NodeId,
        wanted: bool,
    },
}

/// The bar in hand.
#[derive(Clone, Copy)]
pub(super) struct Bar {
    /// Counted from the chunk's first.
    pub index: Value,
    /// The addresses from which carried rows are found, as of the last close and of this one.
    pub before: Value,
    pub after: Value,
}

impl Bar {
    /// A block that takes a bar.
    pub fn block(code: &mut Code) -> (Block, Bar) {
        let (block, [index, before, after]) = code.block_with([I64; 3]);
        (block, Bar { index, before, after })
    }

    pub fn go_to(self, code: &mut Code, block: Block) {
        code.jump(block, &[self.index, self.before, self.after]);
    }
}

pub(super) struct Frame<'a> {
    trade_loop: &'a mut TradeLoop,
    pub group: Value,
    rows: Vec<Row>,
    pub masks: Vec<usize>,
    pub unsigned_slots: Vec<usize>,
}

impl<'a> Frame<'a> {
    pub fn new(trade_loop: &'a mut TradeLoop, group: Value) -> Frame<'a> {
        Frame { trade_loop, group, rows: Vec::new(), masks: Vec::new(), unsigned_slots: Vec::new() }
    }

    /// Those that have been asked for so far.
    pub fn rows(&self) -> Vec<Row> {
        self.rows.clone()
    }

    /// From the group's address.
    pub fn offset(&mut self, row: Row) -> usize {
        let index = intern(&mut self.rows, row);
        if let Row::Carried(carried) = row {
            intern(&mut self.rows, Row::Twin(carried));
        }
        offset_of!(Group, rows) + index * ROW
    }

    /// The first word of a row.
    pub fn word(&mut self, code: &mut Code, ty: Type, row: Row) -> Value {
        code.load(ty, self.group, self.offset(row))
    }

    pub fn set_word(&mut self, code: &mut Code, row: Row, value: Value) {
        code.store(value, self.group, self.offset(row));
    }

    pub fn set(&mut self, code: &mut Code, set: Set) -> Value {
        self.word(code, I64, Row::Set(set))
    }

    pub fn slot_offset(&mut self, slot: Slot) -> usize {
        self.trade_loop.slots.offset(slot)
    }

    pub fn input_index(&mut self, input: Input) -> usize {
        intern(&mut self.trade_loop.inputs, input)
    }

    pub fn waiting_orders(&self) -> u64 {
        self.trade_loop.waiting_orders
    }

    pub fn assume_unsigned(&mut self, param: NodeId) {
        let index = self.slot_offset(Slot::Scalar(param)) / 8;
        intern(&mut self.unsigned_slots, index);
    }

    /// The lanes whose mask has this bar's bit set.
    pub fn mask(&mut self, code: &mut Code, bar: Bar, input: Input) -> Value {
        let input = self.input_index(input);
        let masks = code.load(I64, self.group, offset_of!(Group, masks));
        let address = code.element(masks, bar.index, size_of::<LaneSet>());
        let offset = intern(&mut self.masks, input) * size_of::<[LaneSet; CHUNK]>();
        code.ins().uload16(I64, MemFlagsData::trusted(), address, offset as i32)
    }

    /// Whatever is live across a call gets spilled for the whole loop, so the bar waits in memory during events.
    pub fn put_aside(&mut self, code: &mut Code, bar: Bar) {
        for (part, value) in [bar.index, bar.before, bar.after].into_iter().enumerate() {
            self.set_word(code, Row::Aside(part), value);
        }
    }

    pub fn take_up(&mut self, code: &mut Code) -> Bar {
        let [index, before, after] = [0, 1, 2].map(|part| self.word(code, I64, Row::Aside(part)));
        Bar { index, before, after }
    }

    pub fn chunk(&self, code: &mut Code) -> Value {
        code.load(I64, self.group, offset_of!(Group, chunk))
    }

    /// The word at an offset in [`Chunk`].
    pub fn of_chunk(&self, code: &mut Code, field: usize) -> Value {
        let chunk = self.chunk(code);
        code.load(I64, chunk, field)
    }

    /// `column` is an offset in [`Chunk`].
    pub fn price(&self, code: &mut Code, bar: Bar, column: usize) -> Value {
        let prices = self.of_chunk(code, column);
        code.load_element(F64, prices, bar.index)
    }

    /// The bar, counted from the first of all.
    pub fn now(&self, code: &mut Code, bar: Bar) -> Value {
        let first = self.of_chunk(code, offset_of!(Chunk, first_bar));
        code.ins().iadd(bar.index, first)
    }

    /// Adds to the field of [`super::abi::Traffic`] at this offset.
    pub fn count(&self, code: &mut Code, field: usize, amount: Value) {
        let offset = offset_of!(Group, traffic) + field;
        let total = code.load(I64, self.group, offset);
        let total = code.ins().iadd(total, amount);
        code.store(total, self.group, offset);
    }

    /// The same value, at no cost. Cranelift folds a load into the arithmetic that reads it only if no result that
    /// follows from it is used twice, and it does not look past a block's parameter. Folding saves a third of a lane
    /// loop's instructions, but the optimiser would take the parameter away.
    pub fn fence(code: &mut Code, value: Value) -> Value {
        let (next, [same]) = code.block_with([code.builder.func.dfg.value_type(value)]);
        code.jump(next, &[value]);
        code.at(next);
        same
    }
}
