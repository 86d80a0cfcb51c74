//! Notices about bars that were read without fault, but are doubtful to trade on.

use std::ops::Range;

use stratc_data::bars::survey::{Jump, commonest_gap};
use stratc_data::bars::{DAY, format_duration, format_time, parse_date, parse_time};
use stratc_data::market::Market;
use stratc_data::words::counted;

use crate::options::JobOptions;

/// A rise by this factor is as large as that of the smallest reverse split.
const LEAP: f64 = 1.4;

/// Returns the notices, one line each. `traded` is the period.
pub(super) fn about_bars(market: &Market, traded: Range<usize>, options: &JobOptions) -> impl Iterator<Item = String> {
    let file = options.data.first().filter(|_| options.bars.is_none());
    let name = file.map_or("the data".into(), |file| file.display().to_string());
    let name = if name == "-" { "standard input".into() } else { name };
    let late = past_the_end(market, traded.end - 1, options);
    let notices = [late, split(market, traded, options), wrong_length(market, options), early_dates(market)];
    notices.into_iter().flatten().map(move |notice| format!("{name}: {notice}"))
}

/// A bar is picked by its open, so a resampled one can bring in rows that `--to` was meant to hold back.
fn past_the_end(market: &Market, last: usize, options: &JobOptions) -> Option<String> {
    let length = options.read.resample?;
    let to = options.to.as_deref()?;
    let opens = market.bars().time[last];
    let end = if market.has_dates() { parse_date(to) } else { parse_time(to, market.timezone()) }.ok()?.end;
    (opens + length > end).then(|| {
        let [opens, length, flag] = [format_time(opens), format_duration(length), options.places.of("to")];
        format!("the last bar opens at {opens} and lasts {length}, so it takes in any prices that come after {flag}")
    })
}

/// Shares split overnight, so only each day's first bar is looked at.
fn split(market: &Market, traded: Range<usize>, options: &JobOptions) -> Option<String> {
    let bars = market.bars();
    let first_bars = market.day_ends()[market.days_in(traded.clone())].iter().map(|&last| last as usize + 1);
    let first_bars = first_bars.filter(|&bar| bar < traded.end);
    let jumps: Vec<_> = first_bars.clone().filter_map(|bar| Jump::at(bars, bar)).collect();
    let &Jump { bar, new, old } = jumps.first()?;
    // A spread doubles and halves of itself as it nears zero, and a series that leaps on most days is just growing.
    let leaps = first_bars.filter(|&bar| bars.open()[bar] > LEAP * bars.close[bar - 1]).count();
    let is_growing = new < old && leaps * 2 >= market.days_in(traded).len();
    if is_growing || bars.close.iter().any(|&close| close <= 0.0) {
        return None;
    }
    let others = match jumps.len() as u64 - 1 {
        0 => String::new(),
        more => format!(" (and {})", counted(more, "later jump")),
    };
    let remedy = match options.read.adjust {
        true => "the adjusted close does not undo it",
        false => "if it is one, give `--adjust` on a file with an `Adj Close` column, or use adjusted prices",
    };
    let before = bars.close[bar - 1];
    let after = bars.open()[bar];
    let time = format_time(bars.time[bar]);
    Some(format!("the jump from {before} to {after} at {time} looks like a split of {new} for {old}{others}; {remedy}"))
}

/// Bars may be missing, so a `--bar` below the commonest gap is wrong only if no gap is that short.
fn wrong_length(market: &Market, options: &JobOptions) -> Option<String> {
    let given = options.bar.filter(|_| options.read.resample.is_none())?;
    let times = &market.bars().time;
    let usual = commonest_gap(times)?;
    let [flag, said, found] = [options.places.of("bar"), format_duration(given), format_duration(usual)];
    let fact = format!("most bars are {found} apart, but {flag} says {said}");
    // Months differ in length by a tenth.
    if given - usual > usual / 8 {
        Some(format!("{fact}; it does not join bars, as `--resample {said}` does"))
    } else {
        let is_too_short = usual - given > usual / 8 && times.windows(2).all(|pair| pair[1] - pair[0] > given);
        is_too_short.then(|| format!("{fact}, and no two are that close; `--resample` only makes longer bars"))
    }
}

/// Daily bars at a midnight further east fall on the day before, which shows as weeks from Sunday to Thursday.
fn early_dates(market: &Market) -> Option<String> {
    if market.has_dates() || market.day_numbers().len() != market.bars().len() {
        return None;
    }
    // 1970-01-01 was a Thursday.
    let has = |after_thursday: i32| market.day_numbers().iter().any(|day| day.rem_euclid(7) == after_thursday);
    (market.bar_length() == DAY && market.bars().len() >= 5 && has(3) && !has(1)).then(|| {
        "its daily bars fall on Sundays and never on Fridays; if they are stamped with midnight in another zone, name \
         it with `--data-timezone`"
            .into()
    })
}
