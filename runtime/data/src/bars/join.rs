//! Puts checked tables into one run of bars, oldest first, with no empty row and no repeated time.

use fearless_simd::{Level, dispatch};

use super::Bars;
use super::check::holds_throughout;
use super::names;
use super::place::{Origin, Place, quote};
use super::rows::{MAX_ROWS, Table, too_many_rows};
use super::stamp::DAY;
use super::time::format_time;
use crate::error::Result;
use crate::words::counted;

/// Ticks that share a time become one bar.
pub fn join(mut tables: Vec<Table>, has_ticks: bool, notices: &mut Vec<String>) -> Result<Bars> {
    if let [only] = &mut tables[..]
        && only.empty_rows == 0
        && is_tidy(&only.bars)
    {
        return Ok(std::mem::take(&mut only.bars));
    }
    check_alike(&tables, notices)?;
    if has_ticks {
        refuse_overlap(&tables)?;
    }
    let total: usize = tables.iter().map(|table| table.bars.len()).sum();
    if total > MAX_ROWS {
        return Err(too_many_rows(&tables[0].origin.name));
    }
    let mut bars = Bars::default();
    let mut order = Vec::with_capacity(total);
    let mut origins = Vec::new();
    for table in tables {
        let start = bars.len();
        order.extend(rows_in_order(&table, notices).into_iter().map(|row| row + start as u32));
        append(&mut bars, table.bars, total);
        origins.push((start, table.origin));
    }
    order.sort_by_key(|&row| bars.time[row as usize]);
    if !has_ticks {
        drop_repeats(&mut order, &bars, &origins, notices)?;
    }
    if !order.iter().copied().eq(0..total as u32) {
        bars.time = order.iter().map(|&row| bars.time[row as usize]).collect();
        for values in columns(&mut bars) {
            *values = order.iter().map(|&row| values[row as usize]).collect();
        }
    }
    Ok(if has_ticks { merge_repeats(&bars) } else { bars })
}

fn merge_repeats(ticks: &Bars) -> Bars {
    let runs = ticks.time.chunk_by(i64::eq).scan(0, |end, equal| {
        *end += equal.len();
        Some(*end - equal.len()..*end)
    });
    ticks.merged(runs.clone(), runs.map(|run| ticks.time[run.start]).collect())
}

/// Two equal trades at one time may both be real, so a tick that two files share cannot be told from them.
fn refuse_overlap(tables: &[Table]) -> Result<()> {
    let span = |table: &'_ Table| {
        let rows = || table.bars.time.iter().zip(&table.bars.close).filter(|(_, close)| !close.is_nan());
        (rows().map(|(&time, _)| time).min(), rows().map(|(&time, _)| time).max())
    };
    let mut spans: Vec<_> = tables.iter().map(|table| (span(table), &table.origin.name)).collect();
    spans.sort();
    match spans.windows(2).find(|pair| pair[1].0.0 < pair[0].0.1) {
        Some([(_, earlier), (_, later)]) => {
            let cause = format!("its ticks overlap those of {earlier}, so some may be there twice");
            Err(Place::File(later).error(cause, "give files that follow one another"))
        }
        _ => Ok(()),
    }
}

/// Whether the rows are already tidy. It has no early exit, so that it vectorises.
fn is_tidy(bars: &Bars) -> bool {
    holds_throughout(bars.len(), |rows| {
        let times = &bars.time[rows.start.saturating_sub(1)..rows.end];
        let closes = &bars.close[rows];
        dispatch!(Level::new(), _ => {
            times.iter().zip(&times[1..]).fold(true, |rising, (before, after)| rising & (before < after))
                && closes.iter().fold(true, |priced, close| priced & !close.is_nan())
        })
    })
}

fn columns(bars: &mut Bars) -> impl Iterator<Item = &mut Vec<f64>> {
    let optional = [&mut bars.open, &mut bars.high, &mut bars.low, &mut bars.volume].into_iter().flatten();
    optional.chain([&mut bars.close]).chain(bars.extras.iter_mut().map(|(_, values)| values))
}

fn check_alike(tables: &[Table], notices: &mut Vec<String>) -> Result<()> {
    let prices = |table: &Table| [&table.bars.open, &table.bars.high, &table.bars.low].map(Option::is_some);
    let named = tables.iter().find_map(|table| Some((&table.origin.name, table.symbol.as_ref()?)));
    for table in tables {
        let place = Place::File(&table.origin.name);
        if let (Some(symbol), Some((name, first))) = (&table.symbol, named)
            && names::key(symbol) != names::key(first)
        {
            let cause = format!("it holds {}, but {name} holds {}", quote(symbol), quote(first));
            return Err(place.error(cause, "give the files of one symbol; if these are one, add `--columns symbol=-`"));
        } else if prices(table) != prices(&tables[0]) {
            let cause = format!("it does not have the same prices (open, high and low) as {}", tables[0].origin.name);
            return Err(place.error(cause, "keep only the closes with `--columns open=-,high=-,low=-`"));
        } else if table.bars.volume.is_none() && tables.iter().any(|other| other.bars.volume.is_some()) {
            notices.push(format!("{place}: it has no volume, though other files do"));
        }
    }
    Ok(())
}

/// Returns the rows that have prices, reversed if they run newest first.
fn rows_in_order(table: &Table, notices: &mut Vec<String>) -> Vec<u32> {
    let bars = &table.bars;
    let name = &table.origin.name;
    let mut rows: Vec<u32> = (0..bars.len() as u32).filter(|&row| !bars.close[row as usize].is_nan()).collect();
    let empty = table.empty_rows + bars.len() - rows.len();
    if empty > 0 {
        notices.push(format!("{name}: dropped {} with no prices", counted(empty as u64, "row")));
    }
    let time = |row: u32| bars.time[row as usize];
    if let Some(pair) = rows.windows(2).find(|pair| time(pair[0]) > time(pair[1])) {
        if rows.windows(2).all(|pair| time(pair[0]) >= time(pair[1])) {
            notices.push(format!("{name}: the rows run newest first, and were reversed"));
            rows.reverse();
        } else {
            notices.push(format!(
                "{}: the rows are out of order here, and were sorted",
                table.origin.place(pair[1] as usize)
            ));
        }
    }
    rows
}

fn append(bars: &mut Bars, mut more: Bars, total: usize) {
    if bars.is_empty() {
        *bars = more;
        bars.time.reserve_exact(total - bars.len());
        return columns(bars).for_each(|values| values.reserve_exact(total - values.len()));
    }
    if bars.volume.is_some() || more.volume.is_some() {
        for part in [&mut *bars, &mut more] {
            part.volume.get_or_insert_with(|| vec![f64::NAN; part.time.len()]);
        }
    }
    bars.time.append(&mut more.time);
    columns(bars).zip(columns(&mut more)).for_each(|(values, more)| values.append(more));
}

fn drop_repeats(
    order: &mut Vec<u32>,
    bars: &Bars,
    origins: &[(usize, Origin)],
    notices: &mut Vec<String>,
) -> Result<()> {
    let place = |row: usize| {
        let (start, origin) = &origins[origins.partition_point(|&(start, _)| start <= row) - 1];
        origin.place(row - start)
    };
    let prices = [("close", &bars.close[..]), ("open", bars.open()), ("high", bars.high()), ("low", bars.low())];
    let others = bars.volume.iter().map(|values| ("volume", &values[..]));
    let columns: Vec<_> =
        prices.into_iter().chain(others).chain(bars.extras.iter().map(|(name, v)| (name.as_str(), &v[..]))).collect();
    let repeats = order
        .windows(2)
        .map(|pair| (pair[0] as usize, pair[1] as usize))
        .filter(|&(a, b)| bars.time[a] == bars.time[b]);
    for (first, again) in repeats.clone() {
        let differs =
            |values: &[f64]| values[first] != values[again] && !(values[first].is_nan() && values[again].is_nan());
        if let Some((name, values)) = columns.iter().find(|(_, values)| differs(values)) {
            let time = format_time(bars.time[again]);
            let here = values[again];
            let there = values[first];
            let cause = format!("{time} comes twice, with a {name} of {here} here and {there} at {}", place(first));
            let hint = if bars.time.iter().all(|ms| ms % DAY == 0) {
                "keep one of the rows, and one symbol a file; if another column has the time of day, name both: `--columns date=1,time=2`"
            } else if bars.open.is_none() && bars.high.is_none() {
                "if the rows are trades, build bars from them, as with `--resample 1m`; if the clocks went back then, name the zone with `--data-timezone`"
            } else {
                "keep one of the rows, and one symbol a file; if the clocks went back then, name the zone with `--data-timezone`"
            };
            return Err(place(again).error(cause, hint));
        }
    }
    if let Some((_, again)) = repeats.clone().next() {
        notices.push(format!(
            "{}: dropped {}, the first of them here",
            place(again),
            counted(repeats.count() as u64, "identical repeat")
        ));
        order.dedup_by_key(|row| bars.time[*row as usize]);
    }
    Ok(())
}
