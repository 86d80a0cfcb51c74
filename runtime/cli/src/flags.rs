//! Flags that several commands share.

use std::marker::PhantomData;
use std::path::PathBuf;

use clap::{ArgMatches, Command};
use stratc_data::error::{Error, Result};
use stratc_study::options::{JobOptions, ReportOptions, Settings, Study};
use stratc_study::strategy::{ParamValues, StrategySpec, StrategyText};

const BARS_EXTENSIONS: [&str; 6] = ["csv", "tsv", "parquet", "feather", "gz", "zip"];

#[derive(clap::Args)]
pub(crate) struct StrategyFlags {
    /// A .strat file, or a .yaml study that names one
    file: PathBuf,
    /// A YAML file with values for the params, and any other options
    #[arg(long, value_name = "FILE")]
    grid: Option<PathBuf>,
    /// Give a param other values: n=20, 'n=6..50 step 2' or 'average=[sma, ema]'
    #[arg(long, value_name = "NAME=VALUES")]
    set: Vec<ParamValues>,
}

impl StrategyFlags {
    pub fn into_study(self) -> Result<Study> {
        self.over(Settings::default())
    }

    fn over(self, typed: Settings) -> Result<Study> {
        if self.file.extension().is_some_and(|it| BARS_EXTENSIONS.iter().any(|bars| it.eq_ignore_ascii_case(bars))) {
            let hint = "name the strategy first, and the bars after `--data`";
            return Err(Error::Input(format!("{} is not a strategy or a study\nhint: {hint}", self.file.display())));
        }
        let strategy = StrategySpec { text: Some(StrategyText::File(self.file)), params: self.set };
        typed.with_strategy(strategy, self.grid).into_study()
    }
}

// A group's flags, and `--report`.
#[derive(clap::Args)]
pub(crate) struct Reported<Group: clap::Args> {
    #[command(flatten)]
    group: Group,
    #[command(flatten)]
    report: ReportOptions,
}

/// The flags of a command that trades: the strategy's, the job's, and one more of [`Study`]'s groups.
pub(crate) struct StudyFlags<Group> {
    strategy: StrategyFlags,
    /// Only what was typed, since a study file supplies the rest.
    typed: Settings,
    group: PhantomData<Group>,
}

impl<Group> StudyFlags<Group> {
    pub fn into_study(self) -> Result<Study> {
        self.strategy.over(self.typed)
    }
}

impl<Group: clap::Args> clap::Args for StudyFlags<Group> {
    fn augment_args(command: Command) -> Command {
        // After `--data`, the file would be taken for more bars.
        let usage = format!("stratc {} <FILE> [OPTIONS]", command.get_name());
        Group::augment_args(JobOptions::augment_args(StrategyFlags::augment_args(command.override_usage(usage))))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<Group: clap::Args> clap::FromArgMatches for StudyFlags<Group> {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        let flags = Group::augment_args(<JobOptions as clap::Args>::augment_args(Command::new("flags")));
        let typed = Settings::from_flags(&flags, matches);
        Ok(StudyFlags { strategy: StrategyFlags::from_arg_matches(matches)?, typed, group: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
