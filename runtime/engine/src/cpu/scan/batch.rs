//! Takes one batch of a scan through a chunk, a word of bars at a time.

use std::ops::Range;
use std::sync::Arc;

use stratc_compiler::codegen::abi::{SCAN_BARS, ScanArguments, Stream, Vector, WORDS};
use stratc_compiler::plan::{Recurrence, SeriesId};
use stratc_compiler::scan::{Interval, Layout, MAX_SIZE, Place, Scan, Tier, WIDTH};

use super::code::ScanCode;
use crate::FastPaths;
use crate::cpu::kernels::transpose::{deinterleave, interleave};
use crate::cpu::store::Store;

/// For each bar of a word, the number that has only that bar's bit.
static BITS: [f64; SCAN_BARS] = {
    let (mut bits, mut bar) = ([0.0; SCAN_BARS], 0);
    while bar < SCAN_BARS {
        bits[bar] = f64::from_bits(1 << bar);
        bar += 1;
    }
    bits
};

/// The bits of the bars that are above, tied and `na`, in each word of the chunk, for a vector of lanes. The word to
/// spare puts neighbours in different cache sets.
pub(super) type Planes = [[Vector; 3]; WORDS + 1];

/// The memory that batches use in turn.
#[derive(Default)]
pub(super) struct Room {
    streams: Vec<Stream>,
    scratch: Vec<Vector>,
    /// The rows as they were before the fast body ran.
    saved: Vec<Vector>,
    /// For each vector and output of the latest batch.
    pub planes: Vec<Planes>,
}

pub(super) struct Batch {
    pub code: Arc<ScanCode>,
    rows: Vec<Vector>,
    /// The range of each slot over the lanes, and the distinct series of each input.
    slots: Vec<Interval>,
    inputs: Vec<(usize, SeriesId)>,
    /// The series for each of [`ScanArguments::common`], and those for each stream of inputs.
    common: Vec<(usize, SeriesId)>,
    streamed: Vec<(usize, [SeriesId; WIDTH])>,
}

/// Where a vector's lanes put one output of numbers: its stream, and each lane's room for the chunk.
pub(super) type Sink<'a> = (usize, [&'a mut [f64]; WIDTH]);

impl Batch {
    /// `vectors` has an instance for each lane.
    pub fn new(code: Arc<ScanCode>, vectors: &[[&Recurrence; WIDTH]]) -> Batch {
        let (layout, mut rows, mut common, mut streamed) = (&code.layout, Vec::new(), Vec::new(), Vec::new());
        for (vector, instances) in vectors.iter().enumerate() {
            let first_slot = rows.len() + Layout::FIRST_SLOT;
            rows.extend(layout.rows.iter().map(|&value| Vector([value; WIDTH])));
            for (slot, row) in rows[first_slot..][..instances[0].slots.len()].iter_mut().enumerate() {
                row.0 = instances.map(|instance| f64::from_bits(instance.slots[slot]));
            }
            let mut inputs = instances.map(Recurrence::inputs);
            for &place in &layout.inputs {
                let series = inputs.each_mut().map(|inputs| inputs.next().expect("an instance has each input"));
                match place {
                    Place::Stream(stream) => streamed.push((vector * layout.streams + stream, series)),
                    Place::Common(index) => common.extend((vector == 0).then_some((index, series[0]))),
                    Place::Row(_) => unreachable!("an input changes from bar to bar"),
                }
            }
        }
        let instances = vectors.as_flattened();
        let interval = |slot| instances.iter().map(|it| f64::from_bits(it.slots[slot])).fold(EMPTY, widened);
        let slots = (0..instances[0].slots.len()).map(interval).collect();
        let mut inputs = Vec::from_iter(instances.iter().flat_map(|instance| instance.inputs().enumerate()));
        inputs.sort_unstable();
        inputs.dedup();
        Batch { code, rows, slots, inputs, common, streamed }
    }

    /// Computes the `new` values. The fast body takes over as soon as it may, and if it then fails, they are redone.
    pub fn run(
        &mut self,
        store: &Store,
        scan: &Scan,
        new: Range<usize>,
        room: &mut Room,
        sinks: &mut [Sink],
    ) -> FastPaths {
        let (code, words) = (self.code.clone(), new.len().div_ceil(SCAN_BARS));
        let (layout, vectors) = (&code.layout, self.rows.len() / code.layout.rows.len());
        grow(&mut room.streams, vectors * layout.streams, || [Vector::default(); _]);
        grow(&mut room.planes, vectors * layout.outputs.len(), || [[Vector::default(); 3]; _]);
        grow(&mut room.scratch, code.scratch, Vector::default);

        let (mut sound_from, mut intervals) = (0, vec![EMPTY; scan.inputs]);
        for &(input, id) in &self.inputs {
            let bounds = store.bounds(id);
            let last_unsound =
                if bounds.size() <= MAX_SIZE { new.len().saturating_sub(bounds.known_tail) } else { new.len() };
            sound_from = last_unsound.div_ceil(SCAN_BARS).max(sound_from);
            intervals[input] = [bounds.low, bounds.high].into_iter().fold(intervals[input], widened);
        }
        let tier = if scan.is_plain_within(&self.slots, &intervals) { Tier::Plain } else { Tier::Fast };
        let values = |id| store.get(id, new.clone());
        let mut pass = Pass {
            store,
            code: &code,
            bars: new.len(),
            common: self.common.iter().map(|&(index, id)| (index, values(id))).collect(),
            addresses: vec![BITS.as_ptr(); layout.inputs.len() + 1],
            streamed: self.streamed.iter().map(|&(stream, ids)| (stream, ids.map(values))).collect(),
            sinks,
        };

        let mut word = 0;
        while word < words && (word < sound_from || !is_sound(&code, &self.rows)) {
            pass.word(word, Tier::General, &mut self.rows, room);
            word += 1;
        }
        room.saved.clone_from(&self.rows);
        (word..words).for_each(|word| pass.word(word, tier, &mut self.rows, room));
        if !self.rows.chunks(layout.rows.len()).all(|rows| is_within(&rows[Layout::LARGEST])) {
            self.rows.copy_from_slice(&room.saved);
            (word..words).for_each(|word| pass.word(word, Tier::General, &mut self.rows, room));
            word = words;
        }
        let mut scanned = [word as u64, 0, 0];
        scanned[tier as usize] = (words - word) as u64;
        FastPaths { scanned, ..FastPaths::default() }
    }
}

/// A batch's inputs and outputs in one chunk.
struct Pass<'a, 'b> {
    store: &'a Store<'a>,
    code: &'a ScanCode,
    bars: usize,
    common: Vec<(usize, &'a [f64])>,
    addresses: Vec<*const f64>,
    streamed: Vec<(usize, [&'a [f64]; WIDTH])>,
    sinks: &'a mut [Sink<'b>],
}

impl Pass<'_, '_> {
    #[allow(unsafe_code)]
    fn word(&mut self, word: usize, tier: Tier, rows: &mut [Vector], room: &mut Room) {
        let (level, layout) = (self.store.level, &self.code.layout);
        let bars = word * SCAN_BARS..self.bars.min((word + 1) * SCAN_BARS);
        for &(index, values) in &self.common {
            self.addresses[index] = values[bars.clone()].as_ptr();
        }
        interleave(level, &self.streamed, bars.clone(), &mut room.streams);
        let Range { start, end } = rows.as_mut_ptr_range();
        let arguments = ScanArguments {
            rows: start,
            rows_end: end,
            streams: room.streams.as_mut_ptr(),
            common: self.addresses.as_ptr(),
            scratch: room.scratch.as_mut_ptr(),
            bars: bars.len() as u64,
        };
        // SAFETY: the rows and the room were sized for this code, and each input has these bars, which are not none.
        unsafe { self.code.run(tier, &arguments) };
        deinterleave(level, &room.streams, bars, self.sinks);
        for (output, &place) in layout.outputs.iter().enumerate() {
            let Place::Row(row) = place else { continue };
            let planes = room.planes[output..].iter_mut().step_by(layout.outputs.len());
            for (rows, planes) in rows.chunks_exact_mut(layout.rows.len()).zip(planes) {
                let bits = rows[row..].first_chunk_mut().expect("a sign has three rows");
                planes[word] = std::mem::take(bits);
            }
        }
    }
}

const EMPTY: Interval = [f64::INFINITY, f64::NEG_INFINITY];

fn widened([low, high]: Interval, value: f64) -> Interval {
    [low.min(value), high.max(value)]
}

fn grow<T>(items: &mut Vec<T>, length: usize, filler: impl Fn() -> T) {
    items.resize_with(length.max(items.len()), filler);
}

fn is_within(row: &Vector) -> bool {
    row.0.iter().all(|value| value.abs() <= MAX_SIZE)
}

/// Whether the rows are as the fast body needs them. It leaves them so, unless its speculation fails.
fn is_sound(code: &ScanCode, rows: &[Vector]) -> bool {
    rows.chunks(code.layout.rows.len()).all(|rows| {
        code.assumed.iter().all(|&row| is_within(&rows[row]))
            && !code.bounded.iter().any(|&row| rows[row].0.iter().any(|value| value.abs() > MAX_SIZE))
    })
}
