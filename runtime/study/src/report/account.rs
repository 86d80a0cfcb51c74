//! One account in full: its metrics, its timeline and its trades.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use serde_json::{Value, json};
use stratc_compiler::arithmetic::NA;
use stratc_data::error::Result;
use stratc_data::output::record;
use stratc_engine::interp::Interpreter;
use stratc_engine::{Needs, Period, Trade};

use super::page::figures;
use super::timeline::Timeline;
use super::{indicators, trades};
use crate::job::Job;
use crate::metrics::{Metric, buy_and_hold};
use crate::observer::Observer;
use crate::walk::{Fold, Walk};

/// Each fold's series are warmed from the first bar. Past so many bars in all, a walk is drawn without them.
const MAX_BARS_TRACED: usize = 30_000_000;

/// Draws one combination over the job's period. There can be millions of `trades`, so any that are at hand are not
/// listed again.
pub(super) fn replay(
    job: &Job,
    combination: &[f64],
    trades: Option<&[Trade]>,
    observer: &dyn Observer,
) -> Result<Value> {
    let (watched, lets_left_out) = indicators::choose(job, &[combination]);
    let interpreter =
        Interpreter::new(job.strategy.program.clone(), Needs { trade_list: trades.is_none(), ..Needs::ALL });
    let trace = |stop: &AtomicBool| interpreter.trace(&job.market, combination, &job.period, &watched, stop);
    let trace = job.workers.once(observer, trace)?;
    let range = job.period.bars.clone();
    let tally = trace.outcome.tally;
    let metrics = job.all_metrics(&tally, range.clone());
    let lets = watched.into_iter().zip(trace.series).collect();
    let timeline = Timeline { job, range, cash: tally.cash, equity: &trace.equity, lets, lets_left_out };
    let mut json = to_json(&timeline, &metrics, trades.unwrap_or(&trace.outcome.trades));
    json["params"] = record(&job.strategy.param_columns(), combination);
    Ok(json)
}

/// Draws a walk's test windows, each with the series of its own choice.
pub(super) fn stitched(walk: &Walk, observer: &dyn Observer) -> Result<Value> {
    let job = &walk.job;
    let range = walk.tested.clone();
    let choices: Vec<_> = walk.folds.iter().filter_map(|fold| Some(&fold.choice.as_ref()?.combination[..])).collect();
    let (mut watched, mut lets_left_out) = indicators::choose(job, &choices);
    if walk.folds.iter().map(|fold| fold.test.end).sum::<usize>() > MAX_BARS_TRACED {
        lets_left_out += std::mem::take(&mut watched).len();
    }
    let interpreter = Interpreter::new(job.strategy.program.clone(), Needs::default());
    let trace = |folds: Range<u64>, stop: &AtomicBool| {
        let Fold { test, choice, .. } = &walk.folds[folds.start as usize];
        let Some(choice) = choice.as_ref().filter(|_| !watched.is_empty()) else {
            return Ok(vec![vec![NA; test.len()]; watched.len()]);
        };
        let period = Period { close_out: true, ..Period::new(test.clone()) };
        Ok(interpreter.trace(&job.market, &choice.combination, &period, &watched, stop)?.series)
    };
    let mut lets: Vec<_> = watched.iter().map(|&index| (index, Vec::with_capacity(range.len()))).collect();
    let append = |series: Vec<Vec<f64>>| {
        lets.iter_mut().zip(series).for_each(|((_, all), more)| all.extend(more));
        Ok(())
    };
    job.workers.in_order(&job.workers.split(0..walk.folds.len() as u64, 1), (observer, "drawing"), trace, append)?;
    let timeline = Timeline { job, range, cash: walk.cash, equity: &walk.equity, lets, lets_left_out };
    Ok(to_json(&timeline, &walk.metrics, &walk.trades))
}

fn to_json(timeline: &Timeline, metrics: &[f64], trades: &[Trade]) -> Value {
    let Timeline { job, range, .. } = timeline;
    let columns = Metric::ALL.map(Metric::column);
    let held = buy_and_hold(&job.market, range.clone(), Needs::ALL);
    json!({
        "metrics": figures(&columns, metrics),
        "buy_and_hold": held.map(|held| figures(&columns, &job.all_metrics(&held, range.clone()))),
        "timeline": timeline.to_json(),
        "trades": trades::to_json(trades, &job.market.bars().time, range.start),
    })
}
