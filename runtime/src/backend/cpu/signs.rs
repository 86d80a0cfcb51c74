//! Certified comparisons. A fast value decides a sign only when it is further from the edge of the tie band than its
//! error bound. The other bars are in doubt, and are redone with the reference formula.

use std::ops::Range;

use stratc_compiler::arithmetic::{NA, TIE_BAND, subtract, truth};
use stratc_compiler::emit::abi::{CHUNK, WORDS};
use stratc_compiler::ir::{Binary, Comparison};
use stratc_compiler::plan::{Method, Plan, Series, SeriesId};

use super::convolution::{Convolver, sizes};
use super::formula::{Memo, stretches};
use super::kernels::classify::{self, Thresholds};
use super::store::Store;
use crate::backend::Effort;
use crate::error::Result;

/// The signs of a difference on up to [`CHUNK`] bars. At most one of a bar's bits is set; none, where it is `na`.
pub struct Signs {
    pub above: [u64; WORDS],
    pub below: [u64; WORDS],
    pub tie: [u64; WORDS],
    /// Not known yet.
    pub doubt: [u64; WORDS],
}

/// Another device, which finds the signs of [`Plan::offloaded`].
pub trait SignSource {
    /// Sets the words that cover `bars`, with no bit past them. Chunks come in order from bar 0, each starts at a
    /// multiple of 64, and each is asked for every pair once.
    fn signs(&mut self, pair: usize, bars: Range<usize>, out: &mut Signs) -> Result<()>;
}

/// A fused difference is made and read in pieces that stay in the first cache.
const PIECE: usize = 1024;

/// The steps of a scale that its series span, out of the 65,536 that there are.
const SCALE_STEPS: f64 = 65_000.0;

pub(super) struct Tester<'a> {
    pub effort: Effort,
    source: Option<&'a mut dyn SignSource>,
    /// Of the last test.
    pub signs: Box<Signs>,
    piece: Vec<f64>,
    /// For each scale, its step in this chunk; 0 if it is of no use.
    steps: Vec<f64>,
    /// For each series on a scale, its values in this chunk.
    quantised: Vec<Vec<i16>>,
}

impl<'a> Tester<'a> {
    pub fn new(plan: &Plan, source: Option<&'a mut dyn SignSource>) -> Tester<'a> {
        let none = [0; WORDS];
        let on_scales = plan.scales.iter().flatten().map(|id| id.index() + 1).max().unwrap_or(0);
        Tester {
            effort: Effort::default(),
            source,
            signs: Box::new(Signs { above: none, below: none, tie: none, doubt: none }),
            piece: vec![0.0; PIECE],
            steps: vec![0.0; plan.scales.len()],
            quantised: vec![Vec::new(); on_scales],
        }
    }

    /// Rounds a scale's series to 16 bits. Rounding and clamping keep the order, so values that land 2 or more apart
    /// differ by at least a step.
    pub fn quantise(&mut self, store: &Store, scale: u32) {
        let members = &store.plan.scales[scale as usize];
        let varying = members.iter().filter(|&&id| store.plan.graph.constant(id).is_none()).map(|&id| store.bounds(id));
        let all = varying.reduce(|a, b| a.union(b)).unwrap_or_default();
        let step = 2.0 * all.half_width() / SCALE_STEPS;
        self.steps[scale as usize] = if (1e-200..1e200).contains(&step) { step } else { 0.0 };
        for &id in members {
            let values = store.get(id, store.chunk.clone());
            classify::quantise(store.level, values, all.middle(), 1.0 / step, &mut self.quantised[id.index()]);
        }
    }

    /// For up to [`CHUNK`] values. None is left in doubt.
    pub fn signs(
        &mut self,
        store: &Store,
        convolver: &mut Convolver,
        test: u32,
        range: Range<usize>,
    ) -> Result<&Signs> {
        let test = &store.plan.tests[test as usize];
        let any_doubt = match &test.method {
            Method::Direct { scale } => self.compare_stored(store, test.sides, *scale, range.clone()),
            Method::Fused { convolution, envelopes } => {
                let convolution = &store.plan.convolutions[*convolution as usize];
                let sides = envelopes.each_ref().map(|envelope| sizes(store, envelope));
                match thresholds(convolver.error(store, convolution), sides) {
                    None => self.doubt_all(range.len()),
                    Some(limits) => range.clone().step_by(PIECE).fold(false, |any_doubt, start| {
                        let piece = &mut self.piece[..PIECE.min(range.end - start)];
                        convolver.evaluate(store, convolution, start..start + piece.len(), piece);
                        classify::difference(store.level, piece, limits, &mut self.signs, (start - range.start) / 64)
                            | any_doubt
                    }),
                }
            }
            Method::Offloaded(pair) => {
                let source = self.source.as_mut().expect("a plan that offloads is run with a source");
                source.signs(*pair as usize, range.clone(), &mut self.signs)?;
                true
            }
        };
        self.effort.compared += range.len() as u64;
        if any_doubt {
            self.redo(store, test.sides, range);
        }
        Ok(&self.signs)
    }

    fn compare_stored(
        &mut self,
        store: &Store,
        sides @ [a, b]: [SeriesId; 2],
        scale: Option<u32>,
        range: Range<usize>,
    ) -> bool {
        let bounds = sides.map(|id| store.bounds(id));
        let sizes = [0, 1].map(|side| {
            let error = store.error(sides[side]);
            (bounds[side].least_size() - error).max(0.0)..bounds[side].size() + error
        });
        let Some(limits) = thresholds(store.error(a) + store.error(b), sizes) else {
            return self.doubt_all(range.len());
        };
        let values = sides.map(|id| store.get(id, range.clone()));
        if scale.is_some_and(|scale| self.steps[scale as usize] > 1.01 * limits.clear) {
            let last_na =
                bounds.map(|bounds| range.len().saturating_sub(bounds.known_tail)).into_iter().max().unwrap_or(0);
            let rounded = sides.map(|id| self.quantised[id.index()].as_slice());
            return classify::quantised(store.level, rounded, values, last_na, limits, &mut self.signs);
        }
        classify::pair(store.level, values, limits, &mut self.signs)
    }

    fn doubt_all(&mut self, count: usize) -> bool {
        let (none, doubt) =
            ([0; WORDS], std::array::from_fn(|word| classify::first_bits(count.saturating_sub(64 * word))));
        *self.signs = Signs { above: none, below: none, tie: none, doubt };
        true
    }

    fn redo(&mut self, store: &Store, sides: [SeriesId; 2], range: Range<usize>) {
        let Signs { above, below, tie, doubt } = &mut *self.signs;
        let doubt = &doubt[..range.len().div_ceil(64)];
        self.effort.redone += doubt.iter().map(|word| u64::from(word.count_ones())).sum::<u64>();
        let positions =
            doubt.iter().enumerate().flat_map(|(index, &word)| classify::bits(word).map(move |bit| 64 * index + bit));
        for stretch in stretches(positions) {
            let mut memo = Memo::default();
            let [a, b] =
                sides.map(|id| store.exact(id, range.start + stretch.start..range.start + stretch.end, &mut memo));
            for (position, (&a, &b)) in stretch.zip(a.iter().zip(b.iter())) {
                let (difference, word) = (subtract(a, b), position / 64);
                let bit = doubt[word] & (1 << (position % 64));
                above[word] |= if difference > 0.0 { bit } else { 0 };
                below[word] |= if difference < 0.0 { bit } else { 0 };
                tie[word] |= if difference == 0.0 { bit } else { 0 };
            }
        }
    }

    /// Stores a comparison as numbers.
    pub fn store_comparison(
        &mut self,
        store: &mut Store,
        convolver: &mut Convolver,
        id: SeriesId,
        test: u32,
    ) -> Result<()> {
        let Series::Binary(Binary::Compare(comparison), ..) = store.plan.graph.get(id) else { return Ok(()) };
        let range = store.range(id);
        let mut values = store.buffer(range.len());
        for (out, start) in values.chunks_mut(CHUNK).zip(range.step_by(CHUNK)) {
            let signs = self.signs(store, convolver, test, start..start + out.len())?;
            for (word, out) in out.chunks_mut(64).enumerate() {
                let (above, below, tie) = (signs.above[word], signs.below[word], signs.tie[word]);
                let holds = match comparison {
                    Comparison::Less => below,
                    Comparison::LessOrEqual => below | tie,
                    Comparison::Greater => above,
                    Comparison::GreaterOrEqual => above | tie,
                    Comparison::Equal => tie,
                    Comparison::NotEqual => above | below,
                };
                for (bit, out) in out.iter_mut().enumerate() {
                    *out = if (above | below | tie) >> bit & 1 == 1 { truth(holds >> bit & 1 == 1) } else { NA };
                }
            }
        }
        store.put(id, values);
        Ok(())
    }
}

/// For a difference within `error` of the reference's, whose sides' sizes lie in `sizes`. The band is widest when
/// the sides are largest, and narrowest when they are least. `None` if nothing can be certified.
fn thresholds(error: f64, [a, b]: [Range<f64>; 2]) -> Option<Thresholds> {
    let (least, largest) = (a.start.max(b.start), a.end.max(b.end));
    let limits =
        Thresholds { clear: 1.001 * (TIE_BAND * largest + error), tie: 0.999 * TIE_BAND * least - 1.001 * error };
    // Outside this range the difference could overflow, or the band underflow.
    (error.is_finite() && (largest == 0.0 || (1e-250..1e250).contains(&largest))).then_some(limits)
}
