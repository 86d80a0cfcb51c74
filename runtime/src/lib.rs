//! Bars, backends, sweeps, studies and the command line. Internal to stratc: nothing here is a stable interface.

pub mod backend;
pub mod bars;
pub mod error;
pub mod market;
pub mod output;
