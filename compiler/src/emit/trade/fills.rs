//! Entries and exits, with the arithmetic of [`crate::ir::Rules`].

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::frame::{BALANCE, CLOSE, ENTRY_PRICE, OPEN, UNITS};
use super::{Emitter, Place, Stance};
use crate::arithmetic::TIE_BAND;
use crate::emit::abi::{AccountState, Helpers};
use crate::ir::{Account, Fill, NodeId, Op, Side, Size};
use crate::tally::Reason;

impl Emitter<'_, '_> {
    fn fill_column(&self) -> usize {
        match self.variant.program.rules.fill {
            Fill::NextOpen => OPEN,
            Fill::Close => CLOSE,
        }
    }

    fn after_fill(&self, stance: Stance) -> Place {
        match self.variant.program.rules.fill {
            // Skipping records no equity while flat.
            Fill::NextOpen if stance.is_none() => Place::Bar(None),
            Fill::NextOpen => Place::Skip(stance),
            Fill::Close => Place::Record(stance),
        }
    }

    pub(super) fn fill(&mut self, from: Stance, to: Stance) {
        match from {
            Some(side) => {
                let reason = self.code.int(Reason::Signal as usize);
                self.exit_at_market(side, self.fill_column(), reason);
            }
            None => self.mark_days(None),
        }
        self.go(to.map_or(self.after_fill(None), Place::Enter));
    }

    /// A param-stage rate, unless it is written as 0.
    fn rate(&self, id: NodeId) -> Option<NodeId> {
        (self.variant.program.node(id).op != Op::Literal(0.0)).then_some(id)
    }

    fn fee_on_each_fill(&self) -> Option<NodeId> {
        let fee = self.variant.program.rules.fee;
        self.rate(fee.rate).filter(|_| !fee.round_trip)
    }

    fn share_of(&mut self, x: Value, share: NodeId) -> Value {
        let share = self.frame.scalar(self.code, share);
        self.code.ins().fmul(x, share)
    }

    /// `direction` is 1 to buy and -1 to sell.
    pub(super) fn slip(&mut self, price: Value, direction: f64) -> Value {
        let Some(slippage) = self.rate(self.variant.program.rules.slippage) else { return price };
        let share = self.frame.scalar(self.code, slippage);
        self.code.move_by_share(price, direction, share)
    }

    fn worth(&mut self, units: Value, price: Value) -> Value {
        let product = self.code.ins().fmul(units, price);
        self.code.ins().fabs(product)
    }

    pub(super) fn enter(&mut self, side: Side) {
        let (dropped, price) = (self.block_of(self.after_fill(None)), self.frame.price(self.code, self.fill_column()));
        let price = self.slip(price, side.sign());
        let quantity = self.quantity(price, dropped);
        let value = self.worth(quantity, price);
        let is_finite = self.code.test(FloatCC::LessThan, value, f64::INFINITY);
        self.code.expect(is_finite, dropped);
        let distances = self.distances(side, dropped);

        let units = if side == Side::Long { quantity } else { self.code.ins().fneg(quantity) };
        self.frame.set(self.code, UNITS, units);
        self.frame.set(self.code, ENTRY_PRICE, price);
        if self.options.needs.usage || self.options.needs.trade_list || self.variant.reads(Account::BarsHeld) {
            let bar = self.frame.bar_index(self.code);
            self.frame.set(self.code, offset_of!(AccountState, entry_bar), bar);
        }
        if let Some(fee) = self.fee_on_each_fill() {
            let (paid, balance) = (self.share_of(value, fee), self.frame.get(self.code, F64, BALANCE));
            let balance = self.code.ins().fsub(balance, paid);
            self.frame.set(self.code, BALANCE, balance);
            self.frame.set(self.code, offset_of!(AccountState, entry_fee), paid);
            self.count_fee(paid);
        }
        self.arm_stops(side, price, distances);
        self.go(self.after_fill(Some(side)));
    }

    /// What the order buys or sells at `price`. If the account cannot, it goes to `dropped`.
    fn quantity(&mut self, price: Value, dropped: Block) -> Value {
        let Size { value, in_units } = self.variant.program.rules.size;
        let is_all_in = self.variant.program.node(value).op == Op::Literal(1.0);
        let (balance, size) = (self.frame.get(self.code, F64, BALANCE), self.order_term(value));
        self.code.require_solvent(balance, dropped);
        if !is_all_in {
            let positive = self.code.test(FloatCC::GreaterThan, size, 0.0);
            self.code.expect(positive, dropped);
        }
        if in_units {
            return size;
        }
        let budget = if is_all_in { balance } else { self.code.ins().fmul(size, balance) };
        let mut cost = self.code.ins().fabs(price);
        if let Some(fee) = self.fee_on_each_fill() {
            let factor = self.frame.one_plus(self.code, fee);
            cost = self.code.ins().fmul(cost, factor);
        }
        let quantity = self.code.ins().fdiv(budget, cost);
        let positive = self.code.test(FloatCC::GreaterThan, quantity, 0.0);
        self.code.expect(positive, dropped);
        quantity
    }

    fn count_fee(&mut self, paid: Value) {
        if self.options.needs.usage {
            self.add_to(offset_of!(AccountState, fees), paid);
        }
    }

    pub(super) fn exit_at_market(&mut self, side: Side, column: usize, reason: Value) {
        let price = self.frame.price(self.code, column);
        let price = self.slip(price, -side.sign());
        self.exit(side, price, reason, column == CLOSE);
    }

    pub(super) fn exit(&mut self, side: Side, price: Value, reason: Value, at_close: bool) {
        self.mark_days(Some(side));
        let fee = self.variant.program.rules.fee;
        let [units, entry] = [UNITS, ENTRY_PRICE].map(|field| self.frame.get(self.code, F64, field));
        let (change, value) = (self.code.ins().fsub(price, entry), self.worth(units, entry));
        let mut gain = self.code.ins().fmul(units, change);
        if let Some(rate) = self.rate(fee.rate) {
            let paid = if fee.round_trip { self.share_of(value, rate) } else { self.exit_fee(units, price, rate) };
            gain = self.code.ins().fsub(gain, paid);
            self.count_fee(paid);
        }
        self.add_to(BALANCE, gain);
        let (zero, one) = (self.code.float(0.0), self.code.int(1));
        self.frame.set(self.code, UNITS, zero);
        self.add_to(offset_of!(AccountState, trades), one);

        let needs = self.options.needs;
        if needs.returns || needs.wins || needs.trade_list || self.variant.reads(Account::LastReturn) {
            let pnl = self.tally_pnl(gain, value);
            if needs.trade_list {
                let [list, entry_bar] = [offset_of!(AccountState, trade_list), offset_of!(AccountState, entry_bar)]
                    .map(|field| self.frame.get(self.code, I64, field));
                let arguments = [list, entry_bar, self.frame.bar_index(self.code), reason, units, entry, price, pnl];
                let helpers = self.frame.helpers(self.code);
                self.code.call(helpers, offset_of!(Helpers, record_trade), &arguments, &[]);
            }
        }
        self.tally_bars(at_close);
    }

    fn exit_fee(&mut self, units: Value, price: Value, rate: NodeId) -> Value {
        let value = self.worth(units, price);
        let paid = self.share_of(value, rate);
        if matches!(self.variant.program.node(rate).op, Op::Literal(_)) {
            return paid;
        }
        // Only a fee of 0 on a value that has overflowed makes this NaN.
        let is_number = self.code.ins().fcmp(FloatCC::Ordered, paid, paid);
        self.code.usually(is_number, paid, |code| code.float(0.0))
    }

    fn tally_pnl(&mut self, gain: Value, value: Value) -> Value {
        let mut pnl = gain;
        if self.fee_on_each_fill().is_some() {
            let entry_fee = self.frame.get(self.code, F64, offset_of!(AccountState, entry_fee));
            pnl = self.code.ins().fsub(gain, entry_fee);
        }
        let (size, band, zero) = (self.code.ins().fabs(pnl), self.code.scale(value, TIE_BAND), self.code.float(0.0));
        let clear = self.code.ins().fcmp(FloatCC::UnorderedOrGreaterThan, size, band);
        let pnl = self.code.usually(clear, pnl, |_| zero);

        let reads_return = self.variant.reads(Account::LastReturn);
        if self.options.needs.returns || reads_return {
            let trade_return = self.code.ins().fdiv(pnl, value);
            self.add_to(offset_of!(AccountState, return_sum), trade_return);
            if reads_return {
                let trade_return = self.code.finite_or_na(trade_return);
                self.frame.set(self.code, offset_of!(AccountState, last_return), trade_return);
            }
        }
        if self.options.needs.wins {
            let (won, loss) = (self.code.ins().fcmp(FloatCC::GreaterThan, pnl, zero), self.code.ins().fneg(pnl));
            let (won, gained, lost) =
                (self.code.ins().uextend(I64, won), self.code.max(pnl, zero), self.code.max(loss, zero));
            self.add_to(offset_of!(AccountState, wins), won);
            self.add_to(offset_of!(AccountState, gains), gained);
            self.add_to(offset_of!(AccountState, losses), lost);
        }
        pnl
    }

    fn tally_bars(&mut self, exit_at_close: bool) {
        if self.variant.reads(Account::BarsSinceExit) {
            let now = self.frame.bar_index(self.code);
            let now = self.code.int_to_float(now);
            self.frame.set(self.code, offset_of!(AccountState, exit_bar), now);
        }
        if self.options.needs.usage {
            let entry_bar = self.frame.get(self.code, I64, offset_of!(AccountState, entry_bar));
            let now = self.frame.bar_index(self.code);
            let span = self.code.ins().isub(now, entry_bar);
            let ends = i64::from(exit_at_close) - i64::from(self.variant.program.rules.fill == Fill::Close);
            let closes_held = self.code.ins().iadd_imm_s(span, ends);
            self.add_to(offset_of!(AccountState, bars_in_market), closes_held);
        }
    }
}
