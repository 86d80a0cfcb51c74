//! Checkpoints and shards of every format version still resume and merge.

use std::fs;
use std::path::Path;

use crate::cli::folder::{Folder, assert_has};

const VERSIONS: [u32; 2] = [1, 2];
const SWEEP: &str = "sweep slow.strat --metrics trades,sharpe,profit_factor --top 2";
const SWEEPS: [(&str, &str); 3] =
    [("--data bars.csv", "rows.csv"), ("--data bars.csv", "rows.parquet"), ("--symbols a,b.csv =c.csv", "symbols.csv")];

fn stored(version: u32) -> Folder {
    let (folder, all) = (Folder::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/runs/formats"));
    let own = fs::read_dir(all.join(version.to_string())).unwrap().map(|entry| entry.unwrap().path());
    for path in own.chain(["slow.strat", "bars.csv"].map(|name| all.join(name))) {
        folder.write(path.file_name().unwrap().to_str().unwrap(), fs::read(&path).unwrap());
    }
    ["a,b.csv", "=c.csv"].iter().for_each(|name| folder.write(name, folder.bytes("bars.csv")));
    folder
}

#[test]
fn checkpoints_resume_to_the_bytes_of_an_unbroken_sweep() {
    for version in VERSIONS {
        let folder = stored(version);
        for (bars, out) in SWEEPS {
            let whole = folder.json(&format!("{SWEEP} {bars} --out whole-{out}"));
            let (result, notices) = folder.exits(0, &format!("{SWEEP} {bars} --out {out} --resume --json"));
            assert_has(&notices, &["resuming after"]);
            assert!(folder.bytes(out) == folder.bytes(&format!("whole-{out}")), "{out} of version {version}");
            assert_eq!(serde_json::from_str::<serde_json::Value>(&result).unwrap()["top"], whole["top"]);
        }
        assert!(folder.names().iter().all(|name| !name.contains(".stratc-")), "{:?}", folder.names());
    }
}

#[test]
fn rows_that_never_reached_the_disk_are_made_again() {
    for version in VERSIONS {
        let folder = stored(version);
        for ((bars, out), suffix) in SWEEPS.into_iter().zip(["partial", "rows", "partial"]) {
            let mut rows = folder.bytes(&format!("{out}.stratc-{suffix}"));
            rows[512..1024].fill(0);
            folder.write(&format!("{out}.stratc-{suffix}"), rows);
            folder.ok(&format!("{SWEEP} {bars} --out whole-{out}"));
            assert_has(&folder.exits(0, &format!("{SWEEP} {bars} --out {out} --resume")).1, &["have changed"]);
            assert!(folder.bytes(out) == folder.bytes(&format!("whole-{out}")), "{out} of version {version}");
        }
    }
}

#[test]
fn shards_merge_with_each_other_and_with_todays() {
    for version in VERSIONS {
        let (folder, sweep) = (stored(version), format!("{SWEEP} --symbols a,b.csv =c.csv --rank profit_factor"));
        folder.ok(&format!("{sweep} --shard 3/3 --out shard-3.csv"));
        let (merged, notices) = folder.exits(0, "merge shard-1.csv shard-2.parquet shard-3.csv --out -");
        assert_eq!(merged, folder.ok(&format!("{sweep} --out -")));
        assert_eq!(notices.contains("rank as undefined"), version == 1, "{notices}");
    }
}
