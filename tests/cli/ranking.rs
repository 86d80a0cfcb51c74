//! `--rank`, `--where`, `--top` and `--metrics`.

use serde_json::Value;

use super::folder::{Folder, assert_has, column};

const SWEEP: &str = "sweep cross.strat --data bars.csv";

fn top(result: &Value, pointer: &str) -> Vec<f64> {
    result["top"].as_array().unwrap().iter().map(|row| row.pointer(pointer).unwrap().as_f64().unwrap()).collect()
}

fn sorted(csv: &str, name: &str) -> Vec<f64> {
    let mut values: Vec<f64> = column(csv, name).iter().map(|cell| cell.parse().unwrap()).collect();
    values.sort_by(f64::total_cmp);
    values
}

#[test]
fn the_highest_wins_unless_lower_is_better() {
    let folder = Folder::new();
    let rows = folder.ok(&format!("{SWEEP} --out -"));
    let best_sharpes: Vec<_> = sorted(&rows, "sharpe").into_iter().rev().take(3).collect();
    assert_eq!(top(&folder.json(&format!("{SWEEP} --top 3")), "/metrics/sharpe"), best_sharpes);
    for rank in ["max_drawdown_pct", "-max_drawdown_pct"] {
        let result = folder.json(&format!("{SWEEP} --rank {rank}"));
        assert_eq!(top(&result, "/metrics/max_drawdown_pct"), sorted(&rows, "max_drawdown_pct"));
    }
    assert_has(&folder.ok(&format!("{SWEEP} --rank max_drawdown_pct")), &["lowest first"]);
}

#[test]
fn expressions_read_params_and_metrics_that_the_output_leaves_out() {
    let folder = Folder::new();
    let options = "--metrics trades --rank 'calmar - fees_paid / 100' --where 'slow == 10 and not ruined' --out o.csv";
    let result = folder.json(&format!("{SWEEP} {options}"));
    assert_eq!(top(&result, "/params/slow"), [10.0; 4]);
    let parts = top(&result, "/metrics/calmar").into_iter().zip(top(&result, "/metrics/fees_paid"));
    assert_eq!(top(&result, "/score"), parts.map(|(calmar, fees)| calmar - fees / 100.0).collect::<Vec<_>>());
    assert!(top(&result, "/score").is_sorted_by(|a, b| a >= b));
    let rows = folder.text("o.csv");
    assert_eq!((rows.lines().next(), rows.lines().count()), (Some("fast,slow,trades"), 10));
}

#[test]
fn the_default_rank_asks_for_no_other_metric() {
    let result = Folder::new().json(&format!("{SWEEP} --metrics trades,pnl_pct"));
    assert_eq!(result["rank"], "pnl_pct");
    assert_eq!(result["top"][0]["metrics"].as_object().unwrap().len(), 2);
}

#[test]
fn equal_rows_rank_in_grid_order_at_any_thread_count() {
    for threads in [1, 3] {
        let result = Folder::new().json(&format!("{SWEEP} --rank slow --top 5 --threads {threads}"));
        assert_eq!(top(&result, "/params/fast"), [2.0, 4.0, 6.0, 8.0, 2.0]);
    }
}

#[test]
fn wrong_expressions_are_explained() {
    let folder = Folder::new();
    folder.refuses(&format!("{SWEEP} --rank sharp"), &["--rank", "`sharpe`"]);
    folder.refuses(&format!("{SWEEP} --rank 'trades > 3'"), &["--where"]);
    folder.refuses(&format!("{SWEEP} --where trades"), &["takes a condition"]);
    assert_has(&folder.ok(&format!("{SWEEP} --where 'trades > 9999'")), &["0 rows where trades > 9999"]);
}

#[test]
fn a_metric_in_percent_is_not_compared_with_a_percentage() {
    let folder = Folder::new();
    for condition in ["win_rate_pct > 50%", "trades > 1 and 50% <= win_rate_pct"] {
        let line = format!("sweep cross.strat --data bars.csv --where '{condition}'");
        folder.refuses(&line, &["`win_rate_pct` is already in percent", "write `50`"]);
    }
    folder.write("x.strat", "param stop_pct = 1% in [1%, 3%]\nlong when new_session\nstop_loss stop_pct\n");
    let line = "sweep x.strat --data bars.csv --where 'stop_pct > 2% and win_rate_pct / 100 < 101%'";
    assert_eq!(folder.json(line)["ranked"], 1);
}

/// With k = 0 it only gains, with 1 it only loses, with 2 it does both, and with 3 it never trades.
fn with_a_flawless_row() -> Folder {
    let folder = Folder::new();
    let closes = [100, 110, 110, 109, 109, 130].iter().zip(1..).map(|(close, day)| format!("2024-01-0{day},{close}\n"));
    folder.write("bars.csv", format!("time,close\n{}", closes.collect::<String>()));
    let rules = "long when bar_index == 2 * k or k == 2 and bar_index == 2\nexit when bars_held >= 1\nfill close";
    folder.write("cross.strat", format!("param k = 0 in [3, 2, 1, 0]\n{rules}\n"));
    folder
}

#[test]
fn gains_with_no_loss_rank_and_filter_as_infinite() {
    let folder = with_a_flawless_row();
    let order = |options: &str| top(&folder.json(&format!("{SWEEP} {options}")), "/params/k");
    for rank in ["profit_factor", "sortino", "calmar", "'2 * calmar + trades'", "'log(1 + profit_factor)'"] {
        assert_eq!(order(&format!("--rank {rank}")), [0.0, 2.0, 1.0, 3.0], "{rank}");
    }
    assert_eq!(order("--rank 'min(profit_factor, 3)'"), [2.0, 0.0, 1.0, 3.0]);
    assert_eq!(order("--where 'profit_factor > 1e300 and sortino >= calmar and 1 / calmar == 0'"), [0.0]);
    folder.write("same.csv", folder.text("bars.csv"));
    let across = folder.json("sweep cross.strat --symbols bars.csv same.csv --rank calmar --across worst");
    assert_eq!(top(&across, "/params/k")[0], 0.0);

    let (rows, summary) = folder.exits(0, &format!("{SWEEP} --metrics profit_factor --out -"));
    assert_eq!([column(&rows, "profit_factor")[0], column(&rows, "profit_factor")[3]], ["", ""]);
    assert_has(&summary, &["1  0            inf"]);
}

#[test]
fn shards_keep_an_infinite_rank_in_their_empty_cells() {
    let (folder, sweep) = (with_a_flawless_row(), format!("{SWEEP} --metrics profit_factor"));
    folder.ok(&format!("{sweep} --shard 1/2 --out first.csv"));
    for format in ["csv", "parquet"] {
        folder.ok(&format!("{sweep} --shard 2/2 --out second.{format}"));
        folder.ok(&format!("{sweep} --out whole.{format}"));
        let merged = folder.json(&format!("merge first.csv second.{format} --out merged.{format}"));
        assert_eq!(top(&merged, "/params/k"), [0.0, 2.0, 1.0, 3.0]);
        assert!(folder.bytes(&format!("merged.{format}")) == folder.bytes(&format!("whole.{format}")));
    }
}

#[test]
fn with_no_score_there_is_no_winner() {
    let (folder, options) = (with_a_flawless_row(), "cross.strat --data bars.csv --set k=3,4");
    let summary = folder.ok(&format!("sweep {options}"));
    assert!(summary.contains("There is no winner: sharpe is undefined") && !summary.contains("Best"), "{summary}");
    assert_eq!(folder.json(&format!("sweep {options}"))["has_winner"], false);
    assert_eq!(folder.json(SWEEP)["has_winner"], true);
    let audit = folder.json(&format!("audit {options}"));
    assert!(audit["winner"].is_null() && audit["conclusion"].as_str().unwrap().contains("no winner"));
}

#[test]
fn an_infinitely_bad_score_still_beats_an_undefined_one() {
    let folder = with_a_flawless_row();
    folder.write("same.csv", folder.text("bars.csv"));
    for bars in ["--data bars.csv", "--symbols bars.csv same.csv"] {
        let line = format!("sweep cross.strat {bars} --set k=3,0 --rank=-profit_factor --top 1");
        let result = folder.json(&line);
        assert_eq!((&result["has_winner"], top(&result, "/params/k")), (&true.into(), vec![0.0]));
        assert_has(&folder.ok(&line), &["Best 1 of 2", "-inf"]);
    }
}

#[test]
fn the_summary_times_each_phase() {
    let summary = Folder::new().ok(&format!("{SWEEP} --backend jit"));
    assert_has(summary.lines().nth(1).unwrap(), &["on jit (", "compiling ", "checking "]);
    assert!(!Folder::new().ok(&format!("{SWEEP} --check 0")).contains("checking"));
    for command in ["sweep", "audit", "walk --train 20d --test 10d"] {
        let summary = Folder::new().ok(&format!("{command} cross.strat --data bars.csv --check all --report r.html"));
        assert_has(&summary, &["checking ", "reporting "]);
        assert_eq!(summary.contains("auditing "), command == "audit");
    }
}
