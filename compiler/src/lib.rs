//! From a syntax tree to the IR, and from the IR to plans and code. It does no I/O and needs no device.
//! Internal to stratc: nothing here is a stable interface.

pub mod arithmetic;
pub mod check;
pub mod emit;
pub mod explain;
pub mod ir;
pub mod plan;
pub mod settle;
pub mod tally;
