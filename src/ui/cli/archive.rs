//! `ralph archive`

use std::process::ExitCode;

use super::environment::working_dir;
use super::output;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::Overrides;
use crate::tasks::project::{self, Refusal, archive};

/// Save a flow's trackers and data under .ralph-flow/.archives, and start it afresh
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph archive -f tdd-implementation")]
pub struct Args {
    /// The flow, when there are several
    #[arg(short, long, value_name = "NAME|PATH")]
    flow: Option<String>,
    /// List the flow's archives instead, newest first
    #[arg(long)]
    list: bool,
}

pub fn run(args: Args) -> Result<ExitCode, Refusal> {
    let cwd = working_dir()?;
    let project = project::find(&cwd, args.flow.as_deref(), &Overrides::default())?;
    let name = &project.flow.name;
    if args.list {
        let all = archive::list(&project.root, name)?;
        all.iter().for_each(|each| output::line(format!("{}  {} files", each.timestamp, each.file_count)));
        if all.is_empty() {
            output::line(format!("{name} has no archives"));
        }
        return Ok(ExitCode::SUCCESS);
    }
    let archived = archive::archive(&project, chrono::Utc::now())?;
    let path = archived.path.strip_prefix(&cwd).unwrap_or(&archived.path);
    output::line(format!("Saved {name} to {}, and reset it", path.display()));
    if let Some(warning) = archived.warning {
        output::diagnostic(&Diagnostic::warning(warning));
    }
    Ok(ExitCode::SUCCESS)
}
