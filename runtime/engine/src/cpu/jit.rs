//! Executable memory, and Cranelift's back end, which fills it.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::sync::LazyLock;

use cranelift_codegen::Context;
use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{Function, Signature};
use cranelift_codegen::isa::{OwnedTargetIsa, TargetFrontendConfig};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module};
use stratc_data::error::{Error, Result};

pub(super) struct CodeMemory(ManuallyDrop<JITModule>);

/// Asking the processor what it can do is slow in a virtual machine, so it is done once.
static ISA: LazyLock<std::result::Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    for (name, value) in [
        ("opt_level", "speed"),
        ("enable_verifier", verify),
        ("unwind_info", "false"),
        // A large strategy's frame is over a page, and must not step over the stack's guard page.
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ] {
        flags.set(name, value).map_err(|error| error.to_string())?;
    }
    cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
});

pub(super) fn target() -> Result<TargetFrontendConfig> {
    Ok(ISA.as_ref().map_err(failure)?.frontend_config())
}

impl CodeMemory {
    pub fn new() -> Result<CodeMemory> {
        let builder = JITBuilder::with_isa(ISA.clone().map_err(failure)?, cranelift_module::default_libcall_names());
        Ok(CodeMemory(ManuallyDrop::new(JITModule::new(builder))))
    }

    pub fn define(&mut self, function: Function) -> Result<FuncId> {
        let id = self.0.declare_anonymous_function(&function.signature).map_err(failure)?;
        self.0.define_function(id, &mut Context::for_function(function)).map_err(failure)?;
        Ok(id)
    }

    /// Compiles a function as it is written, with no optimiser. `None` if this machine lacks an instruction that it needs.
    pub fn define_unoptimised(&mut self, function: &Function) -> Option<FuncId> {
        let isa = self.0.isa();
        debug_assert_eq!(cranelift_codegen::verify_function(function, isa), Ok(()));
        let dominators = DominatorTree::with_function(function, &ControlFlowGraph::with_function(function));
        let (mut registers, mut control) = Default::default();
        let compiled = isa.compile_function(function, &dominators, &mut registers, false, &mut control).ok()?;
        let code = compiled.apply_params(&function.params).buffer;
        // What is left to link is a library's stand-in for an instruction.
        if !code.relocs().is_empty() {
            return None;
        }
        self.define_bytes(code.data(), code.alignment as usize).ok()
    }

    /// Takes machine code that needs no linking.
    pub fn define_bytes(&mut self, bytes: &[u8], alignment: usize) -> Result<FuncId> {
        let signature = Signature::new(self.0.isa().default_call_conv());
        let id = self.0.declare_anonymous_function(&signature).map_err(failure)?;
        self.0.define_function_bytes(id, alignment as u64, bytes, &[]).map_err(failure)?;
        Ok(id)
    }

    /// Makes the functions executable.
    pub fn finalize(&mut self) -> Result<()> {
        self.0.finalize_definitions().map_err(failure)
    }

    /// It holds for as long as this memory does.
    pub fn address(&self, id: FuncId) -> *const u8 {
        self.0.get_finalized_function(id)
    }
}

// SAFETY: the module is only read between compiling and dropping.
unsafe impl Sync for CodeMemory {}

impl Drop for CodeMemory {
    fn drop(&mut self) {
        // SAFETY: the functions are reached only through what owns this, so none is running.
        unsafe { ManuallyDrop::take(&mut self.0).free_memory() }
    }
}

fn failure(error: impl std::fmt::Debug) -> Error {
    Error::Failure(format!("cannot compile native code: {error:?}\nhint: `--backend interp` needs none"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_frames_probe_the_stack_without_a_library_call() {
        let memory = CodeMemory::new().unwrap();
        let flags = memory.0.isa().flags();
        assert!(flags.enable_probestack() && flags.probestack_strategy() == settings::ProbestackStrategy::Inline);
    }
}
