//! The backends under test.

use std::sync::Arc;

use stratc_compiler::ir::Program;
use stratc_engine::cpu::Cpu;
use stratc_engine::interp::Interpreter;
use stratc_engine::{Backend, Needs};
use stratc_gpu::Gpu;

pub type Named = (String, Box<dyn Backend>);

/// A new backend is one more line here.
pub fn all(program: &Arc<Program>, needs: Needs) -> Vec<Named> {
    let mut all = Vec::new();
    add(&mut all, [(String::new(), Interpreter::new(program.clone(), needs))]);
    add(&mut all, Cpu::variations(program.clone(), needs));
    let short_chunks = Cpu::variations(program.clone(), needs).pop();
    add(&mut all, short_chunks.map(|(label, cpu)| (label + " in lanes", cpu.always_in_lanes())));
    // Scans have one generator of code for the lowest level and one for the highest, which the short chunks use.
    let mut levels = Cpu::variations(program.clone(), needs).into_iter();
    let ends = [levels.next(), levels.next_back()].into_iter().flatten();
    add(&mut all, ends.map(|(label, cpu)| (label + " in scans", cpu.always_in_scans())));
    let wanted = std::env::var("STRATC_BACKENDS").unwrap_or_default();
    let is_wanted = |name: &str| wanted.split(',').any(|start| name.starts_with(start));
    // Loading a driver is slow, and valgrind finds faults in the loader.
    let device = is_wanted("gpu").then(crate::gpu::device).flatten();
    add(&mut all, device.map(|device| (String::new(), Gpu::new(program.clone(), needs, device))));
    all.retain(|(name, _)| is_wanted(name));
    assert!(!all.is_empty(), "STRATC_BACKENDS={wanted} names no backend");
    all
}

/// Each variation comes with what sets it apart.
fn add<B: Backend + 'static>(all: &mut Vec<Named>, variations: impl IntoIterator<Item = (String, B)>) {
    for (label, backend) in variations {
        all.push((format!("{} {label}", backend.name()).trim_end().to_string(), Box::new(backend)));
    }
}
