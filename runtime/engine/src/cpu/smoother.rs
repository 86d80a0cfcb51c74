//! Exponential smoothing, with the interpreter's bits.

use stratc_compiler::arithmetic::{NA, finite_or_na};
use stratc_compiler::plan::SmoothOutput;

/// The state of an `Op::Smooth`.
#[derive(Clone, Copy)]
pub(super) struct Smoother {
    length: u32,
    rate: f64,
    /// The number of inputs so far, up to `length`.
    seen: u32,
    /// The sum of those inputs, and from then on the smoothed value. It is never finite again once it has overflowed.
    state: f64,
}

impl Smoother {
    pub fn new(length: u32, rate: f64) -> Smoother {
        Smoother { length, rate, seen: 0, state: 0.0 }
    }

    /// The smoothed value, once there is one. It may have overflowed.
    pub fn value(&self) -> Option<f64> {
        (self.seen == self.length).then_some(self.state)
    }

    /// The same smoothing, at this value.
    pub fn at(self, state: f64) -> Smoother {
        Smoother { seen: self.length, state, ..self }
    }

    #[inline(always)]
    pub fn next(&mut self, x: f64) -> f64 {
        if x.is_nan() {
            return NA;
        }
        if self.seen == self.length {
            self.state += self.rate * (x - self.state);
        } else {
            (self.seen, self.state) = (self.seen + 1, self.state + x);
            if self.seen < self.length {
                return NA;
            }
            self.state /= f64::from(self.length);
        }
        finite_or_na(self.state)
    }

    /// Returns the state if `missing` more inputs would complete the first mean, and otherwise `na`.
    fn state_when(&self, missing: u32) -> f64 {
        if self.seen + missing == self.length { finite_or_na(self.state) } else { NA }
    }

    pub fn run(&mut self, output: SmoothOutput, inputs: &[f64], out: &mut [f64]) {
        let pairs = out.iter_mut().zip(inputs);
        match output {
            SmoothOutput::Value => pairs.for_each(|(out, &x)| *out = self.next(x)),
            SmoothOutput::StateBefore | SmoothOutput::SeedBefore => pairs.for_each(|(out, &x)| {
                *out = self.state_when((output == SmoothOutput::SeedBefore).into());
                self.next(x);
            }),
        }
    }
}

/// Advances smoothers that are past their first mean, speculating that no input is `na` and nothing overflows. Either
/// shows in the last state; then it returns `false`, and leaves the smoothers as they were.
pub(super) fn run_interleaved<const N: usize>(
    smoothers: &mut [Smoother; N],
    inputs: &[f64],
    outs: [&mut [f64]; N],
) -> bool {
    if smoothers.iter().any(|smoother| smoother.seen < smoother.length) {
        return false;
    }
    let mut states = smoothers.map(|smoother| smoother.state);
    let mut outs = outs.map(|out| &mut out[..inputs.len()]);
    for (index, &x) in inputs.iter().enumerate() {
        for ((state, out), smoother) in states.iter_mut().zip(&mut outs).zip(&*smoothers) {
            *state += smoother.rate * (x - *state);
            out[index] = *state;
        }
    }
    let are_finite = states.iter().all(|state| state.is_finite());
    if are_finite {
        smoothers.iter_mut().zip(states).for_each(|(smoother, state)| smoother.state = state);
    }
    are_finite
}
