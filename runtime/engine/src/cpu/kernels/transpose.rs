//! Moves values between a series for each lane and a stream, which has a vector for each bar.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use stratc_compiler::codegen::abi::{Stream, Vector};
use stratc_compiler::scan::WIDTH;

/// Copies these bars of each source to the start of the stream that it names.
pub fn interleave(level: Level, sources: &[(usize, [&[f64]; WIDTH])], bars: Range<usize>, streams: &mut [Stream]) {
    dispatch!(level, _ => for (stream, [a, b, c, d]) in sources {
        let (a, b, c, d) = (&a[bars.clone()], &b[bars.clone()], &c[bars.clone()], &d[bars.clone()]);
        let vectors = &mut streams[*stream][..a.len()];
        if [b, c, d].iter().all(|other| std::ptr::eq(*other, a)) {
            vectors.iter_mut().zip(a).for_each(|(vector, &x)| vector.0 = [x; WIDTH]);
        } else {
            gather([a, b, c, d], vectors);
        }
    });
}

#[inline(always)]
fn gather([a, b, c, d]: [&[f64]; WIDTH], vectors: &mut [Vector]) {
    for (vector, ((a, b), (c, d))) in vectors.iter_mut().zip(a.iter().zip(b).zip(c.iter().zip(d))) {
        vector.0 = [*a, *b, *c, *d];
    }
}

/// Copies the start of the stream that each sink names to these bars of its series.
pub fn deinterleave(level: Level, streams: &[Stream], bars: Range<usize>, sinks: &mut [(usize, [&mut [f64]; WIDTH])]) {
    dispatch!(level, _ => for (stream, [a, b, c, d]) in sinks {
        let (a, b, c, d) = (&mut a[bars.clone()], &mut b[bars.clone()], &mut c[bars.clone()], &mut d[bars.clone()]);
        scatter(&streams[*stream], a, b, c, d);
    });
}

/// The series are separate arguments, so that the compiler knows that they do not overlap.
#[inline(always)]
fn scatter(vectors: &[Vector], a: &mut [f64], b: &mut [f64], c: &mut [f64], d: &mut [f64]) {
    for (vector, ((a, b), (c, d))) in vectors.iter().zip(a.iter_mut().zip(b).zip(c.iter_mut().zip(d))) {
        [*a, *b, *c, *d] = vector.0;
    }
}
