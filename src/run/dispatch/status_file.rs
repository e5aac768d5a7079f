//! `status.json`, which ralph-claude-code's monitors and its users' scripts read.

use std::path::PathBuf;

use chrono::{DateTime, Local, SecondsFormat, Utc};
use serde_json::json;

use crate::model::event::{EventKind, LaunchEnding, RunEnding};
use crate::model::hourly::WINDOW;
use crate::run::schedule::Cause;
use crate::system::fs;
use crate::tasks::project::Project;
use crate::tasks::store::hourly::Hourly;

pub struct StatusFile {
    path: PathBuf,
    hourly: Hourly,
    caps: (u64, u64),
    launches: u64,
    has_no_items: bool,
}

impl StatusFile {
    /// `None` unless the project is one of ralph-claude-code's.
    pub fn of(project: &Project) -> Option<Self> {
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
            has_no_items: false,
        })
    }

    pub fn note(&mut self, kind: &EventKind) {
        use LaunchEnding::{Continued, Passed, Waiting};
        match kind {
            EventKind::LaunchStarted { launch, .. } => {
                self.launches = *launch;
                self.write(("executing", "running", ""), None);
            }
            EventKind::LaunchFinished { outcome: Passed | Continued | Waiting, .. } => {
                self.write(("completed", "success", ""), None);
            }
            EventKind::LaunchFinished { .. } => self.write(("failed", "error", ""), None),
            EventKind::Paused { until, .. } => self.write(("api_limit", "paused", ""), *until),
            EventKind::Progress { counts } => self.has_no_items = counts.total == 0,
            _ => {}
        }
    }

    pub fn finish(&mut self, ending: RunEnding, cause: Option<Cause>) {
        let completed = |why| ("graceful_exit", "completed", why);
        let words = match (ending, cause) {
            (RunEnding::Complete, Some(Cause::OnlyTests)) => completed("test_saturation"),
            (RunEnding::Complete, _) if self.has_no_items => completed("project_complete"),
            (RunEnding::Complete, _) => completed("plan_complete"),
            (RunEnding::Breaker, _) => ("circuit_breaker_open", "halted", "stagnation_detected"),
            (RunEnding::NeedsPerson, Some(Cause::Denied)) => {
                ("permission_denied", "halted", "permission_denied")
            }
            (RunEnding::NeedsPerson, _) => ("blocked", "halted", "blocked"),
            (RunEnding::Limit, _) => ("limit_reached", "stopped", "limit_reached"),
            (RunEnding::Broken, _) => ("failed", "error", "error"),
            (RunEnding::Stopped, _) => ("interrupted", "stopped", ""),
        };
        self.write(words, None);
    }

    /// The file is a courtesy, so a failure to write it stops nothing.
    fn write(
        &mut self,
        (last_action, status, exit_reason): (&str, &str, &str),
        reset: Option<DateTime<Utc>>,
    ) {
        let now = Utc::now();
        let next_reset = reset.unwrap_or(now + WINDOW);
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
}
