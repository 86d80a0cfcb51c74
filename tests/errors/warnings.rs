//! Warnings, and their absence.

use stratc_compiler::check::{DataFacts, warnings_for_data};
use stratc_compiler::settle::{Scalars, Variant};

use super::accept;

diagnoses!(unused_names:
    "param n = 3\ninput score\nlet a = nz(a[1], 0)\nfn f(x) = {\n  let y = x\n  x\n}\nlong when true",
    "",
);

diagnoses!(amounts:
    "param stop = 1 in [1, 2]\nlong when new_session\nstop_loss 2\ntake_profit stop\nsize 50\nfee 0.1",
    "long when new_session\ntrailing_stop 2 * atr(14)\nstop_loss lowest(low, 5)\ntake_profit at 5%\nstop_loss -1%",
);

diagnoses!(doubtful_rules:
    "long when sma(close, 10) > sma(close, 20)\nstop_loss 2%",
    "let daily = closed(1d, close)\nlong when daily > daily[1] and closed(1w, high)[1] > 0",
    "param p = 1% in 1%..5%\nlong when close != na\nsize p",
);

diagnoses!(breakouts_that_never_come:
    "long when close > highest(high, 20)\nshort when crosses_below(close, donchian_lower(20))",
    "let x = rsi(close, 14)\nlong when lowest(x, 5) > x",
);

#[test]
fn sound_strategies_get_no_warning() {
    for source in [
        "long when crosses_above(close, sma(close, 20)) and close > open\nstop_loss 2%",
        "long when becomes(close > open)\ntrailing_stop 2 * atr(14) points\nstop_loss 2 * atr(14) / close",
        "long when close > highest(high, 20)[1]\nstop_loss at entry_price * (1 - 2%)\ntake_profit 200%",
        "long when close > open and nz(bars_since_exit, 9) > 5\nstop_loss 0.02\nsize 3",
        "long when high >= highest(high, 20) or high > highest(close, 20) or close < highest(high, 5)",
        "param on = true\nlong when on and bar_index == 0\nstop_loss 1%",
        "short when close < open\nstop_loss long 2%\ntake_profit 1%",
        "param target = 150% in [50%, 150%]\nlong when true\ntake_profit target\nsize 100 units",
        "long when crosses_above(close, closed(1d, high)) and closed(1d, close[1]) > 0",
        "let _shown = close\nlet a = nz(b[1], 0)\nlet b = close\nlong when a > 0",
    ] {
        assert_eq!(accept(source).warnings, [], "{source}");
    }
}

const FULL: DataFacts = DataFacts { bars: 1_000, has_range: true, has_volume: true, bar_seconds: 60.0 };

fn about_data(source: &str, facts: DataFacts) -> Vec<String> {
    let program = accept(source).program;
    let scalars = Scalars::new(&program, &program.params.iter().map(|param| param.default).collect::<Vec<_>>());
    let warnings = warnings_for_data(&Variant::new(&program, &scalars, &[]), &scalars, facts);
    warnings.iter().map(|it| format!("{}: {}", &source[it.span.start..it.span.end], it.message)).collect()
}

#[test]
fn missing_columns_matter_only_where_they_are_read() {
    let bare = DataFacts { has_range: false, has_volume: false, ..FULL };
    let source = "long when atr(3) > volume\nstop_loss 3%";
    assert_eq!(
        about_data(source, bare),
        [
            "atr(3): this reads highs or lows, and the data has none",
            "3%: stops and targets need highs and lows, and the data has none",
            "volume: this reads the volume, and the data has none",
        ]
    );
    assert!(about_data(source, FULL).is_empty());
    assert!(about_data("param x = close in [close, high]\nlet _v = volume\nlong when x > 0", bare).is_empty());
}

#[test]
fn a_warm_up_is_compared_with_the_data() {
    assert!(about_data("long when sma(close, 999)[1] > 0", FULL).is_empty());
    assert_eq!(
        about_data("long when becomes(sma(close, 1000)[1] > 0)", FULL),
        ["sma(close, 1000)[1]: this needs at least 1001 bars to have a value, and the data has 1000"]
    );
    assert!(about_data("long when closed(1h, sma(close, 15)) > 0", FULL).is_empty());
    assert_eq!(about_data("long when closed(1h, sma(close, 20)) > 0", FULL).len(), 1);
}
