//! Compiles each distinct function once. Variants that differ only in their series have the same trade loop.

use std::sync::Arc;

use cranelift_codegen::ir::Function;
use stratc_data::error::Result;

use super::jit::CodeMemory;
use super::once_map::OnceMap;

/// Past this many the code is compiled afresh, so that memory stays flat.
const MAX_CACHED: usize = 512;

pub(super) struct NativeFunction {
    address: usize,
    _memory: CodeMemory,
}

impl NativeFunction {
    /// It holds for as long as this does.
    pub fn address(&self) -> *const u8 {
        std::ptr::with_exposed_provenance(self.address)
    }
}

/// A function is known by its text, which holds all of it.
#[derive(Default)]
pub(super) struct Functions(OnceMap<String, NativeFunction, MAX_CACHED>);

impl Functions {
    pub fn get(&self, function: Function) -> Result<Arc<NativeFunction>> {
        self.0.get(&function.to_string(), || {
            let mut memory = CodeMemory::new()?;
            let id = memory.define(function)?;
            memory.finalize()?;
            Ok(NativeFunction { address: memory.address(id).expose_provenance(), _memory: memory })
        })
    }

    pub fn count(&self) -> usize {
        self.0.values().len()
    }
}
