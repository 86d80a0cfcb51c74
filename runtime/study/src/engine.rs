//! Choosing a backend.

use std::str::FromStr;
use std::sync::Arc;

use stratc_compiler::ir::Program;
use stratc_data::error::Result;
use stratc_engine::cpu::{CodeCache, Cpu};
use stratc_engine::interp::Interpreter;
use stratc_engine::{Backend, Needs};

use crate::gpu;
use crate::strategy::Strategy;

#[derive(Clone, Copy, Debug, Default)]
pub enum Engine {
    #[default]
    Auto,
    Interp,
    Jit,
    /// The GPU backend, on the adapter with this number; 0 is the best.
    Gpu(usize),
    /// A backend of the caller's own.
    Custom(fn(Arc<Program>, Needs) -> Box<dyn Backend>),
}

impl Engine {
    /// What `verify` compares with the interpreter when it is not told.
    pub fn compiled() -> Vec<Engine> {
        [Engine::Jit].into_iter().chain(gpu::open(0).is_ok().then_some(Engine::Gpu(0))).collect()
    }

    /// Applies `--device`, which turns `auto` into `gpu`.
    pub(crate) fn on_device(self, device: usize) -> Engine {
        if matches!(self, Engine::Auto | Engine::Gpu(_)) { Engine::Gpu(device) } else { self }
    }

    /// Builds a backend that compiles all of its code afresh.
    pub fn build(self, program: &Arc<Program>, needs: Needs) -> Result<Box<dyn Backend>> {
        self.build_with(program, needs, &CodeCache::default())
    }

    /// Builds a backend that shares its code with the strategy's other backends, earlier and later.
    pub(crate) fn build_for(self, strategy: &Strategy, needs: Needs) -> Result<Box<dyn Backend>> {
        self.build_with(&strategy.program, needs, &strategy.code)
    }

    fn build_with(self, program: &Arc<Program>, needs: Needs, code: &CodeCache) -> Result<Box<dyn Backend>> {
        let program = program.clone();
        let cpu = |program| Cpu::new(program, needs).with_cache(code);
        Ok(match self {
            Engine::Auto => gpu::auto(cpu(program).or_interpreting()),
            Engine::Jit => Box::new(cpu(program)),
            Engine::Gpu(device) => gpu::on_device(cpu(program), device)?,
            Engine::Interp => Box::new(Interpreter::new(program, needs)),
            Engine::Custom(build) => build(program, needs),
        })
    }

    /// Whether this is the interpreter, against which the others are checked.
    pub(crate) fn is_reference(self) -> bool {
        matches!(self, Engine::Interp)
    }
}

impl FromStr for Engine {
    type Err = &'static str;

    fn from_str(name: &str) -> std::result::Result<Engine, &'static str> {
        match name.trim().to_lowercase().as_str() {
            "auto" => Ok(Engine::Auto),
            "interp" => Ok(Engine::Interp),
            "jit" => Ok(Engine::Jit),
            "gpu" => Ok(Engine::Gpu(0)),
            _ => Err("the backends are auto, interp, jit and gpu"),
        }
    }
}
