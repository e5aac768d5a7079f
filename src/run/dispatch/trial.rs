//! One tiny launch in a scratch workspace, which shows what a loop's agent can do. Nothing of it is kept.

use std::path::{Path, PathBuf};

use chrono::Utc;
use tokio_util::sync::CancellationToken;

use super::jobs;
use super::plan::RunPlan;
use crate::agent::launch::{LaunchRequest, Launched};
use crate::agent::mcp_client;
use crate::attempt::{self, one_off};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{Loop, Placement, Program};
use crate::model::item::Key;
use crate::model::job::{Job, Progress};
use crate::system::git::{Repo, Target};
use crate::system::sandbox::Confinement;
use crate::tasks::journal;
use crate::tasks::project::Project;
use crate::workspace::worktree::Worktree;

const AGENT: &str = "agent-1";
const FILE: &str = "ralph-check.txt";
const WORD: &str = "ready";

pub struct Trial {
    pub launched: Launched,
    pub has_edited: bool,
    pub gate: GateTrial,
    pub log: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GateTrial {
    /// There is no gate, or no commit to run it on.
    NotAsked,
    /// The agent's CLI told of the command, and refused nothing.
    Ran,
    /// Only the reply says so.
    Claimed,
    Refused,
    NotRun,
}

pub async fn try_agent(plan: &RunPlan, spec: &Loop) -> Result<Trial> {
    let project = &plan.project;
    let mut job = job(project, spec);
    let Some((repo, tip)) = starting_point(plan) else {
        let folder =
            tempfile::tempdir().map_err(|error| Diagnostic::caused("cannot make a scratch folder", error))?;
        let sandbox = attempt::sandbox::in_checkout(project, &spec.worktree.sandbox).writing(folder.path());
        job.rules.gate = None;
        return launch(project, job, folder.path(), sandbox).await;
    };
    let (settings, cancel) = (job.rules.worktree.clone(), CancellationToken::new());
    let env = job.env.clone();
    let mut tree = Worktree::open(&repo, &project.flow.name, AGENT)?;
    tree.prepare(&tip, &settings, &env, &cancel).await?;
    tree.lend_packages().await?;
    job.env = tree.env(&env);
    let trial = launch(project, job, tree.cwd(), tree.sandbox().clone()).await;
    tree.prepare(&tip, &settings, &env, &cancel).await?;
    trial
}

/// A loop that works in the checkout is tried in a workspace too.
fn starting_point(plan: &RunPlan) -> Option<(Repo, String)> {
    let of_checkout = || Some((Repo::discover(&plan.project.root).ok()?, Target::HEAD));
    let (repo, target) = plan.git.clone().or_else(of_checkout)?;
    let tip = repo.tip(&target).or_else(|_| repo.tip(&Target::HEAD)).ok()?;
    Some((repo, tip))
}

fn job(project: &Project, spec: &Loop) -> Job {
    let key = Key::whole_loop(&spec.key);
    let progress = Progress::default();
    let agent = project.agent(&spec.agent);
    let mut env = jobs::loop_env(project, spec);
    env.extend([("RALPH_AGENT".into(), AGENT.into()), ("RALPH_STAGE".into(), "check".into())]);
    Job {
        id: journal::new_run_id(Utc::now()),
        launch: 1,
        key,
        title: String::new(),
        prompt: String::new(),
        model: agent.model.clone(),
        agent,
        keeps_agent: false,
        env,
        rules: jobs::rules(project, spec, Placement::Worktree, &progress),
        mcp: mcp_client::for_cli(&project.root, &spec.mcp).0,
        progress,
    }
}

async fn launch(project: &Project, mut job: Job, cwd: &Path, sandbox: Confinement) -> Result<Trial> {
    let gate = job.rules.gate.as_ref().map(|gate| gate.run.trim().to_owned()).filter(|line| !line.is_empty());
    job.prompt = prompt(gate.as_deref());
    let log = project.state.join("check").join(format!("{}.log", job.id));
    let request: LaunchRequest = attempt::request(&job, cwd.into(), sandbox, log.clone());
    // What any other program prints is no record of its commands.
    let tells_of_commands = !matches!(job.agent.program, Program::Command(_));
    let mut is_gate_seen = false;
    let on_activity = |action: String| {
        is_gate_seen |= tells_of_commands && gate.as_ref().is_some_and(|gate| is_call_of(gate, &action));
    };
    let launched = one_off::within_hourly_limits(project, request, on_activity).await?;
    let written = std::fs::read_to_string(cwd.join(FILE)).unwrap_or_default();
    let gate = gate.map_or(GateTrial::NotAsked, |gate| judge_gate(&gate, is_gate_seen, &launched));
    Ok(Trial { has_edited: written.contains(WORD), gate, launched, log })
}

fn prompt(gate: Option<&str>) -> String {
    let mut prompt = format!(
        "This is a short test of your set-up. Do only what follows, and do not work around a refusal.\n\n\
         Create the file {FILE} in the current folder, with the one word: {WORD}\n\n"
    );
    match gate {
        Some(gate) => prompt.push_str(&format!(
            "Then run this command once, exactly as it is, and mend nothing if it fails:\n\n{}\n\n\
             Reply with one line: GATE: and then the word ran, or the word refused if you could not start it.\n",
            crate::agent::outputs::fenced("sh", gate).trim_end()
        )),
        None => prompt.push_str("Then reply with one word.\n"),
    }
    prompt
}

/// An action is a tool's name, a colon and the start of a command, which a shell may wrap in quotes.
fn is_call_of(gate: &str, action: &str) -> bool {
    const COMPARED: usize = 60;
    let start = gate.split(['\n', '\'', '"']).next().unwrap_or_default();
    let start = start[..start.floor_char_boundary(COMPARED)].trim();
    action.split_once(": ").is_some_and(|(_, command)| !start.is_empty() && command.contains(start))
}

fn judge_gate(gate: &str, is_seen: bool, launched: &Launched) -> GateTrial {
    let says =
        |word: &str| launched.reply.to_lowercase().replace(['*', '`'], "").contains(&format!("gate: {word}"));
    if launched.denials.iter().any(|action| is_call_of(gate, action)) || says("refused") {
        GateTrial::Refused
    } else if is_seen {
        GateTrial::Ran
    } else if says("ran") {
        GateTrial::Claimed
    } else {
        GateTrial::NotRun
    }
}
