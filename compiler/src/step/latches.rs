//! Turns a memory of the account that seldom changes into triggers, so that its quiet bars can be skipped.
//!
//! A *latch* is an update that reads the bar only by comparing a price with invariant levels, such as "has been 1%
//! ahead". Shannon expansion on those comparisons gives its value on each side of each level. A bar then matters only if
//! the price gets to a side on which the value is not the present one.

use super::ir::Action;
use super::trigger::{Cause, Level, Trigger};
use crate::arithmetic::NA;
use crate::expr::{Binary, Choice, Direction, Expr, ExprId, Invariance, Pool, Substitution, Term, Unary};
use crate::ir::Comparison;

/// Each level triples the cases.
const MAX_LEVELS: usize = 3;

/// A price less a level under this size cannot overflow, so their comparison is known.
const MAX_LEVEL: f64 = 1e290;

/// Causes that cover every bar on which one of the updates changes its variable, if they are all latches.
/// `invariance` takes their variables for invariant.
pub(super) fn causes(pool: &Pool, updates: &[Action], invariance: &Invariance) -> Option<Vec<Cause>> {
    let mut changes = pool.truth(false);
    for &update in updates {
        let Action::Set(var, value) = update else { return None };
        let (old, new) = (pool.add(Expr::Var(var)), pool.term(value));
        changes = changes | !new.equals(old) & (new.unary(Unary::IsNumber) | old.unary(Unary::IsNumber));
    }
    let mut expansion = Expansion { pool, invariance, at_once: pool.truth(false), levels: Vec::new() };
    expansion.split(changes, pool.truth(true), None, MAX_LEVELS)?;

    let cause = |trigger| Cause { trigger, provided: pool.truth(true).id };
    let mut causes = Vec::from_iter(expansion.levels.into_iter().map(|((level, direction), is_watched)| {
        cause(Trigger::PriceReaches(Level::Fixed(is_watched.select(Choice::Even, pool.term(level), NA).id), direction))
    }));
    let at_once = Some(expansion.at_once).filter(|at_once| !at_once.is(false));
    causes.extend(at_once.map(|at_once| cause(Trigger::AtOnce(at_once.id))));
    Some(causes)
}

/// A level, and the way that the price must go to get past it.
type Crossing = (ExprId, Direction);

struct Expansion<'a, 'p> {
    pool: &'p Pool,
    invariance: &'a Invariance,
    /// The invariant conditions under which the very next bar may change something, and under which each crossing may.
    at_once: Term<'p>,
    levels: Vec<(Crossing, Term<'p>)>,
}

impl<'p> Expansion<'_, 'p> {
    fn is_invariant(&self, id: ExprId) -> bool {
        self.invariance.holds(&self.pool.exprs(), id)
    }

    /// Covers the bars on which something `changes`, in a case that needs the invariant `guard` and the `crossing`.
    fn split(&mut self, changes: Term<'p>, guard: Term<'p>, crossing: Option<Crossing>, budget: usize) -> Option<()> {
        if self.is_invariant(changes.id) {
            let condition = guard & changes;
            match crossing {
                _ if condition.is(false) => {}
                None => self.at_once = self.at_once | condition,
                Some(crossing) => match self.levels.iter_mut().find(|(known, _)| *known == crossing) {
                    Some((_, is_watched)) => *is_watched = *is_watched | condition,
                    None => self.levels.push((crossing, condition)),
                },
            }
            return Some(());
        }
        let (test, budget) = (self.first_test(changes.id), budget.checked_sub(1)?);
        let Expr::Binary(op @ (Binary::Compare(comparison) | Binary::TiedCompare(comparison)), a, b) =
            self.pool.term(test).expr()
        else {
            return None;
        };
        let is_price = |id| matches!(self.pool.term(id).expr(), Expr::Price(_));
        let (level, of_price) = if is_price(a) { (b, comparison) } else { (a, comparison.mirrored()) };
        let direction = match of_price {
            _ if !(is_price(a) || is_price(b)) || !self.is_invariant(level) => return None,
            Comparison::Less | Comparison::LessOrEqual => Direction::Down,
            Comparison::Greater | Comparison::GreaterOrEqual => Direction::Up,
            Comparison::Equal | Comparison::NotEqual => return None,
        };
        let negated = if op == Binary::Compare(comparison) { Binary::Compare } else { Binary::TiedCompare };
        let opposite = self.pool.term(a).binary(negated(comparison.negated()), self.pool.term(b)).id;
        let (pool, size) = (self.pool, self.pool.term(level).abs());
        let given = |truths: [bool; 2]| {
            let pairs = [test, opposite].into_iter().zip(truths.map(|holds| pool.truth(holds).id));
            Substitution::new(pool, pairs).apply(changes.id)
        };
        self.at_once = self.at_once | guard & size.at_least(MAX_LEVEL);
        // Any one crossing of a case will do. The test as it is written is the one that sets a latch, and so is rarer.
        self.split(given([true, false]), guard, Some((level, direction)), budget)?;
        self.split(given([false, true]), guard, crossing.or(Some((level, direction.opposite()))), budget)?;
        self.split(given([false, false]), guard & !size.unary(Unary::IsNumber), crossing, budget)
    }

    /// The first operation, in the order of reading, whose value moves because an operand is a moving leaf.
    fn first_test(&self, mut id: ExprId) -> ExprId {
        loop {
            let moving = self.pool.term(id).expr().operands().find(|&operand| !self.is_invariant(operand));
            match moving.filter(|&operand| self.pool.term(operand).expr().operands().next().is_some()) {
                Some(operand) => id = operand,
                None => return id,
            }
        }
    }
}
