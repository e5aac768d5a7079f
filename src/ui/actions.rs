//! The actions of [`crate::run::control`] as JSON. The page posts these, and they are the MCP server's tools.

mod command_line;
mod start;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::start::{Start, StartForm};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::item::{Key, NewItem};
use crate::run::control;
use crate::tasks::project::Project;

pub trait UserAction: DeserializeOwned + Send + 'static {
    /// It only speaks to live runs, so it works while the flow's file does not load.
    const WORKS_WHEN_BROKEN: bool = false;

    fn carry_out(self, project: &Project) -> Result<Value>;
}

#[derive(Debug, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct Add {
    /// What is to be done, in one line.
    title: String,
    /// Markdown with all that an agent needs in order to do it and to know that it is done.
    body: Option<String>,
    /// The loop that takes it; by default the first with a tracker.
    #[serde(rename = "loop")]
    to: Option<String>,
    /// The ids of items that must be done first.
    after: Option<Vec<String>>,
}

impl UserAction for Add {
    fn carry_out(self, project: &Project) -> Result<Value> {
        let item = NewItem { title: self.title, body: self.body.unwrap_or_default(), ..NewItem::default() };
        let added = control::add(project, self.to.as_deref(), vec![item], &self.after.unwrap_or_default())?;
        added.first().map(named).ok_or_else(|| Diagnostic::error("the item was not added").help("try again"))
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct Retry {
    /// `ID` or `LOOP/ID`; leave it out and set `failed` to reopen every failed item.
    item: Option<String>,
    failed: Option<bool>,
    /// A hint for the next attempt.
    note: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Reopened {
    reopened: Vec<String>,
}

impl UserAction for Retry {
    fn carry_out(self, project: &Project) -> Result<Value> {
        let note = self.note.as_deref().filter(|note| !note.trim().is_empty());
        let reopened = match (self.item, self.failed.unwrap_or_default()) {
            (Some(item), false) => vec![control::retry(project, &item, note)?],
            (None, true) => control::retry_failed(project, note)?,
            _ => return Err(Diagnostic::error("give either `item` or `failed: true`")),
        };
        Ok(json!(Reopened { reopened: names(&reopened) }))
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Skip {
    /// `ID` or `LOOP/ID`.
    item: String,
}

impl UserAction for Skip {
    fn carry_out(self, project: &Project) -> Result<Value> {
        control::skip(project, &self.item).map(|key| named(&key))
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// `ID`, `LOOP/ID`, or the key of a loop that asked without an item.
    item: String,
    /// The answer. A question's `choices` lists any words that the engine itself acts on.
    text: String,
    /// For an approval: the question's `commit`, or "" if it has none. Refused if the work has changed since.
    commit: Option<String>,
}

impl UserAction for Answer {
    fn carry_out(self, project: &Project) -> Result<Value> {
        let answered = match &self.commit {
            Some(shown) => control::answer_approval(project, &self.item, &self.text, shown),
            None => control::answer(project, &self.item, &self.text),
        };
        answered.map(|key| named(&key))
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Tell {
    /// `ID` or `LOOP/ID`.
    item: String,
    /// What its agent should know.
    text: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Delivered {
    #[serde(flatten)]
    item: Named,
    delivery: String,
}

impl UserAction for Tell {
    fn carry_out(self, project: &Project) -> Result<Value> {
        let told = control::tell(project, &self.item, &self.text)?;
        Ok(json!(Delivered { item: Named::of(&told.key), delivery: told.delivery }))
    }
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Undo {
    item: String,
    #[serde(default)]
    #[cfg_attr(test, ts(optional, as = "Option<_>"))]
    all: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Undone {
    key: String,
    reverts: Vec<String>,
    reopened: Vec<String>,
    remaining: Vec<String>,
}

impl UserAction for Undo {
    fn carry_out(self, project: &Project) -> Result<Value> {
        let undone = control::undo(project, &self.item, self.all)?;
        Ok(json!(Undone {
            key: undone.key.to_string(),
            reverts: undone.reverts,
            reopened: names(&undone.reopened),
            remaining: names(&undone.remaining),
        }))
    }
}

impl UserAction for Start {
    fn carry_out(self, project: &Project) -> Result<Value> {
        Ok(json!(self.start(project)?))
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct Stop {
    /// End the launches under way, instead of letting them finish.
    now: Option<bool>,
}

impl UserAction for Stop {
    const WORKS_WHEN_BROKEN: bool = true;

    fn carry_out(self, project: &Project) -> Result<Value> {
        Ok(json!({ "stopping": control::stop(project, self.now.unwrap_or_default())? }))
    }
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Agents {
    count: usize,
}

impl UserAction for Agents {
    const WORKS_WHEN_BROKEN: bool = true;

    fn carry_out(self, project: &Project) -> Result<Value> {
        control::set_agents(project, self.count).map(|()| json!({ "agents": self.count }))
    }
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct ResetBreaker {}

impl UserAction for ResetBreaker {
    const WORKS_WHEN_BROKEN: bool = true;

    fn carry_out(self, project: &Project) -> Result<Value> {
        control::reset_breaker(project).map(|()| json!({ "breaker": "closed" }))
    }
}

/// The item that an action was about.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Named {
    key: String,
    r#loop: String,
    id: String,
}

impl Named {
    fn of(key: &Key) -> Self {
        Self { key: key.to_string(), r#loop: key.loop_key.clone(), id: key.id().into() }
    }
}

fn named(key: &Key) -> Value {
    json!(Named::of(key))
}

fn names(keys: &[Key]) -> Vec<String> {
    keys.iter().map(Key::to_string).collect()
}
