//! Rerunning a sweep's rows on the interpreter.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use stratc_compiler::arithmetic::finite_or_na;
use stratc_data::error::Result;
use stratc_engine::valid::Combination;
use stratc_engine::{Backend, Needs};

use super::layout::Layout;
use super::recorder::Standing;
use crate::agreement::{Comparer, same_figure, tile_with_trades};
use crate::engine::Engine;
use crate::job::{Evaluated, Job};
use crate::metrics::{Calendar, Metric};
use crate::observer::Observer;
use crate::options::Check;
use crate::phases::CheckClock;
use crate::symbols::SymbolSet;

pub(super) struct Checker<'a> {
    check: Check,
    /// The means to rerun rows, unless no row is checked.
    rerun: Option<Rerun<'a>>,
    pub clock: CheckClock,
}

struct Rerun<'a> {
    layout: &'a Layout,
    /// The sweep's kind of backend, but keeping its trades.
    backend: Box<dyn Backend>,
}

impl<'a> Checker<'a> {
    pub fn new(job: &Job, engine: Engine, layout: &'a Layout, check: Check) -> Result<Self> {
        let unchecked = Checker { check, rerun: None, clock: CheckClock::default() };
        if check == Check::Best(0) {
            return Ok(unchecked);
        }
        let needs = Needs { trade_list: true, ..Metric::needs(layout.metrics()) };
        Ok(Checker { rerun: Some(Rerun { layout, backend: engine.build_for(&job.strategy, needs)? }), ..unchecked })
    }

    /// Checks every row of a tile, under `--check all`.
    pub fn whole_tile(&self, job: &Job, calendar: &Calendar, tile: &Evaluated) -> Result<()> {
        let (Check::All, Some(rerun)) = (self.check, &self.rerun) else { return Ok(()) };
        let comparer = rerun.comparer(job, calendar);
        let size = tile_with_trades(job);
        for (combinations, outcomes) in tile.combinations.chunks(size).zip(tile.outcomes.chunks(size)) {
            let figures: Vec<_> = outcomes.iter().map(|outcome| comparer.figures(outcome)).collect();
            self.clock.check.time(|| rerun.confirm(&comparer, combinations, &figures, tile.stop))?;
        }
        Ok(())
    }

    /// Checks the best rows on every symbol, once the sweep is over. Returns how many rows have been checked in all.
    pub fn best_rows(&self, symbol_set: &SymbolSet, standing: &mut Standing, observer: &dyn Observer) -> Result<u64> {
        let (Check::Best(count), Some(rerun)) = (self.check, &self.rerun) else {
            return Ok(if self.check == Check::All { standing.done } else { 0 });
        };
        let layout = rerun.layout;
        let best = standing.leaders.best();
        let best = &best[..count.min(best.len())];
        let mut are_sound = true;
        for symbol in 0..symbol_set.count() {
            symbol_set.with(symbol, |job| {
                let calendar = job.calendar(job.period.bars.clone(), layout.metrics());
                let confirm = |rows: Range<u64>, stop: &AtomicBool| {
                    let leader = &best[rows.start as usize];
                    let combination = &leader.row()[..layout.params];
                    let stored = layout.figures(leader.row(), symbol);
                    let comparer = rerun.comparer(job, &calendar);
                    // The row may have come from a checkpoint.
                    let combinations = [job.strategy.validate(combination)?];
                    if !standing.old_leaders.contains(&leader.index) {
                        return rerun.confirm(&comparer, &combinations, &[stored.to_vec()], stop).map(|()| true);
                    }
                    let outcome = job.run_tile(&*rerun.backend, &combinations, stop)?.remove(0);
                    let figures = comparer.figures(&outcome);
                    comparer.rerun(combination, (&outcome.trades, &figures), &[], stop)?;
                    Ok(stored.iter().zip(figures).all(|(&old, new)| same_figure(old, finite_or_na(new))))
                };
                let take = |is_sound| {
                    are_sound &= is_sound;
                    Ok(())
                };
                let pieces = job.workers.split(0..best.len() as u64, 1);
                let confirm_all = || job.workers.in_order(&pieces, (observer, "checking"), confirm, take);
                self.clock.stage(|| self.clock.check.time(confirm_all))
            })?;
        }
        Ok(if are_sound { best.len() as u64 } else { 0 })
    }
}

impl Rerun<'_> {
    fn comparer<'j>(&'j self, job: &'j Job, calendar: &'j Calendar) -> Comparer<'j> {
        Comparer { job, backend: self.backend.name(), metrics: self.layout.metrics(), calendar }
    }

    /// The trades come from a second run of the backend, and the `figures` from the sweep itself.
    fn confirm(
        &self,
        comparer: &Comparer,
        combinations: &[Combination],
        figures: &[Vec<f64>],
        stop: &AtomicBool,
    ) -> Result<()> {
        let outcomes = comparer.job.run_tile(&*self.backend, combinations, stop)?;
        for ((combination, figures), outcome) in combinations.iter().zip(figures).zip(&outcomes) {
            comparer.rerun(combination, (&outcome.trades, figures), &[], stop)?;
        }
        Ok(())
    }
}
