//! A rolling covariance: with the interpreter's bits, or approximately in constant time a bar.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};
use stratc_compiler::arithmetic::{NA, finite_or_na, subtract};

use super::bounds::Bounds;
use super::convolve::PrefixSum;
use super::deviation::SEGMENT;
use super::window::clear_windows_with_na;

/// Each series has `length - 1` more values than `out`. Each lane is one bar, and adds its terms in order.
pub fn exact(level: Level, [x, y]: [&[f64]; 2], length: usize, out: &mut [f64]) {
    const LANES: usize = 8;
    let whole = out.len() - out.len() % LANES;
    dispatch!(level, _ => for first in (0..whole).step_by(LANES) {
        out[first..][..LANES].copy_from_slice(&sums::<LANES>([&x[first..], &y[first..]], length));
    });
    for (first, out) in out.iter_mut().enumerate().skip(whole) {
        *out = value([&x[first..][..length], &y[first..][..length]]);
    }
}

/// The covariance of two lists of the same length.
pub fn value([x, y]: [&[f64]; 2]) -> f64 {
    sums::<1>([x, y], x.len())[0]
}

#[inline(always)]
fn sums<const LANES: usize>([x, y]: [&[f64]; 2], length: usize) -> [f64; LANES] {
    let (rows, count) = (x.windows(LANES).zip(y.windows(LANES)).take(length), length as f64);
    let [mut x_means, mut y_means, mut totals] = [[0.0; LANES]; 3];
    for (x, y) in rows.clone() {
        for lane in 0..LANES {
            (x_means[lane], y_means[lane]) = (x_means[lane] + x[lane], y_means[lane] + y[lane]);
        }
    }
    for lane in 0..LANES {
        (x_means[lane], y_means[lane]) = (finite_or_na(x_means[lane] / count), finite_or_na(y_means[lane] / count));
    }
    for (x, y) in rows {
        for lane in 0..LANES {
            totals[lane] += subtract(x[lane], x_means[lane]) * subtract(y[lane], y_means[lane]);
        }
    }
    for total in &mut totals {
        *total = finite_or_na(*total / count);
    }
    totals
}

/// The latest values of two series inside a recurrence.
pub struct Recent {
    length: usize,
    values: [Vec<f64>; 2],
}

impl Recent {
    pub fn new(length: u32) -> Recent {
        Recent { length: length as usize, values: Default::default() }
    }

    /// Takes the next pair, and gives the covariance.
    pub fn next(&mut self, pair: [f64; 2]) -> f64 {
        for (values, x) in self.values.iter_mut().zip(pair) {
            if values.len() == 2 * self.length {
                values.drain(..self.length);
            }
            values.push(x);
        }
        let oldest = self.values[0].len().checked_sub(self.length);
        oldest.map_or(NA, |oldest| value(self.values.each_ref().map(|values| &values[oldest..])))
    }
}

/// As [`super::deviation::slide`], for two series.
pub fn slide(
    level: Level,
    [(x, x_bounds), (y, y_bounds)]: [(&[f64], Bounds); 2],
    length: usize,
    [x_sums, y_sums, products]: [&mut [f64]; 3],
    out: &mut [f64],
) -> usize {
    if out.is_empty() {
        return 0;
    }
    let segment = SEGMENT.max(length).min(out.len());
    (x_sums[0], y_sums[0], products[0]) = (0.0, 0.0, 0.0);
    dispatch!(level, simd => for (out, start) in out.chunks_mut(segment).zip((0..).step_by(segment)) {
        let (count, middles) = (out.len() + length - 1, [x_bounds.middle(), y_bounds.middle()]);
        let [(x, x_rest), (y, y_rest)] = [x, y].map(|values| values[start..][..count].as_chunks::<4>());
        let [x_last, y_last] = [x_rest, y_rest].map(|rest| [std::array::from_fn(|at| rest.get(at).copied().unwrap_or(NA))]);
        let [mut x_sum, mut y_sum, mut product] = [PrefixSum::new(simd), PrefixSum::new(simd), PrefixSum::new(simd)];
        let rooms = y_sums[1..].chunks_exact_mut(4).zip(products[1..].chunks_exact_mut(4));
        let mut rooms = x_sums[1..].chunks_exact_mut(4).zip(rooms);
        for (x, y) in [(x, y), (&x_last[..], &y_last[..])] {
            for ((x, y), (x_sums, (y_sums, products))) in x.iter().zip(y).zip(&mut rooms) {
                let (x, y) = (f64x4::from_slice(simd, x) - middles[0], f64x4::from_slice(simd, y) - middles[1]);
                let zero = f64x4::splat(simd, 0.0);
                let (x, y) = (x.simd_eq(x).select(x, zero), y.simd_eq(y).select(y, zero));
                x_sum.next(x).store_slice(x_sums);
                y_sum.next(y).store_slice(y_sums);
                product.next(x * y).store_slice(products);
            }
        }
        let (share, count) = (1.0 / length as f64, out.len());
        let old = [&x_sums[..count], &y_sums[..count], &products[..count]];
        let new = [&x_sums[length..][..count], &y_sums[length..][..count], &products[length..][..count]];
        for index in 0..count {
            let means = [(new[0][index] - old[0][index]) * share, (new[1][index] - old[1][index]) * share];
            out[index] = (new[2][index] - old[2][index]) * share - means[0] * means[1];
        }
    });
    for (values, _) in [(x, x_bounds), (y, y_bounds)].into_iter().filter(|(_, bounds)| bounds.has_na()) {
        clear_windows_with_na(level, values, length, out);
    }
    segment + length
}
