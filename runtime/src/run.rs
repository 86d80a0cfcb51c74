//! One combination, with its trades and its series.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde_json::{Value, json};
use stratc_compiler::arithmetic::NA;
use stratc_compiler::ir::{Program, Side};
use stratc_compiler::settle::Scalars;

use crate::backend::interp::Interpreter;
use crate::backend::{Needs, Reason, Trade};
use crate::error::{Error, Result};
use crate::grid::Screen;
use crate::job::Job;
use crate::metrics::{Metric, buy_and_hold};
use crate::observer::Observer;
use crate::output::{Column, Destination, Kind, Table, record};
use crate::report::{self, ReportFile};
use crate::source::suggestion;
use crate::strategy::Strategy;
use crate::study::{RunOptions, Study};
use crate::workers::Workers;

pub struct Run {
    pub job: Job,
    pub backend: &'static str,
    pub combination: Vec<f64>,
    /// In the order of [`Metric::ALL`].
    pub metrics: Vec<f64>,
    /// The same, for holding the symbol throughout.
    pub buy_and_hold: Option<Vec<f64>>,
    /// A position still open at the end comes last.
    pub trades: Vec<Trade>,
    /// Those that were asked for, each with a value for every bar of the job's period.
    pub series: Vec<(Column, Vec<f64>)>,
}

pub fn run(study: &Study, observer: &dyn Observer) -> Result<Run> {
    let strategy = Arc::new(Strategy::load(&study.strategy)?);
    let (program, combination) = (&strategy.program, strategy.single_combination()?);
    let wanted = wanted_series(program, &study.run)?;
    let watched: Vec<usize> = wanted.iter().flatten().copied().collect();
    let mut screen = Screen::new(&strategy, &watched);
    screen.validate(&combination)?;
    let mut taken = study.inputs();
    let mut destination = |path: &Option<PathBuf>| {
        let destination = path.as_deref().map(|path| Destination::new(path, &taken)).transpose();
        taken.extend(path.clone());
        destination
    };
    let (trades_out, series_out) = (destination(&study.run.trades)?, destination(&study.run.series_out)?);
    let report_out = ReportFile::check(study, &[&study.run.trades, &study.run.series_out])?;

    let (job, backend) = Job::prepare(&strategy, &study.job, &Workers::new(study.job.threads)?, observer, || {
        let backend = study.job.backend.unwrap_or_default().build(program, Needs::ALL)?;
        backend.warm_up(&combination);
        Ok(backend)
    })?;
    screen.into_timeframes().suit(&strategy, &job.market)?;
    let combinations = [combination];
    let [combination] = &combinations;
    job.warn(&combinations, observer);
    if !Scalars::new(program, combination).meet_requirements(program) {
        observer.notice(&format!("`require` would leave this run out of a sweep{}", strategy.with(combination)));
    }

    let trace = |stop: &AtomicBool| {
        let interpreter = Interpreter::new(program.clone(), Needs::default());
        (!wanted.is_empty()).then(|| interpreter.trace(&job.market, combination, &job.period, &watched, stop))
    };
    let (outcome, trace) = job.workers.once(observer, |stop| {
        let (outcomes, trace) = rayon::join(|| job.run_tile(&*backend, &combinations, stop), || trace(stop));
        Ok((outcomes?.remove(0), trace.transpose()?.unwrap_or_default()))
    })?;
    backend.take_notices().iter().for_each(|notice| observer.notice(notice));
    let (mut lets, mut equity) = (trace.series.into_iter(), Some(trace.equity));
    let series = wanted.iter().filter_map(|wanted| match wanted.map(|index| &program.lets[index]) {
        Some(it) => {
            Some((Column::new(&it.name, if it.is_condition { Kind::Truth } else { Kind::Number }), lets.next()?))
        }
        None => Some((Column::new("equity", Kind::Number), equity.take()?)),
    });

    let metrics = |tally| job.all_metrics(&tally, job.period.bars.clone());
    let run = Run {
        backend: backend.name(),
        combination: combination.clone(),
        metrics: metrics(outcome.tally),
        buy_and_hold: buy_and_hold(&job.market, job.period.bars.clone(), Needs::ALL).map(metrics),
        trades: outcome.trades,
        series: series.collect(),
        job,
    };
    // Neither file is replaced until both have been written.
    let trades = trades_out.map(|out| fill(&out, Run::trade_columns(), run.trade_rows(), observer)).transpose()?;
    let series = series_out.map(|out| fill(&out, run.series_columns(), run.series_rows(), observer)).transpose()?;
    trades.into_iter().chain(series).try_for_each(Table::finish)?;
    report_out.write(|| report::of_run(&run, study, observer))?;
    Ok(run)
}

/// Indexes into the `let`s, with `None` for the equity.
fn wanted_series(program: &Program, options: &RunOptions) -> Result<Vec<Option<usize>>> {
    if options.series.is_empty() && options.series_out.is_some() {
        let names = program.lets.iter().map(|named| named.name.clone()).chain(["equity".into()]);
        return wanted_series(program, &RunOptions { series: names.collect(), ..RunOptions::default() });
    }
    let mut wanted = Vec::new();
    for name in options.series.iter().map(|name| name.trim()) {
        let found = program.lets.iter().rposition(|named| named.name == name);
        if found.is_none() && name != "equity" {
            let names: Vec<_> = program.lets.iter().map(|named| named.name.as_str()).chain(["equity"]).collect();
            let hint = suggestion(name, names.iter().copied());
            let hint = hint.unwrap_or_else(|| format!("name it with a `let`; there are {}", names.join(", ")));
            return Err(Error::Input(format!("--series: the strategy has no `let {name}`\nhint: {hint}")));
        }
        if !wanted.contains(&found) {
            wanted.push(found);
        }
    }
    Ok(wanted)
}

pub(crate) fn fill(
    out: &Destination,
    columns: Vec<Column>,
    rows: impl Iterator<Item = impl AsRef<[f64]>>,
    observer: &dyn Observer,
) -> Result<Table> {
    let mut table = Table::create(out, columns)?;
    for (index, row) in rows.enumerate() {
        if index % 4096 == 0 && observer.interrupted() {
            return Err(Error::Interrupted);
        }
        table.push(row.as_ref())?;
    }
    table.flush()?;
    Ok(table)
}

/// The cells of [`Run::trade_columns`].
pub fn trade_rows(job: &Job, trades: &[Trade]) -> impl Iterator<Item = [f64; 9]> {
    let time = |bar: usize| job.market.bars().time[bar] as f64;
    trades.iter().map(move |&Trade { side, entry_bar, entry_price, quantity, exit }| {
        let reason = Reason::ALL.iter().position(|&reason| exit.is_some_and(|exit| exit.reason == reason));
        let (exit_time, exit_price, pnl) = exit.map_or((NA, NA, NA), |exit| (time(exit.bar), exit.price, exit.pnl));
        let (side, reason) = (f64::from(side == Side::Short), reason.unwrap_or(Reason::ALL.len()) as f64);
        let return_pct = pnl / (quantity * entry_price).abs() * 100.0;
        [time(entry_bar), exit_time, side, entry_price, exit_price, quantity, pnl, return_pct, reason]
    })
}

impl Run {
    pub fn trade_columns() -> Vec<Column> {
        let reasons = Reason::ALL.map(Reason::name).into_iter().chain(["open"]);
        let numbers = ["entry_price", "exit_price", "quantity", "pnl", "return_pct"];
        let mut columns = vec![
            Column::new("entry_time", Kind::Time),
            Column::new("exit_time", Kind::Time),
            Column::new("side", Kind::one_of(["long", "short"])),
        ];
        columns.extend(numbers.map(|name| Column::new(name, Kind::Number)));
        columns.push(Column::new("reason", Kind::one_of(reasons)));
        columns
    }

    pub fn trade_rows(&self) -> impl Iterator<Item = [f64; 9]> {
        trade_rows(&self.job, &self.trades)
    }

    pub fn series_columns(&self) -> Vec<Column> {
        [Column::new("time", Kind::Time)].into_iter().chain(self.series.iter().map(|it| it.0.clone())).collect()
    }

    pub fn series_rows(&self) -> impl Iterator<Item = Vec<f64>> {
        let times = self.job.market.bars().time[self.job.period.bars.clone()].iter().enumerate();
        times.map(|(bar, &time)| [time as f64].into_iter().chain(self.series.iter().map(|it| it.1[bar])).collect())
    }

    /// Without the trades and the series.
    pub fn to_json(&self) -> Value {
        let metrics = |row: &Vec<f64>| record(&Metric::ALL.map(Metric::column), row);
        json!({
            "strategy": self.job.strategy.name(),
            "backend": self.backend,
            "bars": self.job.extent().to_json(),
            "params": record(&self.job.strategy.param_columns(), &self.combination),
            "metrics": metrics(&self.metrics),
            "buy_and_hold": self.buy_and_hold.as_ref().map(metrics),
        })
    }
}
