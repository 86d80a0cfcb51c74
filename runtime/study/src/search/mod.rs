//! Choosing which combinations to try, on a grid too large to sweep.
//!
//! The choice depends only on the seed, the budget and the ranking keys of earlier batches.

mod descent;
mod sobol;
mod space;
mod tpe;

use std::str::FromStr;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use stratc_data::error::Result;
use stratc_data::words::{counted, grouped};
use stratc_engine::valid::Grid;

use self::descent::Descent;
use self::sobol::Sobol;
use self::space::{End, Point, Space};
use self::tpe::Tpe;
use crate::observer::Observer;
use crate::strategy::Strategy;

/// Every point that is tried stays in memory.
const MAX_BUDGET: u64 = 10_000_000;
/// A larger batch shares more series, once it is sorted.
const BLIND_BATCH: u64 = 1 << 16;
/// A method that learns spends its budget in about this many batches.
const LEARNING_BATCHES: u64 = 32;
const MIN_BATCH: u64 = 4;
/// A learner proposes this many points in well under a second, during which Ctrl-C is not heard.
const MAX_PROPOSED: u64 = 4096;
/// A learner starts by spreading one part in this many of the budget over the grid.
const PARTS_PER_START: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Random,
    Sobol,
    Tpe,
    Descent,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Method::Random => "random",
            Method::Sobol => "sobol",
            Method::Tpe => "tpe",
            Method::Descent => "descent",
        }
    }

    /// Whether it reads the results of earlier batches.
    pub(crate) fn learns(self) -> bool {
        matches!(self, Method::Tpe | Method::Descent)
    }
}

impl FromStr for Method {
    type Err = &'static str;

    fn from_str(name: &str) -> std::result::Result<Method, &'static str> {
        let methods = [Method::Random, Method::Sobol, Method::Tpe, Method::Descent];
        let named = methods.into_iter().find(|method| name.trim().eq_ignore_ascii_case(method.name()));
        named.ok_or("the searches are random, sobol, tpe and descent")
    }
}

pub(crate) fn parse_budget(text: &str) -> std::result::Result<u64, String> {
    let budget = text.trim().parse().ok().filter(|budget| (1..=MAX_BUDGET).contains(budget));
    budget.ok_or_else(|| format!("write a whole number from 1 to {MAX_BUDGET}"))
}

/// What a search was asked to do, and on what.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    pub method: Method,
    pub budget: u64,
    pub seed: u64,
    /// The grid's points before `require`, as [`Grid::points`] counts them.
    pub points: u128,
}

impl Search {
    pub(crate) fn new(method: Method, budget: u64, seed: u64, strategy: &Strategy) -> Search {
        Search { method, budget, seed, points: Grid::new(strategy.program.clone()).points() }
    }

    pub(crate) fn to_json(self) -> Value {
        let points = u64::try_from(self.points).map_or_else(|_| json!(self.points as f64), Value::from);
        json!({ "method": self.method.name(), "budget": self.budget, "seed": self.seed, "points": points })
    }
}

/// A point and its [`crate::objective::ranking_key`].
struct Trial {
    point: Point,
    key: f64,
}

trait Learner: Sync {
    /// Learns from a whole batch, including the points that it did not propose.
    fn learn(&mut self, trials: Vec<Trial>);

    /// Claims about `count` points, and no more than are `left` in the budget.
    fn propose(&mut self, space: &mut Space, random: &mut ChaCha8Rng, count: usize, left: usize) -> Vec<Point>;
}

pub(crate) struct Searcher<'a> {
    search: Search,
    strategy: &'a Strategy,
    space: Space<'a>,
    random: ChaCha8Rng,
    sobol: Sobol,
    learner: Option<Box<dyn Learner>>,
    /// The latest batch.
    batch: Vec<Point>,
    proposed: u64,
}

impl<'a> Searcher<'a> {
    pub fn new(search: Search, strategy: &'a Strategy) -> Searcher<'a> {
        let mut random = ChaCha8Rng::seed_from_u64(search.seed);
        let learner: Option<Box<dyn Learner>> = match search.method {
            Method::Random | Method::Sobol => None,
            Method::Tpe => Some(Box::<Tpe>::default()),
            Method::Descent => Some(Box::<Descent>::default()),
        };
        let space = Space::new(&strategy.program);
        let sobol = Sobol::new(random.random());
        Searcher { search, strategy, space, random, sobol, learner, batch: Vec::new(), proposed: 0 }
    }

    /// Returns the next combinations in grid order, each with a number that rises in that order, or none once the
    /// search is over. If the method learns, `keys` has the ranking key of every combination so far.
    pub fn next_batch(&mut self, keys: &[f64], observer: &dyn Observer) -> Result<Vec<(u64, Vec<f64>)>> {
        let Searcher { search, space, random, sobol, .. } = self;
        let earlier = std::mem::take(&mut self.batch);
        let left = search.budget - self.proposed;
        let size = match self.proposed {
            _ if self.learner.is_none() => BLIND_BATCH,
            0 => search.budget / PARTS_PER_START,
            _ => MAX_PROPOSED.min(search.budget / LEARNING_BATCHES),
        };
        let size = size.clamp(MIN_BATCH, BLIND_BATCH).min(left) as usize;
        let mut batch = Vec::new();
        if let Some(learner) = &mut self.learner {
            let keys = &keys[self.proposed as usize - earlier.len()..];
            learner.learn(earlier.into_iter().zip(keys).map(|(point, &key)| Trial { point, key }).collect());
            batch = learner.propose(space, random, size, left as usize);
        }
        let mut draw = |space: &Space| match search.method {
            Method::Random => space.uniform(random),
            Method::Sobol | Method::Tpe | Method::Descent => sobol.draw(space),
        };
        while batch.len() < size
            && let Some(point) = space.claim_drawn(&mut draw, observer)?
        {
            batch.push(point);
        }
        batch.sort_by(|a, b| space.listed(a).cmp(space.listed(b)));
        let combinations = batch.iter().map(|point| (space.index(point), space.combination(point).collect())).collect();
        self.proposed += batch.len() as u64;
        self.batch = batch;
        if self.batch.is_empty() && left > 0 {
            self.tell_of_early_end(observer)?;
        }
        Ok(combinations)
    }

    fn tell_of_early_end(&self, observer: &dyn Observer) -> Result<()> {
        let program = &self.strategy.program;
        let is_exhausted = self.space.end == Some(End::Exhausted);
        let hint = "widen the params' values, or loosen the condition; a `let` can work one param out from the others";
        if let (0, Some(&requirement)) = (self.proposed, program.requirements.first()) {
            let cause = match is_exhausted {
                true => "no combination of the grid meets `require`",
                false => "the search found no combination that meets `require`",
            };
            return Err(self.strategy.refuse(&[], program.node(requirement).span, cause, hint));
        }
        observer.notice(&match is_exhausted {
            true => format!("the grid has only {}, and the search tried all", counted(self.proposed, "combination")),
            false => format!(
                "the search stopped at {} of its budget: it found no other combination that meets `require`",
                grouped(self.proposed)
            ),
        });
        Ok(())
    }
}
