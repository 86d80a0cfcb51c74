//! Tells when a tile has so many variants, on so few bars, that compiling them would not pay. No result depends on it.
//!
//! Times are in nanoseconds on one core. Only their ratios matter, which differ little between machines.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use stratc_compiler::ir::{Op, Program, Stage};
use stratc_compiler::specialize::{Scalars, Variant};

use crate::Tile;

/// Fewer variants compile in no time worth saving, and a check of compiled code is worth more than one of none.
const MIN_VARIANTS: usize = 16;

/// Preparing a variant: for itself, for each node, and for each memory.
const VARIANT: [f64; 3] = [150e3, 5e3, 200e3];
/// Compiling a trade loop that no other variant has.
const TRADE_LOOP: f64 = 3e6;

/// What a bar costs the interpreter: for its account, for each node, and for each value in a window.
const BAR: f64 = 30.0;
const NODE: f64 = 4.0;
const TERM: f64 = 0.8;

pub(super) fn is_quicker_interpreted(program: &Arc<Program>, tile: &Tile) -> bool {
    let [first, .., last] = tile.combinations else { return false };
    let mut scalars = Scalars::new(program, first.values_for(program));
    if scalars.variant_key(program).len() < MIN_VARIANTS.ilog2() as usize {
        return false;
    }
    let (mut variants, mut trade_loops) = (FxHashSet::default(), FxHashSet::default());
    for combination in tile.combinations {
        scalars.assign(program, combination.values_for(program));
        variants.insert(scalars.variant_key(program));
        trade_loops.insert(scalars.decisions(program, Stage::Account));
    }
    let samples = [first, &tile.combinations[tile.combinations.len() / 2], last];
    let costs = samples.map(|it| costs(program, &Scalars::new(program, it.values_for(program))));
    let [per_variant, per_bar] = [0, 1].map(|which| costs.iter().map(|it| it[which]).sum::<f64>() / costs.len() as f64);
    let bars = tile.periods.iter().map(|period| period.bars.end).sum::<usize>() * tile.combinations.len();
    let compiling = per_variant * variants.len() as f64 + TRADE_LOOP * trade_loops.len() as f64;
    variants.len() >= MIN_VARIANTS && bars as f64 * per_bar < compiling
}

/// Of preparing a combination's variant, and of interpreting one bar of it.
fn costs(program: &Program, scalars: &Scalars) -> [f64; 2] {
    let variant = Variant::new(program, scalars, &[]);
    let ops = || variant.live.iter().map(|&id| variant.program.node(id).op);
    let (nodes, memories) = (variant.live.len() as f64, ops().filter(|op| matches!(op, Op::Memory(_))).count() as f64);
    let terms = ops().map(|op| if let Op::Window { length, .. } = op { scalars.get(length) } else { 0.0 });
    [VARIANT[0] + VARIANT[1] * nodes + VARIANT[2] * memories, BAR + NODE * nodes + TERM * terms.sum::<f64>()]
}
