//! `status.json`, which ralph-claude-code's monitors and its users' scripts read.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use chrono::{DateTime, Local, SecondsFormat, Utc};
use serde_json::json;

use super::Sink;
use crate::model::event::{EventKind, LaunchEnding, RunEnding};
use crate::model::hourly::WINDOW;
use crate::run::schedule::{DENIED, ONLY_TESTS};
use crate::system::fs;
use crate::tasks::project::Project;
use crate::tasks::store::hourly::Hourly;

struct StatusFile {
    path: PathBuf,
    hourly: Hourly,
    caps: (u64, u64),
    launches: u64,
    /// Why the loop ended, where a launch has said more than the run's ending will.
    cause: Option<&'static str>,
}

/// `sink`, which in a ralph-claude-code project also keeps the file current.
pub fn beside(project: &Project, sink: Sink) -> Sink {
    let Some(file) = StatusFile::of(project).map(Mutex::new) else { return sink };
    Arc::new(move |event| {
        file.lock().unwrap_or_else(PoisonError::into_inner).note(&event.kind, event.at);
        sink(event);
    })
}

impl StatusFile {
    fn of(project: &Project) -> Option<Self> {
        let limits = &project.flow.limits;
        let caps = (
            limits.calls_per_hour.map_or(0, |cap| cap.value),
            limits.tokens_per_hour.map_or(0, |cap| cap.value),
        );
        Some(Self {
            path: project.status_file()?,
            hourly: Hourly::new(project),
            caps,
            launches: 0,
            cause: None,
        })
    }

    /// The file is a courtesy, so a failure to write it stops nothing.
    fn note(&mut self, kind: &EventKind, now: DateTime<Utc>) {
        let mut next_reset = now + WINDOW;
        let (last_action, status, exit_reason) = match kind {
            EventKind::LaunchStarted { launch, .. } => {
                self.launches = *launch;
                ("executing", "running", "")
            }
            EventKind::LaunchFinished {
                outcome: LaunchEnding::Passed | LaunchEnding::Continued | LaunchEnding::Waiting,
                ..
            } => ("completed", "success", ""),
            EventKind::LaunchFinished { .. } => ("failed", "error", ""),
            EventKind::Paused { until, .. } => {
                next_reset = until.unwrap_or(next_reset);
                ("api_limit", "paused", "")
            }
            EventKind::Progress { counts } => {
                return self.cause = (counts.total == 0).then_some("project_complete");
            }
            EventKind::Notice { text, .. } if text.contains(ONLY_TESTS) => {
                return self.cause = Some("test_saturation");
            }
            EventKind::RunFinished { ending, reason, .. } => self.ending(*ending, reason),
            _ => return,
        };
        let (calls, tokens) = self.hourly.used(now).unwrap_or_default();
        let status = json!({
            "timestamp": now.to_rfc3339_opts(SecondsFormat::Secs, false),
            "loop_count": self.launches,
            "calls_made_this_hour": calls,
            "max_calls_per_hour": self.caps.0,
            "tokens_used_this_hour": tokens,
            "max_tokens_per_hour": self.caps.1,
            "last_action": last_action,
            "status": status,
            "exit_reason": exit_reason,
            "sandbox": { "provider": "none" },
            "next_reset": next_reset.with_timezone(&Local).format("%H:%M:%S").to_string(),
        });
        let _ = fs::write_atomic(&self.path, format!("{status:#}\n").as_bytes());
    }

    fn ending(&self, ending: RunEnding, reason: &str) -> (&'static str, &'static str, &'static str) {
        match ending {
            RunEnding::Complete => ("graceful_exit", "completed", self.cause.unwrap_or("plan_complete")),
            RunEnding::Breaker => ("circuit_breaker_open", "halted", "stagnation_detected"),
            RunEnding::NeedsPerson if reason.starts_with(DENIED) => {
                ("permission_denied", "halted", "permission_denied")
            }
            RunEnding::NeedsPerson => ("blocked", "halted", "blocked"),
            RunEnding::Limit => ("limit_reached", "stopped", "limit_reached"),
            RunEnding::Broken => ("failed", "error", "error"),
            RunEnding::Stopped => ("interrupted", "stopped", ""),
        }
    }
}
