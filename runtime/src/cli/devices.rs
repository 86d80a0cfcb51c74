//! `stratc devices`.

use serde_json::json;

use super::table;
use super::terminal::{print, print_json};
use crate::backend::gpu::{Adapter, adapters};
use crate::error::Result;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let adapters = adapters();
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
