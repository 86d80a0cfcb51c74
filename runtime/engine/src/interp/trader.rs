//! The order of events in a bar: the fill at the open, the stops, and the rules at the close.

use stratc_compiler::arithmetic::{RUIN, finite_or_na, moved_by_share, subtract};
use stratc_compiler::ir::{Fill, Measure, NodeId, Rules, Side, Stop, StopKind};
use stratc_data::bars::Bars;

use super::graph::Graph;
use super::ledger::Ledger;
use crate::Reason;

pub struct Trader<'a> {
    pub ledger: Ledger,
    rules: &'a Rules,
    bars: &'a Bars,
    /// What waits for the next open.
    pending: Option<Order>,
    /// The stops in the order of their kinds, each with its value at the close of the last entry's signal.
    stops: Vec<(Stop, f64)>,
}

#[derive(Clone, Copy)]
enum Order {
    Flat,
    Enter { side: Side, size: f64 },
}

impl<'a> Trader<'a> {
    pub fn new(rules: &'a Rules, bars: &'a Bars, ledger: Ledger) -> Trader<'a> {
        let mut stops: Vec<_> = rules.stops.iter().map(|&stop| (stop, 0.0)).collect();
        stops.sort_by_key(|(stop, _)| stop.kind);
        Trader { ledger, rules, bars, pending: None, stops }
    }

    /// All that happens before the close. `graph` is still as of the previous one.
    pub fn open(&mut self, bar: usize, graph: &mut Graph) {
        let open = self.bars.open()[bar];
        if let Some(order) = self.pending.take() {
            self.fill(order, bar, open);
        }
        let Some(held) = self.ledger.position else { return };
        if self.rules.stops.iter().any(|stop| stop.measure == Measure::Level) {
            graph.refresh_account(bar, |name| self.ledger.read(name, bar, open));
        }
        let (high, low) = (self.bars.high()[bar], self.bars.low()[bar]);
        let sign = held.side.sign();
        let (worst, best) = if held.side == Side::Long { (low, high) } else { (high, low) };

        let stop = self.first_level(-sign, held.side, held.entry_price, graph);
        let target = self.first_level(sign, held.side, held.entry_price, graph);
        let stop_at = |price| stop.filter(|&(level, _)| -sign * subtract(price, level) >= 0.0);
        let target_at = |price| target.filter(|&(level, _)| sign * subtract(price, level) >= 0.0);
        let at_the_open = stop_at(open).or(target_at(open)).map(|(_, reason)| (open, reason));
        if let Some((price, reason)) = at_the_open.or(stop_at(worst)).or(target_at(best)) {
            self.ledger.exit(bar, price, reason);
        } else {
            self.ledger.survive(held.side, high, low);
        }
    }

    /// Of the levels that lie in `direction` (1 is up), finds the one that the price would meet first. Of levels that
    /// tie, that is the earlier kind, and then the earlier statement.
    fn first_level(&self, direction: f64, side: Side, entry_price: f64, graph: &Graph) -> Option<(f64, Reason)> {
        let mut first: Option<(f64, Reason)> = None;
        for &(stop, distance) in
            self.stops.iter().filter(|(stop, _)| stop.side == side && stop.direction() == direction)
        {
            let (base, reason) = match stop.kind {
                StopKind::Loss => (entry_price, Reason::StopLoss),
                StopKind::Trailing => (self.ledger.best_price, Reason::TrailingStop),
                StopKind::Profit => (entry_price, Reason::TakeProfit),
            };
            let level = finite_or_na(match stop.measure {
                Measure::Level => graph.value(stop.value),
                Measure::Fraction | Measure::Points if distance == 0.0 => continue,
                Measure::Fraction => moved_by_share(base, direction * distance),
                Measure::Points => base + direction * distance,
            });
            if !level.is_nan() && first.is_none_or(|(other, _)| direction * subtract(level, other) < 0.0) {
                first = Some((level, reason));
            }
        }
        first
    }

    /// `graph` has this bar's series. With `forced_exit` the rules' order is dropped, and any position exits.
    pub fn close(&mut self, bar: usize, graph: &mut Graph, forced_exit: Option<Reason>) {
        let close = self.bars.close[bar];
        self.ledger.tally.bars_in_market += u64::from(self.ledger.position.is_some());
        if self.ledger.equity(close) <= RUIN {
            self.ledger.tally.ruined = true;
            self.ledger.exit(bar, close, Reason::Ruin);
        }
        graph.advance_account(bar, |name| self.ledger.read(name, bar, close));
        if let Some(reason) = forced_exit {
            self.ledger.exit(bar, close, reason);
        } else if !self.ledger.tally.ruined
            && let Some(order) = self.read_rules(graph)
        {
            match self.rules.fill {
                Fill::NextOpen => self.pending = Some(order),
                Fill::Close => self.fill(order, bar, close),
            }
        }
    }

    fn read_rules(&mut self, graph: &Graph) -> Option<Order> {
        let rules = self.rules;
        let fires = |rule: Option<NodeId>| rule.is_some_and(|condition| graph.value(condition) == 1.0);
        let wanted = match (fires(rules.long), fires(rules.short)) {
            (true, false) => Some(Side::Long),
            (false, true) => Some(Side::Short),
            (true, true) | (false, false) => None,
        };
        let held = self.ledger.side();
        let Some(side) = wanted.filter(|_| wanted != held) else {
            return held.filter(|&side| fires(rules.exit(side))).map(|_| Order::Flat);
        };
        // Whatever is held exits before another stop is tested, so its distances can go.
        let size = graph.value(rules.size.value);
        let mut can_enter = size > 0.0;
        for (stop, distance) in &mut self.stops {
            *distance = graph.value(stop.value);
            can_enter &= stop.side != side || stop.measure == Measure::Level || *distance >= 0.0;
        }
        Some(if can_enter { Order::Enter { side, size } } else { Order::Flat })
    }

    fn fill(&mut self, order: Order, bar: usize, price: f64) {
        self.ledger.exit(bar, price, Reason::Signal);
        if let Order::Enter { side, size } = order {
            self.ledger.enter(bar, side, size, price);
        }
    }
}
