//! `--stamped end`: from the times at which bars end to those at which they open.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::stamp::{self, DAY, MINUTE, SECOND};
use super::survey::commonest_gap;

/// Returns how far short of a whole minute or second all these times are, as `09:34:59.999` is. Such an end is
/// inclusive.
pub fn shortfall(times: &[i64]) -> Option<i64> {
    let is_short = |by: i64, unit: i64| times.iter().all(|time| (time + by) % unit == 0);
    [(1, SECOND), (SECOND, MINUTE)].into_iter().find(|&(by, unit)| is_short(by, unit)).map(|(by, _)| by)
}

/// Moves rising ends to the opens. No bar opens before the last has ended, so that a session's short last bar is right.
/// Returns false for a single bar of unknown length.
pub fn move_to_opens(times: &mut [i64], length: Option<i64>) -> bool {
    let Some(length) = length.or_else(|| commonest_gap(times)) else { return false };
    let shortfall = shortfall(times).filter(|&by| by < length).unwrap_or(0);
    let mut previous_end = i64::MIN;
    for time in times {
        let end = *time + shortfall;
        (*time, previous_end) = ((end - length).max(previous_end), end);
    }
    true
}

/// Moves the rising last dates of weeks, months and the like to their first dates. A day's are the same.
pub fn move_to_first_dates(dates: &mut [i64], length: Option<i64>) {
    let is_daily = length.is_none() && dates.windows(2).any(|pair| pair[1] - pair[0] == DAY);
    let gap = commonest_gap(dates).filter(|&gap| !is_daily && gap > 4 * DAY);
    let days = length.or(gap).unwrap_or(DAY) / DAY;
    let mut previous_end = i64::MIN;
    for date in dates {
        let months = (days >= 28).then_some((days + 15) / 30);
        let first = months.and_then(|months| month_start(*date, months)).unwrap_or(*date - (days - 1) * DAY);
        let mut first = first.max(previous_end);
        // A week that ends on a Friday opens on the Monday. 1970-01-03 was a Saturday.
        if days == 7 {
            first += (2 - (first / DAY - 2).rem_euclid(7)).max(0) * DAY;
        }
        (*date, previous_end) = (first.min(*date), *date + DAY);
    }
}

/// Returns the first date of a span of `months`, the last of which holds `date`.
fn month_start(date: i64, months: i64) -> Option<i64> {
    let date = TimeZone::UTC.to_datetime(Timestamp::from_millisecond(date).ok()?).first_of_month();
    stamp::as_utc(date.checked_sub(Span::new().try_months(months - 1).ok()?).ok()?)
}
