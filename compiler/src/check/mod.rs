//! From a strategy's text to the IR: names, types, stages and warnings, with every `fn` expanded.

mod builtins;
mod call;
mod checker;
mod data;
mod expression;
mod formula;
mod graph;
mod hints;
mod lints;
mod params;
mod prelude;
mod range;
mod scope;
mod statement;
mod types;
mod validate;

pub use builtins::{Builtin, catalog};
pub use data::{DataFacts, warnings_for_data};
pub use formula::{Formula, formula};
pub use hints::hint_for_foreign_name;
use stratc_grammar::Diagnostic;

use crate::ir::Program;

/// The columns of a sweep's results. The first nine cannot name a param.
pub const METRIC_NAMES: [&str; 14] = [
    "trades",
    "pnl_pct",
    "return_pct",
    "max_drawdown_pct",
    "sharpe",
    "sortino",
    "win_rate_pct",
    "profit_factor",
    "ruined",
    "cagr_pct",
    "calmar",
    "exposure_pct",
    "avg_trade_pct",
    "fees_paid",
];

/// Every word that has a meaning in some place, the reserved ones first.
#[rustfmt::skip]
pub const KEYWORDS: &[&str] = &[
    "and", "or", "not", "if", "then", "else", "true", "false", "na",
    "strategy", "param", "require", "input", "let", "fn", "long", "short", "exit", "stop_loss", "take_profit",
    "trailing_stop", "size", "fee", "slippage", "cash", "fill", "timezone", "session", "flat",
    "in", "step", "count", "when", "at", "points", "units", "round_trip", "next_open", "session_end",
];

#[derive(Clone, Debug)]
pub struct Checked {
    pub program: Program,
    pub warnings: Vec<Diagnostic>,
}

/// Other values for a param. A single one is also its new default.
#[derive(Clone, Debug)]
pub struct Override {
    pub name: String,
    /// Such as `20`, `10,20,50`, `[1%, 2%]`, `6..50 step 2` or `ema`.
    pub values: String,
}

#[derive(Clone, Debug)]
pub enum CheckError {
    /// Errors only, in the order of the file.
    Source(Vec<Diagnostic>),
    /// The span is within the `values` of the override at `index`.
    Override { index: usize, diagnostic: Diagnostic },
}

/// Of two overrides of one name, the later wins.
pub fn check(source: &str, overrides: &[Override]) -> Result<Checked, CheckError> {
    let (statements, syntax_errors) = stratc_grammar::parse_file(source);
    statement::check_file(checker::Checker::new(source, syntax_errors), &statements, overrides)
}
