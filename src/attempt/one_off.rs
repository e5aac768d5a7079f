//! A single launch outside any run, for the commands that ask an agent for one piece of text.

use std::path::Path;

use chrono::Utc;
use tokio_util::sync::CancellationToken;

use crate::agent::launch::{self, AgentEnd, LaunchRequest, Launched};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{Loop, Permissions};
use crate::tasks::journal;
use crate::tasks::project::Project;
use crate::tasks::store::hourly::Hourly;

/// The reply of a loop's agent, which may read the files in `cwd` and change none.
pub async fn ask(project: &Project, spec: &Loop, name: &str, cwd: &Path, prompt: String) -> Result<String> {
    let mut agent = project.agent(&spec.agent);
    agent.permissions = Permissions::Read;
    agent.allowed_tools = Vec::new();
    launch::preflight(&agent, cwd)?;
    let log = project.state.join(name).join(journal::new_run_id(Utc::now()) + ".log");
    let env = [("RALPH_FLOW", project.flow.name.as_str()), ("RALPH_LOOP", &spec.key), ("RALPH_STAGE", name)];
    let request = LaunchRequest {
        model: agent.model.clone(),
        agent,
        prompt,
        cwd: cwd.into(),
        env: env.map(|(name, value)| (name.into(), value.into())).into(),
        log: log.clone(),
        gate: None,
        session: None,
        interactive: false,
        self_interrupt_ok: false,
        mcp: None,
        steering: launch::Steering::default(),
        sandbox: super::sandbox::in_checkout(project, &spec.worktree.sandbox).writing(cwd),
    };
    let launched = within_hourly_limits(project, request, drop).await?;
    let why = match launched.end {
        AgentEnd::Replied => return Ok(launched.reply),
        AgentEnd::Fatal(problem) => return Err(problem),
        AgentEnd::Failed(why)
        | AgentEnd::TimedOut(why)
        | AgentEnd::Outage(why)
        | AgentEnd::UsageLimit { message: why, .. } => why,
        AgentEnd::Cancelled => "it was stopped".into(),
    };
    Err(Diagnostic::error(format!("the agent failed: {why}"))
        .help(format!("its output is in {}", log.display())))
}

pub async fn within_hourly_limits(
    project: &Project,
    request: LaunchRequest,
    on_activity: impl FnMut(String) + Send,
) -> Result<Launched> {
    project.ensure_state()?;
    let mut hourly = Hourly::new(project);
    if let Some((until, why)) = hourly.reserve(Utc::now())? {
        return Err(Diagnostic::error(why)
            .help(format!("try again at {}", until.with_timezone(&chrono::Local).format("%H:%M"))));
    }
    let launched = launch::run(request, &CancellationToken::new(), on_activity).await;
    hourly.add_tokens(launched.usage.tokens(), Utc::now())?;
    Ok(launched)
}
