//! The results of one run.

use stratc_compiler::ir::Side;
pub use stratc_compiler::tally::Reason;
use stratc_compiler::tally::Tally;

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub tally: Tally,
    /// The tally at each of the period's snapshots.
    pub snapshots: Vec<Tally>,
    /// The trades, if `Needs::trade_list` asks for them. A position still open at the end comes last.
    pub trades: Vec<Trade>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trade {
    pub side: Side,
    pub entry_bar: usize,
    pub entry_price: f64,
    pub quantity: f64,
    /// The exit is `None` while the trade is open.
    pub exit: Option<TradeExit>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TradeExit {
    pub bar: usize,
    pub price: f64,
    pub pnl: f64,
    pub reason: Reason,
}
