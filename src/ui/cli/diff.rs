//! `ralph diff`

use std::process::ExitCode;

use serde_json::json;

use super::choice::FlowChoice;
use super::{lookup, output};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::text;
use crate::system::git::Repo;
use crate::tasks::board::Board;
use crate::tasks::project::Project;
use crate::tasks::store;
use crate::ui::report::{self, Changes, Runs};
use crate::ui::review::WorkState;

const NAMES_SHOWN: usize = 10;

/// Show what an item, or the plan so far, changed, with its evidence
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph diff --stat\n  ralph diff TC-4")]
pub struct Args {
    /// An item (ID or LOOP/ID), landed or not [default: all that the plan has landed]
    id: Option<String>,
    #[command(flatten)]
    choice: FlowChoice,
    /// Leave the patch out
    #[arg(long)]
    stat: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    // `ralph diff tasks.md` reads as `ralph status tasks.md` does.
    let is_plan = |id: &mut String| id.contains('.') && std::path::Path::new(id).is_file();
    let file = if args.choice.flow.is_none() { args.id.take_if(is_plan) } else { None };
    let project = lookup::one(file.as_deref().or(args.choice.flow.as_deref()))?;
    let repo = Repo::discover(&project.root)
        .map_err(|absent| Diagnostic::error(format!("there are no commits to show: {absent}")))?;
    let board = store::read(&project)?;
    let runs = Runs::recent(&project.state, usize::MAX);
    match &args.id {
        Some(name) => show_item(&project, &board, &runs, name, &args)?,
        None => show_plan(&project, &board, &runs, &repo, &args)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn show_plan(project: &Project, board: &Board, runs: &Runs, repo: &Repo, args: &Args) -> Result<()> {
    let ran_on = runs.all().rev().find_map(|view| view.branch.as_deref());
    let changes = Changes::load(project, board, &[], ran_on)?;
    let patch = match &changes {
        Some(changes) if !args.stat => Some(changes.range.patch(repo)?),
        _ => None,
    };
    let commits = changes.iter().flat_map(|changes| changes.commits.iter().rev());
    if args.json {
        let items = commits.map(|commit| {
            let evidence = report::evidence_of(runs, &commit.key);
            json!({"item": commit.key.to_string(), "commit": commit.id, "subject": commit.subject, "evidence": evidence})
        });
        let items: Vec<_> = items.collect();
        output::json(&json!({"version": 1, "changes": changes, "items": items, "patch": patch}));
        return Ok(());
    }
    let Some(changes) = &changes else {
        output::line("Nothing of this plan has landed. Work in your checkout is in `git diff`.");
        return Ok(());
    };
    let mut lines = vec![changes.summary(), String::new()];
    for commit in commits {
        lines.push(format!("{} {}", text::short_commit(&commit.id), commit.subject));
        let facts = report::evidence_of(runs, &commit.key).map(|evidence| evidence.lines(NAMES_SHOWN));
        lines.extend(facts.iter().flatten().map(|fact| format!("    {fact}")));
    }
    lines.push(String::new());
    lines.extend(changes.diffstat(usize::MAX).iter().map(|line| format!(" {line}")));
    output::line(text::clean(&lines.join("\n")));
    patch.iter().for_each(|patch| print_patch(&format!("\n{patch}")));
    Ok(())
}

fn show_item(project: &Project, board: &Board, runs: &Runs, name: &str, args: &Args) -> Result<()> {
    let key = board.resolve(name)?;
    let mut patches = report::patches(project, &key, report::kept_branch(project, runs, &key))?;
    if args.stat {
        for patch in &mut patches {
            patch.text.truncate(patch.text.find("\ndiff --git ").unwrap_or(patch.text.len()));
        }
    }
    let held = store::claims::Claims::new(project, "").progress(&key);
    let evidence = if held.head.is_some() { Some(&held.evidence) } else { report::evidence_of(runs, &key) };
    if args.json {
        output::json(
            &json!({"version": 1, "item": key.to_string(), "evidence": evidence, "patches": patches}),
        );
        return Ok(());
    }
    if patches.is_empty() {
        output::line(text::clean(&format!("{} has landed nothing, and has no work waiting.", key.label())));
    }
    for patch in &patches {
        // A landed commit has its evidence in its message.
        if patch.state != WorkState::Landed {
            let mut lines =
                vec![format!("This work has not landed; it is {} as {}.", patch.state.name(), patch.name)];
            lines.extend(evidence.iter().flat_map(|evidence| evidence.lines(NAMES_SHOWN)));
            output::line(text::clean(&(lines.join("\n") + "\n")));
        }
        print_patch(&patch.text);
    }
    Ok(())
}

/// A pipe gets it as it is, so that `git apply` takes it.
fn print_patch(patch: &str) {
    if !console::user_attended() {
        return output::line(patch);
    }
    for line in text::clean(patch).lines() {
        let styled = console::style(line);
        output::line(match line.chars().next() {
            Some('+') => styled.green(),
            Some('-') => styled.red(),
            Some('@') => styled.cyan(),
            _ => styled,
        });
    }
}
