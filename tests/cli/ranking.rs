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
