//! `ralph demo`

use std::path::PathBuf;
use std::process::ExitCode;

use super::{output, run};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::tasks::project;

/// Watch three scripted agents build a small project test-first. Needs only git, and costs nothing.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph demo\n  ralph demo my-demo")]
pub struct Args {
    /// A new or empty folder for the project [default: a temporary one, which is kept]
    dir: Option<PathBuf>,
}

const INTRODUCTION: &str = "\
The model is scripted: no agent CLI is called, and the costs shown are made up.
The worktrees, tests and merges are real. Watch for a false claim of success
that the gate catches, a merge conflict, and a gap that only verification finds.
";

const NEXT: &str = "  git log --stat                    # what landed; the tests pass at each commit
  sh blog.sh slug 'Hello, World!'   # what was built
  ralph report                      # what happened, item by item
  ralph dashboard                   # the same in a browser

To use a real model, run `ralph init tdd-implementation` in your own project.";

pub fn run(args: Args) -> Result<ExitCode> {
    let root = project::demo::create(args.dir.as_deref())?;
    let shown = root.display().to_string();
    output::line(format_args!("Three agents build three specs, test-first, in {shown}\n"));
    output::line(INTRODUCTION);

    std::env::set_current_dir(&root).map_err(|error| Diagnostic::io("enter", &root, &error))?;
    let code = run::execute(run::Args { agents: Some(3), ..run::Args::default() })?;

    let folder = shlex::try_quote(&shown).unwrap_or_default();
    if code == ExitCode::SUCCESS {
        output::line(format_args!("\nHave a look:\n  cd {folder}\n{NEXT}"));
    } else {
        output::line(format_args!(
            "\nThe demo did not finish. To carry on:\n  cd {folder}\n  ralph run --agents 3"
        ));
    }
    Ok(code)
}
