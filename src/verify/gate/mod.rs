//! Running the command that decides whether work counts, and wording its result for an agent.

mod no_tests;
mod program;
#[cfg(test)]
mod tests;
mod turns;

use std::io::ErrorKind;
use std::path::Path;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

pub use self::program::missing_program;
use self::turns::Turn;
pub use self::turns::turns_notice;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{EventKind, GatePlace};
use crate::model::flow::Gate;
use crate::model::item::Key;
use crate::system::fs;
use crate::system::process::{self, Exit, Spec};
use crate::system::sandbox::Confinement;
use crate::verify::junit;

const KEPT_BYTES: usize = 32 << 10;
const TAIL_WITH_REPORT: usize = 2000;
const TAIL_ALONE: usize = 6000;

#[derive(Clone, Debug, PartialEq)]
pub struct GateResult {
    pub status: GateStatus,
    /// The command, how it ended, the report's failures and the end of its output.
    pub feedback: String,
    pub counts: Option<junit::TestCounts>,
    pub millis: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GateStatus {
    Passed,
    Failed,
    /// It failed only because there are no tests yet.
    NoTests,
    /// The shell could not find or start the command.
    NotFound,
    TimedOut,
    Cancelled,
}

impl GateResult {
    /// The result of a gate that never started.
    pub fn without_run(status: GateStatus, feedback: String) -> Self {
        Self { status, feedback, counts: None, millis: 0 }
    }

    pub fn passed(&self) -> bool {
        self.status == GateStatus::Passed
    }

    /// Something is broken. A project that has no tests yet is not.
    pub fn is_red(&self) -> bool {
        matches!(self.status, GateStatus::Failed | GateStatus::NotFound | GateStatus::TimedOut)
    }

    /// `None` for a gate that was cancelled.
    pub fn event(
        &self,
        items: Vec<Key>,
        launch: Option<u64>,
        place: GatePlace,
        expected_to_fail: bool,
    ) -> Option<EventKind> {
        (self.status != GateStatus::Cancelled).then(|| EventKind::GateFinished {
            items,
            launch,
            place,
            passed: self.passed(),
            expected_to_fail,
            millis: self.millis,
            output: self.feedback.clone(),
        })
    }
}

/// The exit status alone decides; a report only makes the feedback better.
pub async fn run(
    gate: &Gate,
    cwd: &Path,
    env: &[(String, String)],
    sandbox: &Confinement,
    cancel: &CancellationToken,
) -> Result<GateResult> {
    loop {
        let Some(turn) = cancel.run_until_cancelled(Turn::take(gate, sandbox)).await.transpose()? else {
            return Ok(GateResult::without_run(GateStatus::Cancelled, String::new()));
        };
        let spec = Spec {
            env: env.to_vec(),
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
    let report_path = gate.report.as_ref().map(|report| cwd.join(report));
    if let Some(path) = &report_path
        && let Err(error) = std::fs::remove_file(path)
        && !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
    {
        return Err(
            Diagnostic::io("remove the old report", path, &error).help("gate.report must name a file")
        );
    }
    let started = Instant::now();
    let captured = process::capture(spec, cancel, KEPT_BYTES).await;
    let captured = captured.map_err(|error| Diagnostic::io("run the gate in", cwd, &error))?;
    let millis = started.elapsed().as_millis() as u64;

    let output = console::strip_ansi_codes(&captured.output);
    let report = report_path.as_deref().map(read_report);
    let counts = report.as_ref().and_then(|report| report.as_ref().ok()).map(|report| report.counts);
    let has_failures = counts.is_some_and(|counts| counts.failed > 0);
    let status = match captured.exit {
        Exit::Code(0) => GateStatus::Passed,
        Exit::Code(_) if !has_failures && no_tests::said(&gate.run, &output) => GateStatus::NoTests,
        Exit::Code(126 | 127) => GateStatus::NotFound,
        Exit::TimedOut => GateStatus::TimedOut,
        Exit::Cancelled => GateStatus::Cancelled,
        _ => GateStatus::Failed,
    };

    let mut parts = vec![format!("The gate `{}` {}.", gate.run, ending(&captured.exit, gate.timeout))];
    match report {
        Some(Ok(report)) if has_failures || report.problem.is_some() => parts.push(report.to_string()),
        Some(Err(problem)) if status != GateStatus::Passed => parts.push(problem),
        _ => {}
    }
    parts.extend(tail(&output, if has_failures { TAIL_WITH_REPORT } else { TAIL_ALONE }));
    Ok(GateResult {
        status,
        // The next attempt may be in another worktree, so paths into this one would mislead it.
        feedback: process::mask(&parts.join("\n\n")).replace(&format!("{}/", cwd.display()), ""),
        counts,
        millis,
    })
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

fn read_report(path: &Path) -> Result<junit::TestReport, String> {
    match fs::read_text(path, junit::MAX_BYTES) {
        Ok(Some(file)) => Ok(junit::parse(&file.into_plain())),
        Ok(None) => Err(format!("It wrote no report at {}.", path.display())),
        Err(problem) => Err(format!("Its report was not read: {}.", problem.message)),
    }
}

fn tail(output: &str, chars: usize) -> Option<String> {
    let output = output.trim_end();
    match output.char_indices().rev().take(chars).last()? {
        (0, _) => Some(format!("Its output:\n{output}")),
        (start, _) => Some(format!("The end of its output:\n{}", &output[start..])),
    }
}
