//! `stratc check`.

use serde_json::{Value, json};
use stratc_compiler::ir::Param;
use stratc_data::error::Result;
use stratc_data::output::Column;
use stratc_data::words::{counted, grouped};
use stratc_engine::valid::Grid;
use stratc_grammar::Diagnostic;
use stratc_study::grid;
use stratc_study::strategy::Strategy;
use stratc_study::sweep::check_options;
use stratc_study::workers::Workers;

use crate::flags::StrategyFlags;
use crate::table;
use crate::terminal::{Terminal, print, print_json, tell};

/// A larger grid is left for its sweep to visit, so that checking stays quick.
const MAX_POINTS_VISITED: u128 = 5_000_000;
const MAX_VALUES_SHOWN: usize = 8;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    strategy: StrategyFlags,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let study = args.strategy.into_study()?;
    let strategy = Strategy::load(&study.strategy)?;
    check_options(&strategy, &study)?;
    let points = Grid::new(strategy.program.clone()).points();
    let survey = || grid::survey(&strategy, &Workers::new(study.job.threads)?, &Terminal::default());
    let combinations = (points <= MAX_POINTS_VISITED).then(survey).transpose()?.map(|rows| rows.count());
    if !strategy.warnings.is_empty() {
        tell(&strategy.source.render_warnings(&strategy.warnings));
    }
    if args.json || study.job.json {
        return print_json(&to_json(&strategy, points, combinations));
    }

    let grid = match combinations {
        Some(count) if u128::from(count) == points => counted(count, "combination"),
        Some(count) => format!("{} ({} before `require`)", counted(count, "combination"), grouped(points)),
        None => format!("{} combinations, too many to check one by one here", grouped(points)),
    };
    let line = |it: &Param| vec![String::new(), format!("{} = {}", it.name, it.label(it.default)), values(it)];
    let params = table::columns(strategy.program.params.iter().map(line), 3);
    print(format!("{}: no errors, {grid}\n{params}", strategy.name()).trim_end())
}

fn values(param: &Param) -> String {
    let list = |values: &[f64]| values.iter().map(|&value| param.label(value)).collect::<Vec<_>>().join(", ");
    match &param.values[..] {
        all if all.len() <= MAX_VALUES_SHOWN => format!("in [{}]", list(all)),
        all => format!("in [{}, ..., {}], {} values", list(&all[..3]), list(&all[all.len() - 1..]), grouped(all.len())),
    }
}

fn to_json(strategy: &Strategy, points: u128, combinations: Option<u64>) -> Value {
    let param = |(param, column): (&Param, Column)| {
        let values: Value = param.values.iter().map(|&value| column.json(value)).collect();
        json!({ "name": param.name, "default": column.json(param.default), "values": values })
    };
    let warning =
        |it: &Diagnostic| json!({ "line": strategy.source.line_of(it.span), "message": it.message, "hint": it.hint });
    json!({
        "strategy": strategy.name(),
        "params": strategy.program.params.iter().zip(strategy.param_columns()).map(param).collect::<Value>(),
        "inputs": strategy.program.inputs,
        "points": u64::try_from(points).map_or(Value::from(points as f64), Value::from),
        "combinations": combinations,
        "warnings": strategy.warnings.iter().map(warning).collect::<Value>(),
    })
}
