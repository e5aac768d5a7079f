//! `ralph demo`

use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::signal::unix::{SignalKind, signal};

use super::output;
use crate::diagnostic::{Diagnostic, Result};
use crate::{process, project};

/// Watch three scripted agents build a small project test-first. Needs only git, and costs nothing.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph demo\n  ralph demo my-demo")]
pub struct Args {
    /// A new or empty folder for the project [default: a temporary one, which is kept]
    dir: Option<PathBuf>,
}

const INTRODUCTION: &str = "\
The model is scripted: no agent CLI is called, nothing is spent, and the costs shown are made up.
The worktrees, tests and merges are real. Watch for a false claim of success that the gate catches,
a merge conflict, and a gap that only verification finds.
";

const NEXT: &str = "  git log --stat                    # what landed; the tests pass at every commit
  sh blog.sh slug 'Hello, World!'   # what was built
  ralph report                      # what happened, item by item
  ralph dashboard                   # the same in a browser

That model was scripted. To use a real one, run `ralph init tdd-implementation` in your own project.";

pub fn run(args: Args) -> Result<ExitCode> {
    let root = project::demo::create(args.dir.as_deref())?;
    let shown = root.display().to_string();
    output::line(format_args!("Three agents will take three specs through the TDD flow in {shown}"));
    output::line(INTRODUCTION);

    let status = super::runtime()?.block_on(run_flow(&root));
    let status = status.map_err(|error| Diagnostic::io("start ralph in", &root, &error))?;

    let folder = shlex::try_quote(&shown).unwrap_or_default();
    if status.success() {
        output::line(format_args!("\nHave a look:\n  cd {folder}\n{NEXT}"));
    } else {
        output::line(format_args!(
            "\nThe demo did not finish. To carry on:\n  cd {folder}\n  ralph run --agents 3"
        ));
    }
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}

/// Runs the command that a user would type. Told to stop, it waits for that run to stop cleanly.
async fn run_flow(root: &Path) -> io::Result<ExitStatus> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut command = tokio::process::Command::new(process::own_program());
    let mut child = command.args(["run", "--agents", "3"]).current_dir(root).spawn()?;
    loop {
        tokio::select! {
            status = child.wait() => return status,
            // The terminal sends a Ctrl-C to the child as well.
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {
                if let Some(pid) = child.id() {
                    kill(Pid::from_raw(pid.cast_signed()), Signal::SIGTERM)?;
                }
            }
        }
    }
}
