//! The commands that change one item: `add`, `retry`, `skip`, `answer`, `tell` and `undo`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::choice::FlowChoice;
use super::output;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::item::{Key, NewItem};
use crate::model::text;
use crate::run::control;
use crate::system::fs;
use crate::tasks::project::Project;
use crate::ui::report::{Commands, Runs};

const MAX_BODY_BYTES: u64 = 1 << 20;

/// Add an item and print its id
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  ralph add \"Users can reset their password\"\n  \
    ralph add --loop tdd \"Rejects an expired link\" --after TC-3 --body notes.md")]
pub struct Add {
    /// What is to be done, in a line
    title: String,
    /// The loop that takes it [default: the first]
    #[arg(long = "loop", value_name = "LOOP")]
    loop_word: Option<String>,
    /// An item that has to be done first; may be repeated
    #[arg(long, value_name = "ID")]
    after: Vec<String>,
    /// A file with the details, or - for stdin
    #[arg(long, value_name = "FILE|-")]
    body: Option<PathBuf>,
    #[command(flatten)]
    choice: FlowChoice,
}

pub fn add(args: Add) -> Result<ExitCode> {
    let project = args.choice.load()?;
    let body = args.body.as_deref().map(read_body).transpose()?.unwrap_or_default();
    let item = NewItem { title: args.title, body, ..NewItem::default() };
    for key in control::add(&project, args.loop_word.as_deref(), vec![item], &args.after)? {
        output::line(key.id());
    }
    Ok(ExitCode::SUCCESS)
}

fn read_body(path: &Path) -> Result<String> {
    fs::read_given(path, MAX_BODY_BYTES)?.ok_or_else(|| {
        Diagnostic::error(format!("{} does not exist", path.display()))
            .help("--body takes a file, or - for stdin")
    })
}

/// Reopen an item with fresh attempts
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  ralph retry TC-4 --note \"Use the existing parser\"\n  ralph retry --failed"
)]
pub struct Retry {
    /// The item, as ID or LOOP/ID
    #[arg(required_unless_present = "failed", conflicts_with = "failed")]
    id: Option<String>,
    /// Every failed item
    #[arg(long)]
    failed: bool,
    /// Something to tell the agent next time
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    #[command(flatten)]
    choice: FlowChoice,
}

pub fn retry(args: Retry) -> Result<ExitCode> {
    let (project, note) = (args.choice.load()?, args.note.as_deref());
    let keys = match &args.id {
        Some(id) => vec![control::retry(&project, id, note)?],
        None => control::retry_failed(&project, note)?,
    };
    if keys.is_empty() {
        output::line("No item has failed.");
        return Ok(ExitCode::SUCCESS);
    }
    let names: Vec<&str> = keys.iter().map(|key| key.label()).collect();
    Ok(ready_again(&project, &keys[0], &format!("Reopened {}.", names.join(", "))))
}

/// Drop an item, so that those behind it can go on
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph skip TC-6")]
pub struct Skip {
    /// The item, as ID or LOOP/ID
    id: String,
    #[command(flatten)]
    choice: FlowChoice,
}

pub fn skip(args: Skip) -> Result<ExitCode> {
    output::line(format!("Skipped {}.", control::skip(&args.choice.load()?, &args.id)?.label()));
    Ok(ExitCode::SUCCESS)
}

/// Answer a waiting item's question
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph answer SPEC-2 \"Links expire after one hour\"")]
pub struct Answer {
    /// The item, as ID or LOOP/ID; or a loop that asked as a whole
    id: String,
    /// The answer
    #[arg(required = true)]
    text: Vec<String>,
    #[command(flatten)]
    choice: FlowChoice,
}

pub fn answer(args: Answer) -> Result<ExitCode> {
    let project = args.choice.load()?;
    let key = control::answer(&project, &args.id, &args.text.join(" "))?;
    Ok(ready_again(&project, &key, &format!("Answered {}.", key.label())))
}

/// Add to an item's instructions, also while it runs
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph tell TC-4 \"Use the existing parser\"")]
pub struct Tell {
    /// The item, as ID or LOOP/ID
    id: String,
    /// What its agent should know
    #[arg(required = true)]
    text: Vec<String>,
    #[command(flatten)]
    choice: FlowChoice,
}

pub fn tell(args: Tell) -> Result<ExitCode> {
    let told = control::tell(&args.choice.load()?, &args.id, &args.text.join(" "))?;
    output::line(text::clean(&format!("Noted under {}. {}", told.key.label(), told.delivery)));
    Ok(ExitCode::SUCCESS)
}

/// Revert what an item landed, and reopen it and what rested on it
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  ralph undo TC-3\n  ralph undo SPEC-1 --all")]
pub struct Undo {
    /// The item, as ID or LOOP/ID
    id: String,
    /// Also revert all that it led to, and all that rested on it
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    choice: FlowChoice,
}

pub fn undo(args: Undo) -> Result<ExitCode> {
    let project = args.choice.load()?;
    let undone = control::undo(&project, &args.id, args.all)?;
    let id = undone.key.id();
    let commits: Vec<&str> = undone.reverts.iter().map(|commit| text::short_commit(commit)).collect();
    let what = if args.all { format!("{id} and all that followed from it") } else { id.to_string() };
    let place = undone.other_branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default();
    let mut done = match commits.as_slice() {
        [] => format!("{id} has nothing on the branch to revert; it is open again."),
        commits => format!("Reverted {what}{place} in {}; it is open again.", commits.join(", ")),
    };
    if !undone.reopened.is_empty() {
        done += &format!(" Reopened with it: {}.", listed(&undone.reopened));
    }
    let code = ready_again(&project, &undone.key, &done);
    if !undone.remaining.is_empty() {
        let command = Commands::new(&project).on("undo --all", &args.id);
        output::line(format!(
            "The work of {} followed from it, and is still on the branch.",
            listed(&undone.remaining)
        ));
        output::line(format!("To revert that too: {command}"));
    }
    if let Some(commit) = undone.namesake {
        output::line(format!(
            "An earlier {id} landed before the flow was archived or made again. `git revert {commit:.12}` takes that back."
        ));
    }
    Ok(code)
}

fn listed(keys: &[Key]) -> String {
    const SHOWN: usize = 30;
    let names = text::join(keys.iter().take(SHOWN).map(Key::label), ", ");
    if keys.len() > SHOWN { format!("{names} and {} more", keys.len() - SHOWN) } else { names }
}

fn ready_again(project: &Project, key: &Key, done: &str) -> ExitCode {
    let next = if let Some(command) = command_of_task(project, key) {
        format!("To carry on with it:\n  {command}")
    } else if control::live_runs(project).is_empty() {
        "The next run takes it from here.".into()
    } else {
        "The run takes it from here.".into()
    };
    output::line(text::clean(&format!("{done} {next}")));
    ExitCode::SUCCESS
}

/// Each `ralph do` takes only its own task, so only the command that last worked on one carries on with it.
fn command_of_task(project: &Project, key: &Key) -> Option<String> {
    if !project.flow.loops[0].is_do_list {
        return None;
    }
    let runs = Runs::recent(&project.state, usize::MAX);
    let last = runs.all().rfind(|view| view.history(key).is_some())?;
    last.is_over().then(|| Commands::new(project).rerun(last))
}
