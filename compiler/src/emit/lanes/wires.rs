//! Tripwires: a price or a bar that all the lanes see, and for each lane a threshold at which it starts to matter.
//!
//! Thresholds move only at events. So on most bars one comparison, with the nearest of them, answers for all lanes.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F64, F64X2, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::Emitter;
use super::abi::LANES;
use super::frame::{Bar, Row, Steady};
use super::handover::Lane;
use super::pass::Packer;
use super::screen::{stays_put, stops_of};
use super::vector::extreme;
use crate::arithmetic::TIE_BAND;
use crate::emit::abi::Chunk;
use crate::emit::code::Code;
use crate::emit::slots::Slot;
use crate::ir::{Account, Measure, NodeId, Side};

/// The way that a signal must move to reach its threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Way {
    Up,
    Down,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Wire {
    /// The close leaves the band in which the equity needs no attention.
    Band(Way),
    /// The bar's range reaches the nearest of the stops that stay put.
    Stops(Way),
    /// A count of bars is at or `strictly` past a steady limit.
    Count { counter: Account, limit: NodeId, way: Way, strictly: bool },
}

/// Less than a bar, and more than the tie band of any count.
const COUNT_MARGIN: f64 = 0.01;

impl Way {
    pub fn of(direction: f64) -> Way {
        if direction > 0.0 { Way::Up } else { Way::Down }
    }

    pub fn sign(self) -> f64 {
        if self == Way::Up { 1.0 } else { -1.0 }
    }

    pub fn opposite(self) -> Way {
        Way::of(-self.sign())
    }

    /// A threshold that is never reached.
    pub fn never(self) -> f64 {
        self.sign() * f64::INFINITY
    }

    /// Of a signal and a threshold. It fails for `na`.
    pub fn reaches(self) -> FloatCC {
        if self == Way::Up { FloatCC::GreaterThanOrEqual } else { FloatCC::LessThanOrEqual }
    }

    /// The one that is reached first; `b` if either is `na`.
    pub fn nearer(self, code: &mut Code, a: Value, b: Value) -> Value {
        if self == Way::Up { code.min(a, b) } else { code.max(a, b) }
    }
}

impl Wire {
    fn way(self) -> Way {
        let (Wire::Band(way) | Wire::Stops(way) | Wire::Count { way, .. }) = self;
        way
    }
}

impl Emitter<'_, '_> {
    /// The bar's high or low, and a little further, so that it reaches whatever ties with it.
    pub(super) fn range_end(&mut self, bar: Bar, way: Way) -> Value {
        let column = if way == Way::Up { offset_of!(Chunk, high) } else { offset_of!(Chunk, low) };
        let price = self.frame.price(self.code, bar, column);
        let size = self.code.ins().fabs(price);
        let band = self.code.scale(size, 2.0 * TIE_BAND);
        self.code.step(price, way.sign(), band)
    }

    fn signal(&mut self, bar: Bar, wire: Wire) -> Value {
        match wire {
            Wire::Band(_) => self.frame.price(self.code, bar, offset_of!(Chunk, close)),
            Wire::Stops(way) => self.range_end(bar, way),
            Wire::Count { .. } => self.code.int_to_float(bar.index),
        }
    }

    fn thresholds(&mut self, wire: Wire, pair: usize) -> Value {
        let offset = self.frame.offset(Row::Steady(Steady::Threshold(wire)));
        self.code.load(F64X2, self.frame.group, offset + 16 * pair)
    }

    /// The lanes whose thresholds this bar reaches.
    pub(super) fn tripped(&mut self, bar: Bar, wire: Wire) -> Value {
        let (signal, mut packer) = (self.signal(bar, wire), Packer::default());
        let signal = self.code.ins().splat(F64X2, signal);
        for pair in 0..LANES / 2 {
            let thresholds = self.thresholds(wire, pair);
            let reached = self.code.ins().fcmp(wire.way().reaches(), signal, thresholds);
            packer.push(self.code, reached);
        }
        packer.finish(self.code)
    }

    fn trips_in_any_lane(&mut self, wire: Wire, signal: Value) -> Value {
        let nearest = self.frame.word(self.code, F64, Row::Nearest(wire));
        self.code.ins().fcmp(wire.way().reaches(), signal, nearest)
    }

    pub(super) fn leave_if_any_trips(&mut self, bar: Bar, wires: &[Wire], block: Block) {
        for alike in wires.chunk_by(|a, b| matches!((a, b), (Wire::Band(_), Wire::Band(_)))) {
            let signal = self.signal(bar, alike[0]);
            for &wire in alike {
                let trips = self.trips_in_any_lane(wire, signal);
                self.code.leave_if(trips, block, &[]);
            }
        }
    }

    /// Like `tripped`, for a wire that is tested on every bar.
    pub(super) fn watch(&mut self, bar: Bar, wire: Wire) -> Value {
        let (some, (join, [lanes])) = (self.code.block(), self.code.block_with([I64]));
        let (none, signal) = (self.code.int(0), self.signal(bar, wire));
        let trips = self.trips_in_any_lane(wire, signal);
        self.code.ins().brif(trips, some, &[], join, &[none.into()]);
        self.code.at(some);
        let tripped = self.tripped(bar, wire);
        self.code.jump(join, &[tripped]);
        self.code.at(join);
        lanes
    }

    pub(super) fn find_nearest_thresholds(&mut self) {
        for row in self.frame.rows() {
            let Row::Nearest(wire) = row else { continue };
            let never = self.code.float(wire.way().never());
            let mut nearest = self.code.ins().splat(F64X2, never);
            for pair in 0..LANES / 2 {
                let thresholds = self.thresholds(wire, pair);
                nearest = extreme(self.code, wire.way().opposite(), thresholds, nearest);
            }
            let [first, second] = [0, 1].map(|lane| self.code.ins().extractlane(nearest, lane));
            let nearest = wire.way().nearer(self.code, first, second);
            self.frame.set_word(self.code, row, nearest);
        }
    }

    pub(super) fn stops_threshold(&mut self, lane: Lane, stance: Option<Side>, way: Way) -> Value {
        let mut nearest = self.code.float(way.never());
        for (index, stop) in stance.into_iter().flat_map(|side| stops_of(self.facts, side)) {
            if stays_put(self.facts, stop) && Way::of(stop.direction()) == way {
                let level = match stop.measure {
                    Measure::Level => self.steady_value(lane, stance, stop.value),
                    Measure::Fraction | Measure::Points => {
                        lane.slot(self.code, &mut self.frame, F64, Slot::Stop(index))
                    }
                };
                nearest = way.nearer(self.code, level, nearest);
            }
        }
        nearest
    }

    /// The bar, counted from the chunk's first, at which a count that was 0 at `origin` reaches `limit`.
    pub(super) fn count_threshold(&mut self, origin: Value, limit: Value, way: Way, strictly: bool) -> Value {
        let (limit, beyond) = match (strictly, way) {
            (false, _) => (limit, 0.0),
            (true, Way::Up) => (self.code.ins().floor(limit), 1.0),
            (true, Way::Down) => (self.code.ins().ceil(limit), 1.0),
        };
        let first = self.frame.of_chunk(self.code, offset_of!(Chunk, first_bar));
        let first = self.code.int_to_float(first);
        let origin = self.code.ins().fsub(origin, first);
        let (bar, shift) = (self.code.ins().fadd(origin, limit), self.code.float(beyond - COUNT_MARGIN));
        self.code.step(bar, way.sign(), shift)
    }
}
