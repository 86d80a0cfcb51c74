//! Stands in for `present` in a build without the `gpu` feature.

use std::sync::Arc;

use stratc_compiler::ir::Program;
use stratc_data::error::{Error, Result};
use stratc_engine::cpu::Cpu;
use stratc_engine::{Adapter, Backend};

fn missing<T>() -> Result<T> {
    let hint = "install it again with the `gpu` feature, which is on by default";
    Err(Error::Failure(format!("this stratc was built without GPU support\nhint: {hint}")))
}

pub fn adapters() -> Result<Vec<Adapter>> {
    missing()
}

pub(crate) fn open(_device: usize) -> Result<Adapter> {
    missing()
}

pub(crate) fn auto(cpu: Cpu) -> Box<dyn Backend> {
    Box::new(cpu)
}

pub(crate) fn on_device(_cpu: Cpu, _device: usize) -> Result<Box<dyn Backend>> {
    missing()
}

pub(crate) fn plain_f32(_program: &Arc<Program>) -> Result<Box<dyn Backend>> {
    missing()
}

pub fn wgsl(_program: &Program, _combination: &[f64]) -> Result<String> {
    missing()
}

pub fn placement(_program: &Program, _combinations: impl Iterator<Item = Vec<f64>>) -> Option<Vec<String>> {
    None
}
