//! A scan as x86-64 code with vectors of 256 bits, which is twice what Cranelift has.
//!
//! A body has no branches or calls, so this needs only `select` to pick the instructions, `registers` to place their
//! values, and `assembler` to encode them.

mod assembler;
mod registers;
mod select;

use std::mem::offset_of;

use self::assembler::{ARGUMENTS, Address, Assembler, BAR, COMMON, CONSTANTS, ROWS, SCRATCH, STREAMS};
use self::registers::{Allocator, REGISTERS};
use self::select::Selection;
use super::abi::{ScanArguments, Stream, Vector};
use crate::scan::{Body, Layout};

/// One step can need this many registers at once.
const MIN_FREE: usize = 4;
const MIN_PINNED: usize = 1;
const MAX_JAMMED: usize = 4;

/// A [`super::abi::ScanFn`].
pub struct MachineCode {
    pub bytes: Vec<u8>,
    /// The number of vectors that it needs at [`ScanArguments::scratch`].
    pub scratch: usize,
}

/// The code serves only for this many `vectors`.
pub fn scan(body: &Body, layout: &Layout, vectors: usize) -> MachineCode {
    // Unroll and jam: one vector's instructions mostly wait for one another, so as many as fit go side by side.
    let pressure = |selection: &Selection| emit(selection, layout, 0).1.max(1);
    let most = ((REGISTERS - MIN_PINNED) / pressure(&Selection::new(body, layout, 1))).clamp(1, MAX_JAMMED);
    let jammed = (1..=most).rfind(|&count| vectors.is_multiple_of(count)).unwrap_or(1);
    let selection = Selection { is_whole: jammed == vectors, ..Selection::new(body, layout, jammed) };
    emit(&selection, layout, REGISTERS - pressure(&selection).max(MIN_FREE)).0
}

/// Also gives the number of registers that the inner loop used, besides the `pinned` ones.
fn emit(selection: &Selection, layout: &Layout, pinned: usize) -> (MachineCode, usize) {
    let argument = |offset: usize| Address { base: ARGUMENTS, offset };
    let mut code = Assembler::with_constants(CONSTANTS, &selection.constants);
    code.load_word(SCRATCH, argument(offset_of!(ScanArguments, scratch)));
    code.load_word(COMMON, argument(offset_of!(ScanArguments, common)));
    code.clear(BAR);
    code.load_word(ROWS, argument(offset_of!(ScanArguments, rows)));
    let mut allocator = Allocator::new(&mut code, selection);
    let in_registers = allocator.pin(selection, pinned);

    let next_bar = allocator.code.position();
    allocator.run(&selection.for_each_bar);
    if layout.streams > 0 {
        allocator.code.multiply(STREAMS, BAR, size_of::<Vector>());
        allocator.code.add_word(STREAMS, argument(offset_of!(ScanArguments, streams)));
    }

    let next_vector = allocator.code.position();
    let used = allocator.run(&selection.for_each_vector);
    let scratch = allocator.scratch;
    if !selection.is_whole {
        code.add(ROWS, selection.jammed * layout.rows.len() * size_of::<Vector>());
        code.add(STREAMS, selection.jammed * layout.streams * size_of::<Stream>());
        code.jump_if_below(ROWS, argument(offset_of!(ScanArguments, rows_end)), next_vector);
        code.load_word(ROWS, argument(offset_of!(ScanArguments, rows)));
    }
    code.add(BAR, 1);
    code.jump_if_below(BAR, argument(offset_of!(ScanArguments, bars)), next_bar);
    in_registers.into_iter().for_each(|(row, register)| code.store(row, register));
    (MachineCode { bytes: code.finish(), scratch }, used)
}
