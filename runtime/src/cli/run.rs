//! `stratc run`.

use std::mem::ManuallyDrop;

use super::flags::{Reported, StudyFlags};
use super::table;
use super::terminal::{Summary, Terminal, print_json};
use crate::error::Result;
use crate::metrics::Metric;
use crate::output::record;
use crate::run::Run;
use crate::study::RunOptions;

pub(super) type Args = StudyFlags<Reported<RunOptions>>;

pub(super) fn run(args: Args) -> Result<()> {
    let mut study = args.into_study()?;
    let series_have_no_file = !study.run.series.is_empty() && study.run.series_out.is_none();
    if series_have_no_file && !study.job.json {
        study.run.series_out = Some("-".into());
    }
    let outputs = [&study.run.trades, &study.run.series_out, &study.report.report].map(Option::as_deref);
    let summary = Summary::beside(&outputs, study.job.json)?;
    let run = ManuallyDrop::new(crate::run::run(&study, &Terminal::default())?);
    if !study.job.json {
        return summary.print(&describe(&run));
    }
    let mut json = run.to_json();
    if series_have_no_file {
        let columns = run.series_columns();
        json["series"] = run.series_rows().map(|row| record(&columns, &row)).collect();
    }
    print_json(&json)
}

fn describe(run: &Run) -> String {
    let strategy = &run.job.strategy;
    let runs: Vec<_> = [&run.metrics].into_iter().chain(&run.buy_and_hold).collect();
    let header = ["", "strategy", "buy and hold"].iter().take(runs.len() + 1).map(|name| name.to_string()).collect();
    let line = |metric: Metric| {
        let figures = runs.iter().map(|metrics| table::figure(&metric.column(), metrics[metric as usize]));
        [metric.name().to_string()].into_iter().chain(figures).collect()
    };
    format!(
        "{}{} on {}\n\n{}",
        strategy.name(),
        strategy.with(&run.combination),
        table::extent(run.job.extent()),
        table::columns([header].into_iter().chain(Metric::ALL.map(line)), 1),
    )
}
