//! `--adjust`: prices with splits and dividends undone.

use super::Bars;
use super::place::{Origin, quote};
use crate::error::Result;

/// Scales each of the checked bars so that it closes at its adjusted close. `name` is that column's.
pub fn adjust(bars: &mut Bars, name: &str, adjusted: &[f64], origin: &Origin) -> Result<()> {
    for (row, &adjusted) in adjusted.iter().enumerate() {
        let close = bars.close[row];
        if close.is_nan() || close == adjusted {
            continue;
        }
        // Multiplying first keeps a round ratio exact.
        let scale = |price: f64| if price == close { adjusted } else { price * adjusted / close };
        let open = scale(bars.open()[row]);
        let high = scale(bars.high()[row]);
        let low = scale(bars.low()[row]);
        if !(adjusted / close > 0.0 && high.is_finite() && low.is_finite()) {
            let value = if adjusted.is_nan() { "missing".into() } else { adjusted.to_string() };
            let cause = format!("{} is {value} beside a close of {close}, so the bar cannot be adjusted", quote(name));
            return Err(origin.place(row).error(cause, "correct the row or delete it, or leave `--adjust` out"));
        }
        bars.close[row] = adjusted;
        // Rounding must not leave the close outside the range.
        for (column, price) in
            [(&mut bars.open, open), (&mut bars.high, high.max(adjusted)), (&mut bars.low, low.min(adjusted))]
        {
            column.iter_mut().for_each(|values| values[row] = price);
        }
    }
    Ok(())
}
