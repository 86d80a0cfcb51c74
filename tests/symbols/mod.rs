//! `sweep --symbols`.

use std::cell::Cell;

use serde_json::{Value, json};
use stratc_study::observer::Silent;
use stratc_study::sweep::sweep;

use crate::cli::folder::{Folder, assert_has, column, random_walk};
use crate::search::{StopAfter, study};

const NAMES: [&str; 3] = ["aaa", "BRK.B", "ccc"];
const SWEEP: &str = "sweep cross.strat --symbols aaa.csv BRK.B.csv ccc.csv";

fn folder() -> Folder {
    let folder = Folder::new();
    (1..).zip(NAMES).for_each(|(it, name)| folder.write(&format!("{name}.csv"), random_walk(200 + 40 * it, it as u64)));
    folder
}

#[test]
fn the_output_has_each_symbols_own_rows() {
    let folder = folder();
    let all = folder.ok(&format!("{SWEEP} --out - --check all"));
    assert!(all.starts_with("fast,slow,symbol,trades,"));
    assert_eq!(column(&all, "symbol"), NAMES.repeat(9));
    for name in NAMES {
        let own = all.lines().filter(|line| line.contains(name)).map(|line| line.replace(&format!("{name},"), ""));
        let alone = folder.ok(&format!("sweep cross.strat --data {name}.csv --out -"));
        assert_eq!(own.collect::<Vec<_>>(), alone.lines().skip(1).collect::<Vec<_>>());
    }
}

#[test]
fn rows_rank_by_the_median_or_worst_of_the_symbols_scores() {
    let folder = folder();
    for (rank, lowest_first) in [("sharpe", false), ("max_drawdown_pct", true), ("'return_pct - trades'", false)] {
        let alone = NAMES.map(|name| folder.json(&format!("sweep cross.strat --data {name}.csv --rank {rank}")));
        for (across, place) in [("median", 1), ("worst", if lowest_first { 2 } else { 0 })] {
            let found = folder.json(&format!("{SWEEP} --rank {rank} --across {across}"));
            let top = found["top"].as_array().unwrap();
            for row in top {
                let is_same = |it: &&Value| it["params"] == row["params"];
                let own = alone.each_ref().map(|it| it["top"].as_array().unwrap().iter().find(is_same).unwrap());
                let mut scores = own.map(|it| it["score"].as_f64().unwrap());
                scores.sort_by(f64::total_cmp);
                assert_eq!(row["score"], scores[place], "{rank} {across}");
                assert_eq!(NAMES.map(|name| &row["symbols"][name]), own.map(|it| &it["metrics"]));
            }
            let merits = top.iter().map(|row| row["score"].as_f64().unwrap() * if lowest_first { 1.0 } else { -1.0 });
            assert!(top.len() == 9 && merits.is_sorted(), "{rank} {across}");
            assert_eq!(found["trades"], alone.iter().map(|it| it["trades"].as_u64().unwrap()).sum::<u64>());
            assert_eq!(found["symbols"][1]["buy_and_hold"], alone[1]["buy_and_hold"]);
        }
    }
}

#[test]
fn where_under_worst_holds_on_every_symbol() {
    let folder = folder();
    let csv = folder.ok(&format!("{SWEEP} --out -"));
    let trades: Vec<u64> = column(&csv, "trades").iter().map(|cell| cell.parse().unwrap()).collect();
    let expected = trades.chunks(3).filter(|each| each.iter().all(|&trades| trades >= 35)).count();
    assert!((1..9).contains(&expected), "{trades:?}");
    assert_eq!(folder.json(&format!("{SWEEP} --across worst --where 'trades >= 35'"))["ranked"], expected);
}

#[test]
fn the_summary_and_the_report_name_the_symbols() {
    let folder = folder();
    let summary = folder.ok(&format!("{SWEEP} --report page.html"));
    assert_has(&summary, &["3 symbols, 840 bars in all", "by the symbols' median sharpe", "each symbol:", "\nBRK.B "]);
    assert_has(&folder.text("page.html"), &[r#""symbols":{"count":3,"rows":[{"name":"aaa""#, r#""name":"BRK.B""#]);
}

#[test]
fn names_are_those_of_the_files_or_else_their_paths() {
    let folder = folder();
    folder.write("x/bars.csv", random_walk(50, 9));
    let names = |files: &str| {
        column(&folder.ok(&format!("sweep cross.strat --symbols {files} --out -")), "symbol")[..2].join(" ")
    };
    assert_eq!([names("bars.csv x/bars.csv"), names("x/bars.csv aaa.csv")], ["bars.csv x/bars.csv", "bars aaa"]);
}

#[test]
fn shards_merge_to_the_same_rows_and_ranking() {
    let folder = folder();
    let whole = folder.json(&format!("{SWEEP} --across worst --out whole.csv"));
    for (shard, file) in [(1, "1.csv"), (2, "2.parquet")] {
        folder.ok(&format!("{SWEEP} --across worst --shard {shard}/2 --out {file}"));
    }
    let merged = folder.json("merge 1.csv 2.parquet --out merged.csv");
    assert_eq!(folder.text("merged.csv"), folder.text("whole.csv"));
    assert_eq!([&merged["top"], &merged["combinations"]], [&whole["top"], &json!(9)]);
    folder.write("ccc.csv", random_walk(320, 8));
    folder.ok(&format!("{SWEEP} --across worst --shard 1/2 --out 1.csv"));
    folder.refuses("merge 1.csv 2.parquet", &["other data"]);
}

#[test]
fn a_search_over_symbols_resumes_to_the_same_rows() {
    let folder = folder();
    let options = |out: &str, resume: bool| {
        let options = json!({
            "strategy": "cross.strat", "symbols": ["aaa.csv", "ccc.csv"], "params": {"slow": "5..60"},
            "search": "tpe", "budget": 30, "out": out, "resume": resume,
        });
        study(&folder, options)
    };
    let whole = sweep(&options("whole.csv", false), &Silent).unwrap();
    assert!(sweep(&options("out.csv", false), &StopAfter(33, Cell::new(false))).unwrap().resumable);
    let resumed = sweep(&options("out.csv", true), &Silent).unwrap();
    assert_eq!((folder.text("out.csv"), folder.text("out.csv").lines().count()), (folder.text("whole.csv"), 61));
    assert_eq!(json!(resumed.to_json())["top"], json!(whole.to_json())["top"]);
}

#[test]
fn typed_symbols_replace_a_studys_data() {
    let folder = folder();
    folder.write("study.yaml", "strategy: cross.strat\ndata: bars.csv\n");
    assert_eq!(folder.json("sweep study.yaml --symbols ccc.csv")["symbols"][0]["bars"]["count"], 320);
}

#[test]
fn a_fault_names_its_symbol_and_nothing_is_written() {
    let folder = folder();
    folder.write("named.strat", "param symbol = 1\nlong when close > symbol\n");
    folder.refuses(&format!("{SWEEP} lost.csv --out out.csv"), &["lost.csv"]);
    folder.refuses(&format!("{SWEEP} --from 2025"), &["no bar lies", "aaa.csv"]);
    folder.refuses(&format!("{SWEEP} ./aaa.csv"), &["twice"]);
    folder.refuses(&format!("{SWEEP} -"), &["standard input"]);
    folder.refuses(&format!("{SWEEP} --data bars.csv"), &["both `--data` and `--symbols`"]);
    folder.refuses(&format!("{SWEEP} --out ccc.csv"), &["ccc.csv"]);
    folder.refuses("sweep cross.strat --data bars.csv --across worst", &["--symbols"]);
    folder.refuses("sweep named.strat --symbols aaa.csv", &["rename the param"]);
    assert!(!folder.path("out.csv").exists());
}

#[test]
fn a_symbol_with_no_bar_in_the_period_is_passed_over() {
    let folder = folder();
    let sweep =
        |files: &str| folder.exits(0, &format!("sweep cross.strat --symbols {files} --from 2024-03-05 --out -"));
    for files in ["aaa.csv BRK.B.csv ccc.csv", "BRK.B.csv aaa.csv ccc.csv"] {
        let (rows, notices) = sweep(files);
        assert_eq!(rows, sweep("BRK.B.csv ccc.csv").0);
        assert_has(&notices, &["passed over", ": aaa\n", "2 symbols"]);
    }
}

#[cfg(unix)]
#[test]
fn names_stay_text_and_stay_apart() {
    let (folder, names) = (folder(), ["=1+1", "a,b", "a\"b", "a_b", "a\tb", "@ES"]);
    let sweep = |flags: &str| {
        let mut command = folder.command(&format!("sweep cross.strat --set slow=10 --set fast=2,4 {flags} --symbols"));
        crate::cli::folder::texts(&command.args(names.map(|name| format!("{name}.csv"))).output().unwrap()).0
    };
    names.iter().for_each(|name| folder.write(&format!("{name}.csv"), folder.text("aaa.csv")));
    let rows = sweep("--metrics ruined --out -");
    let cells: Vec<_> =
        rows.lines().skip(1).take(6).map(|line| &line["2,10,".len()..line.len() - ",false".len()]).collect();
    assert_eq!(cells, ["'=1+1.csv", "\"a,b.csv\"", "\"a\"\"b.csv\"", "a_b.csv", "a_b.csv_", "'@ES.csv"]);
    assert_has(&sweep("--json"), &["\"symbol\": \"=1+1.csv\"", "\"symbol\": \"a,b.csv\""]);
    sweep("--metrics ruined --shard 1/2 --out 1.csv");
    sweep("--metrics ruined --shard 2/2 --out 2.parquet");
    assert_eq!(folder.ok("merge 1.csv 2.parquet --out -"), rows);
}

#[test]
fn a_name_is_not_confused_with_the_escaped_form_of_another() {
    let folder = Folder::new();
    ["=x.csv", "'=x.csv"].iter().for_each(|name| folder.write(name, folder.bytes("bars.csv")));
    folder.write("study.yaml", "strategy: cross.strat\nsymbols: [\"=x.csv\", \"'=x.csv\"]\n");
    let rows = folder.ok("sweep study.yaml --out -");
    assert_eq!(column(&rows, "symbol")[..2], ["'=x", "''=x"]);
    folder.ok("sweep study.yaml --shard 1/1 --out shard.csv");
    assert_eq!(folder.ok("merge shard.csv --out -"), rows);
}
