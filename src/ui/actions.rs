//! The actions of [`crate::run::control`] as JSON. The page posts these, and they are the MCP server's tools.

use std::path::Path;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::item::{Key, NewItem};
use crate::run::{approve, control};
use crate::tasks::project::Project;
use crate::ui::report::Runs;

pub trait UserAction: DeserializeOwned + Send + 'static {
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
            Some(shown) => approve::answer(project, &self.item, &self.text, shown),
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

#[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// Run only this loop.
    #[serde(rename = "loop")]
    only: Option<String>,
    /// How many agents work at once; by default 1.
    agents: Option<usize>,
    /// The agent CLI, instead of the flow's: claude, codex, gemini, opencode or copilot.
    cli: Option<String>,
    /// The most dollars that the run may spend.
    max_cost: Option<f64>,
    /// Start no launch after this long, such as `8h`.
    max_time: Option<String>,
    /// When nothing is left, wait for new items instead of ending.
    watch: Option<bool>,
    /// Repeat the command line of the latest run, with its gate, agent and limits. Takes no other option.
    again: Option<bool>,
}

impl UserAction for Start {
    fn carry_out(self, project: &Project) -> Result<Value> {
        let run = match self.again {
            Some(true) if self == (Self { again: self.again, ..Self::default() }) => start_again(project)?,
            Some(true) => return Err(Diagnostic::error("`again` takes no other option")),
            _ => control::start(project, &self.arguments(project)?)?,
        };
        Ok(json!({ "run": run }))
    }
}

impl Start {
    /// Each value is joined to its flag, so that none can be taken for another flag.
    fn arguments(self, project: &Project) -> Result<Vec<String>> {
        let only = self.only.map(|word| project.flow.find_loop(&word)).transpose()?;
        let arguments = [
            only.map(|index| project.flow.loops[index].key.clone()),
            self.agents.map(|count| format!("--agents={count}")),
            self.cli.map(|name| format!("--cli={name}")),
            self.max_cost.map(|dollars| format!("--max-cost={dollars}")),
            self.max_time.map(|time| format!("--max-time={time}")),
            self.watch.filter(|&watch| watch).map(|_| "--watch".into()),
        ];
        Ok(arguments.into_iter().flatten().collect())
    }
}

fn start_again(project: &Project) -> Result<String> {
    let (latest, _) = Runs::one(&project.state, None)?;
    let started = latest.invocation.filter(|started| Path::new(&started.cwd).starts_with(&project.root));
    let started = started.ok_or_else(|| {
        Diagnostic::error("the latest run was not started by a command typed in this project")
            .help("start one without `again`")
    })?;
    if started.arguments.iter().any(|argument| argument.contains("[masked]")) {
        return Err(Diagnostic::error("the latest run's command held a secret, which was not kept")
            .help("type that command again in a terminal"));
    }
    // Nobody would learn the address of a dashboard in the background.
    let arguments: Vec<_> = started.arguments.into_iter().filter(|word| word != "--ui").collect();
    control::start_in(project, Path::new(&started.cwd), &arguments)
}

#[derive(Debug, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct Stop {
    /// End the launches under way, instead of letting them finish.
    now: Option<bool>,
}

impl UserAction for Stop {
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
    fn carry_out(self, project: &Project) -> Result<Value> {
        control::set_agents(project, self.count).map(|()| json!({ "agents": self.count }))
    }
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct ResetBreaker {}

impl UserAction for ResetBreaker {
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
