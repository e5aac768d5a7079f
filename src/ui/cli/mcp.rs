//! `ralph mcp`

use std::process::ExitCode;

use super::choice::FlowChoice;
use super::environment::working_dir;
use crate::model::diagnostic::Result;
use crate::ui::mcp;

/// Serve this project's flows to an editor's agent, over MCP on stdin and stdout
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  claude mcp add ralph -- ralph mcp\n  ralph mcp --flow tasks.md")]
pub struct Args {
    #[command(flatten)]
    choice: FlowChoice,
}

pub fn run(args: Args) -> Result<ExitCode> {
    mcp::serve(working_dir()?, args.choice.flow).map(|()| ExitCode::SUCCESS)
}
