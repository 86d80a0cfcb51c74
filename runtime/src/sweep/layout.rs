//! What a sweep's rows hold, and how they are ranked.

use serde_json::Value;

use super::recorder::Standing;
use crate::error::Result;
use crate::metrics::{Metric, include};
use crate::objective::{Leaders, Objective};
use crate::output::{Column, Kind, record};
use crate::study::{Check, Places, SweepOptions};

const DEFAULT_TOP: usize = 20;
/// What a terminal shows unless it is told.
const MAIN_METRICS: [Metric; 7] = {
    use Metric::*;
    [Trades, PnlPct, ReturnPct, MaxDrawdownPct, Sharpe, WinRatePct, ProfitFactor]
};

/// A row is the params, the metrics asked for, and then those that only the objective reads.
pub(super) struct Layout {
    pub objective: Objective,
    pub columns: Vec<Column>,
    pub params: usize,
    asked: usize,
    shown: Vec<Metric>,
    top: usize,
    /// How many leaders are needed, to show or to check.
    pub keep: usize,
}

/// The best rows of a sweep.
#[derive(Clone, Debug)]
pub struct Ranking {
    pub rank: String,
    pub lowest_first: bool,
    pub filter: Option<String>,
    /// How many rows met the filter.
    pub ranked: u64,
    /// The params, and then the metrics.
    pub columns: Vec<Column>,
    /// How many of the columns are params.
    pub params: usize,
    /// The columns for a narrow table.
    pub main_columns: Vec<usize>,
    /// Best first.
    pub rows: Vec<Vec<f64>>,
    /// The value of `rank` on each row.
    pub scores: Vec<f64>,
}

impl Layout {
    pub fn new(params: Vec<Column>, options: &SweepOptions, places: &Places) -> Result<Layout> {
        let asked = options.metrics.as_ref().map_or(Metric::DEFAULT, |choice| &choice.0);
        let objective = Objective::of_study(&params, options, places)?;
        let mut shown = if options.metrics.is_some() { asked.to_vec() } else { MAIN_METRICS.to_vec() };
        include(&mut shown, objective.read.iter().copied());
        let top = options.top.unwrap_or(DEFAULT_TOP);
        let keep = if let Some(Check::Best(checked)) = options.check { top.max(checked) } else { top.max(1) };
        let columns = params.iter().cloned().chain(objective.metrics.iter().map(|metric| metric.column())).collect();
        Ok(Layout { objective, columns, params: params.len(), asked: asked.len(), shown, top, keep })
    }

    pub fn metrics(&self) -> &[Metric] {
        &self.objective.metrics
    }

    /// The columns that go to the output.
    pub fn written(&self) -> &[Column] {
        &self.columns[..self.params + self.asked]
    }

    pub fn standing(&self) -> Standing {
        Standing { done: 0, ranked: 0, trades: 0, leaders: Leaders::new(self.keep) }
    }

    pub fn ranking(&self, standing: &mut Standing) -> Ranking {
        let Objective { rank, lowest_first, filter, metrics, .. } = &self.objective;
        let rows: Vec<_> = standing.leaders.best().iter().take(self.top).map(|it| it.row().to_vec()).collect();
        let any_ruined = |column: usize| rows.iter().any(|row| row[column] == 1.0);
        let is_main = |&column: &usize| {
            let metric = column.checked_sub(self.params).map(|index| metrics[index]);
            metric.is_none_or(|it| self.shown.contains(&it) || it == Metric::Ruined && any_ruined(column))
        };
        Ranking {
            rank: rank.clone(),
            lowest_first: *lowest_first,
            filter: filter.clone(),
            ranked: standing.ranked,
            columns: self.columns.clone(),
            params: self.params,
            main_columns: (0..self.columns.len()).filter(is_main).collect(),
            scores: rows.iter().map(|row| self.objective.value(row)).collect(),
            rows,
        }
    }
}

impl Ranking {
    pub(super) fn add_to(&self, json: &mut Value) {
        let (params, metrics) = self.columns.split_at(self.params);
        let row = |(row, &score): (&Vec<f64>, &f64)| {
            serde_json::json!({
                "params": record(params, row),
                "metrics": record(metrics, &row[self.params..]),
                "score": Column::new("score", Kind::Number).json(score),
            })
        };
        json["rank"] = self.rank.clone().into();
        json["lowest_first"] = self.lowest_first.into();
        json["where"] = self.filter.clone().into();
        json["ranked"] = self.ranked.into();
        json["top"] = self.rows.iter().zip(&self.scores).map(row).collect();
    }
}
