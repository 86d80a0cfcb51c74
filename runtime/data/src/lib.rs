//! Bars, markets and output files. Internal to stratc: nothing here is a stable interface.
//!
//! This is the runtime's lowest layer, so it also holds the [`error::Error`] and the phrases that every layer uses.

pub mod bars;
pub mod error;
pub mod market;
pub mod output;
pub mod panics;
pub mod words;
