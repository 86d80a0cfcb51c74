//! Decides a comparison a candle at a time, by interval arithmetic, where all that changes within a candle is a
//! multiple of one series.
//!
//! That is any linear stack under `forming`, and any series against linear stacks under `closed`. The difference
//! moves one way with that series, in floating point too, so its extremes in a candle bound the difference.

use stratc_compiler::codegen::abi::CHUNK;
use stratc_compiler::plan::{ByCandle, Convolution, Pick};

use super::candles;
use super::convolution::Convolver;
use super::kernels::runs::{self, Runs, SLACK};
use super::kernels::words::Words;
use super::store::Store;

/// With fewer bars than this to a candle, it is cheaper to take them all.
const MIN_BARS_PER_CANDLE: usize = 3;

/// The timeframe, the candle that a bar reads, and the integrals of the series of bars, if there is one.
type Cut = ((i64, Pick), Option<u32>);

#[derive(Default)]
pub(super) struct CandleTester {
    /// The runs of each cut, with the first bar of the chunk that they were made for. A chunk's comparisons share them.
    runs: Vec<(Cut, usize, Runs)>,
    levels: Vec<f64>,
}

static NOTHING: [f64; CHUNK + SLACK] = [0.0; CHUNK + SLACK];

impl CandleTester {
    /// Sets `below` for the bars of the chunk that are below 0, and returns a bit for each word that it cannot decide.
    /// In the other words, the remaining bars are above. Returns `None` if the method does not apply.
    pub fn compare(
        &mut self,
        store: &Store,
        convolver: &mut Convolver,
        convolution: &Convolution,
        clear: f64,
        below: &mut Words,
    ) -> Option<u64> {
        let ByCandle { spread: spread @ (timeframe, pick), on_bars } = convolution.by_candle?;
        let read = store.candles_read(timeframe, pick, store.chunk.clone());
        if MIN_BARS_PER_CANDLE * read.len() > store.chunk.len() {
            return None;
        }
        self.levels.resize(read.len() + SLACK, 0.0);
        let start = convolver.level(convolution);
        convolver.add_candle_parts(store, convolution, spread, read.clone(), start, &mut self.levels[..read.len()]);
        let (weight, x) = match on_bars {
            Some((weight, integrals)) => (weight, convolver.centred(integrals, store.chunk.clone())?),
            None => (0.0, &NOTHING[..]),
        };

        let cut = (spread, on_bars.map(|(_, integrals)| integrals));
        let index = self.runs.iter().position(|(known, ..)| *known == cut).unwrap_or_else(|| {
            self.runs.push((cut, usize::MAX, Runs::default()));
            self.runs.len() - 1
        });
        let (_, made_for, runs) = &mut self.runs[index];
        if std::mem::replace(made_for, store.chunk.start) != store.chunk.start {
            candles::first_readers(store.candles(timeframe), pick, store.chunk.clone(), read, &mut runs.starts);
            runs.measure(store.level, x);
        }
        Some(runs::classify(store.level, runs, &self.levels, (weight, x), clear, below))
    }
}
