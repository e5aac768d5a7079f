//! Taking the branch that a plan names as the one where work lands, and saying so.

use crate::model::diagnostic::Result;
use crate::model::text;
use crate::system::git::{Repo, Target};
use crate::tasks::project::planned_branch::PlannedBranch;

pub fn target(repo: &Repo, planned: &PlannedBranch) -> Result<Target> {
    repo.target(Some(&planned.name)).map_err(|problem| {
        let help = "correct \"branchName\", as in \"ralph/checkout\", or name another branch with --branch";
        problem.at_line(&planned.file, planned.line).help(help)
    })
}

/// People look for the work in their checkout, so this says when it will not be there.
pub fn notice(repo: &Repo, target: &Target, planned: &PlannedBranch) -> String {
    let named = format!("the plan's branchName is {target}");
    let current = repo.current_branch();
    if current.as_ref() == Some(&planned.name) {
        return named;
    }
    let here = current.unwrap_or_else(|| "HEAD".into());
    let start = match repo.tip(target) {
        Err(_) => format!("it starts from {here}"),
        Ok(_) if repo.contains(target, "HEAD") => "it is not checked out".into(),
        Ok(_) => format!("it lacks the latest commits of {here}"),
    };
    format!(
        "{named}; {start}, and your files stay as they are until `git switch {}` (--branch names another)",
        text::quoted(&planned.name)
    )
}

pub fn unused(planned: &PlannedBranch) -> String {
    format!(
        "the plan's branchName, {}, is not used, as agents work in your checkout",
        text::line(&planned.name, 80)
    )
}
