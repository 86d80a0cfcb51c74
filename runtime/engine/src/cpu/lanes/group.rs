//! Takes one group through a stretch of bars, calling the lanes' two functions in turn.
#![allow(unsafe_code)]

use std::ops::Range;

use fearless_simd::Level;
use stratc_compiler::codegen::abi::{AccountState, CHUNK, Chunk, Group, LaneSet};
use stratc_compiler::compiled::Input;
use stratc_compiler::lanes::{LANES, LanePlan, Traffic};

use super::masks::transpose;
use crate::cpu::native::{Arguments, Compiled};

/// The memory that groups use in turn.
pub(super) struct Driver {
    level: Level,
    group: Option<Box<Group>>,
    masks: Vec<[LaneSet; CHUNK]>,
    /// Spare lanes push to the rings in these.
    spare_slots: Vec<u64>,
}

impl Driver {
    pub fn new(level: Level) -> Driver {
        Driver { level, group: None, masks: Vec::new(), spare_slots: Vec::new() }
    }

    /// # Safety
    /// As for [`Compiled::trade`], for each account, of which there is one for each lane at most. The chunk also has
    /// the lanes' tables.
    pub unsafe fn trade(
        &mut self,
        code: &Compiled,
        accounts: &mut [Arguments],
        chunk: &Chunk,
        bars: Range<usize>,
    ) -> Traffic {
        let (Some(plan), Some(functions)) = (&code.variant.lanes, code.lanes()) else {
            unreachable!("the runs suit lanes")
        };
        self.masks.resize(self.masks.len().max(plan.bits.len()), [0; CHUNK]);
        for (&bit, by_bar) in plan.bits.iter().zip(&mut self.masks) {
            let input = code.variant.input(Input::Mask(bit));
            // SAFETY: that input is a mask.
            transpose(self.level, accounts.iter().map(|it| unsafe { it.mask(input) }), bars.clone(), by_bar);
        }
        let (group, mut due) = self.prepare(plan, accounts, chunk, &bars);
        let modes = &code.variant.machine.modes;
        let is_slow: Vec<bool> = modes.iter().map(|mode| !mode.skips() || mode.wake.remembers()).collect();

        // The first bar is an event for every lane, which fills its rows. So is the last, which completes its account.
        let (mut bar, mut traffic) = (bars.start as u64, Traffic::default());
        while due != 0 {
            // SAFETY: the group has been made ready for this plan, and the caller has vouched for the rest.
            unsafe { (functions.events)(group, bar, due) };
            traffic.events += u64::from(due.count_ones());
            let (mut live, mut slow) = (group.restless, group.restless);
            for (&lanes, &is_slow) in group.in_mode.iter().zip(&is_slow) {
                live |= lanes;
                slow |= if is_slow { lanes } else { 0 };
            }
            if bar == group.last_bar || live == 0 {
                break;
            }
            // SAFETY: likewise.
            unsafe { (functions.quiet)(group, bar + 1) };
            traffic.unskippable += u64::from(slow.count_ones()) * (group.bar - bar);
            bar = group.bar;
            due = if bar == group.last_bar { live } else { group.due };
        }
        Traffic { detours: group.detours, ..traffic }
    }

    /// Also gives the lanes whose accounts are not ruined.
    fn prepare(
        &mut self,
        plan: &LanePlan,
        accounts: &mut [Arguments],
        chunk: &Chunk,
        bars: &Range<usize>,
    ) -> (&mut Group, u64) {
        // SAFETY: a group holds only numbers and raw pointers, for which zeros are valid.
        let group = &mut **self.group.get_or_insert_with(|| unsafe { Box::new_zeroed().assume_init() });
        for (offset, value) in Group::idle_rows(plan) {
            // SAFETY: each offset is that of a row of the group.
            unsafe { std::ptr::from_mut(group).byte_add(offset).cast::<[f64; LANES]>().write([value; LANES]) };
        }
        if accounts.len() < LANES {
            accounts[0].slots.as_ref().clone_into(&mut self.spare_slots);
        }
        group.slots.fill(self.spare_slots.as_mut_ptr());
        group.inputs.fill(accounts[0].inputs.as_ptr());
        group.next_bar.fill(bars.start as u64);
        group.in_mode.fill(0);
        (group.restless, group.detours, group.before) = (0, 0, Group::CARRIED[0] as u64);
        (group.masks, group.chunk, group.last_bar) = (self.masks.as_ptr(), chunk, bars.end as u64 - 1);
        let mut live = 0;
        for (lane, arguments) in accounts.iter_mut().enumerate() {
            live |= u64::from(arguments.account.mode != AccountState::RUINED) << lane;
            group.slots[lane] = arguments.slots.as_mut_ptr();
            group.inputs[lane] = arguments.inputs.as_ptr();
            group.accounts[lane] = arguments.lend_account();
        }
        (group, live)
    }
}
