//! `ralph health`

use std::process::ExitCode;

use super::choice::FlowOrFile;
use super::{lookup, output};
use crate::model::diagnostic::Result;
use crate::ui::report;

/// Print how each flow and its latest run stand, as JSON for monitors
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  ralph health\n  ralph health --check > /dev/null || echo 'ralph is stuck'"
)]
pub struct Args {
    #[command(flatten)]
    flow: FlowOrFile,
    /// Exit with 1 if the status is "failing"
    #[arg(long)]
    check: bool,
    /// Print Prometheus's text format instead
    #[arg(long)]
    prometheus: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let health = report::health(&lookup::all(args.flow.name())?);
    if args.prometheus {
        output::line(health.prometheus().trim_end());
    } else {
        output::json(&health);
    }
    Ok(if args.check && !health.is_ok() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
