//! GitHub, through the user's own `gh`: issues in, and a pull request out.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use crate::diagnostic::{Diagnostic, Result};
use crate::git::Repo;
use crate::process::{self, Exit, Next, Spec, Stream};

const TIMEOUT: Duration = Duration::from_secs(120);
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
        .map_err(|error| Diagnostic::error(format!("gh did not give a list of issues: {error}")))?;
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
    let branch = branch.as_str();
    let git = |arguments: &[&str]| repo.git().args(arguments).text();
    let remotes = git(&["remote"])?;
    let mut head = branch.to_owned();
    if let Some(remote) = remotes.lines().find(|remote| *remote == "origin").or(remotes.lines().next()) {
        let default = git(&["symbolic-ref", "--short", &format!("refs/remotes/{remote}/HEAD")]).ok();
        // Work that landed on the default branch is proposed, never pushed straight onto it.
        let is_default = default
            .map_or(["main", "master"].contains(&branch), |default| default == format!("{remote}/{branch}"));
        if is_default || branch == "HEAD" {
            head = spare_branch;
        }
        git(&["push", "--", remote, &format!("{branch}:refs/heads/{head}")])?;
    }
    let argv =
        ["pr", "create", "--head", &head, "--title", &title, "--body-file", "-"].map(String::from).into();
    Ok(gh(cwd, argv, body.into_bytes()).await?.trim().into())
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
    let spec = Spec { argv, cwd: cwd.into(), env, stdin, timeout: TIMEOUT, idle: None };
    match process::run(spec, &CancellationToken::new(), collect).await {
        Ok(Exit::Code(0)) => Ok(String::from_utf8_lossy(&out).into_owned()),
        Ok(_) => {
            let said = process::mask(String::from_utf8_lossy(&said[..said.len().min(2000)]).trim());
            Err(Diagnostic::error(format!("`{name}` failed: {said}"))
                .help("`gh auth status` shows whether you are logged in"))
        }
        Err(error) => Err(Diagnostic::error(format!("cannot run gh: {error}"))),
    }
}
