//! Finds whatever would keep an item's pull request from opening, before the first launch.

use super::branches::RemoteBranches;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{EventKind, Level};
use crate::model::flow::{ForgeSettings, Loop, Placement, PullRequests};
use crate::model::forge::{ForgeError, ForgeResult};
use crate::model::text;
use crate::system::forge::Forge;
use crate::system::git::{Repo, Target};

/// The branch that pull requests go to.
#[derive(Clone)]
pub struct Base {
    pub name: String,
    /// ralph's copy of it.
    pub target: Target,
}

/// Refuses loops that cannot land by pull request together. Gives a warning for each that works in the checkout.
pub fn check_loops(placed: &[(&Loop, Placement)]) -> Result<Vec<String>> {
    let (isolated, in_checkout): (Vec<&(&Loop, Placement)>, Vec<_>) =
        placed.iter().partition(|(_, placement)| *placement == Placement::Worktree);
    if isolated.is_empty() {
        let problem = Diagnostic::error("a pull request for each item needs agents that work in worktrees");
        return Err(
            problem.help("run it in a git repository with a commit, on a loop that has items and worktrees")
        );
    }
    if let Some((spec, _)) = isolated.iter().find(|(spec, _)| spec.pr != Some(PullRequests::Item)) {
        let problem = format!("{} lands on a branch, so it cannot run together with `pr: item`", spec.key);
        return Err(
            Diagnostic::error(problem).help("set `pr: item` for the whole flow, or run one loop at a time")
        );
    }
    let warning = |(spec, _): &&(&Loop, Placement)| {
        format!("{} works in your checkout, so what it changes gets no pull request", spec.key)
    };
    Ok(in_checkout.iter().map(warning).collect())
}

pub fn find_forge(repo: &Repo, settings: &ForgeSettings) -> Result<Forge> {
    Forge::find(repo, &repo.current_branch().unwrap_or_default(), settings)
}

/// Fetches the base branch, which is `named` or else the repository's default. A forge that is down
/// stops no run that has a copy of that branch from an earlier one.
pub async fn check(
    repo: &Repo,
    settings: &ForgeSettings,
    named: Option<&str>,
) -> Result<(Base, Vec<EventKind>)> {
    let forge = find_forge(repo, settings)?;
    let remote = &forge.remotes().base.name;
    let base_of = |name: String| Base { target: Target::fetched(remote, &name), name };
    let mut notices = Vec::new();
    let base = match ask(repo, &forge, settings, named).await {
        Ok(name) => base_of(name),
        Err(ForgeError { problem, retry_after: None }) => return Err(problem),
        Err(ForgeError { problem, .. }) => {
            let known = named.map(String::from).or_else(|| last_default(repo, remote)).map(base_of);
            let Some(base) = known.filter(|base| repo.tip(&base.target).is_ok()) else {
                return Err(problem.help("nothing was launched; run the same command when the forge is back"));
            };
            let text = format!("{problem}; work goes on from {} as it was last fetched", base.target);
            notices.push(EventKind::Notice { level: Level::Warning, text });
            base
        }
    };
    let text = format!(
        "each item becomes a pull request to {} in {}, and is done once a person merges it",
        base.name,
        forge.name()
    );
    notices.push(EventKind::Notice { level: Level::Info, text });
    notices.extend(unseen_commits(repo, &base.target));
    Ok((base, notices))
}

async fn ask(
    repo: &Repo,
    forge: &Forge,
    settings: &ForgeSettings,
    named: Option<&str>,
) -> ForgeResult<String> {
    let default = forge.check().await?;
    forge.check_access_is_known().await?;
    let (remotes, name) = (forge.remotes(), named.unwrap_or(&default));
    let branches = RemoteBranches::new(repo.clone(), remotes.clone(), name.into(), settings.poll);
    let fetch_help =
        format!("pull requests need the branch {name} on {}; --branch names another", remotes.base.name);
    let tip = branches.fetch_base().await.map_err(|error| with_help(error, fetch_help))?;
    if named.is_none() {
        let pointer = default_pointer(&remotes.base.name);
        repo.git().args(["symbolic-ref", &pointer, &branches.target().reference()]).run()?;
    }
    let push = &remotes.push.name;
    let push_help = format!(
        "ralph has to push branches to {push} without asking for a password; \
         `git config remote.pushDefault NAME` sends them to a fork"
    );
    branches.try_push(&tip).await.map_err(|error| with_help(error, push_help))?;
    if let Some(branch) = branches.in_the_way().await? {
        let problem = format!("{push} has a branch named {branch}, so git allows none under {branch}/");
        return Err(Diagnostic::error(problem).help("rename that branch").into());
    }
    Ok(name.into())
}

fn with_help(error: ForgeError, help: String) -> ForgeError {
    ForgeError { problem: error.problem.help(help), ..error }
}

fn default_pointer(remote: &str) -> String {
    Target::fetched(remote, "HEAD").reference()
}

fn last_default(repo: &Repo, remote: &str) -> Option<String> {
    let copy = repo.git().args(["symbolic-ref", "-q", &default_pointer(remote)]).text().ok()?;
    copy.strip_prefix(&Target::fetched(remote, "").reference()).map(String::from)
}

fn unseen_commits(repo: &Repo, base: &Target) -> Option<EventKind> {
    let range = format!("{}..HEAD", base.reference());
    let count: usize = repo.git().args(["rev-list", "--count", &range]).text().ok()?.parse().ok()?;
    let text = format!(
        "agents start from {base}, and will not see {} of your checkout that it lacks",
        text::count(count, "commit")
    );
    if count > 0 { Some(EventKind::Notice { level: Level::Warning, text }) } else { None }
}
