//! The bitmasks of the current chunk.

use fearless_simd::dispatch;
use rustc_hash::FxHashMap;
use stratc_compiler::emit::abi::{Mask, WORDS};
use stratc_compiler::plan::{Plan, Signal, SignalId};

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
        dispatch!(store.level, _ => for (rail, id) in rails.into_iter().enumerate() {
            let Some(id) = id else { continue };
            let out = &mut self.masks[store.plan.mask_of[id.index()] as usize].words;
            let strict = if rail % 2 == 0 { &signs.above } else { &signs.below };
            if rail < 2 { *out = *strict } else { zip(out, strict, &signs.tie, |a, b| a | b) }
        });
    }

    pub fn combine(&mut self, store: &Store, id: SignalId) {
        let index = |id: SignalId| store.plan.mask_of[id.index()] as usize;
        // The result's mask is never an operand's, so the rest of the masks can be read beside it.
        let (before, rest) = self.masks.split_at_mut(index(id));
        let Some((Mask { words: out, .. }, after)) = rest.split_first_mut() else { return };
        let words = |x: SignalId| &before.get(index(x)).unwrap_or_else(|| &after[index(x) - before.len() - 1]).words;
        let used = store.chunk.len().div_ceil(64);
        dispatch!(store.level, _ => match store.plan.signals[id.index()] {
            Signal::Constant(value) => out.fill(if value { u64::MAX } else { 0 }),
            Signal::And(a, b) => zip(out, words(a), words(b), |a, b| a & b),
            Signal::Or(a, b) => zip(out, words(a), words(b), |a, b| a | b),
            Signal::Not(x) => zip(out, words(x), words(x), |a, _| !a),
            Signal::Delay { x, bars: bars @ ..64 } => {
                let x = words(x);
                out[0] = shifted(std::mem::replace(&mut self.last_words[id.index()], x[used - 1]), x[0], bars);
                (1..WORDS).for_each(|word| out[word] = shifted(x[word - 1], x[word], bars));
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
        });
    }

    pub fn mark_occupied(&mut self, store: &Store, id: SignalId) {
        let mask = &mut self.masks[store.plan.mask_of[id.index()] as usize];
        mask.occupied = super::kernels::classify::occupied(store.level, &mask.words);
    }
}

#[inline(always)]
fn zip(out: &mut [u64; WORDS], a: &[u64; WORDS], b: &[u64; WORDS], f: impl Fn(u64, u64) -> u64) {
    (0..WORDS).for_each(|word| out[word] = f(a[word], b[word]));
}

/// A word, `bars` (under 64) later.
#[inline(always)]
fn shifted(before: u64, word: u64, bars: u32) -> u64 {
    word << bars | before >> 1 >> (63 - bars)
}
