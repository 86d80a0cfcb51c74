//! From a strategy and a tile of combinations to the steps that compute each chunk of time.
//!
//! `lower` resolves the params, so that equal series meet in one graph (`series`), and turns conditions into
//! bitmasks (`signals`). `precision` finds what may be approximate, `linear` collapses it, and `schedule` orders it.

mod blueprint;
mod cycles;
mod gate;
mod intern;
mod linear;
mod lower;
mod precision;
mod schedule;
mod series;
mod signals;
mod steps;

pub use blueprint::Blueprint;
pub use cycles::Cycle;
pub use gate::{Gate, is_steady};
pub use linear::{Envelope, Form, MAX_ORDER, Part, Sizes, Tap};
pub use lower::{Binding, Run, TileGraph};
pub use schedule::SHARED_FROM;
pub use series::{
    Domain, Graph, Kernel, Number, Pick, Recurrence, RecurrenceOperand, Series, SeriesId, SmoothOutput, Source,
};
pub use signals::{Rail, Signal, SignalId};
pub use steps::{Convolution, Integrals, Method, Plan, Step, Test};
