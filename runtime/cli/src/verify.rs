//! `stratc verify`.

use stratc_data::error::{Error, Result};
use stratc_data::words::{counted, duration, grouped};
use stratc_study::commands::verify;
use stratc_study::verify::{Record, Verification};

use crate::flags::StudyFlags;
use crate::table;
use crate::terminal::{Terminal, print, print_json};

pub(crate) fn run(args: StudyFlags) -> Result<()> {
    let study = args.into_study()?;
    let verification = verify(&study, &Terminal::default())?;
    let printed = if study.job.json { print_json(&verification.to_json()) } else { print(&describe(&verification)) };
    verification.disagreement().map_or(printed, |message| Err(Error::Disagreement(message.into())))
}

fn describe(verification: &Verification) -> String {
    let header = ["backend", "trades", "trades shifted", "largest metric difference", "bars redone", "thread time"];
    let line = |record: &Record| {
        let (redone, compared, difference) = (record.effort.redone, record.effort.compared, record.largest_difference);
        let share = redone as f64 / compared as f64 * 100.0;
        vec![
            record.backend.to_string(),
            grouped(record.trades),
            grouped(record.shifted),
            if difference == 0.0 { "0".into() } else { format!("{difference:.1e}") },
            if compared == 0 { "-".into() } else { format!("{} ({share:.4}%)", grouped(redone)) },
            duration(record.seconds),
        ]
    };
    let verdict = match verification.disagreement() {
        Some(_) => "The backends disagree.",
        None if verification.records.len() == 1 => "Only the interpreter ran, so nothing was compared.",
        None => "Every backend makes the interpreter's trades.",
    };
    let uncertified = verification.uncertified.as_ref().map_or(String::new(), |record| {
        format!("\nPlain f32, with no error bounds, would shift {}.", counted(record.shifted, "trade"))
    });
    let records = verification.records.iter().chain(&verification.uncertified);
    format!(
        "{}: {} on {}\n\n{}\n\n{verdict}{uncertified}",
        verification.job.strategy.name(),
        counted(verification.combinations, "combination"),
        table::extent(verification.job.extent()),
        table::columns([header.map(String::from).to_vec()].into_iter().chain(records.map(line)), 1),
    )
}
