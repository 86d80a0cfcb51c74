//! From the bars that were read to those that are traded, by the strategy's clock.

use jiff::tz::TimeZone;
use stratc_compiler::ir::Program;

use super::calendar::Calendar;
use super::zone::{DAY, Zone};
use super::{candles, in_session};
use crate::bars::survey::commonest_gap;
use crate::bars::{Bars, Loaded, ReadOptions, format_duration, format_time, named_zone};
use crate::error::{Error, Result};

/// Resamples the bars if that is asked for, and sees whether their times suit the strategy, if there is one.
/// `bar_length` is what `--bar` says of the bars that were read.
pub fn prepare(
    loaded: &mut Loaded,
    options: &ReadOptions,
    bar_length: Option<i64>,
    program: Option<&Program>,
) -> Result<()> {
    let (zone, session) = program.map_or((TimeZone::UTC, None), |it| (it.timezone.clone(), it.session));
    let name = &loaded.files[0].name;
    let times = &loaded.bars.time;
    let has_dates = loaded.bars.has_dates;
    if has_dates {
        // A session of some hours shows that intraday bars were meant.
        in_session(&loaded.bars, &Calendar::new(Zone(TimeZone::UTC), session), session)?;
    } else if loaded.timeline.has_ends {
        let first = cut_by_session(times, bar_length, &Calendar::new(Zone(zone.clone()), session));
        loaded.notices.extend(first.map(format_time).map(|time| {
            format!(
                "{name}: a bar that ends in the session is taken to open before it, at {time} UTC, and is left out; \
                 if it is a short first bar, start the `session` at that time of day"
            )
        }));
    }
    if loaded.timeline.assumes_utc && !has_dates {
        let mut is_apart = false;
        Zone(zone.clone()).for_each_stretch(times, |_, _, offset| is_apart |= offset != 0);
        loaded.notices.extend(zone.iana_name().filter(|_| is_apart).map(|zone| {
            format!(
                "{name}: its times have no zone, and are read as UTC; if they are in the strategy's, give \
                 `--data-timezone {zone}`, and otherwise `--data-timezone UTC`"
            )
        }));
    }
    let Some(length) = options.resample else { return Ok(()) };
    let row_length = if loaded.timeline.has_ticks { 1 } else { row_length(name, times, bar_length, length)? };
    let (zone, session) = match &options.data_timezone {
        _ if has_dates => (TimeZone::UTC, None),
        Some(name) if zone == TimeZone::UTC && session.is_none() => (named_zone(name)?, None),
        _ => (zone, session),
    };
    let calendar = Calendar::new(Zone(zone), session);
    let kept = in_session(&loaded.bars, &calendar, session)?;
    let (bars, overrun) = resample(kept.as_ref().unwrap_or(&loaded.bars), &calendar, row_length, length);
    loaded.notices.extend(overrun.map(|time| {
        let time = format_time(time);
        format!("{name}: the bar at {time} ends after the next resampled bar starts; such bars count where they open")
    }));
    loaded.bars = bars;
    loaded.timeline.has_local_dates |= length >= DAY && !has_dates;
    Ok(())
}

/// The time of the first bar that opens before the session and ends in it.
fn cut_by_session(times: &[i64], given: Option<i64>, calendar: &Calendar) -> Option<i64> {
    let runs = calendar.in_session(times)?;
    let length = given.or_else(|| commonest_gap(times))?;
    runs.iter().filter(|run| run.start > 0).find_map(|run| {
        let before = times[run.start - 1];
        let first = times[run.start];
        (first.min(before + length) > calendar.start(calendar.day_at(first).0)).then_some(before)
    })
}

/// How long the old bars last. Each new bar must hold whole ones.
fn row_length(name: &str, times: &[i64], given: Option<i64>, length: i64) -> Result<i64> {
    let Some(usual) = given.or_else(|| commonest_gap(times)) else { return Ok(1) };
    // Where many bars are missing, the shortest gap is the truer length.
    let gaps = || times.windows(2).map(|pair| pair[1] - pair[0]);
    let shortest = given.or_else(|| gaps().min()).unwrap_or(usual);
    let cause = match length {
        _ if length % usual == 0 && gaps().filter(|&gap| gap < usual).count() * 10 < times.len() => return Ok(usual),
        _ if length % usual == 0 || length % shortest == 0 => return Ok(shortest),
        _ if length < shortest => "is shorter than",
        _ => "is not a multiple of",
    };
    let [length, usual] = [length, usual].map(format_duration);
    Err(Error::Input(format!(
        "{name}: `--resample {length}` {cause} the bars, which are {usual}\n\
         hint: give a length that holds whole bars, or data with shorter bars"
    )))
}

/// The candles of a timeframe, as bars, of which those of a day or longer are dates. With them comes the time of the
/// first row that lasts into the next bar.
fn resample(bars: &Bars, calendar: &Calendar, row_length: i64, length: i64) -> (Bars, Option<i64>) {
    let times = &bars.time;
    let cut = candles::cut(calendar, times, &calendar.days(times), row_length, length);
    let runs = cut.first_bar.windows(2).map(|pair| pair[0] as usize..pair[1] as usize);
    // Hours from 09:30 make bars from 10:30 and not from 10:00, or each would hold prices from after its end.
    let mut starts: Vec<_> = runs
        .clone()
        .zip(&cut.start_time)
        .map(|(run, start)| start + (times[run.start] - start).max(0) % row_length)
        .collect();
    let shifted = starts.iter().zip(&cut.start_time).filter(|(start, edge)| start != edge).count();
    if length >= DAY || shifted * 2 <= starts.len() {
        starts = cut.start_time;
    }
    let overrun = runs.clone().zip(&starts[1..]).find_map(|(run, &next)| {
        let last = times[run.end - 1];
        (times[run.end].min(last + row_length) > next).then_some(last)
    });
    let time = |start: i64| if length < DAY { start } else { calendar.day_at(start).0 * DAY };
    (Bars { has_dates: length >= DAY, ..bars.merged(runs, starts.into_iter().map(time).collect()) }, overrun)
}
