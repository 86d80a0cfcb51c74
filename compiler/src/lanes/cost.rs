//! Whether lanes pay. All is reckoned in instructions, roughly, and no result depends on it.

use crate::step::Machine;

/// Enough accounts that no chain of arithmetic is waited for, and that the work of a bar itself is spread thin.
pub const LANES: usize = 16;

/// What a bar costs the lanes besides their arithmetic.
const BAR: u64 = 30;
/// What an event costs over the same bar in the trade loop.
const EVENT: u64 = 150;
/// What a bar costs the trade loop besides the same arithmetic, and then for each cause to wake and each call.
const BAR_ALONE: u64 = 15;
const CAUSE_ALONE: u64 = 5;
const CALL_ALONE: u64 = 50;

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// A quiet bar, for all of the lanes.
    in_lanes: u64,
    /// A bar that the trade loop takes, for one account.
    alone: u64,
}

/// What a group met in a stretch of bars.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    /// The bars that an account took through the scalar step.
    pub events: u64,
    /// The times that a signal's test was evaluated.
    pub detours: u64,
    /// The bars that the trade loop alone could not have jumped over.
    pub unskippable: u64,
}

impl Cost {
    /// `operations` are those that a pair of lanes takes on every bar.
    pub(super) fn new(operations: usize, calls: usize, machine: &Machine) -> Cost {
        let causes = machine.modes.iter().map(|mode| mode.wake.causes.len()).max().unwrap_or(0);
        let in_lanes = BAR + (operations * LANES / 2) as u64;
        Cost {
            in_lanes,
            alone: BAR_ALONE + operations as u64 + causes as u64 * CAUSE_ALONE + calls as u64 * CALL_ALONE,
        }
    }

    /// What a quiet bar costs one account, at about three instructions a cycle.
    pub fn cycles_in_lanes(self) -> f64 {
        self.in_lanes as f64 / LANES as f64 / 3.0
    }

    /// Fewer could not gain even on bars with no event.
    pub fn fewest_accounts(self) -> usize {
        (self.in_lanes / self.alone) as usize + 1
    }

    /// Whether lanes were faster over these bars than the trade loop would have been.
    pub fn paid(self, bars: usize, traffic: Traffic) -> bool {
        (bars as u64 + traffic.detours) * self.in_lanes + traffic.events * EVENT < traffic.unskippable * self.alone
    }
}
