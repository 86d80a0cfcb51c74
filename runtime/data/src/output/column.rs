//! The columns of a table. Every cell is an `f64`, and its column says how it is shown. A cell that is not finite
//! is written as empty.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stratc_compiler::ir::{Param, ParamKind, duration_label};

use crate::bars::format_time;
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Number,
    Whole,
    /// 1 or 0.
    Truth,
    /// Milliseconds since 1970 in UTC.
    Time,
    /// Each value that occurs, with its name.
    Named(Vec<(i64, String)>),
}

/// Every whole number under this is an `f64`.
const EXACT: f64 = 9e15;

impl Kind {
    /// Cells are indexes into `names`.
    pub fn one_of<T: ToString>(names: impl IntoIterator<Item = T>) -> Kind {
        Kind::Named((0..).zip(names.into_iter().map(|name| name.to_string())).collect())
    }
}

impl Column {
    pub fn new(name: impl Into<String>, kind: Kind) -> Column {
        Column { name: name.into(), kind }
    }

    pub fn of_param(param: &Param) -> Column {
        let values = || param.values.iter().chain([&param.default]);
        let kind = match &param.kind {
            ParamKind::Number if values().all(|&value| is_whole(value)) => Kind::Whole,
            ParamKind::Number => Kind::Number,
            ParamKind::Condition => Kind::Truth,
            ParamKind::Timeframe => Kind::Named(values().map(|&it| (it as i64, duration_label(it as i64))).collect()),
            ParamKind::Choice(names) => Kind::one_of(names),
        };
        Column::new(&param.name, kind)
    }

    /// Appends the cell as text that reads back exactly.
    pub fn write(&self, value: f64, text: &mut Vec<u8>) {
        if !value.is_finite() {
            return;
        }
        match &self.kind {
            Kind::Number | Kind::Whole if is_whole(value) => {
                text.extend_from_slice(itoa::Buffer::new().format(value as i64).as_bytes());
            }
            Kind::Number | Kind::Whole => text.extend_from_slice(ryu::Buffer::new().format(value).as_bytes()),
            Kind::Truth => text.extend_from_slice(if value == 1.0 { b"true" } else { b"false" }),
            Kind::Time => text.extend_from_slice(format_time(value as i64).as_bytes()),
            Kind::Named(names) => {
                let named = names.iter().find(|(code, _)| *code == value as i64);
                text.extend(named.iter().flat_map(|(_, name)| name.bytes()));
            }
        }
    }

    pub fn text(&self, value: f64) -> String {
        let mut text = Vec::new();
        self.write(value, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }

    /// The reverse of [`Column::write`], for the kinds that a sweep writes.
    pub(super) fn read(&self, text: &str) -> Option<f64> {
        match &self.kind {
            _ if text.is_empty() => Some(f64::NAN),
            Kind::Number | Kind::Whole => text.parse().ok(),
            Kind::Truth => text.parse::<bool>().ok().map(f64::from),
            Kind::Time => None,
            Kind::Named(names) => names.iter().find(|(_, name)| name == text).map(|(code, _)| *code as f64),
        }
    }

    pub fn json(&self, value: f64) -> Value {
        match self.kind {
            _ if !value.is_finite() => Value::Null,
            Kind::Number => value.into(),
            Kind::Whole => (value as i64).into(),
            Kind::Truth => (value == 1.0).into(),
            Kind::Time | Kind::Named(_) => self.text(value).into(),
        }
    }
}

/// A row as a JSON object.
pub fn record(columns: &[Column], row: &[f64]) -> Value {
    columns.iter().zip(row).map(|(column, &value)| (column.name.clone(), column.json(value))).collect()
}

/// Readers of a table find its columns by name. Only a user's name can repeat one of stratc's own.
pub fn refuse_repeated_names(columns: &[Column]) -> Result<()> {
    let mut seen = FxHashSet::default();
    columns.iter().find(|column| !seen.insert(&column.name)).map_or(Ok(()), |Column { name, .. }| {
        let hint = format!("give your own `{name}` another name");
        Err(Error::Input(format!("the output would have two columns named `{name}`\nhint: {hint}")))
    })
}

fn is_whole(value: f64) -> bool {
    value.abs() < EXACT && value == (value as i64) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short_and_read_back_exactly() {
        let column = Column::new("x", Kind::Number);
        assert_eq!([20.0, 0.02, -0.0, f64::NAN].map(|value| column.text(value)), ["20", "0.02", "0", ""]);
        for value in [0.1 + 0.2, 1e300, -3.213e-15, 9_007_199_254_740_994.0, f64::MIN_POSITIVE] {
            assert_eq!(column.read(&column.text(value)), Some(value));
        }
    }
}
