//! Combinations that are known to be valid, which are the only kind that a backend takes.
//!
//! A [`Validator`] makes a [`Combination`] of any values that pass. [`Rows`] validates a whole grid once, and then
//! lists any of its combinations with no further check. Nothing outside this module can make one.

mod combination;
mod grid;
mod rows;
mod validator;

pub use combination::Combination;
pub use grid::Grid;
pub use rows::Rows;
pub use validator::{Invalid, TimeframeUse, Validator};
