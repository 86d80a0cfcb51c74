//! The README's sweep.

use super::folder::{Folder, column};

#[test]
fn the_ladder_makes_479_016_trades() {
    let folder = Folder::new();
    let line = "sweep strategies/hma_cross.strat --data strategies/data/ladder.csv --json --out";
    let output = folder.command(line).arg(folder.path("out.csv")).current_dir(env!("CARGO_MANIFEST_DIR")).output();
    let summary: serde_json::Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    assert_eq!([&summary["combinations"], &summary["trades"], &summary["checked"]], [80, 479_016, 1]);

    let rows = folder.text("out.csv");
    assert_eq!(column(&rows, "trades").iter().map(|it| it.parse::<u32>().unwrap()).sum::<u32>(), 479_016);
    assert_eq!((column(&rows, "n")[0], column(&rows, "trades")[0]), ("6", "57029"));
    assert_eq!(format!("{:.2}", column(&rows, "pnl_pct")[0].parse::<f64>().unwrap()), "-5165.58");
}
