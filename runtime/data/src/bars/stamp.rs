//! Takes a written date and time apart. What the parts mean on the calendar is left to jiff.

use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};

use super::names::fold;

pub const SECOND: i64 = 1000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Dmy,
    Mdy,
    Ymd,
}

pub struct Written {
    /// The date's parts in the order written, unless `order` is `Ymd`.
    pub parts: [i16; 3],
    /// `None` where the text does not show it.
    pub order: Option<Order>,
    pub short_year: bool,
    /// Only a year and a month were written.
    pub whole_month: bool,
    pub clock: Option<Clock>,
}

#[derive(Clone, Default)]
pub struct Clock {
    pub ms: i64,
    /// The length of the last unit written.
    pub precision: i64,
    pub zone: Option<TimeZone>,
    /// Set only if other digits in these places would move the time by just as much.
    pub digits: Option<Digits>,
}

/// Where in the text the two digits of each unit start.
#[derive(Clone, Copy, Default)]
pub struct Digits {
    pub hour: usize,
    pub minute: usize,
    pub second: Option<usize>,
}

impl Written {
    /// `order` counts only where the text does not show its own.
    pub fn date(&self, order: Order) -> Option<Date> {
        let [a, b, c] = self.parts;
        let (year, month, day) = match self.order.unwrap_or(order) {
            Order::Dmy => (c, b, a),
            Order::Mdy => (c, a, b),
            Order::Ymd => (a, b, c),
        };
        let year = if !self.short_year { year } else { 1950 + (year + 50) % 100 };
        Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
    }
}

/// The milliseconds since 1970 of a time read as UTC.
pub fn as_utc(time: DateTime) -> Option<i64> {
    Some(Offset::UTC.to_timestamp(time).ok()?.as_millisecond())
}

/// English, German, French, Spanish, Portuguese, Italian, Dutch and Polish. Three letters or more of a name will do.
const MONTHS: [&str; 12] = [
    "january januar janvier enero janeiro gennaio januari styczen stycznia",
    "february februar fevrier febrero fevereiro febbraio februari luty lutego",
    "march marz mrz mars marzo marco maart mrt marzec marca",
    "april avril abril aprile kwiecien kwietnia",
    "may mai mayo maio maggio mei maja",
    "june juni juin junio junho giugno czerwiec czerwca",
    "july juli juillet julio julho luglio lipiec lipca",
    "august aout agosto augustus sierpien sierpnia",
    "september septembre septiembre setembro settembre wrzesien wrzesnia",
    "october oktober octobre octubre outubro ottobre pazdziernika",
    "november novembre noviembre novembro listopada",
    "december dezember decembre diciembre dezembro dicembre grudzien grudnia",
];
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
const FILLERS: &[&str] = &["st", "nd", "rd", "th", "of", "de", "年", "月", "년", "월"];
/// Only the abbreviations that mean one thing the world over, in hours east.
const ZONES: &[(&str, i8)] = &[
    ("EST", -5),
    ("EDT", -4),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
    ("CEST", 2),
    ("EEST", 3),
    ("MSK", 3),
    ("HKT", 8),
    ("SGT", 8),
    ("JST", 9),
    ("KST", 9),
];

/// Zones with summer time that go by the abbreviation of their winter time.
pub const SEASONAL_ZONES: [&str; 2] = ["CET", "EET"];

fn begins(names: &str, word: &str) -> bool {
    word.len() >= 3 && names.split(' ').any(|name| name.starts_with(word))
}

fn month_named(word: &str) -> Option<i16> {
    let mut months = (1..).zip(MONTHS).filter(|(_, names)| begins(names, word));
    months.next().filter(|_| months.next().is_none()).map(|(month, _)| month)
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

#[derive(Clone, Copy)]
enum Part {
    /// One or two digits.
    Short(i16),
    Year(i16),
    Month(i16),
    Absent,
}

pub fn scan(text: &str) -> Option<Written> {
    use Part::{Absent, Month, Short, Year};
    let mut parts = [Absent; 3];
    let mut count = 0;
    let mut rest = text;
    if matches!(split_digits(text).0.len(), 8 | 10 | 12 | 14) {
        parts = [Year(text[..4].parse().ok()?), Short(text[4..6].parse().ok()?), Short(text[6..8].parse().ok()?)];
        (count, rest) = (3, &text[8..]);
    }
    while count < 3 && !rest.is_empty() {
        if rest.len() < text.len() {
            rest = rest.trim_start_matches(['-', '/', '.', ',', ' ', '\u{a0}']);
        }
        let (digits, after) = split_digits(rest);
        let part = match digits.len() {
            1 | 2 => Short(digits.parse().ok()?),
            4 => Year(digits.parse().ok()?),
            0 => {
                let length = rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len());
                let word = fold(&rest[..length]);
                rest = &rest[length..];
                if FILLERS.contains(&word.as_str()) || (count == 0 && begins(WEEKDAYS, &word)) {
                    continue;
                }
                Month(month_named(&word)?)
            }
            _ => return None,
        };
        if !digits.is_empty() {
            rest = after;
        }
        parts[count] = part;
        count += 1;
    }
    let known = Some(Order::Ymd);
    // `2024.10` is a price.
    let is_month = || text.contains(['-', '/', '年']);
    let (parts, order, short_year) = match parts {
        [Year(y), Short(m) | Month(m), Short(d)] => ([y, m, d], known, false),
        [Short(d), Month(m), Year(y)] | [Month(m), Short(d), Year(y)] => ([y, m, d], known, false),
        [Short(d), Month(m), Short(y)] | [Month(m), Short(d), Short(y)] => ([y, m, d], known, true),
        [Short(a), Short(b), Year(y)] => ([a, b, y], None, false),
        [Short(a), Short(b), Short(c)] => ([a, b, c], None, true),
        [Month(m), Year(y), Absent] => ([y, m, 1], known, false),
        [Year(y), Short(m), Absent] | [Short(m), Year(y), Absent] if is_month() => ([y, m, 1], known, false),
        _ => return None,
    };
    let rest = rest.trim_start_matches(['T', 't', ' ', ',', '_', '.', '日', '일', '\u{a0}']);
    let rest = rest.strip_prefix("at ").unwrap_or(rest);
    let clock = if rest.is_empty() { None } else { Some(scan_clock(rest, text.len() - rest.len())?) };
    Some(Written { parts, order, short_year, whole_month: count == 2, clock })
}

/// Reads `09:30`, `093000`, `9:30:00.5 PM` and the like, and any zone. `at` is where `text` starts in its cell.
pub fn scan_clock(text: &str, at: usize) -> Option<Clock> {
    let (first, mut rest) = split_digits(text);
    let mut units = [""; 3];
    let mut starts = [at, at + 2, at + 4];
    match first.len() {
        4 | 6 => units = [&first[..2], &first[2..4], &first[4..]],
        1 | 2 => {
            units[0] = first;
            for unit in 1..3 {
                let Some(after) = rest.strip_prefix([':', '.']) else { break };
                starts[unit] = at + text.len() - after.len();
                (units[unit], rest) = split_digits(after);
                if !matches!(units[unit].len(), 1 | 2) {
                    return None;
                }
            }
        }
        _ => return None,
    }
    let [mut hour, minute, second] = units.map(|unit| unit.parse::<i64>().unwrap_or(0));
    let mut precision = [HOUR, MINUTE, SECOND][units.iter().rposition(|unit| !unit.is_empty())?];
    let mut fraction = 0;
    if let (SECOND, Some(after)) = (precision, rest.strip_prefix(['.', ',', ':'])) {
        let digits;
        (digits, rest) = split_digits(after);
        fraction = digits.bytes().chain(*b"000").take(3).fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
        precision = 1;
    }
    let half = strip_half_day(rest);
    if let Some((start, after)) = half {
        if hour > 12 {
            return None;
        }
        (hour, rest) = (hour % 12 + start, after);
    }
    let ms = hour * HOUR + minute * MINUTE + second * SECOND + fraction;
    if ms > DAY || minute > 59 || second > 59 {
        return None;
    }
    let zone = if rest.trim().is_empty() { None } else { Some(zone(rest.trim())?) };
    let is_regular = half.is_none()
        && zone.as_ref().is_none_or(|zone| zone.to_fixed_offset().is_ok())
        && matches!(units.map(str::len), [2, 2, 0 | 2]);
    let digits = Digits { hour: starts[0], minute: starts[1], second: (!units[2].is_empty()).then_some(starts[2]) };
    Some(Clock { ms, precision, zone, digits: is_regular.then_some(digits) })
}

/// The hour at which the half day that `text` names starts, and the text after it.
fn strip_half_day(text: &str) -> Option<(i64, &str)> {
    let text = text.trim_start().trim_start_matches('-');
    [("am", 0), ("pm", 12), ("a.m.", 0), ("p.m.", 12)].into_iter().find_map(|(word, start)| {
        let (head, rest) = text.split_at_checked(word.len())?;
        (head.eq_ignore_ascii_case(word) && !rest.starts_with(char::is_alphabetic)).then_some((start, rest))
    })
}

/// Reads `Z`, `UTC`, `GMT+0200`, `-05:00`, `EST` or `America/New_York`.
pub fn zone(text: &str) -> Option<TimeZone> {
    if let Some(&(_, hours)) = ZONES.iter().find(|(name, _)| *name == text) {
        return Some(TimeZone::fixed(Offset::from_hours(hours).ok()?));
    }
    let offset = ["UTC", "GMT", "utc", "Z", "z"].iter().find_map(|name| text.strip_prefix(name)).unwrap_or(text);
    let Some(digits) = offset.trim_start().strip_prefix(['+', '-']) else {
        return if offset.is_empty() {
            Some(TimeZone::UTC)
        } else {
            (text.contains('/') || SEASONAL_ZONES.contains(&text)).then(|| TimeZone::get(text).ok())?
        };
    };
    let (hours, rest) = split_digits(digits);
    let (hours, (minutes, rest)) = match (hours.len(), rest.strip_prefix(':')) {
        (4, None) => (&hours[..2], (&hours[2..], rest)),
        (1 | 2, Some(rest)) => (hours, split_digits(rest)),
        (1 | 2, None) => (hours, ("00", rest)),
        _ => return None,
    };
    // A name after an offset adds nothing.
    if minutes.len() != 2 || !(rest.is_empty() || rest.starts_with(['[', ' '])) {
        return None;
    }
    let seconds = hours.parse::<i32>().ok()? * 3600 + minutes.parse::<i32>().ok().filter(|&m| m < 60)? * 60;
    Some(TimeZone::fixed(
        Offset::from_seconds(if offset.trim_start().starts_with('-') { -seconds } else { seconds }).ok()?,
    ))
}
