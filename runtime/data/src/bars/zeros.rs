//! Vendors write 0 where they have no price, but a spread or a rate can truly be 0.

use super::Bars;
use super::place::Origin;
use crate::words::counted;

/// How many real closes on each side of a 0 show how far the series moves.
const NEIGHBOURS: usize = 10;
/// A 0 within this many ordinary moves of a real price is one that the series could have reached. It allows one move
/// and its rounding, since a penny stock is only two or three from zero.
const MAX_MOVES: f64 = 1.001;
/// The same limit for the prices right beside a 0, in a series that goes below zero somewhere.
pub const MAX_SIGNED_MOVES: f64 = 10.0;

fn prices(bars: &Bars, row: usize) -> [f64; 4] {
    [bars.open()[row], bars.high()[row], bars.low()[row], bars.close[row]]
}

/// Mends the zeros that stand for missing prices. Afterwards, a row of zeros has no prices, and any other 0 has given
/// way to one of its bar's real prices. A series that crosses or touches zero stays as it is.
pub fn mend(bars: &mut Bars, origin: &Origin, notices: &mut Vec<String>) {
    let priced: Vec<_> = (0..bars.len()).filter(|&row| bars.close[row].abs() > 0.0).collect();
    let is_signed = bars.low().iter().chain(&bars.close).any(|&price| price < 0.0);
    let zeros = (0..bars.len()).filter(|&row| prices(bars, row).contains(&0.0));
    let (kept, rows): (Vec<_>, Vec<_>) = zeros.partition(|&row| is_real(bars, &priced, is_signed, row));
    let place = |row: usize| format!("first at {} {}", origin.unit(), origin.place(row).number());
    if let Some(&first) = kept.first() {
        notices.push(format!("kept {} with a price of 0, {}", counted(kept.len() as u64, "bar"), place(first)));
    }
    let Some(&first) = rows.first() else { return };
    let mut mended = 0;
    for &row in &rows {
        let [open, high, low, close] = prices(bars, row).map(|price| (price != 0.0).then_some(price));
        let real = || [close, open, high, low].into_iter().flatten().filter(|price| !price.is_nan());
        let stand_in = real().next();
        mended += u64::from(stand_in.is_some());
        let top = real().reduce(f64::max);
        let bottom = real().reduce(f64::min);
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

/// Whether the series crosses zero at this row, or comes close to it by itself. `priced` has the rows with real closes.
fn is_real(bars: &Bars, priced: &[usize], is_signed: bool, row: usize) -> bool {
    let at = priced.partition_point(|&other| other < row);
    let around = |reach: usize| {
        let after = at + usize::from(priced.get(at) == Some(&row));
        &priced[at.saturating_sub(reach)..priced.len().min(after + reach)]
    };
    let beside = || around(1).iter().map(|&it| bars.close[it]).chain(prices(bars, row)).filter(|it| it.abs() > 0.0);
    if priced.is_empty() || beside().any(|price| price < 0.0) && beside().any(|price| price > 0.0) {
        return true;
    }
    // The move across a halt may be a split.
    let steps = around(NEIGHBOURS).windows(2).filter(|pair| !(pair[0] < row && row < pair[1]));
    let mut moves: Vec<_> =
        steps.map(|pair| (bars.close[pair[1]] - bars.close[pair[0]]).abs()).filter(|&change| change > 0.0).collect();
    if moves.len() < 2 {
        return beside().any(|price| price < 0.0);
    }
    moves.sort_by(f64::total_cmp);
    let usual = moves[(moves.len() - 1) / 2];
    beside().chain(around(NEIGHBOURS).iter().map(|&it| bars.close[it])).any(|price| price.abs() <= MAX_MOVES * usual)
        || is_signed && beside().any(|price| price.abs() <= MAX_SIGNED_MOVES * usual)
}
