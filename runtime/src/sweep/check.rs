//! Rerunning a sweep's rows on the interpreter.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use super::layout::Layout;
use super::recorder::Standing;
use crate::agreement::{Judge, tile_with_trades};
use crate::backend::{Backend, Needs};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::job::{Evaluated, Job};
use crate::metrics::{Calendar, Metric};
use crate::observer::Observer;
use crate::study::Check;
use crate::symbols::Shelf;

pub(super) struct Checker<'a> {
    check: Check,
    /// `None` if no row is checked.
    rerun: Option<Rerun<'a>>,
}

struct Rerun<'a> {
    layout: &'a Layout,
    /// The sweep's kind of backend, but keeping its trades.
    backend: Box<dyn Backend>,
    interpreter: Box<dyn Backend>,
}

impl<'a> Checker<'a> {
    pub fn new(job: &Job, engine: Engine, layout: &'a Layout, check: Check) -> Result<Self> {
        if check == Check::Best(0) {
            return Ok(Checker { check, rerun: None });
        }
        let (program, needs) = (&job.strategy.program, Needs { trade_list: true, ..Metric::needs(layout.metrics()) });
        let (backend, interpreter) = (engine.build(program, needs)?, Engine::Interp.build(program, needs)?);
        Ok(Checker { check, rerun: Some(Rerun { layout, backend, interpreter }) })
    }

    /// Under `--check all`.
    pub fn whole_tile(&self, job: &Job, calendar: &Calendar, tile: &Evaluated) -> Result<()> {
        let (Check::All, Some(rerun)) = (self.check, &self.rerun) else { return Ok(()) };
        let (judge, size) = (rerun.judge(job, calendar), tile_with_trades(job));
        for (combinations, outcomes) in tile.combinations.chunks(size).zip(tile.outcomes.chunks(size)) {
            let figures: Vec<_> = outcomes.iter().map(|outcome| judge.figures(outcome)).collect();
            rerun.confirm(&judge, combinations, &figures, tile.stop)?;
        }
        Ok(())
    }

    /// Once the sweep is over, on every symbol. Gives how many rows have been checked in all.
    pub fn best_rows(&self, shelf: &Shelf, standing: &mut Standing, observer: &dyn Observer) -> Result<u64> {
        let (Check::Best(count), Some(rerun)) = (self.check, &self.rerun) else {
            return Ok(if self.check == Check::All { standing.done } else { 0 });
        };
        let (layout, best) = (rerun.layout, standing.leaders.best());
        let best = &best[..count.min(best.len())];
        for symbol in 0..shelf.count() {
            shelf.with(symbol, |job| {
                let calendar = job.calendar(job.period.bars.clone(), layout.metrics());
                let confirm = |rows: Range<u64>, stop: &AtomicBool| {
                    let row = best[rows.start as usize].row();
                    let (combination, figures) = (row[..layout.params].to_vec(), layout.figures(row, symbol).to_vec());
                    rerun.confirm(&rerun.judge(job, &calendar), &[combination], &[figures], stop)
                };
                job.workers.in_order(&job.workers.split(0..best.len() as u64, 1), (observer, "checking"), confirm, Ok)
            })?;
        }
        Ok(best.len() as u64)
    }
}

impl Rerun<'_> {
    fn judge<'j>(&'j self, job: &'j Job, calendar: &'j Calendar) -> Judge<'j> {
        Judge { job, backend: self.backend.name(), metrics: self.layout.metrics(), calendar }
    }

    /// The trades come from a second run of the backend, and the `figures` from the sweep itself.
    fn confirm(&self, judge: &Judge, combinations: &[Vec<f64>], figures: &[Vec<f64>], stop: &AtomicBool) -> Result<()> {
        let run = |backend: &dyn Backend| judge.job.run_tile(backend, combinations, stop);
        let (expected, got) = rayon::join(|| run(&*self.interpreter), || run(&*self.backend));
        for (index, (expected, got)) in expected?.iter().zip(&got?).enumerate() {
            let found = judge.disagreement(&combinations[index], (&got.trades, &figures[index]), expected, stop);
            found.map_or(Ok(()), |message| Err(Error::Disagreement(message)))?;
        }
        Ok(())
    }
}
