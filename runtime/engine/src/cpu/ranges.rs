//! Builds a chunk's range tables: sparse tables over the ranks of its lows and highs.

use fearless_simd::{Level, dispatch};
use stratc_compiler::codegen::abi::{CHUNK, RangeTable, Ranks, TABLE_LEVELS, TABLE_STRIDE};

use super::POISONS;
use super::kernels::ROUNDER;
use super::kernels::bounds::measure;

/// What a [`RangeTable`] points to.
#[derive(Default)]
pub(super) struct Ranges {
    ranks: Vec<Ranks>,
    /// The lows rising, and the highs falling, from rank 1. Rank 0 is the poison: it wins over every real rank, and
    /// says that the bars have no low and no high.
    sorted: [Vec<f64>; 2],
    /// The bars as their prices rise, in the low bits of their keys; and room to sort them.
    keys: [Vec<u32>; 2],
}

const BAR_BITS: u32 = CHUNK.ilog2() + 1;
/// Above its bar, a key has two digits of this many bits.
const DIGIT_BITS: u32 = (u32::BITS - BAR_BITS) / 2;

fn bar_of(key: u32) -> usize {
    key as usize % (1 << BAR_BITS)
}

impl Ranges {
    /// Builds the tables over up to two bars more than a chunk. With no `highs`, the lows are the highs too.
    pub fn build(&mut self, simd: Level, lows: &[f64], highs: Option<&[f64]>) {
        self.ranks.resize(TABLE_LEVELS * TABLE_STRIDE, [0; 2]);
        if POISONS {
            bytemuck::fill_zeroes(&mut self.ranks);
        }
        self.sort(simd, lows);
        self.rank(0, lows);
        if let Some(highs) = highs {
            self.sort(simd, highs);
        }
        self.keys[0].reverse();
        self.rank(1, highs.unwrap_or(lows));
        dispatch!(simd, _ => for level in 1..TABLE_LEVELS {
            let half = 1 << (level - 1);
            let blocks = (lows.len() + 1).saturating_sub(1 << level);
            let rows = self.ranks[(level - 1) * TABLE_STRIDE..].as_flattened_mut();
            let (below, row) = rows.split_at_mut(2 * TABLE_STRIDE);
            for (out, (&first, &second)) in row[..2 * blocks].iter_mut().zip(below.iter().zip(&below[2 * half..])) {
                *out = first.min(second);
            }
        });
    }

    /// A radix sort by the prices' places in their range, which is several times faster than comparing them. Prices
    /// that it cannot tell apart are then compared.
    fn sort(&mut self, simd: Level, prices: &[f64]) {
        let bounds = measure(simd, prices);
        let [keys, spare] = &mut self.keys;
        let places = f64::from((1 << (2 * DIGIT_BITS)) - 1) / (bounds.high - bounds.low);
        let (low, places) = if places.is_normal() { (bounds.low, places) } else { (0.0, 0.0) };
        keys.resize(prices.len(), 0);
        spare.resize(prices.len(), 0);
        dispatch!(simd, _ => for (bar, (key, price)) in keys.iter_mut().zip(prices).enumerate() {
            *key = (((price - low) * places + ROUNDER).to_bits() as u32) << BAR_BITS | bar as u32;
        });
        sort_by_digit(keys, BAR_BITS, spare);
        sort_by_digit(spare, BAR_BITS + DIGIT_BITS, keys);
        if !keys.is_sorted_by_key(|&key| prices[bar_of(key)]) {
            for alike in keys.chunk_by_mut(|a, b| a >> BAR_BITS == b >> BAR_BITS) {
                alike.sort_unstable_by(|&a, &b| prices[bar_of(a)].total_cmp(&prices[bar_of(b)]));
            }
        }
    }

    fn rank(&mut self, which: usize, prices: &[f64]) {
        self.sorted[which].resize(TABLE_STRIDE, [f64::MAX, f64::MIN][which]);
        let ranks = &mut self.ranks[..prices.len()];
        for ((rank, &key), sorted) in (1..).zip(&self.keys[0]).zip(&mut self.sorted[which][1..]) {
            (ranks[bar_of(key)][which], *sorted) = (rank, prices[bar_of(key)]);
        }
    }

    /// Returns the pointers of a table that starts `lead` bars before the chunk.
    pub fn table(&self, lead: usize) -> RangeTable {
        let starting = std::array::from_fn(|level| self.ranks.as_ptr().wrapping_add(level * TABLE_STRIDE + lead));
        let ending = std::array::from_fn(|level| starting[level].wrapping_sub(1 << level));
        RangeTable { starting, ending, sorted: self.sorted.each_ref().map(Vec::as_ptr) }
    }
}

/// Equal digits keep their order.
fn sort_by_digit(keys: &[u32], shift: u32, out: &mut [u32]) {
    let digit = |key: u32| (key >> shift) as usize % (1 << DIGIT_BITS);
    let mut places = [0u32; 1 << DIGIT_BITS];
    keys.iter().for_each(|&key| places[digit(key)] += 1);
    places.iter_mut().fold(0, |before, place| before + std::mem::replace(place, before));
    for &key in keys {
        let place = &mut places[digit(key)];
        (out[*place as usize], *place) = (key, *place + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_have_their_extremes_even_where_prices_differ_in_the_last_bit() {
        let near =
            |bar: u64| f64::from_bits(1.5f64.to_bits() + bar * 7 % 11) * if bar.is_multiple_of(5) { -1.0 } else { 1.0 };
        let prices: Vec<f64> = (0..100).map(near).collect();
        let mut ranges = Ranges::default();
        ranges.build(Level::new(), &prices, None);
        for level in 0..7 {
            for (bar, block) in prices.windows(1 << level).enumerate() {
                let ranks = ranges.ranks[level * TABLE_STRIDE + bar];
                let found = [0, 1].map(|which| ranges.sorted[which][usize::from(ranks[which])]);
                assert_eq!(found, [f64::min, f64::max].map(|pick| block.iter().copied().reduce(pick).unwrap()));
            }
        }
    }
}
