//! The bitmasks of the current chunk.

use rustc_hash::FxHashMap;
use stratc_compiler::emit::abi::Mask;
use stratc_compiler::plan::{Plan, Rail, Signal, SignalId};

use super::kernels::words;
use super::signs::Signs;
use super::store::Store;

pub(super) struct Masks {
    masks: Vec<Mask>,
    /// For each delay of under 64 bars, the last word of its input. It is indexed by signal.
    last_words: Vec<u64>,
    /// For each longer delay, the last words of its input.
    long_delays: FxHashMap<SignalId, Vec<u64>>,
}

impl Masks {
    pub fn new(plan: &Plan) -> Masks {
        Masks {
            masks: vec![Mask::EMPTY; plan.masks],
            last_words: vec![0; plan.signals.len()],
            long_delays: FxHashMap::default(),
        }
    }

    pub fn get(&self, plan: &Plan, id: SignalId) -> &Mask {
        &self.masks[plan.mask_of[id.index()] as usize]
    }

    pub fn write_rails(&mut self, store: &Store, signs: &Signs, rails: [Option<SignalId>; 4]) {
        for (rail, id) in Rail::ALL.into_iter().zip(rails) {
            let Some(id) = id else { continue };
            let out = &mut self.masks[store.plan.mask_of[id.index()] as usize].words;
            match rail {
                Rail::Above => words::copy(store.level, &signs.above, out),
                Rail::Below => words::copy(store.level, &signs.below, out),
                Rail::AtOrAbove => words::or(store.level, &signs.above, &signs.tie, out),
                Rail::AtOrBelow => words::or(store.level, &signs.below, &signs.tie, out),
            }
        }
    }

    pub fn combine(&mut self, store: &Store, id: SignalId) {
        let index = |id: SignalId| store.plan.mask_of[id.index()] as usize;
        // The result's mask is never an operand's, so the rest of the masks can be read beside it.
        let (before, rest) = self.masks.split_at_mut(index(id));
        let Some((Mask { words: out, .. }, after)) = rest.split_first_mut() else { return };
        let words = |x: SignalId| &before.get(index(x)).unwrap_or_else(|| &after[index(x) - before.len() - 1]).words;
        let used = store.chunk.len().div_ceil(64);
        match store.plan.signals[id.index()] {
            Signal::Constant(value) => out.fill(if value { u64::MAX } else { 0 }),
            Signal::And(a, b) => words::and(store.level, words(a), words(b), out),
            Signal::Or(a, b) => words::or(store.level, words(a), words(b), out),
            Signal::Not(x) => words::not(store.level, words(x), out),
            Signal::Delay { x, bars: bars @ ..64 } => {
                let x = words(x);
                out[0] = shifted(std::mem::replace(&mut self.last_words[id.index()], x[used - 1]), x[0], bars);
                words::shift_after_first(store.level, x, bars, out);
            }
            Signal::After { now, before } => {
                let (now, before) = (words(now), words(before));
                out[0] = now[0]
                    & shifted(std::mem::replace(&mut self.last_words[id.index()], before[used - 1]), before[0], 1);
                words::and_shifted_after_first(store.level, now, before, out);
            }
            Signal::Delay { x, bars } => {
                let past = self.long_delays.entry(id).or_insert_with(|| vec![0; bars as usize / 64 + 1]);
                past.extend(&words(x)[..used]);
                (0..used).for_each(|word| out[word] = shifted(past[word], past[word + 1], bars % 64));
                past.drain(..used);
            }
            Signal::DayEnds => {
                out.fill(0);
                let ends = &store.market.day_ends()[store.market.days_in(store.chunk.clone())];
                let bars = ends.iter().map(|&bar| bar as usize - store.chunk.start);
                bars.filter(|&bar| bar < store.chunk.len()).for_each(|bar| out[bar / 64] |= 1 << (bar % 64));
            }
            Signal::Sign(..) => unreachable!("a sign writes its own rails"),
        }
    }

    pub fn mark_occupied(&mut self, store: &Store, id: SignalId) {
        let mask = &mut self.masks[store.plan.mask_of[id.index()] as usize];
        mask.followed = words::occupied(store.level, &mask.words) >> 1 | 1 << 63;
    }
}

/// A word, `bars` (under 64) later.
#[inline(always)]
fn shifted(before: u64, word: u64, bars: u32) -> u64 {
    word << bars | before >> 1 >> (63 - bars)
}
