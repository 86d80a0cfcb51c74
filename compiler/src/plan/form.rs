//! A stack of linear filters, multiplied out into one sparse FIR filter on prefix sums.
//!
//! A flat window is two taps on its input's running sum, and a ramp is three on the sum and the sum of that. A stack
//! of them multiplies out to a few taps on repeated running sums, however long its windows are.
//!
//! The short lists are held inline, since a chunk of time finds each form out of cache.

use std::ops::RangeInclusive;

use smallvec::{SmallVec, smallvec};

use super::series::{Kernel, Pick, SeriesId};

/// Higher running sums grow too large to cancel accurately.
pub const MAX_ORDER: usize = 4;

/// Forms whose weights stay in this range cannot overflow or underflow on values that the runtime accepts.
const SAFE_WEIGHTS: RangeInclusive<f64> = 1e-20..=1e20;

/// A linear form: `constant` plus the sum of the parts.
#[derive(Clone, Debug, Default)]
pub struct Form {
    pub parts: SmallVec<[Part; 2]>,
    pub constant: f64,
    pub constant_sizes: Sizes,
    /// The greatest number of roundings that went into any weight.
    pub roundings: u32,
    /// The results of the inner sums. If each stays clear of 0, the tie rule cannot have fired.
    pub guards: Vec<Envelope>,
}

/// A convolution of one series.
#[derive(Clone, Debug)]
pub struct Part {
    pub base: SeriesId,
    /// The timeframe and the candle that a bar reads, if `base` is a series of candles in a form over bars.
    pub spread: Option<(i64, Pick)>,
    /// The taps, sorted by order and then by lag.
    pub taps: Vec<Tap>,
    /// The sum of the weights' magnitudes in each order, before any cancelled.
    pub mass: [f64; MAX_ORDER + 1],
    /// The lags of `base` that are read. An `na` at any of them makes the result `na`.
    pub support: SmallVec<[RangeInclusive<u32>; 1]>,
    /// The DC gain: the result for a constant input of 1.
    pub gain: f64,
    pub sizes: Sizes,
}

/// One term of a filter: `weight` times the `order`-fold prefix sum, `lag` values ago.
#[derive(Clone, Copy, Debug)]
pub struct Tap {
    pub order: u8,
    pub lag: u32,
    pub weight: f64,
}

/// A forward error analysis of the interpreter's formula, for an input no larger than 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sizes {
    /// A bound on its result.
    pub total: f64,
    /// A bound on its rounding error, in roundings. A sum of `n` products adds `n + 1` times its `total`, and any other
    /// step adds it once.
    pub noise: f64,
    /// A bound on what the tie rule can take from it, in tie bands. Each sum that follows the rule adds its `total`.
    pub snap: f64,
}

/// Bounds a form's value from the ranges of its bases, by interval arithmetic.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Envelope {
    /// Each base, with its gain and its `Sizes::total`.
    pub terms: SmallVec<[(SeriesId, f64, f64); 2]>,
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
pub(super) struct Filter {
    pub taps: Vec<Tap>,
    lags: RangeInclusive<u32>,
    /// The sum of the weights, which all have one sign.
    gain: f64,
    /// The roundings that the step adds to `Sizes::noise`.
    roundings: f64,
}

impl Filter {
    pub fn single(weight: f64, lag: u32) -> Filter {
        Filter { taps: vec![Tap { order: 0, lag, weight }], lags: lag..=lag, gain: weight, roundings: 1.0 }
    }

    pub fn window(kernel: Kernel, length: u32, dense: bool) -> Filter {
        let n = f64::from(length);
        let tap = |(order, lag, weight)| Tap { order, lag, weight };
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
    pub(super) fn of_base(base: SeriesId) -> Form {
        let taps = Filter::single(1.0, 0).taps;
        let sizes = Sizes { total: 1.0, ..Sizes::default() };
        let mass = std::array::from_fn(|order| if order == 0 { 1.0 } else { 0.0 });
        Form {
            parts: smallvec![Part { base, spread: None, taps, mass, support: smallvec![0..=0], gain: 1.0, sizes }],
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

    pub(super) fn envelope(&self) -> Envelope {
        let terms = self.parts.iter().map(|part| (part.base, part.gain, part.sizes.total)).collect();
        Envelope { terms, constant: self.constant, constant_total: self.constant_sizes.total }
    }

    pub(super) fn filtered(&self, filter: &Filter) -> Form {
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

    /// Returns `self + sign * other`. With `ties`, the interpreter applies the tie rule to this sum.
    pub(super) fn plus(&self, sign: f64, other: &Form, ties: bool) -> Form {
        let mut form = self.clone();
        let other = other.filtered(&Filter { roundings: 0.0, ..Filter::single(sign, 0) });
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
        for guard in other.guards.into_iter().chain(ties.then(|| form.envelope())) {
            if !form.guards.contains(&guard) {
                form.guards.push(guard);
            }
        }
        form
    }

    /// Whether more can be built on it at a bounded cost, and without leaving the range of safe weights.
    pub(super) fn can_grow(&self) -> bool {
        let is_small = |part: &Part| is_safe(part.sizes.total) && part.support.len() <= 16;
        self.parts.len() <= 8
            && self.guards.len() <= 16
            && self.parts.iter().all(is_small)
            && is_safe(self.constant_sizes.total)
    }
}

pub(super) fn is_safe(weight: f64) -> bool {
    weight == 0.0 || SAFE_WEIGHTS.contains(&weight.abs())
}
