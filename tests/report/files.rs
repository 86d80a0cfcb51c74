//! Where a report goes.

use super::{data, page};
use crate::cli::folder::{CROSS, Folder, assert_has};

const COMMANDS: [&str; 4] = ["run", "sweep", "audit", "walk --train 20d --test 10d"];

#[test]
fn a_bad_path_is_refused_before_the_bars_are_read() {
    let folder = Folder::new();
    for command in COMMANDS {
        let line = format!("{command} cross.strat --data missing.csv --report");
        folder.refuses(&format!("{line} nowhere/report.html"), &["nowhere/report.html", "folder does not exist"]);
        folder.refuses(&format!("{line} cross.strat"), &["already reads or writes"]);
        folder.refuses(&format!("{line} - --json"), &["two results would go to standard output"]);
    }
    folder.refuses("run cross.strat --data bars.csv --trades same --report same", &["already reads or writes"]);
    folder.refuses("sweep cross.strat --data bars.csv --out same --report same", &["already reads or writes"]);
    folder.refuses("verify cross.strat --data bars.csv --report report.html", &["--report"]);
    assert_eq!(folder.text("cross.strat"), CROSS);
    assert_eq!(folder.names(), ["bars.csv", "cross.strat"]);
}

#[test]
fn a_failure_leaves_the_earlier_report() {
    let folder = Folder::new();
    let earlier = page(&folder, "run cross.strat --data bars.csv");
    for command in COMMANDS {
        folder.refuses(&format!("{command} cross.strat --data bars.csv --from 2030 --report report.html"), &[]);
    }
    assert!(folder.text("report.html") == earlier);
    assert_eq!(folder.names(), ["bars.csv", "cross.strat", "report.html"]);
}

#[test]
fn it_can_go_to_standard_output() {
    let (page, summary) = Folder::new().exits(0, "sweep cross.strat --data bars.csv --report -");
    assert!(page.starts_with("<!doctype html>") && page.ends_with("</html>\n"));
    assert_eq!(data(&page)["kind"], "sweep");
    assert_has(&summary, &["Best 9 of 9"]);
}
