//! Dates, times and zones.

use stratc_data::bars::{format_time, parse_time};

use super::{load, refused};
use crate::cli::folder::{Folder, texts};

fn file(cells: &[&str]) -> String {
    cells.iter().zip(1..).fold("date;close\n".into(), |text, (cell, close)| format!("{text}{cell};{close}\n"))
}

#[track_caller]
fn check(cells: &[&str], flags: &[&str], expected: &[&str]) {
    assert_eq!(load(&file(cells), flags).bars.time.into_iter().map(format_time).collect::<Vec<_>>(), expected);
}

#[test]
fn one_instant_has_many_spellings() {
    for cell in [
        "2024-03-15T00:05:00Z",
        "2024/3/15 0:05",
        "15-Mar-24 12:05 AM",
        "Friday, March 15th, 2024 at 12:05:00 a.m.",
        "Fri, 15 Mar 2024 00:05:00 GMT",
        "15 mars 2024 00:05",
        "15.03.2024 02:05:00.000 GMT+0200",
        "3/14/2024 8:05 PM EDT",
        "20240315T053500+0530",
        "2024-03-15T01:05:00+01:00[Europe/Paris]",
        "20240315000500",
        "1710461100",
        "1710461100.0",
        "1710461100000000000",
        "45366,0034722222",
    ] {
        check(&[cell], &[], &["2024-03-15 00:05:00"]);
    }
    check(&["2024-03-15 08-PM"], &[], &["2024-03-15 20:00:00"]);
    check(&["1799-12", "Jan 1800"], &[], &["1799-12-01 00:00:00", "1800-01-01 00:00:00"]);
    check(&["2024-03-15 00:05:00.25"], &[], &["2024-03-15 00:05:00.25"]);
    check(&["075 2024 0005"], &["date-format=%j %Y %H%M"], &["2024-03-15 00:05:00"]);
}

#[test]
fn an_epoch_keeps_its_unit_near_1970_and_may_change_it_later() {
    let days = ["1970-01-02 00:00:00", "1970-01-20 00:00:00", "1971-01-01 00:00:00"];
    check(&["86400000", "1641600000", "31536000000"], &[], &days);
    let turn = ["2024-12-31 23:59:00", "2025-01-01 00:00:00"];
    check(&["1735689540000", "1735689600000000"], &[], &turn);
    check(&["1735689600000", "1735689540"], &[], &turn);
    refused(file(&["0", "60"]), &[], &["a:2:", "--date-format s"]);
    check(&["0", "60"], &["date-format=s"], &["1970-01-01 00:00:00", "1970-01-01 00:01:00"]);
    refused(file(&["1.70407E+12", "1.70415E+12"]), &[], &["a:2:", "rounded"]);
}

#[test]
fn the_order_of_day_and_month_needs_proof() {
    let unclear = ["01/02/2024", "01/03/2024"];
    refused(file(&unclear), &[], &["a:2:", "`01/02/2024`", "--date-format dmy"]);
    check(&unclear, &["date-format=dmy"], &["2024-02-01 00:00:00", "2024-03-01 00:00:00"]);
    check(&unclear, &["date-format=mdy"], &["2024-01-02 00:00:00", "2024-01-03 00:00:00"]);
    refused(file(&["13/01/2024", "01/14/2024"]), &[], &["a:3:", "with the day first"]);
    refused(file(&["24/01/30", "24/01/31"]), &[], &["a:2:", "ymd"]);
    check(&["24/01/30"], &["date-format=ymd"], &["2024-01-30 00:00:00"]);
    check(&["30/01/62", "31/01/62"], &[], &["1962-01-30 00:00:00", "1962-01-31 00:00:00"]);
    assert!(load(&file(&["01.02.2024"]), &[]).notices[0].contains("day first"));
}

#[test]
fn the_proof_may_come_far_down() {
    let cells: Vec<_> = (0..13 * 24).map(|hour| format!("{:02}/03/2024 {:02}:00", hour / 24 + 1, hour % 24)).collect();
    let bars = load(&file(&cells.iter().map(String::as_str).collect::<Vec<_>>()), &[]).bars;
    assert_eq!(format_time(bars.time[0]), "2024-03-01 00:00:00");
}

#[test]
fn a_zone_applies_to_times_with_no_offset() {
    let zone = ["data-timezone=America/New_York"];
    let autumn = ["2024-11-03 00:30", "2024-11-03 01:30", "2024-11-03 01:30", "2024-11-03 02:30"];
    let expected = ["2024-11-03 04:30:00", "2024-11-03 05:30:00", "2024-11-03 06:30:00", "2024-11-03 07:30:00"];
    check(&autumn, &zone, &expected);
    assert_eq!(load(&file(&[autumn[3], autumn[2], autumn[1], autumn[0]]), &zone).bars.close, [4.0, 3.0, 2.0, 1.0]);
    refused(file(&autumn), &[], &["a:4:", "a:3", "--data-timezone"]);
    refused(file(&["2024-03-10 02:30"]), &zone, &["a:2:", "skipped"]);
    check(&["2024-03-10 02:30"], &["data-timezone=-05:00"], &["2024-03-10 07:30:00"]);
    check(&["2024-03-10 02:30Z"], &zone, &["2024-03-10 02:30:00"]);
    refused(file(&["2024-03-10 02:30Z", "2024-03-10 03:30"]), &[], &["a:3:", "no offset"]);
    refused(file(&autumn), &["data-timezone=Mars/Olympus"], &["--data-timezone", "`Mars/Olympus`"]);
}

#[test]
fn zones_named_for_their_winter_time_have_summer_time() {
    let seasons = ["2024-01-15 09:00", "2024-07-01 10:00"];
    for (zone, winter, summer) in
        [("CET", 8, 8), ("EET", 7, 7), ("WET", 9, 9), ("MET", 8, 8), ("US/Eastern", 14, 14), ("EST", 14, 15)]
    {
        let expected = [format!("2024-01-15 {winter:02}:00:00"), format!("2024-07-01 {summer:02}:00:00")];
        check(&seasons, &[&format!("data-timezone={zone}")], &[&expected[0], &expected[1]]);
    }
    let cells = ["2024-07-01 09:00 CET", "2024-10-27 02:30 CEST", "2024-10-27 02:30 CET"];
    check(&cells, &[], &["2024-07-01 07:00:00", "2024-10-27 00:30:00", "2024-10-27 01:30:00"]);
}

#[test]
fn the_zones_of_the_machine_are_not_read() {
    let folder = Folder::new();
    // To this database, Tokyo is at UTC.
    let utc = [&b"TZif"[..], &[0; 35], &[1, 0, 0, 0, 4], &[0; 6], b"UTC\0"].concat();
    folder.write("zones/Asia/Tokyo", utc);
    folder.write("t.csv", "time,close\n2024-07-01 09:00,1\n2024-07-01 10:00,2\n");
    folder.write("s.strat", "timezone \"US/Eastern\"\nlet h = hour\nlong when h > 0");
    let mut command = folder.command("run s.strat --data t.csv --data-timezone Asia/Tokyo --series h");
    let (out, errors) = texts(&command.env("TZDIR", folder.path("zones")).output().unwrap());
    assert_eq!(out, "time,h\n2024-07-01 00:00:00,20\n2024-07-01 01:00:00,21\n", "{errors}");
}

#[test]
fn a_typed_time_names_a_span() {
    let zone = stratc_data::bars::named_zone("America/New_York").unwrap();
    let span = |text| {
        parse_time(text, &zone).map(|span| format!("{} {}", format_time(span.start), format_time(span.end))).ok()
    };
    assert_eq!(span("2024").unwrap(), "2024-01-01 05:00:00 2025-01-01 05:00:00");
    assert_eq!(span("2024-03").unwrap(), "2024-03-01 05:00:00 2024-04-01 04:00:00");
    assert_eq!(span("2024-03-10").unwrap(), "2024-03-10 05:00:00 2024-03-11 04:00:00");
    assert_eq!(span("2024-03-11 09:30").unwrap(), "2024-03-11 13:30:00 2024-03-11 13:31:00");
    assert_eq!(span("2024-03-11T09:30:15Z").unwrap(), "2024-03-11 09:30:15 2024-03-11 09:30:16");
    for unclear in ["01/02/2024", "2024-02-30", "soon", "", "1710461100"] {
        assert_eq!(span(unclear), None, "{unclear}");
    }
}
