//! Files that stratc writes. Each appears whole or not at all.

mod column;
mod encoder;
mod file;
mod json;
#[cfg_attr(not(feature = "parquet"), path = "no_parquet.rs")]
mod parquet;
mod reader;
mod table;

pub use column::{Column, Kind, record, refuse_repeated_names};
pub use encoder::Encoder;
pub use file::{Destination, WholeFile, names_standard_output};
pub use json::Document;
pub use reader::TableReader;
pub use table::Prefix;
pub use table::Table;
