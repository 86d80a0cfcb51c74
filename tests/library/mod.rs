//! The Rust library, against the command line on the same job.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use stratc::{ErrorKind, ExitReason, Side, Strategy, Study};
use stratc_study::observer::Silent;
use stratc_study::strategy::{self, StrategyText};
use stratc_study::sweep::sweep;

use crate::cli::folder::{CROSS, Folder, assert_has, column, study_of};

const CHOICES: &str = "\
param average = sma in [sma, ema, wma]
param n = 5
param shorts = false
long when close > average(close, n)
exit when close < average(close, n)
short when shorts and close < average(close, 2 * n)
";

fn cross(folder: &Folder) -> Study {
    Study::from_file(folder.path("cross.strat")).data(folder.path("bars.csv"))
}

fn cells(table: &stratc::Table, name: &str) -> Vec<String> {
    table.iter().map(|row| row.text(name).unwrap_or_default()).collect()
}

#[track_caller]
fn assert_same_table(table: &stratc::Table, csv: &str) {
    assert_eq!(table.columns().collect::<Vec<_>>().join(","), csv.lines().next().unwrap());
    table.columns().for_each(|name| assert_eq!(cells(table, name), column(csv, name), "{name}"));
}

/// `StopLoss` as `stop_loss`.
fn snake_case(variant: impl std::fmt::Debug) -> String {
    let letter = |it: char| if it.is_uppercase() { format!("_{}", it.to_lowercase()) } else { it.into() };
    format!("{variant:?}").chars().map(letter).collect::<String>().split_off(1)
}

#[test]
fn a_compiled_strategy_gives_a_fresh_one_s_trades_under_any_values() {
    let (folder, strategy) = (Folder::new(), Strategy::from_source(CHOICES).unwrap());
    let mut seen = Vec::new();
    for (average, n, shorts) in [("sma", 5, false), ("sma", 9, false), ("ema", 9, false), ("wma", 9, true)] {
        let trades = |study: Study| {
            let study = study.set("average", average).set("n", n).set("shorts", shorts).option("check", 0);
            study.data(folder.path("bars.csv")).run().unwrap().trade_list().to_vec()
        };
        let expected = trades(Study::from_source(CHOICES).option("backend", "interp"));
        assert_eq!(trades(strategy.study()), expected);
        assert!(!seen.contains(&expected));
        seen.push(expected);
    }
}

#[test]
fn native_code_is_compiled_once() {
    let folder = Folder::new();
    let study =
        |set: &str| study_of(&serde_json::json!({"source": CHOICES, "data": folder.path("bars.csv"), "set": set}));
    let compiled = Arc::new(
        strategy::Strategy::load(&study_of(&serde_json::json!({"source": CHOICES})).unwrap().strategy).unwrap(),
    );
    let compiles = |set: &str| {
        let mut study = study(set).unwrap();
        study.strategy.text = Some(StrategyText::Compiled(compiled.clone()));
        sweep(&study, &Silent).unwrap().effort.compile_seconds > 0.0
    };
    let sets = ["n=5", "n=5", "n=6..9", "average=ema", "average=ema", "n=7"];
    assert_eq!(sets.map(compiles), [true, false, false, true, false, false]);
}

#[test]
fn a_compiled_strategy_needs_its_file_no_more_and_serves_many_threads() {
    let folder = Folder::new();
    let expected = folder.ok("sweep cross.strat --data bars.csv --out -");
    let strategy = Strategy::from_file(folder.path("cross.strat")).unwrap();
    assert!(strategy.name().ends_with("cross.strat") && strategy.params().eq(["fast", "slow"]));
    folder.write("cross.strat", "no strategy");
    let study = strategy.study().data(folder.path("bars.csv"));
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_same_table(study.sweep().unwrap().rows(), &expected));
        }
    });
    let overwriting = study.option("out", folder.path("cross.strat").display()).sweep().unwrap_err();
    assert_eq!((overwriting.kind(), folder.text("cross.strat")), (ErrorKind::Input, "no strategy".into()));
}

#[test]
fn mistakes_name_their_place_and_cause() {
    let strategy = Strategy::from_source(CROSS).unwrap();
    for (error, expected) in [
        (Strategy::from_source("long when clsoe > 0").unwrap_err(), ["<strategy>:1:11", "did you mean `close`?"]),
        (Strategy::from_file("missing.strat").unwrap_err(), ["cannot read", "missing.strat"]),
        (Strategy::from_file("study.yaml").unwrap_err(), ["study.yaml is a study", "`Study::from_file`"]),
        (strategy.study().set("fats", 3).run().unwrap_err(), ["fats=3", "did you mean `fast`?"]),
        (strategy.study().option("rnak", "calmar").audit().unwrap_err(), ["`rnak`", "did you mean `rank`?"]),
        (strategy.study().option("top", -1).sweep().unwrap_err(), ["`top` cannot have", "whole number"]),
        (strategy.study().option("out", "").sweep().unwrap_err(), ["`out` cannot have", "name of a file"]),
        (strategy.study().walk().unwrap_err(), ["train", "test"]),
    ] {
        assert_eq!(error.kind(), ErrorKind::Input);
        assert_has(&error.to_string(), &expected);
    }
}

#[test]
fn typed_trades_and_metrics_are_those_of_the_tables() {
    let folder = Folder::new();
    folder.write("cross.strat", format!("{CROSS}stop_loss 1%\ntake_profit 2%\n"));
    let run = cross(&folder).run().unwrap();
    assert_same_table(run.trades(), &folder.ok("run cross.strat --data bars.csv --trades -"));
    assert_eq!(run.trade_list().len(), run.trades().len());
    for (trade, row) in run.trade_list().iter().zip(run.trades().iter()) {
        let exit = trade.exit.as_ref();
        let entry = [trade.entry_time as f64, trade.entry_price, trade.quantity].map(Some);
        assert_eq!(entry, ["entry_time", "entry_price", "quantity"].map(|name| row.number(name)));
        let figures = exit.map_or([None; 4], |it| [Some(it.time as f64), Some(it.price), Some(it.pnl), it.return_pct]);
        assert_eq!(figures, ["exit_time", "exit_price", "pnl", "return_pct"].map(|name| row.number(name)));
        assert_eq!(Some(snake_case(trade.side)), row.text("side"));
        assert_eq!(Some(exit.map_or("open".into(), |it| snake_case(it.reason))), row.text("reason"));
    }
    let exits = || run.trade_list().iter().filter_map(|trade| Some((trade.side, trade.exit.as_ref()?.reason)));
    assert!(exits().any(|it| it == (Side::Short, ExitReason::StopLoss)));
    assert!(exits().any(|it| it == (Side::Long, ExitReason::TakeProfit)));
    let metrics = run.performance();
    assert_eq!((metrics.trades, metrics.sharpe), (exits().count() as u64, run.metrics().number("sharpe")));
}

#[test]
fn an_open_trade_has_no_exit_and_leaves_some_metrics_undefined() {
    let run = Study::from_source("long when true\nfill close").bars([0, 60_000], [("close", [100.0, 125.0])]).run();
    let (run, [trade]) = (run.as_ref().unwrap(), run.as_ref().unwrap().trade_list()) else { panic!("one trade") };
    assert_eq!((trade.entry_time, trade.entry_price, &trade.exit), (0, 100.0, &None));
    let metrics = run.performance();
    assert_eq!((metrics.trades, metrics.return_pct, metrics.win_rate_pct), (0, Some(25.0), None));
}

#[test]
fn a_walk_gives_the_command_line_s_folds_and_equity() {
    let folder = Folder::new();
    let flags = "--train 30d --test 15d --folds-out folds.csv --equity equity.csv";
    let printed = folder.json(&format!("walk cross.strat --data bars.csv {flags}"));
    let walk = cross(&folder).option("train", "30d").option("test", "15d").walk().unwrap();
    assert_same_table(walk.folds(), &folder.text("folds.csv"));
    assert_same_table(walk.equity(), &folder.text("equity.csv"));
    let metrics = &printed["out_of_sample"]["metrics"];
    assert_eq!(walk.performance().return_pct, metrics["return_pct"].as_f64());
    assert_eq!(Some(walk.trade_list().len() as u64), metrics["trades"].as_u64());
    assert_has(&walk.notices().concat(), &["checked:"]);
}

#[test]
fn an_audit_gives_the_command_line_s_verdict() {
    let folder = Folder::new();
    let printed = folder.json("audit cross.strat --data bars.csv --out rows.csv");
    let audit = cross(&folder).audit().unwrap();
    assert_eq!(printed["verdict"], snake_case(audit.verdict()));
    assert_eq!(printed["conclusion"], audit.conclusion());
    let finding =
        |it: &stratc::Finding| serde_json::json!({"check": it.check, "grade": snake_case(it.grade), "text": it.text});
    assert_eq!(printed["findings"], audit.findings().iter().map(finding).collect::<serde_json::Value>());
    assert_same_table(audit.sweep().rows(), &folder.text("rows.csv"));
}

#[test]
fn progress_rises_to_the_number_of_combinations() {
    let (folder, seen) = (Folder::new(), Arc::new(Mutex::new(Vec::new())));
    let list = seen.clone();
    cross(&folder).on_progress(move |progress| list.lock().unwrap().push(progress)).sweep().unwrap();
    let seen = seen.lock().unwrap();
    let sweeping: Vec<_> = seen.iter().filter(|it| it.stage == "sweeping").map(|it| (it.done, it.total)).collect();
    assert!(sweeping.is_sorted());
    assert_eq!(sweeping.last(), Some(&(9, 9)));
}

#[test]
fn every_job_can_be_cancelled_and_started_again() {
    let (folder, flag) = (Folder::new(), Arc::new(AtomicBool::new(true)));
    let study = cross(&folder).option("train", "30d").option("test", "15d").cancel_on(flag.clone());
    let kinds = || [study.run().err(), study.sweep().err(), study.walk().err(), study.audit().err()];
    assert_eq!(kinds().map(|error| error.map(|it| it.kind())), [Some(ErrorKind::Cancelled); 4]);
    flag.store(false, Ordering::Relaxed);
    assert!(kinds().iter().all(Option::is_none));
}

#[test]
fn a_sweep_that_is_cancelled_midway_writes_no_output() {
    let (folder, flag) = (Folder::new(), Arc::new(AtomicBool::new(false)));
    let study = cross(&folder).set("slow", "10..3000").option("out", folder.path("rows.csv").display());
    let study = study.cancel_on(flag.clone());
    let study = study.on_progress(move |it| flag.store(it.stage == "sweeping" && it.done > 0, Ordering::Relaxed));
    assert_eq!(study.sweep().unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(!folder.path("rows.csv").exists());
}

/// Losing one of these traits would break a caller's build.
const _: () = {
    const fn is_shareable<T: Clone + Send + Sync + std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    is_shareable::<(Study, Strategy, stratc::Run, stratc::Sweep, stratc::Walk, stratc::Audit, stratc::Error)>();
};
