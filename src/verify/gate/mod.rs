//! Running the command that decides whether work counts, and wording its result for an agent.

mod no_tests;
mod program;
mod rerun;
mod result;
#[cfg(test)]
mod tests;
mod turns;

use std::path::Path;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

pub use self::program::missing_program;
pub use self::rerun::until_settled;
pub use self::result::{GateResult, GateStatus};
use self::turns::Turn;
pub use self::turns::turns_notice;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::Gate;
use crate::model::roll::{Roll, some_of};
use crate::system::fs::check_room;
use crate::system::process::{self, Exit, Next, Spec};
use crate::system::sandbox::Confinement;
use crate::verify::junit::TestReport;
use crate::verify::roll_call::{Hooks, Output, Reports};

const TAIL_WITH_REPORT: usize = 2000;
const TAIL_ALONE: usize = 6000;
const FAILURES_NAMED: usize = 10;

/// One run. [`until_settled`] adds the reruns.
pub async fn run(
    gate: &Gate,
    cwd: &Path,
    env: &[(String, String)],
    sandbox: &Confinement,
    cancel: &CancellationToken,
) -> Result<GateResult> {
    // A report that the flow names has the results, and the hooks might replace the reporter that writes it.
    let hooks = if gate.roll_call && gate.report.is_none() { Some(Hooks::write()?) } else { None };
    let (env, sandbox) = match &hooks {
        Some(hooks) => {
            ([env, &hooks.variables(&gate.run, cwd, env)].concat(), &sandbox.writing(hooks.folder()))
        }
        None => (env.to_vec(), sandbox),
    };
    loop {
        let Some(turn) = cancel.run_until_cancelled(Turn::take(gate, sandbox)).await.transpose()? else {
            return Ok(GateResult::without_run(GateStatus::Cancelled, String::new()));
        };
        let spec = Spec {
            env: env.clone(),
            sandbox: sandbox.clone(),
            on_listen: turn.on_listen(),
            ..Spec::shell(&gate.run, cwd, gate.timeout)
        };
        let ran = run_once(gate, cwd, spec, cancel).await?;
        if turn.end(ran.passed(), &ran.feedback) {
            return Ok(ran);
        }
    }
}

async fn run_once(gate: &Gate, cwd: &Path, spec: Spec, cancel: &CancellationToken) -> Result<GateResult> {
    let reports = Reports::before_gate(cwd, gate.report.as_deref())?;
    let cannot_run = |error: std::io::Error| Diagnostic::io("run the gate in", cwd, &error);
    let started = Instant::now();
    let mut output = Output::new(cwd, &spec.env);
    let running = process::run(spec, cancel, |stream, bytes| {
        output.push(stream, bytes);
        Next::Continue
    });
    let exit = running.await.map_err(cannot_run)?;
    let millis = started.elapsed().as_millis() as u64;
    let (printed, output) = output.finish();
    if matches!(exit, Exit::Code(1..) | Exit::Signal(_)) {
        // A failure on a full disk says nothing of the work.
        check_room(cwd, &output).map_err(cannot_run)?;
    }

    let (report, problem) = match reports.read(&output, !printed.is_empty()) {
        Ok(report) => (report, None),
        Err(problem) => (None, Some(problem)),
    };
    let counts = report.as_ref().map(|report| report.counts);
    let has_failed_case = counts.is_some_and(|counts| counts.failed > 0);
    let roll = if gate.roll_call { roll_of(gate, printed, report.as_ref()) } else { Roll::default() };
    let failing = roll.failing();
    let status = match exit {
        Exit::Code(0) if failing.is_empty() => GateStatus::Passed,
        Exit::Code(0) => GateStatus::Failed,
        Exit::Code(_) if !has_failed_case && roll.count_run() == 0 && no_tests::said(&gate.run, &output) => {
            GateStatus::NoTests
        }
        Exit::Code(126 | 127) => GateStatus::NotFound,
        Exit::TimedOut => GateStatus::TimedOut,
        Exit::Cancelled => GateStatus::Cancelled,
        _ => GateStatus::Failed,
    };

    let mut parts = vec![match exit {
        Exit::Code(0) if !failing.is_empty() => {
            format!("The gate `{}` exited with status 0, but a test failed.", gate.run)
        }
        _ => format!("The gate `{}` {}.", gate.run, ending(&exit, gate.timeout)),
    }];
    match report {
        Some(report) if has_failed_case || report.problem.is_some() => parts.push(report.to_string()),
        _ if !failing.is_empty() => parts.push(format!("Failed: {}", some_of(&failing, FAILURES_NAMED))),
        _ if status != GateStatus::Passed => parts.extend(problem),
        _ => {}
    }
    parts.extend(tail(&output, if has_failed_case { TAIL_WITH_REPORT } else { TAIL_ALONE }));
    // The next attempt may be in another worktree, so paths into this one would mislead it.
    let feedback = process::mask(&parts.join("\n\n")).replace(&format!("{}/", cwd.display()), "");
    Ok(GateResult { counts, roll, millis, ..GateResult::without_run(status, feedback) })
}

/// The report that the flow names stands in for what was printed. Those that were found add to it.
fn roll_of(gate: &Gate, printed: Roll, report: Option<&TestReport>) -> Roll {
    let mut roll = if gate.report.is_some() { Roll::default() } else { printed };
    if let Some(report) = report {
        roll.is_read = true;
        roll.add(report.results.iter().map(|(name, status)| (process::mask(name), *status)));
    }
    roll
}

/// How a command ended, to follow its name.
pub fn ending(exit: &Exit, timeout: Duration) -> String {
    match exit {
        Exit::Code(0) => "passed".into(),
        Exit::Code(code) => format!("failed with exit status {code}"),
        Exit::Signal(signal) => format!("was killed by signal {signal}"),
        Exit::TimedOut | Exit::Idle => format!("timed out after {}", humantime::format_duration(timeout)),
        Exit::Cancelled | Exit::Ended => "was stopped".into(),
    }
}

fn tail(output: &str, chars: usize) -> Option<String> {
    let output = output.trim_end();
    match output.char_indices().rev().take(chars).last()? {
        (0, _) => Some(format!("Its output:\n{output}")),
        (start, _) => Some(format!("The end of its output:\n{}", &output[start..])),
    }
}
