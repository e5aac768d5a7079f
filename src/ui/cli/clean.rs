//! `ralph clean`

use std::process::ExitCode;
use std::time::Duration;

use super::environment::working_dir;
use super::output;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::parse_duration;
use crate::model::text;
use crate::run::control::{self, Cleaned};
use crate::tasks::project;

/// Remove the project's idle worktrees and old runs; work that has not landed is kept
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  ralph clean --dry-run\n  ralph clean --older-than 48h")]
pub struct Args {
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove the journals and logs of runs this old; each flow's latest run always stays
    #[arg(long, value_name = "DUR", value_parser = parse_duration, default_value = "30d")]
    older_than: Duration,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Cleaned { workspaces, runs, run_bytes, unlanded } =
        control::clean(&project::root(&working_dir()?), args.older_than, args.dry_run)?;
    let (removed, freed, are) =
        if args.dry_run { ("Would remove", "free", "would be") } else { ("Removed", "freed", "are") };
    if workspaces.removed + runs == 0 {
        output::line("Nothing to remove.");
    } else {
        output::line(format!(
            "{removed} {} and {}, and {freed} {}.",
            text::count(workspaces.removed, "worktree"),
            text::count(runs, "old run"),
            size(workspaces.bytes + run_bytes)
        ));
    }
    if workspaces.in_use > 0 {
        output::line(format!("In use by a run: {}.", text::count(workspaces.in_use, "worktree")));
    }
    if unlanded > 0 {
        output::line(format!("Kept for the next run: the work on {}.", text::count(unlanded, "item")));
    }
    for (name, reference) in &workspaces.saved {
        output::line(format!("The edits that {name} left unfinished {are} kept as {reference}"));
    }
    for reason in &workspaces.refused {
        let problem = Diagnostic::warning(format!("a worktree stays, as it may hold work: {reason}"));
        output::diagnostic(&problem.help("take from it what you need, and delete it yourself"));
    }
    Ok(ExitCode::SUCCESS)
}

fn size(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{} kB", bytes.div_ceil(1000)),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}
