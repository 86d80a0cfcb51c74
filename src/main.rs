use std::process::ExitCode;
use std::thread;
use std::time::Duration;

/// It reuses freed memory and asks for huge pages. With the system's allocator, short sweeps take a tenth to a quarter
/// longer.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    spare_address_space();
    // Without this thread, the only loss is some memory.
    let _ = thread::Builder::new().spawn(return_freed_memory);
    stratc_runtime::cli::main(std::env::args_os()).into()
}

/// Both allocators reserve far more than they use: this one a GiB at a time, and the system's 64 MiB for each thread.
/// That is free, except under `ulimit -v`, which clusters often set.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
fn spare_address_space() {
    const RESERVED_KIB: std::ffi::c_long = 64 << 10;
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it writes only `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    if limit.rlim_cur != libc::RLIM_INFINITY {
        mimalloc::option_set(mimalloc::sys::mi_option_arena_reserve, RESERVED_KIB);
        // SAFETY: no other thread has started yet.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

/// The allocator is slow to do so, and what a long sweep's tiles leave behind would add up.
fn return_freed_memory() {
    loop {
        thread::sleep(Duration::from_millis(200));
        mimalloc::collect(true);
    }
}
