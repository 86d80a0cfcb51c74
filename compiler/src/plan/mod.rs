//! Plans a tile of combinations: turns a strategy into the tasks that compute each chunk of time.
//!
//! `lower` resolves the params, so that equal series meet in one graph (`graph`), and turns conditions into
//! bitmasks (`signals`). `precision` finds what may be approximate, and `linear` collapses it into `form`s.
//! `schedule` orders the runs, `scheduler` their `tasks`, and `lifetimes` frees what is done with.

mod form;
mod graph;
mod intern;
mod lifetimes;
mod linear;
mod lower;
mod pattern;
mod precision;
mod print;
mod scales;
mod schedule;
mod scheduler;
mod series;
mod signals;
mod signs;
mod tasks;

pub use form::{Envelope, MAX_ORDER, Part, Tap};
pub use graph::Graph;
pub use lower::{Run, TileGraph};
pub use pattern::{Outcomes, Pattern};
pub use series::{
    Domain, Kernel, Number, Pick, Recurrence, RecurrenceOperand, Sampling, Series, SeriesId, SmoothOutput,
};
pub use signals::{Signal, SignalId};
pub use signs::SHARED_FROM;
pub use tasks::{ByCandle, Convolution, Feed, Integrals, Match, Method, Plan, Task, Test};
