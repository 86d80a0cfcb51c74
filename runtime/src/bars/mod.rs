//! Price bars, and the files that they come from.

/// Bars of one symbol, oldest first, with no repeated time. Every price is finite, and
/// `low <= open, close <= high`.
#[derive(Clone, Debug, Default)]
pub struct Bars {
    /// When each bar opens, in milliseconds since 1970 in UTC.
    pub time: Vec<i64>,
    pub close: Vec<f64>,
    /// `None` where the data has no such column: then it is the close.
    pub open: Option<Vec<f64>>,
    pub high: Option<Vec<f64>>,
    pub low: Option<Vec<f64>>,
    /// `None` where the data has none: then it is `na`. A missing value is NaN.
    pub volume: Option<Vec<f64>>,
    /// The other numeric columns that were asked for, by name. A missing value is NaN, and none is infinite.
    pub extras: Vec<(String, Vec<f64>)>,
}

impl Bars {
    pub fn len(&self) -> usize {
        self.time.len()
    }

    pub fn is_empty(&self) -> bool {
        self.time.is_empty()
    }

    pub fn open(&self) -> &[f64] {
        self.open.as_ref().unwrap_or(&self.close)
    }

    pub fn high(&self) -> &[f64] {
        self.high.as_ref().unwrap_or(&self.close)
    }

    pub fn low(&self) -> &[f64] {
        self.low.as_ref().unwrap_or(&self.close)
    }
}
