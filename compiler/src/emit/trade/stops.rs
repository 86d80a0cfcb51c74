//! Stops and targets. One that is off has the level `na`, which no test finds touched.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::frame::{HIGH, LOW, OPEN};
use super::{Emitter, Place};
use crate::emit::abi::TOUCH_MARGIN;
use crate::emit::slots::Slot;
use crate::ir::{Comparison, Measure, Side, Stop, StopKind};
use crate::plan::is_steady;
use crate::tally::Reason;

impl Emitter<'_, '_> {
    /// With their indices among all the stops; fixed stops first, since they win ties with trailing ones.
    pub(super) fn stops_of(&self, side: Side) -> Vec<(usize, Stop)> {
        let all = self.variant.program.rules.stops.iter().copied().enumerate();
        let mut stops: Vec<_> = all.filter(|(_, stop)| stop.side == side).collect();
        stops.sort_by_key(|(_, stop)| stop.kind == StopKind::Trailing);
        stops
    }

    /// Whether a level must be read again for each bar.
    pub(super) fn moves(&self, stop: Stop) -> bool {
        stop.measure == Measure::Level && !is_steady(&self.variant.program, stop.value)
    }

    pub(super) fn require_valid_distances(&mut self, side: Side, dropped: Block) {
        for (_, stop) in self.stops_of(side).into_iter().filter(|(_, stop)| stop.measure != Measure::Level) {
            let distance = self.order_term(stop.value);
            let valid = self.code.test(FloatCC::GreaterThanOrEqual, distance, 0.0);
            self.code.require(valid, dropped);
        }
    }

    pub(super) fn arm_stops(&mut self, side: Side, entry: Value) {
        for (index, stop) in self.stops_of(side) {
            let kept = if self.moves(stop) {
                continue;
            } else if stop.measure == Measure::Level {
                self.frame.level(self.code, side, stop.value)
            } else {
                let distance = self.order_term(stop.value);
                let is_on = self.code.test(FloatCC::GreaterThan, distance, 0.0);
                let distance = self.code.or_na(is_on, distance);
                if stop.kind == StopKind::Trailing {
                    self.frame.set_slot(self.code, Slot::Best, entry);
                    distance
                } else {
                    self.level_from(stop, entry, distance)
                }
            };
            self.frame.set_slot(self.code, Slot::Stop(index), kept);
        }
    }

    pub(super) fn level_from(&mut self, stop: Stop, base: Value, distance: Value) -> Value {
        if stop.measure == Measure::Points {
            self.code.step(base, stop.direction(), distance)
        } else {
            self.code.step_by_share(base, stop.direction(), distance)
        }
    }

    /// The stop's level on the current bar.
    pub(super) fn level(&mut self, index: usize, stop: Stop) -> Value {
        if self.moves(stop) {
            return self.frame.level(self.code, stop.side, stop.value);
        }
        let kept = self.frame.slot(self.code, F64, Slot::Stop(index));
        if stop.kind != StopKind::Trailing {
            return kept;
        }
        let best = self.frame.slot(self.code, F64, Slot::Best);
        self.level_from(stop, best, kept)
    }

    /// Goes to `near` unless `price` stays short of `level`, which lies in `direction`, by more than any tie.
    pub(super) fn leave_if_near(&mut self, price: Value, direction: f64, level: Value, near: Block) {
        let size = self.code.ins().fabs(level);
        let margin = self.code.scale(size, TOUCH_MARGIN);
        let edge = self.code.step(level, -direction, margin);
        let (low, high) = if direction > 0.0 { (edge, price) } else { (price, edge) };
        let reached = self.code.ins().fcmp(FloatCC::LessThanOrEqual, low, high);
        self.code.leave_if(reached, near, &[]);
    }

    /// The further of two prices in the side's favour.
    pub(super) fn better(&mut self, side: Side, a: Value, b: Value) -> Value {
        if side == Side::Long { self.code.max(a, b) } else { self.code.min(a, b) }
    }

    fn extreme(&mut self, direction: f64) -> Value {
        self.frame.price(self.code, if direction > 0.0 { HIGH } else { LOW })
    }

    pub(super) fn test_stops(&mut self, side: Side) {
        let levels: Vec<_> =
            self.stops_of(side).into_iter().map(|(index, stop)| (stop, self.level(index, stop))).collect();
        if !levels.is_empty() {
            let (near, untouched) = (self.code.block(), self.code.block());
            for &(stop, level) in &levels {
                let price = self.extreme(stop.direction());
                self.leave_if_near(price, stop.direction(), level, near);
            }
            self.code.jump(untouched, &[]);
            self.code.at(near);
            self.exit_if_touched(side, &levels, untouched);
            self.code.at(untouched);
        }
        if levels.iter().any(|(stop, _)| stop.kind == StopKind::Trailing) {
            let (best, price) = (self.frame.slot(self.code, F64, Slot::Best), self.extreme(side.sign()));
            let best = self.better(side, price, best);
            self.frame.set_slot(self.code, Slot::Best, best);
        }
        self.go(Place::Close(Some(side)));
    }

    fn exit_if_touched(&mut self, side: Side, levels: &[(Stop, Value)], untouched: Block) {
        let directions = [-side.sign(), side.sign()];
        let nearest = directions.map(|direction| self.nearest(levels, direction).map(|found| (direction, found)));
        let (exit, [price, reason]) = self.code.block_with([F64, I64]);
        for at_open in [true, false] {
            for &(direction, (level, reason)) in nearest.iter().flatten() {
                let price = if at_open { self.frame.price(self.code, OPEN) } else { self.extreme(direction) };
                let at_or_past = if direction > 0.0 { Comparison::GreaterOrEqual } else { Comparison::LessOrEqual };
                let touched = self.code.compare(at_or_past, price, level);
                let fill = if at_open { price } else { level };
                let fill = if direction == side.sign() { fill } else { self.slip(fill, direction) };
                self.code.leave_if(touched, exit, &[fill, reason]);
            }
        }
        self.code.jump(untouched, &[]);
        self.code.at(exit);
        self.exit(side, price, reason, false);
        self.go(Place::Close(None));
    }

    /// The level that a price moving in `direction` meets first, and its reason; the earlier of equals.
    fn nearest(&mut self, levels: &[(Stop, Value)], direction: f64) -> Option<(Value, Value)> {
        let mut nearest = None;
        for &(stop, level) in levels.iter().filter(|(stop, _)| stop.direction() == direction) {
            let reason = self.code.int(match stop.kind {
                StopKind::Loss => Reason::StopLoss,
                StopKind::Trailing => Reason::TrailingStop,
                StopKind::Profit => Reason::TakeProfit,
            } as usize);
            let level = self.code.finite_or_na(level);
            nearest = Some(nearest.map_or((level, reason), |(held, held_reason)| {
                let sooner = if direction > 0.0 { Comparison::Less } else { Comparison::Greater };
                let (is_sooner, is_off) =
                    (self.code.compare(sooner, level, held), self.code.ins().fcmp(FloatCC::Unordered, held, held));
                let replaces = self.code.ins().bor(is_sooner, is_off);
                (self.code.blend(replaces, level, held), self.code.ins().select(replaces, reason, held_reason))
            }));
        }
        nearest
    }
}
