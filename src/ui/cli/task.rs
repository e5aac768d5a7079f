//! `ralph do`

use std::path::Path;
use std::process::ExitCode;

use super::environment::working_dir;
use super::{output, run};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::Program;
use crate::model::item::Key;
use crate::model::text;
use crate::run::control::{self, Task};
use crate::system::git::{NoRepo, Repo};
use crate::tasks::project::{self, Project, do_list};
use crate::ui::report::Runs;
use crate::ui::view::Status;

/// Have an agent do one task, and land it as one commit if the tests pass
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  ralph do \"Reject dates that lie in the future\"\n  \
    ralph do \"Add a --quiet flag\" --gate 'make check' --max-cost 2\n\n\
    The agent is the first CLI on PATH, and the gate is the test command that the project's files name.\n\
    The same sentence again carries on with a task that was left unfinished.",
    mut_args(fit_to_one_task)
)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    run: run::Args,
    /// The rest of a sentence that was not quoted.
    #[arg(hide = true)]
    more_words: Vec<String>,
}

/// The sentence stands where `run` takes a plan, and the flags that are about plans are hidden.
fn fit_to_one_task(argument: clap::Arg) -> clap::Arg {
    match argument.get_id().as_str() {
        "what" => argument.value_name("SENTENCE").required(true).help("What is to be done"),
        "flow" | "unit" | "optional" | "agents" => argument.hide(true),
        _ => argument,
    }
}

pub fn execute(Args { run: args, more_words }: Args) -> Result<ExitCode> {
    // Such a word as `--watch` among them would be taken for a flag, and be missing from the task.
    if !more_words.is_empty() {
        return Err(Diagnostic::error("the sentence is not in quotes")
            .help("write it as in `ralph do \"Reject dates that lie in the future\"`"));
    }
    let sentence = args.what.clone().unwrap_or_default();
    if sentence.trim().is_empty() {
        return Err(Diagnostic::error("the sentence is empty")
            .help("say what is to be done, as in `ralph do \"Reject dates that lie in the future\"`"));
    }
    if args.choice.flow.is_some() || args.settings.unit.is_some() {
        return Err(Diagnostic::error(
            "`ralph do` reads no flow or plan, so it takes neither --flow nor --unit",
        )
        .help("to give a flow a task, use `ralph add` and then `ralph run`"));
    }
    let here = working_dir()?;
    let mut project = do_list::load(&project::root(&here), &args.settings.overrides(&here))?;
    check_needs(&project, &args.settings)?;

    let scratch;
    if args.dry_run {
        scratch = tempfile::tempdir().map_err(|error| Diagnostic::caused("cannot make a folder", error))?;
        project = do_list::copy_to(&project, scratch.path())?;
    } else {
        do_list::ensure(&project)?;
        // How earlier tasks went says nothing of this one, and a person has just asked for it.
        control::reset_breaker(&project)?;
    }
    let task = control::take_task(&project, &sentence, &cut_short(&project))?;
    project.flow.loops[0].only_item = Some(task.key.id().into());
    if !args.json {
        output::line(text::clean(&introduction(&project, &task, &args.settings)));
    }
    run::start(project, vec![0], &args)
}

/// A verified commit needs a repository, an agent and a gate. All that is missing is told at once.
fn check_needs(project: &Project, settings: &run::Settings) -> Result<()> {
    let mut problems = Vec::new();
    if !settings.in_place {
        problems.extend(Repo::discover(&project.root).err().map(no_repository));
    }
    if !settings.names_an_agent() && project::detect::installed_cli(&project.root).is_none() {
        let names = text::join(Program::names(), ", ");
        problems.push(Diagnostic::error("no agent CLI is on PATH").help(format!(
            "install one of {names}, and log in to it\nor name any program with --command; `ralph demo` needs none"
        )));
    }
    if project.flow.loops[0].gate.is_none() {
        problems.push(no_test_command(&project.root));
    }
    let Some(last) = problems.pop() else { return Ok(()) };
    problems.iter().for_each(output::diagnostic);
    Err(last)
}

fn no_repository(why: NoRepo) -> Diagnostic {
    let remedy = match &why {
        NoRepo::Unknown(problem) => return problem.clone(),
        NoRepo::NotRepository | NoRepo::Ignored => "make one: git init && git add -A && git commit -m Start",
        NoRepo::NoCommit => "make one: git add -A && git commit -m Start",
        NoRepo::NoGit | NoRepo::TooOld(_) => "install a recent git",
        NoRepo::Refused(_) => "`git status` says more",
    };
    Diagnostic::error(format!("{why}, so no commit can land"))
        .help(format!("{remedy}\nor add --in-place, and the agent edits your files with no commit"))
}

fn no_test_command(root: &Path) -> Diagnostic {
    Diagnostic::error(format!(
        "no test command was found in {}, so nothing could check the work",
        root.display()
    ))
    .help("name one, as in --gate 'make check'\nor add --gate true to take the agent's word")
}

/// The items of the last run, if it was killed.
fn cut_short(project: &Project) -> Vec<Key> {
    match Runs::one(&project.state, None) {
        Ok((view, _)) if view.status == Status::Dead => view.items.into_iter().map(|it| it.item).collect(),
        _ => Vec::new(),
    }
}

/// What is about to happen. The run itself goes on to name the branch and the limits.
fn introduction(project: &Project, task: &Task, settings: &run::Settings) -> String {
    let spec = &project.flow.loops[0];
    let found = |is_given: bool, place: &str, flag: &str| {
        if is_given { String::new() } else { format!(" (found {place}; {flag} names another)") }
    };
    let resumed = if task.is_resumed { " (carried on)" } else { "" };
    let mut lines = vec![format!("{}{resumed}: {}", task.key.id(), text::line(&task.title, 300))];
    let mut row = |label: &str, value: String| lines.push(format!("  {label:<7}{value}"));
    row(
        "agent",
        spec.agent.program.name().to_owned() + &found(settings.names_an_agent(), "on PATH", "--cli"),
    );
    if let Some(setup) = &spec.worktree.setup {
        row("setup", setup.clone() + &found(settings.setup.is_some(), "in the project", "--setup"));
    }
    if let Some(gate) = &spec.gate {
        row("gate", gate.run.clone() + &found(settings.gate.is_some(), "in the project", "--gate"));
    }
    lines.push(if settings.in_place {
        "The agent edits your files, and nothing is committed.".into()
    } else {
        "The agent works in a copy of your last commit. Its work lands as one commit if the gate passes."
            .into()
    });
    let tries = text::count(spec.attempts.value as usize, "attempt");
    let timeout = humantime::format_duration(spec.agent.timeout);
    lines.push(format!(
        "It has {tries} of at most {timeout}. Ctrl-C stops it, and the same command carries on.\n"
    ));
    lines.join("\n")
}
