//! Decides what one cell cannot: the order of day and month, and the decimal mark.
//! Each search stops at the first row that proves the answer.

use std::ops::ControlFlow::{Break, Continue};

use super::layout::Layout;
use super::number::{self, Mark};
use super::options::Settings;
use super::place::quote;
use super::rows::{Cell, Rows};
use super::stamp::{self, Order};
use super::timing::Format;
use crate::error::{Error, Result};

/// What `1.234` means in a kind of file where nothing else shows it.
#[derive(Clone, Copy, PartialEq)]
pub enum LonePoint {
    /// Commas part the fields, or the format has numbers of its own.
    Decimal,
    LikelyDecimal,
    /// Semicolons part the fields, as they do where the comma is the decimal mark.
    Unclear,
}

pub fn infer(rows: &dyn Rows, layout: &mut Layout, settings: &Settings, lone_point: LonePoint) -> Result<Mark> {
    if layout.reader.format == Format::Text(None) {
        layout.reader.format = Format::Text(date_order(rows, layout)?);
    }
    settings.mark.map_or_else(|| decimal_mark(rows, layout, lone_point), Ok)
}

fn date_order(rows: &dyn Rows, layout: &mut Layout) -> Result<Option<Order>> {
    let mut proven = None;
    let mut doubt = None;
    let mut previous = None::<[i16; 3]>;
    let mut changes = [0; 3];
    let mut short_year = false;
    rows.each(&mut |place, row| {
        let text = row(layout.time).text();
        let Some(written) = stamp::scan(&text) else { return Ok(Continue(())) };
        short_year = written.short_year;
        if written.order.is_some() {
            return Ok(if previous.is_none() { Break(()) } else { Continue(()) });
        }
        let [a, b, _] = written.parts;
        if doubt.is_none() && (a != b || short_year) {
            let cause = format!("the order of the day and the month in {} is not clear from any row", quote(&text));
            let hint = format!(
                "give `--date-format dmy` or `--date-format mdy`{}",
                if short_year { ", or `ymd`" } else { "" }
            );
            doubt = Some((place.error(cause, hint), text.split(' ').next().is_some_and(|date| date.contains('.'))));
        }
        for (part, count) in changes.iter_mut().enumerate() {
            *count += usize::from(previous.is_some_and(|previous| previous[part] != written.parts[part]));
        }
        previous = Some(written.parts);
        proven = proven.or(match (written.date(Order::Dmy), written.date(Order::Mdy)) {
            (Some(_), None) => Some(Order::Dmy),
            (None, Some(_)) => Some(Order::Mdy),
            _ => None,
        });
        Ok(if proven.is_some() && (!short_year || changes.iter().sum::<usize>() > 20) {
            Break(())
        } else {
            Continue(())
        })
    })?;
    if short_year {
        layout.notices.push("years of two digits are taken to lie from 1950 to 2049".into());
    }
    // `24/01/31` may have the year first, unless its last part is the one that changes least.
    let year_is_last = !short_year || changes[2] < changes[0].max(changes[1]);
    match (proven, doubt) {
        (Some(Order::Mdy), _) => Ok(proven),
        (Some(_), _) if year_is_last => Ok(proven),
        (None, Some((_, true))) if year_is_last => {
            layout.notices.push("dates with dots are read day first; `--date-format mdy` says otherwise".into());
            Ok(Some(Order::Dmy))
        }
        (_, Some((error, _))) => Err(error),
        (_, None) => Ok(previous.map(|_| Order::Dmy)),
    }
}

fn decimal_mark(rows: &dyn Rows, layout: &mut Layout, lone_point: LonePoint) -> Result<Mark> {
    /// After this many rows with no comma, one where the point is the custom marks thousands.
    const ENOUGH: usize = 128;
    let mut proven = None;
    let mut seen = 0;
    let mut has_bare_thousands = false;
    let mut doubt: Option<(Error, String)> = None;
    rows.each(&mut |place, row| {
        for column in layout.price_columns().chain(layout.prices.volume) {
            let Cell::Text(cell) = row(column) else { continue };
            match (number::parse(cell, Mark::Point), number::parse(cell, Mark::Comma)) {
                (Some(_), None) => proven = Some(Mark::Point),
                (None, Some(_)) => proven = Some(Mark::Comma),
                (Some(one), Some(other)) if one.is_finite() && one != other => {
                    if doubt.as_ref().is_none_or(|(_, first)| !first.contains(',') && cell.contains(',')) {
                        let cause = format!("{} could be {one} or {other}, and no row shows which", quote(cell));
                        doubt = Some((place.error(cause, "give `--decimal point` or `--decimal comma`"), cell.into()));
                    }
                }
                _ => has_bare_thousands |= cell.len() > 3 && number::is_digits(cell),
            }
            if proven.is_some() {
                return Ok(Break(()));
            }
        }
        seen += 1;
        let has_comma = doubt.as_ref().is_some_and(|(_, cell)| cell.contains(','));
        Ok(if lone_point == LonePoint::Decimal && seen >= ENOUGH && !has_comma { Break(()) } else { Continue(()) })
    })?;
    match (proven, doubt) {
        (Some(mark), _) => Ok(mark),
        (None, Some((error, cell)))
            if cell.contains(',') || (lone_point == LonePoint::Unclear && !has_bare_thousands) =>
        {
            Err(error)
        }
        (None, Some((_, cell))) if lone_point != LonePoint::Decimal => {
            layout.notices.push(format!(
                "the point in {} is read as a decimal mark; `--decimal comma` says otherwise",
                quote(&cell)
            ));
            Ok(Mark::Point)
        }
        (None, _) => Ok(Mark::Point),
    }
}
