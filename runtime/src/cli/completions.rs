//! `stratc completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::terminal::print;
use crate::error::Result;

#[derive(clap::Args)]
pub(super) struct Args {
    shell: Shell,
}

pub(super) fn run(args: Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "stratc", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())
}
