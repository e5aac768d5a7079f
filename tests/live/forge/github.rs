//! The real `gh`, with a dummy token, against a stub of GitHub's API on a unix socket (`stub/`).
//! Git reaches bare repositories behind addresses shaped like GitHub's.

use std::path::Path;

use serde_json::{Value, json};

use super::team::{Forge, LABEL, Pull, Who, curl, reply, text};
use crate::support::{Running, Sandbox, eventually};
use crate::tools;

pub const TOKEN: &str = "dummy-token-of-the-bot";

pub struct GitHub {
    process: Running,
    folder: Sandbox,
}

#[derive(Clone, Copy, Debug)]
pub enum Health {
    /// Every request gets a 503.
    Down,
    /// For this many seconds, as when the hour's requests are spent.
    RateLimited(u64),
    /// The next request that writes takes effect, and its reply is lost.
    LosesAReply,
}

impl GitHub {
    /// Gives `clone` a `gh` and a git that know only this stub.
    pub fn start(clone: &mut Sandbox) -> Self {
        let folder = Sandbox::new();
        let mut node = folder.command(tools::node());
        node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/live/forge/stub/server.mjs"));
        let mut process = folder.start(node.env("NODE_PATH", tools::installed("github/node_modules")));
        eventually("the stub is ready", || {
            assert!(!process.has_ended(), "{}", process.output());
            process.output().contains("ready")
        });
        let root = folder.root.display();
        let settings = format!("version: 1\nhttp_unix_socket: {root}/api.sock\ntelemetry: disabled\n");
        clone.write("../home/.config/gh/config.yml", settings);
        let gh = tools::installed("forges/bin/gh");
        clone.program("gh", &format!("DO_NOT_TRACK=1 GH_NO_UPDATE_NOTIFIER=1 exec {} \"$@\"", gh.display()));
        clone.set_env("GH_TOKEN", TOKEN);
        clone.program("to-the-stub", &format!("cd {root} && eval \"git ${{2#git-}}\""));
        clone.git(&["config", "--global", "core.sshCommand", "to-the-stub"]);
        clone.git(&["config", "--global", "ssh.variant", "simple"]);
        Self { process, folder }
    }

    /// Each request that has come so far, as `METHOD PATH STATUS`.
    pub fn requests(&self) -> Vec<String> {
        self.act("requests", json!({})).as_array().unwrap().iter().map(text).collect()
    }

    pub fn set_health(&self, health: Health) {
        let (state, seconds) = match health {
            Health::Down => ("down", 0),
            Health::RateLimited(seconds) => ("limited", seconds),
            Health::LosesAReply => ("lossy", 0),
        };
        self.act("setHealth", json!({"state": state, "seconds": seconds}));
    }

    /// Where the requests and replies since the last call have departed from GitHub's published schemas.
    pub fn departures(&self) -> Value {
        self.act("departures", json!({}))
    }

    #[track_caller]
    fn act(&self, action: &str, arguments: Value) -> Value {
        let mut request = curl(&self.folder, "POST", &arguments);
        reply(request.args(["--unix-socket", "api.sock", &format!("http://stub/people/{action}")]))
    }
}

/// Every test that uses the stub holds it, and ralph's queries, to the schemas.
impl Drop for GitHub {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The stub printed:\n{}", self.process.output());
        } else {
            assert_eq!(self.departures(), json!([]));
        }
    }
}

impl Forge for GitHub {
    fn key(&self) -> String {
        "forge: {poll: 300ms}".into()
    }

    fn address(&self, owner: &str) -> String {
        format!("git@github.com:{owner}/shop.git")
    }

    fn fork(&self) {
        self.act("fork", json!({}));
    }

    fn protect_main(&self) {
        self.act("protectMain", json!({}));
    }

    fn open_issue(&self, who: Who, title: &str, body: &str, labelled: bool) -> u64 {
        let number = self.act("openIssue", json!({"who": who.login(), "title": title, "body": body}));
        let number = number.as_u64().unwrap();
        if labelled {
            self.set_label(number, true);
        }
        number
    }

    fn edit_issue(&self, who: Who, number: u64, title: &str, body: &str) {
        self.act("edit", json!({"who": who.login(), "number": number, "title": title, "body": body}));
    }

    fn set_label(&self, number: u64, is_on: bool) {
        self.act("setLabel", json!({"number": number, "name": LABEL, "isOn": is_on}));
    }

    fn depend(&self, number: u64, on: u64) {
        self.act("depend", json!({"number": number, "on": on}));
    }

    fn set_open(&self, number: u64, is_open: bool) {
        self.act("setOpen", json!({"number": number, "isOpen": is_open}));
    }

    fn is_open(&self, number: u64) -> bool {
        self.act("show", json!({"number": number}))["isOpen"] == true
    }

    fn comment(&self, who: Who, number: u64, text: &str) {
        self.act("comment", json!({"who": who.login(), "number": number, "body": text}));
    }

    fn comments(&self, number: u64) -> Vec<(String, String)> {
        let shown = self.act("show", json!({"number": number}));
        shown["comments"]
            .as_array()
            .unwrap()
            .iter()
            .map(|each| (text(&each["who"]), text(&each["body"])))
            .collect()
    }

    fn review(&self, who: Who, number: u64, text: &str, path: &str, on_line: &str) {
        self.act(
            "review",
            json!({"who": who.login(), "number": number, "body": text, "path": path, "onLine": on_line}),
        );
    }

    fn set_status(&self, commit: &str, failure: Option<&str>) {
        self.act("setStatus", json!({"commit": commit, "failure": failure}));
    }

    fn pulls(&self) -> Vec<Pull> {
        let pull = |each: &Value| Pull {
            number: each["number"].as_u64().unwrap(),
            owner: text(&each["owner"]),
            branch: text(&each["branch"]),
            commit: text(&each["commit"]),
            base: text(&each["base"]),
            title: text(&each["title"]),
            body: text(&each["body"]),
            state: text(&each["state"]),
        };
        self.act("pulls", json!({})).as_array().unwrap().iter().map(pull).collect()
    }

    fn merge(&self, number: u64, how: &str) {
        self.act("merge", json!({"number": number, "how": how}));
    }
}
