//! The tree-structured Parzen estimator: of some points drawn near the best trials, take the one that is likeliest
//! among the best and least likely among the rest.
//!
//! The `tpe` crate models each param alone and fits afresh for every point, at a cost that grows with the trials.
//! This one models whole points, so that it sees which values go together, and fits once a batch to a bounded sample.

use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::space::{Axis, Point, Space};
use super::{Learner, Trial};

/// The best are a tenth of the trials, and no more than this.
const MAX_GOOD: usize = 25;
const MAX_OTHERS: usize = 128;
const CANDIDATES: usize = 12;
/// The chance, shared by the params, that a draw takes any value of one.
const STRAY: f64 = 0.5;
/// A kernel reaches this many times the mean distance of the best trials from their mean.
const REACH: f64 = 1.5;

#[derive(Default)]
pub(super) struct Tpe {
    /// The best trials, best first.
    good: Vec<Trial>,
    others: Vec<Point>,
}

impl Learner for Tpe {
    fn learn(&mut self, trials: Vec<Trial>) {
        self.good.extend(trials);
        self.good.sort_by(|a, b| b.key.total_cmp(&a.key));
        let defined = self.good.partition_point(|trial| trial.key > f64::NEG_INFINITY);
        let count = (self.good.len() + self.others.len()).div_ceil(10).min(MAX_GOOD).min(defined);
        self.others.extend(self.good.drain(count..).map(|trial| trial.point));
    }

    fn propose(&mut self, space: &mut Space, random: &mut ChaCha8Rng, count: usize, _left: usize) -> Vec<Point> {
        if self.good.is_empty() {
            return Vec::new();
        }
        let good: Vec<_> = self.good.iter().map(|trial| &trial.point).collect();
        let others: Vec<_> = self.others.choose_multiple(random, MAX_OTHERS).collect();
        let model = Model::fit(&space.axes, &good);
        let propose = |_| {
            // The lower of two places favours the very best.
            let mut centre = || good[random.random_range(0..good.len()).min(random.random_range(0..good.len()))];
            let centres: [_; CANDIDATES] = std::array::from_fn(|_| centre());
            let drawn = centres.map(|centre| model.draw(centre, random));
            let free = drawn.iter().filter(|point| !space.is_claimed(point) && space.admits(point));
            let promise = free.map(|point| (model.density(point, &good) / model.density(point, &others), point));
            let best = promise.max_by(|a, b| a.0.total_cmp(&b.0));
            space.claim_near(best.map_or(&drawn[0], |(_, point)| point))
        };
        (0..count).filter_map(propose).collect()
    }
}

/// A kernel for each param. They are triangles, whose arithmetic is the same on every machine.
struct Model {
    kernels: Vec<Kernel>,
    stray: f64,
}

struct Kernel {
    count: u32,
    /// The weight falls to 0 at this distance.
    reach: u32,
}

impl Model {
    fn fit(axes: &[Axis], good: &[&Point]) -> Model {
        let kernel = |(param, axis): (usize, &Axis)| {
            let places = || good.iter().map(|point| f64::from(point[param]));
            let mean = places().sum::<f64>() / good.len() as f64;
            let spread = places().map(|place| (place - mean).abs()).sum::<f64>() / good.len() as f64;
            // A few trials say little about the spread.
            let least = 2 + axis.len() / (2 * good.len().pow(2)) as u32;
            let reach = if axis.is_ordered && axis.len() > 1 { least.max((REACH * spread) as u32) } else { 1 };
            Kernel { count: axis.len(), reach }
        };
        let varying = axes.iter().filter(|axis| axis.len() > 1).count();
        Model { kernels: axes.iter().enumerate().map(kernel).collect(), stray: STRAY / varying.max(1) as f64 }
    }

    fn draw(&self, centre: &[u32], random: &mut impl Rng) -> Point {
        let place = |(&Kernel { count, reach }, &centre): (&Kernel, &u32)| {
            if random.random_bool(self.stray) {
                return random.random_range(0..count);
            }
            loop {
                let place = (centre + random.random_range(0..reach)).checked_sub(random.random_range(0..reach));
                if let Some(place) = place.filter(|&place| place < count) {
                    return place;
                }
            }
        };
        self.kernels.iter().zip(centre).map(place).collect()
    }

    /// Returns the kernel density estimate at a point, as a multiple of the uniform density, which counts as one more
    /// centre.
    fn density(&self, point: &[u32], centres: &[&Point]) -> f64 {
        let weight = |((kernel, &place), &centre): ((&Kernel, &u32), &u32)| {
            let height = kernel.reach.saturating_sub(place.abs_diff(centre));
            let reach = f64::from(kernel.reach);
            self.stray + (1.0 - self.stray) * f64::from(kernel.count) * f64::from(height) / (reach * reach)
        };
        let near = |centre: &&Point| self.kernels.iter().zip(point).zip(&centre[..]).map(weight).product::<f64>();
        (1.0 + centres.iter().map(near).sum::<f64>()) / (1 + centres.len()) as f64
    }
}
