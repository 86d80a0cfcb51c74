//! A scratch folder with a strategy and bars, in which stratc is run.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;
use stratc_data::bars::format_time;
use stratc_study::options::{Settings, Study, Written};

/// 9 combinations.
pub const CROSS: &str = "\
param fast = 4 in 2..8 step 2
param slow = 10 in [5, 7, 10]
require fast < slow
let quick = sma(close, fast)
let above = quick > sma(close, slow)
long when becomes(above)
short when becomes(not above)
fee 0.1%
";

/// The study that a library makes of these keywords.
pub fn study_of(keywords: &Value) -> stratc_data::error::Result<Study> {
    fn entries(map: &Value) -> impl Iterator<Item = (String, Written)> {
        map.as_object().unwrap().iter().map(|(key, value)| (key.clone(), written(value)))
    }
    fn written(value: &Value) -> Written {
        match value {
            Value::Null => Written::default(),
            Value::String(text) => Written::text(text),
            Value::Bool(_) | Value::Number(_) => Written::text(value.to_string()),
            Value::Array(items) => Written::list(items.iter().map(written)),
            Value::Object(_) => Written::map(entries(value)),
        }
    }
    Settings::from_keywords(entries(keywords))?.into_study()
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    /// Holds `cross.strat` and `bars.csv`.
    pub fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("cross.strat", CROSS);
        folder.write("bars.csv", random_walk(300, 1));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `line` is split at spaces, but not inside single quotes.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stratc"));
        for (index, part) in line.split('\'').enumerate() {
            command.args(if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
        }
        command.current_dir(self.0.path());
        command
    }

    /// Standard output and standard error.
    #[track_caller]
    pub fn exits(&self, status: i32, line: &str) -> (String, String) {
        let output = self.command(line).output().unwrap();
        let (out, errors) = texts(&output);
        assert_eq!(output.status.code(), Some(status), "stratc {line}\n{out}{errors}");
        (out, errors)
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.exits(0, line).0
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// Exits with 2, prints no result, and says all of `expected`.
    #[track_caller]
    pub fn refuses(&self, line: &str, expected: &[&str]) {
        let (out, errors) = self.exits(2, line);
        assert_eq!(out, "");
        assert_has(&errors, expected);
    }
}

pub fn texts(output: &Output) -> (String, String) {
    (String::from_utf8_lossy(&output.stdout).into(), String::from_utf8_lossy(&output.stderr).into())
}

#[track_caller]
pub fn assert_has(text: &str, expected: &[&str]) {
    for part in expected {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

/// Six-hour bars from 2024-01-01.
pub fn random_walk(bars: i64, seed: u64) -> String {
    let (mut random, mut close) = (ChaCha8Rng::seed_from_u64(seed), 10_000);
    let mut text = String::from("time,open,high,low,close\n");
    for bar in 0..bars {
        let open = close;
        close += random.random_range(-100..=100);
        let (high, low) = (i32::max(open, close) + 20, i32::min(open, close) - 20);
        text += &format!("{},{open},{high},{low},{close}\n", format_time(1_704_067_200_000 + bar * 21_600_000));
    }
    text
}

/// The cells of one column of a CSV text.
pub fn column<'a>(csv: &'a str, name: &str) -> Vec<&'a str> {
    let index = csv.lines().next().unwrap().split(',').position(|header| header == name).unwrap();
    csv.lines().skip(1).map(|line| line.split(',').nth(index).unwrap()).collect()
}
