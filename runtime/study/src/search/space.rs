//! The points of a grid that meet `require` and have not been tried.

use rand::Rng;
use rustc_hash::FxHashSet;
use stratc_compiler::ir::{NodeId, Op, Param, ParamKind, Program};
use stratc_compiler::specialize::Scalars;
use stratc_data::error::{Error, Result};

use crate::observer::Observer;

/// The draws, and then the steps of backtracking, with which the search for a point begins. Both double while it fails.
const MIN_EFFORT: u64 = 1 << 9;
/// A round of this effort takes under a second, since Ctrl-C is heard only between rounds.
const MAX_EFFORT: u64 = 1 << 21;
const ROUNDS: u32 = 24;
/// A branch that took fewer steps to rule out is not worth remembering.
const STEPS_WORTH_REMEMBERING: u64 = 32;
const MAX_DEAD_ENDS: usize = 1 << 21;

/// An index for each param, into its values in rising order.
pub(super) type Point = Box<[u32]>;

pub(super) struct Axis {
    /// Where each distinct value is in the param's own list, the lowest first.
    listed: Vec<u32>,
    /// Whether neighbouring values are alike, as windows are and functions are not.
    pub is_ordered: bool,
}

impl Axis {
    fn of(param: &Param) -> Axis {
        let mut listed: Vec<u32> = (0..param.values.len() as u32).collect();
        listed.sort_by(|&a, &b| param.values[a as usize].total_cmp(&param.values[b as usize]));
        listed.dedup_by_key(|place| param.values[*place as usize]);
        Axis { listed, is_ordered: matches!(param.kind, ParamKind::Number | ParamKind::Timeframe) }
    }

    pub fn len(&self) -> u32 {
        self.listed.len() as u32
    }
}

/// Why there is no further point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    Exhausted,
    /// `require` may admit more, but none was found.
    GaveUp,
}

pub(super) struct Space<'a> {
    program: &'a Program,
    pub axes: Vec<Axis>,
    /// The order in which a walk fixes the params: those that `require` reads come first.
    order: Vec<usize>,
    /// The parts of `require` that are decided once so many params are fixed.
    conditions: Vec<Vec<NodeId>>,
    claimed: FxHashSet<Point>,
    /// Memoises failure: the prefixes, in `order`, that begin no point that is left.
    dead_ends: FxHashSet<Point>,
    pub end: Option<End>,
    scalars: Scalars,
    combination: Vec<f64>,
}

enum Branch {
    Claimed,
    DeadEnd,
    OutOfSteps,
}

impl<'a> Space<'a> {
    pub fn new(program: &'a Program) -> Space<'a> {
        let mut parts: Vec<_> = conjuncts(program).into_iter().map(|it| (params_read(program, it), it)).collect();
        parts.sort_by_key(|(params, _)| params.len());
        let count = program.params.len();
        let mut order = Vec::new();
        let mut conditions = vec![Vec::new(); count + 1];
        let include = |order: &mut Vec<usize>, param: usize| {
            if !order.contains(&param) {
                order.push(param);
            }
        };
        for (params, condition) in parts {
            params.iter().for_each(|&param| include(&mut order, param));
            let fixed = order.iter().rposition(|param| params.contains(param)).map_or(0, |last| last + 1);
            conditions[fixed].push(condition);
        }
        (0..count).for_each(|param| include(&mut order, param));
        let axes = program.params.iter().map(Axis::of).collect();
        Space {
            program,
            axes,
            order,
            conditions,
            claimed: FxHashSet::default(),
            dead_ends: FxHashSet::default(),
            end: None,
            scalars: Scalars::default(),
            combination: Vec::new(),
        }
    }

    /// Where each of its values is in its param's own list, so that these compare in grid order.
    pub fn listed(&self, point: &[u32]) -> impl Iterator<Item = u32> {
        self.axes.iter().zip(point).map(|(axis, &place)| axis.listed[place as usize])
    }

    pub fn combination(&self, point: &[u32]) -> impl Iterator<Item = f64> {
        self.program.params.iter().zip(self.listed(point)).map(|(param, at)| param.values[at as usize])
    }

    /// Numbers a point, rising in grid order. On a grid past 2^64 points, the last params do not count.
    pub fn index(&self, point: &[u32]) -> u64 {
        let mut index = 0;
        let mut points = 1_u64;
        for (param, at) in self.program.params.iter().zip(self.listed(point)) {
            let Some(more) = points.checked_mul(param.values.len() as u64) else { break };
            (index, points) = (index * param.values.len() as u64 + u64::from(at), more);
        }
        index
    }

    pub fn uniform(&self, random: &mut impl Rng) -> Point {
        self.axes.iter().map(|axis| random.random_range(0..axis.len())).collect()
    }

    pub fn admits(&mut self, point: &[u32]) -> bool {
        self.meets(point, |space| &space.program.requirements)
    }

    pub fn is_claimed(&self, point: &[u32]) -> bool {
        self.claimed.contains(point)
    }

    /// Takes `point` if it meets `require` and is free, and says whether it did.
    pub fn claim(&mut self, point: &Point) -> bool {
        self.admits(point) && self.claimed.insert(point.clone())
    }

    /// Takes a point that is like `target`, if a short walk finds one.
    pub fn claim_near(&mut self, target: &Point) -> Option<Point> {
        self.walk(target, MIN_EFFORT)
    }

    /// Takes the first free point that `draw` gives, by rejection sampling. Where those are too rare, it backtracks
    /// from one of the draws, which is less even but misses nothing. After `None`, [`Space::end`] says why.
    pub fn claim_drawn(
        &mut self,
        mut draw: impl FnMut(&Space) -> Point,
        observer: &dyn Observer,
    ) -> Result<Option<Point>> {
        for round in 0..ROUNDS {
            if self.end.is_some() {
                return Ok(None);
            }
            if observer.interrupted() {
                return Err(Error::Interrupted);
            }
            let effort = (MIN_EFFORT << round).min(MAX_EFFORT);
            for _ in 0..effort {
                let point = draw(self);
                if self.claim(&point) {
                    return Ok(Some(point));
                }
            }
            if let Some(point) = self.walk(&draw(self), effort) {
                return Ok(Some(point));
            }
        }
        self.end.get_or_insert(End::GaveUp);
        Ok(None)
    }

    fn walk(&mut self, target: &Point, mut steps: u64) -> Option<Point> {
        let mut point = target.clone();
        match self.branch(target, &mut point, 0, &mut steps) {
            Branch::Claimed => return Some(point),
            Branch::DeadEnd => self.end = Some(End::Exhausted),
            Branch::OutOfSteps => {}
        }
        None
    }

    /// Backtracks over the params after the `fixed` ones, trying the values nearest to the target's first.
    fn branch(&mut self, target: &[u32], point: &mut Point, fixed: usize, steps: &mut u64) -> Branch {
        if !self.meets(point, |space| &space.conditions[fixed]) {
            return Branch::DeadEnd;
        }
        let Some(&param) = self.order.get(fixed) else {
            return if self.claimed.insert(point.clone()) { Branch::Claimed } else { Branch::DeadEnd };
        };
        let start: Point = self.order[..fixed].iter().map(|&param| point[param]).collect();
        if self.dead_ends.contains(&start) {
            return Branch::DeadEnd;
        }
        let steps_before = *steps;
        for place in outward(target[param], self.axes[param].len()) {
            let Some(left) = steps.checked_sub(1) else { return Branch::OutOfSteps };
            (*steps, point[param]) = (left, place);
            match self.branch(target, point, fixed + 1, steps) {
                Branch::DeadEnd => {}
                found => return found,
            }
        }
        if steps_before - *steps >= STEPS_WORTH_REMEMBERING && self.dead_ends.len() < MAX_DEAD_ENDS {
            self.dead_ends.insert(start);
        }
        Branch::DeadEnd
    }

    fn meets(&mut self, point: &[u32], conditions: impl for<'s> Fn(&'s Self) -> &'s [NodeId]) -> bool {
        if conditions(self).is_empty() {
            return true;
        }
        let mut combination = std::mem::take(&mut self.combination);
        combination.clear();
        combination.extend(self.combination(point));
        self.scalars.assign(self.program, &combination);
        self.combination = combination;
        conditions(self).iter().all(|&condition| self.scalars.get(condition) == 1.0)
    }
}

/// Yields every index under `count`, the nearest to `centre` first.
fn outward(centre: u32, count: u32) -> impl Iterator<Item = u32> {
    let sides = (1..=centre.max(count - centre)).flat_map(move |gap| [centre.checked_sub(gap), Some(centre + gap)]);
    [centre].into_iter().chain(sides.flatten().filter(move |&place| place < count))
}

/// The requirements, cut at each `and`.
fn conjuncts(program: &Program) -> Vec<NodeId> {
    let mut waiting = program.requirements.clone();
    let mut seen = FxHashSet::default();
    let mut parts = Vec::new();
    waiting.reverse();
    while let Some(id) = waiting.pop() {
        match program.node(id).op.junction(true) {
            _ if !seen.insert(id) => {}
            Some((true, a, b)) => waiting.extend([b, a]),
            _ => parts.push(id),
        }
    }
    parts
}

fn params_read(program: &Program, condition: NodeId) -> Vec<usize> {
    let mut waiting = vec![condition];
    let mut seen = FxHashSet::default();
    let mut params = Vec::new();
    while let Some(id) = waiting.pop() {
        match program.node(id).op {
            _ if !seen.insert(id) => {}
            Op::Param(param) => params.push(param),
            op => op.for_each_operand(|operand| waiting.push(operand)),
        }
    }
    params.sort_unstable();
    params
}
