//! Which of a study's options each command reads.

use std::sync::LazyLock;

use clap::{Arg, Args};
use stratc_data::error::{Error, Result};

use super::{BenchOptions, JobOptions, ReportOptions, RunOptions, Study, SweepOptions, VerifyOptions, WalkOptions};
use crate::observer::Observer;

/// The commands that trade.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Run,
    Sweep,
    Walk,
    Audit,
    Verify,
    Bench,
}

impl Command {
    pub fn name(self) -> &'static str {
        match self {
            Command::Run => "run",
            Command::Sweep => "sweep",
            Command::Walk => "walk",
            Command::Audit => "audit",
            Command::Verify => "verify",
            Command::Bench => "bench",
        }
    }

    /// The long flags of its options, without their dashes.
    pub fn flags(self) -> Vec<String> {
        let job = JobOptions::augment_args(clap::Command::new(self.name()));
        let all = match self {
            Command::Run => ReportOptions::augment_args(RunFlags::augment_args(job)),
            Command::Sweep => ReportOptions::augment_args(SweepOptions::augment_args(job)),
            Command::Walk => ReportOptions::augment_args(WalkFlags::augment_args(job)),
            Command::Audit => ReportOptions::augment_args(AuditFlags::augment_args(job)),
            Command::Verify => VerifyOptions::augment_args(job),
            Command::Bench => BenchOptions::augment_args(job),
        };
        all.get_arguments().filter_map(Arg::get_long).map(String::from).collect()
    }

    /// For a command other than `sweep`. It passes over most of the others' keys in silence, but not over those that
    /// say what is traded.
    pub(crate) fn tell_of_unread_scope(self, Study { job, sweep, .. }: &Study, observer: &dyn Observer) -> Result<()> {
        let name = self.name();
        let unread = |flag, instead| format!("{} is for `sweep`, and `{name}` {instead}", job.places.of(flag));
        if !sweep.scope.symbols.is_empty() {
            if job.data.is_empty() && job.bars.is_none() {
                let cause = unread("symbols", "trades one symbol");
                return Err(Error::Input(format!("{cause}\nhint: pick one of the files with `--data`")));
            }
            observer.notice(&unread("symbols", "trades only the bars of `data`"));
        }
        for (flag, is_set) in [("search", sweep.scope.search.is_some()), ("shard", sweep.shard.is_some())] {
            if is_set && self != Command::Run {
                observer.notice(&unread(flag, "takes the whole grid"));
            }
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(arg = borrowed("check").help("0 skips the check against the interpreter [default: 1]").help_heading("Checking"))]
pub struct RunFlags {
    #[command(flatten)]
    _run: RunOptions,
}

#[derive(Args)]
#[command(args = ["rank", "where", "metrics", "out", "check"].map(borrowed))]
#[command(args = [borrowed("top").help("How many ranked rows to show [default: 5]"), unused_seed()])]
pub struct AuditFlags {}

#[derive(Args)]
#[command(args = [
    borrowed("rank"),
    borrowed("where").help("Choose only among the combinations where this holds in training, such as 'trades >= 30'"),
    borrowed("metrics").help("The metrics to show and write for each fold, such as trades,sharpe, or all"),
    borrowed("check").help(
        "Rerun each test, and each fold's N best rows or all rows, on the interpreter; 0 turns it off [default: 1]",
    ),
    borrowed("trades").help("Write the out-of-sample trades to this .csv or .parquet file, or to -"),
    unused_seed(),
].map(|flag| flag.help_heading("Choosing, checking and output")))]
pub struct WalkFlags {
    #[command(flatten)]
    _walk: WalkOptions,
}

/// One of [`Study`]'s flags, for a command that does not take the rest of its group.
fn borrowed(flag: &str) -> Arg {
    // Every command's flags are built at each start, so this is built only once.
    static STUDY: LazyLock<clap::Command> = LazyLock::new(|| Study::augment_args(clap::Command::new("study")));
    STUDY.get_arguments().find(|arg| arg.get_long() == Some(flag)).expect("a study has this flag").clone()
}

/// So that a script can give every study the same flags.
fn unused_seed() -> Arg {
    borrowed("seed").help("Changes nothing here: nothing is drawn at random, so every run repeats exactly")
}
