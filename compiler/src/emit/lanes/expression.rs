//! Expressions over the account, for a pair of lanes, with the interpreter's bits.
//!
//! A number may be infinite in place of `na`. Most operations treat the two alike, and the rest look for both.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::I64X2;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::frame::{Carried, Fixed, Row, Steady};
use super::pass::Pass;
use super::vector::{Common, Moment, Operand, Operation, cast, extreme, words};
use super::wires::Way;
use crate::arithmetic::{NA, TIE_BAND};
use crate::emit::abi::Chunk;
use crate::emit::slots::Slot;
use crate::ir::{Account, Binary, Comparison, NodeId, Op, Stage, Unary};

impl Pass<'_, '_, '_> {
    pub fn number(&mut self, id: NodeId, moment: Moment) -> Operand {
        if let Some(&known) = self.numbers.get(&(id, moment)) {
            return known;
        }
        let facts = self.emitter.facts;
        let node = facts.program.node(id);
        let number = if let Op::Literal(value) = node.op {
            self.constant(value)
        } else if node.stage == Stage::Param {
            self.row(Row::Fixed(Fixed::Slot(Slot::Scalar(id))))
        } else if node.stage == Stage::Series && facts.is_common(id) {
            self.common(Common::Series(id, moment)).into()
        } else if node.stage == Stage::Series {
            self.gather(|this, lane| this.series_address(id, moment, lane))
        } else if facts.is_steady(id) {
            self.row(Row::Steady(Steady::Node(id)))
        } else if self.is_flat && node.op == Op::Account(Account::Equity) {
            self.row(Row::Steady(Steady::Balance))
        } else if self.is_flat && facts.is_steady_while_flat(id) {
            self.row(Row::Steady(Steady::WhileFlat(id)))
        } else if moment == Moment::Open && node.op.remembers() {
            self.row(Row::Carried(Carried::Previous(id)))
        } else {
            let result = self.operation(id, node.op, moment);
            self.fence(result)
        };
        *self.numbers.entry((id, moment)).or_insert(number)
    }

    fn operation(&mut self, id: NodeId, op: Op, moment: Moment) -> Operand {
        match op {
            Op::Account(Account::Equity) => self.equity(moment),
            Op::Account(counter) => {
                let (now, origin) = (self.common(Common::Now), self.row(Row::Steady(Steady::Origin(counter))));
                self.subtract(now.into(), origin)
            }
            Op::Unary(Unary::Not | Unary::IsNa, _) | Op::Binary(Binary::Compare(_) | Binary::And | Binary::Or, ..) => {
                let [one, zero] = [1.0, 0.0].map(|x| self.constant(x));
                self.choose(id, moment, one, zero)
            }
            Op::Unary(op, x) => {
                let x = self.number(x, moment);
                self.unary(op, x)
            }
            Op::Binary(Binary::Fallback, a, _)
                if moment == Moment::Close && self.emitter.facts.trusted.contains(&a) =>
            {
                self.number(a, moment)
            }
            Op::Binary(op, a, b) => self.binary(op, [a, b], moment),
            Op::If { condition, then, otherwise } => {
                let [then, otherwise] = [then, otherwise].map(|x| self.number(x, moment));
                self.choose(condition, moment, then, otherwise)
            }
            Op::Memory(x) => self.number(x, moment),
            Op::Lag { x, bars } if self.emitter.facts.is_delay(bars) => {
                self.row(Row::Carried(Carried::Delayed { lag: id, x }))
            }
            Op::Lag { x, bars } => self.read_ring(id, x, bars),
            Op::Literal(_)
            | Op::Param(_)
            | Op::Column(_)
            | Op::Window { .. }
            | Op::Smooth { .. }
            | Op::Resample { .. } => unreachable!("{op:?} does not read the account"),
        }
    }

    pub fn equity(&mut self, moment: Moment) -> Operand {
        let column = if moment == Moment::Open { offset_of!(Chunk, open) } else { offset_of!(Chunk, close) };
        let price = self.common(Common::Price(column));
        let [entry, units, balance] = [Steady::Entry, Steady::Units, Steady::Balance].map(|x| self.row(Row::Steady(x)));
        let change = self.subtract(price.into(), entry);
        let profit = self.multiply(change, units);
        self.add(profit, balance)
    }

    fn choose(&mut self, condition: NodeId, moment: Moment, then: Operand, otherwise: Operand) -> Operand {
        let ([is_true, is_false], na) = ([true, false].map(|x| self.truth(condition, moment, x)), self.constant(NA));
        let otherwise = self.select(is_false, otherwise, na);
        self.select(is_true, then, otherwise)
    }

    fn unary(&mut self, op: Unary, x: Operand) -> Operand {
        let x = self.value(x);
        let ins = self.code(1).ins();
        match op {
            Unary::Negate => ins.fneg(x),
            Unary::Abs => ins.fabs(x),
            Unary::Sqrt => ins.sqrt(x),
            Unary::Floor => ins.floor(x),
            Unary::Ceil => ins.ceil(x),
            Unary::Round => ins.nearest(x),
            Unary::Log | Unary::Exp | Unary::Not | Unary::IsNa => unreachable!("{op:?} is no vector arithmetic"),
        }
        .into()
    }

    fn binary(&mut self, op: Binary, nodes: [NodeId; 2], moment: Moment) -> Operand {
        let [a, b] = nodes.map(|x| self.number(x, moment));
        match op {
            // Numbers of one sign cannot cancel.
            Binary::Add if self.are_unsigned(&nodes, moment) => self.add(a, b),
            Binary::Add => self.with_ties(Self::add, a, b),
            Binary::Subtract => self.with_ties(Self::subtract, a, b),
            Binary::Multiply => self.multiply(a, b),
            Binary::Divide => {
                let quotient = self.divide(a, b);
                self.unless_infinite(quotient, nodes[1], b)
            }
            Binary::Min | Binary::Max => {
                let ([first, second], way) =
                    ([a, b].map(|x| self.value(x)), if op == Binary::Min { Way::Down } else { Way::Up });
                let result = extreme(self.code(1), way, first, second);
                let result = self.unless_na(result.into(), first.into());
                self.unless_infinite(result, nodes[1], second.into())
            }
            Binary::Fallback => {
                let a = self.value(a).into();
                let is_known = self.is_known(nodes[0], a, moment);
                self.select(is_known, a, b)
            }
            Binary::PriceDifference | Binary::Pow | Binary::Compare(_) | Binary::And | Binary::Or => {
                unreachable!("{op:?} is no vector arithmetic")
            }
        }
    }

    /// Whether that is known, given what the code then asks of the params.
    pub fn are_unsigned(&mut self, nodes: &[NodeId], moment: Moment) -> bool {
        let given = self.emitter.facts.unsigned_given(nodes).filter(|_| moment == Moment::Close);
        given.iter().flatten().for_each(|&param| self.emitter.frame.assume_unsigned(param));
        given.is_some()
    }

    fn with_ties(&mut self, operate: Operation<Self>, a: Operand, b: Operand) -> Operand {
        let result = operate(self, a, b);
        let [size, a, b] = [result, a, b].map(|x| self.size(x));
        let [a, b] = [a, b].map(|x| self.value(x));
        let (larger, share, zero) = (extreme(self.code(1), Way::Up, a, b), self.constant(TIE_BAND), self.constant(0.0));
        let band = self.multiply(larger.into(), share);
        // Where both are infinite this is NaN, and so no tie.
        let excess = self.subtract(size, band);
        let ties = self.compare(FloatCC::LessThanOrEqual, excess, zero);
        self.select(ties, zero, result)
    }

    /// `x`, or `na` where `other`, the value of `node`, is infinite.
    fn unless_infinite(&mut self, x: Operand, node: NodeId, other: Operand) -> Operand {
        if self.may_be_infinite(node) { self.unless_na(x, other) } else { x }
    }

    fn may_be_infinite(&self, id: NodeId) -> bool {
        self.emitter.facts.program.node(id).stage == Stage::Account && !self.emitter.facts.is_steady(id)
    }

    /// `x` is the value of `node`.
    fn is_known(&mut self, node: NodeId, x: Operand, moment: Moment) -> Value {
        let size = if self.are_unsigned(&[node], moment) { x } else { self.size(x) };
        let infinity = self.constant(f64::INFINITY);
        self.compare(FloatCC::LessThan, size, infinity)
    }

    /// All ones where the condition is known to be `wanted`.
    pub fn truth(&mut self, id: NodeId, moment: Moment, wanted: bool) -> Value {
        if let Some(&known) = self.truths.get(&(id, moment, wanted)) {
            return known;
        }
        let facts = self.emitter.facts;
        let truth = if facts.program.node(id).stage == Stage::Series {
            let (lanes, first) = (self.common(Common::Truth(id, moment, wanted)), 2 * self.pair);
            let code = self.code(3);
            let bits = words(code, I64X2, [1 << first, 2 << first]);
            let own = code.ins().band(lanes, bits);
            code.ins().icmp(IntCC::Equal, own, bits)
        } else if let Some(truth) = (!facts.is_steady(id)).then(|| self.logic(id, moment, wanted)).flatten() {
            truth
        } else {
            let (number, half) = (self.number(id, moment), self.constant(0.5));
            self.compare(if wanted { FloatCC::LessThan } else { FloatCC::GreaterThan }, half, number)
        };
        *self.truths.entry((id, moment, wanted)).or_insert(truth)
    }

    /// `None` for a condition that is held as a number.
    fn logic(&mut self, id: NodeId, moment: Moment, wanted: bool) -> Option<Value> {
        let op = self.emitter.facts.program.node(id).op;
        Some(if let Op::Unary(Unary::Not, x) = op {
            self.truth(x, moment, !wanted)
        } else if let Op::Unary(Unary::IsNa, x) = op {
            let number = self.number(x, moment);
            let is_known = self.is_known(x, number, moment);
            if wanted { self.code(2).ins().bnot(is_known) } else { is_known }
        } else if let Some((needs_both, a, b)) = op.junction(wanted) {
            let [a, b] = [a, b].map(|x| self.truth(x, moment, wanted));
            if needs_both { self.code(1).ins().band(a, b) } else { self.code(1).ins().bor(a, b) }
        } else if let Op::Binary(Binary::Compare(comparison), a, b) = op {
            self.has_sign(id, [a, b], moment, if wanted { comparison } else { comparison.negated() })
        } else {
            return None;
        })
    }

    /// `id` compares the two.
    fn has_sign(&mut self, id: NodeId, sides: [NodeId; 2], moment: Moment, comparison: Comparison) -> Value {
        let difference = self.differences.get(&(id, moment)).copied().unwrap_or_else(|| {
            let [a, b] = sides.map(|x| self.number(x, moment));
            let is_zero = |&x: &NodeId| self.emitter.facts.program.node(x).op == Op::Literal(0.0);
            let difference =
                if sides.iter().any(is_zero) { self.subtract(a, b) } else { self.with_ties(Self::subtract, a, b) };
            let difference = self.unless_na(difference, difference);
            *self.differences.entry((id, moment)).or_insert(difference)
        });
        let (condition, x) = match comparison {
            Comparison::Less => (FloatCC::LessThan, difference),
            Comparison::LessOrEqual => (FloatCC::LessThanOrEqual, difference),
            Comparison::Greater => (FloatCC::GreaterThan, difference),
            Comparison::GreaterOrEqual => (FloatCC::GreaterThanOrEqual, difference),
            Comparison::Equal => (FloatCC::Equal, difference),
            Comparison::NotEqual => (FloatCC::GreaterThan, self.size(difference)),
        };
        let zero = self.constant(0.0);
        self.compare(condition, x, zero)
    }

    /// The lanes use the trade loop's own rings, so there is nothing to hand over.
    fn read_ring(&mut self, lag: NodeId, x: NodeId, bars: NodeId) -> Operand {
        let past = self.gather(|this, lane| this.ring_entry(lag, bars, lane, true));
        if x >= lag || matches!(self.emitter.facts.program.node(bars).op, Op::Literal(bars) if bars >= 1.0) {
            return past;
        }
        let (present, back, zero) =
            (self.number(x, Moment::Close), self.row(Row::Fixed(Fixed::Slot(Slot::Bars(bars)))), self.constant(0.0));
        let [back, zero] = [back, zero].map(|x| self.value(x));
        let [back, zero] = [back, zero].map(|x| cast(self.code(0), I64X2, x));
        let is_now = self.code(1).ins().icmp(IntCC::Equal, back, zero);
        self.select(is_now, present, past)
    }

    /// This never overwrites what the same bar reads, so the trade loop can take the bar again.
    pub fn write_ring(&mut self, lag: NodeId, bars: NodeId, present: Operand) {
        let present = self.unless_na(present, present);
        let present = self.value(present);
        for lane in 0..2 {
            let (address, code) = (self.ring_entry(lag, bars, lane, false), self.code(1));
            let own = code.ins().extractlane(present, lane as u8);
            code.store(own, address, 0);
        }
    }

    /// The address of the `past` or present value.
    fn ring_entry(&mut self, lag: NodeId, bars: NodeId, lane: usize, past: bool) -> Value {
        let mut bar = self.common(Common::BarNumber);
        if past {
            let back = self.word(Fixed::Slot(Slot::Bars(bars)), lane);
            bar = self.code(0).ins().isub(bar, back);
        }
        let mask = self.word(Fixed::RingMask { bars }, lane);
        let position = self.code(1).ins().band(bar, mask);
        let ring = self.word(Fixed::Ring { lag, bars }, lane);
        self.code(0).element(ring, position, 8)
    }
}
