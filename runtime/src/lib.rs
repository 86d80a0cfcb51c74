//! Bars, backends, sweeps, studies and the command line. Internal to stratc: nothing here is a stable interface.
//!
//! A [`study::Study`] says what to run. Each of the [`commands`] takes one, tells an [`observer::Observer`] how it is
//! going, and returns plain data. The modules are in layers: each uses only those of its own and of earlier ones.

// Failures, progress and messages.
pub mod error;
pub mod observer;
pub mod phases;
mod words;
pub mod workers;

// Files, in and out.
pub mod bars;
pub mod output;
pub mod source;

// A strategy, its grid and its market.
pub mod grid;
pub mod market;
mod search;
pub mod strategy;

// Trading, and the figures that come of it.
mod across;
pub mod backend;
pub mod cluster;
pub mod engine;
pub mod metrics;

// What a user asks for.
pub mod study;

// What the commands share.
mod agreement;
mod equity;
mod heatmap;
mod job;
mod objective;
mod symbols;
mod tables;
pub mod trades;

// The work of each command.
pub mod audit;
pub mod bench;
pub mod run;
pub mod sweep;
pub mod verify;
pub mod walk;

// The ways in.
pub mod cli;
pub mod commands;
mod report;
