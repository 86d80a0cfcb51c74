//! Sweeps a Hull-average cross, and runs its best length again for the trades.
//!
//! From the repository's root: `cargo run --release --example ladder`.

use stratc::{Error, Study};

fn main() -> Result<(), Error> {
    let study = Study::from_file("strategies/hma_cross.strat").data("strategies/data/ladder.csv");

    let sweep = study.clone().option("rank", "pnl_pct").sweep()?;
    let trades: f64 = sweep.rows().iter().filter_map(|row| row.number("trades")).sum();
    println!("{} lengths make {trades} trades", sweep.rows().len());

    if let Some(length) = sweep.top().row(0).and_then(|best| best.number("n")) {
        let run = study.set("n", length).run()?;
        println!("the best is {length}: {:#?}", run.performance());
        println!("its first trade: {:#?}", run.trade_list().first());
    }
    Ok(())
}
