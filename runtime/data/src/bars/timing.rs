//! Reads a column of times, in the one format that the whole column has.

use jiff::Timestamp;
use jiff::fmt::strtime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::number::{self, Mark, is_digits};
use super::place::{Origin, quote};
use super::stamp::{self, Clock, DAY, Digits, Order, SECOND};
use super::time::format_time;
use crate::error::{Error, Result};

/// The years 1000 to 2999. Anything else is a misreading.
pub const PLAUSIBLE: std::ops::Range<i64> = -30_610_224_000_000..32_503_680_000_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Format {
    /// The order is `None` until it is decided, or if every date shows its own.
    Text(Option<Order>),
    Pattern(String),
    /// Ticks since 1970. If the user did not name the unit, it may change part of the way down.
    Epoch {
        per_second: i64,
        is_named: bool,
    },
    /// Days since 1899-12-30.
    Spreadsheet,
}

impl Format {
    /// Reads `--date-format`.
    pub fn named(name: &str) -> Result<Format> {
        let epoch = |per_second| Format::Epoch { per_second, is_named: true };
        Ok(match name.to_ascii_lowercase().as_str() {
            "dmy" => Format::Text(Some(Order::Dmy)),
            "mdy" => Format::Text(Some(Order::Mdy)),
            "ymd" => Format::Text(Some(Order::Ymd)),
            "s" => epoch(1),
            "ms" => epoch(1_000),
            "us" => epoch(1_000_000),
            "ns" => epoch(1_000_000_000),
            "excel" => Format::Spreadsheet,
            _ if name.contains('%') => Format::Pattern(name.into()),
            _ => {
                let hint = "give dmy, mdy, ymd, s, ms, us, ns, excel, or a pattern such as \"%d/%m/%Y %H:%M\"";
                return Err(Error::Input(format!("--date-format: {} is not a format\nhint: {hint}", quote(name))));
            }
        })
    }

    /// The format of most of these cells, if they are times at all.
    pub fn of(cells: &[&str]) -> Option<Format> {
        let numbers: Vec<f64> = cells.iter().filter_map(|cell| plain_number(cell)).map(f64::abs).collect();
        let written = cells.iter().filter(|cell| is_written(cell)).count();
        if numbers.len() * 2 <= cells.len() {
            return (written * 2 >= cells.len().max(1)).then_some(Format::Text(None));
        }
        // Some epochs pass for `YYYYMMDDHHMM`, but never nearly all of a column.
        if written * 10 > numbers.len() * 9 || (written * 2 >= numbers.len() && cells[0].len() == 8) {
            return Some(Format::Text(None));
        }
        let largest = numbers.iter().copied().fold(0.0, f64::max);
        let is_recent = |&ticks: &f64| ticks / unit_of(ticks) as f64 > 6e8;
        if cells.iter().all(|cell| is_rounded(cell)) {
            None
        } else if largest >= 1e8 {
            let per_second = unit_of(if numbers.iter().all(is_recent) { numbers[0] } else { largest });
            Some(Format::Epoch { per_second, is_named: false })
        } else {
            numbers.iter().all(|days| (10_000.0..80_000.0).contains(days)).then_some(Format::Spreadsheet)
        }
    }

    /// The zone or the offset that a cell shows.
    pub fn zone_of(&self, cell: &str) -> Option<TimeZone> {
        match self {
            Format::Text(_) => stamp::scan(cell)?.clock?.zone,
            Format::Pattern(pattern) => {
                let parsed = strtime::parse(pattern, cell).ok()?;
                parsed.offset().map(TimeZone::fixed).or_else(|| TimeZone::get(parsed.iana_time_zone()?).ok())
            }
            Format::Epoch { .. } | Format::Spreadsheet => None,
        }
    }
}

/// Whether a spreadsheet has cut an epoch down to `1.70407E+12`.
pub fn is_rounded(cell: &str) -> bool {
    cell.split_once("E+").is_some_and(|(digits, _)| digits.len() <= 7)
}

fn plain_number(cell: &str) -> Option<f64> {
    let is_plain =
        cell.chars().all(|c| matches!(c, '0'..='9' | '.' | ',' | 'e' | 'E' | '+' | '-' | '\u{a0}' | '\u{202f}'));
    let parse =
        || fast_float2::parse(cell).ok().or_else(|| number::parse(cell, Mark::Comma)).or_else(|| number::either(cell));
    is_plain.then(parse).flatten().filter(|value| value.is_finite())
}

fn is_written(cell: &str) -> bool {
    let Some(written) = stamp::scan(cell) else { return false };
    let years = if is_digits(cell) { 1700..2200 } else { 1000..3000 };
    let orders = [Order::Dmy, Order::Mdy, Order::Ymd];
    orders.into_iter().filter_map(|order| written.date(order)).any(|date| years.contains(&date.year()))
}

/// Whether one cell alone could be a time.
pub fn looks_like_time(cell: &str, named: Option<&Format>) -> bool {
    is_written(cell)
        || plain_number(cell).is_some_and(|ticks| ticks.abs() >= 1e8)
        || named.is_some_and(|format| TimeReader::new(format.clone(), 0).read(cell, None).is_some())
}

/// The coarsest unit in which an epoch falls before the year 2286.
pub fn unit_of(ticks: f64) -> i64 {
    [1, 1_000, 1_000_000].into_iter().find(|&unit| ticks.abs() < 1e10 * unit as f64).unwrap_or(1_000_000_000)
}

pub fn epoch_ms(ticks: i64, per_second: i64) -> i64 {
    match per_second {
        1 => ticks.saturating_mul(1_000),
        1_000 => ticks,
        1_000_000 => ticks.div_euclid(1_000),
        _ => ticks.div_euclid(1_000_000),
    }
}

#[derive(Clone, Copy)]
pub struct Stamp {
    pub ms: i64,
    /// The time had no offset, so `ms` reads it as UTC.
    pub is_local: bool,
    /// Places count from the start of the date, with one byte between it and a separate time of day.
    pub digits: Option<Digits>,
}

#[derive(Clone)]
pub struct TimeReader {
    pub format: Format,
    /// How many digits a separate time of day has, where it has no colons.
    clock_width: usize,
    previous: Option<i64>,
}

impl TimeReader {
    pub fn new(format: Format, clock_width: usize) -> Self {
        TimeReader { format, clock_width, previous: None }
    }

    /// Reads a time, or a date and a separate time of day.
    pub fn read(&mut self, date: &str, clock: Option<&str>) -> Option<Stamp> {
        let stamp = match (self.read_one(date), clock) {
            (stamp, None) => stamp?,
            (Some(day), Some(clock)) => self.add_clock(day, clock, date.len() + 1)?,
            (None, Some(clock)) if matches!(self.format, Format::Pattern(_)) => {
                self.read_one(&format!("{date} {clock}"))?
            }
            (None, Some(_)) => return None,
        };
        PLAUSIBLE.contains(&stamp.ms).then_some(stamp)
    }

    pub fn add_clock(&self, day: Stamp, clock: &str, at: usize) -> Option<Stamp> {
        let clock = if is_digits(clock) && (1..self.clock_width).contains(&clock.len()) {
            // A spreadsheet drops the leading zeros.
            Clock { digits: None, ..stamp::scan_clock(&format!("{clock:0>0$}", self.clock_width), at)? }
        } else {
            stamp::scan_clock(clock, at)?
        };
        (day.ms % DAY == 0 && PLAUSIBLE.contains(&day.ms)).then(|| at_clock(day.ms, &clock))?
    }

    fn read_one(&mut self, cell: &str) -> Option<Stamp> {
        let stamp = |ms, is_local| Some(Stamp { ms, is_local, digits: None });
        match &mut self.format {
            Format::Text(order) => {
                let written = stamp::scan(cell)?;
                let midnight = stamp::as_utc(written.date(written.order.or(*order)?)?.into())?;
                at_clock(midnight, &written.clock.unwrap_or_default())
            }
            Format::Pattern(pattern) => {
                let parsed = strtime::parse(&*pattern, cell).ok()?;
                let instant =
                    parsed.to_timestamp().or_else(|_| parsed.to_zoned_datetime().map(|time| time.timestamp()));
                match instant {
                    Ok(instant) => stamp(instant.as_millisecond(), false),
                    Err(_) => stamp(stamp::as_utc(parsed.to_datetime().ok()?)?, true),
                }
            }
            Format::Epoch { per_second, is_named } => {
                let whole = cell.parse::<i64>().ok();
                let ticks = whole.map(|ticks| ticks as f64).or_else(|| plain_number(cell))?;
                let ms = |unit| whole.map_or_else(|| (ticks * 1e3 / unit as f64).round() as i64, |n| epoch_ms(n, unit));
                let is_near = |unit| self.previous.is_some_and(|last| ms(unit).abs_diff(last) < 366 * DAY as u64);
                if !*is_named && !is_near(*per_second) && is_near(unit_of(ticks)) {
                    *per_second = unit_of(ticks);
                }
                self.previous = Some(ms(*per_second));
                stamp(ms(*per_second), false)
            }
            Format::Spreadsheet => {
                let seconds = ((plain_number(cell)? - 25_569.0) * 86_400.0).round() as i64;
                stamp(seconds.saturating_mul(SECOND), true)
            }
        }
    }
}

fn at_clock(midnight: i64, clock: &Clock) -> Option<Stamp> {
    let wall = midnight + clock.ms;
    let ms = match &clock.zone {
        Some(zone) => {
            let time = zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(Timestamp::from_millisecond(wall).ok()?));
            // Of the hour that comes twice, `CEST` names the first and `CET` the second.
            let is_winter = zone.iana_name().is_some_and(|name| stamp::SEASONAL_ZONES.contains(&name));
            if is_winter { time.later() } else { time.compatible() }.ok()?.as_millisecond()
        }
        None => wall,
    };
    Some(Stamp { ms, is_local: clock.zone.is_none(), digits: clock.digits })
}

/// Reads `--data-timezone`.
pub fn named_zone(name: &str) -> Result<TimeZone> {
    TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).or_else(|| stamp::zone(name)).ok_or_else(|| {
        let hint = "give a name such as America/New_York, or an offset such as +02:00";
        Error::Input(format!("--data-timezone: {} is not a time zone\nhint: {hint}", quote(name)))
    })
}

/// Turns wall-clock times into UTC, in the rows that have a close. The hour that comes twice is told by the rows' order.
pub fn localise(times: &mut [i64], closes: &[f64], are_ticks: bool, zone: &TimeZone, origin: &Origin) -> Result<()> {
    let mut rows = (0..times.len()).filter(|&row| !closes[row].is_nan());
    let newest_first = rows.clone().next().zip(rows.clone().next_back()).is_some_and(|(a, b)| times[a] > times[b]);
    let mut previous = i64::MIN;
    while let Some(row) = if newest_first { rows.next_back() } else { rows.next() } {
        let wall = times[row];
        let at = |offset: Offset| wall - i64::from(offset.seconds()) * SECOND;
        let civil = Timestamp::from_millisecond(wall).map(|time| Offset::UTC.to_datetime(time));
        times[row] = match civil.map(|civil| zone.to_ambiguous_timestamp(civil).offset()) {
            Ok(AmbiguousOffset::Unambiguous { offset }) => at(offset),
            Ok(AmbiguousOffset::Fold { before, after }) => at(if at(before) > previous { before } else { after }),
            // A date alone means the day's start, also where clocks skip midnight.
            Ok(AmbiguousOffset::Gap { before, .. }) if wall % DAY == 0 => at(before),
            Ok(AmbiguousOffset::Gap { .. }) | Err(_) => {
                let cause = format!("clocks in that zone skipped {}", format_time(wall));
                let hint = "if the file ignores daylight saving, give an offset, as in `--data-timezone=-05:00`";
                return Err(origin.place(row).error(cause, hint));
            }
        };
        // A tick may share its time with the one before.
        previous = times[row] - i64::from(are_ticks);
    }
    Ok(())
}
