//! Lowers a [`crate::compiled::CompiledVariant`] to code. It knows no trading rule.

pub mod abi;
pub mod avx;
pub mod cranelift;
#[cfg(feature = "gpu")]
pub mod wgsl;
