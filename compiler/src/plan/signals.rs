//! Conditions as bitmasks. A condition has two: where it is known to be true, and where it is known to be false.

use rustc_hash::FxHashMap;

use super::intern::Interner;
use super::series::{Domain, Graph, Series, SeriesId};
use crate::ir::{Binary, Comparison, Unary};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SignalId(pub u32);

impl SignalId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A bit for each bar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signal {
    Constant(bool),
    /// One outcome of the sign with this number, which is that of the difference of two series under the tie rule.
    Sign(u32, Rail),
    /// Of two different signals.
    And(SignalId, SignalId),
    Or(SignalId, SignalId),
    Not(SignalId),
    /// `x` as it was `bars` ago; 0 before the first bar.
    Delay {
        x: SignalId,
        bars: u32,
    },
    /// `now`, and `before` as it was one bar ago: a cross, in one step.
    After {
        now: SignalId,
        before: SignalId,
    },
    DayEnds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rail {
    Above,
    Below,
    AtOrAbove,
    AtOrBelow,
}

impl Rail {
    pub const ALL: [Rail; 4] = [Rail::Above, Rail::Below, Rail::AtOrAbove, Rail::AtOrBelow];
}

#[derive(Debug, Default)]
pub(super) struct Signals {
    pub signals: Interner<Signal>,
    pub signs: Interner<[SeriesId; 2]>,
    truths: FxHashMap<(SeriesId, bool), SignalId>,
}

impl Signals {
    pub fn add(&mut self, signal: Signal) -> SignalId {
        SignalId(self.signals.number(signal))
    }

    /// `a and b` if `both`, else `a or b`.
    pub fn join(&mut self, both: bool, a: SignalId, b: SignalId) -> SignalId {
        let is = |id: SignalId, value: bool| self.signals.items[id.index()] == Signal::Constant(value);
        if a == b || is(b, both) || is(a, !both) {
            a
        } else if is(a, both) || is(b, !both) {
            b
        } else if both
            && let Some(after) = [(a, b), (b, a)].into_iter().find_map(|(now, delayed)| {
                let Signal::Delay { x: before, bars: 1 } = self.signals.items[delayed.index()] else { return None };
                Some(Signal::After { now, before })
            })
        {
            self.add(after)
        } else {
            self.add(if both { Signal::And(a.min(b), a.max(b)) } else { Signal::Or(a.min(b), a.max(b)) })
        }
    }

    fn not(&mut self, x: SignalId) -> SignalId {
        let signal = self.signals.items[x.index()];
        self.add(if let Signal::Constant(value) = signal { Signal::Constant(!value) } else { Signal::Not(x) })
    }

    /// Where the condition, a series of bars, is known to be `wanted`.
    pub fn truth(&mut self, graph: &mut Graph, id: SeriesId, wanted: bool) -> SignalId {
        if let Some(&signal) = self.truths.get(&(id, wanted)) {
            return signal;
        }
        let signal = crate::descend(|| self.translate(graph, id, wanted));
        self.truths.insert((id, wanted), signal);
        signal
    }

    fn translate(&mut self, graph: &mut Graph, id: SeriesId, wanted: bool) -> SignalId {
        match graph.get(id) {
            Series::Constant(value, _) => self.add(Signal::Constant(value.get() == f64::from(u8::from(wanted)))),
            Series::Unary(Unary::Not, x) => self.truth(graph, x, !wanted),
            Series::Unary(Unary::IsNa, x) => {
                // Any number serves; one that few series rest on leaves few bars in doubt.
                let pivot = graph.add_constant(-std::f64::consts::PI, Domain::Bars);
                let [above, below] =
                    [Comparison::Greater, Comparison::LessOrEqual].map(|comparison| self.compare(comparison, x, pivot));
                let known = self.join(false, above, below);
                if wanted { self.not(known) } else { known }
            }
            Series::Binary(op @ (Binary::And | Binary::Or), a, b) => {
                let [a, b] = [a, b].map(|x| self.truth(graph, x, wanted));
                self.join((op == Binary::And) == wanted, a, b)
            }
            Series::Binary(Binary::Compare(comparison), a, b) => {
                self.compare(if wanted { comparison } else { comparison.negated() }, a, b)
            }
            Series::Binary(Binary::Fallback, x, fallback) => self.fallback(graph, x, fallback, wanted),
            Series::Select { condition, then, otherwise } => {
                let [then, otherwise] = [(true, then), (false, otherwise)].map(|(taken, branch)| {
                    let (taken, holds) = (self.truth(graph, condition, taken), self.truth(graph, branch, wanted));
                    self.join(true, taken, holds)
                });
                self.join(false, then, otherwise)
            }
            Series::Lag { x, bars } => {
                let x = self.truth(graph, x, wanted);
                self.add(Signal::Delay { x, bars })
            }
            Series::Column(..)
            | Series::Unary(..)
            | Series::Binary(..)
            | Series::PlainSum(..)
            | Series::Window { .. }
            | Series::Smooth { .. }
            | Series::Member { .. }
            | Series::Spread { .. }
            | Series::FormingWindow { .. } => {
                let half = graph.add_constant(0.5, Domain::Bars);
                self.compare(if wanted { Comparison::Greater } else { Comparison::Less }, id, half)
            }
        }
    }

    fn fallback(&mut self, graph: &mut Graph, x: SeriesId, fallback: SeriesId, wanted: bool) -> SignalId {
        let fallback = self.truth(graph, fallback, wanted);
        if self.signals.items[fallback.index()] == Signal::Constant(false) {
            return self.truth(graph, x, wanted);
        }
        let contrary = self.truth(graph, x, !wanted);
        let not_contrary = self.not(contrary);
        if self.signals.items[fallback.index()] == Signal::Constant(true) {
            return not_contrary;
        }
        let (own, borrowed) = (self.truth(graph, x, wanted), self.join(true, not_contrary, fallback));
        self.join(false, own, borrowed)
    }

    fn compare(&mut self, comparison: Comparison, a: SeriesId, b: SeriesId) -> SignalId {
        let sign = self.signs.number([a.min(b), a.max(b)]);
        let rails = if a <= b { Rail::ALL } else { [Rail::Below, Rail::Above, Rail::AtOrBelow, Rail::AtOrAbove] };
        let [above, below, at_or_above, at_or_below] = rails.map(|rail| Signal::Sign(sign, rail));
        let (both, pair) = match comparison {
            Comparison::Greater => return self.add(above),
            Comparison::Less => return self.add(below),
            Comparison::GreaterOrEqual => return self.add(at_or_above),
            Comparison::LessOrEqual => return self.add(at_or_below),
            Comparison::Equal => (true, [at_or_above, at_or_below]),
            Comparison::NotEqual => (false, [above, below]),
        };
        let [first, second] = pair.map(|signal| self.add(signal));
        self.join(both, first, second)
    }
}
