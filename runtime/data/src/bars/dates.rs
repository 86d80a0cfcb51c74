//! Bars of a day or longer are dates, and are held as midnight in UTC whatever the zone of their market.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Bars;
use super::stamp::{DAY, HOUR, MINUTE, SECOND};

/// Daily bars are at least this far apart, even when the clocks change.
const MIN_DAY: i64 = 22 * HOUR;
/// How far the seasons move a midnight, as seen from one fixed offset.
const MAX_DRIFT: i64 = 2 * HOUR;

/// Whether a test passes on most pairs of neighbours. It tries a few hundred, so that its cost does not grow with the
/// bars. A single time has no pair.
fn in_most_pairs(times: &[i64], test: impl Fn(i64, i64) -> bool) -> Option<bool> {
    const MAX_PAIRS: usize = 256;
    // An odd stride does not fall in step with bars that come in pairs.
    let pairs = times.windows(2).step_by(times.len().div_ceil(MAX_PAIRS) | 1);
    let tried = pairs.len();
    (tried > 0).then(|| pairs.filter(|pair| test(pair[0], pair[1])).count() * 2 > tried)
}

/// Whether times in either order are mostly a day or more apart. One time does not say.
pub fn are_daily(times: &[i64]) -> Option<bool> {
    in_most_pairs(times, |one, other| (one - other).abs() >= MIN_DAY)
}

/// Whether times are dates: all are midnight in UTC, but for a stray such as the unfinished last bar of a download.
pub fn are_dates(times: &[i64]) -> bool {
    let is_date = |time: i64| time % DAY == 0;
    match times {
        [only] => is_date(*only),
        [first, second, _] => is_date(*first) && is_date(*second),
        _ => in_most_pairs(times, |one, other| is_date(one) && is_date(other)) == Some(true),
    }
}

/// Returns the reading of a zone's clock at a time.
pub fn wall_clock(time: i64, zone: &TimeZone) -> i64 {
    let offset = Timestamp::from_second(time.div_euclid(SECOND)).map_or(0, |at| zone.to_offset(at).seconds());
    time + i64::from(offset) * SECOND
}

/// The dates of daily bars, if they are stamped with midnight in this zone. A stray keeps its reading of the clock.
pub fn at_midnight_in(bars: &Bars, zone: &TimeZone) -> Option<Vec<i64>> {
    // One offset stands for a whole file, so in the other season its midnights are off by an hour.
    let snap = |&time: &i64| {
        let wall = wall_clock(time, zone);
        let drift = (wall + DAY / 2).rem_euclid(DAY) - DAY / 2;
        if drift.abs() <= MAX_DRIFT && drift % (30 * MINUTE) == 0 { wall - drift } else { wall }
    };
    let priced = bars.priced_times();
    let has_midnight = priced.iter().any(|&time| wall_clock(time, zone) % DAY == 0);
    (has_midnight && are_dates(&priced.iter().map(snap).collect::<Vec<_>>()))
        .then(|| bars.time.iter().map(snap).collect())
}
