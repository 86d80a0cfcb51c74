//! The account: fills, fees and the running totals.

use stratc_compiler::arithmetic::{NA, RUIN, TIE_BAND, finite_or_na, moved_by_share};
use stratc_compiler::ir::{Account, Rules, Side};
use stratc_compiler::specialize::Scalars;

use crate::{Outcome, Reason, Tally, Trade, TradeExit};

pub struct Ledger {
    pub tally: Tally,
    pub position: Option<Trade>,
    /// What trailing stops are measured from.
    pub best_price: f64,
    balance: f64,
    entry_fee: f64,
    /// The bar and the return of the last exit.
    last_exit: Option<(usize, f64)>,
    peak: f64,
    last_mark: f64,
    /// `None` if nobody wants the list.
    trades: Option<Vec<Trade>>,
    /// One of the two fees is 0.
    fee_per_fill: f64,
    fee_per_round_trip: f64,
    slippage: f64,
    size_in_units: bool,
}

impl Ledger {
    pub fn new(rules: &Rules, scalars: &Scalars, list_trades: bool) -> Ledger {
        let cash = scalars.get(rules.cash);
        let fee = scalars.get(rules.fee.rate);
        Ledger {
            tally: Tally { cash, equity: cash, ..Tally::default() },
            position: None,
            best_price: NA,
            balance: cash,
            entry_fee: 0.0,
            last_exit: None,
            peak: cash,
            last_mark: cash,
            trades: list_trades.then(Vec::new),
            fee_per_fill: if rules.fee.round_trip { 0.0 } else { fee },
            fee_per_round_trip: if rules.fee.round_trip { fee } else { 0.0 },
            slippage: scalars.get(rules.slippage),
            size_in_units: rules.size.in_units,
        }
    }

    pub fn side(&self) -> Option<Side> {
        self.position.map(|held| held.side)
    }

    pub fn equity(&self, price: f64) -> f64 {
        match self.position {
            Some(held) => self.balance + (held.side.sign() * held.quantity) * (price - held.entry_price),
            None => self.balance,
        }
    }

    /// What a rule reads on `bar`, with the market at `price`.
    pub fn read(&self, name: Account, bar: usize, price: f64) -> f64 {
        finite_or_na(match name {
            Account::Position => self.side().map_or(0.0, Side::sign),
            Account::Equity => self.equity(price),
            Account::ClosedTrades => self.tally.trades as f64,
            Account::EntryPrice => self.position.map_or(NA, |held| held.entry_price),
            Account::BarsHeld => self.position.map_or(NA, |held| (bar - held.entry_bar) as f64),
            Account::LastReturn => self.last_exit.map_or(NA, |(_, last_return)| last_return),
            Account::BarsSinceExit => self.last_exit.map_or(NA, |(exit_bar, _)| (bar - exit_bar) as f64),
        })
    }

    /// Opens a position from flat, if the account can.
    pub fn enter(&mut self, bar: usize, side: Side, size: f64, price: f64) {
        let entry_price = moved_by_share(price, side.sign() * self.slippage);
        let quantity = if self.size_in_units {
            size
        } else {
            (size * self.balance) / (entry_price.abs() * (1.0 + self.fee_per_fill))
        };
        let value = (quantity * entry_price).abs();
        if self.balance > RUIN && quantity > 0.0 && value.is_finite() {
            self.entry_fee = value * self.fee_per_fill;
            self.balance -= self.entry_fee;
            self.tally.fees += self.entry_fee;
            self.best_price = entry_price;
            self.position = Some(Trade { side, entry_bar: bar, entry_price, quantity, exit: None });
        }
    }

    /// Follows a bar on which the position has met no stop.
    pub fn survive(&mut self, side: Side, high: f64, low: f64) {
        self.best_price = if side == Side::Long { self.best_price.max(high) } else { self.best_price.min(low) };
    }

    /// Closes the position, if there is one.
    pub fn exit(&mut self, bar: usize, price: f64, reason: Reason) {
        let Some(held) = self.position.take() else { return };
        let sign = held.side.sign();
        let price = if reason == Reason::TakeProfit { price } else { moved_by_share(price, -sign * self.slippage) };
        let value = (held.quantity * held.entry_price).abs();
        let fill_fee = if self.fee_per_fill == 0.0 { 0.0 } else { (held.quantity * price).abs() * self.fee_per_fill };
        let fee = fill_fee + value * self.fee_per_round_trip;
        let gain = (sign * held.quantity) * (price - held.entry_price) - fee;
        self.balance += gain;
        let pnl = gain - self.entry_fee;
        let pnl = if pnl.abs() <= TIE_BAND * value { 0.0 } else { pnl };

        self.last_exit = Some((bar, pnl / value));
        self.tally.trades += 1;
        self.tally.return_sum += pnl / value;
        self.tally.fees += fee;
        if pnl > 0.0 {
            self.tally.wins += 1;
            self.tally.gains += pnl;
        } else if pnl < 0.0 {
            self.tally.losses -= pnl;
        }
        if let Some(trades) = &mut self.trades {
            trades.push(Trade { exit: Some(TradeExit { bar, price, pnl, reason }), ..held });
        }
    }

    /// Records a bar's equity, after every fill.
    pub fn record(&mut self, close: f64, ends_day: bool) {
        let equity = self.equity(close);
        self.tally.equity = equity;
        self.peak = self.peak.max(equity);
        self.tally.drawdown = self.tally.drawdown.max(1.0 - equity / self.peak);
        if ends_day {
            self.tally.daily.add(equity / self.last_mark - 1.0);
            self.last_mark = equity;
        }
    }

    pub fn take_closed_trades(&mut self) -> impl Iterator<Item = Trade> {
        self.trades.iter_mut().flat_map(|closed| closed.drain(..))
    }

    pub fn into_outcome(self, snapshots: Vec<Tally>) -> Outcome {
        let trades = self.trades.map(|closed| closed.into_iter().chain(self.position).collect());
        Outcome { tally: self.tally, snapshots, trades: trades.unwrap_or_default() }
    }
}
