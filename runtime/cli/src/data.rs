//! `stratc data`: what was understood of some bars, and a clean copy of them.

use std::ops::Range;
use std::path::PathBuf;

use jiff::tz::TimeZone;
use serde_json::{Value, json};
use stratc_data::bars::survey::{FLAT_RUN, Jump, Survey};
use stratc_data::bars::{self, Bars, FileSummary, Wanted, format_duration, format_time, parse_date, parse_time};
use stratc_data::error::{Error, Result};
use stratc_data::market;
use stratc_data::output::{Column, Destination, Kind, Table};
use stratc_data::words::grouped;

use crate::flags::{ReadFlags, table_path};
use crate::terminal::{self, Summary};

/// How many of each kind of finding are listed on the terminal, and in JSON.
const SHOWN: usize = 3;
const LISTED: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files of one symbol's bars, or - for standard input
    #[arg(required = true, value_name = "BARS")]
    files: Vec<PathBuf>,
    /// Write the bars as time,open,high,low,close,volume: CSV, or Parquet by the extension
    #[arg(long, value_name = "FILE", value_parser = table_path())]
    out: Option<PathBuf>,
    /// Keep the bars from this date or time on, in UTC
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Keep the bars up to the end of this date or time, in UTC
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadFlags,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let summary = Summary::beside(&[args.out.as_deref()], args.json)?;
    let destination = args.out.as_deref().map(|path| Destination::new(path, &args.files)).transpose()?;
    // A mistyped time is refused before a long file is read.
    span(&args, false)?;
    let mut loaded = bars::read(&args.files, &args.read.0, &Wanted { volume: true, ..Wanted::default() })?;
    market::prepare(&mut loaded, &args.read.0, None, None)?;
    loaded.notices.iter().for_each(|notice| terminal::tell(notice));
    let span = span(&args, loaded.bars.has_dates)?;
    keep(&mut loaded.bars, span)?;
    if let Some(destination) = destination {
        write(&loaded.bars, &destination)?;
    }
    let mut survey = Survey::of(&loaded.bars);
    survey.bar_length = args.read.0.resample.or(survey.bar_length);
    if args.json {
        terminal::print_json(&to_json(&loaded, &survey))
    } else {
        summary.print(&describe(&loaded.bars, &loaded.files, &survey))
    }
}

/// What `--from` and `--to` pick.
fn span(args: &Args, has_dates: bool) -> Result<Range<i64>> {
    let parse = |text| if has_dates { parse_date(text) } else { parse_time(text, &TimeZone::UTC) };
    let [from, to] = [("--from", &args.from), ("--to", &args.to)].map(|(flag, text)| {
        text.as_deref().map(parse).transpose().map_err(|error| Error::Input(format!("{flag}: {error}")))
    });
    Ok(from?.map_or(i64::MIN, |span| span.start)..to?.map_or(i64::MAX, |span| span.end))
}

fn keep(bars: &mut Bars, span: Range<i64>) -> Result<()> {
    let [first, last] = [span.start, span.end].map(|limit| bars.time.partition_point(|&time| time < limit));
    if first >= last {
        return Err(Error::Input(format!(
            "no bar lies between --from and --to\nhint: the bars run from {}",
            period(bars)
        )));
    }
    bars.time.truncate(last);
    bars.time.drain(..first);
    for values in
        [&mut bars.open, &mut bars.high, &mut bars.low, &mut bars.volume].into_iter().flatten().chain([&mut bars.close])
    {
        values.truncate(last);
        values.drain(..first);
    }
    Ok(())
}

fn write(bars: &Bars, destination: &Destination) -> Result<()> {
    let numbers = ["open", "high", "low", "close", "volume"].map(|name| Column::new(name, Kind::Number));
    let mut table = Table::create(destination, [Column::new("time", Kind::Time)].into_iter().chain(numbers).collect())?;
    for (i, &time) in bars.time.iter().enumerate() {
        let volume = bars.volume.as_ref().map_or(f64::NAN, |volume| volume[i]);
        table.push(&[time as f64, bars.open()[i], bars.high()[i], bars.low()[i], bars.close[i], volume])?;
    }
    table.finish()
}

fn period(bars: &Bars) -> String {
    format!("{} to {}", format_time(bars.time[0]), format_time(bars.time[bars.len() - 1]))
}

fn describe(bars: &Bars, files: &[FileSummary], survey: &Survey) -> String {
    let mut lines = Vec::new();
    let mut add = |label: &str, text: String| lines.push(format!("{label:<12}{}", text.replace(char::is_control, " ")));
    for alike in files.chunk_by(|one, other| one.roles == other.roles) {
        let (file, more) = (&alike[0], alike.len() - 1);
        add("file", if more == 0 { file.name.clone() } else { format!("{} and {more} more", file.name) });
        let role = |(role, name): &(&str, String)| if name == role { name.clone() } else { format!("{role}={name}") };
        add("columns", file.roles.iter().map(role).collect::<Vec<_>>().join(", "));
        if !file.others.is_empty() {
            add("others", file.others.join(", "));
        }
    }
    if let Some(symbol) = files.iter().find_map(|file| file.symbol.clone()) {
        add("symbol", symbol);
    }
    add("bars", grouped(bars.len() as u64));
    add("bar length", survey.bar_length.map_or("unknown".into(), format_duration));
    add("period", format!("{} UTC", period(bars)));
    let (lowest, highest) =
        bars.close.iter().fold((f64::MAX, f64::MIN), |(low, high), &close| (low.min(close), high.max(close)));
    add(
        "closes",
        format!("first {}, last {}, lowest {lowest}, highest {highest}", bars.close[0], bars.close[bars.len() - 1]),
    );

    let count = |count: usize, remark: &str| if count == 0 { "none".into() } else { grouped(count as u64) + remark };
    let weekends = if survey.weekends > 0 {
        format!(", besides {} over weekends", grouped(survey.weekends as u64))
    } else {
        String::new()
    };
    add("gaps", count(survey.gaps.len(), "") + &weekends);
    for &bar in survey.gaps.iter().take(SHOWN) {
        let (before, after) = (bars.time[bar - 1], bars.time[bar]);
        add("", format!("{} from {} to {}", format_duration(after - before), format_time(before), format_time(after)));
    }
    add("flat runs", count(survey.flat_runs.len(), &format!(" of {FLAT_RUN} or more equal closes")));
    for run in survey.flat_runs.iter().take(SHOWN) {
        add(
            "",
            format!(
                "{} bars at {} from {}",
                grouped(run.len() as u64),
                bars.close[run.start],
                format_time(bars.time[run.start])
            ),
        );
    }
    add("jumps", count(survey.jumps.len(), " like an unadjusted split"));
    for &Jump { bar, new, old } in survey.jumps.iter().take(SHOWN) {
        add(
            "",
            format!(
                "{new} for {old} at {}: {} to {}",
                format_time(bars.time[bar]),
                bars.close[bar - 1],
                bars.open()[bar]
            ),
        );
    }
    lines.join("\n")
}

fn to_json(loaded: &bars::Loaded, survey: &Survey) -> Value {
    let bars = &loaded.bars;
    let time = |bar: usize| format_time(bars.time[bar]);
    let file = |file: &FileSummary| {
        let columns: serde_json::Map<_, _> =
            file.roles.iter().map(|(role, name)| (role.to_string(), json!(name))).collect();
        json!({"name": file.name, "columns": columns, "other_columns": file.others, "symbol": file.symbol})
    };
    let listed = |count: usize, each: &dyn Fn(usize) -> Value| json!({"count": count, "list": (0..count.min(LISTED)).map(each).collect::<Value>()});
    json!({
        "files": loaded.files.iter().map(file).collect::<Value>(),
        "bars": bars.len(),
        "bar_seconds": survey.bar_length.map(|ms| ms as f64 / 1e3),
        "first_time": time(0),
        "last_time": time(bars.len() - 1),
        "weekend_gaps": survey.weekends,
        "gaps": listed(survey.gaps.len(), &|i| json!({"from": time(survey.gaps[i] - 1), "to": time(survey.gaps[i])})),
        "flat_runs": listed(survey.flat_runs.len(), &|i| {
            let run = &survey.flat_runs[i];
            json!({"from": time(run.start), "bars": run.len(), "close": bars.close[run.start]})
        }),
        "jumps": listed(survey.jumps.len(), &|i| {
            let Jump { bar, new, old } = survey.jumps[i];
            json!({"time": time(bar), "close_before": bars.close[bar - 1], "open": bars.open()[bar], "split": format!("{new}:{old}")})
        }),
        "notices": loaded.notices,
    })
}
