//! `ralph e2e`

use std::process::ExitCode;

use super::run;
use crate::model::diagnostic::Result;

/// Run every loop in order, as ralphflow's e2e does; -n then counts for each loop
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph e2e -f my-app -n 20", mut_arg("what", |what| what.hide(true)))]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    run: run::Args,
}

pub fn execute(Args { run: mut args }: Args) -> Result<ExitCode> {
    args.settings.launches_per_loop = args.settings.max_iterations.take();
    run::execute(args)
}
