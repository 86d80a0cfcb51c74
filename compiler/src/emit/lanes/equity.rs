//! What the lanes keep of the equity curve: ruin, the drawdown, and daily returns.
//!
//! Equity moves one way with the close, in floating point too. So each lane has a band of closes in which it is not
//! ruined and sets no record, and its equity is looked at only when the close leaves the band.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::Emitter;
use super::cost::Cost;
use super::frame::{Bar, Row, Steady};
use super::handover::{BALANCE, ENTRY_PRICE, Lane, UNITS};
use super::pass::Pass;
use super::wires::{Way, Wire};
use crate::arithmetic::RUIN;
use crate::emit::Input;
use crate::emit::abi::{AccountState, Chunk};
use crate::ir::Side;

const PEAK: usize = offset_of!(AccountState, peak);
const TROUGH: usize = offset_of!(AccountState, trough);
const DRAWDOWN: usize = offset_of!(AccountState, drawdown);

/// The share by which a band is narrowed. It is far more than a few roundings.
const SLACK: f64 = 1e-13;

impl Emitter<'_, '_> {
    /// Only ruin bounds a band, unless the drawdown is wanted.
    fn band_edges(&self) -> Vec<Way> {
        let can_lose = |way: Way| self.facts.sides().any(|side| side.sign() == -way.sign());
        [Way::Up, Way::Down].into_iter().filter(|&way| self.needs.drawdown || can_lose(way)).collect()
    }

    pub(super) fn band_wires(&self) -> Vec<Wire> {
        self.band_edges().into_iter().map(Wire::Band).collect()
    }

    pub(super) fn outside_their_band(&mut self, bar: Bar) -> Value {
        let each = self.band_wires().into_iter().map(|wire| self.watch(bar, wire)).collect();
        self.union(each)
    }

    pub(super) fn set_band(&mut self, lane: Lane, stance: Option<Side>) {
        let edges = stance.map_or(Vec::new(), |side| self.band(lane, side));
        for way in self.band_edges() {
            let edge = edges.iter().find(|(known, _)| *known == way).map(|&(_, edge)| edge);
            let edge = edge.unwrap_or_else(|| self.code.float(way.never()));
            lane.keep(self.code, &mut self.frame, Row::Steady(Steady::Threshold(Wire::Band(way))), edge);
        }
    }

    fn band(&mut self, lane: Lane, side: Side) -> Vec<(Way, Value)> {
        let (code, gains) = (&mut *self.code, Way::of(side.sign()));
        let [balance, units, entry] = [BALANCE, UNITS, ENTRY_PRICE].map(|field| lane.field(code, field));
        let (ruin, one) = (code.float(RUIN), code.float(1.0));
        let mut limits = vec![(gains.opposite(), ruin)];
        if self.needs.drawdown {
            // A low matters only if it is under the trough, and could also be a record.
            let [peak, trough, drawdown] = [PEAK, TROUGH, DRAWDOWN].map(|field| lane.field(code, field));
            let whole = code.float(1.0 + SLACK);
            let share = code.ins().fsub(whole, drawdown);
            let record = code.ins().fmul(peak, share);
            let floor = code.min(record, trough);
            limits = vec![(gains.opposite(), code.max(floor, ruin)), (gains, peak)];
        }

        // No term on the way from an equity to its price is larger than `size`.
        let (per_unit, highest) = (code.ins().fdiv(one, units), limits[limits.len() - 1].1);
        let [money, entry_size] = [balance, entry].map(|x| code.ins().fabs(x));
        let money = code.ins().fadd(money, highest);
        let furthest = code.ins().fmul(money, per_unit);
        let size = code.step(entry_size, side.sign(), furthest);
        let (slack, least) = (code.scale(size, SLACK), code.float(f64::MIN_POSITIVE));
        let slack = code.ins().fadd(slack, least);
        for (way, limit) in &mut limits {
            let profit = code.ins().fsub(*limit, balance);
            let change = code.ins().fmul(profit, per_unit);
            let price = code.ins().fadd(entry, change);
            // After an overflow, every close is outside.
            let (edge, always) = (code.step(price, -way.sign(), slack), code.float(-way.never()));
            *limit = way.opposite().nearer(code, edge, always);
        }
        limits
    }

    /// If a lane has not passed the screen and is not ruined, records its equity and goes to `done`.
    pub(super) fn record_if_only_astray(&mut self, lane: Lane, done: Block) {
        if !self.needs.drawdown || self.facts.sides().next().is_none() {
            return;
        }
        let (event, code) = (self.code.block(), &mut *self.code);
        let flagged = self.frame.word(code, I64, Row::Flagged);
        let is_flagged = code.ins().band(flagged, lane.bit);
        code.leave_if(is_flagged, event, &[]);
        let [balance, units, entry, peak, trough] =
            [BALANCE, UNITS, ENTRY_PRICE, PEAK, TROUGH].map(|field| lane.field(code, field));
        let bar = self.frame.take_up(code);
        let close = self.frame.price(code, bar, offset_of!(Chunk, close));
        let change = code.ins().fsub(close, entry);
        let profit = code.ins().fmul(units, change);
        let equity = code.ins().fadd(balance, profit);
        let solvent = code.test(FloatCC::GreaterThan, equity, RUIN);
        code.require(solvent, event);

        let (new_peak, (recorded, [new_trough])) = (code.block(), code.block_with([F64]));
        let rises = code.ins().fcmp(FloatCC::GreaterThan, equity, peak);
        code.leave_if(rises, new_peak, &[]);
        let lower = code.min(equity, trough);
        code.jump(recorded, &[lower]);

        code.at(new_peak);
        let (one, ratio) = (code.float(1.0), code.ins().fdiv(trough, peak));
        let (fall, record) = (code.ins().fsub(one, ratio), lane.field(code, DRAWDOWN));
        let record = code.max(fall, record);
        code.store(record, lane.account, DRAWDOWN);
        code.store(equity, lane.account, PEAK);
        code.jump(recorded, &[equity]);

        code.at(recorded);
        code.store(new_trough, lane.account, TROUGH);
        self.count_detour(Cost::OF_A_RECORD);
        self.by_stance(lane, |this, stance| this.set_band(lane, stance));
        self.code.jump(done, &[]);
        self.code.at(event);
    }

    /// Marks every lane, after its events, if a day ends on this bar.
    pub(super) fn mark_day(&mut self, bar: Bar) {
        if !self.needs.daily {
            return;
        }
        let (mark, done) = (self.code.cold_block(), self.code.block());
        let ends = self.frame.mask(self.code, bar, Input::DayEnds);
        self.code.branch(ends, mark, done);
        self.out_of_line(mark, |this| {
            Pass::new(this, bar).mark_day();
            this.code.jump(done, &[]);
        });
        self.code.at(done);
    }
}
