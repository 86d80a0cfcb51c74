//! `stratc data`.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{CLEAN, HEADER, load, load_all, show};

/// Pipes `input` in, and gives the exit status, the output and the messages.
fn data(input: &str, arguments: &[&str]) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stratc"));
    command.args(["data", "-"]).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It may refuse its flags before it reads.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn a_clean_copy_reads_back_the_same() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["clean.csv", "clean.parquet"] {
        let path = folder.path().join(name);
        assert_eq!(data(CLEAN, &["--out", path.to_str().unwrap()]).0, 0);
        assert_eq!(show(&load_all(&[&std::fs::read(path).unwrap()], &[]).unwrap().bars), CLEAN);
    }
}

#[test]
fn from_and_to_take_in_whole_days() {
    let (_, output, _) = data(CLEAN, &["--from", "2024-01-31", "--to", "2024-01-31", "--out", "-"]);
    assert!(output.starts_with(HEADER));
    assert_eq!(load(&output, &[]).bars.close, [1195.0]);
    let (status, _, message) = data(CLEAN, &["--from", "2025"]);
    assert!(status == 2 && message.contains("2024-01-30 13:30:00 to 2024-02-01 13:30:00"), "{message}");
    let (status, _, message) = data(CLEAN, &["--to", "soon"]);
    assert!(status == 2 && message.contains("--to: `soon`"), "{message}");
}

#[test]
fn the_summary_finds_gaps_flat_runs_and_splits() {
    // January 2024 starts on a Monday. The 24th and the 25th are missing.
    let days = (1..=31).filter(|day| (day - 1) % 7 < 5 && ![24, 25].contains(day));
    let close = |day| {
        if day <= 12 {
            400
        } else if day < 29 {
            380 + day
        } else {
            70 + day
        }
    };
    let text =
        days.fold("Date,Last,Note\n".to_string(), |text, day| format!("{text}2024-01-{day:02},{},\n", close(day)));
    let expected = "\
file        standard input
columns     time=Date, close=Last
others      Note
bars        21
bar length  1d
period      2024-01-01 00:00:00 to 2024-01-31 00:00:00 UTC
closes      first 400, last 101, lowest 99, highest 406
gaps        1, besides 4 over weekends
            3d from 2024-01-23 00:00:00 to 2024-01-26 00:00:00
flat runs   1 of 10 or more equal closes
            10 bars at 400 from 2024-01-01 00:00:00
jumps       1 like an unadjusted split
            4 for 1 at 2024-01-29 00:00:00: 406 to 99
";
    assert_eq!(data(&text, &[]), (0, expected.into(), String::new()));
    let summary: Value = serde_json::from_str(&data(&text, &["--json"]).1).unwrap();
    assert_eq!(summary["files"][0]["columns"], json!({"time": "Date", "close": "Last"}));
    assert_eq!(summary["bar_seconds"], 86_400.0);
    assert_eq!(
        summary["gaps"],
        json!({"count": 1, "list": [{"from": "2024-01-23 00:00:00", "to": "2024-01-26 00:00:00"}]})
    );
    assert_eq!(summary["jumps"]["list"][0]["split"], "4:1");
}
