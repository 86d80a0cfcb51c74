//! Every option, declared once as a flag. Its key in a study file is the flag's name.
//!
//! The groups have plain comments, since doc comments would replace the commands' own in `--help`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use stratc_data::bars::{Bars, ReadOptions, parse_duration};

use super::Places;
use super::values::{self, Check, Length, Shard};
use crate::across::Across;
use crate::cluster::Cluster;
use crate::engine::Engine;
use crate::metrics::MetricChoice;
use crate::search::{self, Method};

// For every command that trades.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct JobOptions {
    /// The bars: one file, several of one symbol, or - for standard input
    #[arg(long, value_name = "BARS", num_args = 1..)]
    pub data: Vec<PathBuf>,
    /// Bars in memory, used in place of `data`.
    #[arg(skip)]
    pub bars: Option<Arc<Bars>>,
    /// Where a sweep's tiles run, if not here.
    #[arg(skip)]
    pub cluster: Option<Arc<dyn Cluster>>,
    /// Trade from this date or time; earlier bars still warm the indicators up
    #[arg(long, value_name = "TIME")]
    pub from: Option<String>,
    /// Trade up to this date or time, itself included
    #[arg(long, value_name = "TIME")]
    pub to: Option<String>,
    /// The length of a bar, such as 5m [default: the commonest gap between times]
    #[arg(long, value_name = "LENGTH", value_parser = parse_duration)]
    pub bar: Option<i64>,
    /// Trading days in a year, for sharpe and sortino [default: measured from the bars]
    #[arg(long, value_name = "DAYS", value_parser = values::parse_days_per_year)]
    pub days_per_year: Option<f64>,
    /// What runs the strategy: auto, interp, jit or gpu [default: auto]
    #[arg(long, value_name = "NAME")]
    pub backend: Option<Engine>,
    /// Run on this GPU, by its number in `stratc devices` [default: 0, where a GPU is used]
    #[arg(long, value_name = "N")]
    pub device: Option<usize>,
    /// How many threads work [default: one for each core]
    #[arg(long, value_name = "N", value_parser = values::parse_threads)]
    pub threads: Option<NonZeroUsize>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub read: ReadOptions,
    #[arg(skip)]
    pub places: Places,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Sweeping")]
pub struct SweepOptions {
    /// A metric, or an expression over metrics and params, to rank by. The highest wins, but the lowest for
    /// max_drawdown_pct, fees_paid or ruined alone [default: sharpe]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub rank: Option<String>,
    /// Rank only the rows where this holds, such as 'trades >= 30'; --out still gets every row
    #[arg(long = "where", value_name = "COND", allow_hyphen_values = true)]
    pub filter: Option<String>,
    /// How many ranked rows to show [default: 20]
    #[arg(long, value_name = "N", value_parser = values::parse_top)]
    pub top: Option<usize>,
    /// The metrics to work out, such as trades,sharpe, or all
    #[arg(long, value_name = "LIST")]
    pub metrics: Option<MetricChoice>,
    /// Write a row for each combination to this .csv or .parquet file, or to - for standard output
    #[arg(long, value_name = "FILE", value_parser = values::table_path())]
    pub out: Option<PathBuf>,
    /// Rerun the N best rows, or all rows, on the interpreter; 0 turns it off [default: 1]
    #[arg(long, value_name = "N|all")]
    pub check: Option<Check>,
    /// Go on from the checkpoint that an unfinished run left beside --out
    #[arg(long)]
    pub resume: bool,
    /// Run one part of the grid, such as 3/16, for `stratc merge` to join
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Also return every row, in the sweep's `rows`.
    #[arg(skip)]
    pub keep_rows: bool,
    #[command(flatten)]
    pub scope: ScopeOptions,
}

// What `sweep` alone runs in place of the whole grid on one symbol.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Searches and many symbols")]
pub struct ScopeOptions {
    /// Try only --budget combinations, chosen by random, sobol, tpe or descent
    #[arg(long, value_name = "METHOD")]
    pub search: Option<Method>,
    /// How many combinations a search tries
    #[arg(long, value_name = "N", value_parser = search::parse_budget)]
    pub budget: Option<u64>,
    /// A search with the same seed tries the same combinations [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// In place of --data: a file of bars for each symbol, each traded by an account of its own
    #[arg(long, value_name = "BARS", num_args = 1..)]
    pub symbols: Vec<PathBuf>,
    /// Rank by the median or the worst of the symbols [default: median]
    #[arg(long, value_name = "median|worst")]
    pub across: Option<Across>,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Timing")]
pub struct BenchOptions {
    /// About how long to time each backend for [default: 3]
    #[arg(long, value_name = "N", value_parser = values::parse_seconds)]
    pub seconds: Option<f64>,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct RunOptions {
    /// Write every trade to this .csv or .parquet file, or to - for standard output
    #[arg(long, value_name = "FILE", value_parser = values::table_path())]
    pub trades: Option<PathBuf>,
    /// The `let`s, or equity, whose value on each bar is wanted
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub series: Vec<String>,
    /// Write those series, or else every `let`, to this .csv or .parquet file [default: standard output]
    #[arg(long, value_name = "FILE", value_parser = values::table_path())]
    pub series_out: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct ReportOptions {
    /// Write a page of charts, which works offline, to this .html file
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Walking forward")]
pub struct WalkOptions {
    /// How long each training window is: 60d, 2w, 6h, or a number of bars
    #[arg(long, value_name = "LENGTH")]
    pub train: Option<Length>,
    /// How long each test window is, and so how often the choice is made again
    #[arg(long, value_name = "LENGTH")]
    pub test: Option<Length>,
    /// Leave this much between each training window and its test [default: none]
    #[arg(long, value_name = "LENGTH")]
    pub gap: Option<Length>,
    /// Start every training window at the first bar, so that it grows
    #[arg(long)]
    pub anchored: bool,
    /// Write a row for each fold to this .csv or .parquet file, or to - for standard output
    #[arg(long, value_name = "FILE", value_parser = values::table_path())]
    pub folds_out: Option<PathBuf>,
    /// Write the out-of-sample equity of each bar to this .csv or .parquet file, or to -
    #[arg(long, value_name = "FILE", value_parser = values::table_path())]
    pub equity: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Verifying")]
pub struct VerifyOptions {
    /// The backends to compare with the interpreter [default: jit, and gpu if there is an adapter]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub backends: Vec<Engine>,
    /// Also show what plain f32, with no error bounds, would do to the trades
    #[arg(long)]
    pub uncertified: bool,
}
