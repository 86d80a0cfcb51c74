//! Names for the columns of a table that has none, from what they hold.

use super::layout::Sample;
use super::number::{self, is_digits};
use super::options::Settings;
use super::place::Place;
use super::timing::Format;
use crate::error::Result;

const PRICES: [&str; 4] = ["open", "high", "low", "close"];

/// A time, perhaps a time of day, then either one price or four, then perhaps a volume.
pub fn infer(sample: &Sample, settings: &Settings, place: Place, notices: &mut Vec<String>) -> Result<Vec<String>> {
    let unknown = |cause: &str| {
        let hint = "list the columns in order, as in `--columns time,open,high,low,close,volume`, with `-` for one to pass over";
        place.error(format!("there is no header, and {cause}"), hint)
    };
    // A price passes for a spreadsheet's day number.
    let format =
        |i| sample.format(i, settings).filter(|format| *format != Format::Spreadsheet || settings.format.is_some());
    let (time, format) =
        (0..sample.width).find_map(|i| Some((i, format(i)?))).ok_or_else(|| unknown("no column holds times"))?;
    let times = sample.rough_times(time, &format);
    let mut names = vec![""; sample.width];
    names[time] = "time";
    if is_clock(sample, time + 1, &times) {
        (names[time], names[time + 1]) = ("date", "time");
    }
    let is_numeric = |i: usize| {
        let cells = sample.cells(i);
        cells.iter().filter(|cell| number::is_number(cell)).count() * 2 > cells.len()
    };
    let numeric: Vec<_> = (time + 1..sample.width).filter(|&i| names[i].is_empty() && is_numeric(i)).take(6).collect();
    match numeric.len() {
        1 => names[numeric[0]] = "close",
        0 | 2 | 3 => return Err(unknown(&format!("{} columns of numbers follow the time", numeric.len()))),
        _ => {
            let values = |row: &Vec<String>| -> Vec<f64> {
                numeric.iter().map(|&i| row.get(i).and_then(|cell| number::either(cell)).unwrap_or(f64::NAN)).collect()
            };
            let mut rows: Vec<_> =
                sample.rows.iter().map(values).filter(|row| row[..4].iter().all(|v| v.is_finite())).collect();
            if times.iter().flatten().next() > times.iter().flatten().next_back() {
                rows.reverse();
            }
            let order = price_order(&rows).ok_or_else(|| unknown("the values do not show which price is which"))?;
            for (name, at) in PRICES.into_iter().zip(order) {
                names[numeric[at]] = name;
            }
            // An average price may come before the volume.
            let [_, high, low, _] = order;
            let is_price = numeric.len() > 5 && rows.iter().all(|row| (row[low]..=row[high]).contains(&row[4]));
            if let Some(&volume) = numeric.get(4 + usize::from(is_price)) {
                names[volume] = "volume";
            }
            if order != [0, 1, 2, 3] || is_price {
                let list: Vec<_> = names.iter().map(|name| if name.is_empty() { "-" } else { name }).collect();
                notices
                    .push(format!("there is no header; going by the values, read as `--columns {}`", list.join(",")));
            }
        }
    }
    Ok(names.into_iter().map(String::from).collect())
}

/// Bare digits are a time of day only if they have a fixed width, and the dates repeat or they are all zeros.
fn is_clock(sample: &Sample, column: usize, dates: &[Option<i64>]) -> bool {
    let Some(width) = sample.clock_width(column) else { return false };
    let cells = sample.cells(column);
    let repeats = dates.windows(2).filter(|pair| pair[0].is_some() && pair[0] == pair[1]).count();
    !is_digits(cells[0])
        || (cells.iter().all(|cell| cell.len() == width)
            && (repeats * 2 >= dates.len() || cells.iter().all(|cell| cell.bytes().all(|digit| digit == b'0'))))
}

/// Where the open, high, low and close are among the first four values of rows that run oldest first.
/// The high and the low bound the others, and an open is near the close before it.
fn price_order(rows: &[Vec<f64>]) -> Option<[usize; 4]> {
    let misfits = |high: usize, low: usize| {
        rows.iter().filter(|row| row[..4].iter().any(|value| !(row[low]..=row[high]).contains(value))).count()
    };
    let leap =
        |open: usize, close: usize| rows.windows(2).map(|pair| (pair[1][open] - pair[0][close]).abs()).sum::<f64>();
    let runs_on = |open, close| rows.len() >= 3 && leap(open, close) * 2.0 < leap(close, open);
    let pairs = (0..4).flat_map(|high| (0..4).map(move |low| (high, low))).filter(|(high, low)| high != low);
    let fitting: Vec<_> = pairs.filter(|&(high, low)| misfits(high, low) == 0).collect();
    // A few misfits are bad bars, which the checks will name.
    if fitting.contains(&(1, 2)) || (fitting.is_empty() && misfits(1, 2) * 3 <= rows.len()) {
        return (rows.len() < 10 || !runs_on(3, 0)).then_some([0, 1, 2, 3]);
    }
    let [(high, low)] = fitting[..] else { return None };
    let mut others = (0..4).filter(|&at| at != high && at != low);
    let (one, other) = (others.next()?, others.next()?);
    [(one, other), (other, one)]
        .into_iter()
        .find(|&(open, close)| runs_on(open, close))
        .map(|(open, close)| [open, high, low, close])
}
