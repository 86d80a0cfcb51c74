//! Choosing on the training windows, and running the choices.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use stratc_data::error::Result;
use stratc_engine::valid::Rows;
use stratc_engine::{Backend, Outcome, Period, Tally};

use super::rerun::Rerun;
use super::windows::Windows;
use super::{Choice, Fold, Performance};
use crate::job::{Batch, Evaluated, Job};
use crate::metrics::Metric;
use crate::objective::{Leaders, Objective};
use crate::observer::Observer;
use crate::options::Check;
use crate::phases::{CheckClock, Stopwatch};

/// A fold's count of ranked rows, and its best rows.
type Trained = (u64, Vec<Vec<f64>>);

pub(super) struct Walker<'a> {
    pub job: &'a Job,
    pub objective: &'a Objective,
    pub windows: &'a [Windows],
    pub rerun: Rerun<'a>,
    pub check: Check,
}

/// How the combinations so far did on one training window.
#[derive(Clone)]
struct Standing {
    ranked: u64,
    /// The best of the rows whose rank is defined.
    leaders: Leaders,
}

fn closed_out(bars: &Range<usize>) -> Period {
    Period { close_out: true, ..Period::new(bars.clone()) }
}

impl Walker<'_> {
    /// How many of a fold's best rows are run again.
    fn kept(&self) -> usize {
        if let Check::Best(count) = self.check { count.max(1) } else { 1 }
    }

    /// Ranks the grid on every training window in one pass, so that the windows share the series.
    pub fn train(&self, grid: &Rows, backend: &dyn Backend, observer: &dyn Observer) -> Result<Vec<Trained>> {
        let Walker { job, objective, .. } = self;
        let periods: Vec<_> = self.windows.iter().map(|it| closed_out(&it.train)).collect();
        let calendars: Vec<_> = periods.iter().map(|it| job.calendar(it.bars.clone(), &objective.read)).collect();
        let afresh = || vec![Standing { ranked: 0, leaders: Leaders::new(self.kept()) }; periods.len()];
        let digest = |tile: Evaluated| {
            let mut standings = afresh();
            let mut row = Vec::new();
            let runs = tile.rows.zip(tile.combinations).zip(tile.outcomes.chunks(periods.len()));
            for ((index, combination), outcomes) in runs {
                for (fold, (outcome, standing)) in outcomes.iter().zip(&mut standings).enumerate() {
                    combination[..].clone_into(&mut row);
                    row.extend(objective.metrics.iter().map(|metric| metric.of(&outcome.tally, &calendars[fold])));
                    if self.check == Check::All {
                        self.retrain(&row, &periods[fold], &self.rerun.clock.check, tile.stop)?;
                    }
                    let merit = objective.merit(&row);
                    standing.ranked += u64::from(merit.is_some());
                    if let Some(merit) = merit.filter(|merit| !merit.is_nan()) {
                        standing.leaders.offer(index, merit, &row);
                    }
                }
            }
            Ok(standings)
        };
        let mut standings = afresh();
        let take = |later: Vec<Standing>| {
            for (standing, later) in standings.iter_mut().zip(later) {
                standing.ranked += later.ranked;
                standing.leaders.absorb(later.leaders);
            }
            Ok(())
        };
        let combinations = &|rows| grid.combinations(rows);
        let clock = &self.rerun.clock;
        let batch = Batch { backend, busy: &clock.backend, rows: 0..grid.count(), combinations, periods: &periods };
        clock.stage(|| job.evaluate(batch, observer, digest, take))?;
        let best = |it: &mut Standing| it.leaders.best().iter().map(|leader| leader.row().to_vec()).collect();
        Ok(standings.iter_mut().map(|standing| (standing.ranked, best(standing))).collect())
    }

    /// Runs a row of the training pass again, for all its metrics and to check those that it was ranked by.
    fn retrain(&self, row: &[f64], period: &Period, purpose: &Stopwatch, stop: &AtomicBool) -> Result<Outcome> {
        let Objective { metrics, read, .. } = self.objective;
        let (combination, figures) = row.split_at(row.len() - metrics.len());
        let claimed = metrics.iter().zip(figures).filter(|(metric, _)| read.contains(metric));
        let (metrics, figures): (Vec<Metric>, Vec<f64>) = claimed.unzip();
        self.rerun.run(combination, period, Some((&metrics, &figures)), purpose, stop)
    }

    /// Tests each fold's choice. Returns each fold, with its test window's outcome unless it stays flat.
    pub fn test(&self, trained: &[Trained], observer: &dyn Observer) -> Result<Vec<(Fold, Option<Outcome>)>> {
        let clock @ CheckClock { backend, check, .. } = &self.rerun.clock;
        let work = |piece: Range<u64>, stop: &AtomicBool| {
            let Windows { train, test } = &self.windows[piece.start as usize];
            let (ranked, best) = &trained[piece.start as usize];
            let mut fold = Fold { train: train.clone(), test: test.clone(), ranked: *ranked, choice: None };
            let Some((winner, others)) = best.split_first() else { return Ok((fold, None)) };
            let combination = &winner[..winner.len() - self.objective.metrics.len()];
            let on_train = self.retrain(winner, &closed_out(train), backend, stop)?;
            others.iter().try_for_each(|row| self.retrain(row, &closed_out(train), check, stop).map(drop))?;
            let on_test = self.rerun.run(combination, &closed_out(test), None, backend, stop)?;
            fold.choice = Some(Choice {
                combination: combination.to_vec(),
                train: self.performance(combination, &on_train.tally, train),
                test: self.performance(combination, &on_test.tally, test),
            });
            Ok((fold, Some(on_test)))
        };
        let workers = &self.job.workers;
        let mut folds = Vec::new();
        let take = |fold| {
            folds.push(fold);
            Ok(())
        };
        clock.stage(|| {
            workers.in_order(&workers.split(0..trained.len() as u64, 1), (observer, "testing"), work, take)
        })?;
        Ok(folds)
    }

    fn performance(&self, combination: &[f64], tally: &Tally, bars: &Range<usize>) -> Performance {
        let metrics = self.job.all_metrics(tally, bars.clone());
        let figures = self.objective.metrics.iter().map(|&metric| metrics[metric as usize]);
        let row: Vec<_> = combination.iter().copied().chain(figures).collect();
        Performance { score: self.objective.value(&row), metrics }
    }
}
