//! An approximate standard deviation, in constant time a bar.

use fearless_simd::{Level, dispatch};

use super::bounds::Bounds;
use super::window::clear_windows_with_na;

/// The sums start afresh after this many results, or after a window's length if that is more.
const SEGMENT: usize = 1024;

/// `values` has `length - 1` more than `out`, unless `out` is empty. Gives the most values that a sum took in.
pub fn slide(level: Level, values: &[f64], length: usize, bounds: Bounds, out: &mut [f64]) -> usize {
    if out.is_empty() {
        return 0;
    }
    let (segment, middle) = (SEGMENT.max(length).min(out.len()), bounds.middle());
    let (mut sums, mut squares) = (vec![0.0; segment + length], vec![0.0; segment + length]);
    dispatch!(level, _ => for (out, start) in out.chunks_mut(segment).zip((0..).step_by(segment)) {
        let (mut sum, mut square) = (0.0, 0.0);
        for (&x, (sums, squares)) in values[start..].iter().zip(sums[1..].iter_mut().zip(&mut squares[1..])) {
            let y = if x.is_nan() { 0.0 } else { x - middle };
            (sum, square) = (sum + y, square + y * y);
            (*sums, *squares) = (sum, square);
        }
        let (share, count) = (1.0 / length as f64, out.len());
        let (old, new) = ([&sums[..count], &squares[..count]], [&sums[length..][..count], &squares[length..][..count]]);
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
