//! Moves values between a series for each lane and a vector for each bar.

use fearless_simd::{Level, dispatch};
use stratc_compiler::codegen::abi::{Vector, WIDTH};

/// The series are at least as long as `out`.
pub fn interleave(level: Level, series: [&[f64]; WIDTH], out: &mut [Vector]) {
    let [a, b, c, d] = series.map(|series| &series[..out.len()]);
    dispatch!(level, _ => if series.iter().all(|other| std::ptr::eq(*other, series[0])) {
        out.iter_mut().zip(a).for_each(|(out, &x)| out.0 = [x; WIDTH]);
    } else {
        for (bar, out) in out.iter_mut().enumerate() {
            out.0 = [a[bar], b[bar], c[bar], d[bar]];
        }
    });
}

/// The series are at least as long as `vectors`.
pub fn deinterleave(level: Level, vectors: &[Vector], series: [&mut [f64]; WIDTH]) {
    let [a, b, c, d] = series.map(|series| &mut series[..vectors.len()]);
    dispatch!(level, _ => for (bar, vector) in vectors.iter().enumerate() {
        [a[bar], b[bar], c[bar], d[bar]] = vector.0;
    });
}
