//! A team's repository `team/shop`, whose `main` is protected, and a clone of it in which ralph runs.

use std::process::Command;

use serde_json::Value;

use super::gitea::Gitea;
use super::github::GitHub;
use crate::support::{Ran, Sandbox};
use crate::tools;

/// The label that `source` takes in these tests.
pub const LABEL: &str = "ralph";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Who {
    Writer,
    Stranger,
}

impl Who {
    pub fn login(self) -> &'static str {
        match self {
            Self::Writer => "writer",
            Self::Stranger => "stranger",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pull {
    pub number: u64,
    /// Who owns the repository that has the branch.
    pub owner: String,
    pub branch: String,
    pub commit: String,
    pub base: String,
    pub title: String,
    pub body: String,
    /// `open`, `merged` or `closed`.
    pub state: String,
}

/// What people do on a forge. ralph's own account is `bot`, which may write.
pub trait Forge {
    /// The flow's `forge` key, with a quick poll.
    fn key(&self) -> String;
    /// The address of `OWNER/shop`.
    fn address(&self, owner: &str) -> String;
    /// Makes `bot/shop`.
    fn fork(&self);
    fn protect_main(&self);

    /// A writer puts [`LABEL`] on it, if it is `labelled`.
    fn open_issue(&self, who: Who, title: &str, body: &str, labelled: bool) -> u64;
    fn edit_issue(&self, who: Who, number: u64, title: &str, body: &str);
    /// A writer puts [`LABEL`] on, or takes it off.
    fn set_label(&self, number: u64, is_on: bool);
    fn depend(&self, number: u64, on: u64);
    /// Of an issue or a pull request.
    fn set_open(&self, number: u64, is_open: bool);
    fn is_open(&self, number: u64) -> bool;

    fn comment(&self, who: Who, number: u64, text: &str);
    /// The author and the text of each.
    fn comments(&self, number: u64) -> Vec<(String, String)>;
    /// Asks for changes, with a comment on the first line of `path`.
    fn review(&self, who: Who, number: u64, text: &str, path: &str, on_line: &str);
    /// The check `ci` passes, or fails with this log.
    fn set_status(&self, commit: &str, failure: Option<&str>);

    /// Oldest first.
    fn pulls(&self) -> Vec<Pull>;
    /// `how` is `merge`, `squash` or `rebase`.
    fn merge(&self, number: u64, how: &str);
}

pub struct Team<F: Forge> {
    pub clone: Sandbox,
    pub forge: F,
}

impl Team<Gitea> {
    pub fn on_gitea() -> Self {
        let mut clone = Sandbox::new();
        Self::new(Gitea::start(&mut clone), clone)
    }
}

impl Team<GitHub> {
    pub fn on_github() -> Self {
        let mut clone = Sandbox::new();
        Self::new(GitHub::start(&mut clone), clone)
    }
}

impl<F: Forge> Team<F> {
    /// The flow's files are ignored, so that a test can write them without a commit.
    fn new(forge: F, clone: Sandbox) -> Self {
        clone.write("README.md", "A shop.\n").write(".gitignore", "ralphflow.yaml\nprompt.md\ntasks.md\n");
        clone.commit().git(&["remote", "add", "origin", &forge.address("team")]);
        clone.git(&["push", "-qu", "origin", "main"]);
        forge.protect_main();
        Self { clone, forge }
    }

    /// A one-loop flow on `tasks.md`, with the `forge` key and these others.
    pub fn flow(&self, tasks: &str, keys: &str) -> &Sandbox {
        self.clone.write("tasks.md", tasks).flow(&format!("{}\n{keys}", self.forge.key()), "")
    }

    /// A person adds a commit with this file to a branch of `team/shop`. Gives the commit.
    pub fn push_to(&self, branch: &str, file: &str, text: &str) -> String {
        let folder = tempfile::tempdir_in(self.clone.outside("out")).unwrap();
        let at = folder.path().to_str().unwrap();
        self.clone.git(&["clone", "-q", "-b", branch, &self.forge.address("team"), at]);
        std::fs::write(folder.path().join(file), text).unwrap();
        self.clone.git(&["-C", at, "add", "-A"]);
        self.clone.git(&["-C", at, "commit", "-qm", "Work by a teammate"]);
        self.clone.git(&["-C", at, "push", "-q"]);
        self.clone.git(&["-C", at, "rev-parse", "HEAD"])
    }
}

/// A command for one request with curl. The address comes last.
pub fn curl(sandbox: &Sandbox, method: &str, body: &Value) -> Command {
    let mut curl = sandbox.command(tools::system("curl"));
    curl.args(["-sS", "--fail-with-body", "-X", method, "-H", "Content-Type: application/json"]);
    if !body.is_null() {
        curl.arg("--data-raw").arg(body.to_string());
    }
    curl
}

/// The reply's JSON, or null if it has none.
#[track_caller]
pub fn reply(curl: &mut Command) -> Value {
    serde_json::from_str(&Ran::from(curl.output().unwrap()).exits(0).stdout).unwrap_or_default()
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
