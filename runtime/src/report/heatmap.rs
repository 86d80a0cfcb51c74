//! How a grid's rows do over each param and each pair of params, gathered as they stream by in bounded memory.

use serde_json::{Value, json};
use stratc_compiler::arithmetic::NA;
use stratc_compiler::ir::{Param, Program};

use super::page::rounded;
use crate::objective::Objective;
use crate::study::Study;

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
    axes: Vec<Axis>,
    axes_left_out: usize,
    params: usize,
    metrics: Vec<&'static str>,
    lowest_first: bool,
    maps: Vec<Map>,
    /// Where the row in hand is on each axis.
    places: Vec<usize>,
    rows: u64,
}

/// A param with more than one value.
#[derive(Clone, Debug)]
struct Axis {
    param: usize,
    /// Rising.
    values: Vec<f64>,
}

#[derive(Clone, Debug)]
struct Map {
    across: Side,
    up: Option<Side>,
    /// `across` varies fastest.
    cells: Vec<Cell>,
}

/// An axis, with `span` neighbouring values to a bin.
#[derive(Clone, Copy, Debug)]
struct Side {
    axis: usize,
    span: usize,
    bins: usize,
}

#[derive(Clone, Debug, Default)]
struct Cell {
    ranked: u64,
    /// Of the merits that are defined.
    defined: u64,
    sum: f64,
    best_merit: f64,
    /// The best row's value on each axis, and then its metrics.
    best: Vec<f64>,
}

impl Heatmap {
    /// For rows that hold the params and then the objective's metrics. `None` if no param varies, or if the study wants none.
    pub(crate) fn for_study(study: &Study, program: &Program, objective: &Objective) -> Option<Heatmap> {
        if study.report.report.is_none() && !study.report.keep_heatmap {
            return None;
        }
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
    pub(crate) fn add(&mut self, rows: &[f64], objective: &Objective) {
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

    /// A cell is `null`, or its count, average score and best score, and then its best row.
    pub(super) fn to_json(&self, program: &Program, winner: Option<&[f64]>) -> Value {
        let sign = if self.lowest_first { -1.0 } else { 1.0 };
        let param = |axis: &Axis| &program.params[axis.param];
        let cell = |cell: &Cell| {
            let (values, metrics) = cell.best.split_at_checked(self.axes.len())?;
            let mean = if cell.defined == 0 { NA } else { cell.sum / cell.defined as f64 };
            let mut json = vec![cell.ranked.into(), rounded(sign * mean, 5), rounded(sign * cell.best_merit, 5)];
            json.extend(self.axes.iter().zip(values).map(|(axis, &value)| param(axis).label(value).into()));
            json.extend(metrics.iter().map(|&it| rounded(it, if it.fract() == 0.0 { 9 } else { 5 })));
            Some(json)
        };
        let side = |side: Side| {
            let axis = &self.axes[side.axis];
            let label = |run: &[f64]| match run {
                [first, .., last] => format!("{}..{}", param(axis).label(*first), param(axis).label(*last)),
                _ => param(axis).label(run[0]),
            };
            let labels: Vec<_> = axis.values.chunks(side.span).map(label).collect();
            let winner = winner.map(|row| axis.place(row) / side.span);
            json!({ "axis": side.axis, "span": side.span, "labels": labels, "winner": winner })
        };
        let map = |map: &Map| {
            let cells: Vec<_> = map.cells.iter().map(cell).collect();
            json!({ "across": side(map.across), "up": map.up.map(side), "cells": cells })
        };
        json!({
            "axes": self.axes.iter().map(|axis| &param(axis).name).collect::<Vec<_>>(),
            "axes_left_out": self.axes_left_out,
            "metrics": self.metrics,
            "rows": self.rows,
            "maps": self.maps.iter().map(map).collect::<Vec<_>>(),
        })
    }
}

impl Axis {
    fn place(&self, row: &[f64]) -> usize {
        self.values.partition_point(|&value| value < row[self.param])
    }
}
