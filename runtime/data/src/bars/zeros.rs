//! Vendors write 0 where they have no price, but a spread or a rate can truly be 0.

use super::Bars;
use super::place::Origin;
use crate::words::counted;

/// How many real closes on each side of a 0 show how far the series moves.
const NEIGHBOURS: usize = 10;
/// A 0 within this many ordinary moves of a real close is one that the series could have reached.
const MAX_MOVES: f64 = 3.0;
/// How many of the zeros are weighed, at most.
const MAX_WEIGHED: usize = 1000;

/// Afterwards, a row of zeros has no prices, and any other 0 has given way to one of its bar's real prices. A series
/// that crosses or touches zero stays as it is.
pub fn mend(bars: &mut Bars, origin: &Origin, notices: &mut Vec<String>) {
    let prices = |bars: &Bars, row: usize| [bars.open()[row], bars.high()[row], bars.low()[row], bars.close[row]];
    let rows: Vec<_> = (0..bars.len()).filter(|&row| prices(bars, row).contains(&0.0)).collect();
    let Some(&first) = rows.first() else { return };
    let place = |row: usize| format!("first at {} {}", origin.unit(), origin.place(row).number());
    if are_real(bars, &rows) {
        let closes: Vec<_> = rows.into_iter().filter(|&row| bars.close[row] == 0.0).collect();
        let bars = counted(closes.len() as u64, "bar");
        return notices.extend(closes.first().map(|&row| format!("kept {bars} with a close of 0, {}", place(row))));
    }
    let mut mended = 0;
    for &row in &rows {
        let [open, high, low, close] = prices(bars, row).map(|price| (price != 0.0).then_some(price));
        let real = || [close, open, high, low].into_iter().flatten().filter(|price| !price.is_nan());
        let stand_in = real().next();
        mended += u64::from(stand_in.is_some());
        let (top, bottom) = (real().reduce(f64::max), real().reduce(f64::min));
        bars.close[row] = close.or(stand_in).unwrap_or(f64::NAN);
        for (column, price) in
            [(&mut bars.open, open.or(stand_in)), (&mut bars.high, high.or(top)), (&mut bars.low, low.or(bottom))]
        {
            column.iter_mut().for_each(|values| values[row] = price.unwrap_or(f64::NAN));
        }
    }
    let remedy = match mended {
        0 => String::new(),
        count => format!("; mended {} from other prices of the same row", counted(count, "bar")),
    };
    notices.push(format!("took 0 as no price in {}, {}{remedy}", counted(rows.len() as u64, "row"), place(first)));
}

/// Whether the series goes below zero, or comes close to most of these rows' zeros by itself.
fn are_real(bars: &Bars, rows: &[usize]) -> bool {
    let real: Vec<_> = (0..bars.len()).filter(|&row| bars.close[row] > 0.0).collect();
    if real.is_empty() || bars.low().iter().chain(&bars.close).any(|&price| price < 0.0) {
        return true;
    }
    let is_reached = |&&row: &&usize| {
        let at = real.partition_point(|&other| other < row);
        let closes =
            |reach: usize| real[at.saturating_sub(reach)..real.len().min(at + reach)].iter().map(|&it| bars.close[it]);
        let changes = closes(NEIGHBOURS).zip(closes(NEIGHBOURS).skip(1)).map(|(before, after)| (after - before).abs());
        let mut moves: Vec<_> = changes.filter(|&change| change > 0.0).collect();
        moves.sort_by(f64::total_cmp);
        moves.get(moves.len() / 2).is_some_and(|usual| closes(1).any(|close| close <= MAX_MOVES * usual))
    };
    let weighed = rows.iter().step_by(rows.len().div_ceil(MAX_WEIGHED));
    weighed.clone().filter(is_reached).count() * 2 >= weighed.count()
}
