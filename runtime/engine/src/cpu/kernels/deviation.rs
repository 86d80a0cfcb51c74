//! An approximate standard deviation, in constant time a bar.

use fearless_simd::{Level, dispatch};

use super::bounds::Bounds;
use super::window::clear_windows_with_na;

/// The sums start afresh after this many results, or after a window's length if that is more.
const SEGMENT: usize = 1024;

/// Computes a rolling deviation, and returns the most values that one sum took in. `values` has `length - 1` more than
/// `out`, unless `out` is empty.
pub fn slide(level: Level, values: &[f64], length: usize, bounds: Bounds, out: &mut [f64]) -> usize {
    if out.is_empty() {
        return 0;
    }
    let segment = SEGMENT.max(length).min(out.len());
    let middle = bounds.middle();
    let mut sums = vec![0.0; segment + length];
    let mut squares = vec![0.0; segment + length];
    dispatch!(level, _ => for (out, start) in out.chunks_mut(segment).zip((0..).step_by(segment)) {
        let mut sum = 0.0;
        let mut square = 0.0;
        for (&x, (sums, squares)) in values[start..].iter().zip(sums[1..].iter_mut().zip(&mut squares[1..])) {
            let y = if x.is_nan() { 0.0 } else { x - middle };
            (sum, square) = (sum + y, square + y * y);
            (*sums, *squares) = (sum, square);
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
