//! Repeated prefix sums, and sparse FIR filters on them.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};
use stratc_compiler::plan::MAX_ORDER;

use super::bounds::scan;

/// The number of vectors that are summed side by side, which keeps two multiply-add units busy.
const VECTORS: usize = 8;

/// How many taps share each vector that is loaded, among at least this many that are next to one another.
const SHARING: usize = 4;
const MIN_DENSE_TAPS: usize = 32;

/// Results are made a block at a time, so this many values past the last may be read.
pub const SLACK: usize = VECTORS * 8;

/// Fills the first `count` values of each row, and returns the largest size in each row after the first.
///
/// The first row is `known - middle`, with 0 before it and for `na`. Each later row is a running sum of the one
/// before. If there are several, each is 0 at the centre and grows from there both ways, which keeps the fourth 16 times
/// smaller.
pub fn integrate(
    level: Level,
    known: &[f64],
    middle: f64,
    count: usize,
    rows: &mut [f64],
    row_length: usize,
) -> [f64; MAX_ORDER + 1] {
    dispatch!(level, simd => {
        let (before, first_row) = rows[..count].split_at_mut(count - known.len());
        before.fill(0.0);
        centre(known, middle, first_row);
        let mut sizes = [0.0; MAX_ORDER + 1];
        match rows.len() / row_length {
            1 => {}
            2 => {
                let (values, sums) = rows.split_at_mut(row_length);
                values[count..count.next_multiple_of(4)].fill(0.0);
                let mut sum = PrefixSum::new(simd);
                let mut largest = f64x4::splat(simd, 0.0);
                for (values, out) in values[..count.next_multiple_of(4)].chunks_exact(4).zip(sums.chunks_exact_mut(4)) {
                    let sums = sum.next(f64x4::from_slice(simd, values));
                    sums.store_slice(out);
                    largest = largest.max(sums.abs());
                }
                // Four steps of these sums round by under eight times the largest, and a plain sum's by four.
                sizes[1] = 2.0 * largest.reduce_max();
                return sizes;
            }
            3 => sum_outwards::<3>(rows, row_length, count),
            4 => sum_outwards::<4>(rows, row_length, count),
            _ => sum_outwards::<{ MAX_ORDER + 1 }>(rows, row_length, count),
        }
        for (size, row) in sizes.iter_mut().zip(rows.chunks_exact(row_length)).skip(1) {
            let ((low, high), has_overflowed) = scan::<_, false>(simd, &row[..count]);
            *size = if has_overflowed { f64::INFINITY } else { high.max(-low) };
        }
        sizes
    })
}

#[inline(always)]
fn centre(values: &[f64], middle: f64, out: &mut [f64]) {
    for (y, &x) in out.iter_mut().zip(values) {
        *y = if x.is_nan() { 0.0 } else { x - middle };
    }
}

/// A running sum that takes four values at a time, and so waits for only one addition in four.
pub(super) struct PrefixSum<S: Simd>(f64x4<S>);

impl<S: Simd> PrefixSum<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        PrefixSum(f64x4::splat(simd, 0.0))
    }

    #[inline(always)]
    pub fn next(&mut self, values: f64x4<S>) -> f64x4<S> {
        let pairs = values + values.shift_elements_right::<1>(0.0);
        let within = pairs + pairs.shift_elements_right::<2>(0.0);
        let sums = self.0 + within;
        self.0 += f64x4::splat(values.simd, within[3]);
        sums
    }
}

#[inline(always)]
fn sum_outwards<const ROWS: usize>(rows: &mut [f64], row_length: usize, count: usize) {
    // An odd length gives both directions the same number of steps. The value that it may add is in the slack.
    let centre = count / 2;
    let mut rest = rows.chunks_exact_mut(row_length);
    let mut rows: [&mut [f64]; ROWS] = std::array::from_fn(|_| &mut rest.next().unwrap_or_default()[..2 * centre + 1]);
    let mut ahead = [0.0; ROWS];
    let mut behind = [0.0; ROWS];
    rows[1..].iter_mut().for_each(|row| row[centre] = 0.0);
    for step in 1..=centre {
        (ahead[0], behind[0]) = (rows[0][centre + step], rows[0][centre - step + 1]);
        for order in 1..ROWS {
            ahead[order] += ahead[order - 1];
            rows[order][centre + step] = ahead[order];
            let order = ROWS - order;
            behind[order] -= behind[order - 1];
            rows[order][centre - step] = behind[order];
        }
    }
}

/// Sets each `out[i]` to `start`, or else to itself, plus the sum of `weight * rows[offset + i]` over the taps.
pub fn apply(level: Level, taps: &[(u32, f64)], rows: &[f64], start: Option<f64>, out: &mut [f64]) {
    // With a known number of taps, their loop unrolls and their weights stay in registers.
    dispatch!(level, simd => match *taps {
        [a] => apply_taps(simd, &[a], rows, start, out),
        [a, b] => apply_taps(simd, &[a, b], rows, start, out),
        [a, b, c] => apply_taps(simd, &[a, b, c], rows, start, out),
        [(newest, _), .., (oldest, _)] if taps.len() >= MIN_DENSE_TAPS && is_dense(taps, newest, oldest) => {
            apply_dense(simd, taps, rows, start, out)
        }
        _ => apply_taps(simd, taps, rows, start, out),
    });
}

/// Whether each tap reads the value before that of the last.
fn is_dense(taps: &[(u32, f64)], newest: u32, oldest: u32) -> bool {
    newest.checked_sub(oldest) == Some(taps.len() as u32 - 1) && taps.is_sorted_by(|a, b| a.0 > b.0)
}

/// Register blocking: taps that are a vector's length apart read the same vectors, so each is loaded once for several.
#[inline(always)]
fn apply_dense<S: Simd>(simd: S, taps: &[(u32, f64)], rows: &[f64], start: Option<f64>, out: &mut [f64]) {
    let lanes = S::f64s::LEN;
    let (blocked, rest) = taps.split_at(taps.len() - taps.len() % (SHARING * lanes));
    apply_taps(simd, rest, rows, start, out);
    let (blocks, tail) = out.split_at_mut(out.len() - out.len() % (VECTORS * lanes));
    apply_taps(simd, blocked, &rows[blocks.len()..], None, tail);
    for (out, first) in blocks.chunks_exact_mut(VECTORS * lanes).zip((0..).step_by(VECTORS * lanes)) {
        let mut sums = [S::f64s::splat(simd, 0.0); VECTORS];
        for group in blocked.chunks_exact(SHARING * lanes) {
            let oldest = group[SHARING * lanes - 1].0 as usize;
            let values = &rows[first + oldest..][..(VECTORS + SHARING) * lanes - 1];
            for phase in 0..lanes {
                let mut weights = [S::f64s::splat(simd, 0.0); SHARING];
                for (index, weight) in weights.iter_mut().enumerate() {
                    *weight = S::f64s::splat(simd, group[(SHARING - index) * lanes - 1 - phase].1);
                }
                let values = &values[phase..][..(VECTORS + SHARING - 1) * lanes];
                for (vector, sum) in sums.iter_mut().enumerate() {
                    for (index, &weight) in weights.iter().enumerate() {
                        *sum = S::f64s::from_slice(simd, &values[(vector + index) * lanes..][..lanes])
                            .mul_add(weight, *sum);
                    }
                }
            }
        }
        for (sum, out) in sums.into_iter().zip(out.chunks_exact_mut(lanes)) {
            (sum + S::f64s::from_slice(simd, out)).store_slice(out);
        }
    }
}

#[inline(always)]
fn apply_taps<S: Simd>(simd: S, taps: &[(u32, f64)], rows: &[f64], start: Option<f64>, out: &mut [f64]) {
    let block = VECTORS * S::f64s::LEN;
    let whole = out.len() - out.len() % (VECTORS * S::f64s::LEN);
    let (blocks, tail) = out.split_at_mut(whole);
    for (out, first) in blocks.chunks_exact_mut(block).zip((0..).step_by(block)) {
        apply_block(simd, taps, &rows[first..], start, out);
    }
    if !tail.is_empty() {
        let mut padded = [0.0; SLACK];
        padded[..tail.len()].copy_from_slice(tail);
        apply_block(simd, taps, &rows[whole..], start, &mut padded[..block]);
        tail.copy_from_slice(&padded[..tail.len()]);
    }
}

#[inline(always)]
fn apply_block<S: Simd>(simd: S, taps: &[(u32, f64)], rows: &[f64], start: Option<f64>, out: &mut [f64]) {
    let lanes = S::f64s::LEN;
    let mut sums = [S::f64s::splat(simd, 0.0); VECTORS];
    for (offset, weight) in taps {
        let values = &rows[*offset as usize..*offset as usize + VECTORS * lanes];
        let weight = S::f64s::splat(simd, *weight);
        for vector in 0..VECTORS {
            sums[vector] = S::f64s::from_slice(simd, &values[vector * lanes..][..lanes]).mul_add(weight, sums[vector]);
        }
    }
    for (sum, out) in sums.into_iter().zip(out[..VECTORS * lanes].chunks_exact_mut(lanes)) {
        let base = match start {
            Some(start) => S::f64s::splat(simd, start),
            None => S::f64s::from_slice(simd, out),
        };
        (sum + base).store_slice(out);
    }
}
