//! Trades a group of accounts side by side, over the stretches of time on which that pays.

mod masks;
mod pacing;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use fearless_simd::Level;
use stratc_compiler::emit::abi::{AccountState, CHUNK, Chunk};
use stratc_compiler::emit::lanes::LaneLoop;
use stratc_compiler::emit::lanes::abi::{LANES, LaneSet};

use self::pacing::Pacing;
use super::accounts::Leg;
use super::native::{Compiled, Seat};
use super::{Cpu, Planned};
use crate::Tile;

/// The bars, over all of a blueprint's accounts in a tile, from which lanes repay compiling their code.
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
    /// Those of them that went through the trade loop.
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
        let compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        let has_lanes = compiled.values().any(|code| code.blueprint.lane_loop.is_some());
        if has_lanes { (BARS_PER_TILE / bars.max(1)).max(SMALL_TILE) } else { usize::MAX }
    }

    pub fn lane_use(&self) -> LaneUse {
        *self.lanes.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What the groups of a tile need to use lanes.
pub(super) struct Lanes<'a> {
    policy: &'a Policy,
    level: Level,
    /// For each blueprint, whether it has a lane loop that is worth compiling.
    is_worthwhile: Vec<bool>,
    /// For each group, at its first run; or else one for all of them.
    pacings: Vec<Pacing>,
    masks: Vec<[LaneSet; CHUNK]>,
    used: LaneUse,
}

impl<'a> Lanes<'a> {
    pub fn new(tile: &Tile, planned: &Planned, cpu: &'a Cpu) -> Lanes<'a> {
        let (runs, bars) = (&planned.plan.runs, tile.periods.iter().map(|period| period.bars.len()).sum::<usize>());
        let mut work = vec![0; planned.code.len()];
        runs.iter().for_each(|run| work[run.blueprint] += bars);
        let repays = |work| cpu.lanes.always || work >= WORTH_COMPILING;
        let has_lane_loop = planned.code.iter().map(|code| code.blueprint.lane_loop.is_some());
        let is_worthwhile: Vec<bool> = has_lane_loop.zip(work).map(|(has, work)| has && repays(work)).collect();
        let has_own_trials = bars >= WORTH_OWN_TRIALS && is_worthwhile.contains(&true);
        let pacings = vec![Pacing::default(); if has_own_trials { runs.len() } else { 1 }];
        let (masks, used) = Default::default();
        Lanes { policy: &cpu.lanes, level: cpu.level, is_worthwhile, pacings, masks, used }
    }

    /// Whether [`Lanes::trade`] may be given these runs, which have one blueprint.
    pub fn suit(&self, planned: &Planned, runs: Range<usize>) -> bool {
        let runs = &planned.plan.runs[runs];
        let code = &planned.code[runs[0].blueprint];
        let Some(lane_loop) = code.blueprint.lane_loop.as_ref().filter(|_| self.is_worthwhile[runs[0].blueprint])
        else {
            return false;
        };
        (self.policy.always || runs.len() >= lane_loop.cost.fewest_accounts())
            && runs.iter().all(|run| lane_loop.admits(&planned.plan.slots[run.slots.clone()]))
            && code.has_lanes()
    }

    /// Takes the accounts of the group that starts at `first_run` through a leg.
    ///
    /// # Safety
    /// As for [`Compiled::trade`], for each seat. The group's runs suit lanes.
    #[allow(unsafe_code)]
    pub unsafe fn trade(&mut self, code: &Compiled, first_run: usize, seats: &mut [Seat], chunk: &Chunk, leg: &Leg) {
        let Some(lane_loop) = &code.blueprint.lane_loop else { unreachable!("the runs suit lanes") };
        let pacing = first_run.min(self.pacings.len() - 1);
        let (mut start, lanes_end) = (leg.bars.start, leg.bars.end - usize::from(leg.closes_out));
        while start < leg.bars.end {
            let (length, in_lanes) =
                if start < lanes_end { self.pacings[pacing].next(lanes_end - start) } else { (1, false) };
            let stretch = start..start + length;
            start = stretch.end;
            if in_lanes {
                // SAFETY: as the caller has vouched.
                let paid = unsafe { self.side_by_side(code, lane_loop, seats, chunk, stretch) };
                self.pacings[pacing].learn(paid || self.policy.always);
            } else {
                // SAFETY: likewise.
                seats.iter_mut().for_each(|seat| unsafe { code.trade(seat, chunk, stretch.clone()) });
            }
        }
    }

    /// Says whether that paid.
    ///
    /// # Safety
    /// As for [`Lanes::trade`].
    #[allow(unsafe_code)]
    unsafe fn side_by_side(
        &mut self,
        code: &Compiled,
        lane_loop: &LaneLoop,
        seats: &mut [Seat],
        chunk: &Chunk,
        bars: Range<usize>,
    ) -> bool {
        let live = seats.iter().filter(|seat| seat.account.resume != AccountState::RUINED).count();
        self.masks.resize(self.masks.len().max(lane_loop.masks.len()), [0; CHUNK]);
        for (&input, by_bar) in lane_loop.masks.iter().zip(&mut self.masks) {
            // SAFETY: the lane loop lists only inputs that are masks.
            let by_lane = seats.iter().map(|seat| unsafe { seat.mask(input) });
            masks::transpose(self.level, by_lane, bars.clone(), by_bar);
        }
        // SAFETY: the masks have just been made ready, and the caller has vouched for the rest.
        let traffic = unsafe { code.trade_in_lanes(seats, &self.masks, chunk, bars.clone()) };

        let kind = if seats.len() == LANES { &mut self.used.in_full_groups } else { &mut self.used.in_partial_groups };
        *kind += (live * bars.len()) as u64;
        self.used.events += traffic.events;
        lane_loop.cost.paid(live, bars.len(), traffic)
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
