//! `ralph schema`

use std::process::ExitCode;

use super::output;
use crate::model::diagnostic::Result;

/// Print the JSON Schema of ralphflow.yaml, for editors
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph schema > ralphflow.schema.json")]
pub struct Args {}

pub fn run(Args {}: Args) -> Result<ExitCode> {
    output::line(format_args!("{:#}", crate::model::flow::schema()));
    Ok(ExitCode::SUCCESS)
}
