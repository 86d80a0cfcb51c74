//! From a strategy and a tile of combinations to the steps that compute each chunk of time.
//!
//! `lower` resolves the params, so that equal series meet in one graph (`graph`), and turns conditions into
//! bitmasks (`signals`). `precision` finds what may be approximate, `linear` collapses it, and `schedule` orders it.

mod blueprint;
mod form;
mod graph;
mod intern;
mod lifetimes;
mod linear;
mod lower;
mod pattern;
mod precision;
mod scales;
mod schedule;
mod series;
mod signals;
mod steps;

pub use blueprint::Blueprint;
pub use form::{Envelope, MAX_ORDER, Part, Tap};
pub use graph::Graph;
pub use lower::{Run, TileGraph};
pub use pattern::{Outcomes, Pattern};
pub use scales::SHARED_FROM;
pub use series::{Domain, Kernel, Number, Pick, Recurrence, RecurrenceOperand, Series, SeriesId, SmoothOutput, Source};
pub use signals::{Signal, SignalId};
pub use steps::{Convolution, Feed, Integrals, Match, Method, Plan, Step, Test};
