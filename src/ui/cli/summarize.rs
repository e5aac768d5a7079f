//! `ralph summarize`

use std::process::ExitCode;

use super::environment::{runtime, working_dir};
use super::output;
use crate::attempt::one_off;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::Overrides;
use crate::system::fs;
use crate::tasks::project::{self, archive};

const PROMPT: &str = "The current folder is the archive of a finished flow: each subfolder is a loop, with its \
    tracker and its data files. Read them, then reply with a summary in markdown for someone who was not there: what \
    was asked for, what was delivered, what was decided and why, and what was left open or failed. Name items by their \
    ids, and state only what the files show. Your whole reply is saved as summary.md, so add nothing around it.\n";

/// Have the agent write summary.md for an archived flow
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph summarize my-app 2026-03-14_09-30")]
pub struct Args {
    /// The flow
    app: String,
    /// The archive, by the name of its folder under .ralph-flow/.archives/APP
    archive_date: String,
    /// The model, in the CLI's own spelling
    #[arg(short, long)]
    model: Option<String>,
}

pub fn execute(args: Args) -> Result<ExitCode> {
    let here = working_dir()?;
    let folder = archive::folder(&project::root(&here), &args.app, &args.archive_date)
        .map_err(|refusal| refusal.problem)?;
    let project =
        project::find(&here, Some(&args.app), &Overrides { model: args.model, ..Overrides::default() })?;
    let path = folder.join("summary.md");
    let before = fs::stamp(&path);
    let reply = runtime()?.block_on(one_off::ask(
        &project,
        &project.flow.loops[0],
        "summarize",
        &folder,
        PROMPT.into(),
    ))?;
    // An agent that no permission level binds may have written the file itself.
    if fs::stamp(&path) == before {
        if reply.trim().is_empty() {
            return Err(Diagnostic::error("the agent's reply was empty, so no summary was written"));
        }
        fs::write_atomic(&path, format!("{}\n", reply.trim()).as_bytes())?;
    }
    output::line(format!("Wrote {}", path.strip_prefix(&here).unwrap_or(&path).display()));
    Ok(ExitCode::SUCCESS)
}
