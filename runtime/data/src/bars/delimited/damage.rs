//! Rows that can be read, but whose prices show that a part of them is lost.

use super::super::rows::Table;
use crate::error::Result;

/// A price that leaps by more than this factor at a short row is likelier another field, or a part of one.
const MAX_LEAP: f64 = 1.5;

/// A file that stops in the middle of its last number has as many fields as a whole one.
pub fn check_last_price(table: &Table) -> Result<()> {
    match table.bars.close[..] {
        [.., before, last] if last > 0.0 && last * 5.0 < before => {
            let cause =
                format!("the last row seems cut short: it has no line end, and its close is {last} after {before}");
            Err(table
                .origin
                .place(table.bars.len() - 1)
                .error(cause, "delete the row or, if it is right, end the line"))
        }
        _ => Ok(()),
    }
}

/// A row that has lost a field in its middle, or the end of its close, looks like one that leaves out its volume.
/// `short` has the rows with too few fields, in order.
pub fn check_short_rows(Table { bars, origin, layout, .. }: &Table, short: &[usize]) -> Result<()> {
    let is_short = |row: usize| short.binary_search(&row).is_ok();
    let adjusted = layout.prices.adjusted.and(bars.extras.last()).map(|(_, closes)| closes);
    for closes in [&bars.close].into_iter().chain(adjusted) {
        let rows: Vec<_> = (0..closes.len()).filter(|&row| closes[row] > 0.0).collect();
        let leaps = |at: usize| !(1.0 / MAX_LEAP..=MAX_LEAP).contains(&(closes[rows[at]] / closes[rows[at - 1]]));
        for at in (1..rows.len()).filter(|&at| leaps(at)) {
            let (before, after) = (rows[at - 1], rows[at]);
            let (odd, other) = match (is_short(before), is_short(after)) {
                // Among short rows, a leap that lasts is a real one.
                (was_short, true) if !was_short || at + 1 == rows.len() || leaps(at + 1) => (after, before),
                (true, stays_short) if !stays_short || at == 1 => (before, after),
                _ => continue,
            };
            let cause = format!(
                "the row seems damaged: it has too few fields, and a close of {} beside one of {}",
                closes[odd], closes[other]
            );
            return Err(origin.place(odd).error(cause, "correct the row or, if it is right, add its empty fields"));
        }
    }
    Ok(())
}
