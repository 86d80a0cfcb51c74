//! Flags that several commands share. Those of a study's options are made from its table of keys.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};
use stratc_data::bars::ReadOptions;
use stratc_data::error::{Error, Result};
use stratc_study::options::{self, Form, Key, Settings, Study, check_table_path};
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

/// The flags of a command that trades: the strategy's, and the options of the [`options::Command`] of its name.
pub(crate) struct StudyFlags {
    strategy: StrategyFlags,
    /// Only what was typed, since a study file supplies the rest.
    typed: Settings,
}

impl StudyFlags {
    pub fn into_study(self) -> Result<Study> {
        self.strategy.over(self.typed)
    }
}

impl clap::Args for StudyFlags {
    fn augment_args(command: Command) -> Command {
        let keys = options::Command::named(command.get_name()).expect("this command trades").keys();
        // After `--data`, the file would be taken for more bars.
        let usage = format!("stratc {} <FILE> [OPTIONS]", command.get_name());
        with_flags(StrategyFlags::augment_args(command.override_usage(usage)), keys)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for StudyFlags {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        Ok(StudyFlags { strategy: StrategyFlags::from_arg_matches(matches)?, typed: typed(matches, Key::all()) })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

/// The flags that say how to read bars, for a command that has no study.
pub(crate) struct ReadFlags(pub ReadOptions);

impl clap::Args for ReadFlags {
    fn augment_args(command: Command) -> Command {
        with_flags(command, Key::for_reading())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for ReadFlags {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        let study = typed(matches, Key::for_reading()).into_study();
        study.map(|study| ReadFlags(study.job.read)).map_err(|error| clap::Error::raw(ErrorKind::InvalidValue, error))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

pub(crate) fn table_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(check_table_path)
}

/// The help lists them after the command's own flags, in the table's order.
fn with_flags(command: Command, keys: impl IntoIterator<Item = Key>) -> Command {
    let own = command.get_arguments().count();
    let order = |key: Key| own + Key::all().take_while(|earlier| earlier.name != key.name).count();
    command.args(keys.into_iter().map(|key| flag(key).display_order(order(key))))
}

/// clap has the key check each value, so that it refuses a bad one as it does any other mistake in a command line.
fn flag(key: Key) -> Arg {
    let flag = Arg::new(key.name).long(key.name).help(key.help).help_heading(key.heading);
    let with_value = |flag: Arg| flag.value_name(key.value_name).allow_hyphen_values(key.allows_hyphen);
    let text = move |text: &str| key.check(text.as_ref());
    // A parser of paths also makes a shell complete the names of files.
    let path = PathBufValueParser::new().try_map(move |path| key.check(path.as_os_str()).map(|()| path));
    match key.form {
        Form::Switch(_) => flag.action(ArgAction::SetTrue),
        Form::One(_) | Form::Joined(_) => with_value(flag).value_parser(text),
        Form::Each(_) => with_value(flag).value_parser(text).action(ArgAction::Append).value_delimiter(','),
        Form::File(_) | Form::Table(_) => with_value(flag).value_parser(path),
        Form::Files(_) => with_value(flag).value_parser(path).action(ArgAction::Append).num_args(1..),
    }
}

fn typed(matches: &ArgMatches, keys: impl Iterator<Item = Key>) -> Settings {
    let is_typed = |key: &Key| {
        matches.ids().any(|id| id == key.name) && matches.value_source(key.name) == Some(ValueSource::CommandLine)
    };
    let values = |key: Key| matches.get_raw(key.name).into_iter().flatten().map(OsString::from).collect();
    Settings::from_flags(keys.filter(is_typed).map(|key| (key, values(key))))
}
