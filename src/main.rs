#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod address_space;

use std::process::ExitCode;
use std::thread;
use std::time::Duration;

/// It reuses freed memory and asks for huge pages. With the system's allocator, short sweeps take a tenth to a quarter
/// longer.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // Without this thread, the only loss is some memory.
    let _ = thread::Builder::new().spawn(return_freed_memory);
    stratc_cli::main(std::env::args_os()).into()
}

/// The allocator is slow to do so, and what a long sweep's tiles leave behind would add up.
fn return_freed_memory() {
    loop {
        thread::sleep(Duration::from_millis(200));
        mimalloc::collect(true);
    }
}
