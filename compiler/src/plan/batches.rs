//! Groups the instances of each scan into batches, which run side by side.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::graph::Graph;
use super::precision::Demand;
use super::series::{Domain, RecurrenceCode, Series};
use crate::scan::WIDTH;

/// A batch has this many lanes over the number of series that each reads or writes alone, so that those stay in cache.
const SERIES_PER_BATCH: usize = 64;

/// Fewer lanes would leave the processor waiting for each bar's results.
const MIN_LANES: usize = 2 * WIDTH;
const MAX_LANES: usize = 64;

/// A scan, its domain, and the longest chain of recurrences under it. Instances with one key cannot read one another.
type Key = (RecurrenceCode, Domain, u32);

/// The instances that are read, and are in no batch yet.
pub(super) struct Waiting {
    depths: Vec<u32>,
    instances: FxHashMap<Key, BTreeSet<u32>>,
}

impl Waiting {
    pub fn new(graph: &Graph, demands: &[Demand]) -> Waiting {
        let mut this = Waiting { depths: Vec::new(), instances: FxHashMap::default() };
        for id in graph.ids().take_while(|_| !graph.scans().is_empty()) {
            let mut depth = 0;
            graph.for_each_operand(id, |operand, _| depth = this.depths[operand.index()].max(depth));
            let Series::Member { recurrence, .. } = graph.get(id) else {
                this.depths.push(depth);
                continue;
            };
            this.depths.push(depth + 1);
            if demands[id.index()].is_read {
                let key = this.key(graph, recurrence);
                this.instances.entry(key).or_default().insert(recurrence);
            }
        }
        this
    }

    fn key(&self, graph: &Graph, instance: u32) -> Key {
        let recurrence = &graph.recurrences()[instance as usize];
        (recurrence.code, recurrence.domain, self.depths[graph.members(instance)[0].index()])
    }

    /// Takes an instance, and those that come next in the grid, which will be wanted soonest.
    pub fn take(&mut self, graph: &Graph, first: u32) -> Vec<u32> {
        let key = self.key(graph, first);
        let waiting = self.instances.get_mut(&key).expect("what is scheduled is read");
        let mut batch = Vec::from_iter(waiting.range(first..).copied().take(MAX_LANES));
        // Instances with the same inputs read them as they are, so enough of those make a batch by themselves.
        let inputs = |instance: u32| graph.recurrences()[instance as usize].inputs();
        let alike = batch.iter().take_while(|&&other| inputs(other).eq(inputs(first))).count();
        batch.truncate(if alike >= MIN_LANES { alike } else { MAX_LANES });
        let differs = |&(at, input): &(usize, _)| batch.iter().any(|&other| inputs(other).nth(at) != Some(input));
        let outputs = graph.members(first).iter().filter(|&&member| !graph.is_sign(member));
        let own_series = inputs(first).enumerate().filter(differs).count() + outputs.count();
        batch.truncate((SERIES_PER_BATCH / (own_series + 1)).max(1).next_multiple_of(MIN_LANES));
        batch.iter().for_each(|instance| _ = waiting.remove(instance));
        batch
    }
}
