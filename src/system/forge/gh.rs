//! Running the user's own `gh`, which holds their login.

use std::path::Path;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::reply::{NoReply, Reply, Request};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::text;
use crate::system::process::{self, Exit, Next, Spec, Stream};

const API_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_OUTPUT_BYTES: usize = 256 << 20;
/// gh's exit code when it has no login.
const LOGGED_OUT: i32 = 4;

/// Whatever the user has set for their terminal, gh prints plain data and asks nothing.
const PLAIN: [(&str, &str); 7] = [
    ("GH_PROMPT_DISABLED", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("GH_FORCE_TTY", ""),
    ("GH_DEBUG", "0"),
    ("GH_PAGER", "cat"),
    ("CLICOLOR_FORCE", "0"),
    ("NO_COLOR", "1"),
];

pub struct Ran {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    /// With secrets masked.
    pub stderr: String,
}

pub fn require(cwd: &Path) -> Result<()> {
    let missing = || {
        Diagnostic::error("gh, the GitHub CLI, is not on PATH")
            .help("install it, and log in with `gh auth login`; for Gitea or Forgejo, set `forge: {kind: gitea}` in a flow")
    };
    process::which("gh", cwd).map(drop).ok_or_else(missing)
}

pub async fn run(cwd: &Path, arguments: &[&str], stdin: Vec<u8>, timeout: Duration) -> Result<Ran> {
    require(cwd)?;
    let argv = ["gh"].iter().chain(arguments).map(|word| word.to_string()).collect();
    let mut env = process::forge_login();
    env.extend(PLAIN.map(|(name, value)| (name.into(), value.into())));
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    let collect = |stream, bytes: &[u8]| {
        if stream == Stream::Stdout { &mut stdout } else { &mut stderr }.extend_from_slice(bytes);
        if stdout.len() + stderr.len() > MAX_OUTPUT_BYTES { Next::End } else { Next::Continue }
    };
    let spec = Spec { argv, env, stdin, ..Spec::shell("", cwd, timeout) };
    let exit = process::run(spec, &CancellationToken::new(), collect).await;
    let exit = exit.map_err(|error| Diagnostic::caused("cannot run gh", error))?;
    let stderr = text::abridge(&process::mask(String::from_utf8_lossy(&stderr).trim()), 2000);
    Ok(Ran { exit, stdout, stderr })
}

impl Ran {
    pub fn is_logged_out(&self) -> bool {
        self.exit == Exit::Code(LOGGED_OUT) || self.stderr.contains("HTTP 401")
    }
}

pub fn login_help(host: &str) -> String {
    if host == "github.com" {
        return "log in with `gh auth login`".into();
    }
    format!(
        "log in with `gh auth login --hostname {host}`; if that is Gitea or Forgejo, add `forge: {{kind: gitea}}` to the flow"
    )
}

/// One request through `gh api`, which prints the reply whatever its status.
pub(super) async fn send(cwd: &Path, host: &str, request: &Request<'_>) -> Result<Reply, NoReply> {
    let mut arguments = vec!["api", "--include", "--hostname", host, "--method", request.method];
    let condition = request.etag.as_ref().map(|etag| format!("If-None-Match: {etag}"));
    if let Some(condition) = &condition {
        arguments.extend(["--header", condition]);
    }
    if request.body.is_some() {
        arguments.extend(["--input", "-"]);
    }
    arguments.push(request.path);
    let stdin = request.body.map(|body| body.to_string().into_bytes()).unwrap_or_default();
    let ran = match run(cwd, &arguments, stdin, API_TIMEOUT).await {
        Err(problem) if problem.kind.is_of_the_machine() => {
            return Err(NoReply::Unreachable(problem.message));
        }
        other => other.map_err(NoReply::Refused)?,
    };
    if ran.exit == Exit::TimedOut {
        return Err(NoReply::Unreachable("it did not answer in time".into()));
    }
    match parse(&String::from_utf8_lossy(&ran.stdout)) {
        // A success with a failing gh is a body that broke off, or else GraphQL's list of errors.
        Some(reply) if reply.is_success() && ran.exit != Exit::Code(0) && !is_json(&reply.body) => {
            Err(NoReply::Unreachable(text::line(&ran.stderr, 300)))
        }
        Some(reply) => Ok(reply),
        None if ran.is_logged_out() => Err(NoReply::Refused(
            Diagnostic::error(format!("gh is not logged in to {host}")).help(login_help(host)),
        )),
        None => Err(NoReply::Unreachable(text::line(&ran.stderr, 300))),
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

fn parse(printed: &str) -> Option<Reply> {
    let (head, body) = printed.split_once("\r\n\r\n")?;
    let mut lines = head.lines();
    let status = lines.next()?.strip_prefix("HTTP/")?.split(' ').nth(1)?.parse().ok()?;
    let headers = lines.filter_map(|line| line.split_once(':'));
    let headers = headers.map(|(name, value)| (name.into(), value.into())).collect();
    Some(Reply { status, headers, body: body.into() })
}
