//! Every test that spans crates.

mod cases;
mod cli;
mod data;
mod differential;
mod errors;
mod runs;
