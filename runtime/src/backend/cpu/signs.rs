//! Certified comparisons. A fast value decides a sign only when it is further from the edge of the tie band than its
//! error bound. The other bars are in doubt, and are redone with the reference formula.

use std::ops::Range;

use stratc_compiler::arithmetic::{NA, TIE_BAND, subtract, truth};
use stratc_compiler::emit::abi::{CHUNK, WORDS};
use stratc_compiler::ir::{Binary, Comparison};
use stratc_compiler::plan::{Method, Plan, Series, SeriesId, Test};

use super::convolution::{Convolver, sizes};
use super::formula::{Memo, stretches};
use super::kernels::bounds::Bounds;
use super::kernels::classify::{self, Rounded, Thresholds};
use super::store::Store;
use crate::backend::Effort;
use crate::error::Result;

/// The signs of a difference on up to [`CHUNK`] bars. At most one of a bar's bits is set; none, where it is `na`.
#[repr(align(64))]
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

/// The steps of a scale that its first series spans, out of 65,536. The rest are room for the others.
const SCALE_STEPS: f64 = 56_000.0;

const FEW_WORDS: u32 = 12;

pub(super) struct Tester<'a> {
    pub effort: Effort,
    source: Option<&'a mut dyn SignSource>,
    /// Of the last test.
    pub signs: Box<Signs>,
    pieces: [Vec<f64>; 2],
    /// The middle and the step of the scale that is being filled.
    scale: (f64, f64),
    /// For each series on a scale, its values in this chunk, and their clearance in the series' own unit.
    quantised: Vec<(Vec<Rounded>, f64)>,
}

impl<'a> Tester<'a> {
    pub fn new(plan: &Plan, source: Option<&'a mut dyn SignSource>) -> Tester<'a> {
        let none = [0; WORDS];
        let on_scales = plan.scales.iter().flatten().map(|id| id.index() + 1).max().unwrap_or(0);
        Tester {
            effort: Effort::default(),
            source,
            signs: Box::new(Signs { above: none, below: none, tie: none, doubt: none }),
            pieces: [vec![0.0; CHUNK], vec![0.0; CHUNK]],
            scale: (0.0, 0.0),

            quantised: vec![Default::default(); on_scales],
        }
    }

    /// Rounds a series to 16 bits. Rounding and clamping keep the order, so between two values that land
    /// apart there is a point at which rounding changes, and each is at least its clearance from that.
    pub fn quantise(&mut self, store: &Store, id: SeriesId, sets_scale: bool) {
        let bounds = store.bounds(id);
        if sets_scale {
            self.scale = (bounds.middle(), 2.0 * bounds.half_width() / SCALE_STEPS);
        }
        let ((middle, step), (rounded, clearance)) = (self.scale, &mut self.quantised[id.index()]);
        let steps = classify::quantise(store.level, store.get(id, store.chunk.clone()), middle, 1.0 / step, rounded);
        // Three roundings of a number under 2^15 are under 1e-10.
        *clearance = if (1e-200..1e200).contains(&step) { (steps - 1e-10) * step } else { 0.0 };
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
            Method::Direct { .. } => self.compare_sides(store, convolver, test, range.clone()),
            Method::Fused { convolution, envelopes } => {
                let convolution = &store.plan.convolutions[*convolution as usize];
                let sides = envelopes.each_ref().map(|envelope| sizes(store, envelope));
                match thresholds(convolver.error(store, convolution), sides) {
                    None => self.doubt_all(range.len()),
                    Some(limits) => range.clone().step_by(PIECE).fold(false, |any_doubt, start| {
                        let piece = &mut self.pieces[0][..PIECE.min(range.end - start)];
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

    fn compare_sides(&mut self, store: &Store, convolver: &mut Convolver, test: &Test, range: Range<usize>) -> bool {
        let (Method::Direct { on_scale, convolutions }, [a, b]) = (&test.method, test.sides) else { return false };
        let (first, second) = (store.bounds(a), store.bounds(b));
        let sizes = |bounds: Bounds, error: f64| (bounds.least_size() - error).max(0.0)..bounds.size() + error;
        let errors = [store.error(a), store.error(b)];
        // A convolution with no error was replaced by the reference's values, and cannot be evaluated again.
        let is_lost = |side: usize| convolutions[side].is_some() && errors[side] == 0.0;
        let limits = thresholds(errors[0] + errors[1], [sizes(first, errors[0]), sizes(second, errors[1])]);
        let Some(limits) = limits.filter(|_| !is_lost(0) && !is_lost(1)) else { return self.doubt_all(range.len()) };

        let mut open = u64::MAX;
        if *on_scale
            && let [(a, clear_a), (b, clear_b)] = [a, b].map(|id| &self.quantised[id.index()])
            && clear_a + clear_b > 1.01 * limits.clear
        {
            let last_na = range.len().saturating_sub(first.known_tail.min(second.known_tail));
            let doubtful = classify::quantised(store.level, [a, b], &mut self.signs);
            open = classify::first_bits(last_na.div_ceil(64));
            // Near a cross, one bar of a word often rounds alike, and its own values settle it.
            for word in classify::bits(doubtful & !open) {
                let bit = self.signs.doubt[word];
                let bar = range.start + 64 * word + bit.trailing_zeros() as usize;
                let value = |side: usize| match convolutions[side] {
                    Some(convolution) => convolver.value_at(&store.plan.convolutions[convolution as usize], bar),
                    None => Some(store.get(test.sides[side], bar..bar + 1)[0]),
                };
                let difference =
                    (bit.is_power_of_two() && bar < range.end).then(|| Some(value(0)? - value(1)?)).flatten();
                match difference.filter(|difference| difference.abs() > limits.clear) {
                    Some(difference) => {
                        let below = self.signs.below[word] | (bit * u64::from(difference < 0.0));
                        (self.signs.above[word], self.signs.below[word], self.signs.doubt[word]) = (!below, below, 0);
                    }
                    None => open |= 1 << word,
                }
            }
        }
        let mut any_doubt = false;
        while open != 0 {
            // Each stretch has a cost of its own, so many are taken as one.
            let word = open.trailing_zeros() as usize;
            let words = if open.count_ones() > FEW_WORDS { WORDS } else { (open >> word).trailing_ones() as usize };
            let bars = range.start + 64 * word..range.end.min(range.start + 64 * (word + words));
            open &= !classify::first_bits(word + words);
            let mut values = [&[][..]; 2];
            for (side, piece) in self.pieces.iter_mut().enumerate() {
                values[side] = match convolutions[side] {
                    Some(convolution) => {
                        let piece = &mut piece[..bars.len()];
                        convolver.evaluate(store, &store.plan.convolutions[convolution as usize], bars.clone(), piece);
                        piece
                    }
                    None => store.get(test.sides[side], bars.clone()),
                };
            }
            any_doubt |= classify::pair(store.level, values, limits, &mut self.signs, word);
        }
        any_doubt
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
