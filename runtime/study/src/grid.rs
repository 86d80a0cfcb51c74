//! Validates a strategy's whole grid, on all the threads.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use stratc_data::error::{Error, Result};
use stratc_data::words::grouped;
use stratc_engine::valid::{Grid, Rows};

use crate::observer::Observer;
use crate::strategy::Strategy;
use crate::workers::Workers;

/// The limit on the points of a full sweep, before `require` thins them.
const MAX_POINTS: u64 = 1_000_000_000;
/// Bounds the memory of [`Rows`].
const MAX_BLOCKS: u64 = 1 << 18;
const MIN_BLOCK_POINTS: u64 = 256;
/// A grid of this many blocks is surveyed sooner than threads can share it.
const BLOCKS_PER_PIECE: u64 = 64;

/// Visits every point once, so that no sweep fails halfway on a bad one. There is at least one row.
pub fn survey(strategy: &Strategy, workers: &Workers, observer: &dyn Observer) -> Result<Rows> {
    let grid = Grid::new(strategy.program.clone());
    let points = u64::try_from(grid.points()).ok().filter(|&points| points <= MAX_POINTS);
    let points = points.ok_or_else(|| too_large(strategy, &grid))?;
    let block_points = points.div_ceil(MAX_BLOCKS).max(MIN_BLOCK_POINTS);

    // A piece takes the blocks that start in it.
    let visit = |piece: Range<u64>, stop: &AtomicBool| {
        let [start, end] = [piece.start, piece.end].map(|point| point.next_multiple_of(block_points).min(points));
        let rows = Rows::validate(&grid, start..end, block_points, stop);
        rows.map_err(|invalid| strategy.invalid(invalid))?.ok_or(Error::Interrupted)
    };
    let mut rows = Rows::empty(&grid, block_points);
    let piece = block_points * BLOCKS_PER_PIECE;
    if points <= piece {
        rows = visit(0..points, &AtomicBool::new(false))?;
    } else {
        let append = |later| {
            rows.append(later);
            Ok(())
        };
        workers.in_order(&workers.split(0..points, piece as usize), (observer, "checking the grid"), visit, append)?;
    }

    if let (0, Some(&requirement)) = (rows.count(), strategy.program.requirements.first()) {
        let span = strategy.program.node(requirement).span;
        let hint = "widen the params' values, or loosen the condition";
        return Err(strategy.refuse(&[], span, "no combination of the grid meets `require`", hint));
    }
    Ok(rows)
}

fn too_large(strategy: &Strategy, grid: &Grid) -> Error {
    let params = strategy.program.params.iter().filter(|param| param.values.len() > 1);
    let sizes: Vec<_> = params.map(|param| format!("{} of `{}`", grouped(param.values.len()), param.name)).collect();
    Error::Input(format!(
        "the grid of {} has {}{} combinations, and a full sweep takes {} at most\nhint: give fewer values than {}, or add `--search tpe --budget 10000` to `sweep`",
        strategy.source.name,
        if grid.points() == u128::MAX { "over " } else { "" },
        grouped(grid.points()),
        grouped(MAX_POINTS),
        sizes.join(" x "),
    ))
}
