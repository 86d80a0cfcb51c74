//! A sweep that is stopped, killed or out of space goes on to the bytes of an unbroken one.

use std::cell::Cell;
use std::fs;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use stratc_study::observer::{Observer, Progress};
use stratc_study::options::Settings;
use stratc_study::sweep::{Sweep, sweep};

use crate::cli::folder::{CROSS, Folder, assert_has, random_walk};

const GRID: &str = "strategy: cross.strat\ndata: bars.csv\nthreads: 1\nparams: {fast: 1..100, slow: 101..200}\n";

/// Interrupts once some rows are done.
#[derive(Default)]
struct Impatient(Cell<bool>);

impl Observer for Impatient {
    fn progress(&self, progress: Progress) {
        self.0.set(progress.stage == "sweeping" && progress.done > 0);
    }

    fn interrupted(&self) -> bool {
        self.0.get()
    }
}

fn with_grid() -> Folder {
    let folder = Folder::new();
    folder.write("bars.csv", random_walk(120, 1));
    folder.write("grid.yaml", GRID);
    folder
}

fn interrupt(folder: &Folder, out: &str) -> Sweep {
    let mut study = Settings::from_file(&folder.path("grid.yaml")).unwrap().into_study().unwrap();
    study.sweep.out = Some(folder.path(out));
    sweep(&study, &Impatient::default()).unwrap()
}

#[test]
fn an_interrupted_sweep_resumes_to_the_same_bytes_and_ranking() {
    for format in ["csv", "parquet"] {
        let (folder, out) = (with_grid(), format!("out.{format}"));
        let whole = folder.json(&format!("sweep grid.yaml --out whole.{format}"));
        folder.write(&out, "earlier");
        let stopped = interrupt(&folder, &out);
        assert!(stopped.partial && stopped.resumable && (1..10_000).contains(&stopped.done));
        assert_eq!((stopped.ranking.rows.len(), folder.text(&out).as_str()), (20, "earlier"));

        let (result, notices) = folder.exits(0, &format!("sweep grid.yaml --out {out} --resume --threads 2 --json"));
        assert_has(&notices, &["resuming after"]);
        let result: serde_json::Value = serde_json::from_str(&result).unwrap();
        assert_eq!([&result["top"], &result["trades"]], [&whole["top"], &whole["trades"]]);
        assert!(folder.bytes(&out) == folder.bytes(&format!("whole.{format}")), "{format}");
        assert_eq!(folder.names().len(), 5, "{:?}", folder.names());
    }
}

#[test]
fn a_checkpoint_of_another_sweep_is_refused_and_kept() {
    let folder = with_grid();
    folder.write("other.csv", random_walk(120, 2));
    folder.write("other.strat", CROSS.replace("0.1%", "0.2%"));
    interrupt(&folder, "out.csv");
    let files = || ["partial", "checkpoint"].map(|suffix| folder.bytes(&format!("out.csv.stratc-{suffix}")));
    let before = files();
    for (sweep, cause) in [
        ("other.strat --grid grid.yaml", "another strategy"),
        ("grid.yaml --set fast=2..101", "another grid"),
        ("grid.yaml --data other.csv", "other data"),
        ("grid.yaml --to 2024-01-20", "--to"),
        ("grid.yaml --metrics all", "--metrics"),
        ("grid.yaml --rank sortino", "--rank"),
    ] {
        folder.refuses(&format!("sweep {sweep} --out out.csv --resume"), &["cannot resume", cause]);
    }
    assert!(files() == before);

    let name = "out.csv.stratc-checkpoint";
    let mut checkpoint: serde_json::Value = serde_json::from_str(&folder.text(name)).unwrap();
    checkpoint["seconds"] = 3600.into();
    folder.write(name, checkpoint.to_string());
    folder.refuses("sweep grid.yaml --out out.csv", &["unfinished run", "--resume"]);
    folder.write(name, "{\"version\": 3}");
    folder.refuses("sweep grid.yaml --out out.csv --resume", &["version 3"]);
    folder.write(name, "{\"vers");
    folder.refuses("sweep grid.yaml --out out.csv --resume", &["damaged"]);
    folder.refuses("sweep grid.yaml --resume", &["--out"]);
}

#[test]
fn a_checkpoint_whose_rows_are_gone_starts_afresh() {
    let folder = with_grid();
    interrupt(&folder, "out.csv");
    fs::remove_file(folder.path("out.csv.stratc-partial")).unwrap();
    assert_has(&folder.exits(0, "sweep grid.yaml --out out.csv --resume").1, &["rows are gone"]);
    assert_eq!(folder.text("out.csv").lines().count(), 10_001);
}

#[test]
fn a_changed_digit_in_the_stored_rows_is_seen() {
    let folder = with_grid();
    interrupt(&folder, "out.csv");
    folder.write("out.csv.stratc-partial", folder.text("out.csv.stratc-partial").replacen("1,101,", "1,102,", 1));
    assert_has(&folder.exits(0, "sweep grid.yaml --out out.csv --resume").1, &["have changed"]);
    assert!(folder.text("out.csv") == folder.ok("sweep grid.yaml --out -"));
}

#[test]
fn other_commands_leave_the_stored_rows_alone() {
    for out in ["out.csv", "out.parquet"] {
        let folder = with_grid();
        interrupt(&folder, out);
        folder.ok(&format!("run cross.strat --data bars.csv --trades {out}"));
        folder.ok(&format!("data bars.csv --out {out}"));
        assert_has(&folder.exits(0, &format!("sweep grid.yaml --out {out} --resume")).1, &["resuming after"]);
        folder.ok(&format!("sweep grid.yaml --out whole-{out}"));
        assert!(folder.bytes(out) == folder.bytes(&format!("whole-{out}")));
    }
}

/// A sweep on the interpreter that outlasts several checkpoints, with its grid sized to this machine.
fn long_sweep(folder: &Folder, seconds: f64) -> String {
    folder.write("cross.strat", format!("param money = 1\n{CROSS}cash money\n"));
    let line = |count: f64| format!("sweep cross.strat --data bars.csv --threads 1 --set money=1..{count:.0}");
    // Other tests can slow a trial down, and then the sweep would end before its first checkpoint.
    let trial = |_| folder.json(&format!("{} --backend interp", line(10.0)))["seconds"].as_f64().unwrap();
    line(10.0 * seconds / (0..5).map(trial).fold(f64::INFINITY, f64::min))
}

fn start(folder: &Folder, line: &str) -> Child {
    folder.command(&format!("{line} --backend interp")).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Returns when the checkpoint has changed or the sweep has ended.
fn wait_for_a_checkpoint(folder: &Folder, sweep: &mut Child) {
    let read = || fs::read(folder.path("out.csv.stratc-checkpoint")).ok();
    let (before, started) = (read(), Instant::now());
    while read() == before && sweep.try_wait().unwrap().is_none() {
        assert!(started.elapsed().as_secs() < 120, "no checkpoint was made");
        sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_sweep_killed_at_random_moments_ends_with_the_same_bytes() {
    let (folder, mut random) = (Folder::new(), ChaCha8Rng::seed_from_u64(6));
    let line = long_sweep(&folder, 4.0);
    let expected = folder.ok(&format!("{line} --out -"));
    let mut resumed = 0;
    for round in 0..5 {
        let mut sweep = start(&folder, &format!("{line} --out out.csv --resume"));
        if round % 2 == 1 {
            wait_for_a_checkpoint(&folder, &mut sweep);
        }
        sleep(Duration::from_millis(random.random_range(0..300)));
        sweep.kill().unwrap();
        resumed += String::from_utf8(sweep.wait_with_output().unwrap().stderr).unwrap().matches("resuming").count();
        assert!(!folder.path("out.csv").exists() || folder.text("out.csv") == expected);
    }
    resumed += folder.exits(0, &format!("{line} --out out.csv --resume")).1.matches("resuming").count();
    assert!(resumed > 0 && folder.text("out.csv") == expected);
    assert_eq!(folder.names(), ["bars.csv", "cross.strat", "out.csv"]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_shows_the_best_rows_so_far() {
    let folder = Folder::new();
    let mut sweep = start(&folder, &format!("{} --out out.csv", long_sweep(&folder, 60.0)));
    wait_for_a_checkpoint(&folder, &mut sweep);
    let signal = format!("kill -INT {}", sweep.id());
    assert!(std::process::Command::new("sh").args(["-c", &signal]).status().unwrap().success());
    let output = sweep.wait_with_output().unwrap();
    let (result, notices) = crate::cli::folder::texts(&output);
    assert_eq!(output.status.code(), Some(1));
    assert_has(&result, &["PARTIAL", "by sharpe"]);
    assert_has(&notices, &["--resume"]);
    assert!(!folder.path("out.csv").exists());
}

#[cfg(unix)]
#[test]
fn a_sweep_that_runs_out_of_space_can_be_resumed() {
    let folder = with_grid();
    let expected = folder.ok("sweep grid.yaml --out -");
    interrupt(&folder, "out.csv");
    // A limit on the size of files, in blocks of 512 bytes, fails a write midway as a full disk does.
    let blocks = folder.bytes("out.csv.stratc-partial").len() / 512 + 3;
    let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" sweep grid.yaml --out out.csv --resume");
    let mut limited = std::process::Command::new("sh");
    let output =
        limited.args(["-c", &script, env!("CARGO_BIN_EXE_stratc")]).current_dir(folder.path("")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&crate::cli::folder::texts(&output).1, &["cannot write out.csv", "add `--resume`"]);
    assert_has(&folder.exits(0, "sweep grid.yaml --out out.csv --resume").1, &["resuming"]);
    assert!(folder.text("out.csv") == expected);
}
