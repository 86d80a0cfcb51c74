use std::fmt;
use std::path::Path;
use std::sync::Arc;

use stratc_data::error::Error as Internal;
use stratc_study::options::is_study_file;
use stratc_study::source::Source;
use stratc_study::strategy::{self, StrategySpec, StrategyText};

use crate::{Error, Study};

/// A compiled strategy, for any number of studies. Clones are cheap, and threads can share one.
///
/// It is read and checked at once. Its native code is made by the first study that needs it, and kept for later ones
/// whatever their bars and the numbers in their params.
///
/// ```
/// let strategy = stratc::Strategy::from_file("strategies/hma_cross.strat")?;
/// assert!(strategy.params().eq(["n"]));
/// for n in [20, 50] {
///     let run = strategy.study().data("strategies/data/daily.csv").set("n", n).run()?;
///     assert!(run.performance().trades > 0);
/// }
/// # Ok::<(), stratc::Error>(())
/// ```
#[derive(Clone)]
pub struct Strategy(Arc<strategy::Strategy>);

impl Strategy {
    /// Compiles a `.strat` file, which is not read again.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Strategy, Error> {
        let path = path.as_ref();
        if is_study_file(path) {
            let message = format!("{} is a study, not a strategy\nhint: use `Study::from_file`", path.display());
            return Err(Error::new(Internal::Input(message)));
        }
        Strategy::new(StrategyText::File(path.into()))
    }

    /// Compiles a strategy's text.
    pub fn from_source(text: impl Into<String>) -> Result<Strategy, Error> {
        Strategy::new(StrategyText::Given(Source::new("<strategy>", text)))
    }

    fn new(text: StrategyText) -> Result<Strategy, Error> {
        let loaded = strategy::Strategy::load(&StrategySpec { text: Some(text), params: Vec::new() });
        loaded.map(|strategy| Strategy(Arc::new(strategy))).map_err(Error::new)
    }

    /// Its title, or else its file's path as it was given, or else `<strategy>`.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The names of its params, in order.
    pub fn params(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.program.params.iter().map(|param| param.name.as_str())
    }

    /// Starts a study of this strategy, with no bars or options yet.
    pub fn study(&self) -> Study {
        Study::new(StrategyText::Compiled(self.0.clone()))
    }
}

impl fmt::Debug for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
