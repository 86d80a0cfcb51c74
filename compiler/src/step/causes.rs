//! Recognises triggers in a condition. What it does not recognise is [`Trigger::Always`].

use super::trigger::{Cause, Level, Trigger};
use crate::arithmetic::NA;
use crate::expr::{Binary, Bit, Choice, Direction, Expr, ExprId, Invariance, Pool, Term, Unary, Var};
use crate::ir::Comparison;

/// The most operations of one condition that are looked into. Shared conditions could otherwise multiply without end.
const BUDGET: usize = 256;

/// Less than a bar, and more than the tie band of any count of bars.
const COUNT_MARGIN: f64 = 0.01;

pub(super) struct CauseFinder<'a, 'p> {
    pool: &'p Pool,
    invariance: Invariance,
    extremes: &'a [(Var, Direction)],
    /// The condition of ruin.
    ruin: ExprId,
    causes: Vec<Cause>,
    budget: usize,
}

impl<'a, 'p> CauseFinder<'a, 'p> {
    /// `changing` are the variables that quiet bars change.
    pub fn new(pool: &'p Pool, changing: Vec<Var>, extremes: &'a [(Var, Direction)], ruin: ExprId) -> Self {
        CauseFinder { pool, invariance: Invariance::new(changing), extremes, ruin, causes: Vec::new(), budget: 0 }
    }

    /// Causes that cover every bar on which the condition holds.
    pub fn cover(&mut self, condition: Term<'p>) -> Vec<Cause> {
        self.budget = BUDGET;
        self.find(condition, self.pool.truth(true));
        std::mem::take(&mut self.causes)
    }

    fn is_invariant(&self, id: ExprId) -> bool {
        self.invariance.holds(&self.pool.exprs(), id)
    }

    /// The operands of an `and` or an `or`, while the budget lasts.
    fn split(&mut self, condition: Term<'p>, junction: Binary) -> Option<[Term<'p>; 2]> {
        let Expr::Binary(op, a, b) = condition.expr() else { return None };
        self.budget = self.budget.checked_sub(1).filter(|_| op == junction)?;
        Some([a, b].map(|id| self.pool.term(id)))
    }

    /// Adds causes that cover the bars on which the condition and the invariant `guard` both hold.
    fn find(&mut self, condition: Term<'p>, guard: Term<'p>) {
        let (trigger, provided) = if condition.id == self.ruin {
            (Trigger::Ruin, condition)
        } else if self.is_invariant(condition.id) {
            (Trigger::AtOnce((guard & condition).id), self.pool.truth(true))
        } else if let Some(parts) = self.split(condition, Binary::Or) {
            return parts.into_iter().for_each(|part| self.find(part, guard));
        } else if let Some((signal, rest)) = self.signal(condition) {
            (Trigger::Signal(signal.id), guard & rest)
        } else if let Some([a, b]) = self.split(condition, Binary::And)
            && let Some((invariant, other)) = [(a, b), (b, a)].into_iter().find(|(part, _)| self.is_invariant(part.id))
        {
            return self.find(other, guard & invariant);
        } else {
            (self.threshold(condition, guard).unwrap_or(Trigger::Always), guard & condition)
        };
        self.causes.push(Cause { trigger, provided: provided.id });
    }

    /// A signal that holds wherever the condition does, and what else the condition needs.
    fn signal(&mut self, condition: Term<'p>) -> Option<(Term<'p>, Term<'p>)> {
        if let Some([a, b]) = self.split(condition, Binary::And) {
            let [first, second] = [a, b].map(|part| self.signal(part));
            first.or(second)?;
            let [first, second] =
                [(first, a), (second, b)].map(|(it, part)| it.unwrap_or((self.pool.truth(true), part)));
            return Some((first.0 & second.0, first.1 & second.1));
        }
        if let Some([a, b]) = self.split(condition, Binary::Or) {
            let (first, second) = (self.signal(a)?, self.signal(b)?);
            let is_exact = first.1.is(true) && second.1.is(true);
            return Some((first.0 | second.0, if is_exact { first.1 } else { condition }));
        }
        let bit = match condition.expr() {
            Expr::Bit(bit) => bit,
            Expr::Binary(Binary::TiedCompare(comparison), price, level) => {
                let Expr::Series { node, lagged: true } = self.pool.term(level).expr() else { return None };
                let is_tested = |direction: &Direction| {
                    comparison == direction.at_or_past()
                        && self.pool.term(price).expr() == Expr::Price(direction.extreme())
                };
                Bit::Reaches { level: node, direction: Direction::BOTH.into_iter().find(is_tested)? }
            }
            _ => return None,
        };
        Some((self.pool.add(Expr::Bit(bit)), self.pool.truth(true)))
    }

    /// A comparison whose one side is the bar or a price, and whose other side is known in advance.
    fn threshold(&self, condition: Term<'p>, guard: Term<'p>) -> Option<Trigger> {
        let Expr::Binary(Binary::Compare(comparison) | Binary::TiedCompare(comparison), a, b) = condition.expr() else {
            return None;
        };
        let guarded = |number: Term<'p>| guard.select(Choice::Even, number, NA).id;
        [(a, comparison, b), (b, comparison.mirrored(), a)].into_iter().find_map(|(moving, comparison, limit)| {
            let limit = self.pool.term(limit);
            match self.pool.term(moving).expr() {
                Expr::Price(_) => {
                    let direction = match comparison {
                        Comparison::Less | Comparison::LessOrEqual => Direction::Down,
                        Comparison::Greater | Comparison::GreaterOrEqual => Direction::Up,
                        Comparison::Equal | Comparison::NotEqual => return None,
                    };
                    let fixed = self.is_invariant(limit.id).then(|| Level::Fixed(guarded(limit)));
                    Some(Trigger::PriceReaches(fixed.or_else(|| self.trailing(limit, direction))?, direction))
                }
                Expr::Bar => Some(Trigger::AtBar(guarded(self.first_count(comparison, limit)?))),
                Expr::Binary(Binary::Subtract, now, origin)
                    if self.pool.term(now).expr() == Expr::Bar && self.is_invariant(origin) =>
                {
                    Some(Trigger::AtBar(guarded(self.pool.term(origin) + self.first_count(comparison, limit)?)))
                }
                _ => None,
            }
        })
    }

    /// The first whole number that can compare so with the limit, where no smaller one can.
    fn first_count(&self, comparison: Comparison, limit: Term<'p>) -> Option<Term<'p>> {
        self.is_invariant(limit.id).then_some(())?;
        match comparison {
            Comparison::Greater => Some(limit.unary(Unary::Floor) + 1.0),
            Comparison::GreaterOrEqual | Comparison::Equal => Some((limit - COUNT_MARGIN).unary(Unary::Ceil)),
            Comparison::Less | Comparison::LessOrEqual | Comparison::NotEqual => None,
        }
    }

    fn trailing(&self, level: Term<'p>, direction: Direction) -> Option<Level> {
        let Expr::Binary(op, base, offset) = level.expr() else { return None };
        let Expr::Var(best) = self.pool.term(base).expr() else { return None };
        let (sign, in_points) = match op {
            Binary::MoveByShare => (direction.sign(), false),
            Binary::Add => (direction.sign(), true),
            Binary::Subtract => (-direction.sign(), true),
            _ => return None,
        };
        let trails = self.extremes.contains(&(best, direction.opposite())) && self.is_invariant(offset);
        trails.then(|| Level::Trailing { best, distance: (self.pool.term(offset) * sign).id, in_points })
    }
}
