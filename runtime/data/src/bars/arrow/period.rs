//! The periods of pandas, which are stored as a count of days, weeks or months since 1970.

use arrow_schema::Field;
use jiff::civil::Date;

use crate::bars::stamp::{self, DAY, HOUR, MINUTE, SECOND};
use crate::bars::timing::epoch_ms;

const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
const MONTHS: [&str; 12] = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];

/// If a column holds periods, their frequency: `D`, `W-FRI`, `5min`.
pub fn frequency(field: &Field) -> Option<String> {
    field.extension_type_name().filter(|&name| name == "pandas.period")?;
    let metadata: serde_json::Value = serde_json::from_str(field.extension_type_metadata()?).ok()?;
    metadata["freq"].as_str().map(String::from)
}

/// When a period starts on the wall clock. `None` if the frequency is not known.
pub fn start(frequency: &str, ordinal: i64) -> Option<i64> {
    // A multiple counts in its base unit, and an anchor says where a period ends.
    let frequency = frequency.trim_start_matches(|c: char| c.is_ascii_digit());
    let (unit, anchor) = frequency.split_once('-').map_or((frequency, None), |(unit, anchor)| (unit, Some(anchor)));
    let place = |names: &[&str], usual| names.iter().position(|&name| name == anchor.unwrap_or(usual));
    let months = |length: i64| {
        let month = ordinal.checked_mul(length)?.checked_add(place(&MONTHS, "DEC")? as i64 - 11)?;
        let year = (1970 + month.div_euclid(12)).try_into().ok()?;
        stamp::as_utc(Date::new(year, month.rem_euclid(12) as i8 + 1, 1).ok()?.into())
    };
    match unit {
        "Y" | "A" | "YE" => months(12),
        "Q" | "QE" => months(3),
        "M" | "ME" => months(1),
        "W" => ordinal.checked_mul(7)?.checked_add(place(&WEEKDAYS, "SUN")? as i64 - 10)?.checked_mul(DAY),
        "B" => {
            // 1970-01-01 was the fourth working day of its week.
            let days = ordinal.checked_add(3)?;
            (days.div_euclid(5).checked_mul(7)?.checked_add(days.rem_euclid(5) - 3)?).checked_mul(DAY)
        }
        "D" => ordinal.checked_mul(DAY),
        "h" | "H" => ordinal.checked_mul(HOUR),
        "min" | "T" => ordinal.checked_mul(MINUTE),
        "s" | "S" => ordinal.checked_mul(SECOND),
        "ms" | "L" => Some(ordinal),
        "us" | "U" => Some(epoch_ms(ordinal, 1_000_000)),
        "ns" | "N" => Some(epoch_ms(ordinal, 1_000_000_000)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bars::format_time;

    /// Each is the `ordinal` and the `start_time` of `pandas.Period("2024-01-30 13:30", frequency)`.
    #[test]
    fn a_period_starts_when_pandas_says() {
        for (frequency, ordinal, expected) in [
            ("D", 19_752, "2024-01-30 00:00:00"),
            ("B", 14_108, "2024-01-30 00:00:00"),
            ("W-SUN", 2_823, "2024-01-29 00:00:00"),
            ("W-FRI", 2_822, "2024-01-27 00:00:00"),
            ("2M", 648, "2024-01-01 00:00:00"),
            ("Q-MAR", 219, "2024-01-01 00:00:00"),
            ("Y-JUN", 54, "2023-07-01 00:00:00"),
            ("h", 474_061, "2024-01-30 13:00:00"),
            ("5min", 28_443_690, "2024-01-30 13:30:00"),
        ] {
            assert_eq!(format_time(start(frequency, ordinal).unwrap()), expected, "{frequency}");
        }
        assert_eq!(start("C", 1), None);
    }
}
