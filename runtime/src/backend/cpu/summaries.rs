//! What the trade loops of a tile share about a chunk's prices, so that they can skip bars.

use fearless_simd::dispatch;
use stratc_compiler::emit::Tables;
use stratc_compiler::emit::abi::{Chunk, TABLE_LEVELS, TABLE_STRIDE, TOUCHES, Touch};

use super::kernels::bounds::measure;
use super::native::{Compiled, HELPERS};
use super::store::Store;

/// `[lowest, -highest]`, so that one `min` merges both.
pub(super) type Pair = [f64; 2];

#[derive(Default)]
pub(super) struct Summaries {
    wanted: Tables,
    search: Option<usize>,
    days_before: Vec<u32>,
    day_close: Vec<f64>,
    word_bounds: Vec<Pair>,
    close_table: Vec<Pair>,
    price_table: Vec<Pair>,
    touches: Vec<Touch>,
}

#[inline(always)]
fn least(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

impl Summaries {
    /// Makes sure that a loop's tables are built.
    pub fn want(&mut self, code: &Compiled) {
        let tables = code.blueprint.trade_loop.tables;
        self.search = self.search.or(code.search);
        self.wanted.days |= tables.days;
        self.wanted.close_bounds |= tables.close_bounds;
        self.wanted.close |= tables.close;
        self.wanted.price |= tables.price;
        self.touches.resize(if self.wanted.price { TOUCHES } else { 0 }, Touch::default());
    }

    /// The result points into `self` and the bars.
    pub fn of_chunk(&mut self, store: &Store) -> Chunk {
        let bars = store.market.bars();
        let [open, high, low, close] =
            [bars.open(), bars.high(), bars.low(), &bars.close].map(|all| &all[store.chunk.clone()]);
        if self.wanted.days {
            self.find_days(store, close);
        }
        self.word_bounds.clear();
        if self.wanted.close_bounds {
            let bounds = close.chunks(64).map(|closes| measure(store.level, closes));
            self.word_bounds.extend(bounds.map(|bounds| [bounds.low, -bounds.high]));
        }
        dispatch!(store.level, _ => {
            if self.wanted.close {
                build_ranges(low_and_high(close, close), &mut self.close_table);
            }
            if self.wanted.price {
                build_ranges(low_and_high(low, high), &mut self.price_table);
            }
        });
        let merged = |all: Pair, word: &Pair| [least(all[0], word[0]), least(all[1], word[1])];
        Chunk {
            first_bar: store.chunk.start as u64,
            open: open.as_ptr(),
            high: high.as_ptr(),
            low: low.as_ptr(),
            close: close.as_ptr(),
            days_before: self.days_before.as_ptr(),
            day_close: self.day_close.as_ptr(),
            close_bounds: self.word_bounds.iter().fold([f64::INFINITY; 2], merged),
            word_bounds: self.word_bounds.as_ptr(),
            close_table: self.close_table.as_ptr(),
            price_table: self.price_table.as_ptr(),
            touches: self.touches.as_mut_ptr(),
            search: std::ptr::with_exposed_provenance(self.search.unwrap_or(0)),
            helpers: &HELPERS,
        }
    }

    fn find_days(&mut self, store: &Store, close: &[f64]) {
        self.days_before.clear();
        self.day_close.clear();
        let ends = &store.market.day_ends()[store.market.days_in(store.chunk.clone())];
        for end in ends.iter().map(|&bar| bar as usize - store.chunk.start).filter(|&bar| bar < close.len()) {
            self.days_before.resize(end + 1, self.day_close.len() as u32);
            self.day_close.push(close[end]);
        }
        self.days_before.resize(close.len() + 1, self.day_close.len() as u32);
    }
}

#[inline(always)]
fn low_and_high<'a>(low: &'a [f64], high: &'a [f64]) -> impl ExactSizeIterator<Item = Pair> + 'a {
    low.iter().zip(high).map(|(&low, &high)| [low, -high])
}

#[inline(always)]
fn build_ranges(bars: impl ExactSizeIterator<Item = Pair>, table: &mut Vec<Pair>) {
    let count = bars.len();
    table.resize(TABLE_LEVELS * TABLE_STRIDE, [0.0; 2]);
    table.iter_mut().zip(bars).for_each(|(entry, bar)| *entry = bar);
    for level in 1..TABLE_LEVELS {
        let (half, blocks) = (1 << (level - 1), (count + 1).saturating_sub(1 << level));
        let (below, row) = table[(level - 1) * TABLE_STRIDE..].as_flattened_mut().split_at_mut(2 * TABLE_STRIDE);
        for (out, (&first, &second)) in row[..2 * blocks].iter_mut().zip(below.iter().zip(&below[2 * half..])) {
            *out = least(first, second);
        }
    }
}
