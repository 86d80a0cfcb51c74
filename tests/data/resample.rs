//! `--resample`.

use super::{HEADER, closes_at};
use crate::cli::folder::{Folder, column};

const TRADES: &str = "time,price,size\n2024-01-02 10:00:01,10,2\n2024-01-02 10:00:01,10,2\n2024-01-02 10:00:01,9,1\n\
                      2024-01-02 10:00:40,12,1\n2024-01-02 10:03:00,11,-3\n";

#[track_caller]
fn resampled(text: &str, flags: &str) -> String {
    let folder = Folder::new();
    folder.write("d.csv", text);
    folder.ok(&format!("data d.csv --out - --resample {flags}")).replace(HEADER, "")
}

#[test]
fn trades_become_bars_in_either_order() {
    let expected = "2024-01-02 10:00:00,10,12,9,12,6\n2024-01-02 10:03:00,11,11,11,11,3\n";
    assert_eq!(resampled(TRADES, "1m"), expected);
    let reversed: Vec<_> = TRADES.lines().take(1).chain(TRADES.lines().rev().take(5)).collect();
    assert_eq!(resampled(&(reversed.join("\n") + "\n"), "1m"), expected);
    assert_eq!(resampled(TRADES.split_once('\n').unwrap().1, "1m --columns time,close,volume"), expected);
}

#[test]
fn quotes_become_bars_of_their_midpoints() {
    let quotes = "time,bid,ask,last,bid_volume\n2024-01-02 10:00:01,86.655,86.728,,5\n2024-01-02 10:00:02,,86.745,,5\n\
                  2024-01-02 10:00:03,86.6,,,5\n";
    assert_eq!(resampled(quotes, "1m"), "2024-01-02 10:00:00,86.6915,86.7,86.6725,86.6725,\n");
    super::refused("time,bid,ask\n2024-01-02 10:00:01,1,2\n", &[], &["bids and asks", "--resample"]);
}

#[test]
fn the_prices_of_several_symbols_are_not_merged() {
    let (trades, flags) =
        ("time,coin,price\n2024-01-02 10:00:01,A,10\n2024-01-02 10:00:01,B,90\n", ["resample-ms=86400000"]);
    super::refused(trades, &flags, &["several symbols"]);
    super::refused(trades.replace(" 10:00:01", "").replace("coin", "which"), &flags, &["comes twice"]);
    assert_eq!(resampled(trades, "1m --columns symbol=-"), "2024-01-02 10:00:00,10,90,10,90,\n");
}

#[test]
fn bars_become_longer_bars() {
    let bars = "time,open,high,low,close,volume\n2024-01-02 10:05,10,12,9,11,1\n2024-01-02 10:10,11,14,10,12,2\n\
                2024-01-02 10:10,11,14,10,12,2\n2024-01-02 10:15,12,13,8,9,4\n";
    assert_eq!(resampled(bars, "15m"), "2024-01-02 10:00:00,10,14,9,12,3\n2024-01-02 10:15:00,12,13,8,9,4\n");
    assert_eq!(resampled(bars, "15m --stamped end"), "2024-01-02 10:00:00,10,14,8,9,7\n");
    let days = closes_at(&["2024-01-04", "2024-01-05", "2024-01-09", "2024-01-10"]);
    let weeks = "2024-01-01 00:00:00,100,101,100,101,\n2024-01-08 00:00:00,102,103,102,103,\n";
    assert_eq!(resampled(&days, "1w --data-timezone America/New_York"), weeks);
}

#[test]
fn no_bar_holds_a_price_from_after_its_end() {
    let closes = |clocks: &[&str]| {
        let times: Vec<_> = clocks.iter().map(|clock| format!("2024-01-02 {clock}")).collect();
        closes_at(&times.iter().map(String::as_str).collect::<Vec<_>>())
    };
    let hours = closes(&["09:30", "10:30", "11:30", "12:30", "13:30"]);
    let expected = "2024-01-02 08:30:00,100,100,100,100,\n2024-01-02 10:30:00,101,102,101,102,\n\
                    2024-01-02 12:30:00,103,104,103,104,\n";
    assert_eq!(resampled(&hours, "2h"), expected);
    // These are minutes, though most are missing.
    let sparse = closes(&["10:02", "10:04", "10:06", "10:08", "10:09"]);
    assert_eq!(resampled(&sparse, "10m"), "2024-01-02 10:00:00,100,104,100,104,\n");
}

#[test]
fn a_bar_that_runs_past_midnight_or_past_the_period_is_mentioned() {
    let folder = Folder::new();
    folder.write("d.csv", closes_at(&["2024-01-02 22:30", "2024-01-02 23:30", "2024-01-03 00:30"]));
    let said = |line: &str| folder.exits(0, line).1;
    assert!(said("data d.csv --resample 1d").contains("the bar at 2024-01-02 23:30:00 ends after"));
    let run = "run cross.strat --data d.csv --resample 1w --to";
    assert!(said(&format!("{run} 2024-01-02")).contains("prices that come after --to"));
    assert!(!said(&format!("{run} 2024-01-07")).contains("--to"));
}

#[test]
fn days_are_those_of_the_data_s_zone() {
    let hours = closes_at(&["2024-01-02 08:00", "2024-01-02 09:00", "2024-01-02 10:00"]);
    assert_eq!(resampled(&hours, "1d --data-timezone Asia/Tokyo"), "2024-01-02 00:00:00,100,102,100,102,\n");
}

#[test]
fn a_strategy_s_bars_are_cut_as_its_candles_are() {
    let folder = Folder::new();
    let halves = ["14:00", "14:30", "15:00", "15:30", "16:00", "21:00"].map(|clock| format!("2024-01-02 {clock}Z"));
    folder.write("d.csv", closes_at(&halves.each_ref().map(String::as_str)));
    let lets = "let o = open\nlet c = close\nlet wd = weekday\nlong when c > o + wd";
    folder.write("s.strat", format!("timezone \"America/New_York\"\nsession 09:30..16:00\n{lets}"));
    let series = |length: &str| folder.ok(&format!("run s.strat --data d.csv --series o,c,wd --resample {length}"));
    assert_eq!(series("1h"), "time,o,c,wd\n2024-01-02 14:30:00,101,102,2\n2024-01-02 15:30:00,103,104,2\n");
    assert_eq!(series("1d"), "time,o,c,wd\n2024-01-02 00:00:00,101,104,2\n");
}

#[test]
fn every_command_trades_the_bars_that_data_writes() {
    let folder = Folder::new();
    folder.ok("data bars.csv --resample 12h --out long.csv");
    assert_eq!(column(&folder.text("long.csv"), "time").len(), 150);
    for line in [
        "run cross.strat --trades -",
        "sweep cross.strat --out -",
        "walk cross.strat --train 20d --test 10d --trades -",
        "audit cross.strat --out -",
    ] {
        let expected = folder.ok(&format!("{line} --data long.csv"));
        assert_eq!(folder.ok(&format!("{line} --data bars.csv --resample 12h")), expected, "{line}");
    }
    folder.write("study.yaml", "strategy: cross.strat\ndata: bars.csv\nresample: 12h");
    assert_eq!(folder.json("run study.yaml")["bars"]["count"], 150);

    let ticks = [("price", [10.0, 12.0, 11.0])];
    let study = stratc::Study::from_source("long when high == 12\nfill close").bars([1_000, 1_000, 2_000], ticks);
    let run = study.option("resample", "1m").run().unwrap();
    assert_eq!(run.trades().row(0).unwrap().number("entry_price"), Some(11.0));
}

#[test]
fn a_length_that_does_not_suit_the_data_is_refused() {
    let folder = Folder::new();
    folder.write("days.csv", closes_at(&["2024-01-04", "2024-01-05"]));
    folder.write("trades.csv", TRADES);
    for (flags, cause) in [
        ("bars.csv --resample 1h", "`--resample 1h` is shorter than the bars, which are 6h"),
        ("bars.csv --resample 8h", "`--resample 8h` is not a multiple of the bars"),
        ("days.csv --resample 4h", "is shorter than the bars, which are 1d"),
        ("bars.csv --resample 36h", "whole days"),
        ("bars.csv --resample 0m", "a whole number and a unit"),
        ("trades.csv", "`--resample 1m`"),
        ("trades.csv --resample 1m --stamped end", "no end"),
        ("trades.csv trades.csv --resample 1m", "overlap"),
    ] {
        folder.refuses(&format!("data {flags}"), &[cause]);
    }
}
