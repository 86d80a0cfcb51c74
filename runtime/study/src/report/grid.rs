//! What a sweep adds to a report: its best rows, its heatmap and its symbols.

use serde_json::{Value, json};
use stratc_data::output::{Column, Kind, record};

use super::heatmap;
use super::page::{clipped, figures, table};
use crate::sweep::Sweep;
use crate::symbols::Symbol;

/// Bounds the table of the best rows.
const MAX_CELLS: usize = 20_000;
const MAX_SYMBOLS: usize = 500;

pub(super) fn grid(sweep: &Sweep) -> Value {
    let ranking = &sweep.ranking;
    let program = &sweep.job.strategy.program;
    let mut columns: Vec<_> = ranking.main_columns.iter().map(|&at| ranking.columns[at].clone()).collect();
    if columns.iter().all(|column| column.name != ranking.rank) {
        columns.push(Column::new("score", Kind::Number));
    }
    let row = |(row, &score): (&Vec<f64>, &f64)| {
        ranking.main_columns.iter().map(|&at| row[at]).chain([score]).collect::<Vec<_>>()
    };
    let rows = ranking.rows.iter().zip(&ranking.scores).map(row).take(MAX_CELLS / columns.len());
    json!({
        "combinations": sweep.done,
        "partial": sweep.partial,
        "search": sweep.search.map(|search| search.to_json()),
        "across": ranking.across.map(|across| across.name()),
        "ranked": ranking.ranked,
        "is_undefined": ranking.is_undefined(),
        "rank": clipped(&ranking.rank),
        "lowest_first": ranking.lowest_first,
        "where": ranking.filter.as_deref().map(clipped),
        "top": table(&columns, ranking.params, rows),
        "heatmap": sweep.heatmap.as_ref().map(|it| heatmap::to_json(it, program, ranking.winner.as_deref())),
    })
}

/// Each symbol's bars, and the winner's metrics on them. `None` unless there is a set of symbols.
pub(super) fn symbols(Sweep { ranking, symbols, .. }: &Sweep) -> Option<Value> {
    let columns = ranking.symbol_columns();
    let winner = ranking.winner.as_ref();
    let symbol = |(at, symbol): (usize, &Symbol)| {
        let from_the_end = (symbols.len() - at) * columns.len();
        json!({
            "name": symbol.name,
            "bars": symbol.extent.bars,
            "fingerprint": format!("{:032x}", symbol.fingerprint),
            "held_return": symbol.buy_and_hold.as_ref().map(|row| record(&columns, row)["return_pct"].take()),
            "metrics": winner.map(|row| figures(&columns, &row[row.len() - from_the_end..])),
        })
    };
    let rows: Vec<_> = symbols.iter().enumerate().take(MAX_SYMBOLS).map(symbol).collect();
    let overall = winner.map(|row| figures(&ranking.columns[ranking.params..], &row[ranking.params..]));
    (!rows.is_empty()).then(|| json!({ "count": symbols.len(), "rows": rows, "overall": overall }))
}
