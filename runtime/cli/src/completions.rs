//! `stratc completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use stratc_data::error::Result;

use crate::terminal::print;

#[derive(clap::Args)]
pub(crate) struct Args {
    shell: Shell,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "stratc", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())
}
