//! Where the trade loop finds things: the account, the chunk, its slots and its inputs.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use cranelift_frontend::Variable;

use super::{Input, Stance};
use crate::arithmetic::NA;
use crate::emit::abi::{AccountState, Chunk};
use crate::emit::code::{Code, intern};
use crate::emit::expression::{Leaves, Values};
use crate::emit::slots::{Slot, Slots};
use crate::ir::{Account, NodeId, Op, Program, Side, Stage};
use crate::settle::Variant;
use crate::tally::Needs;

pub(super) const OPEN: usize = offset_of!(Chunk, open);
pub(super) const HIGH: usize = offset_of!(Chunk, high);
pub(super) const LOW: usize = offset_of!(Chunk, low);
pub(super) const CLOSE: usize = offset_of!(Chunk, close);

pub(super) const BALANCE: usize = offset_of!(AccountState, balance);
pub(super) const UNITS: usize = offset_of!(AccountState, units);
pub(super) const ENTRY_PRICE: usize = offset_of!(AccountState, entry_price);
pub(super) const PEAK: usize = offset_of!(AccountState, peak);
pub(super) const TROUGH: usize = offset_of!(AccountState, trough);

pub(super) struct Frame<'a> {
    program: &'a Program,
    pub slots: Slots,
    pub inputs: Vec<Input>,
    account: Value,
    pub slot_base: Value,
    pub chunk: Value,
    input_base: Value,
    pub end: Value,
    bar: Variable,
    /// Each trade waits for the last one's figures, so these fields stay in registers.
    registers: Vec<(usize, Variable)>,
    /// Likewise each lag of 1 over the account, with the value that it gives next.
    delays: Vec<(NodeId, Variable)>,
}

impl<'a> Frame<'a> {
    pub fn new(code: &mut Code, variant: &'a Variant, needs: Needs, arguments: [Value; 6]) -> Frame<'a> {
        let [account, slot_base, chunk, input_base, from, end] = arguments;
        let bar = code.builder.declare_var(I64);
        code.builder.def_var(bar, from);
        let fields =
            [BALANCE, UNITS, ENTRY_PRICE].into_iter().chain([PEAK, TROUGH].into_iter().filter(|_| needs.drawdown));
        let registers = fields
            .map(|field| {
                let (variable, value) = (code.builder.declare_var(F64), code.load(F64, account, field));
                code.builder.def_var(variable, value);
                (field, variable)
            })
            .collect();
        let (program, mut slots, inputs, mut delays) = (&variant.program, Slots::default(), Vec::new(), Vec::new());
        for id in variant.account_memories() {
            if matches!(program.node(id).op, Op::Lag { bars, .. } if program.node(bars).op == Op::Literal(1.0)) {
                let (variable, value) =
                    (code.builder.declare_var(F64), code.load(F64, slot_base, slots.offset(Slot::Delayed(id))));
                code.builder.def_var(variable, value);
                delays.push((id, variable));
            }
        }
        Frame { program, slots, inputs, account, slot_base, chunk, input_base, end, bar, registers, delays }
    }

    pub fn delay(&self, lag: NodeId) -> Option<Variable> {
        self.delays.iter().find(|(id, _)| *id == lag).map(|&(_, variable)| variable)
    }

    pub fn save(&mut self, code: &mut Code) {
        for &(id, variable) in &self.delays {
            let value = code.builder.use_var(variable);
            code.store(value, self.slot_base, self.slots.offset(Slot::Delayed(id)));
        }
        for &(field, variable) in &self.registers {
            let value = code.builder.use_var(variable);
            code.store(value, self.account, field);
        }
    }

    fn register(&self, field: usize) -> Option<Variable> {
        self.registers.iter().find(|(held, _)| *held == field).map(|&(_, variable)| variable)
    }

    /// A field of the account.
    pub fn get(&self, code: &mut Code, ty: Type, field: usize) -> Value {
        match self.register(field) {
            Some(variable) => code.builder.use_var(variable),
            None => code.load(ty, self.account, field),
        }
    }

    pub fn set(&self, code: &mut Code, field: usize, value: Value) {
        match self.register(field) {
            Some(variable) => code.builder.def_var(variable, value),
            None => code.store(value, self.account, field),
        }
    }

    /// The current bar, counted from the chunk's first.
    pub fn bar(&self, code: &mut Code) -> Value {
        code.builder.use_var(self.bar)
    }

    pub fn move_to(&self, code: &mut Code, bar: Value) {
        code.builder.def_var(self.bar, bar);
    }

    /// Moves to the next bar, and gives it.
    pub fn advance(&self, code: &mut Code) -> Value {
        let bar = self.bar(code);
        let next = code.ins().iadd_imm_u(bar, 1);
        self.move_to(code, next);
        next
    }

    pub fn bar_index(&self, code: &mut Code) -> Value {
        let (first, bar) = (code.load(I64, self.chunk, offset_of!(Chunk, first_bar)), self.bar(code));
        code.ins().iadd(first, bar)
    }

    pub fn price(&self, code: &mut Code, column: usize) -> Value {
        let (prices, bar) = (code.load(I64, self.chunk, column), self.bar(code));
        code.load_element(F64, prices, bar)
    }

    pub fn helpers(&self, code: &mut Code) -> Value {
        code.load(I64, self.chunk, offset_of!(Chunk, helpers))
    }

    pub fn slot(&mut self, code: &mut Code, ty: Type, slot: Slot) -> Value {
        code.load(ty, self.slot_base, self.slots.offset(slot))
    }

    pub fn set_slot(&mut self, code: &mut Code, slot: Slot, value: Value) {
        code.store(value, self.slot_base, self.slots.offset(slot));
    }

    pub fn scalar(&mut self, code: &mut Code, id: NodeId) -> Value {
        if let Op::Literal(value) = self.program.node(id).op {
            return code.float(value);
        }
        self.slot(code, F64, Slot::Scalar(id))
    }

    /// `1 + share`, for a param-stage share.
    pub fn one_plus(&mut self, code: &mut Code, share: NodeId) -> Value {
        if let Op::Literal(share) = self.program.node(share).op {
            return code.float(1.0 + share);
        }
        self.slot(code, F64, Slot::OnePlus(share))
    }

    pub fn input(&mut self, code: &mut Code, input: Input) -> Value {
        code.load(I64, self.input_base, 8 * intern(&mut self.inputs, input))
    }

    /// A mask's bit for the current bar.
    pub fn bit(&mut self, code: &mut Code, input: Input) -> Value {
        let (mask, bar) = (self.input(code, input), self.bar(code));
        let index = code.ins().ushr_imm_u(bar, 6);
        let word = code.load_element(I64, mask, index);
        let shifted = code.ins().ushr(word, bar);
        let low = code.ins().ireduce(cranelift_codegen::ir::types::I8, shifted);
        code.ins().band_imm_u(low, 1)
    }

    /// The equity of an open position at `price`.
    pub fn equity_at(&self, code: &mut Code, price: Value) -> Value {
        let [balance, units, entry] = [BALANCE, UNITS, ENTRY_PRICE].map(|field| self.get(code, F64, field));
        let change = code.ins().fsub(price, entry);
        let profit = code.ins().fmul(units, change);
        code.ins().fadd(balance, profit)
    }

    fn equity(&self, code: &mut Code, stance: Stance, column: usize) -> Value {
        if stance.is_none() {
            return self.get(code, F64, BALANCE);
        }
        let price = self.price(code, column);
        self.equity_at(code, price)
    }

    pub fn equity_at_close(&self, code: &mut Code, stance: Stance) -> Value {
        self.equity(code, stance, CLOSE)
    }

    /// The price of an `at` level on the current bar.
    pub fn level(&mut self, code: &mut Code, side: Side, id: NodeId) -> Value {
        Values::new(self.program).number(code, &mut Reader { frame: self, stance: Some(side), at_open: true }, id)
    }

    fn account_value(&self, code: &mut Code, stance: Stance, column: usize, value: Account) -> Value {
        match value {
            Account::Position => code.float(stance.map_or(0.0, Side::sign)),
            Account::Equity => self.equity(code, stance, column),
            Account::ClosedTrades => {
                let trades = self.get(code, I64, offset_of!(AccountState, trades));
                code.int_to_float(trades)
            }
            Account::EntryPrice | Account::BarsHeld if stance.is_none() => code.float(NA),
            Account::EntryPrice => self.get(code, F64, ENTRY_PRICE),
            Account::BarsHeld => {
                let (now, entry) = (self.bar_index(code), self.get(code, I64, offset_of!(AccountState, entry_bar)));
                let held = code.ins().isub(now, entry);
                code.int_to_float(held)
            }
            Account::LastReturn => self.get(code, F64, offset_of!(AccountState, last_return)),
            Account::BarsSinceExit => {
                let (now, exit) = (self.bar_index(code), self.get(code, F64, offset_of!(AccountState, exit_bar)));
                let now = code.int_to_float(now);
                code.ins().fsub(now, exit)
            }
        }
    }
}

/// What expressions see at the current bar's close or, for levels, at its open.
pub(super) struct Reader<'a, 'b> {
    pub frame: &'a mut Frame<'b>,
    pub stance: Stance,
    pub at_open: bool,
}

impl Leaves for Reader<'_, '_> {
    fn number(&mut self, code: &mut Code, id: NodeId) -> Option<Value> {
        let node = self.frame.program.node(id);
        match node.stage {
            Stage::Param => Some(self.frame.scalar(code, id)),
            Stage::Series => {
                let values = self.frame.input(code, Input::Numbers { node: id, lagged: self.at_open });
                let bar = self.frame.bar(code);
                Some(code.load_element(F64, values, bar))
            }
            Stage::Account => {
                if let Op::Account(value) = node.op {
                    let column = if self.at_open { OPEN } else { CLOSE };
                    return Some(self.frame.account_value(code, self.stance, column, value));
                }
                (self.at_open && node.op.remembers()).then(|| self.frame.slot(code, F64, Slot::Previous(id)))
            }
        }
    }

    fn truth(&mut self, code: &mut Code, id: NodeId, wanted: bool) -> Option<Value> {
        match self.frame.program.node(id).stage {
            Stage::Param => {
                let value = self.frame.scalar(code, id);
                Some(code.is_truth(value, wanted))
            }
            Stage::Series => Some(self.frame.bit(code, Input::Truth { node: id, wanted, lagged: self.at_open })),
            Stage::Account => None,
        }
    }

    fn helpers(&mut self, code: &mut Code) -> Value {
        self.frame.helpers(code)
    }
}
