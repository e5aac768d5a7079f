//! A reviewer's launch. Nothing that it writes is kept, so its reply is all that comes of it.

use super::context::AttemptContext;
use super::launch::{Said, launch};
use super::packages;
use super::workspace::Workspace;
use crate::agent::reply::Promise;
use crate::model::diagnostic::Result;
use crate::model::event::LaunchEnding;
use crate::model::job::{Conclusion, Job, Outcome};
use crate::model::text;

pub async fn read_work(
    job: &Job,
    workspace: &mut Workspace,
    context: &AttemptContext,
    outcome: &mut Outcome,
) -> Result<Conclusion> {
    match workspace {
        Workspace::Checkout(checkout) => checkout.watch_from_now().await,
        Workspace::Isolated { .. } => workspace.prepare(job, context.item(job)).await?,
    }
    packages::lend(workspace).await?;
    let said = launch(job, workspace, context, false, outcome).await;
    outcome.decisions.clear();
    outcome.summary = outcome.summary.trim().into();
    outcome.changed = workspace.is_checkout() && workspace.changed().await;
    Ok(match said {
        Said::Reply(reply, _) if reply.promise == Some(Promise::Done) && reply.questions.is_empty() => {
            Conclusion::Passed
        }
        Said::Reply(reply, _) => {
            if let Some(Promise::Blocked(reason) | Promise::Skip(reason)) = &reply.promise {
                outcome.summary = text::join([&outcome.summary, reason], "\n\n");
            }
            if outcome.summary.is_empty() {
                let reason = "the reviewer's reply was empty".into();
                Conclusion::Failed { ending: LaunchEnding::AgentFailed, reason, detail: String::new() }
            } else {
                Conclusion::unfinished(format!("sent back: {}", text::line(&outcome.summary, 300)), "")
            }
        }
        // A tick is no verdict on the work.
        Said::Tick => Conclusion::Cancelled,
        Said::Nothing(failure) => failure,
    })
}
