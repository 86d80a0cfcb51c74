//! The memory of a batch of a scan's instances. See [`crate::scan::Place`].

use crate::scan::WIDTH;

/// The most bars that one call takes.
pub const SCAN_BARS: usize = 64;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(32))]
pub struct Vector(pub [f64; WIDTH]);

/// A vector for each bar. The two to spare put neighbouring streams in different cache sets.
pub type Stream = [Vector; SCAN_BARS + 2];

#[repr(C)]
pub struct ScanArguments {
    /// The rows of one vector of instances after another.
    pub rows: *mut Vector,
    pub rows_end: *mut Vector,
    /// Their streams likewise.
    pub streams: *mut Stream,
    pub common: *const *const f64,
    /// Room for the code's own use.
    pub scratch: *mut Vector,
    /// It is from 1 to [`SCAN_BARS`].
    pub bars: u64,
}

/// On x86-64 it has one convention on every system, so that the assembler need know no other.
#[cfg(target_arch = "x86_64")]
pub type ScanFn = unsafe extern "sysv64" fn(*const ScanArguments);
#[cfg(not(target_arch = "x86_64"))]
pub type ScanFn = unsafe extern "C" fn(*const ScanArguments);
