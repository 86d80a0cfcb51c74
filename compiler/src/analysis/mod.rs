//! What the emitters and the planner need to know about a [`crate::settle::Variant`].

mod cycles;
mod dependence;
mod gate;

pub use cycles::Cycle;
pub use dependence::Axes;
pub use gate::{Gate, is_steady};
