//! Trades and quotes, which `--resample` builds bars from.

use super::options::{Settings, Stamped};
use super::rows::Table;
use super::stamp::{DAY, MINUTE, SECOND};
use super::survey::commonest_gap;
use super::zeros::MAX_SIGNED_MOVES;

/// Whether a table holds single prices at any times, which may repeat, and not bars.
pub fn holds_ticks(Table { bars, layout, .. }: &Table, settings: &Settings) -> bool {
    let prices = &layout.prices;
    if prices.open.or(prices.high).or(prices.low).is_some() {
        return false;
    }
    let times = bars.priced_times();
    // Only a bar has an end.
    let has_ends = prices.ask.is_none() && (settings.stamped == Some(Stamped::End) || layout.is_named_end);
    let shortest = if has_ends { SECOND } else { MINUTE };
    let is_on_grid = |gap: i64| gap >= shortest && times.iter().all(|time| (time - times[0]) % gap == 0);
    let are_closes = (prices.is_named_close || has_ends) && commonest_gap(&times).map(i64::abs).is_some_and(is_on_grid);
    !(are_closes || times.iter().all(|time| time % DAY == 0))
}

/// Turns each bid into the midpoint of its quote. A side that a row leaves out, or gives as 0, has not changed.
pub fn midpoints(times: &[i64], bids: &mut [f64], asks: &[f64]) {
    let is_newest_first = times.first() > times.last();
    let goes_below_zero = bids.iter().any(|&bid| bid < 0.0);
    let mut quote = [f64::NAN; 2];
    for row in (0..times.len()).map(|row| if is_newest_first { times.len() - 1 - row } else { row }) {
        let is_far_from_zero = quote[0].abs() > MAX_SIGNED_MOVES * (quote[1] - quote[0]).abs();
        let can_be_zero = goes_below_zero && !is_far_from_zero;
        let given =
            [bids[row], asks[row]].map(|price| (!price.is_nan() && (price != 0.0 || can_be_zero)).then_some(price));
        quote = [0, 1].map(|side| given[side].unwrap_or(quote[side]));
        bids[row] = if given == [None; 2] { f64::NAN } else { midpoint(quote[0], quote[1]) };
    }
}

/// Returns the midpoint to 15 digits, which takes away the noise of adding two decimals.
fn midpoint(bid: f64, ask: f64) -> f64 {
    // Each of these powers of ten is exact.
    let size = bid.abs().max(ask.abs());
    let scale =
        std::iter::successors(Some(1.0), |scale| Some(scale * 10.0)).take(23).find(|scale| size * scale >= 1e14);
    scale.map_or(bid.midpoint(ask), |scale| (bid.midpoint(ask) * scale).round() / scale)
}
