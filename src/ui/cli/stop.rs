//! `ralph stop` and `ralph reset-breaker`

use std::process::ExitCode;
use std::time::{Duration, Instant};

use super::choice::FlowChoice;
use super::environment::working_dir;
use super::output;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::run::control;
use crate::tasks::project::{self, Project};
use crate::tasks::store::runs;
use crate::ui::report::Catalog;

/// Time enough for agents that ignore the first signal to be killed.
const STOPPING_TAKES: Duration = Duration::from_secs(30);

/// Stop the project's runs once their current launches end
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  ralph stop\n  ralph stop --now -f tasks.md")]
pub struct Stop {
    /// End the current launches too, at no cost in attempts
    #[arg(long)]
    now: bool,
    #[command(flatten)]
    choice: FlowChoice,
}

pub fn stop(args: Stop) -> Result<ExitCode> {
    let here = working_dir()?;
    let states = match &args.choice.flow {
        Some(flow) => vec![Catalog::one_to_stop(&here, Some(flow))?.state],
        None => runs::state_folders(&project::root(&here)),
    };
    let mut asked = Vec::new();
    for state in &states {
        asked.extend(control::stop_at(state, args.now)?);
    }
    let give_up = Instant::now() + STOPPING_TAKES;
    while args.now
        && states.iter().any(|state| project::flows::live_runs(state).iter().any(|run| asked.contains(run)))
    {
        if Instant::now() > give_up {
            return Err(Diagnostic::error("the run has not stopped")
                .help("it may be frozen; `ralph health` gives its pid"));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    output::line(match (asked.is_empty(), args.now) {
        (true, _) => "No run is live.",
        (false, true) => "Stopped.",
        (false, false) => "The run will stop once its current launches end; `ralph stop --now` ends them.",
    });
    Ok(ExitCode::SUCCESS)
}

/// Close the circuit breaker
#[derive(Debug, Default, clap::Args)]
#[command(after_help = "Example:\n  ralph reset-breaker")]
pub struct ResetBreaker {
    #[command(flatten)]
    choice: FlowChoice,
}

pub fn reset_breaker(args: ResetBreaker) -> Result<ExitCode> {
    let project: Project = args.choice.load()?;
    control::reset_breaker(&project)?;
    output::line("The circuit breaker is closed.");
    Ok(ExitCode::SUCCESS)
}
