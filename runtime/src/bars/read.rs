//! From files or memory to bars.

use std::path::PathBuf;

use super::{Bars, ReadOptions, Wanted, parse_time, text};
use crate::error::{Error, Result};

/// Bars, and what the user should know about how they were read.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub bars: Bars,
    /// One line each.
    pub notices: Vec<String>,
}

/// A column held in memory.
#[derive(Clone, Debug)]
pub enum Column {
    /// Milliseconds since 1970 in UTC.
    Time(Vec<i64>),
    /// NaN is a missing value.
    Numbers(Vec<f64>),
}

/// Reads the files of one symbol and joins them in time order. `-` is standard input.
pub fn read(paths: &[PathBuf], options: &ReadOptions, wanted: &Wanted) -> Result<Loaded> {
    let [path] = paths else { return Err(Error::Input("give one file of bars".into())) };
    let name = path.display().to_string();
    let fail = |cause: &dyn std::fmt::Display| Error::Input(format!("{name}: {cause}"));
    let bytes = std::fs::read(path).map_err(|e| fail(&e))?;
    let text = text::decode(&bytes, options.encoding.as_deref(), &name)?;
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().map_err(|e| fail(&e))?.clone();
    let (mut time, mut values) = (Vec::new(), vec![Vec::new(); header.len().saturating_sub(1)]);
    for record in reader.records() {
        let record = record.map_err(|e| fail(&e))?;
        time.push(parse_time(&record[0], &jiff::tz::TimeZone::UTC)?.start);
        for (column, cell) in values.iter_mut().zip(record.iter().skip(1)) {
            column.push(cell.parse().unwrap_or(f64::NAN));
        }
    }
    let columns = [Column::Time(time)].into_iter().chain(values.into_iter().map(Column::Numbers));
    from_columns(header.iter().map(String::from).zip(columns).collect(), wanted)
}

/// Makes bars of named columns, as if they were a file's.
pub fn from_columns(columns: Vec<(String, Column)>, wanted: &Wanted) -> Result<Loaded> {
    let find = |wanted: &str| {
        columns.iter().find_map(|(name, column)| match column {
            Column::Numbers(values) if name.eq_ignore_ascii_case(wanted) => Some(values.clone()),
            _ => None,
        })
    };
    let need = |name: &str| find(name).ok_or_else(|| Error::Input(format!("the data has no column `{name}`")));
    let time = columns.iter().find_map(|(_, column)| if let Column::Time(t) = column { Some(t.clone()) } else { None });
    let bars = Bars {
        time: time.ok_or_else(|| Error::Input("the data has no times".into()))?,
        close: need("close")?,
        open: find("open"),
        high: find("high"),
        low: find("low"),
        volume: find("volume").filter(|_| wanted.volume),
        extras: wanted.inputs.iter().map(|name| Ok((name.clone(), need(name)?))).collect::<Result<_>>()?,
    };
    Ok(Loaded { bars, notices: Vec::new() })
}
