//! The accounts that share the lanes.

use std::mem::offset_of;

use super::account::AccountState;
use super::chunk::{CHUNK, Chunk};
use crate::lanes::{LANES, LanePlan, MAX_ROWS, THRESHOLDS};

/// A bit for each lane.
pub type LaneSet = u16;

/// A word for each lane.
type Row = [f64; LANES];
pub const ROW: usize = size_of::<Row>();

/// A spare lane is in no set. It has slots of its own, and the inputs of any other.
#[repr(C, align(64))]
pub struct Group {
    pub rows: [Row; MAX_ROWS],
    /// The carried variables as of two closes in a row.
    pub carried: [[Row; MAX_ROWS]; 2],
    pub thresholds: [Row; THRESHOLDS.len()],
    pub accounts: [*mut AccountState; LANES],
    pub slots: [*mut u64; LANES],
    pub inputs: [*const *const u8; LANES],
    /// The first bar that each account has not taken. Bars are counted from the chunk's first.
    pub next_bar: [u64; LANES],
    /// The lanes that are in each mode, but for the restless, which are due on every bar.
    pub in_mode: [u64; MAX_ROWS],
    pub restless: u64,
    /// For each of [`LanePlan::bits`] and each bar, the lanes in which it is set.
    pub masks: *const [LaneSet; CHUNK],
    pub chunk: *const Chunk,
    pub last_bar: u64,
    /// Where a [`QuietFn`] stopped, the lanes that are due there, and the offset of the carried rows before that bar.
    pub bar: u64,
    pub due: u64,
    pub before: u64,
    /// See [`crate::lanes::Traffic::detours`].
    pub detours: u64,
}

impl Group {
    pub const CARRIED: [usize; 2] = [offset_of!(Group, carried), offset_of!(Group, carried) + MAX_ROWS * ROW];

    pub(crate) fn mode_offset(mode: usize) -> usize {
        offset_of!(Group, in_mode) + 8 * mode
    }

    /// The offset of each row in use, and what a lane with no account holds in it.
    pub fn idle_rows(plan: &LanePlan) -> impl Iterator<Item = (usize, f64)> {
        let lists = [(offset_of!(Group, rows), plan.rows.len())]
            .into_iter()
            .chain(Group::CARRIED.map(|it| (it, plan.carried.len())));
        let numbers = lists.flat_map(|(start, count)| (0..count).map(move |index| (start + index * ROW, 1.0)));
        let never = |(index, (_, direction)): (usize, (_, crate::expr::Direction))| {
            (offset_of!(Group, thresholds) + index * ROW, direction.sign() * f64::INFINITY)
        };
        numbers.chain(THRESHOLDS.into_iter().enumerate().map(never))
    }
}

/// Takes the group and a bar, and passes bars until some lane is due or [`Group::last_bar`] has come.
pub type QuietFn = unsafe extern "C" fn(*mut Group, u64);

/// Takes the group, a bar, and the lanes that are due on it, of which there is at least one.
pub type EventsFn = unsafe extern "C" fn(*mut Group, u64, u64);
