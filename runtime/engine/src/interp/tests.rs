use stratc_compiler::check::check;
use stratc_data::bars::Bars;

use super::*;

/// Runs a strategy on daily closes of 100, 110, 120 and so on, with every `let` watched.
fn trace(source: &str, period: Period, interrupted: bool) -> Result<Trace> {
    let program = Arc::new(check(source, &[]).unwrap().program);
    let time = (0..period.bars.end as i64).map(|day| day * 86_400_000).collect();
    let close = (0..period.bars.end).map(|day| 100.0 + 10.0 * day as f64).collect();
    let market = Market::new(&program, Arc::new(Bars { time, close, ..Bars::default() }), None)?;
    let combination: Vec<f64> = program.params.iter().map(|param| param.values[0]).collect();
    let watched: Vec<usize> = (0..program.lets.len()).collect();
    Interpreter::new(program, Needs::ALL).trace(&market, &combination, &period, &watched, &interrupted.into())
}

#[test]
fn a_snapshot_is_the_tally_before_its_bar() {
    let period = Period { snapshots: vec![1, 3], ..Period::new(0..4) };
    let trace = trace("long when true\nfill close", period, false).unwrap();
    assert_eq!(trace.equity, [10_000.0, 11_000.0, 12_000.0, 13_000.0]);
    let seen: Vec<_> = trace.outcome.snapshots.iter().map(|tally| (tally.equity, tally.bars_in_market)).collect();
    assert_eq!(seen, [(10_000.0, 0), (12_000.0, 2)]);
}

#[test]
fn a_watched_let_is_validated_though_no_rule_reads_it() {
    let source = "param n = 5 in [0, 5]\nlet unused = sma(close, n)\nlong when true";
    let error = trace(source, Period::new(0..4), false).unwrap_err().to_string();
    assert!(error.starts_with("this window is 0, and must be at least 1 with n = 0"), "{error}");
}

#[test]
fn an_interruption_ends_the_run() {
    assert!(matches!(trace("long when true", Period::new(2..4), true), Err(Error::Interrupted)));
}

#[test]
fn lags_and_windows_survive_the_dropping_of_old_values() {
    let trace = trace("let a = close[3]\nlet b = sma(close, 7)\nlong when a == b", Period::new(6..500), false).unwrap();
    let three_ago: Vec<f64> = (3..497).map(|day| 100.0 + 10.0 * f64::from(day)).collect();
    assert!(trace.series.iter().all(|series| *series == three_ago));
}
