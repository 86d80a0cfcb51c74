//! An approximate standard deviation, in constant time a bar.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};

use super::bounds::Bounds;
use super::convolve::PrefixSum;
use super::window::clear_windows_with_na;

/// The sums start afresh after this many results, or after a window's length if that is more.
pub(super) const SEGMENT: usize = 2048;

/// Computes a rolling deviation, and returns the most values that one sum took in. `values` has `length - 1` more than
/// `out`, unless `out` is empty, and the rooms for the sums have `length + 4` more.
pub fn slide(
    level: Level,
    values: &[f64],
    length: usize,
    bounds: Bounds,
    [sums, squares]: [&mut [f64]; 2],
    out: &mut [f64],
) -> usize {
    if out.is_empty() {
        return 0;
    }
    let segment = SEGMENT.max(length).min(out.len());
    (sums[0], squares[0]) = (0.0, 0.0);
    dispatch!(level, simd => for (out, start) in out.chunks_mut(segment).zip((0..).step_by(segment)) {
        let middle = bounds.middle();
        let (mut sum, mut square) = (PrefixSum::new(simd), PrefixSum::new(simd));
        let (whole, rest) = values[start..][..out.len() + length - 1].as_chunks::<4>();
        let last = std::array::from_fn(|index| rest.get(index).copied().unwrap_or(middle));
        let mut rooms = sums[1..].chunks_exact_mut(4).zip(squares[1..].chunks_exact_mut(4));
        for values in [whole, &[last]] {
            for (values, (sums, squares)) in values.iter().zip(&mut rooms) {
                let y = f64x4::from_slice(simd, values) - middle;
                let y = y.simd_eq(y).select(y, f64x4::splat(simd, 0.0));
                sum.next(y).store_slice(sums);
                square.next(y * y).store_slice(squares);
            }
        }
        let share = 1.0 / length as f64;
        let count = out.len();
        let old = [&sums[..count], &squares[..count]];
        let new = [&sums[length..][..count], &squares[length..][..count]];
        for index in 0..count {
            let mean = (new[0][index] - old[0][index]) * share;
            let variance = (new[1][index] - old[1][index]) * share - mean * mean;
            out[index] = if variance > 0.0 { variance } else { 0.0 }.sqrt();
        }
    });
    if bounds.has_na() {
        clear_windows_with_na(level, values, length, out);
    }
    segment + length
}
