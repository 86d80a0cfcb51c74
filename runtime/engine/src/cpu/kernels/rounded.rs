//! Values quantised to 16 bits, with a zone map: most blocks of bars compare by their extremes alone, and the rest in a
//! few instructions.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8, i8x16, i16x16, i16x32, i64x8, u8x16, u8x32};
use stratc_compiler::codegen::abi::CHUNK;

use super::ROUNDER;
use super::bounds::Bounds;
use super::words::{Words, bits};

/// A block has as many bars as a value has bits, so that comparing two blocks' extremes gives the bits of all their
/// bars.
pub const BLOCK: usize = 16;

/// Where more of a group's blocks overlap, it is cheaper to compare them all than to pick them out.
const MAX_PICKED: u32 = 24;

/// A chunk of a series. What lies past its end means nothing.
#[derive(Clone, Default)]
pub struct Rounded(Vec<Group>);

/// Aligns its contents, so that no load from it crosses a cache line.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Group {
    lows: [i16; 64],
    highs: [i16; 64],
    blocks: [[i16; BLOCK]; 64],
}

/// A value `x` is rounded to the nearest integer to `x * per_unit - origin`.
#[derive(Clone, Copy, Default)]
pub struct Scale {
    per_unit: f64,
    origin: f64,
}

impl Scale {
    pub fn new(middle: f64, step: f64) -> Scale {
        Scale { per_unit: 1.0 / step, origin: (middle / step).round() }
    }

    /// Whether nothing overflows or underflows on it, and its steps are wider than a value's own rounding.
    pub fn is_sound(self) -> bool {
        (1e-200..1e200).contains(&self.per_unit) && self.origin.abs() < 1e14
    }

    /// Returns the lowest and the highest value that need no clamping.
    #[inline(always)]
    fn limits(self) -> [f64; 2] {
        let steps = f64::from(i16::MAX - 1);
        [(self.origin - steps) / self.per_unit, (self.origin + steps) / self.per_unit]
    }
}

/// Rounds values that lie within `bounds`, and pads the result. Returns the least distance from any value to where it
/// would round the other way. What `na` gives means nothing.
pub fn round(level: Level, values: &[f64], bounds: Bounds, scale: Scale, out: &mut Rounded) -> f64 {
    out.0.resize(values.len().div_ceil(64 * BLOCK), Group { lows: [0; 64], highs: [0; 64], blocks: [[0; BLOCK]; 64] });
    let [low, high] = scale.limits();
    let furthest = dispatch!(level, simd => if low <= bounds.low && bounds.high <= high && !bounds.has_na() {
        round_groups::<_, false>(simd, values, scale, &mut out.0)
    } else {
        round_groups::<_, true>(simd, values, scale, &mut out.0)
    });
    // The rounding of a distance under a half is far below this.
    (0.5 - furthest - 1e-10) / scale.per_unit
}

/// Returns the most that rounding moved a value, in steps. `STRAYS` allows for values off the scale, and for `na`.
#[inline(always)]
fn round_groups<S: Simd, const STRAYS: bool>(simd: S, values: &[f64], scale: Scale, out: &mut [Group]) -> f64 {
    let mut furthest = f64x8::splat(simd, 0.0);
    let (blocks, rest) = values.as_chunks::<BLOCK>();
    for (group, blocks) in out.iter_mut().zip(blocks.chunks(64)) {
        for (index, values) in blocks.iter().enumerate() {
            round_block::<S, STRAYS>(values, scale, group, index % 64, &mut furthest);
        }
    }
    if let Some(&last) = rest.last() {
        let mut padded = [last; BLOCK];
        padded[..rest.len()].copy_from_slice(rest);
        round_block::<S, STRAYS>(&padded, scale, &mut out[blocks.len() / 64], blocks.len() % 64, &mut furthest);
    }
    furthest.reduce_max()
}

#[inline(always)]
fn round_block<S: Simd, const STRAYS: bool>(
    values: &[f64; BLOCK],
    scale: Scale,
    group: &mut Group,
    index: usize,
    furthest: &mut f64x8<S>,
) {
    let simd = furthest.simd;
    let offset = ROUNDER - scale.origin;
    let [low, high] = scale.limits();
    let mut steps = [i64x8::splat(simd, 0); 2];
    for half in 0..2 {
        let x = f64x8::from_slice(simd, &values[8 * half..][..8]);
        let x = if STRAYS { x.min(high).max(low) } else { x };
        let rounded = x.mul_add(scale.per_unit, offset);
        let moved = x.mul_sub(scale.per_unit, rounded - offset).abs();
        *furthest = if STRAYS { moved.simd_gt(*furthest).select(moved, *furthest) } else { moved.max(*furthest) };
        steps[half] = rounded.bitcast();
    }
    let (first, second) = steps[0].narrow(steps[1]).split();
    let block = first.saturating_narrow(second);
    block.store_slice(&mut group.blocks[index]);
    (group.lows[index], group.highs[index]) = (block.reduce_min(), block.reduce_max());
}

/// Finds the bars on which `a` is below `b` by the rounded values. For a block in which some are equal, `resolve` gets
/// its number and their bits, and returns those that are below.
pub fn compare(level: Level, [a, b]: [&Rounded; 2], below: &mut Words, mut resolve: impl FnMut(usize, u16) -> u16) {
    let below: &mut [[i16; 64]; CHUNK / BLOCK / 64] = bytemuck::cast_mut(below);
    dispatch!(level, simd => for (number, (below, (a, b))) in below.iter_mut().zip(a.0.iter().zip(&b.0)).enumerate() {
        for block in bits(compare_group(simd, a, b, below)) {
            let alike = steps_apart(simd, a, b, block).simd_eq(0).to_bitmask() as u16;
            if alike != 0 {
                below[block] |= resolve(64 * number + block, alike) as i16;
            }
        }
    });
}

/// Returns a bit for each block that may hold equal values.
#[inline(always)]
fn compare_group<S: Simd>(simd: S, a: &Group, b: &Group, below: &mut [i16; 64]) -> u64 {
    let mut apart = [i16x32::splat(simd, 0); 2];
    for (half, apart) in apart.iter_mut().enumerate() {
        let blocks = 32 * half..32 * (half + 1);
        let is_below = i16x32::from_slice(simd, &a.highs[blocks.clone()])
            .simd_lt(i16x32::from_slice(simd, &b.lows[blocks.clone()]));
        let is_above = i16x32::from_slice(simd, &a.lows[blocks.clone()])
            .simd_gt(i16x32::from_slice(simd, &b.highs[blocks.clone()]));
        is_below.to_vector().store_slice(&mut below[blocks]);
        *apart = (is_below | is_above).to_vector();
    }
    let overlapping = !apart[0].saturating_narrow(apart[1]).simd_lt(0).to_bitmask();
    if overlapping.count_ones() > MAX_PICKED {
        return compare_throughout(simd, a, b, below) & overlapping;
    }
    let mut least = u8x16::splat(simd, u8::MAX);
    for block in bits(overlapping) {
        let steps = steps_apart(simd, a, b, block);
        (below[block], least) = (steps.simd_lt(0).to_bitmask() as i16, least.min(steps.bitcast::<u8x16<S>>()));
    }
    if least.simd_eq(0).any_true() { overlapping } else { 0 }
}

/// Returns every bit if any values are equal, and otherwise none.
#[inline(always)]
fn compare_throughout<S: Simd>(simd: S, a: &Group, b: &Group, below: &mut [i16; 64]) -> u64 {
    let mut least = u8x32::splat(simd, u8::MAX);
    let below = below.as_chunks_mut::<2>().0;
    for (below, (a, b)) in below.iter_mut().zip(a.blocks.as_chunks::<2>().0.iter().zip(b.blocks.as_chunks::<2>().0)) {
        let steps =
            i16x32::from_slice(simd, a.as_flattened()).saturating_sub(i16x32::from_slice(simd, b.as_flattened()));
        let (first, second) = steps.split();
        let steps = first.saturating_narrow(second);
        (*below, least) =
            (bytemuck::cast(steps.simd_lt(0).to_bitmask() as u32), least.min(steps.bitcast::<u8x32<S>>()));
    }
    if least.simd_eq(0).any_true() { u64::MAX } else { 0 }
}

/// Returns `a - b` on a block, clamped to 8 bits.
#[inline(always)]
fn steps_apart<S: Simd>(simd: S, a: &Group, b: &Group, block: usize) -> i8x16<S> {
    let steps = i16x16::from_slice(simd, &a.blocks[block]).saturating_sub(i16x16::from_slice(simd, &b.blocks[block]));
    let (first, second) = steps.split();
    first.saturating_narrow(second)
}
