//! Orders a tile's work so that each value is made just before its first use, and dropped after its last.

use rustc_hash::FxHashMap;

use super::linear::{Collapser, Form, Part};
use super::lower::{Binding, TileGraph};
use super::precision::demands;
use super::series::{Graph, Kernel, SPREAD_REACH, Series, SeriesId, Source};
use super::signals::{Rail, Signal, SignalId};
use super::steps::{Convolution, Integrals, Method, Plan, Step, Test};
use crate::descend;
use crate::ir::Binary;

/// A series that is a side of this many signs is computed once, and not fused into each.
pub const SHARED_FROM: u32 = 3;

impl TileGraph {
    /// `offload` says whether another device takes the sign of a pair of series.
    pub fn plan(self, offload: &mut dyn FnMut(&Graph, [SeriesId; 2]) -> bool) -> Plan {
        self.schedule(offload, None)
    }

    /// A plan with no trades, whose `Sign` steps are for these pairs of the tile, in order.
    pub fn plan_signs(self, pairs: &[[SeriesId; 2]]) -> Plan {
        self.schedule(&mut |_, sides| !pairs.contains(&sides), Some(pairs))
    }

    fn schedule(self, offload: &mut dyn FnMut(&Graph, [SeriesId; 2]) -> bool, only: Option<&[[SeriesId; 2]]>) -> Plan {
        let TileGraph { graph, signals, runs, bindings, slots, timeframes, .. } = self;
        let (signs, signals) = (signals.signs.items, signals.signals.items);
        let numbers =
            bindings.iter().filter_map(|binding| if let Binding::Numbers(id) = binding { Some(*id) } else { None });
        let demands = demands(&graph, signs.iter().flatten().copied(), numbers);

        let is_offloaded: Vec<bool> = signs.iter().map(|&sides| offload(&graph, sides)).collect();
        let own_signs = || signs.iter().zip(&is_offloaded).filter(|(_, away)| !**away).map(|(sides, _)| *sides);
        let mut uses = vec![0; demands.len()];
        own_signs().flatten().for_each(|side| uses[side.index()] += 1);
        let is_open = demands.iter().zip(&uses).map(|(demand, &uses)| demand.is_approximate && uses < SHARED_FROM);
        let shared_pairs = own_signs().filter(|sides| sides.iter().all(|side| uses[side.index()] >= SHARED_FROM));
        let (scales, scale_of) = connected_groups(demands.len(), shared_pairs);

        let mut rails = vec![[None; 4]; signs.len()];
        for (id, signal) in (0..).map(SignalId).zip(&signals) {
            if let Signal::Sign(sign, rail) = *signal {
                rails[sign as usize][Rail::ALL.iter().position(|&known| known == rail).unwrap_or(0)] = Some(id);
            }
        }
        let mut scheduler = Scheduler {
            graph: &graph,
            collapser: Collapser::new(&graph, is_open.collect()),
            signs: &signs,
            is_offloaded,
            rails,
            scale_of,
            is_quantised: vec![false; scales.len()],
            series_use: vec![None; demands.len()],
            signal_use: vec![None; signals.len()],
            integrals_use: Vec::new(),
            integrals_of: FxHashMap::default(),
            convolution_of: FxHashMap::default(),
            is_warm: vec![false; demands.len()],
            is_marked: vec![false; signals.len()],
            plan: Plan {
                reach: demands.iter().map(|demand| demand.reach).collect(),
                is_approximate: demands.iter().map(|demand| demand.is_approximate).collect(),
                signals,
                scales,
                ..Plan::default()
            },
        };
        match only {
            None => {
                let mut first = 0;
                for group in
                    runs.chunk_by(|a, b| a.blueprint == b.blueprint).flat_map(|alike| alike.chunks(alike[0].lanes))
                {
                    let (count, bound) = (group.len(), group[0].bindings.start..group[group.len() - 1].bindings.end);
                    scheduler.trade(Step::Trade { first, count: count as u32 }, &bindings[bound]);
                    first += count as u32;
                }
            }
            Some(pairs) => pairs
                .iter()
                .filter_map(|pair| signs.iter().position(|sides| sides == pair))
                .for_each(|sign| scheduler.sign(sign)),
        }
        let plan = scheduler.finish();
        Plan { graph, runs, bindings, slots, timeframes, ..plan }
    }
}

/// The groups that the pairs join, and each series' group.
fn connected_groups(
    series: usize,
    pairs: impl Iterator<Item = [SeriesId; 2]>,
) -> (Vec<Vec<SeriesId>>, Vec<Option<u32>>) {
    let (mut groups, mut group_of) = (Vec::<Vec<SeriesId>>::new(), vec![None; series]);
    for pair in pairs {
        let [a, b] = pair.map(|id| {
            *group_of[id.index()].get_or_insert_with(|| {
                groups.push(vec![id]);
                groups.len() as u32 - 1
            })
        });
        if a != b {
            let (kept, merged) = if groups[a as usize].len() >= groups[b as usize].len() { (a, b) } else { (b, a) };
            for id in std::mem::take(&mut groups[merged as usize]) {
                group_of[id.index()] = Some(kept);
                groups[kept as usize].push(id);
            }
        }
    }
    (groups, group_of)
}

struct Scheduler<'a> {
    graph: &'a Graph,
    collapser: Collapser<'a>,
    signs: &'a [[SeriesId; 2]],
    is_offloaded: Vec<bool>,
    rails: Vec<[Option<SignalId>; 4]>,
    scale_of: Vec<Option<u32>>,
    is_quantised: Vec<bool>,
    /// For what is scheduled, the last step so far that uses it.
    series_use: Vec<Option<usize>>,
    signal_use: Vec<Option<usize>>,
    integrals_use: Vec<usize>,
    integrals_of: FxHashMap<(SeriesId, usize), u32>,
    convolution_of: FxHashMap<SeriesId, u32>,
    is_warm: Vec<bool>,
    is_marked: Vec<bool>,
    plan: Plan,
}

impl Scheduler<'_> {
    /// Adds a step that uses `series` and `signals`, as operands or as results.
    fn push(&mut self, step: Step, series: &[SeriesId], signals: &[SignalId]) {
        let index = Some(self.plan.steps.len());
        series.iter().for_each(|id| self.series_use[id.index()] = index);
        signals.iter().for_each(|id| self.signal_use[id.index()] = index);
        self.plan.steps.push(step);
    }

    fn trade(&mut self, step: Step, bindings: &[Binding]) {
        for &binding in bindings {
            match binding {
                Binding::Numbers(id) => self.series(id),
                Binding::Mask(id) => self.signal(id),
                Binding::Gate(id) => {
                    self.signal(id);
                    if !std::mem::replace(&mut self.is_marked[id.index()], true) {
                        self.push(Step::MarkOccupied(id), &[], &[id]);
                    }
                }
            }
        }
        let index = Some(self.plan.steps.len());
        for &binding in bindings {
            match binding {
                Binding::Numbers(id) => self.series_use[id.index()] = index,
                Binding::Mask(id) | Binding::Gate(id) => self.signal_use[id.index()] = index,
            }
        }
        self.plan.steps.push(step);
    }

    fn signal(&mut self, id: SignalId) {
        if self.signal_use[id.index()].is_some() {
            return;
        }
        let operands: &[SignalId] = match self.plan.signals[id.index()] {
            Signal::Sign(sign, _) => return self.sign(sign as usize),
            Signal::Constant(_) | Signal::DayEnds => &[],
            Signal::And(a, b) | Signal::Or(a, b) | Signal::After { now: a, before: b } => &[a, b],
            Signal::Not(x) | Signal::Delay { x, .. } => &[x],
        };
        operands.iter().for_each(|&operand| descend(|| self.signal(operand)));
        self.signal_use[id.index()] = Some(self.plan.steps.len());
        self.push(Step::Combine(id), &[], operands);
    }

    fn sign(&mut self, sign: usize) {
        let (sides, rails) = (self.signs[sign], self.rails[sign]);
        let test = if self.is_offloaded[sign] {
            sides.into_iter().for_each(|side| self.warm(side));
            self.plan.offloaded.push(sides);
            self.add_test(sides, Method::Offloaded(self.plan.offloaded.len() as u32 - 1))
        } else {
            let [a, b] = sides.map(|side| self.scale_of[side.index()]);
            self.test(sides, 0, a.filter(|_| a == b))
        };
        let index = Some(self.plan.steps.len());
        rails.iter().flatten().for_each(|rail| self.signal_use[rail.index()] = index);
        self.plan.tests[test as usize].rails = rails;
        self.plan.steps.push(Step::Sign(test));
    }

    /// Keeps the stateful series under `id` up to date, so that any bar of it can be worked out on demand.
    fn warm(&mut self, id: SeriesId) {
        if self.graph.is_stateful(id) {
            self.series(id);
        } else if !std::mem::replace(&mut self.is_warm[id.index()], true) {
            self.graph.for_each_operand(id, |operand, _| descend(|| self.warm(operand)));
        }
    }

    /// Prepares a test for the step that comes next.
    fn test(&mut self, sides @ [a, b]: [SeriesId; 2], reach: u32, scale: Option<u32>) -> u32 {
        if sides.iter().any(|&side| self.collapser.looks_through(side)) {
            let (form, envelopes) = self.collapser.difference(a, b);
            let convolution = self.convolution(form, reach);
            return self.add_test(sides, Method::Fused { convolution, envelopes: Box::new(envelopes) });
        }
        if let Some(scale) = scale.filter(|&scale| !std::mem::replace(&mut self.is_quantised[scale as usize], true)) {
            let mut members = self.plan.scales[scale as usize].clone();
            members.sort_by_key(|&member| self.graph.constant(member).is_some());
            for (index, series) in members.into_iter().enumerate() {
                self.series(series);
                self.push(Step::Quantise { series, sets_scale: index == 0 }, &[series], &[]);
            }
        }
        sides.into_iter().for_each(|side| self.series(side));
        let convolutions = sides.map(|side| scale.and(self.convolution_of.get(&side).copied()));
        for (side, convolution) in sides.into_iter().zip(convolutions) {
            match convolution {
                Some(convolution) => self.keep_integrals(convolution),
                None => self.series_use[side.index()] = Some(self.plan.steps.len()),
            }
        }
        self.add_test(sides, Method::Direct { on_scale: scale.is_some(), convolutions })
    }

    /// Up to the step that comes next.
    fn keep_integrals(&mut self, convolution: u32) {
        let integrals = &self.plan.convolutions[convolution as usize].integrals;
        integrals.iter().for_each(|&index| self.integrals_use[index as usize] = self.plan.steps.len());
    }

    fn add_test(&mut self, sides: [SeriesId; 2], method: Method) -> u32 {
        self.plan.tests.push(Test { sides, method, rails: [None; 4] });
        self.plan.tests.len() as u32 - 1
    }

    fn series(&mut self, id: SeriesId) {
        if self.series_use[id.index()].is_none() {
            descend(|| self.compute(id));
        }
    }

    fn compute(&mut self, id: SeriesId) {
        let (series, reach) = (self.graph.get(id), self.plan.reach[id.index()]);
        let is_approximate = self.plan.is_approximate[id.index()];
        if is_approximate && self.collapser.is_linear(id) {
            let form = self.collapser.series(id);
            let convolution = self.convolution(form, reach);
            self.convolution_of.insert(id, convolution);
            return self.push(Step::Convolve { series: id, convolution }, &[id], &[]);
        }
        if let Series::Binary(Binary::Compare(_), a, b) = series
            && [a, b].iter().any(|side| self.plan.is_approximate[side.index()])
        {
            let test = self.test([a, b], reach, None);
            return self.push(Step::Compare { series: id, test }, &[id], &[]);
        }
        let mut used = vec![id];
        self.graph.for_each_operand(id, |operand, _| {
            self.series(operand);
            used.push(operand);
        });
        let step = if let Series::Member { recurrence, .. } = series {
            used.extend(self.graph.members(recurrence));
            Step::Recur(recurrence)
        } else if is_approximate && matches!(series, Series::Window { kernel: Kernel::Deviation, .. }) {
            Step::Deviation(id)
        } else {
            Step::Compute(id)
        };
        self.push(step, &used, &[]);
    }

    /// Prepares a convolution for the step that comes next.
    fn convolution(&mut self, mut form: Form, reach: u32) -> u32 {
        // The parts that share a spread are added up for each candle, before they are spread over the bars.
        form.parts.sort_by_key(|part| part.spread.map(|(timeframe, pick)| (timeframe, pick as u8)));
        let integrals: Vec<u32> = form.parts.iter().map(|part| self.integrals(part, reach)).collect();
        let index = self.plan.convolutions.len() as u32;
        self.plan.convolutions.push(Convolution { form, integrals });
        self.keep_integrals(index);
        index
    }

    fn integrals(&mut self, part: &Part, reach: u32) -> u32 {
        self.series(part.base);
        // Short kernels cancel the most, so they need the shortest sums.
        let segment = match (part.order(), part.span()) {
            (2.., ..=48) => 512,
            (3.., ..=512) => 2048,
            _ => usize::MAX,
        };
        let fresh = self.plan.integrals.len() as u32;
        let index = *self.integrals_of.entry((part.base, segment)).or_insert(fresh);
        if index == fresh {
            self.plan.integrals.push(Integrals { base: part.base, segment, order: 0, lag: 0, reach: 0 });
            self.integrals_use.push(0);
            self.push(Step::Integrate(index), &[part.base], &[]);
        }
        let integrals = &mut self.plan.integrals[index as usize];
        integrals.order = integrals.order.max(part.order());
        integrals.lag = part.taps.iter().map(|tap| tap.lag).fold(integrals.lag, u32::max);
        integrals.reach = integrals.reach.max(reach.saturating_add(part.spread.map_or(0, |_| SPREAD_REACH)));
        index
    }

    /// Adds the releases, and gives the signals their masks.
    fn finish(self) -> Plan {
        let Scheduler { graph, series_use, signal_use, integrals_use, mut plan, .. } = self;
        let is_pooled =
            |id: SeriesId| !graph.is_stateful(id) && !matches!(graph.get(id), Series::Column(_, Source::Bars));
        let series = graph.ids().zip(series_use).filter(|&(id, _)| is_pooled(id));
        let mut releases: Vec<(usize, Step)> =
            series.filter_map(|(id, last)| Some((last?, Step::Release(id)))).collect();
        releases.extend(integrals_use.into_iter().zip((0..).map(Step::ReleaseIntegrals)));
        releases.sort_by_key(|&(last, _)| last);
        let mut releases = releases.into_iter().peekable();

        let mut ends: Vec<(usize, usize)> =
            signal_use.iter().enumerate().filter_map(|(id, last)| Some(((*last)?, id))).collect();
        ends.sort_unstable();
        let (mut ends, mut free) = (ends.into_iter().peekable(), Vec::new());
        plan.mask_of = vec![0; signal_use.len()];
        for (index, step) in std::mem::take(&mut plan.steps).into_iter().enumerate() {
            let written = if let Step::Sign(test) = step { plan.tests[test as usize].rails } else { [None; 4] };
            let combined = if let Step::Combine(id) = step { Some(id) } else { None };
            for id in written.into_iter().chain([combined]).flatten() {
                plan.mask_of[id.index()] = free.pop().unwrap_or_else(|| {
                    plan.masks += 1;
                    plan.masks as u32 - 1
                });
            }
            plan.steps.push(step);
            while let Some((_, id)) = ends.next_if(|&(last, _)| last == index) {
                free.push(plan.mask_of[id]);
            }
            while let Some((_, release)) = releases.next_if(|&(last, _)| last == index) {
                plan.steps.push(release);
            }
        }
        plan
    }
}
