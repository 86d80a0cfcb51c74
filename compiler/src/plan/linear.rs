//! Collapses sums, constant multiples, lags and weighted windows into one convolution.
//!
//! A flat window is two taps on its input's running sum, and a ramp is three on the sum and the sum of that. A stack
//! of them multiplies out to a few taps on repeated running sums, however long its windows are.

use std::ops::RangeInclusive;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::series::{Graph, Kernel, Pick, Series, SeriesId};
use crate::ir::{Binary, Unary};

/// Higher running sums grow too large to cancel accurately.
pub const MAX_ORDER: usize = 4;

/// Forms whose weights stay in this range cannot overflow or underflow on values that the runtime accepts.
const SAFE_WEIGHTS: RangeInclusive<f64> = 1e-20..=1e20;

/// `constant` plus the parts.
#[derive(Clone, Debug, Default)]
pub struct Form {
    pub parts: Vec<Part>,
    pub constant: f64,
    pub constant_sizes: Sizes,
    /// The most roundings that went into any weight.
    pub roundings: u32,
    /// The results of the inner sums. If each stays clear of 0, the tie rule cannot have fired.
    pub guards: Vec<Envelope>,
}

/// A convolution of one series.
#[derive(Clone, Debug)]
pub struct Part {
    pub base: SeriesId,
    /// For a series of candles in a form over bars: its timeframe, and the candle that a bar reads.
    pub spread: Option<(i64, Pick)>,
    /// By order, and then by lag.
    pub taps: Vec<Tap>,
    /// For each order, the sum of the sizes of the weights before any cancelled.
    pub mass: [f64; MAX_ORDER + 1],
    /// The lags of `base` that are read. An `na` at any of them makes the result `na`.
    pub support: Vec<RangeInclusive<u32>>,
    /// The result for a constant input of 1.
    pub gain: f64,
    pub sizes: Sizes,
}

/// `weight` times the `order`-fold running sum, `lag` values ago.
#[derive(Clone, Copy, Debug)]
pub struct Tap {
    pub order: u8,
    pub lag: u32,
    pub weight: f64,
}

/// Bounds on the reference formula, for an input no larger than 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sizes {
    /// On its result.
    pub total: f64,
    /// On its rounding error, in roundings. A sum of `n` products adds `n + 1` of its `total`; any other step, one.
    pub noise: f64,
    /// On what the tie rule can take from it, in tie bands. Each sum that follows the rule adds its `total`.
    pub snap: f64,
}

/// Bounds a form's value from the ranges of its bases.
#[derive(Clone, Debug, Default)]
pub struct Envelope {
    /// Each base, with its gain and its `Sizes::total`.
    pub terms: Vec<(SeriesId, f64, f64)>,
    pub constant: f64,
    pub constant_total: f64,
}

impl Sizes {
    fn plus(self, other: Sizes) -> Sizes {
        Sizes { total: self.total + other.total, noise: self.noise + other.noise, snap: self.snap + other.snap }
    }

    fn through(self, weight: f64, roundings: f64) -> Sizes {
        let Sizes { total, noise, snap } = self;
        Sizes { total: weight * total, noise: weight * (noise + roundings * total), snap: weight * snap }
    }
}

impl Part {
    /// The oldest lag that is read.
    #[inline]
    pub fn span(&self) -> u32 {
        self.support.last().map_or(0, |lags| *lags.end())
    }

    #[inline]
    pub fn order(&self) -> usize {
        self.taps.last().map_or(0, |tap| tap.order.into())
    }

    fn tidy(&mut self) {
        self.taps.sort_by_key(|tap| (tap.order, tap.lag));
        self.taps.dedup_by(|next, kept| {
            let same = (next.order, next.lag) == (kept.order, kept.lag);
            kept.weight += if same { next.weight } else { 0.0 };
            same
        });
        self.taps.retain(|tap| tap.weight != 0.0);
        self.support.sort_by_key(|lags| *lags.start());
        self.support.dedup_by(|next, kept| {
            let touches = *next.start() <= kept.end().saturating_add(1);
            if touches {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            touches
        });
    }
}

/// A linear step on one operand.
struct Filter {
    taps: Vec<Tap>,
    lags: RangeInclusive<u32>,
    /// The sum of the weights, which all have one sign.
    gain: f64,
    /// What it adds to `Sizes::noise`.
    roundings: f64,
}

impl Filter {
    fn single(weight: f64, lag: u32) -> Filter {
        Filter { taps: vec![Tap { order: 0, lag, weight }], lags: lag..=lag, gain: weight, roundings: 1.0 }
    }

    fn window(kernel: Kernel, length: u32, dense: bool) -> Filter {
        let (n, tap) = (f64::from(length), |(order, lag, weight)| Tap { order, lag, weight });
        let (taps, gain) = if kernel == Kernel::Flat && !dense {
            ([(1, 0, 1.0), (1, length, -1.0)].map(tap).to_vec(), n)
        } else if kernel == Kernel::Ramp && !dense {
            ([(1, 0, n), (2, 1, -1.0), (2, length + 1, 1.0)].map(tap).to_vec(), n * (n + 1.0) / 2.0)
        } else {
            let weights = kernel.weights(length);
            (
                (0..).zip(weights.iter().rev()).map(|(lag, &weight)| tap((0, lag, weight))).collect(),
                weights.iter().sum(),
            )
        };
        Filter { taps, lags: 0..=length - 1, gain, roundings: n + 1.0 }
    }
}

impl Form {
    fn of_base(base: SeriesId) -> Form {
        let (taps, sizes) = (Filter::single(1.0, 0).taps, Sizes { total: 1.0, ..Sizes::default() });
        let mass = std::array::from_fn(|order| if order == 0 { 1.0 } else { 0.0 });
        Form {
            parts: vec![Part { base, spread: None, taps, mass, support: vec![0..=0], gain: 1.0, sizes }],
            ..Form::default()
        }
    }

    pub fn taps(&self) -> usize {
        self.parts.iter().map(|part| part.taps.len()).sum()
    }

    #[inline]
    pub fn span(&self) -> u32 {
        self.parts.iter().map(Part::span).max().unwrap_or(0)
    }

    pub fn envelope(&self) -> Envelope {
        let terms = self.parts.iter().map(|part| (part.base, part.gain, part.sizes.total)).collect();
        Envelope { terms, constant: self.constant, constant_total: self.constant_sizes.total }
    }

    fn filtered(&self, filter: &Filter) -> Form {
        let mut form = self.clone();
        for part in &mut form.parts {
            let product = |a: &Tap, b: &Tap| Tap {
                order: a.order + b.order,
                lag: a.lag.saturating_add(b.lag),
                weight: a.weight * b.weight,
            };
            part.taps = part.taps.iter().flat_map(|a| filter.taps.iter().map(move |b| product(a, b))).collect();
            let before = std::mem::take(&mut part.mass);
            for tap in &filter.taps {
                for (mass, before) in part.mass[tap.order.into()..].iter_mut().zip(before) {
                    *mass += tap.weight.abs() * before;
                }
            }
            for lags in &mut part.support {
                *lags =
                    lags.start().saturating_add(*filter.lags.start())..=lags.end().saturating_add(*filter.lags.end());
            }
            part.gain *= filter.gain;
            part.sizes = part.sizes.through(filter.gain.abs(), filter.roundings);
            part.tidy();
        }
        form.constant *= filter.gain;
        form.constant_sizes = form.constant_sizes.through(filter.gain.abs(), filter.roundings);
        form.roundings += filter.taps.len() as u32 + 1;
        form
    }

    /// `self + sign * other`, where the reference follows the tie rule if `ties`.
    pub(super) fn plus(&self, sign: f64, other: &Form, ties: bool) -> Form {
        let (mut form, other) = (self.clone(), other.filtered(&Filter { roundings: 0.0, ..Filter::single(sign, 0) }));
        for part in other.parts {
            match form.parts.iter_mut().find(|own| (own.base, own.spread) == (part.base, part.spread)) {
                None => form.parts.push(part),
                Some(own) => {
                    own.taps.extend(part.taps);
                    own.support.extend(part.support);
                    own.mass = std::array::from_fn(|order| own.mass[order] + part.mass[order]);
                    (own.gain, own.sizes) = (own.gain + part.gain, own.sizes.plus(part.sizes));
                    own.tidy();
                }
            }
        }
        form.constant += other.constant;
        form.constant_sizes = form.constant_sizes.plus(other.constant_sizes);
        for sizes in form.parts.iter_mut().map(|part| &mut part.sizes).chain([&mut form.constant_sizes]) {
            sizes.noise += sizes.total;
            sizes.snap += if ties { sizes.total } else { 0.0 };
        }
        form.roundings = form.roundings.max(other.roundings) + 1;
        form.guards.extend(other.guards);
        if ties {
            form.guards.push(form.envelope());
        }
        form
    }

    /// Whether more can be built on it at a bounded cost, and without leaving the range of safe weights.
    fn can_grow(&self) -> bool {
        let is_small = |part: &Part| is_safe(part.sizes.total) && part.support.len() <= 16;
        self.parts.len() <= 8
            && self.guards.len() <= 16
            && self.parts.iter().all(is_small)
            && is_safe(self.constant_sizes.total)
    }
}

fn is_safe(weight: f64) -> bool {
    weight == 0.0 || SAFE_WEIGHTS.contains(&weight.abs())
}

/// A series as a linear step on others.
#[derive(Clone, Copy)]
enum Linear {
    Sum { a: SeriesId, sign: f64, b: SeriesId, ties: bool },
    Scale(SeriesId, f64),
    Lag(SeriesId, u32),
    Window(SeriesId, Kernel, u32),
    Spread(SeriesId, i64, Pick),
}

/// Up to this span, a tap for every value may be fewer than the taps on running sums.
const DENSE_SPAN: u32 = 24;

pub(super) struct Collapser<'a> {
    graph: &'a Graph,
    /// Approximate series that are not computed for their own sake, so that a form may look through them.
    is_open: Vec<bool>,
    forms: FxHashMap<(SeriesId, bool), Rc<Form>>,
}

impl<'a> Collapser<'a> {
    pub fn new(graph: &'a Graph, is_open: Vec<bool>) -> Collapser<'a> {
        Collapser { graph, is_open, forms: FxHashMap::default() }
    }

    pub fn is_linear(&self, id: SeriesId) -> bool {
        self.linear(id).is_some()
    }

    pub fn looks_through(&self, id: SeriesId) -> bool {
        self.is_open[id.index()] && self.is_linear(id)
    }

    pub fn series(&mut self, id: SeriesId) -> Form {
        self.cheapest(|this, dense| Form::clone(&this.expand(id, dense))).0
    }

    /// `a - b` without the tie rule, and bounds on each side.
    pub fn difference(&mut self, a: SeriesId, b: SeriesId) -> (Form, [Envelope; 2]) {
        let (form, dense) =
            self.cheapest(|this, dense| this.operand(a, dense).plus(-1.0, &this.operand(b, dense), false));
        (form, [a, b].map(|side| self.operand(side, dense).envelope()))
    }

    /// The form, and whether it is the dense one.
    fn cheapest(&mut self, build: impl Fn(&mut Self, bool) -> Form) -> (Form, bool) {
        let sparse = build(self, false);
        // Dense taps round less, so they are worth a little more.
        let worth_trying =
            (sparse.span() as usize) < sparse.taps() + 2 || sparse.parts.iter().any(|part| part.order() > 2);
        let dense = (sparse.span() <= DENSE_SPAN && worth_trying).then(|| build(self, true));
        dense.filter(|dense| dense.taps() <= sparse.taps() + 2).map_or((sparse, false), |dense| (dense, true))
    }

    fn linear(&self, id: SeriesId) -> Option<Linear> {
        let factor = |id: SeriesId| self.graph.constant(id).filter(|&value| is_safe(value));
        match self.graph.get(id) {
            Series::Unary(op, x) => (op == Unary::Negate).then_some(Linear::Scale(x, -1.0)),
            Series::Binary(Binary::Add, a, b) => Some(Linear::Sum { a, sign: 1.0, b, ties: true }),
            Series::Binary(Binary::Subtract, a, b) => Some(Linear::Sum { a, sign: -1.0, b, ties: true }),
            Series::PlainSum(a, b) => Some(Linear::Sum { a, sign: 1.0, b, ties: false }),
            Series::Binary(Binary::Multiply, a, b) => {
                factor(a).map(|by| Linear::Scale(b, by)).or(factor(b).map(|by| Linear::Scale(a, by)))
            }
            Series::Binary(Binary::Divide, x, by) => {
                factor(by).filter(|&by| by != 0.0).map(|by| Linear::Scale(x, 1.0 / by))
            }
            Series::Lag { x, bars } => Some(Linear::Lag(x, bars)),
            Series::Window { kernel, x, length } => kernel.is_linear().then_some(Linear::Window(x, kernel, length)),
            Series::Spread { x, timeframe, pick } => Some(Linear::Spread(x, timeframe, pick)),
            Series::Constant(..)
            | Series::Column(..)
            | Series::Binary(..)
            | Series::Select { .. }
            | Series::Smooth { .. }
            | Series::Member { .. }
            | Series::FormingWindow { .. } => None,
        }
    }

    fn operand(&mut self, id: SeriesId, dense: bool) -> Rc<Form> {
        if let Some(constant) = self.graph.constant(id).filter(|&value| is_safe(value)) {
            let constant_sizes = Sizes { total: constant.abs(), ..Sizes::default() };
            return Rc::new(Form { constant, constant_sizes, ..Form::default() });
        }
        // A constant multiple of an exact series would only be computed to be read once more.
        let is_multiple = matches!(self.linear(id), Some(Linear::Scale(..)));
        let form = (self.looks_through(id) || is_multiple && self.is_plain_multiple(id))
            .then(|| crate::descend(|| self.expand(id, dense)));
        form.filter(|form| form.can_grow() && !form.parts.is_empty()).unwrap_or_else(|| Rc::new(Form::of_base(id)))
    }

    /// Whether it multiplies a series that is not itself linear.
    fn is_plain_multiple(&self, id: SeriesId) -> bool {
        matches!(self.linear(id), Some(Linear::Scale(x, _)) if !self.is_linear(x))
    }

    /// As an operand of a step that reads earlier values, which needs some part, and all of them over its own domain.
    fn past_operand(&mut self, id: SeriesId, dense: bool, fits: impl Fn(&Part) -> bool) -> Rc<Form> {
        let form = self.operand(id, dense);
        let usable = !form.parts.is_empty() && form.parts.iter().all(|part| part.spread.is_none() && fits(part));
        if usable { form } else { Rc::new(Form::of_base(id)) }
    }

    fn expand(&mut self, id: SeriesId, dense: bool) -> Rc<Form> {
        if let Some(form) = self.forms.get(&(id, dense)) {
            return form.clone();
        }
        let form = Rc::new(match self.linear(id).expect("only linear series are expanded") {
            Linear::Sum { a, sign, b, ties } => self.operand(a, dense).plus(sign, &self.operand(b, dense), ties),
            Linear::Scale(x, factor) => self.operand(x, dense).filtered(&Filter::single(factor, 0)),
            Linear::Lag(x, bars) => self.past_operand(x, dense, |_| true).filtered(&Filter::single(1.0, bars)),
            Linear::Window(x, kernel, length) => {
                let filter = Filter::window(kernel, length, dense && length <= DENSE_SPAN + 1);
                let order = filter.taps.iter().map(|tap| usize::from(tap.order)).max().unwrap_or(0);
                let most_taps = if filter.taps.len() > DENSE_SPAN as usize + 1 { 1 } else { 32 };
                let fits = |part: &Part| {
                    part.mass[MAX_ORDER + 1 - order..].iter().all(|&mass| mass == 0.0) && part.taps.len() <= most_taps
                };
                self.past_operand(x, dense, fits).filtered(&filter)
            }
            Linear::Spread(x, timeframe, pick) => {
                let mut form = Form::clone(&self.past_operand(x, dense, |_| true));
                form.parts.iter_mut().for_each(|part| part.spread = Some((timeframe, pick)));
                form
            }
        });
        self.forms.insert((id, dense), form.clone());
        form
    }
}
