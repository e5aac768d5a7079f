//! `ralph run --pr`

use serde_json::json;

use super::environment::runtime;
use super::output;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::RunEnding;
use crate::model::text;
use crate::run::dispatch::{Finished, RunPlan};
use crate::system::git::{Repo, Target};
use crate::system::github;
use crate::tasks::project::Project;
use crate::ui::report;
use crate::ui::view::RunView;

/// The branch to propose, and where it stood before the run.
pub struct Proposal {
    repo: Repo,
    target: Target,
    before: Option<String>,
}

impl Proposal {
    /// Whatever would keep the pull request from opening is found before money is spent.
    pub fn prepare(plan: &RunPlan) -> Result<Self> {
        let root = &plan.project.root;
        github::require(root)?;
        let repo = Repo::discover(root).map_err(|absent| {
            Diagnostic::error(format!("--pr has no branch to propose: {absent}")).help("run without --pr")
        })?;
        let target = plan.git.as_ref().map_or_else(|| repo.target(None), |(_, target)| Ok(target.clone()))?;
        let before = repo.tip(&target).or_else(|_| repo.tip(&repo.target(None)?)).ok();
        Ok(Self { repo, target, before })
    }

    pub fn open(self, project: &Project, view: &RunView, finished: &Finished, as_json: bool) -> Result<()> {
        let reason = match finished.ending {
            RunEnding::Stopped => Some("the run was stopped"),
            _ if self.repo.tip(&self.target).ok() == self.before => Some("the run added no commit"),
            _ => None,
        };
        if let Some(reason) = reason {
            output::diagnostic(&Diagnostic::warning(format!("no pull request was opened: {reason}")));
            return Ok(());
        }
        let request = github::PullRequest {
            branch: self.target.to_string(),
            spare_branch: format!("ralph/{}", view.run),
            title: format!("{}: {} done", project.flow.name, text::count(view.done, "item")),
            body: report::pull_request_body(project)?,
        };
        let url = runtime()?.block_on(github::pull_request(&self.repo, &project.root, request))?;
        if as_json {
            output::line(json!({ "version": 1, "type": "pull_request", "url": url }));
        } else {
            output::line(format!("Pull request: {}", text::clean(&url)));
        }
        Ok(())
    }
}
