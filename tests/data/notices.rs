//! What commands that trade say about bars that were read without fault.

use super::{adjust, closes_at};
use crate::cli::folder::{Folder, assert_has};

/// What `run` says besides its result.
fn said(strategy: &str, bars: &str, flags: &str) -> String {
    let folder = Folder::new();
    folder.write("s.strat", format!("{strategy}\nlong when becomes(close > 0)"));
    folder.write("d.csv", bars);
    let (_, errors) = folder.exits(0, &format!("run s.strat --data d.csv {flags}"));
    errors.lines().filter(|line| !line.starts_with("checked")).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_likely_split_in_the_period_is_mentioned() {
    let expected = ["d.csv: the jump from 404 to 101 at 2024-01-04 00:00:00 looks like a split of 4 for 1", "--adjust"];
    assert_has(&said("", &adjust::split(), ""), &expected);
    for flags in ["--adjust", "--to 2024-01-03"] {
        assert_eq!(said("", &adjust::split(), flags), "");
    }
    let reverse = "date,close\n2024-01-02,1\n2024-01-03,1.1\n2024-01-04,11\n";
    assert_has(&said("", reverse, ""), &["a split of 1 for 10"]);
    assert_eq!(said("", &reverse.replace("1.1", "3.6"), ""), "");
    assert_eq!(said("", "date,close\n2024-01-02,4\n2024-01-03,2\n2024-01-04,-1\n", ""), "");
}

#[test]
fn a_bar_length_that_the_data_contradicts_is_mentioned() {
    let bars = closes_at(&["2024-01-02 10:00", "2024-01-02 10:05", "2024-01-02 10:10", "2024-01-02 10:12"]);
    assert_has(&said("", &bars, "--bar 1h"), &["most bars are 5m apart, but --bar says 1h", "`--resample 1h`"]);
    assert_has(&said("", &bars, "--bar 1m"), &["no two are that close"]);
    for flags in ["--bar 5m", "--bar 2m"] {
        assert_eq!(said("", &bars, flags), "");
    }
}

#[test]
fn a_rule_on_a_volume_that_is_always_zero_is_warned_of() {
    let bars = "date,close,volume\n2024-01-02,10,0\n2024-01-03,11,0\n";
    assert_has(&said("exit when volume > 5", bars, ""), &["warning", "the volume, which is 0 on every bar"]);
    assert_eq!(said("", bars, ""), "");
    assert_eq!(said("exit when volume > 5", &bars.replace("11,0", "11,1"), ""), "");
}

#[test]
fn times_with_no_zone_under_a_strategy_s_zone_are_mentioned() {
    let (zone, bars) = ("timezone \"America/New_York\"", closes_at(&["2024-01-08 09:30", "2024-01-08 10:30"]));
    assert_has(&said(zone, &bars, ""), &["d.csv: its times have no zone", "`--data-timezone America/New_York`"]);
    for (strategy, bars, flags) in [
        ("", bars.clone(), ""),
        (zone, bars.clone(), "--data-timezone UTC"),
        (zone, bars.replace(":30", ":30Z"), ""),
        (zone, bars.replace("time", "Gmt time"), ""),
        (zone, closes_at(&["2024-01-08", "2024-01-09"]), ""),
    ] {
        assert_eq!(said(strategy, &bars, flags), "", "{bars}");
    }
}

#[test]
fn a_week_from_sunday_to_thursday_is_mentioned() {
    let days = [7, 8, 9, 10, 11, 14].map(|day| format!("2024-01-{day:02} 15:00Z"));
    let bars = closes_at(&days.each_ref().map(String::as_str));
    assert_has(&said("", &bars, ""), &["never on Fridays", "--data-timezone"]);
    assert_eq!(said("", &bars, "--data-timezone Asia/Tokyo"), "");
}
