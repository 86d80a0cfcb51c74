//! Options as a user wrote them, in layers: flags over a `--grid` file over a study file.

mod reader;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stratc_data::error::{Error, Result};

pub use self::reader::OWN_KEYS;
use self::reader::Reader;
use super::{Key, Study, Written, yaml};
use crate::source::Source;
use crate::strategy::{StrategySpec, StrategyText};

/// One layer.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    strategy: StrategySpec,
    grid: Option<PathBuf>,
    /// The values of each option that is set, by its key. A switch that is turned off has none.
    options: BTreeMap<&'static str, Vec<OsString>>,
    places: Places,
    files: Vec<PathBuf>,
}

/// The file and line of each option that came from a file, for errors that are found later.
#[derive(Clone, Debug, Default)]
pub struct Places(BTreeMap<&'static str, String>);

impl Places {
    pub(crate) fn is_in_a_file(&self, flag: &str) -> bool {
        self.0.contains_key(flag)
    }

    /// `--rank`, or `study.yaml:4: rank`.
    pub fn of(&self, flag: &str) -> String {
        self.0.get(flag).cloned().unwrap_or_else(|| format!("--{flag}"))
    }
}

impl Settings {
    /// A library's keywords, which are the keys of a study file. Paths are relative to the current folder.
    pub fn from_keywords(keywords: impl IntoIterator<Item = (String, Written)>) -> Result<Settings> {
        let source = Arc::new(Source::new("<strategy>", ""));
        Reader { source: &source, folder: Path::new("") }.settings(&Written::map(keywords))
    }

    /// A YAML or JSON file. Paths are relative to it.
    pub fn from_file(path: &Path) -> Result<Settings> {
        let Source { name, text } = Source::read(path)?;
        let source = Arc::new(Source::new(name, yaml::with_plain_spaces(&text)));
        let root = yaml::parse(&source.text).map_err(|diagnostic| source.error(diagnostic))?;
        let reader = Reader { source: &source, folder: path.parent().unwrap_or(Path::new("")) };
        Ok(Settings { files: vec![path.to_path_buf()], ..reader.settings(&root)? })
    }

    /// The flags that were typed, each with its values.
    pub fn from_flags(flags: impl IntoIterator<Item = (Key, Vec<OsString>)>) -> Settings {
        Settings { options: flags.into_iter().map(|(key, values)| (key.name, values)).collect(), ..Settings::default() }
    }

    pub fn with_strategy(self, strategy: StrategySpec, grid: Option<PathBuf>) -> Settings {
        Settings { strategy, grid, ..self }
    }

    pub fn with_text(mut self, text: StrategyText) -> Settings {
        self.strategy.text = Some(text);
        self
    }

    /// Reads the files that these settings name, the strategy's being a study file if its name says so.
    pub fn into_study(mut self) -> Result<Study> {
        let study_file = self.strategy.path().filter(|path| is_study_file(path)).cloned();
        if study_file.is_some() {
            self.strategy.text = None;
        }
        if let Some(grid) = self.grid.take() {
            let mut layer = Settings::from_file(&grid)?;
            layer.refuse_grid(&grid)?;
            if study_file.is_some() {
                layer.strategy.text = None;
            }
            self.lay_over(layer);
        }
        if let Some(path) = study_file {
            let mut layer = Settings::from_file(&path)?;
            if let Some(grid) = layer.grid.take() {
                let under = Settings::from_file(&grid)?;
                under.refuse_grid(&grid)?;
                layer.lay_over(under);
            }
            if layer.strategy.text.is_none() || layer.strategy.path().is_some_and(|path| is_study_file(path)) {
                let hint = "add `strategy: NAME.strat`, or give the strategy first and this file as `--grid`";
                return Err(Error::Input(format!("{} names no strategy\nhint: {hint}", path.display())));
            }
            self.lay_over(layer);
        }
        let mut study = Study::default();
        for key in Key::all() {
            for value in self.options.get(key.name).into_iter().flatten() {
                let filled = key.fill(&mut study, value);
                filled.map_err(|cause| Error::Input(format!("{}: {cause}", self.places.of(key.name))))?;
            }
        }
        study.given = self.options;
        if let Some(device) = study.job.device {
            study.job.backend = Some(study.job.backend.unwrap_or_default().on_device(device));
        }
        (study.strategy, study.files, study.job.places) = (self.strategy, self.files, self.places);
        Ok(study)
    }

    fn refuse_grid(&self, path: &Path) -> Result<()> {
        let refusal = || Error::Input(format!("{}: a grid file cannot name another `grid`", path.display()));
        self.grid.as_ref().map_or(Ok(()), |_| Err(refusal()))
    }

    fn lay_over(&mut self, mut under: Settings) {
        self.strategy.text = self.strategy.text.take().or(under.strategy.text);
        self.strategy.params.splice(0..0, under.strategy.params);
        self.files.extend(under.files);
        if self.options.contains_key("data") {
            under.options.retain(|&flag, _| flag != "symbols" && flag != "across");
        }
        under.places.0.retain(|flag, _| under.options.contains_key(flag) && !self.options.contains_key(flag));
        self.places.0.extend(under.places.0);
        for (flag, values) in under.options {
            self.options.entry(flag).or_insert(values);
        }
    }
}

pub fn is_study_file(path: &Path) -> bool {
    path.extension().is_some_and(|found| ["yaml", "yml", "json"].iter().any(|it| found.eq_ignore_ascii_case(it)))
}
