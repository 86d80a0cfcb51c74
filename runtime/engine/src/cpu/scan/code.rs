//! Compiles the bodies of a scan, and is the boundary with their code.
#![allow(unsafe_code)]

use std::sync::Arc;

use fearless_simd::Level;
use stratc_compiler::codegen::abi::{ScanArguments, ScanFn, Vector};
use stratc_compiler::codegen::{avx, cranelift};
use stratc_compiler::scan::{Bodies, Layout, Scan, Tier};
use stratc_data::error::Result;

use crate::cpu::jit::{self, CodeMemory};
use crate::cpu::once_map::OnceMap;

/// Past this many the code is compiled afresh, so that memory stays flat.
const MAX_CACHED: usize = 256;

/// The code of each scan, for each shape of batch.
#[derive(Default)]
pub(in crate::cpu) struct ScanCache(OnceMap<(Scan, Shape), ScanCode, MAX_CACHED>);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub vectors: usize,
    /// For each input, whether all the lanes read the same series.
    pub is_common: Vec<bool>,
}

impl ScanCache {
    pub(super) fn get(&self, scan: &Scan, shape: &Shape, level: Level) -> Result<Arc<ScanCode>> {
        self.0.get(&(scan.clone(), shape.clone()), || {
            ScanCode::new(Bodies::new(scan, &shape.is_common), shape.vectors, level)
        })
    }
}

/// The fields are those of [`Bodies`].
pub(super) struct ScanCode {
    pub layout: Layout,
    pub assumed: Vec<usize>,
    pub bounded: Vec<usize>,
    /// The number of vectors at [`ScanArguments::scratch`].
    pub scratch: usize,
    tiers: [ScanFn; 3],
    _memory: CodeMemory,
}

#[cfg(target_arch = "x86_64")]
fn has_avx(level: Level) -> bool {
    level.as_avx2().is_some()
}

#[cfg(not(target_arch = "x86_64"))]
fn has_avx(_: Level) -> bool {
    false
}

impl ScanCode {
    fn new(Bodies { layout, tiers, assumed, bounded }: Bodies, vectors: usize, level: Level) -> Result<ScanCode> {
        let (mut memory, mut scratch) = (CodeMemory::new()?, 0);
        let mut define = |body| {
            if !has_avx(level) {
                return memory.define(cranelift::scan(body, &layout, jit::target()?));
            }
            let code = avx::scan(body, &layout, vectors);
            scratch = scratch.max(code.scratch);
            memory.define_bytes(&code.bytes, align_of::<Vector>())
        };
        let functions = [define(&tiers[0])?, define(&tiers[1])?, define(&tiers[2])?];
        memory.finalize()?;
        // SAFETY: both code generators give their functions this signature.
        let tiers = functions.map(|id| unsafe { std::mem::transmute::<*const u8, ScanFn>(memory.address(id)) });
        Ok(ScanCode { layout, assumed, bounded, scratch, tiers, _memory: memory })
    }

    /// # Safety
    /// The arguments have room for all that the layout and `scratch` ask for, for as many vectors as the code was
    /// made for, and for at least one bar.
    pub unsafe fn run(&self, tier: Tier, arguments: &ScanArguments) {
        // SAFETY: as above.
        unsafe { self.tiers[tier as usize](arguments) }
    }
}
