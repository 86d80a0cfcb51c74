//! `stratc devices`.

use serde_json::json;
use stratc_data::error::Result;
use stratc_engine::Adapter;
use stratc_study::gpu::adapters;

use crate::table;
use crate::terminal::{print, print_json};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let adapters = adapters()?;
    if args.json {
        let record = |(number, it): (usize, &Adapter)| {
            let Adapter { name, kind, api, driver, .. } = it;
            json!({ "device": number, "name": name, "kind": kind, "api": api, "driver": driver })
        };
        return print_json(&json!({ "devices": adapters.iter().enumerate().map(record).collect::<Vec<_>>() }));
    }
    let Some(best) = adapters.first() else {
        return print("No GPU adapter was found. Every backend but `gpu` runs without one.");
    };
    let note = if best.is_software() {
        "`--backend gpu` uses device 0. It is software, which gives right results slowly, so `auto` never takes it."
    } else {
        "`--backend gpu` uses device 0, as does `auto` for a large job. `--device N` picks another."
    };
    let line = |(number, it): (usize, Adapter)| vec![number.to_string(), it.name, it.kind.into(), it.api, it.driver];
    let header = ["device", "name", "kind", "api", "driver"].map(String::from).to_vec();
    print(&format!(
        "{}\n\n{note}",
        table::columns([header].into_iter().chain(adapters.into_iter().enumerate().map(line)), 5)
    ))
}
