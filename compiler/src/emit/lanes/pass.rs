//! A pass over the lanes, a pair at a time: it advances what they carry, makes probes, or marks a day.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{I16X8, I32, I32X4, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use rustc_hash::FxHashMap;

use super::Emitter;
use super::abi::{LANES, LaneSet};
use super::frame::{Bar, Carried, Fixed, Row, Steady};
use super::screen::Probe;
use super::vector::{Common, Moment, Operand, cast, extreme};
use super::wires::Way;
use crate::emit::abi::{AccountState, Chunk};
use crate::emit::code::Code;
use crate::ir::{Measure, NodeId, Op, Side, StopKind};

pub(super) struct Pass<'e, 'a, 'b> {
    pub emitter: &'e mut Emitter<'a, 'b>,
    pub bar: Bar,
    pub pair: usize,
    /// Whether no lane holds a position.
    pub is_flat: bool,
    /// What is the same for every pair.
    pub common: FxHashMap<Common, Value>,
    /// What has been worked out for this pair.
    pub numbers: FxHashMap<(NodeId, Moment), Operand>,
    pub truths: FxHashMap<(NodeId, Moment, bool), Value>,
    /// Of the two sides of a comparison.
    pub differences: FxHashMap<(NodeId, Moment), Operand>,
    pub bounds: FxHashMap<(NodeId, Way), Operand>,
    /// The instructions of this pair, roughly.
    pub operations: usize,
}

impl<'e, 'a, 'b> Pass<'e, 'a, 'b> {
    pub fn new(emitter: &'e mut Emitter<'a, 'b>, bar: Bar) -> Self {
        let (common, numbers, truths, differences, bounds) = Default::default();
        Pass { emitter, bar, pair: 0, is_flat: false, common, numbers, truths, differences, bounds, operations: 0 }
    }

    pub fn all_flat(self) -> Self {
        Pass { is_flat: true, ..self }
    }

    fn start_pair(&mut self, pair: usize) {
        (self.pair, self.operations) = (pair, 0);
        self.numbers.clear();
        self.truths.clear();
        self.differences.clear();
        self.bounds.clear();
    }

    /// Moves the accounts' memory on by this bar. Gives the lanes that pass each probe, and a pair's operations.
    pub fn advance(self, probes: &[Probe]) -> (Vec<Value>, usize) {
        self.probe_each_pair(probes, Self::remember, Self::keep_for_levels)
    }

    /// The same, for more probes once the memory has been moved on.
    pub fn probe(self, probes: &[Probe]) -> (Vec<Value>, usize) {
        self.probe_each_pair(probes, Self::recall, |_| {})
    }

    fn probe_each_pair(mut self, probes: &[Probe], first: fn(&mut Self), last: fn(&mut Self)) -> (Vec<Value>, usize) {
        let mut packers: Vec<Packer> = probes.iter().map(|_| Packer::default()).collect();
        let mut trusted_total = None;
        for pair in 0..LANES / 2 {
            self.start_pair(pair);
            first(&mut self);
            for (&probe, packer) in probes.iter().zip(&mut packers) {
                let passes = match probe {
                    Probe::Condition { node, wanted } => self.may_be(node, wanted),
                    Probe::Stop(index) => self.may_touch(index),
                    Probe::BrokenTrust => {
                        trusted_total = self.add_trusted(trusted_total);
                        continue;
                    }
                };
                packer.push(self.code(1), passes);
            }
            last(&mut self);
        }
        let operations = self.operations;
        let found = probes.iter().zip(packers).map(|(&probe, packer)| match (probe, trusted_total) {
            (Probe::BrokenTrust, Some(total)) => self.lanes_behind_na(total),
            _ => packer.finish(self.emitter.code),
        });
        (found.collect(), operations)
    }

    /// One sum tells whether all of its terms are finite.
    fn add_trusted(&mut self, mut total: Option<Operand>) -> Option<Operand> {
        for &lag in &self.emitter.facts.trusted {
            let past = self.number(lag, Moment::Close);
            total = Some(total.map_or(past, |total| self.add(total, past)));
        }
        total
    }

    /// The even lanes if the first of the two sums is not finite, and the odd ones if the second is not.
    fn lanes_behind_na(&mut self, total: Operand) -> Value {
        let total = self.fence(total);
        let zero_or_na = self.subtract(total, total);
        let is_na = self.compare(FloatCC::Unordered, zero_or_na, zero_or_na);
        let code = self.code(0);
        let pair = code.ins().vhigh_bits(I32, is_na);
        let lanes = code.ins().imul_imm_u(pair, i64::from(LaneSet::MAX / 3));
        code.ins().uextend(I64, lanes)
    }

    fn remember(&mut self) {
        let facts = self.emitter.facts;
        for lag in facts.variant.account_memories() {
            let Op::Lag { x, bars } = facts.program.node(lag).op else { continue };
            let present = self.number(x, Moment::Close);
            if facts.is_delay(bars) {
                self.store(Row::Carried(Carried::Delayed { lag, x }), present);
            } else {
                self.write_ring(lag, bars, present);
            }
        }
    }

    /// Reads what `remember` has stored, and so need not be worked out again.
    fn recall(&mut self) {
        for row in self.emitter.frame.rows() {
            let Row::Carried(Carried::Delayed { x, .. }) = row else { continue };
            let present = Operand::Memory(self.bar.after, self.offset(row));
            self.numbers.insert((x, Moment::Close), present);
        }
    }

    /// Moves on what the probes of stops have read.
    fn keep_for_levels(&mut self) {
        for row in self.emitter.frame.rows() {
            let value = match row {
                Row::Carried(Carried::Previous(id)) => self.number(id, Moment::Close),
                Row::Carried(Carried::Best(side)) if !self.is_flat => {
                    let column = if side == Side::Long { offset_of!(Chunk, high) } else { offset_of!(Chunk, low) };
                    let (price, best) = (self.common(Common::Price(column)), self.row(row));
                    let best = self.value(best);
                    extreme(self.code(2), Way::of(side.sign()), price, best).into()
                }
                _ => continue,
            };
            self.store(row, value);
        }
    }

    fn may_touch(&mut self, index: usize) -> Value {
        let stop = self.emitter.facts.program.rules.stops[index];
        let level = if stop.kind == StopKind::Trailing {
            let [best, trail] =
                [Row::Carried(Carried::Best(stop.side)), Row::Steady(Steady::Trail(index))].map(|row| self.row(row));
            if stop.measure == Measure::Points { self.add(best, trail) } else { self.move_by_share(best, trail) }
        } else {
            self.number(stop.value, Moment::Open)
        };
        let way = Way::of(stop.direction());
        let furthest = self.common(Common::RangeEnd(way));
        self.compare(way.reaches(), furthest.into(), level)
    }

    pub fn mark_day(mut self) {
        let [last_mark, shift_row, sum, squares, down_squares] =
            AccountState::DAILY_FIELDS.map(|field| Row::Fixed(Fixed::Tally(field)));
        for pair in 0..LANES / 2 {
            self.start_pair(pair);
            let (equity, last) = (self.equity(Moment::Close), self.row(last_mark));
            let equity = self.fence(equity);
            let (growth, one, zero) = (self.divide(equity, last), self.constant(1.0), self.constant(0.0));
            let daily = self.subtract(growth, one);
            let daily = self.fence(daily);
            let [signed, zero] = [daily, zero].map(|x| self.value(x));
            let loss = extreme(self.code(1), Way::Down, signed, zero).into();
            let shift = self.row(shift_row);
            let is_first = self.compare(FloatCC::Unordered, shift, shift);
            let shift = self.select(is_first, daily, shift);
            let shift = self.fence(shift);
            let shifted = self.subtract(daily, shift);
            let (square, loss_square) = (self.multiply(shifted, shifted), self.multiply(loss, loss));
            self.store(shift_row, shift);
            self.store(last_mark, equity);
            for (row, term) in [(sum, daily), (squares, square), (down_squares, loss_square)] {
                let total = self.row(row);
                let total = self.add(total, term);
                self.store(row, total);
            }
        }
    }
}

/// Narrows the results of comparisons, a pair of lanes at a time, into one set of lanes.
#[derive(Default)]
pub(super) struct Packer {
    /// Each with the number of lanes that it holds.
    pending: Vec<(usize, Value)>,
}

impl Packer {
    pub fn push(&mut self, code: &mut Code, mut newest: Value) {
        let mut lanes = 2;
        while let Some((_, earlier)) = self.pending.pop_if(|(held, _)| *held == lanes) {
            let halves = if lanes == 8 { I16X8 } else { I32X4 };
            let [low, high] = [earlier, newest].map(|x| cast(code, halves, x));
            (lanes, newest) = (2 * lanes, code.ins().snarrow(low, high));
        }
        self.pending.push((lanes, newest));
    }

    pub fn finish(self, code: &mut Code) -> Value {
        let [(LANES, bytes)] = self.pending[..] else { unreachable!("every pair has been pushed") };
        let lanes = code.ins().vhigh_bits(I32, bytes);
        code.ins().uextend(I64, lanes)
    }
}
