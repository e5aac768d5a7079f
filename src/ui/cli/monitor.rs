//! `ralph monitor`

use std::io::IsTerminal;
use std::process::ExitCode;

use super::choice::FlowOrFile;
use super::lookup;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::ui::monitor;

/// Watch and steer a flow's runs in the terminal
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph monitor\n  ralph monitor tasks.md")]
pub struct Args {
    #[command(flatten)]
    flow: FlowOrFile,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let project = lookup::one(args.flow.name())?;
    if !(std::io::stdin().is_terminal() && std::io::stdout().is_terminal()) {
        let help = "without one, use `ralph status`, `ralph logs -f` or `ralph health`";
        return Err(Diagnostic::error("the monitor needs a terminal").help(help));
    }
    monitor::run(project).map(|()| ExitCode::SUCCESS)
}
