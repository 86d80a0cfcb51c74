//! Checks one file's values against the invariants of `Bars`, leaving each row where it is.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::place::{Origin, Place};
use super::{Bars, zeros};
use crate::error::Result;
use crate::words::counted;

/// How far, as a share of the price, an open or a close may lie outside its bar and be taken for the vendor's slip.
const MAX_OVERSHOOT: f64 = 0.1;
/// Adjusted prices often overshoot by less than this. More, in many bars, means that the columns do not belong together.
const ROUNDING: f64 = 1e-6;

/// Mends or refuses bad prices. Afterwards, a row has either sound prices or a close of NaN.
pub fn check(bars: &mut Bars, origin: &Origin, notices: &mut Vec<String>) -> Result<()> {
    if !bars.close.iter().any(|close| !close.is_nan()) {
        return Err(Place::File(&origin.name)
            .error("no row has a close", "if another column holds it, name it with `--columns`"));
    }
    for (name, column) in [("open", &mut bars.open), ("high", &mut bars.high), ("low", &mut bars.low)] {
        if column.take_if(|values| values.iter().all(|value| value.is_nan())).is_some() {
            notices.push(format!("the {name} column is empty, so it is left out"));
        }
    }
    if let Some(open) = &bars.open {
        let bound =
            |pick: fn(f64, f64) -> f64| open.iter().zip(&bars.close).map(|(&open, &close)| pick(open, close)).collect();
        bars.high.get_or_insert_with(|| bound(f64::max));
        bars.low.get_or_insert_with(|| bound(f64::min));
    }
    let extras = bars.extras.iter_mut().map(|(name, values)| (name.as_str(), values));
    for (name, values) in bars.volume.iter_mut().map(|values| ("volume", values)).chain(extras) {
        let infinite = values.iter().filter(|value| value.is_infinite()).count();
        if infinite > 0 {
            values.iter_mut().filter(|value| value.is_infinite()).for_each(|value| *value = f64::NAN);
            notices.push(format!("{} in `{name}` read as missing", counted(infinite as u64, "infinite value")));
        }
    }
    if all_sound(bars) {
        return Ok(());
    }
    zeros::mend(bars, origin, notices);
    mend(bars, origin, notices)
}

/// Whether a test passes on each stretch of the rows. Threads share them, if there are enough.
pub fn holds_throughout(rows: usize, test: impl Fn(Range<usize>) -> bool + Sync) -> bool {
    const STRETCH: usize = 1 << 14;
    if rows <= 2 * STRETCH {
        return test(0..rows);
    }
    (0..rows.div_ceil(STRETCH)).into_par_iter().all(|at| test(at * STRETCH..rows.min((at + 1) * STRETCH)))
}

/// Whether every row is sound. It has no early exit, so that it vectorises.
fn all_sound(bars: &Bars) -> bool {
    holds_throughout(bars.len(), |rows| {
        let [open, high, low, close] =
            [bars.open(), bars.high(), bars.low(), &bars.close].map(|all| &all[rows.clone()]);
        let is_sound = |(((&open, &high), &low), &close): (((&f64, &f64), &f64), &f64)| {
            (close != 0.0)
                & (open != 0.0)
                & (high != 0.0)
                & (low != 0.0)
                & (f64::MIN <= low)
                & (low <= open)
                & (low <= close)
                & (open <= high)
                & (close <= high)
                & (high <= f64::MAX)
        };
        let rows = open.iter().zip(high).zip(low).zip(close);
        dispatch!(Level::new(), _ => rows.fold(true, |sound, row| sound & is_sound(row)))
    })
}

fn mend(bars: &mut Bars, origin: &Origin, notices: &mut Vec<String>) -> Result<()> {
    const NAMES: [&str; 4] = ["open", "high", "low", "close"];
    const IF_MISREAD: &str = "correct the row; if the columns are misread, list them with `--columns`, or keep only the close \
                              with `--columns open=-,high=-,low=-`";
    let mut widened = 0;
    let mut slips = 0;
    let mut first = None;
    for row in 0..bars.len() {
        let prices @ [open, high, low, close] = [bars.open()[row], bars.high()[row], bars.low()[row], bars.close[row]];
        let place = || origin.place(row);
        if prices.iter().all(|price| price.is_nan()) {
            continue;
        } else if let Some(at) = prices.iter().rposition(|price| !price.is_finite()) {
            let cause = if prices[at].is_nan() { "is missing, though the row has other prices" } else { "is infinite" };
            return Err(place().error(format!("the {} {cause}", NAMES[at]), IF_MISREAD));
        } else if high < low && bars.high.is_some() && bars.low.is_some() {
            return Err(place().error(format!("the high, {high}, is below the low, {low}"), IF_MISREAD));
        }
        let top = high.max(open).max(close);
        let bottom = low.min(open).min(close);
        if top > high || bottom < low {
            let (name, price) = if (low..=high).contains(&close) { ("open", open) } else { ("close", close) };
            let error = || {
                place().error(format!("the {name}, {price}, is outside the bar's range of {low} to {high}"), IF_MISREAD)
            };
            let overshoot = (top - high).max(low - bottom) / high.abs().max(low.abs());
            slips += usize::from(overshoot > ROUNDING);
            if overshoot > MAX_OVERSHOOT {
                return Err(error());
            }
            first.get_or_insert_with(|| (error(), place().number()));
            widened += 1;
            bars.high.iter_mut().for_each(|highs| highs[row] = top);
            bars.low.iter_mut().for_each(|lows| lows[row] = bottom);
        }
    }
    match first {
        Some((error, _)) if slips * 3 > bars.len() => return Err(error),
        Some((_, number)) => notices.push(format!(
            "widened the range of {} to take in the open and the close, first at {} {number}",
            counted(widened as u64, "bar"),
            origin.unit()
        )),
        None => {}
    }
    Ok(())
}
