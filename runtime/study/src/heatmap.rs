//! How a grid's rows do over each param and each pair of params, gathered as they stream by in bounded memory.

use stratc_compiler::ir::{Param, Program};

use crate::objective::Objective;
use crate::options::Study;

/// Every row is counted once for each pair.
const MAX_AXES: usize = 12;
/// Bounds the numbers in all the cells together. A param's value is written in full, and counts as two.
const MAX_NUMBERS: usize = 200_000;
const MAX_SIDE: usize = 128;
const LEAST_SIDE: usize = 12;
/// For a param on its own.
const MAX_BARS: usize = 500;

#[derive(Clone, Debug)]
pub struct Heatmap {
    pub axes: Vec<Axis>,
    pub axes_left_out: usize,
    params: usize,
    pub metrics: Vec<&'static str>,
    pub lowest_first: bool,
    pub maps: Vec<Map>,
    /// Where the row in hand is on each axis.
    places: Vec<usize>,
    pub rows: u64,
}

/// A param with more than one value.
#[derive(Clone, Debug)]
pub struct Axis {
    pub param: usize,
    /// Rising.
    pub values: Vec<f64>,
}

#[derive(Clone, Debug)]
pub struct Map {
    pub across: Side,
    pub up: Option<Side>,
    /// `across` varies fastest.
    pub cells: Vec<Cell>,
}

/// An axis, with `span` neighbouring values to a bin.
#[derive(Clone, Copy, Debug)]
pub struct Side {
    pub axis: usize,
    pub span: usize,
    bins: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub ranked: u64,
    /// Of the merits that are defined.
    pub defined: u64,
    pub sum: f64,
    pub best_merit: f64,
    /// The best row's value on each axis, and then its metrics.
    pub best: Vec<f64>,
}

impl Heatmap {
    /// For rows that hold the params and then the objective's metrics. `None` if no param varies, or if the study
    /// asks for no report.
    pub fn for_study(study: &Study, program: &Program, objective: &Objective) -> Option<Heatmap> {
        study.report.report.as_ref()?;
        let axis = |(param, it): (usize, &Param)| {
            let mut values = it.values.clone();
            values.sort_by(f64::total_cmp);
            values.dedup();
            (values.len() > 1).then_some(Axis { param, values })
        };
        let mut varying = program.params.iter().enumerate().filter_map(axis);
        let axes: Vec<_> = varying.by_ref().take(MAX_AXES).collect();
        let side = |axis: usize, most: usize| {
            let span = axes[axis].values.len().div_ceil(most);
            Side { axis, span, bins: axes[axis].values.len().div_ceil(span) }
        };
        let shapes = |most: usize| {
            let singles = (0..axes.len()).map(move |axis| (side(axis, most * MAX_BARS / MAX_SIDE), None));
            let pairs = (0..axes.len()).flat_map(|up| (0..up).map(move |across| (across, up)));
            singles.chain(pairs.map(move |(across, up)| (side(across, most), Some(side(up, most)))))
        };
        let size = |(across, up): (Side, Option<Side>)| across.bins * up.map_or(1, |up| up.bins);
        let room = MAX_NUMBERS / (2 * axes.len() + objective.metrics.len() + 3);
        // With more cells than a search has rows, its map would be mostly gaps.
        let finest =
            study.sweep.scope.budget.map_or(MAX_SIDE, |rows| (rows.isqrt() as usize).clamp(LEAST_SIDE, MAX_SIDE));
        let most = (2..=finest).rfind(|&most| shapes(most).map(size).sum::<usize>() <= room).unwrap_or(2);
        let map = |(across, up)| Map { across, up, cells: vec![Cell::default(); size((across, up))] };
        let maps: Vec<_> = shapes(most).map(map).collect();
        (!maps.is_empty()).then(|| Heatmap {
            axes,
            axes_left_out: varying.count(),
            params: program.params.len(),
            metrics: objective.metrics.iter().map(|metric| metric.name()).collect(),
            lowest_first: objective.lowest_first,
            maps,
            places: Vec::new(),
            rows: 0,
        })
    }

    /// Any number of rows, one after another.
    pub fn add(&mut self, rows: &[f64], objective: &Objective) {
        rows.chunks(objective.width()).for_each(|row| self.count(row, objective.merit(row)));
    }

    fn count(&mut self, row: &[f64], merit: Option<f64>) {
        self.rows += 1;
        let Some(merit) = merit else { return };
        self.places.clear();
        self.places.extend(self.axes.iter().map(|axis| axis.place(row)));
        for Map { across, up, cells } in &mut self.maps {
            let bin = |side: Side| self.places[side.axis] / side.span;
            let cell = &mut cells[up.map_or(0, bin) * across.bins + bin(*across)];
            if cell.ranked == 0 || merit > cell.best_merit || cell.best_merit.is_nan() && !merit.is_nan() {
                cell.best_merit = merit;
                cell.best.clear();
                cell.best.extend(self.axes.iter().map(|axis| row[axis.param]));
                cell.best.extend_from_slice(&row[self.params..][..self.metrics.len()]);
            }
            cell.ranked += 1;
            if !merit.is_nan() {
                cell.defined += 1;
                cell.sum += merit;
            }
        }
    }
}

impl Axis {
    pub fn place(&self, row: &[f64]) -> usize {
        self.values.partition_point(|&value| value < row[self.param])
    }
}
