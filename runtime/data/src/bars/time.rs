//! Times that users read and type.

use std::ops::Range;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan};
use stratc_compiler::ir::duration_label;

use super::number::is_digits;
use super::place::quote;
use super::stamp::{self, DAY, Order};
use crate::error::{Error, Result};

/// Formats a time as `YYYY-MM-DD HH:MM:SS` in UTC, with a fraction only if there is one.
pub fn format_time(ms: i64) -> String {
    Timestamp::from_millisecond(ms).map_or_else(|_| ms.to_string(), |t| t.strftime("%Y-%m-%d %H:%M:%S%.f").to_string())
}

/// Parses a typed year, month, date or time to the span that it names, in milliseconds: all of a day for `2024-03-01`.
/// `zone` counts unless the text has an offset.
pub fn parse_time(text: &str, zone: &TimeZone) -> Result<Range<i64>> {
    parse(text, zone, false)
}

/// Like [`parse_time`], for bars that are dates, among which a midnight is its date whatever its offset.
pub fn parse_date(text: &str) -> Result<Range<i64>> {
    parse(text, &TimeZone::UTC, true)
}

/// Parses `250ms`, `30s`, `5m`, `4h`, `1d` or `1w` to milliseconds.
pub fn parse_duration(text: &str) -> std::result::Result<i64, &'static str> {
    let units = [("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", DAY), ("w", 7 * DAY)];
    let length = |(unit, size): (&str, i64)| {
        size.checked_mul(text.trim().strip_suffix(unit)?.trim().parse::<u32>().ok()?.into()).filter(|&ms| ms > 0)
    };
    units.into_iter().find_map(length).ok_or("write a whole number and a unit, such as 30s, 5m, 4h, 1d or 1w")
}

/// Formats a duration as `15m`, or as `2d 3h` where no one unit is handy.
pub fn format_duration(ms: i64) -> String {
    let days = ms / DAY;
    let seconds = ms % DAY / 1000;
    match (days, seconds) {
        _ if ms % 1000 != 0 => format!("{}s", ms as f64 / 1e3),
        (0, _) | (_, 0) => duration_label(ms / 1000),
        _ => format!("{days}d {}", duration_label(seconds)),
    }
}

fn parse(text: &str, zone: &TimeZone, keeps_dates: bool) -> Result<Range<i64>> {
    span(text.trim(), zone, keeps_dates).ok_or_else(|| {
        let hint = "put the year first: 2024, 2024-03, 2024-03-01 or \"2024-03-01 09:30\"";
        Error::Input(format!("{} is not a date, or could be more than one\nhint: {hint}", quote(text)))
    })
}

fn span(text: &str, zone: &TimeZone, keeps_dates: bool) -> Option<Range<i64>> {
    let from_midnight = |date: Date, length: Span| {
        let midnight = |date: Date| Some(zone.to_timestamp(date.into()).ok()?.as_millisecond());
        Some(midnight(date)?..date.checked_add(length).ok().and_then(midnight)?)
    };
    if text.len() == 4 && is_digits(text) {
        return from_midnight(Date::new(text.parse().ok()?, 1, 1).ok()?, 1.year());
    }
    // Longer runs of digits may be epochs.
    let written = stamp::scan(text).filter(|written| !written.short_year && (text.len() <= 8 || !is_digits(text)))?;
    let date = match (written.date(Order::Dmy), written.date(Order::Mdy)) {
        (Some(one), Some(other)) if one != other => return None,
        (one, other) => one.or(other)?,
    };
    let Some(clock) = written.clock else {
        return from_midnight(date, if written.whole_month { 1.month() } else { 1.day() });
    };
    let time = date.at(0, 0, 0, 0).checked_add(clock.ms.milliseconds()).ok()?;
    let own_zone = clock.zone.as_ref().filter(|_| !keeps_dates || clock.ms != 0);
    let start = own_zone.unwrap_or(zone).to_timestamp(time).ok()?.as_millisecond();
    Some(start..start + clock.precision)
}
