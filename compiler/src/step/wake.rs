//! Finds the bars on which a step must run.
//!
//! It follows the *quiet path*: the statements that run when no `if` is entered. Each `if` on that path is a cause to
//! wake, and whatever the path sets is an update. So no statement can be overlooked, and a condition that is not
//! recognised wakes the account on every bar, which is slow and right.

use super::ir::{Action, Home, ModeValues, Statement, Step};
use crate::arithmetic::{NA, RUIN};
use crate::expr::{Binary, Bit, Choice, Direction, Expr, ExprId, Pool, Substitution, Term, Unary, Var};
use crate::ir::Comparison;

/// When the step must run for an account in one mode. Its expressions read the account as it is before the bar.
#[derive(Clone, Debug)]
pub struct Wake {
    pub causes: Vec<Cause>,
    /// The union of the causes' signals, if any has one.
    pub signal: Option<ExprId>,
    /// What a quiet bar changes, all at once. The values are not specialized for the mode.
    pub updates: Vec<Action>,
    /// The updates that keep the highest high or the lowest low, which a range table can do for many bars at once.
    pub extremes: Vec<(Var, Direction)>,
    /// The step's conditions, specialized, that are false on a signal's bar if no other trigger has fired.
    pub(super) ruled_out: Vec<ExprId>,
}

/// The step must run where the trigger fires and the condition holds.
#[derive(Clone, Copy, Debug)]
pub struct Cause {
    pub trigger: Trigger,
    /// Skipping ignores it, and lanes evaluate it.
    pub provided: ExprId,
}

/// A trigger may fire too early, and never too late. Its numbers are invariant, and `na` turns it off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trigger {
    Always,
    /// An expression of [`Bit`]s, `and` and `or` holds, which the planner makes one mask.
    Signal(ExprId),
    PriceReaches(Level, Direction),
    /// This bar has come, or passed.
    AtBar(ExprId),
    /// The equity at the close is [`RUIN`] or less.
    Ruin,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Fixed(ExprId),
    /// It follows one of [`Wake::extremes`] at a distance, which is in points or else a share.
    Trailing {
        best: Var,
        distance: ExprId,
        in_points: bool,
    },
}

/// The most operations of one condition that are looked into. Shared conditions could otherwise multiply without end.
const BUDGET: usize = 256;

/// Less than a bar, and more than the tie band of any count of bars.
const COUNT_MARGIN: f64 = 0.01;

impl Wake {
    pub(super) fn of(pool: &Pool, step: &Step, mode: &ModeValues) -> Wake {
        let (specialize, values) = (mode.substitution(pool), Substitution::new(pool, []));
        let mut path = QuietPath { step, specialize, values, conditions: Vec::new(), changes: Vec::new() };
        if path.follow(&step.at_open).and_then(|()| path.follow(&step.after_open)).is_none() {
            let causes = vec![Cause { trigger: Trigger::Always, provided: pool.truth(true).id }];
            return Wake { causes, signal: None, updates: Vec::new(), extremes: Vec::new(), ruled_out: Vec::new() };
        }
        let QuietPath { mut specialize, conditions, changes: updates, .. } = path;
        let extremes: Vec<_> = updates.iter().filter_map(|&update| extreme(pool, update)).collect();
        let changing: Vec<_> = updates.iter().filter_map(|update| update.target()).collect();
        let ruin = specialize.apply(step.equity).at_most(RUIN).id;
        let mut finder = CauseFinder { pool, changing, extremes: &extremes, ruin, causes: Vec::new(), budget: 0 };

        let (is_flat, mut ruled_out) = (step.side_in(mode).is_none(), Vec::new());
        for (as_written, condition) in conditions {
            let first = finder.causes.len();
            finder.budget = BUDGET;
            finder.find(condition, pool.truth(true));
            let covers_the_bar = |cause: &Cause| match cause.trigger {
                Trigger::PriceReaches(..) | Trigger::AtBar(_) => true,
                // Skipping does not look at the close of the signal's own bar, which only a position cares about.
                Trigger::Ruin => is_flat,
                Trigger::Always | Trigger::Signal(_) => false,
            };
            ruled_out.extend(finder.causes[first..].iter().all(covers_the_bar).then_some(as_written));
        }
        let causes = finder.causes;
        let signal = |cause: &Cause| if let Trigger::Signal(id) = cause.trigger { Some(pool.term(id)) } else { None };
        let signal = causes.iter().filter_map(signal).reduce(|a, b| a | b).map(|signal| signal.id);
        Wake { causes, signal, updates, extremes, ruled_out }
    }

    pub fn triggers(&self) -> impl Iterator<Item = Trigger> {
        self.causes.iter().map(|cause| cause.trigger)
    }

    pub fn levels(&self) -> impl Iterator<Item = (Level, Direction)> {
        self.triggers().filter_map(|trigger| match trigger {
            Trigger::PriceReaches(level, direction) => Some((level, direction)),
            Trigger::Always | Trigger::Signal(_) | Trigger::AtBar(_) | Trigger::Ruin => None,
        })
    }

    pub fn bars(&self) -> impl Iterator<Item = ExprId> {
        self.triggers().filter_map(|trigger| match trigger {
            Trigger::AtBar(bar) => Some(bar),
            Trigger::Always | Trigger::Signal(_) | Trigger::PriceReaches(..) | Trigger::Ruin => None,
        })
    }

    /// Whether some update must be made bar by bar.
    pub fn remembers(&self) -> bool {
        self.updates.len() > self.extremes.len()
    }

    /// Whether it takes the range tables to find the next bar.
    pub fn follows_prices(&self) -> bool {
        self.levels().next().is_some() || !self.extremes.is_empty()
    }
}

/// Symbolic execution of a quiet bar.
struct QuietPath<'p> {
    step: &'p Step,
    specialize: Substitution<'p>,
    /// What has been set so far, in terms of the account before the bar.
    values: Substitution<'p>,
    /// Each is given as the step has it, and in terms of the account before the bar.
    conditions: Vec<(ExprId, Term<'p>)>,
    changes: Vec<Action>,
}

impl QuietPath<'_> {
    /// `None` if no bar is quiet.
    fn follow(&mut self, statements: &[Statement]) -> Option<()> {
        for statement in statements {
            match *statement {
                Statement::Do(Action::Set(var, value)) => {
                    let value = self.values.apply(value).id;
                    self.values.assign(var, value);
                    match self.step.home(var) {
                        Home::Local => {}
                        Home::State(_) => {
                            self.changes.retain(|change| change.target() != Some(var));
                            self.changes.push(Action::Set(var, value));
                        }
                        Home::Mode | Home::Total(_) => return None,
                    }
                }
                Statement::Do(Action::Push(ring, value)) => {
                    self.changes.push(Action::Push(ring, self.values.apply(value).id));
                }
                Statement::Do(Action::EmitFill { .. }) | Statement::Halt => return None,
                Statement::If { condition, ref then, ref otherwise, .. } => {
                    let condition = self.specialize.apply(condition);
                    if !condition.expr().is_constant() {
                        self.conditions.push((condition.id, self.values.apply(condition.id)));
                    }
                    self.follow(if condition.is(true) { then } else { otherwise })?;
                }
            }
        }
        Some(())
    }
}

fn extreme(pool: &Pool, update: Action) -> Option<(Var, Direction)> {
    let Action::Set(var, value) = update else { return None };
    let furthest = |direction: Direction| {
        pool.add(Expr::Price(direction.extreme())).binary(direction.further(), pool.add(Expr::Var(var)))
    };
    Direction::BOTH.into_iter().find(|&direction| furthest(direction).id == value).map(|direction| (var, direction))
}

struct CauseFinder<'a, 'p> {
    pool: &'p Pool,
    /// The variables that quiet bars change.
    changing: Vec<Var>,
    extremes: &'a [(Var, Direction)],
    /// The condition of ruin.
    ruin: ExprId,
    causes: Vec<Cause>,
    budget: usize,
}

impl<'p> CauseFinder<'_, 'p> {
    fn is_invariant(&self, id: ExprId) -> bool {
        self.pool.exprs().is_invariant(id, &self.changing)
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
            (Trigger::AtBar((guard & condition).select(Choice::Even, 0.0, NA).id), self.pool.truth(true))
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
