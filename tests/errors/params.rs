//! The values of params, and overrides.

use stratc_compiler::check::{CheckError, Override, check};
use stratc_compiler::ir::Param;

use super::accept;

fn values(text: &str) -> Vec<f64> {
    accept(&format!("param p = 1 in {text}")).program.params.remove(0).values
}

#[test]
fn steps_are_exact_in_decimal() {
    assert_eq!(values("0.1..0.3 step 0.1"), [0.1, 0.2, 0.3]);
    assert_eq!(values("2..11 step 5"), [2.0, 7.0]);
    assert_eq!(values("0.5%..2% step 0.5%"), [0.005, 0.01, 0.015, 0.02]);
    assert_eq!(values("-0.7..0.7 step 0.35"), [-0.7, -0.35, 0.0, 0.35, 0.7]);
    assert_eq!(values("1e-30..3e-30 step 1e-30"), [1e-30, 2e-30, 3e-30]);
    assert_eq!(values("3..5"), [3.0, 4.0, 5.0]);
}

#[test]
fn counts_round_only_between_whole_numbers() {
    assert_eq!(values("1..4 count 3"), [1.0, 2.0, 4.0]);
    assert_eq!(values("2..5 count 3"), [2.0, 4.0, 5.0]);
    assert_eq!(values("-4..-1 count 3"), [-4.0, -2.0, -1.0]);
    assert_eq!(values("100..200 count 4"), [100.0, 133.0, 167.0, 200.0]);
    assert_eq!(values("1..3 count 50"), [1.0, 2.0, 3.0]);
    assert_eq!(values("1.0..4 count 3"), [1.0, 2.5, 4.0]);
    assert_eq!(values("0.1..0.7 count 7"), [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]);
    assert_eq!(values("0..100% count 4"), [0.0, 1.0 / 3.0, 2.0 / 3.0, 1.0]);
}

#[test]
fn a_percentage_is_the_very_decimal() {
    assert_eq!(values("[0.09%, 0.07%, 1.1%, 250%, .5%, 1e1%, -3%]"), [0.0009, 0.0007, 0.011, 2.5, 0.005, 0.1, -0.03]);
}

const SOURCE: &str = "param n = 20 in 10..12\nparam average = ema in [sma, ema]\nparam tf = 1h\nparam on = true\n\
                      param x = close\nlong when on and closed(tf, average(x, n)) > 0";

fn with(overrides: &[(&str, &str)]) -> Result<Vec<Param>, CheckError> {
    let overrides = overrides.iter().map(|&(name, values)| Override { name: name.into(), values: values.into() });
    check(SOURCE, &overrides.collect::<Vec<_>>()).map(|checked| checked.program.params)
}

/// The default, then the values.
fn labels(overrides: &[(&str, &str)]) -> String {
    let params = with(overrides).unwrap();
    let param = params.iter().find(|param| param.name == overrides[0].0).unwrap();
    [param.default].iter().chain(&param.values).map(|&value| param.label(value)).collect::<Vec<_>>().join(" ")
}

#[test]
fn an_override_replaces_the_values_and_a_single_one_the_default() {
    assert_eq!(labels(&[("n", "7")]), "7 7");
    assert_eq!(labels(&[("n", "10,30, 50")]), "20 10 30 50");
    assert_eq!(labels(&[("n", "[1%, 2%]")]), "20 0.01 0.02");
    assert_eq!(labels(&[("n", "1..9"), ("n", " 6..10 step 2 ")]), "20 6 8 10");
    assert_eq!(labels(&[("average", "hma")]), "hma hma");
    assert_eq!(labels(&[("average", "wma,sma")]), "ema wma sma");
    assert_eq!(labels(&[("x", "[high, close]")]), "close high close");
    assert_eq!(labels(&[("tf", "30m..2h step 30m")]), "1h 30m 1h 90m 2h");
    assert_eq!(labels(&[("on", "false")]), "false false");
}

#[test]
fn wrong_overrides_are_named() {
    let cases = [("averge", "sma"), ("k", "1"), ("n", "ten"), ("n", ""), ("n", "5..x"), ("n", "5:50"), ("tf", "60")];
    let reports = cases.into_iter().chain([("average", "sma,emaa"), ("on", "1")]).map(|(name, values)| {
        let Err(CheckError::Override { index: 1, diagnostic }) = with(&[("x", "low"), (name, values)]) else {
            panic!("{name}={values} is not refused as the second override")
        };
        stratc_grammar::render(&[diagnostic], name, values, false)
    });
    super::snapshot("overrides", reports.collect::<Vec<_>>().join("\n\n"));
}
