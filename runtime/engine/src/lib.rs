//! The ways to run a strategy. All of them make the interpreter's trades.
//!
//! Internal to stratc: nothing here is a stable interface.

mod abandon;
mod adapter;
pub mod cpu;
mod effort;
pub mod interp;
mod outcome;
pub mod valid;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use adapter::Adapter;
pub use effort::{Effort, FastPaths};
pub use outcome::{Outcome, Reason, Trade, TradeExit};
use stratc_compiler::ir::Program;
pub use stratc_compiler::tally::{Needs, Tally};
use stratc_data::error::Result;
use stratc_data::market::Market;

use self::valid::Combination;

/// One strategy, made ready to run. A backend is built from an `Arc<Program>` and [`Needs`], before there are bars.
pub trait Backend: Send + Sync {
    fn name(&self) -> &'static str;

    /// Returns the program that its combinations must be validated for.
    fn program(&self) -> &Arc<Program>;

    /// Does ahead of time what `combination` will need, so that compiling can overlap with reading the bars.
    fn warm_up(&self, _combination: &Combination) {}

    /// Announces a batch, as its combinations times its bars for each thread.
    fn announce_work(&self, _work: u64) {}

    /// Returns the most combinations that one call of [`Backend::run`] should get. No result depends on it.
    fn largest_tile(&self, bars: usize) -> usize;

    /// Returns an outcome for each combination and period, the periods varying fastest. Callers spread tiles over
    /// threads.
    fn run(&self, tile: &Tile) -> Result<Vec<Outcome>>;

    /// Returns the counts and times of the runs so far.
    fn effort(&self) -> Effort {
        Effort::default()
    }

    /// Returns the notices about the runs so far that have not been taken yet.
    fn take_notices(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Some combinations to run.
pub struct Tile<'a> {
    pub market: &'a Market,
    pub combinations: &'a [Combination],
    pub periods: &'a [Period],
    /// Once this is set, `run` soon returns [`stratc_data::error::Error::Interrupted`].
    pub interrupted: &'a AtomicBool,
}

/// Bars on which an account of its own trades, starting flat. Earlier bars warm the series up; the account's own
/// lags and memory are `na` before the first bar.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Period {
    /// The range is never empty.
    pub bars: Range<usize>,
    /// On the last bar the rules' order is dropped, and any position exits at the close ([`Reason::PeriodEnd`]).
    pub close_out: bool,
    /// Bars, in rising order and strictly inside the period, before each of which the tally so far is kept.
    pub snapshots: Vec<usize>,
}

impl Period {
    pub fn new(bars: Range<usize>) -> Period {
        Period { bars, close_out: false, snapshots: Vec::new() }
    }

    /// Whether the period keeps its fields' promises, on a market of `bar_count` bars.
    pub fn fits(&self, bar_count: usize) -> bool {
        let edges = [&self.bars.start].into_iter().chain(&self.snapshots).chain([&self.bars.end]);
        self.bars.end <= bar_count && edges.is_sorted_by(|earlier, later| earlier < later)
    }
}
