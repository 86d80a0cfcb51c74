//! Every combination of a grid, with the rows streamed out in order and the best of them kept.

mod check;
mod identity;
mod layout;
mod merge;
mod recorder;

use std::sync::Arc;
use std::time::Instant;

pub use layout::Ranking;
pub use merge::{Merged, merge};
use serde_json::{Value, json};

use self::check::Checker;
use self::layout::Layout;
use self::recorder::{Recorder, Standing};
use crate::backend::{Effort, Needs, Period};
use crate::cluster;
use crate::error::{Error, Result};
use crate::grid::Rows;
use crate::job::{Batch, Evaluated, Job};
use crate::metrics::{Calendar, Metric, buy_and_hold};
use crate::observer::Observer;
use crate::output::{Column, Destination, Format, record};
use crate::report::{self, Heatmap, ReportFile};
use crate::source::counted;
use crate::strategy::Strategy;
use crate::study::{Check, Study, SweepOptions};
use crate::workers::Workers;

pub struct Sweep {
    /// The strategy and the bars. They are large, and a process about to end need not free them.
    pub job: Job,
    pub backend: &'static str,
    /// How many combinations were to be run: the grid's, or the shard's.
    pub combinations: u64,
    /// How many of them were, from the first.
    pub done: u64,
    /// It was interrupted: the rows are not checked, and no output was replaced.
    pub partial: bool,
    /// A partial sweep left a checkpoint.
    pub resumable: bool,
    /// Closed trades, over all the rows.
    pub trades: u64,
    pub ranking: Ranking,
    /// The ranking's metrics for holding the symbol throughout.
    pub buy_and_hold: Option<Vec<f64>>,
    /// How many rows the interpreter confirmed.
    pub checked: u64,
    /// The params, and the metrics asked for: what `out` holds.
    pub columns: Vec<Column>,
    /// Under `keep_rows`, those cells of every row, one row after another.
    pub rows: Vec<f64>,
    /// Under `report` or `keep_rows`, if a param varies.
    pub heatmap: Option<Heatmap>,
    pub effort: Effort,
    pub seconds: f64,
}

impl Sweep {
    pub fn to_json(&self) -> Value {
        let mut json = json!({
            "strategy": self.job.strategy.name(),
            "backend": self.backend,
            "bars": self.job.extent().to_json(),
            "combinations": self.combinations,
            "done": self.done,
            "partial": self.partial,
            "trades": self.trades,
            "checked": self.checked,
            "seconds": self.seconds,
        });
        self.ranking.add_to(&mut json);
        let metrics = &self.ranking.columns[self.ranking.params..];
        json["buy_and_hold"] = self.buy_and_hold.as_ref().map(|row| record(metrics, row)).into();
        json
    }
}

/// Reads more from a sweep's tiles than their rows hold.
pub(crate) trait Tap: Sync {
    type Digest: Send;

    /// What it and the sweep need together.
    fn needs(&self, of_the_sweep: Needs) -> Needs {
        of_the_sweep
    }

    /// Called before the first tile. Gives the [`Period::snapshots`] that it wants.
    fn start(&self, _job: &Job, _combinations: u64) -> Vec<usize> {
        Vec::new()
    }

    /// Called on the worker that ran the tile.
    fn digest(&self, tile: &Evaluated) -> Self::Digest;
}

impl Tap for () {
    type Digest = ();

    fn digest(&self, _tile: &Evaluated) {}
}

/// An interrupted sweep is no error, but is marked [`Sweep::partial`].
pub fn sweep(study: &Study, observer: &dyn Observer) -> Result<Sweep> {
    let report_out = ReportFile::check(study, &[&study.sweep.out])?;
    let sweep = tapped_sweep(study, observer, &(), drop)?;
    if !sweep.partial {
        report_out.write(|| report::of_sweep(&sweep, study, observer))?;
    }
    Ok(sweep)
}

/// `take_tapped` gets the tap's digests in grid order.
pub(crate) fn tapped_sweep<T: Tap>(
    study: &Study,
    observer: &dyn Observer,
    tap: &T,
    mut take_tapped: impl FnMut(T::Digest),
) -> Result<Sweep> {
    let (started, options) = (Instant::now(), &study.sweep);
    let engine = study.job.backend.unwrap_or_default();
    let strategy = Arc::new(Strategy::load(&study.strategy)?);
    let layout = Layout::new(strategy.param_columns(), options, &study.job.places)?;
    let out = options.out.as_deref().map(|path| Destination::new(path, &study.inputs())).transpose()?;
    refuse_contradictions(options, out.as_ref())?;
    let mut heatmap = Heatmap::for_study(study, &strategy.program, &layout.objective);

    let workers = Workers::new(study.job.threads)?;
    let (job, (grid, rows, backend)) = Job::prepare(&strategy, &study.job, &workers, observer, || {
        let grid = Rows::survey(&strategy, &workers, observer)?;
        let rows = options.shard.map_or(0..grid.count(), |shard| shard.rows(grid.count()));
        let backend = cluster::backend(&study.job, &strategy, tap.needs(Metric::needs(layout.metrics())))?;
        if !rows.is_empty() {
            backend.warm_up(&grid.combination(rows.start));
        }
        Ok((grid, rows, backend))
    })?;
    grid.timeframes.suit(&strategy, &job.market)?;
    job.warn(&[grid.combination(grid.count() - 1), grid.combination(0)], observer);

    let calendar = job.calendar(job.period.bars.clone(), layout.metrics());
    let check = if engine.is_reference() { Check::Best(0) } else { options.check.unwrap_or(Check::Best(1)) };
    let checker = Checker::new(&job, engine, layout.metrics(), &calendar, check)?;
    let format = out.as_ref().map(|out| Format::of(out.path()));
    let is_mapped = heatmap.is_some();
    let digester = Digester { layout: &layout, calendar: &calendar, checker: &checker, format, options, is_mapped };
    let mut recorder = Recorder::open(&job, &layout, options, out, grid.count(), observer)?;
    let mut kept = Vec::new();

    let batch = Batch {
        backend: &*backend,
        rows: rows.start + recorder.standing.done..rows.end,
        combinations: &|rows| grid.combinations(rows),
        periods: &[Period { snapshots: tap.start(&job, rows.end - rows.start), ..job.period.clone() }],
    };
    let take = |(tapped, digest): (T::Digest, Digest)| {
        take_tapped(tapped);
        kept.extend(digest.cells);
        heatmap.iter_mut().for_each(|heatmap| heatmap.add(&digest.whole_rows, &layout.objective));
        recorder.add(digest.standing, &digest.encoded)
    };
    let swept = job.evaluate(batch, observer, |tile| Ok((tap.digest(&tile), digester.digest(tile)?)), take);
    let checked = swept.and_then(|()| checker.best_rows(&mut recorder.standing, observer));
    let mut standing = recorder.standing.clone();
    let (checked, resumable) = recorder.close(checked, observer)?;
    if let (Some(checked), false) = (checked, options.check == Some(Check::Best(0))) {
        observer.notice(&check_notice(checked, standing.done, engine.is_reference(), backend.name()));
    }

    let held = buy_and_hold(&job.market, job.period.bars.clone(), Metric::needs(layout.metrics()));
    drop(checker);
    Ok(Sweep {
        backend: backend.name(),
        combinations: rows.end - rows.start,
        done: standing.done,
        partial: checked.is_none(),
        resumable,
        trades: standing.trades,
        ranking: layout.ranking(&mut standing),
        buy_and_hold: held.map(|held| layout.metrics().iter().map(|metric| metric.of(&held, &calendar)).collect()),
        checked: checked.unwrap_or(0),
        columns: layout.written().to_vec(),
        rows: kept,
        heatmap,
        effort: backend.effort(),
        seconds: started.elapsed().as_secs_f64(),
        job,
    })
}

/// Finds the errors in `rank` and `where`, which needs no bars.
pub fn check_objective(strategy: &Strategy, study: &Study) -> Result<()> {
    Layout::new(strategy.param_columns(), &study.sweep, &study.job.places).map(drop)
}

fn refuse_contradictions(options: &SweepOptions, out: Option<&Destination>) -> Result<()> {
    let message = if options.resume && out.and_then(recorder::checkpoint_path).is_none() {
        "`--resume` needs the `--out` file of the unfinished run, since the checkpoint lies beside it"
    } else if options.resume && options.keep_rows {
        "a resumed sweep cannot return every row\nhint: read them from `out`"
    } else if options.shard.is_some() && out.is_none() && !options.keep_rows {
        "`--shard` needs `--out`, for `stratc merge` to read\nhint: give each shard a file of its own, such as part-3.csv"
    } else {
        return Ok(());
    };
    Err(Error::Input(message.into()))
}

fn check_notice(checked: u64, rows: u64, is_reference: bool, backend: &str) -> String {
    let which = match checked {
        _ if is_reference => return "checked: every row ran on the interpreter itself".into(),
        0 => return "not checked: there is no best row to rerun on the interpreter".into(),
        1 => "the best row".into(),
        _ if checked == rows => format!("all {}", counted(rows, "row")),
        _ => format!("the best {}", counted(checked, "row")),
    };
    format!("checked: the interpreter makes the same trades as {backend} on {which}")
}

/// What a worker makes of its tile.
struct Digest {
    standing: Standing,
    encoded: Vec<u8>,
    cells: Vec<f64>,
    /// For the heatmap.
    whole_rows: Vec<f64>,
}

struct Digester<'a> {
    layout: &'a Layout,
    calendar: &'a Calendar,
    checker: &'a Checker<'a>,
    format: Option<Format>,
    options: &'a SweepOptions,
    is_mapped: bool,
}

impl Digester<'_> {
    fn digest(&self, tile: Evaluated) -> Result<Digest> {
        let Digester { layout, calendar, .. } = self;
        self.checker.whole_tile(&tile)?;
        let written = layout.written();
        let mut digest =
            Digest { standing: layout.standing(), encoded: Vec::new(), cells: Vec::new(), whole_rows: Vec::new() };
        let mut row = Vec::new();
        for ((index, combination), outcome) in tile.rows.zip(tile.combinations).zip(&tile.outcomes) {
            row.clone_from(combination);
            row.extend(layout.metrics().iter().map(|metric| metric.of(&outcome.tally, calendar)));
            digest.standing.count(index, &row, layout);
            digest.standing.trades += outcome.tally.trades;
            if let Some(format) = self.format {
                format.encode(written, &row[..written.len()], &mut digest.encoded);
            }
            if self.is_mapped {
                digest.whole_rows.extend_from_slice(&row);
            }
            if self.options.keep_rows {
                digest.cells.extend_from_slice(&row[..written.len()]);
            }
        }
        Ok(digest)
    }
}
