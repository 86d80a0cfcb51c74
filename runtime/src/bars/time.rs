//! Times as text.

use std::ops::Range;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::error::{Error, Result};

/// `YYYY-MM-DD HH:MM:SS` in UTC, with a fraction only if there is one.
pub fn format_time(ms: i64) -> String {
    Timestamp::from_millisecond(ms).map_or_else(|_| ms.to_string(), |t| t.strftime("%Y-%m-%d %H:%M:%S%.f").to_string())
}

/// The span, in milliseconds, that a typed date or time names: all of a day for `2024-03-01`.
pub fn parse_time(text: &str, zone: &TimeZone) -> Result<Range<i64>> {
    let span = || -> std::result::Result<Range<i64>, jiff::Error> {
        let start = text.parse::<DateTime>()?.to_zoned_datetime(zone.clone())?;
        let end = start.checked_add(if text.contains(':') { 1.second() } else { 1.day() })?;
        Ok(start.timestamp().as_millisecond()..end.timestamp().as_millisecond())
    };
    span().map_err(|_| Error::Input(format!("`{text}` is not a date\nhint: write 2024-03-01 or \"2024-03-01 09:30\"")))
}
