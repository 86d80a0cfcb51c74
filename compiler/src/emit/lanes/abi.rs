//! The memory that a lane loop shares with the runtime.

use std::mem::MaybeUninit;

use crate::emit::abi::{AccountState, CHUNK, Chunk, TradeFn};

/// Enough accounts that no chain of arithmetic is waited for, and that the work of a bar itself is spread thin.
pub const LANES: usize = LaneSet::BITS as usize;

/// A bit for each lane.
pub type LaneSet = u16;

/// One word for each lane.
pub type LaneRow = [u64; LANES];

pub(super) const MOST_ROWS: usize = 256;

/// Accounts of one blueprint, each with the arguments of its trade loop. A spare lane holds a ruined account, and the
/// slots and inputs of any other.
#[repr(C, align(64))]
pub struct Group {
    /// The loop's own. It sets them before it reads them.
    pub rows: MaybeUninit<[LaneRow; MOST_ROWS]>,
    pub accounts: [*mut AccountState; LANES],
    pub slots: [*mut u64; LANES],
    pub inputs: [*const *const u8; LANES],
    /// For each of [`super::LaneLoop::masks`] and each bar, the lanes whose bit is set.
    pub masks: *const [LaneSet; CHUNK],
    pub trade: TradeFn,
    pub chunk: *const Chunk,
    /// The end of the bars to trade.
    pub to: u64,
    pub traffic: Traffic,
}

/// What a call of a lane loop met.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Traffic {
    /// The bars that an account took through the trade loop.
    pub events: u64,
    /// The instructions, roughly, of the other work that not every bar needs.
    pub detours: u64,
    /// The bars on which an account held a position. They are counted only if the trade loop skips the others.
    pub held: u64,
}

/// Takes the group and the first bar to trade. The bars are counted from the chunk's first, there is at least one, and
/// no period closes out on them.
pub type LaneFn = unsafe extern "C" fn(*mut Group, u64);
