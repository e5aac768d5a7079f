//! One launch from start to finish: ready the desk, run the agent, read its reply, check its work.
//! A local agent and a remote worker both run this.

pub mod guided;
pub mod guided_launch;
pub mod one_off;
mod proof;
pub mod tracked;
mod word;
mod workspace;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio_util::sync::CancellationToken;

pub use self::workspace::{Checkout, Workspace};
use crate::agent::launch::{self, AgentEnd, Launched};
use crate::agent::reply::{self, Reply};
use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, GatePlace, LaunchEnding, Level};
use crate::model::job::{Conclusion, Job, Outcome};
use crate::verify::gate;

/// More than anyone can read, and few enough that a chatty agent cannot flood the journal.
const ACTIVITIES_A_SECOND: u32 = 10;

pub type Emit = Arc<dyn Fn(EventKind) + Send + Sync>;

/// What a job needs from the machine that runs it.
pub struct AttemptContext {
    pub log: PathBuf,
    pub cancel: CancellationToken,
    /// A child of `cancel` that ends the agent alone; its work is then judged as finished.
    pub cut_short: CancellationToken,
    pub emit: Emit,
}

pub async fn run(job: &Job, workspace: &mut Workspace, context: &AttemptContext) -> Outcome {
    let mut outcome = Outcome::new(Conclusion::Cancelled, job.progress.clone());
    outcome.conclusion = match attempt(job, workspace, context, &mut outcome).await {
        _ if context.cancel.is_cancelled() => {
            outcome.progress = job.progress.clone();
            Conclusion::Cancelled
        }
        Ok(conclusion) => conclusion,
        Err(problem) => Conclusion::Fatal(problem.to_string()),
    };
    outcome
}

async fn attempt(
    job: &Job,
    workspace: &mut Workspace,
    context: &AttemptContext,
    outcome: &mut Outcome,
) -> Result<Conclusion> {
    workspace.prepare(job, &context.cancel).await?;
    if let Some(refusal) = proof::before(job, workspace, context).await? {
        return Ok(refusal);
    }
    let start = SystemTime::now();
    let said = match launch(job, workspace, context, false, outcome).await {
        Ok(reply) => word::given(job, reply, outcome),
        Err(Conclusion::Cancelled) if !context.cancel.is_cancelled() => {
            outcome.progress.stage = job.rules.stages.len() - 1;
            Conclusion::Passed
        }
        Err(stop @ (Conclusion::Cancelled | Conclusion::Fatal(_))) => return Ok(stop),
        Err(failure) => failure,
    };
    workspace.keep(job, &mut outcome.progress).await?;
    // An agent that judges or hands on items has done its work, whatever its builds wrote meanwhile.
    if said == Conclusion::Passed
        && !job.rules.may_repeat
        && outcome.progress.items.is_empty()
        && let Some(text) = workspace.left_behind(job, &outcome.progress, start).await
    {
        (context.emit)(EventKind::Notice { level: Level::Warning, text });
    }
    let conclusion = proof::after(job, workspace, context, said, &mut outcome.progress).await?;
    if matches!(conclusion, Conclusion::Failed { .. } | Conclusion::Continued) {
        outcome.changed = workspace.changed().await;
    }
    let leaves = match conclusion {
        Conclusion::Failed { .. } => {
            outcome.progress.items.clone_from(&job.progress.items);
            job.rules.last_attempt
        }
        Conclusion::Question(_) => true,
        _ => false,
    };
    if leaves && matches!(workspace, Workspace::Checkout(_)) {
        let known_red = matches!(conclusion, Conclusion::Failed { ending: LaunchEnding::GateFailed, .. })
            && !job.stage().expect_fail;
        outcome.left_red = known_red
            || run_gate(job, workspace, context, GatePlace::Work, false)
                .await?
                .is_some_and(|ran| !ran.passed);
    }
    Ok(conclusion)
}

/// Runs the agent and notes what it spent. `Err` is a launch that gave no reply.
async fn launch(
    job: &Job,
    workspace: &Workspace,
    context: &AttemptContext,
    self_interrupt_ok: bool,
    outcome: &mut Outcome,
) -> Result<Reply, Conclusion> {
    launch_for_text(job, workspace, context, self_interrupt_ok, outcome).await.map(|(reply, _)| reply)
}

/// Also gives the reply as it was written.
async fn launch_for_text(
    job: &Job,
    workspace: &Workspace,
    context: &AttemptContext,
    self_interrupt_ok: bool,
    outcome: &mut Outcome,
) -> Result<(Reply, String), Conclusion> {
    let (mut window, mut told) = (Instant::now(), 0);
    let on_activity = |text: String| {
        if window.elapsed() >= Duration::from_secs(1) {
            (window, told) = (Instant::now(), 0);
        }
        told += 1;
        if told <= ACTIVITIES_A_SECOND {
            (context.emit)(EventKind::Activity { launch: job.launch, text });
        }
    };
    let request = launch::LaunchRequest {
        self_interrupt_ok,
        ..request(job, workspace.cwd().into(), context.log.clone())
    };
    let Launched { end, reply: text, usage, session, denials } =
        launch::run(request, &context.cut_short, on_activity).await;
    (outcome.usage, outcome.denials) = (usage, denials);
    // A conversation that ended badly is not worth going on with.
    outcome.progress.session = session.filter(|_| job.agent.resume && matches!(end, AgentEnd::Replied));
    let failed = |ending, reason| Conclusion::Failed { ending, reason, detail: String::new() };
    match end {
        AgentEnd::Replied => {
            outcome.summary = reply::for_a_person(&text);
            let reply = reply::parse(&text, &job.prompt, job.rules.completion.as_deref());
            outcome.decisions.clone_from(&reply.decisions);
            outcome.test_only =
                reply.status.as_ref().is_some_and(|status| status.test_only && !status.tests_failing);
            Ok((reply, text))
        }
        AgentEnd::Failed(reason) => Err(failed(LaunchEnding::AgentFailed, reason)),
        AgentEnd::TimedOut(reason) => Err(failed(LaunchEnding::TimedOut, reason)),
        AgentEnd::UsageLimit { until, message } => Err(Conclusion::UsageLimit { until, message }),
        AgentEnd::Outage(message) => Err(Conclusion::Outage(message)),
        AgentEnd::Fatal(problem) => Err(Conclusion::Fatal(problem.to_string())),
        AgentEnd::Cancelled => Err(Conclusion::Cancelled),
    }
}

pub fn request(job: &Job, cwd: PathBuf, log: PathBuf) -> launch::LaunchRequest {
    launch::LaunchRequest {
        agent: job.agent.clone(),
        model: job.model.clone(),
        prompt: job.prompt.clone(),
        cwd,
        env: job.env.clone(),
        log,
        gate: job.rules.gate.as_ref().map(|gate| gate.run.clone()),
        session: job.progress.session.clone().filter(|session| session.cli == job.agent.program.name()),
        interactive: job.rules.interactive,
        self_interrupt_ok: false,
        mcp: job.mcp.clone(),
    }
}

/// `None` for a loop with no gate.
async fn run_gate(
    job: &Job,
    workspace: &Workspace,
    context: &AttemptContext,
    place: GatePlace,
    expected_to_fail: bool,
) -> Result<Option<gate::GateResult>> {
    let Some(gate) = &job.rules.gate else { return Ok(None) };
    (context.emit)(EventKind::Activity { launch: job.launch, text: format!("gate: {}", gate.run) });
    let ran = gate::run(gate, workspace.cwd(), &job.env, &context.cancel).await?;
    if !ran.cancelled {
        (context.emit)(EventKind::GateFinished {
            items: vec![job.key.clone()],
            launch: Some(job.launch),
            place,
            passed: ran.passed,
            expected_to_fail,
            millis: ran.millis,
            output: ran.feedback.clone(),
        });
    }
    Ok(Some(ran))
}
