//! Finds the bars on which a step must run.
//!
//! It follows the *quiet path*: the statements that run when no `if` is entered. Each `if` on that path is a cause to
//! wake, and whatever the path sets is an update. So no statement can be overlooked, and a condition that is not
//! recognised wakes the account on every bar, which is slow and right.

use super::causes::CauseFinder;
use super::ir::{Action, Home, ModeValues, Statement, Step};
use super::latches;
use super::trigger::{Cause, Level, Trigger};
use crate::arithmetic::RUIN;
use crate::expr::{Direction, Expr, ExprId, Invariance, Pool, Substitution, Term, Var};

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

impl Wake {
    /// With `uses_latches`, the updates that are latches become causes, if no others are left but the extremes.
    pub(super) fn of(pool: &Pool, step: &Step, mode: &ModeValues, uses_latches: bool) -> Wake {
        let (specialize, values) = (mode.substitution(pool), Substitution::new(pool, []));
        let mut path = QuietPath { step, specialize, values, conditions: Vec::new(), changes: Vec::new() };
        if path.follow(&step.at_open).and_then(|()| path.follow(&step.after_open)).is_none() {
            let causes = vec![Cause { trigger: Trigger::Always, provided: pool.truth(true).id }];
            return Wake { causes, signal: None, updates: Vec::new(), extremes: Vec::new(), ruled_out: Vec::new() };
        }
        let QuietPath { mut specialize, mut conditions, changes: mut updates, .. } = path;
        let extremes: Vec<_> = updates.iter().filter_map(|&update| extreme(pool, update)).collect();
        let mut causes = Vec::new();
        if uses_latches {
            let (of_extremes, memories): (Vec<Action>, Vec<Action>) =
                updates.iter().partition(|&&it| extreme(pool, it).is_some());
            let invariance = Invariance::new(extremes.iter().map(|&(var, _)| var).collect());
            let specialized = Vec::from_iter(memories.iter().map(|update| update.map(|id| specialize.apply(id).id)));
            if let Some(found) = latches::causes(pool, &specialized, &invariance) {
                // On a quiet bar, then, each memory's new value is its old one.
                let unchanged = memories.iter().filter_map(|&update| {
                    let Action::Set(var, value) = update else { return None };
                    let old = pool.add(Expr::Var(var)).id;
                    (!invariance.holds(&pool.exprs(), value)).then_some((value, old))
                });
                let mut unchanged = Substitution::new(pool, Vec::from_iter(unchanged));
                conditions.iter_mut().for_each(|(_, condition)| *condition = unchanged.apply(condition.id));
                (causes, updates) = (found, of_extremes);
            }
        }
        let changing: Vec<_> = updates.iter().filter_map(|update| update.target()).collect();
        let ruin = specialize.apply(step.equity).at_most(RUIN).id;
        let mut finder = CauseFinder::new(pool, changing, &extremes, ruin);

        let is_flat = step.side_in(mode).is_none();
        let mut ruled_out = Vec::new();
        for (as_written, condition) in conditions {
            let found = finder.cover(condition);
            let covers_the_bar = |cause: &Cause| match cause.trigger {
                Trigger::PriceReaches(..) | Trigger::AtBar(_) | Trigger::AtOnce(_) => true,
                // Skipping does not look at the close of the signal's own bar, which only a position cares about.
                Trigger::Ruin => is_flat,
                Trigger::Always | Trigger::Signal(_) => false,
            };
            ruled_out.extend(found.iter().all(covers_the_bar).then_some(as_written));
            causes.extend(found);
        }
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
            Trigger::Always | Trigger::Signal(_) | Trigger::AtBar(_) | Trigger::AtOnce(_) | Trigger::Ruin => None,
        })
    }

    pub fn bars(&self) -> impl Iterator<Item = ExprId> {
        self.triggers().filter_map(|trigger| match trigger {
            Trigger::AtBar(bar) => Some(bar),
            Trigger::Always | Trigger::Signal(_) | Trigger::PriceReaches(..) | Trigger::AtOnce(_) | Trigger::Ruin => {
                None
            }
        })
    }

    /// The conditions under which the very next bar must be taken.
    pub fn at_once(&self) -> impl Iterator<Item = ExprId> {
        self.triggers()
            .filter_map(|trigger| if let Trigger::AtOnce(condition) = trigger { Some(condition) } else { None })
    }

    /// Whether any trigger names a bar.
    pub fn counts_bars(&self) -> bool {
        self.bars().next().is_some()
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
