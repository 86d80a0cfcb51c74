//! `make_expected.py` writes the two files that these tests read.

use stratc_compiler::check::catalog;

use super::{NA, is_near, series, worked};

pub const BARS: &str = include_str!("bars.csv");

/// Each expression, with TA-Lib's value on the bars that are compared.
fn expected() -> Vec<(&'static str, Vec<Option<f64>>)> {
    let value = |cell: &str| (cell != "?").then(|| if cell == "na" { NA } else { cell.parse().unwrap() });
    let rows = include_str!("talib.tsv").lines().map(|line| line.split_once('\t').unwrap());
    rows.map(|(expression, cells)| (expression, cells.split('\t').map(value).collect())).collect()
}

pub fn expressions() -> Vec<&'static str> {
    expected().into_iter().map(|(expression, _)| expression).collect()
}

/// `restore` takes an expression and its value on `bars`, and gives the value to compare.
fn assert_matches_talib(bars: &str, tolerance: f64, restore: impl Fn(&str, f64) -> Option<f64>) {
    let mut faults = Vec::new();
    for ((expression, expected), actual) in expected().into_iter().zip(series(bars, &expressions())) {
        assert_eq!(actual.len(), expected.len());
        faults.extend(actual.into_iter().zip(expected).enumerate().find_map(|(bar, (actual, expected))| {
            let (actual, expected) = (restore(expression, actual)?, expected?);
            (!is_near(actual, expected, tolerance))
                .then(|| format!("{expression} on bar {bar}: {actual}, not {expected}"))
        }));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn values_and_warm_ups_are_those_of_talib() {
    assert_matches_talib(BARS, 1e-9, |_, value| Some(value));
}

/// The same bars at 100,000, on a tick of 0.01 in place of 0.25.
#[test]
fn small_moves_at_a_high_price_keep_their_accuracy() {
    let (level, scale) = (99_996.0, 0.04);
    let lift = |line: &str| {
        let mut cells: Vec<String> = line.split(',').map(String::from).collect();
        for cell in &mut cells[1..5] {
            *cell = cell.parse().map_or(cell.clone(), |price: f64| format!("{:.2}", level + scale * price));
        }
        cells.join(",") + "\n"
    };
    assert_matches_talib(&BARS.lines().map(lift).collect::<String>(), 1e-6, |expression, value| {
        match expression.split('(').next().unwrap() {
            // These depend on the price's level.
            "roc" | "mfi" => None,
            "rsi"
            | "correlation"
            | "stoch_k"
            | "stoch_d"
            | "williams_r"
            | "cci"
            | "obv"
            | "plus_di"
            | "minus_di"
            | "adx"
            | "supertrend_direction" => Some(value),
            "true_range" | "atr" | "stdev" | "mean_deviation" | "linreg_slope" | "momentum" | "macd"
            | "macd_signal" | "macd_histogram" => Some(value / scale),
            _ => Some((value - level) / scale),
        }
    });
}

#[test]
fn every_function_of_the_prelude_has_expected_values() {
    let calls = [expressions(), worked::expressions()].concat().join(" ");
    for builtin in catalog().iter().filter(|builtin| !builtin.definition.is_empty()) {
        assert!(calls.split([' ', '(']).any(|name| name == builtin.name), "nothing checks `{}`", builtin.name);
    }
}
