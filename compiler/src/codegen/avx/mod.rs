//! A scan as x86-64 code with vectors of 256 bits, which is twice what Cranelift has.
//!
//! A body has no branches or calls, so this needs only `select` to pick the instructions, `registers` to place their
//! values, and `assembler` to encode them.

mod assembler;
mod registers;
mod select;

use std::mem::offset_of;

use self::assembler::{ARGUMENTS, Address, Assembler, BAR, CONSTANTS, ROWS, SCRATCH, STREAMS};
use self::registers::{Allocator, REGISTERS};
use self::select::Selection;
use super::abi::{ScanArguments, Stream, Vector};
use crate::scan::{Body, Layout};

/// One step can need this many registers at once.
const MIN_FREE: usize = 4;

/// A [`super::abi::ScanFn`].
pub struct MachineCode {
    pub bytes: Vec<u8>,
    /// The number of vectors that it needs at [`ScanArguments::scratch`].
    pub scratch: usize,
}

pub fn scan(body: &Body, layout: &Layout) -> MachineCode {
    let selection = Selection::new(body);
    // A trial shows how many registers the inner loop leaves free. They hold what it reads most of the outer loop's.
    let (_, used) = emit(&selection, layout, 0);
    emit(&selection, layout, REGISTERS - used.max(MIN_FREE)).0
}

/// Also gives the number of registers that the inner loop used, besides the `pinned` ones.
fn emit(selection: &Selection, layout: &Layout, pinned: usize) -> (MachineCode, usize) {
    let argument = |offset: usize| Address { base: ARGUMENTS, offset };
    let mut code = Assembler::with_constants(CONSTANTS, &selection.constants);
    code.load_word(SCRATCH, argument(offset_of!(ScanArguments, scratch)));
    code.clear(BAR);

    let next_bar = code.position();
    let mut allocator = Allocator::new(&mut code, selection);
    allocator.run(&selection.for_each_bar);
    allocator.pin(&selection.for_each_vector, pinned);
    allocator.code.load_word(ROWS, argument(offset_of!(ScanArguments, rows)));
    allocator.code.multiply(STREAMS, BAR, size_of::<Vector>());
    allocator.code.add_word(STREAMS, argument(offset_of!(ScanArguments, streams)));

    let next_vector = allocator.code.position();
    let used = allocator.run(&selection.for_each_vector);
    let scratch = allocator.scratch;
    code.add(ROWS, layout.rows.len() * size_of::<Vector>());
    code.add(STREAMS, layout.streams * size_of::<Stream>());
    code.jump_if_below(ROWS, argument(offset_of!(ScanArguments, rows_end)), next_vector);
    code.add(BAR, 1);
    code.jump_if_below(BAR, argument(offset_of!(ScanArguments, bars)), next_bar);
    (MachineCode { bytes: code.finish(), scratch }, used)
}
