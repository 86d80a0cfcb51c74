//! The account: fills, fees and the running totals. The interpreter's ledger says the same.

use super::builder::Builder;
use crate::arithmetic::{NA, RUIN, TIE_BAND};
use crate::expr::{Choice, Direction, Term, Unary};
use crate::ir::{Account, Fee, Side};
use crate::step::ir::{Action, ENTRY, Odds, Total, Type};

pub(super) struct Ledger<'p> {
    step: &'p Builder<'p>,
    /// It is 1 for long, -1 for short and 0 for flat.
    pub side: Term<'p>,
    /// The cash is kept apart from the position, which is the next five.
    balance: Term<'p>,
    /// `side * quantity`. Like the entry's price, it is 0 when flat.
    units: Term<'p>,
    pub entry_price: Term<'p>,
    /// What trailing stops are measured from.
    pub best_price: Term<'p>,
    entry_bar: Term<'p>,
    entry_fee: Term<'p>,
    exit_bar: Term<'p>,
    last_return: Term<'p>,
    trades: Term<'p>,
    return_sum: Term<'p>,
    wins: Term<'p>,
    gains: Term<'p>,
    losses: Term<'p>,
    fees: Term<'p>,
    bars_in_market: Term<'p>,
    /// One of the two fees is 0.
    fee_per_fill: Term<'p>,
    fee_per_round_trip: Term<'p>,
    slippage: Term<'p>,
    size_in_units: bool,
}

/// Where in its bar a fill is made.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Moment {
    BeforeClose,
    AtClose,
}

impl<'p> Ledger<'p> {
    pub fn new(step: &'p Builder<'p>, fee: Fee, slippage: Term<'p>, size_in_units: bool) -> Ledger<'p> {
        let Fee { rate, round_trip } = fee;
        let [fee_per_fill, fee_per_round_trip] =
            [!round_trip, round_trip].map(|is_due| if is_due { step.param(rate) } else { step.number(0.0) });
        Ledger {
            step,
            side: step.mode("side"),
            balance: step.total("balance", Type::Number, Total::Balance),
            units: step.total("units", Type::Number, Total::Units),
            entry_price: step.state("entry_price", 0.0),
            best_price: step.state("best_price", NA),
            entry_bar: step.state("entry_bar", NA),
            entry_fee: if fee_per_fill.is_zero() { fee_per_fill } else { step.state("entry_fee", 0.0) },
            exit_bar: step.state("exit_bar", NA),
            last_return: step.state("last_return", NA),
            trades: step.total("trades", Type::Count, Total::Trades),
            return_sum: step.total("return_sum", Type::Number, Total::ReturnSum),
            wins: step.total("wins", Type::Count, Total::Wins),
            gains: step.total("gains", Type::Number, Total::Gains),
            losses: step.total("losses", Type::Number, Total::Losses),
            fees: step.total("fees", Type::Number, Total::Fees),
            bars_in_market: step.total("bars_in_market", Type::Number, Total::BarsInMarket),
            fee_per_fill,
            fee_per_round_trip,
            slippage,
            size_in_units,
        }
    }

    pub fn is_flat(&self) -> Term<'p> {
        self.side.equals(0.0)
    }

    pub fn equity(&self, price: Term<'p>) -> Term<'p> {
        self.is_flat().select(Choice::Shortcut, self.balance, self.balance + self.units * (price - self.entry_price))
    }

    /// What a rule reads, with the market at `price`.
    pub fn read(&self, name: Account, price: Term<'p>) -> Term<'p> {
        let while_held = |value| self.is_flat().select(Choice::Even, NA, value);
        match name {
            Account::Position => self.side,
            Account::Equity => self.equity(price),
            Account::ClosedTrades => self.trades.unary(Unary::CountToNumber),
            Account::EntryPrice => while_held(self.entry_price),
            Account::BarsHeld => self.step.bar() - while_held(self.entry_bar),
            Account::LastReturn => self.last_return,
            Account::BarsSinceExit => self.step.bar() - self.exit_bar,
        }
    }

    /// The price of a fill at market. `direction` is 1 to buy and -1 to sell.
    pub fn slipped(&self, price: Term<'p>, direction: Term<'p>) -> Term<'p> {
        price.moved_by_share(charge(direction, self.slippage))
    }

    /// The first close that a fill comes before.
    fn next_close(&self, moment: Moment) -> Term<'p> {
        self.step.bar() + f64::from(moment == Moment::AtClose)
    }

    /// Opens a position from flat, if it `is_allowed` and the account can, and `then` goes on.
    pub fn enter(
        &self,
        (side, size): (Term<'p>, Term<'p>),
        (price, moment): (Term<'p>, Moment),
        is_allowed: Term<'p>,
        then: impl FnOnce(),
    ) {
        let step = self.step;
        let price = step.bind("price", self.slipped(price, side));
        let affordable = (size * self.balance) / (price.abs() * (self.fee_per_fill + 1.0));
        let quantity = step.bind("quantity", if self.size_in_units { size } else { affordable });
        let value = step.bind("value", (quantity * price).abs());
        let can_enter = self.balance.above(RUIN) & quantity.above(0.0) & value.below(f64::INFINITY) & is_allowed;
        let open = || {
            step.set(self.units, side * quantity);
            step.set(self.entry_price, price);
            step.set(self.best_price, price);
            step.set(self.entry_bar, step.bar());
            let fee = step.bind("fee", charge(value, self.fee_per_fill));
            step.set(self.balance, self.balance - fee);
            step.set(self.entry_fee, fee);
            step.add_to(self.fees, fee);
            step.add_to(self.bars_in_market, -self.next_close(moment));
            let (pnl, reason) = (step.number(NA).id, step.count(ENTRY).id);
            step.act(Action::EmitFill { units: self.units.id, price: price.id, pnl, reason });
            step.set(self.side, side);
            then();
        };
        step.branch(can_enter, Odds::Usual, open, || {});
    }

    /// Follows a bar on which the position has met no stop. A variable that keeps the highest high or the lowest low in
    /// just this form costs no skipping.
    pub fn survive(&self, side: Side) {
        let gain = Direction::of_gain(side);
        self.step.set(self.best_price, self.step.price(gain.extreme()).binary(gain.further(), self.best_price));
    }

    /// Closes the position at market, if there is one.
    pub fn exit_at_market(&self, price: Term<'p>, moment: Moment, reason: Term<'p>) {
        self.step.when(!self.is_flat(), || self.exit(self.slipped(price, -self.side), moment, reason));
    }

    /// Closes the position at exactly this price.
    pub fn exit(&self, price: Term<'p>, moment: Moment, reason: Term<'p>) {
        let step = self.step;
        let price = step.bind("price", price);
        let value = step.bind("value", (self.units * self.entry_price).abs());
        let fill_fee = self.fee_on_exit((self.units * price).abs());
        let fee = step.bind("fee", fill_fee + charge(value, self.fee_per_round_trip));
        let gain = step.bind("gain", self.units * (price - self.entry_price) - fee);
        step.add_to(self.balance, gain);
        let pnl = gain - self.entry_fee;
        let pnl = step.bind("pnl", (!pnl.abs().at_most(value * TIE_BAND)).select(Choice::Usual, pnl, 0.0));

        step.set(self.exit_bar, step.bar());
        step.set(self.last_return, pnl / value);
        step.add_to(self.trades, step.count(1));
        step.add_to(self.return_sum, pnl / value);
        step.add_to(self.fees, fee);
        step.add_to(self.wins, pnl.above(0.0).select(Choice::Even, step.count(1), step.count(0)));
        step.add_to(self.gains, pnl.max(0.0));
        step.add_to(self.losses, (-pnl).max(0.0));
        step.add_to(self.bars_in_market, self.next_close(moment));
        step.act(Action::EmitFill { units: (-self.units).id, price: price.id, pnl: pnl.id, reason: reason.id });
        for field in [self.units, self.entry_price, self.side] {
            step.set(field, step.number(0.0));
        }
    }

    /// A fee that a param makes 0 costs nothing, even on a value that has overflowed.
    fn fee_on_exit(&self, value: Term<'p>) -> Term<'p> {
        let fee = charge(value, self.fee_per_fill);
        if self.fee_per_fill.expr().is_constant() {
            fee
        } else {
            fee.unary(Unary::IsNumber).select(Choice::Usual, fee, 0.0)
        }
    }
}

/// `value * rate`, which folds away for a rate of 0.
fn charge<'p>(value: Term<'p>, rate: Term<'p>) -> Term<'p> {
    if rate.is_zero() { rate } else { value * rate }
}
