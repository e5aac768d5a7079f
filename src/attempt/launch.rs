//! Runs a job's agent, and notes what it spent.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::context::AttemptContext;
use super::sandbox;
use super::workspace::Workspace;
use crate::agent::launch::{self, AgentEnd, LaunchRequest, Launched};
use crate::agent::reply::{self, Reply};
use crate::model::commit::AgentMessage;
use crate::model::event::{EventKind, LaunchEnding};
use crate::model::job::{Conclusion, Job, Outcome};
use crate::system::sandbox::Confinement;

/// More than anyone can read, and few enough that a chatty agent cannot flood the journal.
const ACTIVITIES_A_SECOND: u32 = 10;

pub enum Said {
    /// With its text as it was written.
    Reply(Box<Reply>, String),
    /// Its box was ticked while it worked, which stands for its promise.
    Tick,
    /// Why there is no reply.
    Nothing(Conclusion),
}

pub async fn launch(
    job: &Job,
    workspace: &Workspace,
    context: &AttemptContext,
    self_interrupt_ok: bool,
    outcome: &mut Outcome,
) -> Said {
    // What came before, such as the setup, is over, and an agent may be long in telling of anything.
    (context.emit)(EventKind::Activity { launch: job.launch, text: "working".into() });
    let (mut window, mut told) = (Instant::now(), 0);
    let on_activity = |text: String| {
        if window.elapsed() >= Duration::from_secs(1) {
            window = Instant::now();
            told = 0;
        }
        told += 1;
        if told <= ACTIVITIES_A_SECOND {
            (context.emit)(EventKind::Activity { launch: job.launch, text });
        }
    };
    let request = request(job, workspace.cwd().into(), workspace.sandbox().clone(), context.log.clone());
    let steering = context.steering.clone();
    let request = LaunchRequest { self_interrupt_ok, steering, env: workspace.env(&job.env), ..request };
    let Launched { end, reply: text, usage, session, denials } =
        launch::run(request, &context.cut_short, on_activity).await;
    outcome.usage = usage;
    outcome.denials = denials;
    // A conversation that ended badly is not worth going on with.
    outcome.progress.session = if job.agent.resume && end == AgentEnd::Replied { session } else { None };
    let failed = |ending, reason| Conclusion::Failed { ending, reason, detail: String::new() };
    Said::Nothing(match end {
        AgentEnd::Replied => {
            let reply = reply::parse(&text, &job.prompt, job.rules.completion.as_deref());
            outcome.summary = reply::for_a_person(&text);
            outcome.decisions.clone_from(&reply.decisions);
            outcome.commit_message = reply.commit.as_ref().and_then(|text| AgentMessage::new(text, true));
            for reason in &reply.test_reasons {
                outcome.progress.declare(reason);
            }
            outcome.test_only =
                reply.status.as_ref().is_some_and(|status| status.test_only && !status.tests_failing);
            return Said::Reply(Box::new(reply), text);
        }
        AgentEnd::Cancelled if !context.cancel.is_cancelled() => return Said::Tick,
        AgentEnd::Cancelled => Conclusion::Cancelled,
        AgentEnd::Failed(reason) => failed(LaunchEnding::AgentFailed, reason),
        AgentEnd::TimedOut(reason) => failed(LaunchEnding::TimedOut, reason),
        AgentEnd::UsageLimit { until, message } => Conclusion::UsageLimit { until, message },
        AgentEnd::Outage(message) => Conclusion::Outage(message),
        AgentEnd::Fatal(problem) => Conclusion::Fatal(problem),
    })
}

pub fn request(job: &Job, cwd: PathBuf, mut confinement: Confinement, log: PathBuf) -> LaunchRequest {
    if let Some(view) = &mut confinement.view {
        // A workspace's copy of a tracker is out of date, and changes to it never land.
        let root = view.checkout.join(cwd.strip_prefix(&view.workspace).unwrap_or(&cwd));
        view.users_own.extend(job.rules.own_files.iter().map(|file| root.join(file)));
    }
    LaunchRequest {
        agent: job.agent.clone(),
        model: job.model.clone(),
        prompt: sandbox::explained(&job.prompt, &job.rules.worktree.sandbox),
        cwd,
        env: job.env.clone(),
        log,
        gate: job.rules.gate.as_ref().map(|gate| gate.run.clone()),
        session: job.progress.session.clone().filter(|session| session.cli == job.agent.program.name()),
        interactive: job.rules.interactive,
        self_interrupt_ok: false,
        mcp: job.mcp.clone(),
        steering: launch::Steering::default(),
        sandbox: confinement,
    }
}
