//! Rerunning a sweep's rows on the interpreter.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use stratc_data::error::Result;
use stratc_engine::{Backend, Needs};

use super::layout::Layout;
use super::recorder::Standing;
use crate::agreement::{Judge, tile_with_trades};
use crate::engine::Engine;
use crate::job::{Evaluated, Job};
use crate::metrics::{Calendar, Metric};
use crate::observer::Observer;
use crate::options::Check;
use crate::phases::Stopwatch;
use crate::symbols::Shelf;

pub(super) struct Checker<'a> {
    check: Check,
    /// `None` if no row is checked.
    rerun: Option<Rerun<'a>>,
    in_tiles: Stopwatch,
    at_the_end: Stopwatch,
}

struct Rerun<'a> {
    layout: &'a Layout,
    /// The sweep's kind of backend, but keeping its trades.
    backend: Box<dyn Backend>,
}

impl<'a> Checker<'a> {
    pub fn new(job: &Job, engine: Engine, layout: &'a Layout, check: Check) -> Result<Self> {
        let unchecked =
            Checker { check, rerun: None, in_tiles: Stopwatch::default(), at_the_end: Stopwatch::default() };
        if check == Check::Best(0) {
            return Ok(unchecked);
        }
        let (program, needs) = (&job.strategy.program, Needs { trade_list: true, ..Metric::needs(layout.metrics()) });
        Ok(Checker { rerun: Some(Rerun { layout, backend: engine.build(program, needs)? }), ..unchecked })
    }

    /// The wall time of the checks so far, in a sweep that kept so many threads busy.
    pub fn seconds(&self, threads: usize) -> f64 {
        self.in_tiles.seconds(threads) + self.at_the_end.seconds(1)
    }

    /// Under `--check all`.
    pub fn whole_tile(&self, job: &Job, calendar: &Calendar, tile: &Evaluated) -> Result<()> {
        let (Check::All, Some(rerun)) = (self.check, &self.rerun) else { return Ok(()) };
        let (judge, size) = (rerun.judge(job, calendar), tile_with_trades(job));
        for (combinations, outcomes) in tile.combinations.chunks(size).zip(tile.outcomes.chunks(size)) {
            let figures: Vec<_> = outcomes.iter().map(|outcome| judge.figures(outcome)).collect();
            self.in_tiles.time(|| rerun.confirm(&judge, combinations, &figures, tile.stop))?;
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
                let pieces = job.workers.split(0..best.len() as u64, 1);
                self.at_the_end.time(|| job.workers.in_order(&pieces, (observer, "checking"), confirm, Ok))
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
        let outcomes = judge.job.run_tile(&*self.backend, combinations, stop)?;
        for ((combination, figures), outcome) in combinations.iter().zip(figures).zip(&outcomes) {
            judge.rerun(combination, (&outcome.trades, figures), &[], stop)?;
        }
        Ok(())
    }
}
