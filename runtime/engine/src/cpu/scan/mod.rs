//! Runs the batches of a tile's scans, a word of bars at a time.

mod code;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use stratc_compiler::arithmetic::NA;
use stratc_compiler::codegen::abi::{SCAN_BARS, ScanArguments, Stream, Vector, WIDTH, WORDS};
use stratc_compiler::plan::{Batch, Plan, Recurrence, SeriesId};
use stratc_compiler::scan::{Layout, MAX_SIZE, Place};
use stratc_data::error::Result;

pub(super) use self::code::ScanCache;
use self::code::ScanCode;
use super::Cpu;
use super::kernels::transpose::{deinterleave, interleave};
use super::kernels::words::first_bits;
use super::signs::{Found, Signs};
use super::store::Store;
use crate::FastPaths;

/// For each bar of a word, the number that has only that bar's bit.
static BITS: [f64; SCAN_BARS] = {
    let (mut bits, mut bar) = ([0.0; SCAN_BARS], 0);
    while bar < SCAN_BARS {
        bits[bar] = f64::from_bits(1 << bar);
        bar += 1;
    }
    bits
};

/// The bits of the bars that are above, below and `na`, in each word of the chunk, for a vector of lanes.
type Planes = [[Vector; 3]; WORDS + 1];

pub(super) struct Scanner {
    batches: Vec<Lanes>,
    streams: Vec<Stream>,
    scratch: Vec<Vector>,
    /// The rows as they were before the fast body ran.
    saved: Vec<Vector>,
    found: FoundBits,
    signs: Box<Signs>,
}

/// The signs of the latest batch.
#[derive(Default)]
struct FoundBits {
    /// For each vector and output.
    planes: Vec<Planes>,
    outputs: usize,
    bars: usize,
}

/// One batch. Its last instance fills any lanes that are to spare.
struct Lanes {
    code: Arc<ScanCode>,
    rows: Vec<Vector>,
    /// For each vector and input.
    inputs: Vec<[SeriesId; WIDTH]>,
}

impl Scanner {
    pub fn new(plan: &Plan, cpu: &Cpu) -> Result<Scanner> {
        let mut known = FxHashMap::<_, Arc<ScanCode>>::default();
        let mut prepare = |batch: &Batch| {
            let scan = &plan.graph.scans()[batch.scan as usize];
            let last = batch.instances.len() - 1;
            let instance = |lane: usize| &plan.graph.recurrences()[batch.instances[lane.min(last)] as usize];
            let vectors = (0..=last).step_by(WIDTH).map(|first| std::array::from_fn(|lane| instance(first + lane)));
            let series = |lane: usize| Vec::from_iter(instance(lane).inputs());
            let series = Vec::from_iter((0..batch.instances.len().next_multiple_of(WIDTH)).map(series));
            let is_common = Vec::from_iter((0..scan.inputs).map(|at| series.iter().all(|it| it[at] == series[0][at])));
            let key = (batch.scan, is_common);
            let code = known.get(&key).map_or_else(|| cpu.scans.get(scan, &key.1, cpu.level), |it| Ok(it.clone()))?;
            known.insert(key, code.clone());

            let mut rows = Vec::new();
            for instances in vectors {
                let first_slot = rows.len() + Layout::FIRST_SLOT;
                rows.extend(code.layout.rows.iter().map(|&value| Vector([value; WIDTH])));
                for (slot, row) in rows[first_slot..][..scan.slots].iter_mut().enumerate() {
                    row.0 = instances.map(|instance: &Recurrence| f64::from_bits(instance.slots[slot]));
                }
            }
            let inputs = series.as_chunks::<WIDTH>().0.iter();
            let inputs = inputs.flat_map(|lanes| (0..scan.inputs).map(|at| lanes.each_ref().map(|it| it[at]))).collect();
            Ok(Lanes { code, rows, inputs })
        };
        let batches = plan.batches.iter().map(&mut prepare).collect::<Result<_>>()?;
        let (streams, scratch, saved, found) = Default::default();
        Ok(Scanner { batches, streams, scratch, saved, found, signs: Box::new(Signs::NONE) })
    }

    pub fn run(&mut self, store: &mut Store, index: u32, taken: &mut FastPaths) {
        let (plan, code) = (store.plan, self.batches[index as usize].code.clone());
        let instances = &plan.batches[index as usize].instances;
        let new = store.span(plan.graph.recurrences()[instances[0] as usize].domain, 0);
        let vectors = instances.len().div_ceil(WIDTH);
        let outputs = code.layout.outputs.len();
        (self.found.outputs, self.found.bars) = (outputs, new.len());
        grow(&mut self.streams, vectors * code.layout.streams, [Vector::default(); _]);
        grow(&mut self.found.planes, vectors * outputs, [[Vector::default(); 3]; _]);
        grow(&mut self.scratch, code.scratch, Vector::default());

        // For each output, a buffer for each lane, with the length of the past that it starts with.
        let mut buffers = vec![Vec::new(); outputs];
        for (output, buffers) in buffers.iter_mut().enumerate().filter(|(it, _)| is_stream(code.layout.outputs[*it])) {
            buffers.extend(instances.iter().map(|&instance| store.resume(plan.graph.members(instance)[output], 0)));
            buffers.resize_with(vectors * WIDTH, || (store.buffer(new.len()), 0));
        }
        self.scan(store, index, new, &mut buffers, taken);

        for (output, mut buffers) in buffers.into_iter().enumerate() {
            for (lane, &instance) in instances.iter().enumerate() {
                let id = plan.graph.members(instance)[output];
                if let Some((values, _)) = buffers.get_mut(lane) {
                    store.put(id, std::mem::take(values));
                } else if !plan.is_only_bits[id.index()] {
                    let (mut values, kept) = store.resume(id, 0);
                    self.found.write_numbers(lane, output, &mut values[kept..]);
                    store.put(id, values);
                }
            }
            buffers.into_iter().skip(instances.len()).for_each(|(spare, _)| store.give_back(spare));
        }
    }

    #[allow(unsafe_code)]
    fn scan(
        &mut self,
        store: &Store,
        index: u32,
        new: Range<usize>,
        buffers: &mut [Vec<(Vec<f64>, usize)>],
        taken: &mut FastPaths,
    ) {
        let Lanes { code, rows, inputs } = &mut self.batches[index as usize];
        let layout = &code.layout;
        let series = Vec::from_iter(inputs.iter().map(|lanes| lanes.map(|id| store.get(id, new.clone()))));
        // The fast body may take the bars from here on.
        let sound_from = |&id: &SeriesId| match store.bounds(id) {
            bounds if bounds.size() <= MAX_SIZE => new.len().saturating_sub(bounds.known_tail),
            _ => usize::MAX,
        };
        let sound_from = inputs.iter().flatten().map(sound_from).max().unwrap_or(0);
        let mut common = vec![BITS.as_ptr(); layout.inputs.len() + 1];

        for (word, first) in (0..new.len()).step_by(SCAN_BARS).enumerate() {
            let bars = SCAN_BARS.min(new.len() - first);
            for (at, (lanes, &place)) in series.iter().zip(layout.inputs.iter().cycle()).enumerate() {
                match place {
                    Place::Stream(stream) => {
                        let stream = &mut self.streams[at / layout.inputs.len() * layout.streams + stream];
                        interleave(store.level, lanes.map(|values| &values[first..]), &mut stream[..bars]);
                    }
                    Place::Common(input) => common[input] = lanes[0][first..].as_ptr(),
                    Place::Row(_) => unreachable!("an input changes from bar to bar"),
                }
            }
            let mut run = |is_fast: bool, rows: &mut [Vector]| {
                let Range { start: rows, end: rows_end } = rows.as_mut_ptr_range();
                let (streams, scratch) = (self.streams.as_mut_ptr(), self.scratch.as_mut_ptr());
                let arguments = ScanArguments { rows, rows_end, streams, common: common.as_ptr(), scratch, bars: bars as u64 };
                // SAFETY: the rows, streams and scratch were sized for this code, and each input has these bars.
                unsafe { code.run(is_fast, &arguments) }
            };
            let mut is_fast = first >= sound_from && is_sound(code, rows);
            if is_fast {
                self.saved.clone_from(rows);
                run(true, rows);
                is_fast = rows.chunks(layout.rows.len()).all(|rows| is_within(&rows[Layout::LARGEST]));
                if !is_fast {
                    rows.copy_from_slice(&self.saved);
                }
            }
            if !is_fast {
                run(false, rows);
            }
            *(if is_fast { &mut taken.fast_scans } else { &mut taken.general_scans }) += 1;

            for (vector, rows) in rows.chunks_mut(layout.rows.len()).enumerate() {
                for (output, &place) in layout.outputs.iter().enumerate() {
                    if let Place::Row(row) = place {
                        self.found.planes[vector * layout.outputs.len() + output][word] = std::array::from_fn(|plane| std::mem::take(&mut rows[row + plane]));
                    } else if let Place::Stream(stream) = place {
                        let lanes = buffers[output].as_chunks_mut::<WIDTH>().0[vector].each_mut();
                        let stream = &self.streams[vector * layout.streams + stream][..bars];
                        deinterleave(store.level, stream, lanes.map(|(values, kept)| &mut values[*kept + first..]));
                    }
                }
            }
        }
    }

    /// The signs of 0 less an output of the latest batch.
    pub fn signs_of_opposite(&mut self, lane: u32, output: u32) -> Found<'_> {
        let (signs, mut neither) = (&mut *self.signs, 0);
        for (word, [below, above, unknown]) in self.found.words(lane as usize, output as usize).enumerate() {
            let others = !(above | below) & first_bits(self.found.bars - 64 * word);
            (signs.above[word], signs.below[word], signs.tie[word]) = (above, below, others & !unknown);
            neither |= others;
        }
        if neither == 0 { Found::Below(&self.signs.below) } else { Found::Any(&self.signs) }
    }
}

impl FoundBits {
    /// The bits of the bars that are above, below and `na`, for each word of one of the latest batch's signs.
    fn words(&self, lane: usize, output: usize) -> impl Iterator<Item = [u64; 3]> {
        let planes = &self.planes[lane / WIDTH * self.outputs + output][..self.bars.div_ceil(64)];
        planes.iter().map(move |planes| planes.each_ref().map(|plane| plane.0[lane % WIDTH].to_bits()))
    }

    fn write_numbers(&self, lane: usize, output: usize, out: &mut [f64]) {
        for (out, [above, below, unknown]) in out.chunks_mut(64).zip(self.words(lane, output)) {
            for (bar, out) in out.iter_mut().enumerate() {
                let index = (above >> bar & 1) + 2 * (below >> bar & 1) + 3 * (unknown >> bar & 1);
                *out = [0.0, 1.0, -1.0, NA][index as usize % 4];
            }
        }
    }
}

fn is_stream(place: Place) -> bool {
    matches!(place, Place::Stream(_))
}

fn grow<T: Clone>(items: &mut Vec<T>, length: usize, filler: T) {
    items.resize(length.max(items.len()), filler);
}

fn is_within(row: &Vector) -> bool {
    row.0.iter().fold(true, |all, value| all & (value.abs() <= MAX_SIZE))
}

/// Whether the rows are as the fast body needs them.
fn is_sound(code: &ScanCode, rows: &[Vector]) -> bool {
    rows.chunks(code.layout.rows.len()).all(|rows| {
        code.assumed.iter().all(|&row| is_within(&rows[row]))
            && !code.bounded.iter().any(|&row| rows[row].0.iter().any(|value| value.abs() > MAX_SIZE))
    })
}
