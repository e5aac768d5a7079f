//! Which agent a worker runs: its own, or else the one that the job names.

use crate::model::flow::{Program, SandboxLevel};
use crate::model::job::Job;

#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub program: Option<Program>,
    pub model: Option<String>,
    /// Every job gets the strict sandbox.
    pub is_strict: bool,
}

impl Choice {
    /// As in a flow, permissions and timeouts follow a change of program, and nothing else does.
    pub fn apply(&self, job: &mut Job) {
        if self.is_strict {
            job.rules.worktree.sandbox.level = SandboxLevel::Strict;
        }
        if job.keeps_agent {
            return;
        }
        let agent = &mut job.agent;
        let is_other = match (&agent.program, &self.program) {
            // A rehearsal must never reach a CLI that costs money.
            (Program::Script(_), _) => return,
            (_, None) => false,
            (named, Some(own)) if own.usual_name().is_some() => named.name() != own.name(),
            (named, Some(own)) => named != own,
        };
        if is_other {
            job.model = None;
            agent.model = None;
            agent.retry_model = None;
            agent.prices = None;
            agent.args = Vec::new();
            agent.allowed_tools = Vec::new();
        }
        if let Some(own) = &self.program {
            agent.program = own.clone();
        }
        if self.model.is_some() && self.model != job.model {
            job.model = self.model.clone();
            agent.prices = None;
        }
    }
}
