//! Stops and targets. One that is off has the level `na`, which no price reaches.

use super::builder::Builder;
use super::ledger::{Ledger, Moment};
use super::reader::Reader;
use crate::arithmetic::NA;
use crate::expr::{Binary, Choice, Direction, Price, Term, Unary};
use crate::ir::{Measure, NodeId, Side, Stop, StopKind};
use crate::step::ir::{Odds, Type};
use crate::tally::Reason;

/// The stops of one side.
pub(super) struct Stops<'p> {
    step: &'p Builder<'p>,
    ledger: &'p Ledger<'p>,
    pub side: Side,
    /// Each has what it keeps from the entry: its level or, if it trails, its distance.
    stops: Vec<(Stop, Term<'p>)>,
}

#[derive(Clone, Copy)]
struct Level<'p> {
    price: Term<'p>,
    reason: Term<'p>,
}

impl<'p> Stops<'p> {
    pub fn new(step: &'p Builder<'p>, ledger: &'p Ledger<'p>, side: Side, all: &[Stop]) -> Stops<'p> {
        let mut stops: Vec<Stop> = all.iter().copied().filter(|stop| stop.side == side).collect();
        stops.sort_by_key(|stop| stop.kind);
        let stops = stops
            .into_iter()
            .map(|stop| (stop, step.state(&format!("{:?}_stop", stop.kind).to_lowercase(), NA)))
            .collect();
        Stops { step, ledger, side, stops }
    }

    /// The nodes that an entry reads at its signal.
    pub fn distances(&self) -> impl Iterator<Item = NodeId> {
        self.stops.iter().filter(|(stop, _)| stop.measure != Measure::Level).map(|(stop, _)| stop.value)
    }

    /// Sets the stops of a new position. `distance` gives what its signal read.
    pub fn arm(&self, distance: impl Fn(NodeId) -> Term<'p>) {
        for &(stop, kept) in self.stops.iter().filter(|(stop, _)| stop.measure != Measure::Level) {
            let distance = distance(stop.value);
            let value = match stop.kind {
                StopKind::Loss | StopKind::Profit => level_from(stop, self.ledger.entry_price, distance),
                StopKind::Trailing => distance,
            };
            self.step.set(kept, distance.above(0.0).select(Choice::Usual, value, NA));
        }
    }

    fn levels(&self, direction: Direction, at_open: &mut Reader<'p>) -> Vec<Level<'p>> {
        let level = |&(stop, kept): &(Stop, Term<'p>)| {
            let price = match stop.kind {
                _ if stop.measure == Measure::Level => at_open.unchecked(stop.value),
                StopKind::Loss | StopKind::Profit => kept,
                StopKind::Trailing => level_from(stop, self.ledger.best_price, kept),
            };
            Level { price, reason: self.step.reason(reason(stop.kind)) }
        };
        self.stops.iter().filter(|(stop, _)| Direction::of(stop.direction()) == direction).map(level).collect()
    }

    /// Exits if the bar reaches a level. The open comes first, and then a stop before a target.
    pub fn test(&self, at_open: &mut Reader<'p>) {
        let (step, gain) = (self.step, Direction::of_gain(self.side));
        if self.stops.is_empty() {
            return self.ledger.survive(self.side);
        }
        let (ledger, open) = (self.ledger, step.price(Price::Open));
        let [stops, targets] = [gain.opposite(), gain].map(|direction| self.levels(direction, at_open));
        let is_met = step.mode("is_met");
        let met = Level { price: step.local("level", Type::Number), reason: step.local("reason", Type::Count) };
        let meet = |price, level: Level<'p>| {
            step.set(met.price, price);
            step.set(met.reason, level.reason);
            step.set(is_met, step.number(1.0));
        };
        let slipped = |price| ledger.slipped(price, -ledger.side);

        self.when_reached(&stops, gain.opposite(), |stop| {
            let within_the_bar = || meet(slipped(stop.price), stop);
            let after_the_open = || match first(&targets, gain) {
                Some(target) => {
                    step.branch(open.reaches(target.price, gain), Odds::Rare, || meet(open, target), within_the_bar);
                }
                None => within_the_bar(),
            };
            let gaps = open.reaches(stop.price, gain.opposite());
            step.branch(gaps, Odds::Even, || meet(slipped(open), stop), after_the_open);
        });
        step.when(is_met.equals(0.0), || {
            self.when_reached(&targets, gain, |target| {
                let gaps = open.reaches(target.price, gain);
                step.branch(gaps, Odds::Even, || meet(open, target), || meet(target.price, target));
            });
        });
        let exit = || {
            step.set(is_met, step.number(0.0));
            ledger.exit(met.price, Moment::BeforeClose, met.reason);
        };
        step.branch(is_met.equals(1.0), Odds::Even, exit, || ledger.survive(self.side));
    }

    /// Runs `then` on the first of the levels, if the bar reaches that one.
    fn when_reached(&self, levels: &[Level<'p>], direction: Direction, then: impl FnOnce(Level<'p>)) {
        let Some(first) = first(levels, direction) else { return };
        let is_reached = |level: &Level<'p>| self.step.price(direction.extreme()).reaches(level.price, direction);
        // Testing each level by itself tells the analysis of wakes what to watch for.
        self.step.when(self.step.pool.any(levels.iter().map(is_reached)), || {
            if levels.len() == 1 { then(first) } else { self.step.when(is_reached(&first), || then(first)) }
        });
    }
}

fn reason(kind: StopKind) -> Reason {
    match kind {
        StopKind::Loss => Reason::StopLoss,
        StopKind::Trailing => Reason::TrailingStop,
        StopKind::Profit => Reason::TakeProfit,
    }
}

fn level_from<'p>(stop: Stop, base: Term<'p>, distance: Term<'p>) -> Term<'p> {
    let distance = distance * stop.direction();
    if stop.measure == Measure::Points { base + distance } else { base.moved_by_share(distance) }
}

/// The level that a price moving in `direction` meets first.
fn first<'p>(levels: &[Level<'p>], direction: Direction) -> Option<Level<'p>> {
    levels.iter().copied().reduce(|held, other| {
        let is_sooner = other.price.binary(Binary::TiedCompare(direction.at_or_past().negated()), held.price);
        let replaces = is_sooner | !held.price.unary(Unary::IsFinite);
        Level {
            price: replaces.select(Choice::Even, other.price, held.price),
            reason: replaces.select(Choice::Even, other.reason, held.reason),
        }
    })
}
