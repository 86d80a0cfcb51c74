//! Contains the panics of other crates' decoders. Some panic on a damaged file, which is bad input and not a bug.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

thread_local! {
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Runs a decoder, and returns `None` if it panics.
pub(crate) fn contain<T>(decode: impl FnOnce() -> T) -> Option<T> {
    let outer = IS_CONTAINED.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(decode));
    IS_CONTAINED.set(outer);
    outcome.ok()
}

/// Whether a panic on this thread would now become an error. The panic hook belongs to the program, which can ask this
/// to keep such a panic quiet.
pub fn are_contained() -> bool {
    IS_CONTAINED.get()
}
