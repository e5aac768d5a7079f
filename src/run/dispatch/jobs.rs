//! Makes a launch into a job: the prompt, read afresh and rendered, with its model, rules and environment.

use std::ops::RangeBounds;
use std::path::{Path, PathBuf};

use crate::agent::{mcp_client, outputs, prompt};
use crate::attempt::modes;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{Agent, Loop, Mode, Permissions, Placement, Role, Worktree};
use crate::model::item::Key;
use crate::model::job::{Job, Progress, Rules};
use crate::model::question;
use crate::model::roll::GateHistory;
use crate::run::schedule::Launch;
use crate::system::fs;
use crate::tasks::board::{self, Board, Entry};
use crate::tasks::project::{Project, companions};
use crate::tasks::tracker::Note;
use crate::verify::records::GateRecords;

/// Well under the kernel's limit for one environment string.
const MAX_TITLE_IN_ENVIRONMENT: usize = 32 << 10;

/// `records` is `None` before a run has begun.
pub fn build(
    project: &Project,
    board: &Board,
    run: &str,
    launch: &Launch,
    records: Option<&GateRecords>,
    background: &prompt::Background,
) -> Result<Job> {
    let spec = &project.flow.loops[launch.loop_index];
    let entry = board.entry(&launch.key);
    let mut progress = launch.progress.clone();
    let left_at = modes::stage_left_at(board, spec, &launch.key);
    progress.stage = left_at.unwrap_or(progress.stage).min(spec.stages.len() - 1);
    let title = entry.map_or(spec.name.as_str(), |entry| entry.title());

    let role = progress.phase.role();
    let chosen = spec.lineup(role, progress.failures).get(launch.provider).copied().unwrap_or(&spec.agent);
    let is_another = (&chosen.program, &chosen.model) != (&spec.agent.program, &spec.agent.model);
    let agent = project.agent(chosen);
    let mut env = item_env(project, spec, &launch.key, title, &progress);
    env.push(("RALPH_AGENT".into(), launch.agent.clone()));
    env.push(("RALPH_AGENT_INDEX".into(), launch.agent.trim_start_matches("agent-").into()));
    let mut context = launch_context(project, board, launch, &progress);
    let mut job = Job {
        id: format!("{run}-{}", launch.number),
        launch: launch.number,
        key: launch.key.clone(),
        title: title.into(),
        prompt: String::new(),
        model: model(spec, &agent, entry, &progress, *chosen == spec.agent),
        rules: rules(project, spec, launch.placement, &progress),
        mcp: mcp_client::for_cli(&project.root, &spec.mcp).0,
        keeps_agent: is_another && launch.provider == 0,
        agent,
        env,
        progress,
    };
    if role == Role::Reviewer {
        return for_the_reviewer(project, spec, job, context);
    }
    if job.progress.needs_only_a_message() && spec.mode == Mode::EngineTracked {
        return for_the_message(project, job, context, background);
    }
    let failing = match (records, &spec.gate) {
        (Some(records), Some(gate)) => records.failing(gate),
        _ => None,
    };
    context.tests = test_rules(&job, failing);
    let settled = notes(entry, ..job.progress.settled_notes);
    if !settled.is_empty() {
        context
            .sections
            .push(("Settled at an earlier stage".into(), outputs::fenced("", &settled.join("\n\n"))));
    }
    context.sections.extend(background.sections());
    context.sections.extend(job.progress.proposal.as_ref().and_then(prompt::pull_request::section));
    if job.rules.worktree.isolated && job.agent.permissions != Permissions::Read && !spec.may_repeat {
        context.sections.push(("Where you work".into(), prompt::WORKSPACE.into()));
    }
    let (path, template) = template(project, spec)?;
    modes::brief(project, &mut job, &path, &template, context)?;
    Ok(job)
}

/// The author's job, with the reviewer's model and prompt, and none of the author's conversation.
fn for_the_reviewer(project: &Project, spec: &Loop, mut job: Job, context: prompt::Context) -> Result<Job> {
    job.model.clone_from(&job.agent.model);
    job.progress.session = None;
    job.rules.completion = None;
    job.env.retain(|(name, _)| name != "RALPH_STAGE");
    job.env.push(("RALPH_STAGE".into(), prompt::review::STAGE.into()));
    let (path, template) = review_template(project, spec)?;
    job.prompt = prompt::review::render(&path, &template, context, &job.progress)?;
    Ok(job)
}

/// A short prompt, since the launch has nothing to do but word a commit.
fn for_the_message(
    project: &Project,
    mut job: Job,
    mut context: prompt::Context,
    background: &prompt::Background,
) -> Result<Job> {
    let reply = background.reply.clone();
    let brief = prompt::Background { reply, convention: background.convention.clone(), ..Default::default() };
    context.sections = brief.sections();
    context.stages.clear();
    context.item.iter_mut().for_each(|item| item.body.clear());
    context.rules = Some(prompt::ReplyRules::default());
    job.prompt = prompt::render(&project.source, prompt::commit::ONLY_THE_MESSAGE, &context)?;
    Ok(job)
}

/// `failing`: the gate fails where items start, in these tests.
fn test_rules(Job { rules, progress, key, .. }: &Job, failing: Option<Vec<String>>) -> prompt::TestRules {
    let prove = rules.prove && progress.red.is_none();
    let is_forgiven = rules.gate.as_ref().is_some_and(|gate| gate.known_failures);
    prompt::TestRules {
        must_declare: rules.protect || rules.must_declare && rules.gate.is_some(),
        protect: rules.protect && !key.is_whole_loop(),
        prove,
        may_finish_at_red: prove && rules.worktree.isolated && rules.stage(progress).expect_fail,
        may_go_on_failing: is_forgiven && failing.as_ref().is_some_and(|names| !names.is_empty()),
        // Such a loop is launched with the gate's own words.
        failing: if rules.counts_tests { None } else { failing },
        red: progress.red.as_ref().map(|red| red.failed.clone()).unwrap_or_default(),
    }
}

/// A retry's model beats the item's, which beats the stage's. A fallback has only its own.
fn model(
    spec: &Loop,
    agent: &Agent,
    entry: Option<Entry<'_>>,
    progress: &Progress,
    own_agent: bool,
) -> Option<String> {
    let chosen = entry.and_then(|entry| entry.model()).or(spec.stages[progress.stage].model.as_deref());
    let on_retry = if progress.failures > 0 { agent.retry_model.as_deref() } else { None };
    let chosen = if own_agent { chosen } else { None };
    on_retry.or(chosen).or(agent.model.as_deref()).map(String::from)
}

/// The loops that a loop's items usually go to.
fn feeds(project: &Project, spec: &Loop) -> Vec<String> {
    let fed = |other: &&Loop| spec.feeds.contains(&other.key) || other.fed_by.contains(&spec.key);
    // A `for_each` loop makes its own items.
    let takes_items = |other: &&Loop| other.tracker.is_some() && other.for_each.is_none();
    project.flow.loops.iter().filter(fed).filter(takes_items).map(|other| other.key.clone()).collect()
}

pub fn rules(project: &Project, spec: &Loop, placement: Placement, progress: &Progress) -> Rules {
    let isolated = placement == Placement::Worktree;
    let mut targets = feeds(project, spec);
    for other in std::iter::once(spec).chain(&project.flow.loops).filter(|other| other.tracker.is_some()) {
        if !targets.contains(&other.key) {
            targets.push(other.key.clone());
        }
    }
    let in_root = |path: PathBuf| Some(path.strip_prefix(&project.root).ok()?.to_str()?.to_owned());
    let own_files = if isolated { project.own_files() } else { Vec::new() };
    let report = spec.gate.as_ref().and_then(|gate| Some(project.root.join(gate.report.as_ref()?)));
    Rules {
        stages: spec.stages.clone(),
        completion: spec.completion.clone(),
        gate: spec.gate.clone(),
        worktree: Worktree { isolated, ..spec.worktree.clone() },
        tests: spec.tests.clone(),
        must_declare: spec.must_declare,
        protect: spec.protect && !spec.shares_tracker(),
        prove: spec.prove && spec.gate.is_some(),
        counts_tests: modes::counts_tests(spec),
        is_attended: spec.is_do_list,
        allow_skip: spec.allow_skip,
        may_repeat: spec.may_repeat,
        targets,
        own_files: own_files.into_iter().chain(report).filter_map(in_root).collect(),
        history: GateHistory::default(),
        starts_green: false,
        interactive: placement == Placement::Terminal,
        last_attempt: progress.failures + 1 >= spec.attempts.value,
    }
}

pub fn loop_env(project: &Project, spec: &Loop) -> Vec<(String, String)> {
    let (flow, key) = (&project.flow.name, &spec.key);
    let pairs = [("RALPH_FLOW", flow), ("RALPH_LOOP", key), ("RALPHFLOW_APP", flow), ("RALPHFLOW_LOOP", key)];
    pairs.map(|(name, value)| (name.to_owned(), value.clone())).into()
}

pub fn item_env(
    project: &Project,
    spec: &Loop,
    key: &Key,
    title: &str,
    progress: &Progress,
) -> Vec<(String, String)> {
    let stage = spec.stages.get(progress.stage).map(|stage| stage.name.clone()).unwrap_or_default();
    let title = title[..title.floor_char_boundary(MAX_TITLE_IN_ENVIRONMENT)].replace('\0', "");
    let own = [
        ("RALPH_ITEM_ID", key.id().to_owned()),
        ("RALPH_ITEM_TITLE", if key.is_whole_loop() { String::new() } else { title }),
        ("RALPH_STAGE", stage),
        ("RALPH_ATTEMPT", progress.attempt().to_string()),
    ];
    loop_env(project, spec).into_iter().chain(own.map(|(name, value)| (name.to_owned(), value))).collect()
}

/// The loop's prompt file and its text.
pub fn template(project: &Project, spec: &Loop) -> Result<(PathBuf, String)> {
    read_prompt(project, spec, spec.prompt.as_ref(), prompt::CHECKLIST)
}

pub fn review_template(project: &Project, spec: &Loop) -> Result<(PathBuf, String)> {
    let own = spec.review.as_ref().and_then(|reviewer| reviewer.prompt.as_ref());
    read_prompt(project, spec, own, prompt::review::BUILT_IN)
}

fn read_prompt(
    project: &Project,
    spec: &Loop,
    path: Option<&PathBuf>,
    built_in: &str,
) -> Result<(PathBuf, String)> {
    let Some(path) = path.map(|path| project.path(path)) else {
        return Ok((project.source.clone(), built_in.into()));
    };
    let file = fs::read_saved(&path, prompt::MAX_BYTES)?.ok_or_else(|| {
        let problem = Diagnostic::error(format!("the prompt {} does not exist", path.display()));
        problem.help(format!("create it, or correct `prompt:` under {} in the flow", spec.key))
    })?;
    filled_prompt(path, file.into_plain())
}

pub fn filled_prompt(path: PathBuf, text: String) -> Result<(PathBuf, String)> {
    if text.trim().is_empty() {
        let problem = Diagnostic::error(format!("the prompt {} is empty", path.display()));
        return Err(problem.help("write in it what the agent is to do"));
    }
    Ok((path, text))
}

/// What a loop's prompt may name, before any item is known.
pub fn context(project: &Project, spec: &Loop) -> prompt::Context {
    prompt::Context {
        app_name: project.flow.name.clone(),
        agent_placeholder: spec.agent_placeholder.clone(),
        stages: spec.stages.iter().map(|stage| stage.name.clone()).filter(|name| !name.is_empty()).collect(),
        vars: project.flow.vars.clone(),
        extra: modes::names(spec).iter().map(|&name| (name.into(), ().into())).collect(),
        ..prompt::Context::default()
    }
}

fn launch_context(project: &Project, board: &Board, launch: &Launch, progress: &Progress) -> prompt::Context {
    let (spec, entry) = (&project.flow.loops[launch.loop_index], board.entry(&launch.key));
    let (stage, feeds) = (&spec.stages[progress.stage], feeds(project, spec));
    let rules = Some(prompt::ReplyRules {
        completion: spec.completion.clone(),
        gate: spec.gate.as_ref().map(|gate| gate.run.clone()),
        expect_fail: stage.expect_fail,
        allow_skip: spec.allow_skip,
        may_repeat: spec.may_repeat,
        feeds,
    });
    prompt::Context {
        agent_name: launch.agent.clone(),
        item: entry.map(|entry| prompt::Item {
            id: entry.id().into(),
            title: entry.title().into(),
            body: entry.brief(),
        }),
        stage: stage.name.clone(),
        attempt: progress.attempt(),
        round: entry.map_or(0, |entry| entry.item().round) + 1,
        feedback: feedback(board, launch, progress),
        rules,
        sections: entry.and_then(|entry| about_the_plan(project, entry)).into_iter().collect(),
        ..context(project, spec)
    }
}

/// An agent that keeps the tracker reads the plan for itself.
fn about_the_plan(project: &Project, entry: Entry<'_>) -> Option<(String, String)> {
    if entry.spec().shares_tracker() || entry.spec().is_do_list {
        return None;
    }
    let general_text = entry.plan_text()?;
    let shown = |path: &Path| path.strip_prefix(&project.root).unwrap_or(path).display().to_string();
    let documents: Vec<String> =
        companions::of(entry.path(), &project.root).iter().map(|path| shown(path)).collect();
    Some(prompt::plan::section(&shown(entry.path()), &general_text, &documents))
}

fn answered(question: &str, answer: &str) -> String {
    format!("You asked: {question}\nThe answer: {answer}")
}

/// What people have said in these of the notes under an item.
fn notes(entry: Option<Entry<'_>>, range: impl RangeBounds<usize>) -> Vec<String> {
    let all = entry.into_iter().flat_map(|entry| &entry.item().notes).enumerate();
    all.filter(|(position, _)| range.contains(position))
        .filter_map(|(_, note)| match note {
            Note::Question { text, answer } if question::pull_request_in(text).is_some() => {
                Some(format!("A note from the user: {}", answer.as_ref()?))
            }
            Note::Question { text, answer } => Some(answered(text, answer.as_ref()?)),
            Note::Hint(hint) => Some(format!("A note from the user: {hint}")),
            Note::Failure(_) => None,
        })
        .collect()
}

/// What people have said about the item that it has yet to act on, and why its last attempt failed.
fn feedback(board: &Board, launch: &Launch, progress: &Progress) -> String {
    let is_author = progress.phase.role() == Role::Author;
    let settled = if is_author { progress.settled_notes } else { 0 };
    let mut parts = notes(board.entry(&launch.key), settled..);
    let memory = &board.snapshot(launch.loop_index).memory;
    if launch.key.is_whole_loop() {
        if let (Some(question), Some(answer)) = (&memory.question, &memory.answer) {
            parts.push(answered(question, answer));
        }
        parts.extend(arrivals(board, launch.loop_index));
    }
    if is_author && !progress.feedback.is_empty() {
        let has_failed = progress.attempt() > 1 && progress.proposal.is_none();
        let opening = if has_failed { "The last attempt did not count" } else { "As things stand" };
        parts.push(format!("{opening}: {}", progress.feedback));
    }
    parts.join("\n\n")
}

/// Prompts that fill their own queue mostly look upstream only while it is empty.
fn arrivals(board: &Board, loop_index: usize) -> Option<String> {
    const NAMED: usize = 40;
    let new = board::unseen(board, loop_index);
    let more = if new.len() > NAMED { " and more" } else { "" };
    if new.is_empty() {
        None
    } else {
        Some(format!(
            "This is new since the loop was last finished: {}{more}. Queue what follows from it as you would \
             with an empty queue. A completion phrase in the tracker no longer holds.",
            new[..new.len().min(NAMED)].join(", ")
        ))
    }
}
