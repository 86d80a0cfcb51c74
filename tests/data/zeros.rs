//! A 0 among real prices is no price.

use super::{load, shown};

fn file(header: &str, rows: &[&str]) -> String {
    rows.iter().zip(10..).fold(format!("date,{header}\n"), |text, (row, day)| format!("{text}2024-01-{day},{row}\n"))
}

#[test]
fn a_bar_is_mended_from_its_other_prices() {
    for (row, mended) in [
        ("0,102,0,101", "101,102,101,101"),
        ("0,0,0,101", "101,101,101,101"),
        ("100,102,0,101", "100,102,100,101"),
        ("100,0,99,101", "100,101,99,101"),
        ("100,102,99,0", "100,102,99,100"),
        ("0,102,99,101", "101,102,99,101"),
    ] {
        let text = file("open,high,low,close", &["100,101,99,100", row, "101,103,100,102"]);
        assert_eq!(shown(&text, &[]).lines().nth(1).unwrap(), format!("2024-01-11 00:00:00,{mended},"));
        let notice = "a: took 0 as no price in 1 row, first at line 3; mended 1 bar from other prices of the same row";
        assert_eq!(load(&text, &[]).notices, [notice]);
    }
}

#[test]
fn a_row_of_zeros_is_dropped_wherever_it_is() {
    let zeros = "0,0,0,0";
    let loaded = load(&file("open,high,low,close", &[zeros, "10,12,9,11", zeros, zeros, "11,13,10,12", zeros]), &[]);
    assert_eq!(loaded.bars.close, [11.0, 12.0]);
    assert_eq!(
        loaded.notices,
        ["a: took 0 as no price in 4 rows, first at line 2", "a: dropped 4 rows with no prices"]
    );
    assert_eq!(load(&file("close", &["0.00003", "0.000031", "0", "0.000029"]), &[]).bars.len(), 3);
}

#[test]
fn a_column_of_zeros_is_mended_with_or_without_a_header() {
    let text = file("open,high,low,close,volume", &["0,12,9,11,500", "0,13,10,12,600"]);
    let expected = "2024-01-10 00:00:00,11,12,9,11,500\n2024-01-11 00:00:00,12,13,10,12,600\n";
    assert_eq!(shown(&text, &[]), expected);
    assert_eq!(shown(text.split_once('\n').unwrap().1, &[]), expected);
}

#[test]
fn a_series_that_crosses_or_touches_zero_stays_as_it_is() {
    for closes in [
        &["20", "21", "0", "-37.63", "10"][..],
        &["-2", "-1", "2", "3", "0", "4"],
        &["0.75", "0.5", "0.25", "0", "0", "0.25"],
        &["3", "1", "0", "2", "5"],
        &["2", "4", "0", "6", "8", "10"],
        &["0", "0"],
    ] {
        let loaded = load(&file("close", closes), &[]);
        assert_eq!(loaded.bars.close, closes.iter().map(|it| it.parse().unwrap()).collect::<Vec<f64>>());
        assert!(loaded.notices[0].contains("with a price of 0, first at line"), "{:?}", loaded.notices);
    }
    let spread = load(&file("open,high,low,close", &["2,3,1,2", "2,2,0,1", "0,3,0,2"]), &[]);
    assert_eq!(spread.bars.low(), [1.0, 0.0, 0.0]);
    assert_eq!(spread.notices, ["a: kept 2 bars with a price of 0, first at line 3"]);
    assert!(load(&file("open,high,low,close", &["0,1,-1,1"]), &[]).notices[0].contains("kept 1 bar"));
}

#[test]
fn each_zero_is_judged_by_its_neighbours() {
    let lows = |rows: &[&str]| load(&file("open,high,low,close", rows), &[]).bars.low.unwrap();
    let oil = ["17,18,-40,-37", "0,12,0,10", "75,76,74,75", "75,77,74,76", "0,78,0,77", "77,79,76,78"];
    assert_eq!(lows(&oil), [-40.0, 0.0, 74.0, 74.0, 77.0, 76.0]);
    let penny = ["0.02,0.03,0.02,0.03", "0.03,0.03,0.02,0.02", "0,0.03,0,0.03", "0,0,0,0", "0.03,0.03,0.02,0.02"];
    assert_eq!(lows(&penny), [0.02, 0.02, 0.03, 0.02]);
    assert_eq!(lows(&["400,404,398,400", "0,0,0,0", "101,103,100,102"]), [398.0, 100.0]);
    assert_eq!(load(&file("close", &["-50", "-51", "0", "-52", "-50"]), &[]).bars.len(), 4);
    let quotes = "time,bid,ask\n2024-01-02 10:00:01,-3,-1\n2024-01-02 10:00:02,70,72\n2024-01-02 10:00:03,0,74\n";
    assert_eq!(load(quotes, &["resample-ms=1000"]).bars.close[1..], [71.0, 72.0]);
}
