//! Rerunning a sweep's rows on the interpreter.

use std::sync::atomic::AtomicBool;

use super::recorder::Standing;
use crate::agreement::{Judge, tile_with_trades};
use crate::backend::{Backend, Needs};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::job::{Evaluated, Job};
use crate::metrics::{Calendar, Metric};
use crate::observer::Observer;
use crate::study::Check;

pub(super) struct Checker<'a> {
    check: Check,
    /// `None` if no row is checked.
    rerun: Option<Rerun<'a>>,
}

struct Rerun<'a> {
    judge: Judge<'a>,
    /// The sweep's kind of backend, but keeping its trades.
    backend: Box<dyn Backend>,
    interpreter: Box<dyn Backend>,
}

impl<'a> Checker<'a> {
    pub fn new(
        job: &'a Job,
        engine: Engine,
        metrics: &'a [Metric],
        calendar: &'a Calendar,
        check: Check,
    ) -> Result<Self> {
        if check == Check::Best(0) {
            return Ok(Checker { check, rerun: None });
        }
        let (program, needs) = (&job.strategy.program, Needs { trade_list: true, ..Metric::needs(metrics) });
        let (backend, interpreter) = (engine.build(program, needs)?, Engine::Interp.build(program, needs)?);
        let judge = Judge { job, backend: backend.name(), metrics, calendar };
        Ok(Checker { check, rerun: Some(Rerun { judge, backend, interpreter }) })
    }

    /// Under `--check all`.
    pub fn whole_tile(&self, tile: &Evaluated) -> Result<()> {
        let (Check::All, Some(rerun)) = (self.check, &self.rerun) else { return Ok(()) };
        let size = tile_with_trades(rerun.judge.job);
        for (combinations, outcomes) in tile.combinations.chunks(size).zip(tile.outcomes.chunks(size)) {
            let figures: Vec<_> = outcomes.iter().map(|outcome| rerun.judge.figures(outcome)).collect();
            rerun.confirm(combinations, &figures, tile.stop)?;
        }
        Ok(())
    }

    /// Once the sweep is over. Gives how many rows have been checked in all.
    pub fn best_rows(&self, standing: &mut Standing, observer: &dyn Observer) -> Result<u64> {
        let (Check::Best(count), Some(rerun)) = (self.check, &self.rerun) else {
            return Ok(if self.check == Check::All { standing.done } else { 0 });
        };
        let (job, leaders) = (rerun.judge.job, standing.leaders.best());
        let rows = leaders.iter().take(count).map(|leader| leader.row().split_at(job.strategy.program.params.len()));
        let (combinations, figures): (Vec<_>, Vec<_>) = rows.map(|(a, b)| (a.to_vec(), b.to_vec())).unzip();
        let confirm = |rows: std::ops::Range<u64>, stop: &AtomicBool| {
            let rows = rows.start as usize..rows.end as usize;
            rerun.confirm(&combinations[rows.clone()], &figures[rows], stop)
        };
        let count = combinations.len() as u64;
        job.workers.in_order(&job.workers.split(0..count, 1), (observer, "checking"), confirm, Ok)?;
        Ok(count)
    }
}

impl Rerun<'_> {
    /// The trades come from a second run of the backend, and the `figures` from the sweep itself.
    fn confirm(&self, combinations: &[Vec<f64>], figures: &[Vec<f64>], stop: &AtomicBool) -> Result<()> {
        let run = |backend: &dyn Backend| self.judge.job.run_tile(backend, combinations, stop);
        let (expected, got) = rayon::join(|| run(&*self.interpreter), || run(&*self.backend));
        for (index, (expected, got)) in expected?.iter().zip(&got?).enumerate() {
            let found = self.judge.disagreement(&combinations[index], (&got.trades, &figures[index]), expected, stop);
            found.map_or(Ok(()), |message| Err(Error::Disagreement(message)))?;
        }
        Ok(())
    }
}
