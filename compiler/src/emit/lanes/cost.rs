//! Whether lanes pay. All is reckoned in instructions, roughly, and no result depends on it.

use super::abi::{LANES, Traffic};

/// What a bar costs the lanes besides their arithmetic.
const BAR: u64 = 30;
/// What a bar costs the trade loop besides its arithmetic.
const BAR_ALONE: u64 = 12;
/// What an event costs over the same fill in the trade loop alone.
const EVENT: u64 = 200;
/// Taking the accounts over, and giving them back.
const CALL: u64 = 100 * LANES as u64;

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// Those that a pair of lanes takes on every bar.
    operations: u64,
    /// Whether the trade loop alone would jump over the bars on which an account is flat.
    skips_while_flat: bool,
}

impl Cost {
    /// A branch that was not foreseen, and the whole screen.
    pub(super) const OF_A_CLOSER_LOOK: usize = 100;
    /// Recording one account's new peak or trough.
    pub(super) const OF_A_RECORD: usize = 100;

    pub(super) fn new(operations: usize, skips_while_flat: bool) -> Cost {
        Cost { operations: operations as u64, skips_while_flat }
    }

    pub(super) fn of_pass(operations: usize) -> usize {
        operations * LANES / 2
    }

    fn bar_in_lanes(self) -> u64 {
        BAR + self.operations * LANES as u64 / 2
    }

    fn bar_alone(self) -> u64 {
        BAR_ALONE + self.operations
    }

    /// Fewer could not gain even on bars with no event.
    pub fn fewest_accounts(self) -> usize {
        (self.bar_in_lanes() / self.bar_alone()) as usize + 1
    }

    /// Whether a call that met `traffic` was faster than the trade loop would have been.
    pub fn paid(self, accounts: usize, bars: usize, traffic: Traffic) -> bool {
        let taken = if self.skips_while_flat { traffic.held } else { (accounts * bars) as u64 };
        CALL + bars as u64 * self.bar_in_lanes() + traffic.events * EVENT + traffic.detours < taken * self.bar_alone()
    }
}
