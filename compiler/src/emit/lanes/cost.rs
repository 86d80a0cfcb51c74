//! Whether lanes pay. All is reckoned in instructions, roughly, and no result depends on it.

use super::abi::{LANES, Traffic};
use super::facts::Facts;
use super::screen::stops_of;
use crate::analysis::Gate;
use crate::ir::Side;

/// What a bar costs the lanes besides their arithmetic.
const BAR: u64 = 40;
/// What an event costs over the same fill in the trade loop alone.
const EVENT: u64 = 200;
/// Taking the accounts over, and giving them back.
const CALL: u64 = 100 * LANES as u64;

/// What a bar costs the trade loop besides the same arithmetic: in a position, and on average.
const HELD_BAR_ALONE: u64 = 30;
const BAR_ALONE: u64 = 20;
/// And then for each stop, and if it calls a helper.
const STOP_ALONE: u64 = 10;
const HELPER_ALONE: u64 = 40;

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// A quiet bar, for all of the lanes.
    in_lanes: u64,
    /// A bar that the trade loop takes, for one account.
    alone: u64,
    /// Whether it would take only those that [`Traffic::held`] counts.
    only_while_held: bool,
}

/// The sides on which the trade loop alone takes every bar, if it skips bars while flat.
pub(super) fn sides_to_count(facts: &Facts) -> Vec<Side> {
    let takes_every_bar = |stance| Gate::of(facts.variant, stance) == Gate::Always;
    let skips_while_flat = facts.variant.account_memories().is_empty() && !takes_every_bar(None);
    facts.sides().filter(|&side| skips_while_flat && takes_every_bar(Some(side))).collect()
}

impl Cost {
    /// A branch that was not foreseen, and the whole screen.
    pub(super) const OF_A_CLOSER_LOOK: usize = 100;
    /// Recording one account's new peak or trough.
    pub(super) const OF_A_RECORD: usize = 100;

    /// `operations` are those that a pair of lanes takes on every bar.
    pub(super) fn new(facts: &Facts, operations: usize) -> Cost {
        let stops = facts.sides().map(|side| stops_of(facts, side).count()).max().unwrap_or(0) as u64;
        let helpers = u64::from(facts.calls_a_helper());
        let only_while_held = !sides_to_count(facts).is_empty();
        let bar = if only_while_held { HELD_BAR_ALONE } else { BAR_ALONE };
        Cost {
            in_lanes: BAR + Cost::of_pass(operations) as u64,
            alone: bar + operations as u64 + stops * STOP_ALONE + helpers * HELPER_ALONE,
            only_while_held,
        }
    }

    pub(super) fn of_pass(operations: usize) -> usize {
        operations * LANES / 2
    }

    /// Fewer could not gain even on bars with no event.
    pub fn fewest_accounts(self) -> usize {
        (self.in_lanes / self.alone) as usize + 1
    }

    /// Whether a call that met `traffic` was faster than the trade loop would have been.
    pub fn paid(self, accounts: usize, bars: usize, traffic: Traffic) -> bool {
        let taken = if self.only_while_held { traffic.held } else { (accounts * bars) as u64 };
        CALL + bars as u64 * self.in_lanes + traffic.events * EVENT + traffic.detours < taken * self.alone
    }
}
