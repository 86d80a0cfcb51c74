use std::process::ExitCode;

fn main() -> ExitCode {
    stratc_runtime::cli::main(std::env::args_os()).into()
}
