//! The order that the rules make at a close, and its fill.

use super::builder::Builder;
use super::ledger::{Ledger, Moment};
use super::reader::Reader;
use super::stops::Stops;
use crate::arithmetic::NA;
use crate::expr::{Price, Term};
use crate::ir::{Fill, NodeId, Stage};
use crate::step::ir::Type;
use crate::tally::Reason;

/// The values of [`Order::kind`] besides a side's sign, which asks for an entry.
const NONE: f64 = 0.0;
const FLAT: f64 = 2.0;

/// The order in hand. It is data, which lasts until its fill.
pub(super) struct Order<'p> {
    step: &'p Builder<'p>,
    ledger: &'p Ledger<'p>,
    /// There is one for each side that can be entered.
    stops: &'p [Stops<'p>],
    fill: Fill,
    size: NodeId,
    kind: Term<'p>,
    /// The size and the distances, as the signal read them. Those that depend only on params need no copy.
    terms: Vec<(NodeId, Term<'p>)>,
}

impl<'p> Order<'p> {
    pub fn new(
        step: &'p Builder<'p>,
        ledger: &'p Ledger<'p>,
        stops: &'p [Stops<'p>],
        fill: Fill,
        size: NodeId,
    ) -> Self {
        let mut nodes: Vec<NodeId> = stops.iter().flat_map(Stops::distances).chain([size]).collect();
        nodes.retain(|&id| step.program.node(id).stage > Stage::Param);
        nodes.sort_unstable();
        nodes.dedup();
        let copy = |id| {
            let name = if id == size { "size" } else { "distance" };
            (id, if fill == Fill::Close { step.local(name, Type::Number) } else { step.state(name, NA) })
        };
        Order {
            step,
            ledger,
            stops,
            fill,
            size,
            kind: step.mode("order"),
            terms: nodes.into_iter().map(copy).collect(),
        }
    }

    fn term(&self, id: NodeId) -> Term<'p> {
        self.terms.iter().find(|(node, _)| *node == id).map_or_else(|| self.step.param(id), |&(_, copy)| copy)
    }

    /// `entries` and `exits` are the rules of long and of short. No entry is made where the account `is_closing`.
    pub fn read_rules(
        &self,
        entries: [Option<NodeId>; 2],
        exits: [Option<NodeId>; 2],
        is_closing: Term<'p>,
        at_close: &mut Reader<'p>,
    ) {
        let (step, held) = (self.step, self.ledger.side);
        let mut fires = |rule: Option<NodeId>| rule.map_or(step.pool.truth(false), |rule| at_close.truth(rule, true));
        let [entries, exits] = [entries, exits].map(|rules| rules.map(&mut fires));
        for stops in self.stops {
            let (side, rival) = (stops.side, stops.side.opposite());
            step.when(self.kind.equals(NONE) & !held.equals(side.sign()) & entries[side as usize], || {
                step.when(!entries[rival as usize] & !is_closing, || {
                    let is_read = |id: NodeId| id == self.size || stops.distances().any(|distance| distance == id);
                    for &(id, copy) in self.terms.iter().filter(|&&(id, _)| is_read(id)) {
                        step.set(copy, at_close.number(id));
                    }
                    step.set(self.kind, step.number(side.sign()));
                });
            });
        }
        for side in self.stops.iter().map(|stops| stops.side) {
            let is_wanted = self.kind.equals(NONE) & held.equals(side.sign()) & exits[side as usize];
            step.when(is_wanted, || step.set(self.kind, step.number(FLAT)));
        }
    }

    /// Fills the order, if there is one. An entry that cannot be made still makes its exit.
    pub fn fill(&self) {
        let step = self.step;
        let (price, moment) = match self.fill {
            Fill::NextOpen => (step.price(Price::Open), Moment::BeforeClose),
            Fill::Close => (step.price(Price::Close), Moment::AtClose),
        };
        step.when(!self.kind.equals(NONE), || {
            self.ledger.exit_at_market(price, moment, step.reason(Reason::Signal));
            for stops in self.stops {
                let side = step.number(stops.side.sign());
                let are_valid = step.pool.all(stops.distances().map(|id| self.term(id).at_least(0.0)));
                step.when(self.kind.equals(side), || {
                    let arm = || stops.arm(|id| self.term(id));
                    self.ledger.enter((side, self.term(self.size)), (price, moment), are_valid, arm);
                });
            }
            step.set(self.kind, step.number(NONE));
        });
    }
}
