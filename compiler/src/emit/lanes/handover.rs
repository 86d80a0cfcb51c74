//! One account at a time, between its lane and the trade loop.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Type, Value};

use super::Emitter;
use super::abi::{Group, LaneSet, Traffic};
use super::facts::Facts;
use super::frame::{Carried, Fixed, Frame, Row, Set, Steady};
use super::wires::Wire;
use crate::arithmetic::{NA, RUIN};
use crate::emit::abi::{AccountState, Chunk};
use crate::emit::code::Code;
use crate::emit::expression::{Leaves, Values};
use crate::emit::slots::Slot;
use crate::ir::{Account, NodeId, Op, Side, Stage};

pub(super) const BALANCE: usize = offset_of!(AccountState, balance);
pub(super) const UNITS: usize = offset_of!(AccountState, units);
pub(super) const ENTRY_PRICE: usize = offset_of!(AccountState, entry_price);
const RESUME: usize = offset_of!(AccountState, resume);

#[derive(Clone, Copy)]
pub(super) struct Lane {
    number: Value,
    pub bit: Value,
    pub account: Value,
}

impl Lane {
    pub fn field(self, code: &mut Code, field: usize) -> Value {
        code.load(F64, self.account, field)
    }

    pub fn slot(self, code: &mut Code, frame: &mut Frame, ty: Type, slot: Slot) -> Value {
        let slots = self.word(code, I64, frame.group, offset_of!(Group, slots));
        code.load(ty, slots, frame.slot_offset(slot))
    }

    pub fn keep(self, code: &mut Code, frame: &mut Frame, row: Row, value: Value) {
        self.set_word(code, frame.group, frame.offset(row), value);
    }

    /// The lane's own of the words at `offset` from `base`.
    fn word(self, code: &mut Code, ty: Type, base: Value, offset: usize) -> Value {
        let address = code.element(base, self.number, 8);
        code.load(ty, address, offset)
    }

    fn set_word(self, code: &mut Code, base: Value, offset: usize, value: Value) {
        let address = code.element(base, self.number, 8);
        code.store(value, address, offset);
    }
}

impl Emitter<'_, '_> {
    /// `body` may leave early, by the block that it is given.
    pub(super) fn for_each_lane(&mut self, lanes: Value, body: impl FnOnce(&mut Self, Lane, Block)) {
        let ((each, [left]), next, done) = (self.code.block_with([I64]), self.code.block(), self.code.block());
        self.code.ins().brif(lanes, each, &[lanes.into()], done, &[]);
        self.code.at(each);
        let (number, negated) = (self.code.ins().ctz(left), self.code.ins().ineg(left));
        let (bit, address) = (self.code.ins().band(left, negated), self.code.element(self.frame.group, number, 8));
        let account = self.code.load(I64, address, offset_of!(Group, accounts));
        body(self, Lane { number, bit, account }, next);
        self.code.jump(next, &[]);
        self.code.at(next);
        let rest = self.code.ins().bxor(left, bit);
        self.code.ins().brif(rest, each, &[rest.into()], done, &[]);
        self.code.at(done);
    }

    /// Emits `body` for each stance, and runs the account's.
    pub(super) fn by_stance(&mut self, lane: Lane, mut body: impl FnMut(&mut Self, Option<Side>)) {
        let (units, done) = (lane.field(self.code, UNITS), self.code.block());
        for side in self.facts.sides() {
            let condition = if side == Side::Long { FloatCC::GreaterThan } else { FloatCC::LessThan };
            let (holds, otherwise) = (self.code.test(condition, units, 0.0), self.code.block());
            self.code.require(holds, otherwise);
            body(self, Some(side));
            self.code.jump(done, &[]);
            self.code.at(otherwise);
        }
        body(self, None);
        self.code.jump(done, &[]);
        self.code.at(done);
    }

    /// Has the trade loop take the bar, from the state that the lane had before it.
    pub(super) fn take_bar(&mut self, lane: Lane) {
        let bar = self.frame.take_up(self.code);
        self.carry_out(lane, bar.before);
        let (code, group) = (&mut *self.code, self.frame.group);
        let [slots, inputs] =
            [offset_of!(Group, slots), offset_of!(Group, inputs)].map(|list| lane.word(code, I64, group, list));
        let (chunk, end) = (self.frame.chunk(code), code.ins().iadd_imm_u(bar.index, 1));
        code.call(group, offset_of!(Group, trade), &[lane.account, slots, chunk, inputs, bar.index, end], &[]);
        let one = code.int(1);
        self.frame.count(code, offset_of!(Traffic, events), one);
        let bar = self.frame.take_up(self.code);
        self.refresh(lane, bar.after);
    }

    /// Fills the lane's rows at the start of a call.
    pub(super) fn take_over(&mut self, lane: Lane, carried_base: Value) {
        for row in self.frame.rows() {
            let Row::Fixed(fixed) = row else { continue };
            let value = self.fixed(lane, fixed);
            lane.keep(self.code, &mut self.frame, row, value);
        }
        self.refresh(lane, carried_base);
    }

    /// Leaves the account as the trade loop would have, at the end of a call.
    pub(super) fn give_back(&mut self, lane: Lane, carried_base: Value) {
        self.carry_out(lane, carried_base);
        for row in self.frame.rows() {
            let Row::Fixed(Fixed::Tally(field)) = row else { continue };
            let value = lane.word(self.code, F64, self.frame.group, self.frame.offset(row));
            self.code.store(value, lane.account, field);
        }
    }

    /// Every lane starts live, and in no other set.
    pub(super) fn start_sets(&mut self) {
        for row in self.frame.rows().into_iter().filter(|row| matches!(row, Row::Set(_))) {
            let lanes = self.code.int(if row == Row::Set(Set::Live) { LaneSet::MAX.into() } else { 0 });
            self.frame.set_word(self.code, row, lanes);
        }
    }

    fn carry_out(&mut self, lane: Lane, carried_base: Value) {
        for row in self.frame.rows() {
            let Row::Carried(carried) = row else { continue };
            let (skip, code) = (self.code.block(), &mut *self.code);
            // The sides share a slot.
            if let Carried::Best(side) = carried {
                let holding = self.frame.set(code, Set::Holding(side));
                let holds = code.ins().band(holding, lane.bit);
                code.require(holds, skip);
            }
            let value = lane.word(code, F64, carried_base, self.frame.offset(row));
            let zero_or_na = code.ins().fsub(value, value);
            let value = code.ins().fsub(value, zero_or_na);
            let slots = lane.word(code, I64, self.frame.group, offset_of!(Group, slots));
            code.store(value, slots, self.frame.slot_offset(slot_of(carried)));
            code.jump(skip, &[]);
            code.at(skip);
        }
    }

    /// Reads again all that an event can change.
    fn refresh(&mut self, lane: Lane, carried_base: Value) {
        self.by_stance(lane, |this, stance| {
            for row in this.frame.rows() {
                match row {
                    Row::Steady(steady) => {
                        if let Some(value) = this.steady(lane, stance, steady) {
                            lane.keep(this.code, &mut this.frame, row, value);
                        }
                    }
                    Row::Carried(carried) => {
                        let value = lane.slot(this.code, &mut this.frame, F64, slot_of(carried));
                        lane.set_word(this.code, carried_base, this.frame.offset(row), value);
                    }
                    Row::Set(set) => this.update_set(lane, stance, set),
                    Row::Fixed(_) | Row::Twin(_) | Row::Nearest(_) | Row::Sink | Row::Flagged | Row::Aside(_) => {}
                }
            }
            // This is slow to work out, and the next bar's arithmetic would wait for any row stored after it.
            this.set_band(lane, stance);
            if stance.is_none() {
                this.retire_if_ruined(lane, carried_base);
            }
        });
    }

    /// The lane goes on with the others, but with numbers that raise no doubt.
    fn retire_if_ruined(&mut self, lane: Lane, carried_base: Value) {
        let (is_live, ruined, done) = (is_live(self.code, lane), self.code.cold_block(), self.code.block());
        self.code.branch(is_live, done, ruined);
        self.code.at(ruined);
        self.set_membership(lane, Set::Live, Membership::Known(false));
        let one = self.code.float(1.0);
        for row in self.frame.rows().into_iter().filter(|row| matches!(row, Row::Carried(_))) {
            lane.set_word(self.code, carried_base, self.frame.offset(row), one);
        }
        self.code.jump(done, &[]);
        self.code.at(done);
    }

    fn fixed(&mut self, lane: Lane, fixed: Fixed) -> Value {
        let (code, frame) = (&mut *self.code, &mut self.frame);
        let (own, spare) = match fixed {
            Fixed::Slot(slot) => return lane.slot(code, frame, I64, slot),
            Fixed::Tally(field) => return lane.field(code, field),
            Fixed::Input(index) => {
                let inputs = lane.word(code, I64, frame.group, offset_of!(Group, inputs));
                return code.load(I64, inputs, 8 * index);
            }
            Fixed::Ring { lag, bars } => {
                let slots = lane.word(code, I64, frame.group, offset_of!(Group, slots));
                let (start, sink) =
                    (lane.slot(code, frame, I64, Slot::RingStart { lag, bars }), frame.offset(Row::Sink));
                (code.element(slots, start, 8), code.ins().iadd_imm_u(frame.group, sink as i64))
            }
            Fixed::RingMask { bars } => (lane.slot(code, frame, I64, Slot::RingMask(bars)), code.int(0)),
        };
        // A spare lane must not write in the rings of the lane whose slots it borrows.
        let is_live = is_live(code, lane);
        code.ins().select(is_live, own, spare)
    }

    /// `None` for what is set elsewhere, or not read in this stance.
    fn steady(&mut self, lane: Lane, stance: Option<Side>, steady: Steady) -> Option<Value> {
        Some(match steady {
            Steady::Balance => lane.field(self.code, BALANCE),
            Steady::Units | Steady::Entry if stance.is_none() => self.code.float(0.0),
            Steady::Units => lane.field(self.code, UNITS),
            Steady::Entry => lane.field(self.code, ENTRY_PRICE),
            Steady::WhileFlat(_) if stance.is_some() => return None,
            Steady::Node(id) | Steady::WhileFlat(id) => self.steady_value(lane, stance, id),
            Steady::Origin(counter) => self.origin(lane, stance, counter).unwrap_or_else(|| self.code.float(NA)),
            Steady::Threshold(Wire::Band(_)) => return None,
            Steady::Threshold(Wire::Stops(way)) => self.stops_threshold(lane, stance, way),
            Steady::Threshold(Wire::Count { counter, limit, way, strictly }) => {
                match self.origin(lane, stance, counter) {
                    Some(origin) => {
                        let limit = self.steady_value(lane, stance, limit);
                        self.count_threshold(origin, limit, way, strictly)
                    }
                    None => self.code.float(NA),
                }
            }
            Steady::Trail(index) => {
                let stop = self.facts.program.rules.stops[index];
                let distance = lane.slot(self.code, &mut self.frame, F64, Slot::Stop(index));
                self.code.scale(distance, stop.direction())
            }
        })
    }

    /// `None` if there is nothing to count.
    fn origin(&mut self, lane: Lane, stance: Option<Side>, counter: Account) -> Option<Value> {
        if counter == Account::BarsSinceExit {
            return Some(lane.field(self.code, offset_of!(AccountState, exit_bar)));
        }
        stance.map(|_| {
            let entry_bar = self.code.load(I64, lane.account, offset_of!(AccountState, entry_bar));
            self.code.int_to_float(entry_bar)
        })
    }

    pub(super) fn steady_value(&mut self, lane: Lane, stance: Option<Side>, id: NodeId) -> Value {
        let mut leaves = SteadyLeaves { frame: &mut self.frame, facts: self.facts, lane, stance };
        Values::new(self.facts.program).number(self.code, &mut leaves, id)
    }

    fn update_set(&mut self, lane: Lane, stance: Option<Side>, set: Set) {
        let belongs = match set {
            Set::Holding(side) => Membership::Known(stance == Some(side)),
            Set::Live => return,
            Set::Restless => self.is_restless(lane, stance),
            Set::Truth { node, wanted } => {
                let mut leaves = SteadyLeaves { frame: &mut self.frame, facts: self.facts, lane, stance };
                Membership::If(Values::new(self.facts.program).truth(self.code, &mut leaves, node, wanted))
            }
        };
        self.set_membership(lane, set, belongs);
    }

    fn set_membership(&mut self, lane: Lane, set: Set, belongs: Membership) {
        let (lanes, others) = (self.frame.set(self.code, set), self.code.ins().bnot(lane.bit));
        let (with, without) = (self.code.ins().bor(lanes, lane.bit), self.code.ins().band(lanes, others));
        let lanes = match belongs {
            Membership::Known(true) => with,
            Membership::Known(false) => without,
            Membership::If(condition) => self.code.ins().select(condition, with, without),
        };
        self.frame.set_word(self.code, Row::Set(set), lanes);
    }

    fn is_restless(&mut self, lane: Lane, stance: Option<Side>) -> Membership {
        let (code, waiting_orders) = (&mut *self.code, self.frame.waiting_orders());
        let has_order = (waiting_orders != 0).then(|| {
            let (resume, orders) = (code.load(I64, lane.account, RESUME), code.int(waiting_orders as usize));
            let shifted = code.ins().ushr(orders, resume);
            let bit = code.ins().band_imm_u(shifted, 1);
            code.ins().icmp_imm_u(IntCC::NotEqual, bit, 0)
        });
        // In a position, the band finds ruin.
        let is_broke = stance.is_none().then(|| {
            let balance = lane.field(code, BALANCE);
            code.test(FloatCC::UnorderedOrLessThanOrEqual, balance, RUIN)
        });
        let either = has_order.into_iter().chain(is_broke).reduce(|a, b| code.ins().bor(a, b));
        either.map_or(Membership::Known(false), Membership::If)
    }
}

enum Membership {
    Known(bool),
    If(Value),
}

fn is_live(code: &mut Code, lane: Lane) -> Value {
    let resume = code.load(I64, lane.account, RESUME);
    code.ins().icmp_imm_u(IntCC::NotEqual, resume, AccountState::RUINED as i64)
}

fn slot_of(carried: Carried) -> Slot {
    match carried {
        Carried::Delayed { lag, .. } => Slot::Delayed(lag),
        Carried::Previous(id) => Slot::Previous(id),
        Carried::Best(_) => Slot::Best,
    }
}

/// What a steady expression reads.
struct SteadyLeaves<'a, 'b> {
    frame: &'a mut Frame<'b>,
    facts: &'a Facts<'b>,
    lane: Lane,
    stance: Option<Side>,
}

impl Leaves for SteadyLeaves<'_, '_> {
    fn number(&mut self, code: &mut Code, id: NodeId) -> Option<Value> {
        let node = self.facts.program.node(id);
        if node.stage == Stage::Param {
            return Some(self.lane.slot(code, self.frame, F64, Slot::Scalar(id)));
        }
        let Op::Account(value) = node.op else { return None };
        Some(match value {
            Account::Position => code.float(self.stance.map_or(0.0, Side::sign)),
            Account::EntryPrice | Account::BarsHeld if self.stance.is_none() => code.float(NA),
            Account::Equity if self.stance.is_none() => self.lane.field(code, BALANCE),
            Account::EntryPrice => self.lane.field(code, ENTRY_PRICE),
            Account::LastReturn => self.lane.field(code, offset_of!(AccountState, last_return)),
            Account::ClosedTrades => {
                let trades = code.load(I64, self.lane.account, offset_of!(AccountState, trades));
                code.int_to_float(trades)
            }
            Account::Equity | Account::BarsHeld | Account::BarsSinceExit => unreachable!("{value:?} is not steady"),
        })
    }

    fn truth(&mut self, code: &mut Code, id: NodeId, wanted: bool) -> Option<Value> {
        (self.facts.program.node(id).stage == Stage::Param).then(|| {
            let value = self.lane.slot(code, self.frame, F64, Slot::Scalar(id));
            code.is_truth(value, wanted)
        })
    }

    fn helpers(&mut self, code: &mut Code) -> Value {
        self.frame.of_chunk(code, offset_of!(Chunk, helpers))
    }
}
