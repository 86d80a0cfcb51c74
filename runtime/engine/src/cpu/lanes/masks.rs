//! Turns a mask of bars for each lane into a set of lanes for each bar.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u16x16};
use stratc_compiler::codegen::abi::{CHUNK, LaneSet, Mask};
use stratc_compiler::lanes::LANES;

/// Sets `by_bar` for `bars` at least.
pub(super) fn transpose<'a>(
    level: Level,
    by_lane: impl Iterator<Item = &'a Mask>,
    bars: Range<usize>,
    by_bar: &mut [LaneSet; CHUNK],
) {
    // Neighbours in a grid mostly share their masks.
    let mut distinct = Vec::<(&Mask, LaneSet)>::with_capacity(LANES);
    for (lane, mask) in by_lane.enumerate() {
        match distinct.iter_mut().find(|(known, _)| std::ptr::eq(*known, mask)) {
            Some((_, lanes)) => *lanes |= 1 << lane,
            None => distinct.push((mask, 1 << lane)),
        }
    }
    dispatch!(level, simd => {
        let (none, places) = (u16x16::splat(simd, 0), u16x16::from_fn(simd, |place| 1 << place));
        for word in bars.start / 64..bars.end.div_ceil(64) {
            let mut quarters = [none; 4];
            for &(mask, lanes) in &distinct {
                for (index, quarter) in quarters.iter_mut().enumerate() {
                    let is_set = (places & (mask.words[word] >> (16 * index)) as u16).simd_eq(places);
                    *quarter |= is_set.select(u16x16::splat(simd, lanes), none);
                }
            }
            for (quarter, out) in quarters.iter().zip(by_bar[64 * word..][..64].chunks_exact_mut(16)) {
                quarter.store_slice(out);
            }
        }
    });
}
