//! An output appears whole or not at all, and harms no other file.

use std::process::Stdio;

use stratc_data::output::{Destination, WholeFile};

use crate::cli::folder::{CROSS, Folder, assert_has, texts};

const SWEEP: &str = "sweep cross.strat --data bars.csv";

#[test]
fn no_input_is_overwritten() {
    let folder = Folder::new();
    folder.write("grid.yaml", "top: 3\n");
    for input in ["bars.csv", "./cross.strat", "grid.yaml"] {
        folder.refuses(&format!("{SWEEP} --grid grid.yaml --out {input}"), &[input, "already reads"]);
        folder.refuses(&format!("run cross.strat --data bars.csv --grid grid.yaml --trades {input}"), &[input]);
    }
    folder.refuses("run cross.strat --data bars.csv --trades a.csv --series-out ./a.csv", &["a.csv"]);
    assert_eq!(folder.text("cross.strat"), CROSS);
    assert_eq!(folder.names(), ["bars.csv", "cross.strat", "grid.yaml"]);
}

#[test]
fn a_bad_path_is_found_before_the_bars_are_read() {
    let folder = Folder::new();
    folder.refuses("sweep cross.strat --data missing.csv --out nowhere/out.csv", &["folder does not exist"]);
    folder.refuses("sweep cross.strat --data missing.csv --out .", &["names a folder"]);
    folder.refuses("sweep cross.strat --data missing.csv --out results/", &["names a folder"]);
}

#[test]
fn only_a_run_that_succeeds_replaces_an_earlier_output() {
    let folder = Folder::new();
    folder.write("out.csv", "earlier");
    folder.refuses("sweep cross.strat --data missing.csv --out out.csv", &["missing.csv"]);
    assert_eq!(folder.text("out.csv"), "earlier");
    folder.ok(&format!("{SWEEP} --out out.csv"));
    assert_eq!(folder.text("out.csv").lines().count(), 10);
    folder.ok(&format!("{SWEEP} --out out.parquet"));
    assert!(folder.bytes("out.parquet").starts_with(b"PAR1"));
    assert_eq!(folder.names(), ["bars.csv", "cross.strat", "out.csv", "out.parquet"]);
}

#[test]
fn two_runs_never_share_an_output() {
    let folder = Folder::new();
    let mut first = WholeFile::create(&Destination::new(&folder.path("out.csv"), &[]).unwrap()).unwrap();
    first.put(b"first").unwrap();
    folder.refuses("run cross.strat --data bars.csv --trades out.csv", &["another stratc"]);
    first.commit().unwrap();
    assert_eq!(folder.text("out.csv"), "first");

    let rows = std::fs::File::create(folder.path("out.csv.stratc-partial")).unwrap();
    rows.lock().unwrap();
    folder.refuses(&format!("{SWEEP} --out out.csv"), &["another stratc"]);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::new();
    for line in [format!("{SWEEP} --check 0"), format!("{SWEEP} --out -"), "functions".into(), "completions zsh".into()]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(&line).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(output.status.code(), Some(0), "{line}");
        assert!(texts(&output).1.lines().all(|notice| notice.starts_with("checked")), "{line}");
    }
}

#[test]
fn a_closed_pipe_costs_no_other_output() {
    let folder = Folder::new();
    for (line, files) in [
        ("run --series equity --trades a.csv --report a.html", &["a.csv", "a.html"][..]),
        ("run --trades - --series-out b.parquet", &["b.parquet"]),
        ("sweep --out - --report c.html", &["c.html"]),
        ("walk --train 100 --test 50 --folds-out - --equity d.csv --report d.html", &["d.csv", "d.html"]),
    ] {
        let (command, flags) = line.split_once(' ').unwrap();
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(&format!("{command} cross.strat --data bars.csv {flags}"));
        assert_eq!(command.stdout(writer).stderr(Stdio::piped()).output().unwrap().status.code(), Some(0), "{line}");
        assert!(files.iter().all(|file| folder.path(file).exists()), "{line}");
    }
    assert_eq!(folder.text("a.csv"), folder.ok("run cross.strat --data bars.csv --trades -"));
}

#[test]
fn no_table_has_two_columns_of_one_name() {
    let folder = Folder::new();
    folder.write("x.strat", "param fold = 2\nparam calmar = 3\nlet time = close\nlong when time > fold * calmar\n");
    for (command, flags, name) in [
        ("run", "--series time", "`time`"),
        ("run", "--series-out o.parquet", "`time`"),
        ("sweep", "--metrics all --out o.parquet", "`calmar`"),
        ("walk", "--train 100 --test 50 --folds-out o.csv", "`fold`"),
    ] {
        folder.refuses(&format!("{command} x.strat --data missing.csv {flags}"), &["two columns", name]);
    }
    assert!(folder.ok("sweep x.strat --data bars.csv --out -").starts_with("fold,calmar,trades,"));
    folder.ok("walk x.strat --data bars.csv --train 100 --test 50");
}

#[cfg(unix)]
#[test]
fn links_and_devices_are_written_through() {
    let folder = Folder::new();
    let (rows, summary) = folder.exits(0, &format!("{SWEEP} --out /dev/stdout"));
    assert_eq!(rows.lines().count(), 10);
    assert_has(&summary, &["Best 9"]);
    assert_has(&folder.ok(&format!("{SWEEP} --out /dev/null")), &["Best 9"]);

    folder.write("target.csv", "earlier");
    std::os::unix::fs::symlink("target.csv", folder.path("link.csv")).unwrap();
    folder.ok(&format!("{SWEEP} --out link.csv"));
    assert!(folder.path("link.csv").is_symlink() && folder.text("target.csv") == rows);
    folder.refuses("sweep cross.strat --data target.csv --out link.csv", &["already reads"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_clear_failure() {
    assert_has(&Folder::new().exits(1, &format!("{SWEEP} --out /dev/full")).1, &["/dev/full", "No space left"]);
}
