//! The two functions of a [`crate::lanes::LanePlan`], which the runtime calls in turn: one takes a group through its
//! quiet bars in vectors, and the other takes single accounts through their events.

mod vector;

mod events;
mod quiet;

pub use events::lane_events;
pub use quiet::quiet_bars;
