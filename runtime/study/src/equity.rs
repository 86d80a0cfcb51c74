//! The recorded equity of each bar, computed from a run's trades.

use std::ops::Range;

use stratc_compiler::specialize::Scalars;
use stratc_engine::Trade;

use crate::job::Job;

/// Rebuilds the equity on each of `bars`, on which `combination` made these trades.
pub(crate) fn curve(job: &Job, combination: &[f64], bars: Range<usize>, trades: &[Trade]) -> Vec<f64> {
    let program = &job.strategy.program;
    let closes = &job.market.bars().close;
    let scalars = Scalars::new(program, combination);
    let entry_fee = if program.rules.fee.round_trip { 0.0 } else { scalars.get(program.rules.fee.rate) };
    let mut balance = scalars.get(program.rules.cash);
    let mut curve = Vec::with_capacity(bars.len());
    for &Trade { side, entry_bar, entry_price, quantity, exit } in trades {
        curve.resize(entry_bar - bars.start, balance);
        let after_fee = balance - (quantity * entry_price).abs() * entry_fee;
        let held = &closes[entry_bar..exit.map_or(bars.end, |exit| exit.bar)];
        curve.extend(held.iter().map(|close| after_fee + side.sign() * quantity * (close - entry_price)));
        balance += exit.map_or(0.0, |exit| exit.pnl);
    }
    curve.resize(bars.len(), balance);
    curve
}

/// The return of each day that `bars` touch, the first against `cash`. `curve` has a value for each of those bars.
pub(crate) fn daily_returns(job: &Job, bars: Range<usize>, cash: f64, curve: &[f64]) -> Vec<f64> {
    let day_ends = &job.market.day_ends()[job.market.days_in(bars.clone())];
    let marks = day_ends.iter().map(|&bar| curve[(bar as usize).min(bars.end - 1) - bars.start]);
    let mut last_mark = cash;
    marks.map(|mark| mark / std::mem::replace(&mut last_mark, mark) - 1.0).collect()
}
