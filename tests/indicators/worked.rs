//! What TA-Lib lacks, and what it leaves open: missing values, no volume and the shortest windows.

use super::{NA, is_near, series};

const BARS: &str = "\
time,close,volume,x
2024-01-01 12:00,10,0,1
2024-01-01 18:00,12,2,2
2024-01-02 00:00,11,1,
2024-01-02 06:00,14,3,4
2024-01-02 12:00,14,5,0
2024-01-02 18:00,9,,2
2024-01-03 00:00,13,4,5
";

#[rustfmt::skip]
const CASES: &[(&str, [f64; 7])] = &[
    // The condition is unknown, true, false, true, false, false and true.
    ("bars_since(close > close[1])",           [NA, 0., 1., 0., 1., 2., 0.]),
    ("value_when(close > close[1], close)",    [NA, 12., 12., 14., 14., 14., 13.]),
    ("lowest_since(close > close[1], close)",  [NA, 12., 11., 14., 14., 9., 13.]),
    ("sum_since(close > close[1], close)",     [NA, 12., 23., 14., 28., 37., 13.]),
    ("highest_since(new_session, close)",      [10., 12., 11., 14., 14., 14., 13.]),
    ("highest_since(close == 12 or close == 9, x)", [NA, 2., NA, NA, NA, 2., 5.]),
    ("bars_since(x > 1)",                      [NA, 0., 1., 0., 1., 0., 0.]),
    ("if value_when(close < close[1], close > 10) then 1 else 0", [NA, NA, 1., 1., 1., 0., 0.]),
    ("if crosses_above(close, 11) then 1 else 0", [0., 1., 0., 1., 0., 0., 1.]),
    ("if crosses_below(close, 12) then 1 else 0", [NA, 0., 1., 0., 0., 1., 0.]),
    ("if becomes(x > 1) then 1 else 0",        [0., 1., 0., 1., 0., 1., 0.]),
    ("zscore(close, 2)",                       [NA, 1., -1., 1., NA, -1., 1.]),
    ("vwap()",                                 [NA, 12., 11., 53. / 4., 123. / 9., NA, 13.]),
    ("vwma(close, 1)",                         [NA, 12., 11., 14., 14., NA, 13.]),
    ("obv()",                                  [0., 2., 1., 4., 4., NA, 8.]),
    ("roc(x, 1)",                              [NA, 100., NA, NA, -100., NA, 150.]),
    ("correlation(close, x, 2)",               [NA, 1., NA, NA, 0., -1., 1.]),
    ("correlation(x, 7, 2)",                   [NA, 0., NA, NA, 0., 0., 0.]),
    // Every step is straight, so it moves by 4/9 of the gap.
    ("kama(x, 1)",                             [NA, 13. / 9., NA, NA, 20. / 9., 172. / 81., 2480. / 729.]),
    ("linreg(close, 1)",                       [10., 12., 11., 14., 14., 9., 13.]),
    ("linreg_slope(close, 1)",                 [NA; 7]),
    ("linreg_slope(close, 2.4)",               [NA, 2., -1., 3., 0., -5., 4.]),
    ("plus_di(1)",                             [NA, 100., 0., 100., 0., 0., 100.]),
];

pub fn expressions() -> Vec<&'static str> {
    CASES.iter().map(|case| case.0).collect()
}

#[test]
fn values_are_those_worked_out_by_hand() {
    for ((expression, expected), actual) in CASES.iter().zip(series(BARS, &expressions())) {
        let agrees = actual.len() == 7 && actual.iter().zip(expected).all(|(&a, &b)| is_near(a, b, 1e-12));
        assert!(agrees, "{expression} is {actual:?}, not {expected:?}");
    }
}
