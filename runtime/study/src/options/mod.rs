//! What to run, and how: one set of options, which flags, a YAML file and JSON all fill.

mod command;
mod groups;
mod settings;
mod values;
mod yaml;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

pub use command::Command;
pub use command::{AuditFlags, RunFlags, WalkFlags};
pub use groups::{
    BenchOptions, JobOptions, ReportOptions, RunOptions, ScopeOptions, SweepOptions, VerifyOptions, WalkOptions,
};
pub(crate) use settings::Places;
pub use settings::{OWN_KEYS, Settings};
use stratc_data::bars;
use stratc_data::error::Result;
use stratc_data::market;
use stratc_engine::{Backend, Needs};
pub use values::{Check, Length, Shard, parse_top, table_path};

use crate::cluster;
use crate::observer::Observer;
use crate::strategy::{Strategy, StrategySpec};
use crate::workers::Workers;

/// Each command reads the groups that concern it. [`Settings::into_study`] makes one from what a user wrote.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Study {
    #[arg(skip)]
    pub strategy: StrategySpec,
    /// The study files that this came from, which no output may replace.
    #[arg(skip)]
    pub files: Vec<PathBuf>,
    /// The command-line words of each option that is set, by its flag, for a report to quote.
    #[arg(skip)]
    pub words: BTreeMap<String, Vec<OsString>>,
    #[command(flatten)]
    pub job: JobOptions,
    #[command(flatten)]
    pub sweep: SweepOptions,
    #[command(flatten)]
    pub run: RunOptions,
    #[command(flatten)]
    pub verify: VerifyOptions,
    #[command(flatten)]
    pub bench: BenchOptions,
    #[command(flatten)]
    pub report: ReportOptions,
    #[command(flatten)]
    pub walk: WalkOptions,
}

impl Study {
    /// Trades on columns in memory in place of `data`. They are read as a file's would be.
    pub fn use_columns(
        &mut self,
        columns: Vec<(String, bars::Column)>,
        observer: &dyn Observer,
    ) -> Result<bars::Timeline> {
        let (strategy, job) = (Strategy::load(&self.strategy)?, &mut self.job);
        let mut loaded = bars::from_columns(columns, &job.read, &strategy.wanted(job.bar))?;
        market::prepare(&mut loaded, &job.read, job.bar, Some(&strategy.program))?;
        loaded.notices.iter().for_each(|notice| observer.notice(notice));
        job.bars = Some(Arc::new(loaded.bars));
        Ok(loaded.timeline)
    }

    /// The backend for a whole grid: on the cluster, if there is one. Lists of trades do not travel.
    pub(crate) fn backend(&self, strategy: &Arc<Strategy>, needs: Needs) -> Result<Box<dyn Backend>> {
        let local = self.job.backend.unwrap_or_default().build(&strategy.program, needs)?;
        Ok(match self.job.cluster.clone().filter(|_| !needs.trade_list) {
            Some(cluster) => Box::new(cluster::Remote::new(cluster, strategy.clone(), needs, local)),
            None => local,
        })
    }

    /// With a cluster, each of them waits for one of its tiles.
    pub(crate) fn workers(&self, observer: &dyn Observer) -> Result<Workers> {
        let asked = self.job.threads;
        let workers = if self.job.cluster.is_some() { Workers::exactly(asked) } else { Workers::new(asked) }?;
        if let Some(asked) = asked.filter(|asked| asked.get() > workers.threads()) {
            let threads = workers.threads();
            observer.notice(&format!("{threads} threads work, not {asked}, since this machine has no cores for more"));
        }
        Ok(workers)
    }

    /// Every file that is read.
    pub(crate) fn inputs(&self) -> Vec<PathBuf> {
        let bars = self.job.data.iter().chain(&self.sweep.scope.symbols);
        self.strategy.path().into_iter().chain(&self.files).chain(bars).cloned().collect()
    }
}
