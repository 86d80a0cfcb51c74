//! The GPU on the command line.

use super::device;
use crate::cli::folder::{Folder, assert_has, texts};

const SWEEP: &str = "sweep cross.strat --data bars.csv";

#[test]
fn a_sweep_gives_the_same_rows_and_says_what_ran_where() {
    let Some(device) = device() else { return };
    let folder = Folder::new();
    folder.write("cross.strat", folder.text("cross.strat") + "exit when close < ema(close, 30)\n");
    let (rows, notices) = folder.exits(0, &format!("{SWEEP} --backend gpu --threads 1 --out -"));
    assert_eq!(rows, folder.ok(&format!("{SWEEP} --backend jit --out -")));
    let placement = ["9 comparisons on the GPU", "1 comparison on the CPU, with a recursive series"];
    assert_has(&notices, &[&device.adapter.name, placement[0], placement[1]]);
    assert_eq!(notices.contains("a software adapter"), device.adapter.is_software());
    assert_has(&folder.ok("explain cross.strat"), &placement);
    assert_has(&folder.exits(0, "run cross.strat --data bars.csv --backend gpu").1, &["1 comparison on the GPU"]);
}

#[test]
fn devices_are_listed_and_picked_by_number() {
    let Some(device) = device() else { return };
    let folder = Folder::new();
    assert_has(&folder.ok("devices"), &[&device.adapter.name, device.adapter.kind]);
    assert_eq!(folder.json("devices")["devices"][0]["name"], device.adapter.name);
    assert_eq!(folder.json(&format!("{SWEEP} --device 0"))["backend"], "gpu");
    assert_eq!(folder.json(SWEEP)["backend"], "jit");
    folder.refuses(&format!("{SWEEP} --device 99"), &["no device 99", "stratc devices"]);
    folder.refuses("verify cross.strat --data bars.csv --backends gpu --device 99", &["no device 99"]);

    let result = folder.json("verify cross.strat --data bars.csv --device 0");
    let names: Vec<_> =
        result["backends"].as_array().unwrap().iter().map(|it| it["backend"].as_str().unwrap()).collect();
    assert_eq!(names, ["interp", "jit", "gpu"]);
    assert!(result["agree"] == true && result["backends"][2]["compared"] == 9 * 300);
}

#[test]
fn verify_shows_what_plain_f32_would_do() {
    let folder = Folder::new();
    let shifted = |level: i64| {
        let bars = crate::cli::folder::random_walk(300, 1);
        let raised = bars.lines().skip(1).map(|line| {
            let cells: Vec<&str> = line.split(',').collect();
            format!("{},{}\n", cells[0], level + cells[4].parse::<i64>().unwrap())
        });
        folder.write("raised.csv", format!("time,close\n{}", raised.collect::<String>()));
        let result = folder.json("verify mixed.strat --data raised.csv --backends jit --uncertified");
        assert!(result["agree"] == true && result["backends"][1]["trades"].as_u64() > Some(20));
        result["uncertified"]["shifted"].as_u64().unwrap()
    };
    let rules = "long when wma(close, 5) > ema(close, 9)\nshort when forming(1d, ema(close, 3)) < closed(1d, bb_lower(close, 4, 0.3))\n\
                 exit when forming(1d, zscore(close, 5)) > 1 or close > highest(close, 9)[1]";
    folder.write("mixed.strat", rules);
    assert_eq!(shifted(0), 0);
    assert!(shifted(1_000_000_000) > 0);
    assert_has(
        &folder.ok("verify mixed.strat --data raised.csv --backends jit --uncertified"),
        &["Plain f32", "would shift"],
    );
}

/// Only Vulkan can be hidden, and elsewhere there are other interfaces.
#[test]
#[cfg(target_os = "linux")]
fn all_else_runs_with_no_driver() {
    let folder = Folder::new();
    let run = |line: &str| {
        let none = folder.path("none.json");
        let output =
            folder.command(line).env("VK_ICD_FILENAMES", &none).env("VK_DRIVER_FILES", &none).output().unwrap();
        (output.status.code().unwrap(), texts(&output))
    };
    for line in [SWEEP, "verify cross.strat --data bars.csv", "explain cross.strat --emit wgsl", "devices"] {
        assert_eq!(run(line).0, 0, "{line}");
    }
    assert_has(&run("devices").1.0, &["No GPU adapter"]);
    let (status, (_, errors)) = run(&format!("{SWEEP} --backend gpu"));
    assert_eq!(status, 1);
    assert_has(&errors, &["no GPU adapter was found", "--backend jit"]);
}
