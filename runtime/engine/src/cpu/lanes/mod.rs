//! Trades a group of accounts side by side, over the stretches of time on which that pays.

mod group;
mod masks;
mod pacing;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use stratc_compiler::codegen::abi::{AccountState, CHUNK, Chunk};
use stratc_compiler::lanes::LANES;

use self::group::Driver;
use self::pacing::Pacing;
use super::native::{Arguments, Compiled};
use super::{Cpu, Planned};
use crate::Tile;

/// The bars, over all of a variant's accounts in a tile, from which lanes repay compiling their code.
const WORTH_COMPILING: usize = 1 << 20;

/// On fewer bars a group could not repay trials of its own, so each goes on from the last one's findings.
const WORTH_OWN_TRIALS: usize = 4 * CHUNK;

/// A tile has this many bars over all its accounts, or else this many accounts.
const BARS_PER_TILE: usize = 100_000_000;
const SMALL_TILE: usize = 32 * LANES;

/// How a backend uses lanes.
#[derive(Default)]
pub(super) struct Policy {
    /// Whether it uses them even where they do not pay.
    always: bool,
    used: Mutex<LaneUse>,
}

/// What has been traded in lanes.
#[derive(Clone, Copy, Debug, Default)]
pub struct LaneUse {
    /// The bars of accounts in groups that fill the lanes, and in those that do not.
    pub in_full_groups: u64,
    pub in_partial_groups: u64,
    /// Those of them that went through the scalar step.
    pub events: u64,
}

impl Cpu {
    /// The backend with lanes wherever they can be used, whether or not they pay. No result depends on that.
    pub fn always_in_lanes(self) -> Cpu {
        Cpu { lanes: Policy { always: true, ..Policy::default() }, ..self }
    }

    /// Accounts that need every bar cost far more than the series that they share, and some cost more than others. So
    /// smaller tiles lose little, and let the threads finish together.
    pub(super) fn largest_tile_in_lanes(&self, bars: usize) -> usize {
        let has_lanes = self.compiled.variants.values().iter().any(|code| code.variant.lanes.is_some());
        if has_lanes { (BARS_PER_TILE / bars.max(1)).max(SMALL_TILE) } else { usize::MAX }
    }

    pub fn lane_use(&self) -> LaneUse {
        *self.lanes.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What the groups of a tile need to use lanes.
pub(super) struct Lanes<'a> {
    policy: &'a Policy,
    /// For each variant, whether it has lanes that are worth compiling.
    is_worthwhile: Vec<bool>,
    /// For each group, at its first run; or else one for all of them.
    pacings: Vec<Pacing>,
    driver: Driver,
    used: LaneUse,
}

impl<'a> Lanes<'a> {
    pub fn new(tile: &Tile, planned: &Planned, cpu: &'a Cpu) -> Lanes<'a> {
        let (runs, bars) = (&planned.plan.runs, tile.periods.iter().map(|period| period.bars.len()).sum::<usize>());
        let mut work = vec![0; planned.code.len()];
        runs.iter().for_each(|run| work[run.variant] += bars);
        let repays = |work| cpu.lanes.always || work >= WORTH_COMPILING;
        let has_lanes = planned.code.iter().map(|code| code.variant.lanes.is_some());
        let is_worthwhile: Vec<bool> = has_lanes.zip(work).map(|(has, work)| has && repays(work)).collect();
        let has_own_trials = bars >= WORTH_OWN_TRIALS && is_worthwhile.contains(&true);
        let pacings = vec![Pacing::default(); if has_own_trials { runs.len() } else { 1 }];
        let (driver, used) = (Driver::new(cpu.level), LaneUse::default());
        Lanes { policy: &cpu.lanes, is_worthwhile, pacings, driver, used }
    }

    /// Whether any accounts of this variant may go in lanes.
    pub fn may_take(&self, variant: usize) -> bool {
        self.is_worthwhile[variant]
    }

    /// Whether [`Lanes::trade`] may be given these runs, which have one variant.
    pub fn suit(&self, planned: &Planned, runs: Range<usize>) -> bool {
        let variant = planned.plan.runs[runs.start].variant;
        let code = &planned.code[variant];
        let are_enough = code.variant.lanes.as_ref().is_some_and(|plan| runs.len() >= plan.cost.fewest_accounts());
        self.may_take(variant) && (self.policy.always || are_enough) && code.lanes().is_some()
    }

    /// Takes the accounts of the group that starts at `first_run` through some bars.
    ///
    /// # Safety
    /// As for [`Compiled::trade`], for each account. The group's runs suit lanes.
    #[allow(unsafe_code)]
    pub unsafe fn trade(
        &mut self,
        code: &Compiled,
        first_run: usize,
        accounts: &mut [Arguments],
        chunk: &Chunk,
        mut bars: Range<usize>,
    ) {
        let Some(plan) = &code.variant.lanes else { unreachable!("the runs suit lanes") };
        let pacing = first_run.min(self.pacings.len() - 1);
        while !bars.is_empty() {
            let (length, in_lanes) = self.pacings[pacing].next(bars.len());
            let stretch = bars.start..bars.start + length;
            bars.start = stretch.end;
            if !in_lanes {
                // SAFETY: as the caller has vouched.
                accounts.iter_mut().for_each(|arguments| unsafe { code.trade(arguments, chunk, stretch.clone()) });
                continue;
            }
            let live = accounts.iter().filter(|it| it.account.mode != AccountState::RUINED).count();
            // SAFETY: likewise.
            let traffic = unsafe { self.driver.trade(code, accounts, chunk, stretch) };
            self.pacings[pacing].learn(plan.cost.paid(length, traffic) || self.policy.always);
            let kind =
                if accounts.len() == LANES { &mut self.used.in_full_groups } else { &mut self.used.in_partial_groups };
            *kind += (live * length) as u64;
            self.used.events += traffic.events;
        }
    }
}

impl Drop for Lanes<'_> {
    fn drop(&mut self) {
        let mut total = self.policy.used.lock().unwrap_or_else(PoisonError::into_inner);
        total.in_full_groups += self.used.in_full_groups;
        total.in_partial_groups += self.used.in_partial_groups;
        total.events += self.used.events;
    }
}
