//! Which remote takes the pushes and which the pull requests, by git's own settings.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::Url;
use tokio_util::sync::CancellationToken;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::is_repository_name;
use crate::model::forge::{ForgeError, ForgeResult};
use crate::model::text;
use crate::system::git::{Repo, records};
use crate::system::process::{self, Exit, Spec};

const GIT_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const KEPT_GIT_BYTES: usize = 1 << 20;
const GIT_RETRY: Duration = Duration::from_secs(30);

/// Git has one exit code for a server that is down and one that says no, so its words have to tell.
const PASSING: [&str; 12] = [
    "could not resolve host",
    "failed to connect",
    "couldn't connect",
    "connection refused",
    "connection reset",
    "connection closed",
    "timed out",
    "network is unreachable",
    "empty reply from server",
    "hung up unexpectedly",
    "returned error: 5",
    "returned error: 429",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Remotes {
    /// Where pull requests go.
    pub base: Remote,
    /// Where branches go: a fork, or else the same.
    pub push: Remote,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    /// As git calls it.
    pub name: String,
    /// The forge's front page. `None` for a folder on this machine.
    pub site: Option<String>,
    /// OWNER/REPO
    pub repository: Option<String>,
}

impl Remotes {
    pub fn read(repo: &Repo, branch: &str) -> Result<Self> {
        let listing =
            repo.git().args(["config", "-z", "--get-regexp", r"^(remote|branch)\."]).output()?.stdout;
        let entries = records(&listing).map(String::from_utf8_lossy);
        let settings: BTreeMap<String, String> = entries
            .filter_map(|entry| entry.split_once('\n').map(|(name, value)| (name.into(), value.into())))
            .collect();
        let (base, push) = choose(&settings, branch).ok_or_else(|| {
            Diagnostic::error("this repository has no remote")
                .help("add one with `git remote add origin ADDRESS`")
        })?;
        let remote = |name: &str, is_for_push: bool| -> Result<Remote> {
            let flag = if is_for_push { &["--push"][..] } else { &[] };
            let used = repo.git().args(["remote", "get-url"]).args(flag).args(["--", name]).text()?;
            // `insteadOf` may stand for a forge, or may put a mirror on this machine in a forge's place.
            let found = [&used, &settings[&format!("remote.{name}.url")]].map(|url| locate(name, url));
            Ok(found.iter().find(|remote| remote.site.is_some()).unwrap_or(&found[0]).clone())
        };
        let mut remotes = Self { base: remote(&base, false)?, push: remote(&push, true)? };
        // `gh repo set-default` may have named a repository that no remote leads to.
        if let Some(name) =
            settings.get(&format!("remote.{base}.gh-resolved")).filter(|name| is_repository_name(name))
        {
            remotes.base.repository = Some(name.clone());
        }
        Ok(remotes)
    }

    /// Who owns the repository that branches are pushed to.
    pub fn head_owner(&self) -> &str {
        self.push.owner().or(self.base.owner()).unwrap_or_default()
    }

    pub fn is_fork(&self) -> bool {
        self.base.owner().is_some_and(|owner| !owner.eq_ignore_ascii_case(self.head_owner()))
    }
}

impl Remote {
    fn owner(&self) -> Option<&str> {
        self.repository.as_deref()?.split('/').next()
    }
}

/// The names of the base remote and the push remote.
fn choose(settings: &BTreeMap<String, String>, branch: &str) -> Option<(String, String)> {
    let names: Vec<&str> =
        settings.keys().filter_map(|key| key.strip_prefix("remote.")?.strip_suffix(".url")).collect();
    let known = |name: &str| names.iter().copied().find(|known| *known == name);
    let set = |key: &str| known(settings.get(key)?);
    let for_pushes = set(&format!("branch.{branch}.pushremote")).or(set("remote.pushdefault"));
    let tracked = set(&format!("branch.{branch}.remote"));
    let for_gh =
        names.iter().copied().find(|name| settings.contains_key(&format!("remote.{name}.gh-resolved")));
    let pulled_from = if for_pushes.is_some() && tracked != for_pushes { tracked } else { None };
    let base = for_gh.or(known("upstream")).or(pulled_from).or(known("origin")).or(tracked);
    let base = base.or(names.first().copied())?;
    let push = for_pushes.or(tracked.filter(|name| *name != base)).or(known("origin")).unwrap_or(base);
    Some((base.into(), push.into()))
}

fn locate(name: &str, address: &str) -> Remote {
    // `host:path` is short for an SSH address, unless a slash comes before the colon.
    let url = match address.split_once(':') {
        Some((host, path)) if !path.starts_with("//") && !host.contains('/') => {
            Url::parse(&format!("ssh://{host}/{path}"))
        }
        _ => Url::parse(address),
    };
    let path = url.as_ref().map_or(address, Url::path).trim_end_matches('/');
    let parts: Vec<&str> = path.strip_suffix(".git").unwrap_or(path).split('/').collect();
    let (folders, last_two) = parts.split_at(parts.len().saturating_sub(2));
    let site = url.as_ref().ok().and_then(|url| match url.scheme() {
        "http" | "https" => Some(format!("{}{}", url.origin().ascii_serialization(), folders.join("/"))),
        _ => Some(format!("https://{}", web_host(url.host_str()?))),
    });
    Remote {
        name: name.into(),
        site,
        repository: Some(last_two.join("/")).filter(|name| is_repository_name(name)),
    }
}

/// People with two accounts give GitHub a second name in their SSH settings, such as `github.com-work`.
fn web_host(ssh_host: &str) -> &str {
    let is_alias =
        ssh_host.starts_with("github.com-") || ssh_host.contains("github") && !ssh_host.contains('.');
    if is_alias || ssh_host == "ssh.github.com" { "github.com" } else { ssh_host }
}

/// A git command that talks to a remote. It runs under a guard, so that it cannot hang, and with the
/// user's hooks, which Git LFS needs for a push. Gives all that it printed.
pub async fn remote_git(repo: &Repo, arguments: &[&str]) -> ForgeResult<String> {
    let argv = ["git"].iter().chain(arguments).map(|word| word.to_string()).collect();
    let mut env = process::forge_login();
    env.extend([("GIT_TERMINAL_PROMPT".into(), "0".into()), ("LANGUAGE".into(), "C".into())]);
    let spec = Spec { argv, env, ..Spec::shell("", repo.top(), GIT_TIMEOUT) };
    let ran = process::capture(spec, &CancellationToken::new(), KEPT_GIT_BYTES).await;
    let ran = ran.map_err(|error| Diagnostic::caused("cannot run git", error))?;
    let said = match ran.exit {
        Exit::Code(0) => return Ok(ran.output),
        Exit::TimedOut => "it timed out".into(),
        _ => text::abridge(ran.output.trim(), 4000),
    };
    let passes = PASSING.iter().any(|sign| said.to_lowercase().contains(sign));
    let problem = Diagnostic::error(format!("git {} failed: {said}", arguments[0]));
    Err(ForgeError { problem, retry_after: passes.then_some(GIT_RETRY) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(remotes: &[&str], more: &[(&str, &str)]) -> String {
        let urls = remotes.iter().map(|name| (format!("remote.{name}.url"), String::new()));
        let settings = urls.chain(more.iter().map(|&(name, value)| (name.into(), value.into()))).collect();
        choose(&settings, "work").map(|(base, push)| format!("{base} <- {push}")).unwrap_or_default()
    }

    #[test]
    fn the_remotes_follow_gits_settings() {
        assert_eq!(chosen(&[], &[]), "");
        assert_eq!(chosen(&["team"], &[("branch.work.remote", ".")]), "team <- team");
        assert_eq!(chosen(&["backup", "origin"], &[]), "origin <- origin");
        assert_eq!(
            chosen(&["origin", "upstream"], &[("branch.work.remote", "upstream")]),
            "upstream <- origin"
        );
        assert_eq!(chosen(&["origin", "fork"], &[("remote.pushdefault", "fork")]), "origin <- fork");
        assert_eq!(chosen(&["origin", "fork"], &[("branch.work.remote", "fork")]), "origin <- fork");
        let own = [("remote.pushdefault", "fork"), ("branch.work.pushremote", "mine")];
        assert_eq!(chosen(&["origin", "fork", "mine"], &own), "origin <- mine");
        let triangle = [("remote.pushdefault", "origin"), ("branch.work.remote", "team")];
        assert_eq!(chosen(&["origin", "team"], &triangle), "team <- origin");
        assert_eq!(
            chosen(&["origin", "upstream"], &[("remote.origin.gh-resolved", "base")]),
            "origin <- origin"
        );
    }

    #[test]
    fn an_address_gives_the_site_and_the_repository() {
        for (address, site) in [
            ("https://github.com/team/shop.git", Some("https://github.com")),
            ("git@github.com:team/shop.git", Some("https://github.com")),
            ("github.com-work:team/shop", Some("https://github.com")),
            ("ssh://git@ssh.github.com:443/team/shop.git", Some("https://github.com")),
            ("ssh://git@git.example.com:2222/team/shop.git", Some("https://git.example.com")),
            ("http://me:secret@localhost:3000/git/team/shop/", Some("http://localhost:3000/git")),
            ("/srv/team/shop.git", None),
            ("file:///srv/team/shop.git", None),
        ] {
            let found = locate("origin", address);
            assert_eq!(
                (found.site.as_deref(), found.repository.as_deref()),
                (site, Some("team/shop")),
                "{address}"
            );
        }
    }
}
