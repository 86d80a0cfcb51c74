#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod address_space;

use std::process::ExitCode;

use mimalloc::sys::{mi_option_generic_collect, mi_option_purge_delay};

/// It reuses freed memory and asks for huge pages. With the system's allocator, short sweeps take a tenth to a quarter
/// longer.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    purge_freed_memory_sooner();
    stratc_cli::main(std::env::args_os()).into()
}

/// A tile frees its plan and its buffers, and the next tile's often land elsewhere. By default mimalloc keeps freed
/// memory for 4 seconds, and looks for any that is due once in 10,000 slow allocations. Hundreds of tiles can pass in
/// that time, so a long sweep's peak would grow.
fn purge_freed_memory_sooner() {
    // In milliseconds, which mimalloc multiplies by 4. A short sweep ends first, and so pays for no purge.
    mimalloc::option_set(mi_option_purge_delay, 50);
    mimalloc::option_set(mi_option_generic_collect, 1000);
}
