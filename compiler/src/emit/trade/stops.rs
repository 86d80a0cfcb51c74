//! Stops and targets. One that is off has the level `na`, which no test finds touched.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::frame::{HIGH, LOW, OPEN};
use super::{Emitter, Place};
use crate::analysis::is_steady;
use crate::arithmetic::NA;
use crate::emit::slots::Slot;
use crate::ir::{Comparison, Measure, Side, Stop, StopKind};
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

    /// For each of the side's stops that has one, its distance; `na` if it is off. One that is not valid goes to
    /// `dropped`.
    pub(super) fn distances(&mut self, side: Side, dropped: Block) -> Vec<Option<Value>> {
        let stops = self.stops_of(side).into_iter();
        let distance = |(_, stop): (usize, Stop)| {
            let distance = (stop.measure != Measure::Level).then(|| self.order_term(stop.value))?;
            let is_on = self.code.test(FloatCC::GreaterThan, distance, 0.0);
            Some(self.code.usually(is_on, distance, |code| {
                let is_off = code.test(FloatCC::GreaterThanOrEqual, distance, 0.0);
                code.require(is_off, dropped);
                code.float(NA)
            }))
        };
        stops.map(distance).collect()
    }

    pub(super) fn arm_stops(&mut self, side: Side, entry: Value, distances: Vec<Option<Value>>) {
        for ((index, stop), distance) in self.stops_of(side).into_iter().zip(distances) {
            let kept = match distance {
                None if self.moves(stop) => continue,
                None => self.frame.level(self.code, side, stop.value),
                Some(distance) if stop.kind == StopKind::Trailing => {
                    self.frame.set_slot(self.code, Slot::Best, entry);
                    distance
                }
                Some(distance) => self.level_from(stop, entry, distance),
            };
            self.frame.set_slot(self.code, Slot::Stop(index), kept);
        }
    }

    pub(super) fn level_from(&mut self, stop: Stop, base: Value, distance: Value) -> Value {
        if stop.measure == Measure::Points {
            self.code.step(base, stop.direction(), distance)
        } else {
            self.code.move_by_share(base, stop.direction(), distance)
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

    /// Makes `price` the one that trailing stops are measured from, if it is better.
    pub(super) fn trail(&mut self, side: Side, price: Value) {
        let best = self.frame.slot(self.code, F64, Slot::Best);
        let best = self.better(side, price, best);
        self.frame.set_slot(self.code, Slot::Best, best);
    }

    pub(super) fn better(&mut self, side: Side, a: Value, b: Value) -> Value {
        if side == Side::Long { self.code.max(a, b) } else { self.code.min(a, b) }
    }

    pub(super) fn extreme(&mut self, direction: f64) -> Value {
        self.frame.price(self.code, if direction > 0.0 { HIGH } else { LOW })
    }

    pub(super) fn test_stops(&mut self, side: Side) {
        let levels: Vec<_> =
            self.stops_of(side).into_iter().map(|(index, stop)| (stop, self.level(index, stop))).collect();
        if !levels.is_empty() {
            self.exit_if_touched(side, &levels);
        }
        if levels.iter().any(|(stop, _)| stop.kind == StopKind::Trailing) {
            let price = self.extreme(side.sign());
            self.trail(side, price);
        }
        self.go(Place::Close(Some(side)));
    }

    /// Goes on only if nothing is touched.
    fn exit_if_touched(&mut self, side: Side, levels: &[(Stop, Value)]) {
        let ((exit, [price, reason]), untouched) = (self.code.block_with([F64, I64]), self.code.block());
        // The open lies in the bar's range, so a level that the range does not reach needs no other test.
        let [stop, target] =
            [-side.sign(), side.sign()].map(|direction| Some((direction, self.nearest(levels, direction)?)));
        for (first, rival) in [(stop, target), (target, None)] {
            let Some(first @ (direction, (level, _))) = first else { continue };
            let (extreme, next) = (self.extreme(direction), self.code.block());
            self.require_touch(extreme, direction, level, next);
            for candidate @ (direction, (level, _)) in [Some(first), rival].into_iter().flatten() {
                let (open, inside) = (self.frame.price(self.code, OPEN), self.code.block());
                self.require_touch(open, direction, level, inside);
                self.fill_stop(side, candidate, open, exit);
                self.code.at(inside);
            }
            self.fill_stop(side, first, level, exit);
            self.code.at(next);
        }
        self.code.jump(untouched, &[]);
        self.code.at(exit);
        self.exit(side, price, reason, false);
        self.go(Place::Close(None));
        self.code.at(untouched);
    }

    /// Goes on if `price` is at or past `level`, which lies in `direction`.
    fn require_touch(&mut self, price: Value, direction: f64, level: Value, otherwise: Block) {
        let at_or_past = if direction > 0.0 { Comparison::GreaterOrEqual } else { Comparison::LessOrEqual };
        self.code.require_comparison(at_or_past, price, level, otherwise);
    }

    fn fill_stop(&mut self, side: Side, (direction, (_, reason)): (f64, (Value, Value)), price: Value, exit: Block) {
        let price = if direction == side.sign() { price } else { self.slip(price, direction) };
        self.code.jump(exit, &[price, reason]);
    }

    /// The level that a price moving in `direction` meets first, and its reason; the earlier of equals.
    fn nearest(&mut self, levels: &[(Stop, Value)], direction: f64) -> Option<(Value, Value)> {
        let (mut nearest, several) =
            (None, levels.iter().filter(|(stop, _)| stop.direction() == direction).count() > 1);
        for &(stop, level) in levels.iter().filter(|(stop, _)| stop.direction() == direction) {
            let reason = self.code.int(match stop.kind {
                StopKind::Loss => Reason::StopLoss,
                StopKind::Trailing => Reason::TrailingStop,
                StopKind::Profit => Reason::TakeProfit,
            } as usize);
            // An infinite level is never touched, but must not hide another.
            let level = if several { self.code.finite_or_na(level) } else { level };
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
