//! From the bars that were read to those that are traded, by the strategy's clock.

use jiff::tz::TimeZone;
use stratc_compiler::ir::Program;

use super::calendar::Calendar;
use super::zone::{DAY, Zone};
use super::{candles, in_session};
use crate::bars::survey::commonest_gap;
use crate::bars::{Bars, Loaded, ReadOptions, are_dates, format_duration, named_zone};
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
    let (name, times) = (&loaded.files[0].name, &loaded.bars.time);
    let has_dates = are_dates(times);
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
    if !loaded.timeline.has_ticks {
        check_length(name, times, bar_length, length)?;
    }
    let (zone, session) = match &options.data_timezone {
        _ if has_dates => (TimeZone::UTC, None),
        Some(name) if zone == TimeZone::UTC && session.is_none() => (named_zone(name)?, None),
        _ => (zone, session),
    };
    let calendar = Calendar::new(Zone(zone), session);
    let kept = in_session(&loaded.bars, &calendar, session)?;
    loaded.bars = resample(kept.as_ref().unwrap_or(&loaded.bars), &calendar, length);
    loaded.timeline.has_local_dates |= length >= DAY && !has_dates;
    Ok(())
}

/// Each new bar must hold whole old ones.
fn check_length(name: &str, times: &[i64], given: Option<i64>, length: i64) -> Result<()> {
    let Some(usual) = given.or_else(|| commonest_gap(times)) else { return Ok(()) };
    // Where most bars are missing, the shortest gap is the truer length.
    let shortest = || given.or_else(|| times.windows(2).map(|pair| pair[1] - pair[0]).min()).unwrap_or(usual);
    let cause = match length {
        _ if length < usual && shortest() > length => "is shorter than",
        _ if length % usual != 0 && length % shortest() != 0 => "is not a multiple of",
        _ => return Ok(()),
    };
    let [length, usual] = [length, usual].map(format_duration);
    Err(Error::Input(format!(
        "{name}: `--resample {length}` {cause} the bars, which are {usual}\n\
         hint: give a length that holds whole bars, or data with shorter bars"
    )))
}

/// The candles of a timeframe, as bars. Those of a day or longer are dates.
fn resample(bars: &Bars, calendar: &Calendar, length: i64) -> Bars {
    let cut = candles::cut(calendar, &bars.time, &calendar.days(&bars.time), length, length);
    let time = |&start: &i64| if length < DAY { start } else { calendar.day_at(start).0 * DAY };
    let runs = cut.first_bar.windows(2).map(|pair| pair[0] as usize..pair[1] as usize);
    bars.merged(runs, cut.start_time.iter().map(time).collect())
}
