//! The test windows joined into one account.

use std::ops::Range;

use stratc_engine::{Outcome, Tally, Trade, TradeExit};

use crate::equity;
use crate::job::Job;

/// One test window: its bars, and the combination and outcome unless it stayed flat.
pub(super) type Leg<'a> = (Range<usize>, Option<(&'a [f64], &'a Outcome)>);

pub(super) struct Stitched {
    pub tally: Tally,
    pub equity: Vec<f64>,
    pub trades: Vec<Trade>,
}

/// Each window is scaled to start with what the one before ended with. Nothing trades after a ruin.
pub(super) fn stitch<'a>(job: &Job, bars: Range<usize>, cash: f64, legs: impl Iterator<Item = Leg<'a>>) -> Stitched {
    let mut total = Tally { cash, equity: cash, ..Tally::default() };
    let mut curve = Vec::with_capacity(bars.len());
    let mut all_trades = Vec::new();
    for (window, traded) in legs {
        let Some((combination, Outcome { tally, trades, .. })) = traded.filter(|_| !total.ruined) else {
            curve.resize(window.end - bars.start, total.equity);
            continue;
        };
        let scale = total.equity / tally.cash;
        curve.extend(equity::curve(job, combination, window, trades).iter().map(|equity| equity * scale));
        all_trades.extend(trades.iter().map(|trade| Trade {
            quantity: trade.quantity * scale,
            exit: trade.exit.map(|exit| TradeExit { pnl: exit.pnl * scale, ..exit }),
            ..*trade
        }));
        total.equity = curve[curve.len() - 1];
        total.ruined = tally.ruined;
        total.trades += tally.trades;
        total.return_sum += tally.return_sum;
        total.wins += tally.wins;
        total.gains += tally.gains * scale;
        total.losses += tally.losses * scale;
        total.fees += tally.fees * scale;
        total.bars_in_market += tally.bars_in_market;
    }

    // A drawdown or a day can span two windows, so these come from the joined curve.
    let mut peak = cash;
    for &equity in &curve {
        peak = peak.max(equity);
        total.drawdown = total.drawdown.max(1.0 - equity / peak);
    }
    for change in equity::daily_returns(job, bars, cash, &curve) {
        total.daily.add(change);
    }
    Stitched { tally: total, equity: curve, trades: all_trades }
}
