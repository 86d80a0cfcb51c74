//! Series with memory, run for many combinations at once.
//!
//! A recurrence is serial in time and parallel across combinations. A *scan* is one pass over the bars that holds a
//! strategy's recurrences and smoothings, the arithmetic around them, and their comparisons. Each of its instances has
//! a lane of a vector. `fusion` finds the scans of a variant, and `body` turns one into vector expressions.

mod body;
mod fusion;
mod graph;
mod layout;
mod ranges;
mod translate;

pub use body::{Bodies, Body, Tier};
pub use fusion::{Export, Fusion, Site, Variety};
pub use graph::{Output, Scan};
pub use layout::{Layout, MAX_SIZE, Place, WIDTH};
pub use ranges::Interval;
