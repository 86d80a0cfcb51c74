//! Choosing a backend.

use std::str::FromStr;
use std::sync::Arc;

use stratc_compiler::ir::Program;

use crate::backend::cpu::Cpu;
use crate::backend::interp::Interpreter;
use crate::backend::{Backend, Needs};
use crate::error::Result;

#[derive(Clone, Copy, Debug, Default)]
pub enum Engine {
    #[default]
    Auto,
    Interp,
    Jit,
    /// A backend of the caller's own.
    Custom(fn(Arc<Program>, Needs) -> Box<dyn Backend>),
}

impl Engine {
    /// What `verify` compares with the interpreter when it is not told.
    pub fn compiled() -> Vec<Engine> {
        vec![Engine::Jit]
    }

    pub fn build(self, program: &Arc<Program>, needs: Needs) -> Result<Box<dyn Backend>> {
        let program = program.clone();
        Ok(match self {
            Engine::Auto | Engine::Jit => Box::new(Cpu::new(program, needs)),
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
            _ => Err("the backends are auto, interp and jit"),
        }
    }
}
