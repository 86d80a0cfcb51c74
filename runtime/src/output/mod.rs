//! Files that stratc writes. Each appears whole or not at all.

mod column;
mod file;
mod parquet;
mod table;

pub use column::{Column, Kind, record};
pub use file::{Destination, WholeFile, names_standard_output};
pub(crate) use table::TableReader;
pub use table::{Format, Table};
