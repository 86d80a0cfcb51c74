//! The built-in indicators, against TA-Lib and against values worked out by hand.

mod backends;
mod talib;
mod worked;

use crate::cli::folder::{Folder, column};

const NA: f64 = f64::NAN;

/// The interpreter's value of each expression on each bar.
fn series(bars: &str, expressions: &[&str]) -> Vec<Vec<f64>> {
    let folder = Folder::new();
    let inputs = if bars.lines().next().unwrap().ends_with(",x") { "input x\n" } else { "" };
    let lets: String = expressions.iter().enumerate().map(|(at, text)| format!("let s{at} = {text}\n")).collect();
    folder.write("series.strat", format!("{inputs}{lets}"));
    folder.write("bars.csv", bars);
    folder.ok("run series.strat --data bars.csv --backend interp --series-out series.csv");
    let table = folder.text("series.csv");
    let number = |cell: &str| if cell.is_empty() { NA } else { cell.parse().unwrap() };
    (0..expressions.len()).map(|at| column(&table, &format!("s{at}")).into_iter().map(number).collect()).collect()
}

fn is_near(actual: f64, expected: f64, tolerance: f64) -> bool {
    (actual.is_nan() && expected.is_nan()) || (actual - expected).abs() <= tolerance * expected.abs().max(1.0)
}
