//! GitHub, through the user's own `gh`: issues in, and a pull request out.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::git::Repo;
use crate::system::process::{self, Exit, Next, Spec, Stream};

const TIMEOUT: Duration = Duration::from_secs(120);
const GIT_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const KEPT_GIT_BYTES: usize = 8000;
const MAX_OUTPUT_BYTES: usize = 64 << 20;

#[derive(Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    #[serde(default)]
    pub body: Option<String>,
    #[serde(default)]
    pub url: String,
}

pub fn require(cwd: &Path) -> Result<()> {
    let missing = || {
        Diagnostic::error("gh, the GitHub CLI, is not on PATH")
            .help("install it, and log in with `gh auth login`")
    };
    process::which("gh", cwd).map(drop).ok_or_else(missing)
}

/// The open issues, oldest first.
pub async fn issues(cwd: &Path, repo: Option<&str>, labels: &[String], limit: u32) -> Result<Vec<Issue>> {
    let mut argv: Vec<String> =
        ["issue", "list", "--state=open", "--json", "number,title,body,url"].map(String::from).into();
    argv.extend(["--limit".into(), limit.to_string()]);
    argv.extend(repo.into_iter().flat_map(|repo| ["--repo".into(), repo.into()]));
    argv.extend(labels.iter().flat_map(|label| ["--label".into(), label.clone()]));
    let listed = gh(cwd, argv, Vec::new()).await?;
    let mut issues: Vec<Issue> = serde_json::from_str(&listed)
        .map_err(|error| Diagnostic::caused("gh did not give a list of issues", error))?;
    issues.sort_by_key(|issue| issue.number);
    Ok(issues)
}

pub struct PullRequest {
    pub branch: String,
    /// The name to push under if `branch` is the default one.
    pub spare_branch: String,
    pub title: String,
    pub body: String,
}

/// Pushes the branch and opens a pull request for it. Gives what `gh` printed, which is its address.
pub async fn pull_request(repo: &Repo, cwd: &Path, request: PullRequest) -> Result<String> {
    let PullRequest { branch, spare_branch, title, body } = request;
    let remotes = repo.git().arg("remote").text()?;
    let mut head = branch.clone();
    if let Some(remote) = remotes.lines().find(|remote| *remote == "origin").or(remotes.lines().next()) {
        // Work that landed on a default branch is proposed, never pushed straight onto it.
        let listing = remote_git(repo, &["ls-remote", "--symref", "--", remote, "HEAD"]).await?;
        let is_default = listing.lines().any(|line| line == format!("ref: refs/heads/{branch}\tHEAD"));
        if is_default || ["main", "master", "HEAD"].contains(&branch.as_str()) {
            head = spare_branch;
        }
        let source = if branch == "HEAD" { branch } else { format!("refs/heads/{branch}") };
        remote_git(repo, &["push", "--", remote, &format!("{source}:refs/heads/{head}")]).await?;
    }
    let argv =
        ["pr", "create", "--head", &head, "--title", &title, "--body-file", "-"].map(String::from).into();
    Ok(gh(cwd, argv, body.into_bytes()).await?.trim().into())
}

/// Under a guard, so that it cannot hang, and with the user's hooks, which Git LFS needs for a push.
async fn remote_git(repo: &Repo, arguments: &[&str]) -> Result<String> {
    let argv = ["git"].iter().chain(arguments).map(|word| word.to_string()).collect();
    let env = vec![("GIT_TERMINAL_PROMPT".into(), "0".into())];
    let spec = Spec { argv, env, ..Spec::shell("", repo.top(), GIT_TIMEOUT) };
    let ran = process::capture(spec, &CancellationToken::new(), KEPT_GIT_BYTES).await;
    let ran = ran.map_err(|error| Diagnostic::caused("cannot run git", error))?;
    match ran.exit {
        Exit::Code(0) => Ok(ran.output),
        Exit::TimedOut => Err(Diagnostic::error(format!("git {} timed out", arguments[0]))),
        _ => Err(Diagnostic::error(format!("git {} failed: {}", arguments[0], ran.output.trim()))),
    }
}

async fn gh(cwd: &Path, arguments: Vec<String>, stdin: Vec<u8>) -> Result<String> {
    require(cwd)?;
    let name = format!("gh {}", arguments[..2].join(" "));
    let (argv, env) =
        ([vec!["gh".into()], arguments].concat(), vec![("GH_PROMPT_DISABLED".into(), "1".into())]);
    let (mut out, mut said) = (Vec::new(), Vec::new());
    let collect = |stream, bytes: &[u8]| {
        if stream == Stream::Stdout { &mut out } else { &mut said }.extend_from_slice(bytes);
        if out.len() + said.len() > MAX_OUTPUT_BYTES { Next::End } else { Next::Continue }
    };
    let spec = Spec { argv, env, stdin, ..Spec::shell("", cwd, TIMEOUT) };
    match process::run(spec, &CancellationToken::new(), collect).await {
        Ok(Exit::Code(0)) => Ok(String::from_utf8_lossy(&out).into_owned()),
        Ok(_) => {
            let said = process::mask(String::from_utf8_lossy(&said[..said.len().min(2000)]).trim());
            Err(Diagnostic::error(format!("`{name}` failed: {said}"))
                .help("`gh auth status` shows whether you are logged in"))
        }
        Err(error) => Err(Diagnostic::caused("cannot run gh", error)),
    }
}
