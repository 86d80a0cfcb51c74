//! Flags that several commands share.

use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::LazyLock;

use clap::{Arg, ArgMatches, Command};

use crate::error::Result;
use crate::strategy::{ParamValues, StrategySpec, StrategyText};
use crate::study::{JobOptions, ReportOptions, Settings, Study};

#[derive(clap::Args)]
pub(super) struct StrategyFlags {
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
        let strategy = StrategySpec { text: Some(StrategyText::File(self.file)), params: self.set };
        typed.with_strategy(strategy, self.grid).into_study()
    }
}

// A group's flags, and `--report`.
#[derive(clap::Args)]
pub(super) struct Reported<Group: clap::Args> {
    #[command(flatten)]
    group: Group,
    #[command(flatten)]
    report: ReportOptions,
}

/// One of [`Study`]'s flags, for a command that does not take the rest of its group.
pub(super) fn borrowed(flag: &str) -> Arg {
    // Every command's flags are built at each start, so this is built only once.
    static STUDY: LazyLock<Command> = LazyLock::new(|| <Study as clap::Args>::augment_args(Command::new("study")));
    STUDY.get_arguments().find(|arg| arg.get_long() == Some(flag)).expect("a study has this flag").clone()
}

/// The flags of a command that trades: the strategy's, the job's, and one more of [`Study`]'s groups.
pub(super) struct StudyFlags<Group> {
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
        Group::augment_args(JobOptions::augment_args(StrategyFlags::augment_args(command)))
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

/// So that a script can give every study the same flags.
pub(super) fn unused_seed() -> clap::Arg {
    borrowed("seed").help("Changes nothing here: nothing is drawn at random, so every run repeats exactly")
}
