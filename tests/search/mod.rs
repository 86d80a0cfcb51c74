//! `sweep --search`.

use std::cell::Cell;
use std::collections::HashSet;

use serde_json::{Value, json};
use stratc_study::observer::{Observer, Progress, Silent};
use stratc_study::options::{Settings, Study};
use stratc_study::sweep::sweep;

use crate::cli::folder::{Folder, assert_has, column, random_walk};

const METHODS: [&str; 4] = ["random", "sobol", "tpe", "descent"];
/// Makes no trade, so that a test of where a search goes costs little. `rank` then reads the params.
const IDLE: &str = "long when close < 0\n";
const WIDE: &str = "cross.strat --data bars.csv --set fast=2..30 --set slow=5..60";

pub fn study(folder: &Folder, options: Value) -> Study {
    folder.write("study.json", options.to_string());
    Settings::from_file(&folder.path("study.json")).unwrap().into_study().unwrap()
}

/// Interrupts a sweep once it has done so much.
pub struct StopAfter(pub u64, pub Cell<bool>);

impl Observer for StopAfter {
    fn progress(&self, progress: Progress) {
        self.1.set(self.1.get() || progress.stage == "sweeping" && progress.done >= self.0);
    }

    fn interrupted(&self) -> bool {
        self.1.get()
    }
}

/// The params of each row that was tried, and the best score.
fn tried(params: &str, method: &str, budget: u64, seed: u64, rank: &str) -> (Vec<Vec<f64>>, f64) {
    let folder = Folder::new();
    folder.write("few.csv", random_walk(5, 1));
    let options = json!({
        "source": format!("{params}\n{IDLE}"), "data": "few.csv", "metrics": "trades", "rank": rank, "check": 0,
        "backend": "interp", "search": method, "budget": budget, "seed": seed,
    });
    let mut study = study(&folder, options);
    study.sweep.keep_rows = true;
    let sweep = sweep(&study, &Silent).unwrap();
    let rows: Vec<_> = sweep.rows.chunks(sweep.columns.len()).map(|row| row[..row.len() - 1].to_vec()).collect();
    let distinct: HashSet<_> = rows.iter().map(|row| format!("{row:?}")).collect();
    assert_eq!([distinct.len() as u64, sweep.combinations], [sweep.done; 2], "{method}");
    (rows, sweep.ranking.scores[0])
}

fn params(names: &str, values: &str) -> String {
    names.chars().map(|name| format!("param {name} = 1 in {values}\n")).collect()
}

#[test]
fn rows_are_those_of_the_full_sweep_and_the_best_is_checked() {
    let folder = Folder::new();
    let whole = folder.ok(&format!("sweep {WIDE} --out -"));
    for method in METHODS {
        let (csv, told) = folder.exits(0, &format!("sweep {WIDE} --search {method} --budget 50 --out -"));
        assert_eq!(csv.lines().collect::<HashSet<_>>().len(), 51, "{method}");
        assert!(csv.lines().all(|line| whole.lines().any(|known| known == line)), "{method}");
        assert_has(&told, &[&format!("{method} search of 1,624 points with seed 0: 50 combinations"), "checked: the"]);
    }
}

#[test]
fn a_seed_repeats_on_any_threads_and_backend() {
    let folder = Folder::new();
    for method in METHODS {
        let points = |options: &str| {
            let csv = folder.ok(&format!("sweep {WIDE} --search {method} --budget 40 --check 0 --out - {options}"));
            format!("{:?}", ["fast", "slow"].map(|name| column(&csv, name)))
        };
        let first = points("--seed 7 --threads 1");
        assert_eq!(points("--seed 7 --threads 3 --backend interp"), first, "{method}");
        assert_ne!(points("--seed 8"), first, "{method}");
    }
}

#[test]
fn a_budget_past_the_grid_gives_the_full_sweeps_ranking() {
    let folder = Folder::new();
    // Many rows tie on this, and grid order settles them.
    let line = "sweep cross.strat --data bars.csv --set 'fast=[8, 2, 6, 4]' --rank 'floor(trades / 30)'";
    let whole = folder.json(line);
    for method in METHODS {
        let (out, told) = folder.exits(0, &format!("{line} --search {method} --budget 11 --json"));
        let found: Value = serde_json::from_str(&out).unwrap();
        assert_eq!([&found["top"], &found["combinations"]], [&whole["top"], &json!(9)], "{method}");
        assert_eq!(found["search"], json!({"method": method, "budget": 11, "seed": 0, "points": 12}));
        assert_has(&told, &["only 9 combinations"]);
    }
}

#[test]
fn a_grid_past_any_count_is_searched() {
    for method in METHODS {
        assert_eq!(tried(&params("abcdefghijklmn", "1..1000"), method, 60, 1, "a").0.len(), 60);
    }
}

#[test]
fn require_is_met_where_chance_would_never_meet_it() {
    // One point in a trillion.
    let rare = params("abcde", "1..1000") + "require b == a + 1 and c == b + 1\nrequire d == c + 1 and e == 2 * a";
    for method in METHODS {
        let (rows, _) = tried(&rare, method, 8, 1, "a");
        assert_eq!(rows.len(), 8);
        assert!(rows.iter().all(|it| it[1..] == [it[0] + 1.0, it[0] + 2.0, it[0] + 3.0, 2.0 * it[0]]), "{rows:?}");
    }
}

#[test]
fn the_few_points_of_a_vast_grid_are_all_found() {
    let few = params("abcdef", "1..100") + "require a > b and b > c and c > d and d > e and e > f and a <= 7";
    for method in METHODS {
        assert_eq!(tried(&few, method, 1000, 1, "a").0.len(), 7, "{method}");
    }
}

#[test]
fn sobol_takes_each_stratum_once() {
    let (rows, _) = tried(&params("abc", "1..64"), "sobol", 64, 3, "a");
    for param in 0..3 {
        assert_eq!(rows.iter().map(|row| row[param] as u64).collect::<HashSet<_>>().len(), 64);
    }
}

#[test]
fn those_that_learn_climb_a_hill_that_chance_misses() {
    // Values are listed out of order, and neighbours are still those of near values.
    let listed: Vec<_> = (0..101).map(|index| (index * 37 % 101).to_string()).collect();
    let grid = params("abcd", &format!("[{}]", listed.join(", ")));
    let distance = |method| {
        let rank = "-sqrt(pow(a - 20, 2) + pow(b - 75, 2) + pow(c - 50, 2) + pow(d - 90, 2))";
        (1..=3).map(|seed| -tried(&grid, method, 400, seed, rank).1).sum::<f64>() / 3.0
    };
    let [random, _, tpe, descent] = METHODS.map(distance);
    assert!(tpe < random / 3.0 && descent < random / 3.0, "{random} {tpe} {descent}");
}

#[test]
fn where_and_the_direction_of_the_rank_steer_a_search() {
    let folder = Folder::new();
    folder.write("line.strat", params("a", "1..1000") + IDLE);
    let best = folder.json("sweep line.strat --data bars.csv --search descent --budget 60 --rank a --where 'a < 400'");
    assert_eq!(best["top"][0]["params"]["a"], 399);
}

#[test]
fn an_interrupted_search_resumes_to_the_same_rows() {
    for method in METHODS {
        let folder = Folder::new();
        let options = |out: &str, seed: u64, resume: bool| {
            let options = json!({
                "strategy": "cross.strat", "data": "bars.csv", "params": {"fast": "2..30", "slow": "5..60"},
                "search": method, "budget": 60, "seed": seed, "out": out, "resume": resume, "threads": 2,
            });
            study(&folder, options)
        };
        let whole = sweep(&options("whole.csv", 1, false), &Silent).unwrap();
        let broken = sweep(&options("out.csv", 1, false), &StopAfter(49, Cell::new(false))).unwrap();
        assert!(broken.partial && broken.resumable && !folder.path("out.csv").exists(), "{method}");
        assert_has(&sweep(&options("out.csv", 2, true), &Silent).err().unwrap().to_string(), &["cannot resume"]);
        let resumed = sweep(&options("out.csv", 1, true), &Silent).unwrap();
        assert_eq!(folder.text("out.csv"), folder.text("whole.csv"), "{method}");
        assert_eq!(json!(resumed.to_json())["top"], json!(whole.to_json())["top"]);
    }
}

#[test]
fn what_has_no_meaning_is_refused() {
    let folder = Folder::new();
    let refuses =
        |options: &str, expected| folder.refuses(&format!("sweep cross.strat --data bars.csv {options}"), expected);
    refuses("--search tpe", &["needs a budget"]);
    refuses("--budget 5", &["--search"]);
    refuses("--search grid --budget 5", &["random, sobol, tpe and descent"]);
    refuses("--search tpe --budget 0", &["from 1 to"]);
    refuses("--search tpe --budget 5 --shard 1/2 --out part.csv", &["shards", "--seed"]);
    refuses(
        "--search sobol --budget 5 --set fast=20..90",
        &["no combination of the grid meets", "require fast < slow"],
    );
    refuses("--search random --budget 50 --set fast=0..3", &["fast=0", "sma(close, fast)"]);
    refuses("--set fast=1..100000 --set slow=1..100000", &["--search"]);
}
