//! `--shard` and `merge`.

use crate::cli::folder::{CROSS, Folder, random_walk};

const SWEEP: &str = "sweep cross.strat --data bars.csv --where 'fast > 2'";

#[test]
fn merged_shards_are_the_unsharded_file_and_ranking() {
    let folder = Folder::new();
    let params = "param f = sma in [sma, ema]\nparam tf = 1d in [12h, 1d]\nparam on = true in [true, false]\n";
    folder.write("cross.strat", format!("{params}{CROSS}exit when on and close < closed(tf, f(close, 3))\n"));
    let whole = folder.json(&format!("{SWEEP} --out whole.csv"));
    folder.ok(&format!("{SWEEP} --out whole.parquet"));
    for (shard, name) in [(1, "a.csv"), (2, "b.parquet"), (3, "c.csv")] {
        folder.ok(&format!("{SWEEP} --shard {shard}/3 --out {name}"));
    }
    for format in ["csv", "parquet"] {
        let merged = folder.json(&format!("merge c.csv a.csv b.parquet --out merged.{format}"));
        assert!(folder.bytes(&format!("merged.{format}")) == folder.bytes(&format!("whole.{format}")), "{format}");
        assert_eq!([&merged["top"], &merged["ranked"]], [&whole["top"], &whole["ranked"]]);
    }
}

#[test]
fn there_may_be_more_shards_than_rows() {
    let folder = Folder::new();
    let sweep = format!("{SWEEP} --set fast=4 --set slow=5");
    folder.ok(&format!("{sweep} --shard 1/2 --out 1.csv"));
    folder.ok(&format!("{sweep} --shard 2/2 --out 2.csv"));
    assert_eq!(folder.ok("merge 1.csv 2.csv --out -"), folder.ok(&format!("{sweep} --out -")));
}

#[test]
fn merge_refuses_anything_but_each_shard_once() {
    let folder = Folder::new();
    folder.write("other.csv", random_walk(300, 2));
    folder.write("other.strat", CROSS.replace("0.1%", "0.2%"));
    folder.ok(&format!("{SWEEP} --shard 1/2 --out 1.csv"));
    folder.refuses("merge 1.csv --out all.csv", &["shard 2/2 is missing"]);
    folder.refuses("merge 1.csv ./1.csv --out all.csv", &["shard 1/2 is repeated"]);
    folder.refuses("merge 1.csv bars.csv --out all.csv", &["bars.csv", "not a shard"]);
    folder.refuses("merge 1.csv --out 1.csv", &["already reads"]);
    folder.refuses(&format!("{SWEEP} --shard 0/2 --out 0.csv"), &["from 1/16"]);
    folder.refuses(&format!("{SWEEP} --shard 1/2"), &["needs `--out`"]);
    for (sweep, cause) in [
        ("other.strat --data bars.csv --shard 2/2", "another strategy"),
        ("cross.strat --data other.csv --shard 2/2", "other data"),
        ("cross.strat --data bars.csv --shard 2/2 --set slow=[5,7,11]", "another grid"),
        ("cross.strat --data bars.csv --shard 2/2 --from 2024-02-01", "--from"),
        ("cross.strat --data bars.csv --shard 2/2 --metrics trades", "--metrics"),
        ("cross.strat --data bars.csv --shard 2/3", "number of shards"),
    ] {
        folder.ok(&format!("sweep {sweep} --out 2.csv"));
        folder.refuses("merge 1.csv 2.csv --out all.csv", &["2.csv", cause]);
    }

    folder.ok(&format!("{SWEEP} --shard 2/2 --out 2.csv"));
    let shard = folder.text("2.csv");
    for (changed, cause) in [
        (shard.replace("\"version\":2", "\"version\":3").as_str(), "version 3"),
        (&shard[..shard.len() - 9], "cut short"),
        (&shard[..=shard.trim_end().rfind('\n').unwrap()], "4 rows"),
    ] {
        folder.write("2.csv", changed);
        folder.refuses("merge 1.csv 2.csv --out all.csv", &["2.csv", cause]);
    }
    assert!(!folder.names().iter().any(|name| name.starts_with("all")));
}
