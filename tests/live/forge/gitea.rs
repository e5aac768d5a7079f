//! A real Gitea on loopback, with SQLite.

use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};

use super::team::{Forge, LABEL, Pull, Who, curl, reply, text};
use crate::support::{Ran, Running, Sandbox, eventually};
use crate::tools;

const PASSWORD: &str = "only-for-tests";

pub struct Gitea {
    process: Option<Running>,
    folder: Sandbox,
    url: String,
}

impl Gitea {
    /// Gives `clone` the token of `bot`, for the API and for git.
    pub fn start(clone: &mut Sandbox) -> Self {
        // An address of its own keeps its port free while it restarts.
        let host = format!("127.{}.{}.{}", fastrand::u8(1..255), fastrand::u8(..), fastrand::u8(1..255));
        let port = TcpListener::bind((host.as_str(), 0)).unwrap().local_addr().unwrap().port();
        let mut gitea = Self { process: None, folder: Sandbox::new(), url: format!("http://{host}:{port}") };
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n\
             [server]\nHTTP_ADDR = {host}\nHTTP_PORT = {port}\nROOT_URL = {url}/\nLOCAL_ROOT_URL = {url}/\n\
             DISABLE_SSH = true\nOFFLINE_MODE = true\n\
             [database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 30000\n\
             [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2$2$50\n\
             [oauth2]\nENABLED = false\n[indexer]\nISSUE_INDEXER_TYPE = db\n[queue]\nTYPE = channel\n\
             [cron.update_checker]\nENABLED = false\n[log]\nLEVEL = Warn\n",
            url = gitea.url
        );
        gitea.folder.write("custom/conf/app.ini", settings);
        gitea.restart();
        let create = format!(
            "admin user create --admin --username team --email team@example.com --password {PASSWORD}"
        );
        Ran::from(gitea.command().args(create.split(' ')).output().unwrap()).exits(0);
        for name in ["bot", "writer", "stranger"] {
            let email = format!("{name}@example.com");
            let user = json!({"username": name, "email": email, "password": PASSWORD, "must_change_password": false});
            gitea.call("team", "POST", "admin/users", user);
        }
        gitea.call("team", "POST", "user/repos", json!({"name": "shop", "default_branch": "main"}));
        for name in ["bot", "writer"] {
            gitea.shop("team", "PUT", &format!("collaborators/{name}"), json!({"permission": "write"}));
        }
        gitea.shop("team", "POST", "labels", json!({"name": LABEL, "color": "#00aabb"}));
        let scopes = ["write:repository", "write:issue", "read:user"];
        let token = text(
            &gitea.call("bot", "POST", "users/bot/tokens", json!({"name": "ralph", "scopes": scopes}))["sha1"],
        );
        clone.set_env("GITEA_TOKEN", &token);
        let header = format!("Authorization: token {token}");
        clone.git(&["config", "--global", &format!("http.{}.extraHeader", gitea.url), &header]);
        gitea
    }

    /// With SIGKILL.
    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn restart(&mut self) {
        self.kill();
        let mut process = self.folder.start(self.command().arg("web"));
        eventually("Gitea is ready", || {
            assert!(!process.has_ended(), "{}", process.output());
            let mut ask = curl(&self.folder, "GET", &Value::Null);
            ask.arg(format!("{}/api/v1/version", self.url)).output().unwrap().status.success()
        });
        self.process = Some(process);
    }

    fn command(&self) -> Command {
        let mut command = self.folder.command(tools::installed("forges/bin/gitea"));
        command.arg("--work-path").arg(&self.folder.root);
        command.arg("--config").arg(self.folder.root.join("custom/conf/app.ini"));
        command
    }

    fn request(&self, login: &str, method: &str, path: &str, body: Value) -> Command {
        let mut request = curl(&self.folder, method, &body);
        request.args(["-u", &format!("{login}:{PASSWORD}"), &format!("{}/api/v1/{path}", self.url)]);
        request
    }

    #[track_caller]
    fn call(&self, login: &str, method: &str, path: &str, body: Value) -> Value {
        reply(&mut self.request(login, method, path, body))
    }

    #[track_caller]
    fn shop(&self, login: &str, method: &str, path: &str, body: Value) -> Value {
        self.call(login, method, &format!("repos/team/shop/{path}"), body)
    }
}

impl Forge for Gitea {
    fn key(&self) -> String {
        format!("forge: {{kind: gitea, url: '{}', poll: 300ms}}", self.url)
    }

    fn address(&self, owner: &str) -> String {
        format!("{}/{owner}/shop.git", self.url)
    }

    fn fork(&self) {
        self.shop("bot", "POST", "forks", json!({}));
    }

    fn protect_main(&self) {
        self.shop("team", "POST", "branch_protections", json!({"rule_name": "main", "enable_push": false}));
        // Gitea takes in a push in the background, and until then refuses pull requests.
        eventually("Gitea knows of main", || {
            self.call("team", "GET", "repos/team/shop", Value::Null)["empty"] == false
        });
    }

    fn open_issue(&self, who: Who, title: &str, body: &str, labelled: bool) -> u64 {
        let issue = self.shop(who.login(), "POST", "issues", json!({"title": title, "body": body}));
        let number = issue["number"].as_u64().unwrap();
        if labelled {
            self.set_label(number, true);
        }
        number
    }

    fn edit_issue(&self, who: Who, number: u64, title: &str, body: &str) {
        self.shop(who.login(), "PATCH", &format!("issues/{number}"), json!({"title": title, "body": body}));
    }

    fn set_label(&self, number: u64, is_on: bool) {
        let labels = if is_on { json!([LABEL]) } else { json!([]) };
        self.shop("writer", "PUT", &format!("issues/{number}/labels"), json!({"labels": labels}));
    }

    fn depend(&self, number: u64, on: u64) {
        let blocker = json!({"owner": "team", "repo": "shop", "index": on});
        self.shop("writer", "POST", &format!("issues/{number}/dependencies"), blocker);
    }

    fn set_open(&self, number: u64, is_open: bool) {
        let state = if is_open { "open" } else { "closed" };
        self.shop("writer", "PATCH", &format!("issues/{number}"), json!({"state": state}));
    }

    fn is_open(&self, number: u64) -> bool {
        self.shop("writer", "GET", &format!("issues/{number}"), Value::Null)["state"] == "open"
    }

    fn comment(&self, who: Who, number: u64, text: &str) {
        self.shop(who.login(), "POST", &format!("issues/{number}/comments"), json!({"body": text}));
    }

    fn comments(&self, number: u64) -> Vec<(String, String)> {
        let listed = self.shop("writer", "GET", &format!("issues/{number}/comments"), Value::Null);
        listed
            .as_array()
            .unwrap()
            .iter()
            .map(|each| (text(&each["user"]["login"]), text(&each["body"])))
            .collect()
    }

    fn review(&self, who: Who, number: u64, text: &str, path: &str, on_line: &str) {
        let comments = json!([{"path": path, "body": on_line, "new_position": 1}]);
        let review = json!({"event": "REQUEST_CHANGES", "body": text, "comments": comments});
        self.shop(who.login(), "POST", &format!("pulls/{number}/reviews"), review);
    }

    fn set_status(&self, commit: &str, failure: Option<&str>) {
        let state = if failure.is_some() { "failure" } else { "success" };
        let status = json!({"context": "ci", "state": state, "description": failure.unwrap_or_default()});
        self.shop("writer", "POST", &format!("statuses/{commit}"), status);
    }

    fn pulls(&self) -> Vec<Pull> {
        let listed = self.shop("writer", "GET", "pulls?state=all&sort=oldest&limit=50", Value::Null);
        let pull = |each: &Value| Pull {
            number: each["number"].as_u64().unwrap(),
            owner: text(&each["head"]["repo"]["owner"]["login"]),
            branch: text(&each["head"]["label"]),
            commit: text(&each["head"]["sha"]),
            base: text(&each["base"]["label"]),
            title: text(&each["title"]),
            body: text(&each["body"]),
            state: if each["merged"] == true { "merged".into() } else { text(&each["state"]) },
        };
        let mut pulls: Vec<Pull> = listed.as_array().unwrap().iter().map(pull).collect();
        pulls.sort_by_key(|pull| pull.number);
        pulls
    }

    fn merge(&self, number: u64, how: &str) {
        // It refuses while it checks the last push.
        let path = format!("repos/team/shop/pulls/{number}/merge");
        eventually("Gitea merges", || {
            self.request("writer", "POST", &path, json!({"Do": how})).output().unwrap().status.success()
        });
    }
}
