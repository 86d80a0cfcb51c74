//! Price bars, and the files that they come from.

mod arrow;
mod check;
mod delimited;
mod feather;
mod headerless;
mod join;
mod json;
mod layout;
mod memory;
mod names;
mod number;
mod options;
mod place;
mod read;
mod rows;
mod source;
mod spelling;
mod stamp;
pub mod survey;
pub mod text;
mod time;
mod timing;

use xxhash_rust::xxh3::Xxh3;

pub use memory::Column;
pub use options::{ReadOptions, Wanted};
pub use read::{Loaded, Understood, from_columns, read};
pub use time::{format_time, parse_time};
pub use timing::named_zone;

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

    /// A hash of every time and value held, and of which columns they are in.
    pub fn fingerprint(&self) -> u128 {
        let mut hash = Xxh3::new();
        hash.update(&(self.len() as u64).to_le_bytes());
        hash.update(bytemuck::cast_slice(&self.time));
        let optional = [("open", &self.open), ("high", &self.high), ("low", &self.low), ("volume", &self.volume)];
        let present = optional.into_iter().filter_map(|(name, values)| Some((name, values.as_ref()?)));
        let extras = self.extras.iter().map(|(name, values)| (name.as_str(), values));
        for (name, values) in [("close", &self.close)].into_iter().chain(present).chain(extras) {
            hash.update(name.as_bytes());
            hash.update(&[0]);
            hash.update(bytemuck::cast_slice(values));
        }
        hash.digest128()
    }
}
