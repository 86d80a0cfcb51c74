//! Finds out, as time goes by, whether a group gains from lanes. That depends on how often it trades.

use stratc_compiler::codegen::abi::CHUNK;

/// The bars of a trial.
const TRIAL: usize = 128;
const FIRST_REST: usize = 4 * TRIAL;
const LONGEST_REST: usize = 512 * TRIAL;

/// Lanes get ever longer stretches while they pay, and ever longer rests while they do not.
#[derive(Clone, Copy)]
pub(super) struct Pacing {
    stride: usize,
    /// The bars until the next trial.
    resting: usize,
    next_rest: usize,
}

impl Default for Pacing {
    fn default() -> Pacing {
        Pacing { stride: TRIAL, resting: 0, next_rest: FIRST_REST }
    }
}

impl Pacing {
    /// How many of the `left` bars to take next, and whether in lanes.
    pub fn next(&mut self, left: usize) -> (usize, bool) {
        let rest = self.resting.min(left);
        self.resting -= rest;
        if rest > 0 { (rest, false) } else { (self.stride.min(left), true) }
    }

    /// Takes note of whether the last stretch in lanes paid.
    pub fn learn(&mut self, paid: bool) {
        *self = if paid {
            Pacing { stride: CHUNK.min(2 * self.stride), resting: 0, next_rest: FIRST_REST.max(self.next_rest / 2) }
        } else {
            Pacing { stride: TRIAL, resting: self.next_rest, next_rest: LONGEST_REST.min(4 * self.next_rest) }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of a million bars that is taken in lanes.
    fn share_in_lanes(pays_at: impl Fn(usize) -> bool) -> f64 {
        let (mut pacing, mut bar, mut taken) = (Pacing::default(), 0, 0);
        while bar < 1_000_000 {
            let (length, in_lanes) = pacing.next(CHUNK - bar % CHUNK);
            if in_lanes {
                pacing.learn(pays_at(bar));
                taken += length;
            }
            bar += length;
        }
        taken as f64 / bar as f64
    }

    #[test]
    fn lanes_are_used_about_as_long_as_they_pay() {
        assert_eq!(share_in_lanes(|_| true), 1.0);
        assert!(share_in_lanes(|_| false) < 0.003);
        assert!(share_in_lanes(|bar| bar > 200) > 0.998);
        assert!((0.43..0.51).contains(&share_in_lanes(|bar| bar > 500_000)));
        assert!((0.49..0.51).contains(&share_in_lanes(|bar| bar < 500_000)));
    }
}
