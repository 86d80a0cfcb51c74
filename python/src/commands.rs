//! Each command's result as a summary, which is what `--json` prints, and tables.

use serde_json::Value;
use stratc_runtime::audit::audit;
use stratc_runtime::cli::flags_of;
use stratc_runtime::error::{Error, Result};
use stratc_runtime::observer::Observer;
use stratc_runtime::output::{Column, Kind};
use stratc_runtime::run::{Run, run, trade_rows};
use stratc_runtime::study::Study;
use stratc_runtime::sweep::{Sweep, sweep};
use stratc_runtime::verify::verify;
use stratc_runtime::walk::{Walk, walk};

pub struct Table {
    pub name: &'static str,
    pub columns: Vec<Column>,
    /// One row after another.
    pub cells: Vec<f64>,
}

fn table(name: &'static str, columns: Vec<Column>, rows: impl Iterator<Item: IntoIterator<Item = f64>>) -> Table {
    Table { name, columns, cells: rows.flatten().collect() }
}

/// A study file serves every command, but a keyword that does nothing is a mistake.
pub fn refuse_foreign_options(command: &str, options: &Value) -> Result<()> {
    let flags = flags_of(command);
    let is_foreign = |key: &&String| {
        !["strategy", "source", "params"].contains(&key.as_str()) && !flags.contains(&key.replace('_', "-"))
    };
    options.as_object().into_iter().flat_map(|options| options.keys()).find(is_foreign).map_or(Ok(()), |key| {
        Err(Error::Input(format!(
            "`{command}` has no option `{key}`\nhint: `stratc {command} --help` lists its options"
        )))
    })
}

pub fn execute(command: &str, study: &Study, observer: &dyn Observer) -> Result<(Value, Vec<Table>)> {
    match command {
        "sweep" => {
            let sweep = sweep(study, observer)?;
            Ok((sweep.to_json(), sweep_tables(sweep, study)))
        }
        "run" => {
            let run = run(study, observer)?;
            let trades = table("trades", Run::trade_columns(), run.trade_rows());
            let series = run.series_rows().take_while(|_| !run.series.is_empty());
            Ok((run.to_json(), vec![trades, table("series", run.series_columns(), series)]))
        }
        "walk" => {
            let walk = walk(study, observer)?;
            let folds = table("folds", walk.fold_columns(), walk.fold_rows());
            let trades = table("trades", Run::trade_columns(), trade_rows(&walk.job, &walk.trades));
            Ok((walk.to_json(), vec![folds, trades, table("equity", Walk::equity_columns(), walk.equity_rows())]))
        }
        "audit" => {
            let audit = audit(study, observer)?;
            Ok((audit.to_json(), sweep_tables(audit.sweep, study)))
        }
        "verify" => {
            let verification = verify(study, observer)?;
            match verification.disagreement() {
                Some(message) => Err(Error::Disagreement(message.into())),
                None => Ok((verification.to_json(), Vec::new())),
            }
        }
        _ => Err(Error::Failure(format!("there is no command `{command}`"))),
    }
}

fn sweep_tables(Sweep { ranking, columns, rows, .. }: Sweep, study: &Study) -> Vec<Table> {
    let scored = ranking.rows.into_iter().zip(ranking.scores).map(|(row, score)| row.into_iter().chain([score]));
    let top = table("top", ranking.columns.into_iter().chain([Column::new("score", Kind::Number)]).collect(), scored);
    [top].into_iter().chain(study.sweep.keep_rows.then_some(Table { name: "rows", columns, cells: rows })).collect()
}
