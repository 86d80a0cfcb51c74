//! Runs the batches of a tile's scans, and hands on their outputs as series and as signs.

mod batch;
mod code;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use stratc_compiler::plan::{self, Plan};
use stratc_compiler::scan::{Place, WIDTH};
use stratc_data::error::Result;

use self::batch::{Batch, Room};
pub(super) use self::code::ScanCache;
use self::code::{ScanCode, Shape};
use super::Cpu;
use super::kernels::words;
use super::signs::{Found, Signs};
use super::store::Store;
use crate::FastPaths;

pub(super) struct Scanner {
    batches: Vec<Batch>,
    room: Room,
    /// The number of outputs and of values that the latest batch has made.
    outputs: usize,
    bars: usize,
    signs: Box<Signs>,
}

/// More than a few vectors are made an even number, so that the code can take them at least two at a time.
fn lane_count(instances: usize) -> usize {
    instances.next_multiple_of(if instances > 3 * WIDTH { 2 * WIDTH } else { WIDTH })
}

impl Scanner {
    pub fn new(plan: &Plan, cpu: &Cpu) -> Result<Scanner> {
        let mut known = FxHashMap::<_, Arc<ScanCode>>::default();
        let mut prepare = |&plan::Batch { scan, ref instances }: &plan::Batch| {
            let mut lanes = Vec::from_iter(instances.iter().map(|&it| &plan.graph.recurrences()[it as usize]));
            // The last instance fills any lanes that are to spare.
            lanes.resize(lane_count(lanes.len()), lanes[lanes.len() - 1]);
            let is_common = |(at, input)| lanes.iter().all(|lane| lane.inputs().nth(at) == Some(input));
            let is_common = lanes[0].inputs().enumerate().map(is_common).collect();
            let key = (scan, Shape { vectors: lanes.len() / WIDTH, is_common });
            let compile = || cpu.scans.get(&plan.graph.scans()[scan as usize], &key.1, cpu.level);
            let code = known.get(&key).map_or_else(compile, |code| Ok(code.clone()))?;
            known.insert(key, code.clone());
            Ok(Batch::new(code, lanes.as_chunks().0))
        };
        let batches = plan.batches.iter().map(&mut prepare).collect::<Result<_>>()?;
        Ok(Scanner { batches, room: Room::default(), outputs: 0, bars: 0, signs: Box::new(Signs::NONE) })
    }

    pub fn run(&mut self, store: &mut Store, index: u32, taken: &mut FastPaths) {
        let (plan, batch) = (store.plan, &mut self.batches[index as usize]);
        let (instances, code) = (&plan.batches[index as usize].instances, batch.code.clone());
        let members = |output: usize| instances.iter().map(move |&instance| plan.graph.members(instance)[output]);
        let new = store.span(plan.graph.recurrences()[instances[0] as usize].domain, 0);
        (self.outputs, self.bars) = (code.layout.outputs.len(), new.len());

        // Each output of numbers has a buffer for each lane, with the length of the past that it starts with.
        let mut numbers = Vec::new();
        for (output, &place) in code.layout.outputs.iter().enumerate() {
            let Place::Stream(stream) = place else { continue };
            let mut buffers = Vec::from_iter(members(output).map(|id| store.resume(id, 0)));
            buffers.resize_with(lane_count(instances.len()), || (store.buffer(new.len()), 0));
            numbers.push((output, stream, buffers));
        }
        let sinks = numbers.iter_mut().flat_map(|(_, stream, buffers)| {
            let vectors = buffers.as_chunks_mut::<WIDTH>().0.iter_mut();
            let rooms = vectors.map(|lanes| lanes.each_mut().map(|(values, kept)| &mut values[*kept..]));
            (*stream..).step_by(code.layout.streams).zip(rooms)
        });
        let scan = &plan.graph.scans()[plan.batches[index as usize].scan as usize];
        *taken += batch.run(store, scan, new, &mut self.room, &mut Vec::from_iter(sinks));
        for (output, _, buffers) in numbers {
            let mut buffers = buffers.into_iter().map(|(values, _)| values);
            members(output).zip(&mut buffers).for_each(|(id, values)| store.put(id, values));
            buffers.for_each(|spare| store.give_back(spare));
        }

        for output in (0..self.outputs).filter(|&output| matches!(code.layout.outputs[output], Place::Row(_))) {
            for (lane, id) in members(output).enumerate().filter(|(_, id)| !plan.is_only_bits[id.index()]) {
                let (mut values, kept) = store.resume(id, 0);
                self.read_opposite(lane, output);
                let Signs { above, below, tie, .. } = &*self.signs;
                words::expand(store.level, [above, below, tie], [-1.0, 1.0, 0.0], &mut values[kept..]);
                store.put(id, values);
            }
        }
    }

    /// The signs of 0 less an output of the latest batch.
    pub fn signs_of_opposite(&mut self, lane: u32, output: u32) -> Found<'_> {
        let is_two_sided = self.read_opposite(lane as usize, output as usize);
        if is_two_sided { Found::Below(&self.signs.below) } else { Found::Any(&self.signs) }
    }

    /// Sets those signs, and says whether every bar is above or below.
    fn read_opposite(&mut self, lane: usize, output: usize) -> bool {
        let (signs, mut neither) = (&mut *self.signs, 0);
        let planes = &self.room.planes[lane / WIDTH * self.outputs + output][..self.bars.div_ceil(64)];
        for (word, planes) in planes.iter().enumerate() {
            let [below, tie, unknown] = planes.each_ref().map(|plane| plane.0[lane % WIDTH].to_bits());
            (signs.above[word], signs.below[word], signs.tie[word]) = (!(below | tie | unknown), below, tie);
            neither |= tie | unknown;
        }
        neither == 0
    }
}
