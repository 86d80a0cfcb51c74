use std::process::ExitCode;

/// It reuses freed memory and asks for huge pages. With the system's allocator, page faults take a tenth of a short
/// sweep's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    stratc_runtime::cli::main(std::env::args_os()).into()
}
