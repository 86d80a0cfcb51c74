//! `--stamped end`.

use super::{closes_at, load, refused, times};
use crate::cli::folder::Folder;

#[track_caller]
fn check(ends: &[&str], opens: &[&str]) {
    assert_eq!(times(&closes_at(ends), &["stamped=end"]), opens);
}

#[test]
fn an_end_moves_back_by_the_bar_length() {
    let opens = ["2024-01-22 23:50:00", "2024-01-22 23:55:00"];
    check(&["2024-01-22 23:55", "2024-01-23 00:00"], &opens);
    check(&["2024-01-22 23:54:59.999", "2024-01-22 23:59:59.999"], &opens);
    check(&["2024-01-22 23:59:59", "2024-01-22 23:54:59"], &opens);
}

#[test]
fn a_short_last_bar_opens_when_the_one_before_ends() {
    check(
        &["2024-01-22 13:30", "2024-01-22 14:30", "2024-01-22 15:30", "2024-01-22 16:00", "2024-01-23 10:30"],
        &[
            "2024-01-22 12:30:00",
            "2024-01-22 13:30:00",
            "2024-01-22 14:30:00",
            "2024-01-22 15:30:00",
            "2024-01-23 09:30:00",
        ],
    );
}

#[test]
fn a_longer_bar_takes_its_first_date() {
    let days = ["2024-01-22", "2024-01-23"];
    check(&days, &days);
    check(&["2024-01-22 16:00", "2024-01-23 16:00"], &days);
    check(&["2024-01-22 20:00-05:00", "2024-01-23 20:00-05:00"], &days);
    check(&["2024-01-22 00:00", "2024-01-23 00:00"], &days);
    check(
        &["2024-03-15", "2024-03-22", "2024-03-28", "2024-04-05", "2024-04-12"],
        &["2024-03-11", "2024-03-18", "2024-03-25", "2024-04-01", "2024-04-08"],
    );
    check(&["2024-01-31", "2024-02-29", "2024-03-28"], &["2024-01-01", "2024-02-01", "2024-03-01"]);
}

#[test]
fn times_that_are_named_as_ends_are_moved_unless_told_not_to() {
    let text = closes_at(&["2024-01-22 09:35", "2024-01-22 09:40"]).replace("time", "close_time");
    assert_eq!(times(&text, &[])[0], "2024-01-22 09:30:00");
    assert!(load(&text, &[]).notices[0].contains("`--stamped open` keeps them"));
    assert_eq!(times(&text, &["stamped=open"])[0], "2024-01-22 09:35:00");
    assert_eq!(times("End Date,Close\n2024-01-31,1\n2024-02-29,1\n", &[]), ["2024-01-31", "2024-02-29"]);
    let unnamed = load(&closes_at(&["1705916099999", "1705916399999"]), &[]);
    assert!(unnamed.notices[0].ends_with("if so, give `--stamped end`"));
}

#[test]
fn a_length_that_the_bars_do_not_show_is_asked_for() {
    let folder = Folder::new();
    let one = closes_at(&["2024-01-22 09:35"]);
    refused(&one, &["stamped=end"], &["a single bar"]);
    folder.write("one.csv", one);
    folder.write("study.yaml", "strategy: cross.strat\ndata: one.csv\nstamped: end\nbar: 5m");
    assert_eq!(folder.json("run study.yaml")["bars"]["from"], "2024-01-22 09:30:00");
    folder.refuses("data one.csv --stamped middle", &["--stamped", "write `open` or `end`"]);
}

#[test]
fn a_midnight_keeps_its_date_whatever_its_name() {
    for ends in [
        ["2024-01-09 00:00:00", "2024-01-10 00:00:00"],
        ["2024-01-09T00:00:00Z", "2024-01-10T00:00:00Z"],
        ["2024-01-09 00:00+09:00", "2024-01-10 00:00+09:00"],
        ["1704758400", "1704844800"],
    ] {
        assert_eq!(times(&closes_at(&ends).replace("time", "end_date"), &[]), ["2024-01-09", "2024-01-10"]);
    }
}

#[test]
fn an_end_beside_a_date_is_moved() {
    for (name, day) in [("End Time", ""), ("CloseTime", "2024-01-02 ")] {
        let text = format!("Date,{name},Close\n2024-01-02,{day}09:35,1\n2024-01-02,{day}09:40,2\n");
        assert_eq!(times(&text, &[]), ["2024-01-02 09:30:00", "2024-01-02 09:35:00"]);
        assert!(load(&text, &[]).notices[0].contains(&format!("`{name}` holds the ends")));
    }
}

#[test]
fn regular_prices_with_ends_are_closes_and_not_trades() {
    let folder = Folder::new();
    folder.write("d.csv", "time,price\n2024-01-09 10:05,1\n2024-01-09 10:10,2\n2024-01-09 10:15,3\n");
    let bars = folder.ok("data d.csv --stamped end --resample 10m --out -");
    assert!(bars.ends_with("\n2024-01-09 10:00:00,1,2,1,2,\n2024-01-09 10:10:00,3,3,3,3,\n"), "{bars}");
}

#[test]
fn a_first_bar_that_the_session_leaves_out_is_mentioned() {
    let folder = Folder::new();
    folder.write("d.csv", closes_at(&["2024-01-09 10:00", "2024-01-09 11:00", "2024-01-09 12:00"]));
    for (start, is_mentioned) in [("09:30", true), ("09:00", false), ("10:00", false)] {
        folder.write("s.strat", format!("session {start}..16:00\nlong when true"));
        let (_, said) = folder.exits(0, "run s.strat --data d.csv --stamped end");
        assert_eq!(said.contains("before it, at 2024-01-09 09:00:00"), is_mentioned, "{said}");
    }
}
