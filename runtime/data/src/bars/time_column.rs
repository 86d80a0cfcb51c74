//! Which column says when each bar opens.

use rustc_hash::FxHashSet;

use super::header::Header;
use super::names::{self, LAST_RESORT, QUALIFIED};
use super::options::Settings;
use super::sample::Sample;
use super::stamp::{DAY, MINUTE};
use super::timing::Format;

struct Candidate {
    column: usize,
    rank: u8,
    format: Option<Format>,
    is_date: bool,
    /// How many different times the sample has.
    distinct: usize,
    /// Most of its times are whole minutes, as the starts of bars are and the times of trades are not.
    is_round: bool,
}

/// The column of times, and any column that adds the time of day to it.
pub fn choose(sample: &Sample, header: &Header, settings: &Settings) -> Option<(usize, Option<usize>)> {
    let Header { labels, meanings, .. } = header;
    let rank = |i: usize| header.time_rank(i);
    let is_end = |i: usize| rank(i) == Some(LAST_RESORT) && names::is_end(&labels[i]);
    let named: Vec<_> = (0..sample.width).filter(|&i| rank(i).is_some()).collect();
    // A table's index often has no name, or a stray one.
    let is_index = |i: usize| i == 0 || labels[i].is_empty() || labels[i].contains("index");
    let stray = || {
        let is_time = |i| match sample.format(i, settings) {
            Some(Format::Text(_) | Format::Pattern(_)) => is_index(i) && (i == 0 || rank(i).is_none()),
            Some(Format::Epoch { .. }) => is_index(i) && meanings[i].is_none(),
            Some(Format::Spreadsheet) | None => false,
        };
        (0..sample.width).find(|&i| is_time(i))
    };
    match named[..] {
        [] => return Some((stray()?, None)),
        [only] if rank(only) < Some(QUALIFIED) && sample.clock_width(only).is_none() => return Some((only, None)),
        _ => {}
    }
    let is_clock =
        |i| sample.clock_width(i).is_some() && sample.format(i, settings).is_none_or(|f| f == Format::Spreadsheet);
    let clock = named
        .iter()
        .copied()
        .filter(|&i| is_clock(i))
        .min_by_key(|&i| (rank(i), !is_end(i), Format::of(&sample.cells(i)).is_some()));
    let clock = clock.filter(|&i| named.len() > 1 || Format::of(&sample.cells(i)).is_none());

    let candidate = |column: usize| {
        let format = sample.format(column, settings);
        let times: Vec<_> = format.iter().flat_map(|format| sample.rough_times(column, format)).flatten().collect();
        Candidate {
            column,
            rank: rank(column).unwrap_or(QUALIFIED + 1),
            format,
            is_date: times.iter().all(|ms| ms % DAY == 0),
            distinct: times.iter().collect::<FxHashSet<_>>().len(),
            is_round: times.iter().filter(|&ms| ms % MINUTE == 0).count() * 2 > times.len(),
        }
    };
    let candidates: Vec<_> =
        named.iter().copied().filter(|&i| Some(i) != clock).chain(stray()).map(candidate).collect();
    let choices = candidates.iter().map(|it| {
        let is_epoch = matches!(it.format, Some(Format::Epoch { .. }));
        // The time of a day's high or of its last trade adds nothing to dates that tell the rows apart.
        let dates_repeat = it.distinct * 10 <= sample.cells(it.column).len() * 9;
        let adds = |&i: &usize| dates_repeat || rank(i) != Some(LAST_RESORT) || is_end(i);
        let own_clock = clock.filter(|_| it.is_date && !is_epoch).filter(adds);
        let has_finer_ends = |other: &Candidate| is_end(other.column) && other.distinct > it.distinct;
        let is_too_coarse = it.is_date && dates_repeat && own_clock.is_none() && candidates.iter().any(has_finer_ends);
        // Another column tells the rows apart far better, or as well and on the minute.
        let is_better = |other: &Candidate| {
            let is_rounder = other.is_round && !it.is_round && other.distinct >= it.distinct;
            other.rank <= QUALIFIED && (other.distinct >= 2 * it.distinct || is_rounder)
        };
        let is_poor = own_clock.is_none() && candidates.iter().any(is_better);
        let order = (
            (is_too_coarse, it.rank > QUALIFIED, it.format.is_none(), is_poor, it.rank),
            (!is_epoch, !names::is_utc(&labels[it.column]), it.is_date && own_clock.is_none()),
        );
        (order, it.column, own_clock)
    });
    choices.min().map(|(_, time, clock)| (time, clock))
}
