//! A result as one HTML page, which needs nothing else and also works as an iframe's `srcdoc`.
//!
//! This side picks and thins the data. The scripts in `web/` draw it.

mod heatmap;
mod indicators;
mod origin;
mod page;
mod timeline;
mod trades;

use std::path::PathBuf;

pub use heatmap::Heatmap;
use serde_json::{Value, json};

use self::origin::origin;
use self::page::{clipped, html, table};
use self::timeline::Timeline;
use crate::backend::Needs;
use crate::backend::interp::Interpreter;
use crate::error::Result;
use crate::job::Job;
use crate::metrics::{Metric, buy_and_hold};
use crate::observer::Observer;
use crate::output::{Column, Destination, Kind, WholeFile, record};
use crate::run::Run;
use crate::study::Study;
use crate::sweep::{Ranking, Sweep};

/// Bounds the cells of a table of combinations or folds.
const MAX_TABLE_CELLS: usize = 20_000;

/// Where a study's report goes, if it asks for one.
pub(crate) struct ReportFile(Option<Destination>);

impl ReportFile {
    /// Before the work starts. `outputs` are the command's other files.
    pub fn check(study: &Study, outputs: &[&Option<PathBuf>]) -> Result<ReportFile> {
        let taken = || study.inputs().into_iter().chain(outputs.iter().copied().flatten().cloned()).collect::<Vec<_>>();
        study.report.report.as_deref().map(|path| Destination::new(path, &taken())).transpose().map(ReportFile)
    }

    pub fn write(self, page: impl FnOnce() -> Result<String>) -> Result<()> {
        let Some(destination) = self.0 else { return Ok(()) };
        let page = page()?;
        let mut file = WholeFile::create(&destination)?;
        file.put(page.as_bytes())?;
        file.commit()
    }
}

/// Like the others, it takes the study that gave the result, and runs the interpreter once to draw the series.
pub fn of_run(run: &Run, study: &Study, observer: &dyn Observer) -> Result<String> {
    let params = run.job.strategy.program.params.iter().zip(&run.combination);
    let sets: Vec<_> = params.map(|(param, &value)| format!("{}={}", param.name, param.label(value))).collect();
    let mut data = heading("run", &sets, &run.job, run.backend, study);
    data["account"] = replay(&run.job, &run.combination, observer)?;
    Ok(html(&data))
}

/// It has a heatmap if the study set `report` or `keep_rows`.
pub fn of_sweep(sweep: &Sweep, study: &Study, observer: &dyn Observer) -> Result<String> {
    let (job, ranking) = (&sweep.job, &sweep.ranking);
    let mut data = heading("sweep", &job.strategy.settings(), job, sweep.backend, study);
    let winner = ranking.rows.first().map(|row| &row[..ranking.params]);
    data["grid"] = grid(ranking, sweep.heatmap.as_ref(), sweep.done, job);
    data["grid"]["partial"] = sweep.partial.into();
    data["grid"]["shard"] = study.sweep.shard.map(|shard| shard.to_string()).into();
    data["account"] = winner.map(|winner| replay(job, winner, observer)).transpose()?.into();
    Ok(html(&data))
}

fn heading(subcommand: &str, sets: &[String], job: &Job, backend: &str, study: &Study) -> Value {
    json!({
        "kind": subcommand,
        "title": clipped(job.strategy.name()),
        "backend": backend,
        "bars": job.extent().to_json(),
        "origin": origin(subcommand, sets, job, study),
    })
}

/// One combination over the job's period.
fn replay(job: &Job, combination: &[f64], observer: &dyn Observer) -> Result<Value> {
    let (program, range) = (&job.strategy.program, &job.period.bars);
    let (watched, lets_left_out) = indicators::choose(job, combination);
    let interpreter = Interpreter::new(program.clone(), Needs::ALL);
    let trace =
        job.workers.once(observer, |stop| interpreter.trace(&job.market, combination, &job.period, &watched, stop))?;
    let lets = watched.iter().zip(&trace.series).map(|(&index, values)| (&program.lets[index], &values[..])).collect();
    let (bars, tally) = (job.market.bars(), trace.outcome.tally);
    let timeline =
        Timeline { bars, range: range.clone(), cash: tally.cash, equity: &trace.equity, lets, lets_left_out };
    let calendar = job.calendar(range.clone(), &Metric::ALL);
    let metrics = |tally| record(&Metric::ALL.map(Metric::column), &Metric::ALL.map(|it| it.of(&tally, &calendar)));
    Ok(json!({
        "params": record(&job.strategy.param_columns(), combination),
        "metrics": metrics(tally),
        "buy_and_hold": buy_and_hold(&job.market, range.clone(), Needs::ALL).map(metrics),
        "timeline": timeline.to_json(),
        "trades": trades::to_json(&trace.outcome.trades, &bars.time, range.start),
    }))
}

/// The best of so many `combinations`, and the lie of the land around them.
fn grid(ranking: &Ranking, heatmap: Option<&Heatmap>, combinations: u64, job: &Job) -> Value {
    let mut columns: Vec<_> = ranking.main_columns.iter().map(|&at| ranking.columns[at].clone()).collect();
    if columns.iter().all(|column| column.name != ranking.rank) {
        columns.push(Column::new("score", Kind::Number));
    }
    let row = |(row, &score): (&Vec<f64>, &f64)| {
        ranking.main_columns.iter().map(|&at| row[at]).chain([score]).collect::<Vec<_>>()
    };
    let rows = ranking.rows.iter().zip(&ranking.scores).map(row).take(MAX_TABLE_CELLS / columns.len());
    let winner = ranking.rows.first().map(Vec::as_slice);
    json!({
        "combinations": combinations,
        "ranked": ranking.ranked,
        "rank": clipped(&ranking.rank),
        "lowest_first": ranking.lowest_first,
        "where": ranking.filter.as_deref().map(clipped),
        "top": table(&columns, ranking.params, rows),
        "heatmap": heatmap.map(|heatmap| heatmap.to_json(&job.strategy.program, winner)),
    })
}
