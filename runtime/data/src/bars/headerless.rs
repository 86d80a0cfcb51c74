//! Infers names for the columns of a table that has none, from what they hold.

use super::number::{self, is_digits};
use super::options::Settings;
use super::place::Place;
use super::sample::Sample;
use super::stamp::DAY;
use super::timing::Format;
use crate::error::Result;

const PRICES: [&str; 4] = ["open", "high", "low", "close"];

/// Names the columns: a time, perhaps a time of day, then either one price or four, then perhaps a volume.
pub fn infer(sample: &Sample, settings: &Settings, place: Place, notices: &mut Vec<String>) -> Result<Vec<String>> {
    let unknown = |cause: &str| {
        let hint = "list the columns in order, as in `--columns time,open,high,low,close,volume`, with `-` for one to pass over; \
                    trades are `time,price,size`, and quotes `time,bid,ask`";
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
    let mut numeric: Vec<_> =
        (time + 1..sample.width).filter(|&i| names[i].is_empty() && sample.is_numeric(i)).take(7).collect();
    let is_newest_first = times.iter().flatten().next() > times.iter().flatten().next_back();
    let rows = |numeric: &[usize]| rows(sample, numeric, is_newest_first);
    // A time of day may be written as a bare `0` or `1600` in every row.
    if numeric.len() > 4 && is_constant(&sample.numbers(numeric[0])) && misfits(&rows(&numeric[1..]), 1, 2) == 0 {
        let is_price = !sample.is_idle(numeric[0]) && misfits(&rows(&numeric), 1, 2) == 0;
        if !is_price && !is_flat(&rows(&numeric)) {
            numeric.remove(0);
        }
    }
    match numeric.len() {
        1 => names[numeric[0]] = "close",
        0 | 2 | 3 => return Err(unknown(&format!("{} columns of numbers follow the time", numeric.len()))),
        _ => {
            let rows = rows(&numeric);
            let order = price_order(&rows).ok_or_else(|| unknown("the values do not show which price is which"))?;
            for (name, at) in PRICES.into_iter().zip(order) {
                names[numeric[at]] = name;
            }
            // An average price or an adjusted close may come before the volume.
            let is_average = numeric.len() > 4 && is_average(&rows, order);
            let is_adjusted = numeric.len() > 4 && follows_close(&rows, order[3]);
            if is_adjusted {
                names[numeric[4]] = "adj_close";
            }
            if let Some(&volume) = numeric.get(4 + usize::from(is_average || is_adjusted)) {
                names[volume] = "volume";
            }
            if order != [0, 1, 2, 3] || is_average || is_adjusted {
                let list: Vec<_> = names.iter().map(|name| if name.is_empty() { "-" } else { name }).collect();
                notices
                    .push(format!("there is no header; going by the values, read as `--columns {}`", list.join(",")));
            }
        }
    }
    Ok(names.into_iter().map(String::from).collect())
}

/// The values in some columns, oldest first, of the rows that have four prices. Among prices that are all above zero,
/// a 0 is NaN, since it stands for a missing one.
fn rows(sample: &Sample, columns: &[usize], is_newest_first: bool) -> Vec<Vec<f64>> {
    let values = |row: &Vec<String>| -> Vec<f64> {
        columns.iter().map(|&i| row.get(i).and_then(|cell| number::either(cell)).unwrap_or(f64::NAN)).collect()
    };
    let mut rows: Vec<_> =
        sample.rows.iter().map(values).filter(|row| row[..4].iter().all(|v| v.is_finite())).collect();
    if rows.iter().all(|row| row[..4].iter().all(|&price| price >= 0.0)) {
        rows.iter_mut()
            .flat_map(|row| &mut row[..4])
            .filter(|price| **price == 0.0)
            .for_each(|price| *price = f64::NAN);
    }
    if is_newest_first {
        rows.reverse();
    }
    rows
}

fn is_constant(values: &[f64]) -> bool {
    values.iter().all(|value| value.to_bits() == values[0].to_bits())
}

/// Whether every row has one price at most, whatever the order of its columns.
fn is_flat(rows: &[Vec<f64>]) -> bool {
    rows.iter().all(|row| row[..4].iter().filter(|price| !price.is_nan()).count() < 2)
}

/// Bare digits are a time of day only if the dates repeat, or if they are all zeros of a clock's width.
fn is_clock(sample: &Sample, column: usize, dates: &[Option<i64>]) -> bool {
    let Some(width) = sample.clock_width(column) else { return false };
    let cells = sample.cells(column);
    let repeats = dates.windows(2).filter(|pair| pair[0].is_some() && pair[0] == pair[1]).count();
    let are_dates = dates.iter().flatten().all(|ms| ms % DAY == 0);
    !is_digits(cells[0])
        || (repeats * 2 >= dates.len() && are_dates)
        || (cells.iter().all(|cell| cell.len() == width) && sample.is_idle(column))
}

/// How many rows have one of their first four values outside these two.
fn misfits(rows: &[Vec<f64>], high: usize, low: usize) -> usize {
    rows.iter().filter(|row| row[..4].iter().any(|&value| value > row[high] || value < row[low])).count()
}

/// Finds the open, high, low and close among the first four values of rows that run oldest first. The high and the low
/// bound the others, and an open is near the close before it.
fn price_order(rows: &[Vec<f64>]) -> Option<[usize; 4]> {
    let leap = |open: usize, close: usize| {
        rows.windows(2).map(|pair| (pair[1][open] - pair[0][close]).abs()).filter(|leap| !leap.is_nan()).sum::<f64>()
    };
    let runs_on = |open, close| rows.len() >= 3 && leap(open, close) * 2.0 < leap(close, open);
    let pairs = (0..4).flat_map(|high| (0..4).map(move |low| (high, low))).filter(|(high, low)| high != low);
    let fitting: Vec<_> = pairs.filter(|&(high, low)| misfits(rows, high, low) == 0).collect();
    // A few misfits are bad bars, which the checks will name.
    if fitting.contains(&(1, 2)) || (fitting.is_empty() && misfits(rows, 1, 2) * 3 <= rows.len()) {
        return (rows.len() < 10 || !runs_on(3, 0)).then_some([0, 1, 2, 3]);
    }
    let [(high, low)] = fitting[..] else { return None };
    // A time of day or a count bounds any prices, but from afar.
    if rows.iter().all(|row| row[low] > 0.0 && row[high] > 2.0 * row[low] || row[low].is_nan()) {
        return None;
    }
    let mut others = (0..4).filter(|&at| at != high && at != low);
    let one = others.next()?;
    let other = others.next()?;
    [(one, other), (other, one)]
        .into_iter()
        .find(|&(open, close)| runs_on(open, close))
        .map(|(open, close)| [open, high, low, close])
}

/// Whether the fifth value lies in the range of most bars. An average is 0 where nothing traded, and may be rounded.
fn is_average(rows: &[Vec<f64>], [_, high, low, _]: [usize; 4]) -> bool {
    const ROUNDING: f64 = 0.005;
    let traded: Vec<_> = rows.iter().filter(|row| row[4] != 0.0 && !(row[4] + row[high] + row[low]).is_nan()).collect();
    let is_inside = |row: &&Vec<f64>| (row[4] - row[4].max(row[low]).min(row[high])).abs() <= ROUNDING * row[4].abs();
    // With no other column left for the volume, a coincidence takes more to rule out.
    let values: Vec<_> = traded.iter().map(|row| row[4]).collect();
    let is_enough = traded.first().is_some_and(|row| row.len() > 5 || values.len() >= 3 && !is_constant(&values));
    is_enough && traded.iter().copied().filter(is_inside).count() * 2 > traded.len()
}

/// Whether the fifth value mostly moves by the same share as the close does.
fn follows_close(rows: &[Vec<f64>], close: usize) -> bool {
    let change = |pair: &[Vec<f64>], at: usize| pair[1][at] / pair[0][at] - 1.0;
    let moves = || rows.windows(2).filter(|pair| change(pair, close).abs() > 0.0);
    let alike = moves().filter(|pair| (change(pair, 4) / change(pair, close) - 1.0).abs() < 0.05).count();
    alike >= 2 && alike * 2 > moves().count()
}
