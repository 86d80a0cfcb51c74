//! Comparisons that need no exact answer, only one that is never wrongly "no".
//!
//! That spares the tie rule. It also lets a rule read a difference of prices, whose rounding has no vector form:
//! rounding is monotonic, so the same operations on bounds give bounds.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::pass::Pass;
use super::vector::{Moment, Operand, Operation, extreme};
use super::wires::Way;
use crate::arithmetic::TIE_BAND;
use crate::ir::{Binary, Comparison, NodeId, Op, Unary};

impl Pass<'_, '_, '_> {
    /// All ones where the condition may be `wanted`.
    pub fn may_be(&mut self, node: NodeId, wanted: bool) -> Value {
        let Op::Binary(Binary::Compare(comparison), a, b) = self.emitter.facts.program.node(node).op else {
            return self.truth(node, Moment::Close, wanted);
        };
        match if wanted { comparison } else { comparison.negated() } {
            Comparison::Less => self.may_be_under(a, b),
            Comparison::Greater => self.may_be_under(b, a),
            Comparison::LessOrEqual => self.may_be_at_most(a, b),
            Comparison::GreaterOrEqual => self.may_be_at_most(b, a),
            Comparison::Equal => {
                let [at_most, at_least] = [self.may_be_at_most(a, b), self.may_be_at_most(b, a)];
                self.code(1).ins().band(at_most, at_least)
            }
            Comparison::NotEqual => {
                let [under, over] = [self.may_be_under(a, b), self.may_be_under(b, a)];
                self.code(1).ins().bor(under, over)
            }
        }
    }

    fn may_be_under(&mut self, a: NodeId, b: NodeId) -> Value {
        let [least, most] = [self.bound(a, Way::Down), self.bound(b, Way::Up)];
        self.compare(FloatCC::LessThan, least, most)
    }

    fn may_be_at_most(&mut self, a: NodeId, b: NodeId) -> Value {
        let [least, most] = [self.bound(a, Way::Down), self.bound(b, Way::Up)];
        let limit = if self.are_unsigned(&[b], Moment::Close) {
            let factor = self.constant(1.0 + 2.0 * TIE_BAND);
            self.multiply(most, factor)
        } else {
            let size = self.size(most);
            self.past_any_tie(most, Way::Up, size)
        };
        self.compare(FloatCC::LessThanOrEqual, least, limit)
    }

    /// `x`, moved by more than the tie band of numbers of this size.
    fn past_any_tie(&mut self, x: Operand, way: Way, size: Operand) -> Operand {
        let share = self.constant(way.sign() * 2.0 * TIE_BAND);
        let band = self.multiply(size, share);
        self.add(x, band)
    }

    /// A number that the node's is not further `way` than, unless that is `na`.
    fn bound(&mut self, id: NodeId, way: Way) -> Operand {
        let facts = self.emitter.facts;
        if facts.has_vector_form(id) {
            return self.number(id, Moment::Close);
        }
        if let Some(&known) = self.bounds.get(&(id, way)) {
            return known;
        }
        let bound = match facts.program.node(id).op {
            Op::Binary(Binary::Add, a, b) => self.bound_of_sum(Self::add, [(a, way), (b, way)], way),
            Op::Binary(Binary::Subtract | Binary::PriceDifference, a, b) => {
                self.bound_of_sum(Self::subtract, [(a, way), (b, way.opposite())], way)
            }
            Op::Binary(Binary::Multiply, a, b) if facts.has_vector_form(a) => self.scaled(Self::multiply, b, a, way),
            Op::Binary(Binary::Multiply, a, b) => self.scaled(Self::multiply, a, b, way),
            Op::Binary(Binary::Divide, a, b) => self.scaled(Self::divide, a, b, way),
            Op::Unary(Unary::Negate, x) => self.negated(x, way).into(),
            Op::Unary(Unary::Abs, x) => {
                let (negated, same) = (self.negated(x, way), self.bound(x, way));
                let same = self.value(same);
                extreme(self.code(1), Way::Up, negated, same).into()
            }
            op => unreachable!("{op:?} has no bounds"),
        };
        *self.bounds.entry((id, way)).or_insert(bound)
    }

    fn negated(&mut self, x: NodeId, way: Way) -> Value {
        let bound = self.bound(x, way.opposite());
        let bound = self.value(bound);
        self.code(1).ins().fneg(bound)
    }

    fn bound_of_sum(&mut self, operate: Operation<Self>, terms: [(NodeId, Way); 2], way: Way) -> Operand {
        let [a, b] = terms.map(|(term, way)| self.bound(term, way));
        let [sum, a, b] = [operate(self, a, b), self.size(a), self.size(b)];
        let size = self.add(a, b);
        self.past_any_tie(sum, way, size)
    }

    /// `x` times or over `factor`, which is known exactly.
    fn scaled(&mut self, operate: Operation<Self>, x: NodeId, factor: NodeId, way: Way) -> Operand {
        let factor = self.number(factor, Moment::Close);
        let [low, high] = [Way::Down, Way::Up].map(|side| {
            // A bound may overflow where the number does not, and infinity times 0 would read as `na`.
            let [bound, largest] = [self.bound(x, side), self.constant(side.sign() * f64::MAX)].map(|x| self.value(x));
            let bound = extreme(self.code(1), side.opposite(), largest, bound);
            let scaled = operate(self, bound.into(), factor);
            self.value(scaled)
        });
        extreme(self.code(1), way, low, high).into()
    }
}
