//! Bars, backends, sweeps, studies and the command line. Internal to stratc: nothing here is a stable interface.
//!
//! A [`study::Study`] says what to run. [`sweep::sweep`], [`run::run`] and [`verify::verify`] take one, report to an
//! [`observer::Observer`], and return plain data. Each is built on a [`job::Job`].

pub mod agreement;
pub mod audit;
pub mod backend;
pub mod bars;
pub mod bench;
pub mod cli;
pub mod cluster;
pub mod engine;
mod equity;
pub mod error;
pub mod grid;
pub mod job;
pub mod market;
pub mod metrics;
pub mod objective;
pub mod observer;
pub mod output;
pub mod report;
pub mod run;
pub mod search;
pub mod source;
pub mod strategy;
pub mod study;
pub mod sweep;
pub mod symbols;
pub mod verify;
pub mod walk;
pub mod workers;
