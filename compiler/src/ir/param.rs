//! The axes of the grid.

use stratc_grammar::Span;

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub kind: ParamKind,
    /// What `run` uses.
    pub default: f64,
    /// What `sweep` uses, in order. Never empty.
    pub values: Vec<f64>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ParamKind {
    Number,
    Condition,
    Timeframe,
    /// The names of functions or bar columns.
    Choice(Vec<String>),
}

impl Param {
    /// A value as output shows it: `0.02`, `true`, `15m`, `ema`.
    pub fn label(&self, value: f64) -> String {
        match &self.kind {
            ParamKind::Number => value.to_string(),
            ParamKind::Condition => (value == 1.0).to_string(),
            ParamKind::Timeframe => duration_label(value as i64),
            ParamKind::Choice(names) => names[value as usize].clone(),
        }
    }
}

/// A number of seconds in the largest unit that divides it.
pub fn duration_label(seconds: i64) -> String {
    let units = [(604_800, 'w'), (86_400, 'd'), (3_600, 'h'), (60, 'm')];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds % size == 0).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / size)
}
