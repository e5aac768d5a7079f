//! `ralph pr`, and `ralph run --pr`

use std::process::ExitCode;

use serde_json::json;

use super::choice::FlowOrFile;
use super::environment::runtime;
use super::{lookup, output};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::RunEnding;
use crate::model::forge::IssueLink;
use crate::model::item::State;
use crate::model::text;
use crate::run::control::{Proposed, Proposer};
use crate::run::dispatch::{Finished, RunPlan};
use crate::system::forge::Published;
use crate::system::git::Repo;
use crate::tasks::project::Project;
use crate::tasks::store;
use crate::ui::report::{self, Commands, Runs};

/// Open or update the pull request for what has landed
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  ralph pr\n  ralph pr tasks.md --branch kites")]
pub struct Args {
    #[command(flatten)]
    flow: FlowOrFile,
    /// The branch to propose [default: where the last run landed its work]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn execute(args: Args) -> Result<ExitCode> {
    let project = lookup::one(args.flow.name())?;
    let repo = Repo::discover(&project.root)
        .map_err(|absent| Diagnostic::error(format!("there is no branch to propose: {absent}")))?;
    let exists = |name: &String| repo.target(Some(name)).is_ok_and(|target| repo.tip(&target).is_ok());
    let runs = Runs::recent(&project.state, 1);
    let landed_on = runs.all().next_back().and_then(|run| run.branch.clone()).filter(exists);
    let target = repo.target(args.branch.or(landed_on).as_deref())?;
    propose(&project, &Proposer::new(&project, repo, target)?, args.json)?;
    Ok(ExitCode::SUCCESS)
}

/// The pull request that a run opens at its end.
pub struct Proposal {
    proposer: Proposer,
    before: String,
}

impl Proposal {
    /// Whatever would keep the pull request from opening is found before money is spent.
    pub fn prepare(plan: &RunPlan) -> Result<Self> {
        let repo = Repo::discover(&plan.project.root).map_err(|absent| {
            Diagnostic::error(format!("--pr has no branch to propose: {absent}")).help("run without --pr")
        })?;
        let target = plan.git.as_ref().map_or_else(|| repo.target(None), |(_, target)| Ok(target.clone()))?;
        let proposer = Proposer::new(&plan.project, repo, target)?;
        runtime()?.block_on(proposer.check())?;
        Ok(Self { before: proposer.tip()?, proposer })
    }

    pub fn open(self, project: &Project, finished: &Finished, as_json: bool) -> Result<()> {
        if finished.ending == RunEnding::Stopped {
            tell(Proposed::Nothing("the run was stopped".into()), as_json);
        } else if self.proposer.tip()? == self.before && self.proposer.is_proposed(&self.before) {
            tell(Proposed::Nothing("the run added no commit to the one that is proposed".into()), as_json);
        } else if let Err(problem) = propose(project, &self.proposer, as_json) {
            let again = format!("the work is safe, and `{}` tries again", Commands::new(project).plain("pr"));
            let help = text::join(problem.help.iter().chain([&again]), "; ");
            return Err(problem.help(help));
        }
        Ok(())
    }
}

fn propose(project: &Project, proposer: &Proposer, as_json: bool) -> Result<()> {
    let board = store::read(project)?;
    let done: Vec<_> =
        board.entries().filter(|entry| entry.is_work() && entry.state() == State::Done).collect();
    let title = match &done[..] {
        [only] => text::line(only.title(), 200),
        _ => format!("{}: {} done", project.flow.name, text::count(done.len(), "item")),
    };
    let title = proposer.title(project, &title);
    let issues = done.iter().filter_map(|entry| IssueLink::of(&entry.body()));
    let closes = text::join(issues.map(|issue| issue.closing_line()), "\n");
    let has_run = Runs::recent(&project.state, 1).all().next().is_some();
    let report = if has_run { report::pull_request_body(project)? } else { String::new() };
    tell(runtime()?.block_on(proposer.propose(&title, &text::join([report, closes], "\n\n")))?, as_json);
    Ok(())
}

fn tell(proposed: Proposed, as_json: bool) {
    let (url, is_update) = match proposed {
        Proposed::Published(Published::Opened(url)) => (url, false),
        Proposed::Published(Published::Updated(url)) => (url, true),
        Proposed::Nothing(reason) => {
            return output::diagnostic(&Diagnostic::warning(format!("no pull request was opened: {reason}")));
        }
    };
    if as_json {
        output::line(json!({ "version": 1, "type": "pull_request", "url": url, "updated": is_update }));
    } else {
        output::line(format!(
            "Pull request: {}{}",
            text::clean(&url),
            if is_update { " (updated)" } else { "" }
        ));
    }
}
