//! The ways to run a strategy. All of them make the interpreter's trades.
//!
//! Internal to stratc: nothing here is a stable interface.

mod abandon;
pub mod cpu;
mod effort;
pub mod interp;
mod outcome;

use std::ops::Range;
use std::sync::atomic::AtomicBool;

pub use effort::{Effort, FastPaths};
pub use outcome::{Outcome, Reason, Trade, TradeExit};
pub use stratc_compiler::tally::{Needs, Tally};
use stratc_data::error::Result;
use stratc_data::market::Market;

/// One strategy, made ready to run. A backend is built from an `Arc<Program>` and [`Needs`], before there are bars.
pub trait Backend: Send + Sync {
    fn name(&self) -> &'static str;

    /// Does ahead of time what `combination` will need, so that compiling can overlap with reading the bars.
    fn warm_up(&self, _combination: &[f64]) {}

    /// Tells of a batch to come, as its combinations times its bars for each thread.
    fn foresee(&self, _work: u64) {}

    /// How many combinations one call of [`Backend::run`] should get at most. No result depends on it.
    fn largest_tile(&self, bars: usize) -> usize;

    /// An outcome for each combination and period, the periods varying fastest.
    /// Callers spread tiles over threads.
    fn run(&self, tile: &Tile) -> Result<Vec<Outcome>>;

    /// What the runs so far have done.
    fn effort(&self) -> Effort {
        Effort::default()
    }

    /// What the user should know of the runs so far, and has not been told.
    fn take_notices(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Some combinations to run.
pub struct Tile<'a> {
    pub market: &'a Market,
    /// Each has a value for every param, and has passed `Variant::validate`.
    pub combinations: &'a [Vec<f64>],
    pub periods: &'a [Period],
    /// Once this is set, `run` soon returns [`stratc_data::error::Error::Interrupted`].
    pub interrupted: &'a AtomicBool,
}

/// Bars on which an account of its own trades, starting flat. Earlier bars warm the series up; the account's own
/// lags and memory are `na` before the first bar.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Period {
    /// Not empty.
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
}
