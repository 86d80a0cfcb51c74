//! `stratc explain`.

use stratc_compiler::explain;
use stratc_data::error::Result;
use stratc_engine::valid::{Grid, Validator};
use stratc_study::gpu;
use stratc_study::strategy::Strategy;

use crate::flags::StrategyFlags;
use crate::terminal::{print, print_json};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    strategy: StrategyFlags,
    /// Print the code for the combination that `run` would use, in place of the summary
    #[arg(long, value_name = "FORM")]
    emit: Option<Form>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    Ir,
    Step,
    Plan,
    Clif,
    Wgsl,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let study = args.strategy.into_study()?;
    let strategy = Strategy::load(&study.strategy)?;
    let program = &strategy.program;
    let text = if let Some(form) = args.emit {
        let combination = strategy.validate(&strategy.single_combination()?)?;
        match form {
            Form::Ir => explain::ir(program, &combination),
            Form::Step => explain::step(program, &combination),
            Form::Plan => explain::plan(program, [combination.to_vec()].into_iter()),
            Form::Clif => explain::clif(program, &combination),
            Form::Wgsl => gpu::wgsl(program, &combination)?,
        }
    } else {
        // The summary reads only the start of a large grid, so only that is validated.
        let grid = Grid::new(program.clone());
        let mut validator = Validator::new(program);
        let mut fault = Ok(());
        let valid = grid.iter().take_while(|combination| {
            fault = validator.validate(combination.as_slice()).map(drop);
            fault.is_ok()
        });
        let text = explain::summary(program, &strategy.source.text, valid);
        fault.map_err(|invalid| strategy.invalid(invalid))?;
        match gpu::placement(program, grid.iter()).map(|lines| lines.join("\n  ")) {
            Some(lines) => format!("{text}\nUnder `--backend gpu`, in the first batch of combinations\n  {lines}"),
            None => text,
        }
    };
    if args.json || study.job.json {
        return print_json(&serde_json::json!({ "strategy": strategy.name(), "text": text }));
    }
    print(text.trim_end())
}
