//! `ralph completions`

use std::process::ExitCode;

use super::output;
use crate::model::diagnostic::Result;

/// Print a script that completes ralph's commands and flags in your shell
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  ralph completions bash > ~/.local/share/bash-completion/completions/ralph"
)]
pub struct Args {
    /// The shell to write for
    shell: clap_complete::Shell,
}

pub fn run(args: Args, mut command: clap::Command) -> Result<ExitCode> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "ralph", &mut script);
    output::line(String::from_utf8_lossy(&script).trim_end());
    Ok(ExitCode::SUCCESS)
}
