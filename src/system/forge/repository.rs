//! Requests about one repository: its lists, page by page, and who may write to it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::api::Api;
use super::reply::Reply;
use super::wire;
use crate::model::diagnostic::Diagnostic;
use crate::model::forge::ForgeResult;

/// For so long, a person whose access was taken away still counts as a writer.
const ACCESS_KEPT: Duration = Duration::from_secs(60);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Clone)]
pub struct Repository {
    api: Arc<Api>,
    /// OWNER/REPO
    pub name: String,
    /// The login that the token stands for.
    me: Arc<OnceCell<String>>,
    /// Who may write, and when the forge said so.
    writers: Arc<Mutex<HashMap<String, (bool, Instant)>>>,
}

/// A word as part of a path or a query.
pub fn encoded(word: &str) -> String {
    utf8_percent_encode(word, RESERVED).to_string()
}

impl Repository {
    pub fn new(api: Api, name: String) -> Self {
        Self { api: Arc::new(api), name, me: Arc::default(), writers: Arc::default() }
    }

    pub fn sibling(&self, name: &str) -> Self {
        Self { name: name.into(), writers: Arc::default(), ..self.clone() }
    }

    pub fn is_github(&self) -> bool {
        self.api.is_github()
    }

    pub fn owner(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    /// `path` follows the repository's own, here and below.
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> ForgeResult<T> {
        self.send("GET", path, None).await
    }

    pub async fn send<T: DeserializeOwned>(
        &self,
        method: &'static str,
        path: &str,
        body: Option<&Value>,
    ) -> ForgeResult<T> {
        let path = self.path(path);
        Ok(self.api.accepted(&path, self.api.send(method, &path, body).await?)?.json()?)
    }

    /// `None` if it is not there, or not for this token.
    pub async fn look(&self, path: &str) -> ForgeResult<Option<Reply>> {
        let path = self.path(path);
        let reply = self.api.send("GET", &path, None).await?;
        if matches!(reply.status, 403 | 404 | 410) {
            return Ok(None);
        }
        self.api.accepted(&path, reply).map(Some)
    }

    pub async fn list<T: DeserializeOwned>(&self, path: &str) -> ForgeResult<Vec<T>> {
        Ok(self.pages(path, "").await?.0)
    }

    /// A whole list, and the reply with its first page. `pointer` leads to the list within a page.
    pub async fn pages<T: DeserializeOwned>(
        &self,
        path: &str,
        pointer: &str,
    ) -> ForgeResult<(Vec<T>, Reply)> {
        let size = if self.is_github() { "per_page=100" } else { "limit=50" };
        let joint = if path.contains('?') { '&' } else { '?' };
        let mut all: Vec<Value> = Vec::new();
        let mut first = None;
        let mut page = 1;
        let first = loop {
            let path = self.path(&format!("{path}{joint}{size}&page={page}"));
            let reply = self.api.accepted(&path, self.api.send("GET", &path, None).await?)?;
            let body: Value = reply.json()?;
            let found = body.pointer(pointer).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
            // Gitea links the pages of only some lists, and gives others whole whatever the page.
            let is_new = |entry: &&Value| !all.iter().any(|known| known["id"] == entry["id"]);
            let new: Vec<Value> = found.iter().filter(is_new).cloned().collect();
            let goes_on = match reply.header("link") {
                Some(links) => links.contains("rel=\"next\"") && !found.is_empty(),
                None => !self.is_github() && !new.is_empty(),
            };
            all.extend(new);
            let kept = first.take().unwrap_or(reply);
            if !goes_on {
                break kept;
            }
            first = Some(kept);
            page += 1;
        };
        let list = serde_json::from_value(all.into());
        Ok((list.map_err(|error| Diagnostic::caused("cannot read the forge's reply", error))?, first))
    }

    /// A GraphQL query's fields of this repository, and the reply. What the forge does not have is null.
    pub async fn query(&self, fields: &str) -> ForgeResult<(Value, Reply)> {
        let query = format!(
            "query($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
        );
        let variables = json!({ "owner": self.owner(), "name": self.name.rsplit('/').next() });
        let (mut data, reply) = self.graphql(json!({ "query": query, "variables": variables })).await?;
        match data["repository"].take() {
            Value::Null => {
                Err(Diagnostic::error(format!("cannot read {}: {}", self.name, reply.reason())).into())
            }
            found => Ok((found, reply)),
        }
    }

    async fn graphql(&self, request: Value) -> ForgeResult<(Value, Reply)> {
        let reply = self.api.accepted("graphql", self.api.send("POST", "graphql", Some(&request)).await?)?;
        let mut body: Value = reply.json()?;
        // An error with no type is GitHub's own, such as a query that timed out.
        let is_final = |error: &Value| matches!(error["type"].as_str(), Some("NOT_FOUND" | "FORBIDDEN"));
        if !body["errors"].as_array().into_iter().flatten().all(is_final) {
            return Err(self.api.down(&reply.reason()));
        }
        Ok((body["data"].take(), reply))
    }

    pub async fn me(&self) -> ForgeResult<&str> {
        let ask = async || -> ForgeResult<String> {
            // GitHub's `/user` refuses the token of an app or a workflow.
            if self.is_github() {
                let (data, _) = self.graphql(json!({ "query": "query { viewer { login } }" })).await?;
                return Ok(data["viewer"]["login"].as_str().unwrap_or_default().into());
            }
            let reply = self.api.accepted("user", self.api.send("GET", "user", None).await?)?;
            Ok(reply.json::<wire::User>()?.login)
        };
        Ok(self.me.get_or_try_init(ask).await?)
    }

    pub async fn is_me(&self, login: &str) -> ForgeResult<bool> {
        Ok(!login.is_empty() && self.me().await?.eq_ignore_ascii_case(login))
    }

    /// The account that ralph runs as always counts, since that is its user.
    pub async fn may_write(&self, login: &str) -> ForgeResult<bool> {
        if login.is_empty() {
            return Ok(false);
        }
        if self.is_me(login).await? || login.eq_ignore_ascii_case(self.owner()) {
            return Ok(true);
        }
        let writers = || self.writers.lock().unwrap_or_else(PoisonError::into_inner);
        let known = writers().get(login).copied();
        if let Some((answer, _)) = known.filter(|(_, when)| when.elapsed() < ACCESS_KEPT) {
            return Ok(answer);
        }
        let answer = self.ask_access(login).await?;
        writers().insert(login.into(), (answer, Instant::now()));
        Ok(answer)
    }

    async fn ask_access(&self, login: &str) -> ForgeResult<bool> {
        let path = self.path(&format!("/collaborators/{}/permission", encoded(login)));
        let reply = self.api.send("GET", &path, None).await?;
        match reply.status {
            404 => Ok(false),
            // Only those who may push can ask GitHub, as when ralph works from a fork.
            403 if self.is_github() => Ok(false),
            // Only a repository's admins can ask Gitea, but anyone may list its assignees, who are its writers.
            403 => {
                self.check_access_is_known().await?;
                let assignees: Vec<wire::User> = self.get("/assignees").await?;
                Ok(assignees.iter().any(|user| user.login.eq_ignore_ascii_case(login)))
            }
            _ => {
                let access: wire::Access = self.api.accepted(&path, reply)?.json()?;
                Ok(matches!(access.permission.as_str(), "write" | "admin" | "owner"))
            }
        }
    }

    /// An organisation's assignees on Gitea include the teams that may only read, so they tell nothing.
    pub async fn check_access_is_known(&self) -> ForgeResult<()> {
        if self.is_github() || self.get::<wire::Repository>("").await?.permissions.admin {
            return Ok(());
        }
        // A person's repository has no teams. To ask about the owner would take one more scope of the token.
        if self.api.send("GET", &self.path("/teams"), None).await?.status == 405 {
            return Ok(());
        }
        let problem =
            Diagnostic::error(format!("GITEA_TOKEN's account cannot see who may write to {}", self.name));
        Err(problem.help("make that account an administrator of the repository").into())
    }

    fn path(&self, rest: &str) -> String {
        format!("repos/{}{rest}", self.name)
    }
}
