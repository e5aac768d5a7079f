//! One launch from start to finish: ready the desk, run the agent, read its reply, check its work.
//! A local agent and a remote worker both run this.

mod desk;
pub mod guided;
pub mod guided_launch;
pub mod one_off;
mod proof;
pub mod tracked;
mod word;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio_util::sync::CancellationToken;

pub use self::desk::{Checkout, Desk};
use crate::agent::launch::{self, End, Launched};
use crate::agent::reply::{self, Reply};
use crate::model::diagnostic::Result;
use crate::model::event::{Ending, GatePlace, Kind, Level};
use crate::model::work::{Conclusion, Job, Outcome};
use crate::verify::gate;

/// More than anyone can read, and few enough that a chatty agent cannot flood the journal.
const ACTIVITIES_A_SECOND: u32 = 10;

pub type Emit = Arc<dyn Fn(Kind) + Send + Sync>;

/// What a job needs from the machine that runs it.
pub struct Site {
    pub log: PathBuf,
    pub cancel: CancellationToken,
    /// A child of `cancel` that ends the agent alone; its work is then judged as finished.
    pub cut_short: CancellationToken,
    pub emit: Emit,
}

pub async fn run(job: &Job, desk: &mut Desk, site: &Site) -> Outcome {
    let mut outcome = Outcome::new(Conclusion::Cancelled, job.progress.clone());
    outcome.conclusion = match attempt(job, desk, site, &mut outcome).await {
        _ if site.cancel.is_cancelled() => {
            outcome.progress = job.progress.clone();
            Conclusion::Cancelled
        }
        Ok(conclusion) => conclusion,
        Err(problem) => Conclusion::Fatal(problem.to_string()),
    };
    outcome
}

async fn attempt(job: &Job, desk: &mut Desk, site: &Site, outcome: &mut Outcome) -> Result<Conclusion> {
    desk.prepare(job, &site.cancel).await?;
    if let Some(refusal) = proof::before(job, desk, site).await? {
        return Ok(refusal);
    }
    let start = SystemTime::now();
    let said = match launch(job, desk, site, false, outcome).await {
        Ok(reply) => word::given(job, reply, outcome),
        Err(Conclusion::Cancelled) if !site.cancel.is_cancelled() => {
            outcome.progress.stage = job.rules.stages.len() - 1;
            Conclusion::Passed
        }
        Err(stop @ (Conclusion::Cancelled | Conclusion::Fatal(_))) => return Ok(stop),
        Err(failure) => failure,
    };
    desk.keep(job, &mut outcome.progress).await?;
    // An agent that judges or hands on items has done its work, whatever its builds wrote meanwhile.
    if said == Conclusion::Passed
        && !job.rules.may_repeat
        && outcome.progress.items.is_empty()
        && let Some(text) = desk.left_behind(job, &outcome.progress, start).await
    {
        (site.emit)(Kind::Notice { level: Level::Warning, text });
    }
    let conclusion = proof::after(job, desk, site, said, &mut outcome.progress).await?;
    if matches!(conclusion, Conclusion::Failed { .. } | Conclusion::Continued) {
        outcome.changed = desk.changed().await;
    }
    let leaves = match conclusion {
        Conclusion::Failed { .. } => {
            outcome.progress.items.clone_from(&job.progress.items);
            job.rules.last_attempt
        }
        Conclusion::Question(_) => true,
        _ => false,
    };
    if leaves && matches!(desk, Desk::Checkout(_)) {
        let known_red = matches!(conclusion, Conclusion::Failed { ending: Ending::GateFailed, .. })
            && !job.stage().expect_fail;
        outcome.left_red = known_red
            || run_gate(job, desk, site, GatePlace::Work, false).await?.is_some_and(|ran| !ran.passed);
    }
    Ok(conclusion)
}

/// Runs the agent and notes what it spent. `Err` is a launch that gave no reply.
async fn launch(
    job: &Job,
    desk: &Desk,
    site: &Site,
    self_interrupt_ok: bool,
    outcome: &mut Outcome,
) -> Result<Reply, Conclusion> {
    launch_for_text(job, desk, site, self_interrupt_ok, outcome).await.map(|(reply, _)| reply)
}

/// Also gives the reply as it was written.
async fn launch_for_text(
    job: &Job,
    desk: &Desk,
    site: &Site,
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
            (site.emit)(Kind::Activity { launch: job.launch, text });
        }
    };
    let request = launch::Request { self_interrupt_ok, ..request(job, desk.cwd().into(), site.log.clone()) };
    let Launched { end, reply: text, usage, session, denials } =
        launch::run(request, &site.cut_short, on_activity).await;
    (outcome.usage, outcome.denials) = (usage, denials);
    // A conversation that ended badly is not worth going on with.
    outcome.progress.session = session.filter(|_| job.agent.resume && matches!(end, End::Replied));
    let failed = |ending, reason| Conclusion::Failed { ending, reason, detail: String::new() };
    match end {
        End::Replied => {
            outcome.summary = reply::for_a_person(&text);
            let reply = reply::parse(&text, &job.prompt, job.rules.completion.as_deref());
            outcome.decisions.clone_from(&reply.decisions);
            outcome.test_only =
                reply.status.as_ref().is_some_and(|status| status.test_only && !status.tests_failing);
            Ok((reply, text))
        }
        End::Failed(reason) => Err(failed(Ending::AgentFailed, reason)),
        End::TimedOut(reason) => Err(failed(Ending::TimedOut, reason)),
        End::UsageLimit { until, message } => Err(Conclusion::UsageLimit { until, message }),
        End::Outage(message) => Err(Conclusion::Outage(message)),
        End::Fatal(problem) => Err(Conclusion::Fatal(problem.to_string())),
        End::Cancelled => Err(Conclusion::Cancelled),
    }
}

pub fn request(job: &Job, cwd: PathBuf, log: PathBuf) -> launch::Request {
    launch::Request {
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
    desk: &Desk,
    site: &Site,
    place: GatePlace,
    expected_to_fail: bool,
) -> Result<Option<gate::Ran>> {
    let Some(gate) = &job.rules.gate else { return Ok(None) };
    (site.emit)(Kind::Activity { launch: job.launch, text: format!("gate: {}", gate.run) });
    let ran = gate::run(gate, desk.cwd(), &job.env, &site.cancel).await?;
    if !ran.cancelled {
        (site.emit)(Kind::GateFinished {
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
