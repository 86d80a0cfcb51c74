//! Coordinate descent from many starts, the best first.
//!
//! A climber tries a stride each way along every param, and moves to the best of those points if that is better.
//! If not, it halves its strides, and it stops once strides of one place have failed.

use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

use super::space::{Point, Space};
use super::{Learner, Trial};

/// The first stride is a param's values, halved this many times.
const FIRST_HALVINGS: u32 = 2;

#[derive(Default)]
pub(super) struct Descent {
    /// A priority queue of climbers, with the best last.
    waiting: Vec<Climber>,
    /// The climbers of the current batch, with the points that each has asked for.
    climbing: Vec<(Climber, Vec<Point>)>,
}

struct Climber {
    at: Trial,
    halvings: u32,
}

impl Learner for Descent {
    fn learn(&mut self, trials: Vec<Trial>) {
        let mut keys: FxHashMap<_, _> = trials.iter().map(|trial| (trial.point.clone(), trial.key)).collect();
        let mut moved = Vec::new();
        for (Climber { at, halvings }, asked) in self.climbing.drain(..) {
            let tried = asked.into_iter().filter_map(|point| Some(Trial { key: keys.remove(&point)?, point }));
            moved.push(match tried.reduce(|best, next| if next.key > best.key { next } else { best }) {
                Some(best) if best.key > at.key => Climber { at: best, halvings },
                _ => Climber { at, halvings: halvings + 1 },
            });
        }
        // What no climber asked for was drawn, and is a new start.
        let starts = trials.into_iter().filter(|it| it.key > f64::NEG_INFINITY && keys.contains_key(&it.point));
        self.waiting.extend(starts.map(|at| Climber { at, halvings: FIRST_HALVINGS }).chain(moved));
        self.waiting.sort_by(|a, b| a.at.key.total_cmp(&b.at.key));
    }

    fn propose(&mut self, space: &mut Space, random: &mut ChaCha8Rng, count: usize, left: usize) -> Vec<Point> {
        let ordered = space.axes.iter().filter(|axis| axis.is_ordered);
        let last_halvings = ordered.map(|axis| axis.len().ilog2()).fold(FIRST_HALVINGS, u32::max);
        let mut batch = Vec::new();
        while batch.len() < count
            && let Some(climber) = self.waiting.pop()
        {
            if climber.halvings > last_halvings {
                continue;
            }
            let targets = strides(space, &climber.at.point, climber.halvings, random);
            // A stride that `require` forbids may be possible if other params move too.
            let claim = |target: Point| match space.admits(&target) {
                true => space.claim(&target).then_some(target),
                false => space.claim_near(&target),
            };
            let asked: Vec<_> = targets.into_iter().filter_map(claim).take(left - batch.len()).collect();
            batch.extend(asked.iter().cloned());
            self.climbing.push((climber, asked));
        }
        batch
    }
}

/// The points a stride away.
fn strides(space: &Space, from: &Point, halvings: u32, random: &mut impl Rng) -> Vec<Point> {
    let mut targets = Vec::new();
    for (param, axis) in space.axes.iter().enumerate().filter(|(_, axis)| axis.len() > 1) {
        let here = from[param];
        let last = axis.len() - 1;
        let stride = (axis.len() >> halvings).max(1);
        let places = match axis.is_ordered {
            true => [here.saturating_sub(stride), last.min(here + stride)],
            false => [(); 2].map(|()| (here + random.random_range(1..=last)) % axis.len()),
        };
        for place in places.into_iter().filter(|&place| place != here) {
            let mut target = from.clone();
            target[param] = place;
            targets.push(target);
        }
    }
    targets
}
