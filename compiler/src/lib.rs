//! From a syntax tree to the IR, and from the IR to plans and code. It does no I/O and needs no device.
//! Internal to stratc: nothing here is a stable interface.

mod analysis;
pub mod arithmetic;
pub mod check;
pub mod emit;
pub mod explain;
pub mod ir;
pub mod plan;
pub mod rewrite;
pub mod settle;
pub mod shader;
pub mod tally;

/// Runs one level of a recursion over a graph, on a new stack if this one is nearly full. A file's chain of `let`s
/// can be far deeper than any one expression.
pub fn descend<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}
