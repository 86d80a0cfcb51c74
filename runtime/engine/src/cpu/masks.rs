//! The bitmasks of the current chunk.

use rustc_hash::FxHashMap;
use stratc_compiler::codegen::abi::{CacheKey, Mask, WORDS};
use stratc_compiler::plan::{Match, Outcomes, Pattern, Plan, Signal, SignalId};

use super::POISONS;
use super::kernels::words::{self, Plane, Words};
use super::signs::Found;
use super::store::Store;

pub(super) struct Masks {
    masks: Vec<Mask>,
    scratch: [Words; 2],
    /// The last that a signal was given.
    epoch: CacheKey,
    /// The outcome of each test on the last bar of the last chunk.
    last_outcomes: Vec<Outcomes>,
    /// The last word of the input of each delay of under 64 bars. It is indexed by signal.
    last_words: Vec<u64>,
    /// The last words of the input of each longer delay.
    long_delays: FxHashMap<SignalId, Vec<u64>>,
}

impl Masks {
    pub fn new(plan: &Plan) -> Masks {
        Masks {
            masks: vec![Mask::EMPTY; plan.masks],
            scratch: [[0; WORDS]; 2],
            epoch: CacheKey::default(),
            last_outcomes: vec![Outcomes::NA; plan.tests.len()],
            last_words: vec![0; plan.signals.len()],
            long_delays: FxHashMap::default(),
        }
    }

    /// No mask outlives its chunk.
    pub fn start_chunk(&mut self) {
        if POISONS {
            self.masks.iter_mut().for_each(|mask| mask.words = [0xaaaa_aaaa_aaaa_aaaa; WORDS]);
        }
    }

    pub fn get(&self, mask: u32) -> &Mask {
        &self.masks[mask as usize]
    }

    pub fn write_matches(&mut self, store: &Store, found: Found, test: u32) {
        let last = std::mem::replace(&mut self.last_outcomes[test as usize], outcome(found, store.chunk.len() - 1));
        for &Match { pattern: Pattern { now, before }, mask, .. } in store.plan.matches_of(test) {
            let [first, second] = &mut self.scratch;
            let mask = &mut self.masks[mask as usize];
            let planes = (bars_with(now, found, first), bars_with(before, found, second));
            let occupied = words::and_shifted(store.level, planes.0, planes.1, before.has(last), &mut mask.words);
            mask.mark(occupied, self.epoch.next_epoch());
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
            Signal::Sign(..) => unreachable!("a sign writes its own matches"),
        }
    }

    pub fn mark_occupied(&mut self, store: &Store, id: SignalId) {
        let mask = &mut self.masks[store.plan.mask_of[id.index()] as usize];
        mask.mark(words::occupied(store.level, &mask.words), self.epoch.next_epoch());
    }
}

fn outcome(found: Found, bar: usize) -> Outcomes {
    // A branch here would be unpredictable, so the outcome is looked up.
    let bit = |words: &Words| (words[bar / 64] >> (bar % 64) & 1) as usize;
    let index = match found {
        Found::Below(below) => 1 + bit(below),
        Found::Any(signs) => bit(&signs.above) + 2 * bit(&signs.below) + 3 * bit(&signs.tie),
    };
    [Outcomes::NA, Outcomes::ABOVE, Outcomes::BELOW, Outcomes::TIE][index]
}

#[inline]
fn bars_with<'a>(outcomes: Outcomes, found: Found<'a>, scratch: &'a mut Words) -> Plane<'a> {
    match found {
        Found::Below(below) => {
            let is_inverted = outcomes.has(Outcomes::ABOVE);
            Plane { words: if outcomes.has(Outcomes::BELOW) == is_inverted { &[0; WORDS] } else { below }, is_inverted }
        }
        Found::Any(signs) => {
            let is_inverted = outcomes.has(Outcomes::NA);
            scratch.fill(0);
            for (outcome, words) in
                [(Outcomes::ABOVE, &signs.above), (Outcomes::BELOW, &signs.below), (Outcomes::TIE, &signs.tie)]
            {
                if outcomes.has(outcome) != is_inverted {
                    scratch.iter_mut().zip(words).for_each(|(out, word)| *out |= word);
                }
            }
            Plane { words: scratch, is_inverted }
        }
    }
}

/// Delays a word by `bars`, under 64, shifting in the end of the word before it.
#[inline(always)]
fn shifted(before: u64, word: u64, bars: u32) -> u64 {
    word << bars | before >> 1 >> (63 - bars)
}
