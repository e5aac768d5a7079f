//! The tools: what each takes, and what it does.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::item::State;
use crate::model::text;
use crate::tasks::board::Entry;
use crate::tasks::project::{self, Found, Project};
use crate::tasks::store;
use crate::ui::actions::{self, UserAction};
use crate::ui::report::{self, Catalog, Listed, Overview, Runs};

// Results go into a model's context, so each is bounded.
const NEEDS_SHOWN: usize = 20;
const LISTED_BY_DEFAULT: usize = 100;
const LISTED_AT_MOST: usize = 1_000;
const BODY_BYTES: usize = 8 << 10;
const REPORT_BYTES: usize = 48 << 10;

type JsonObject = Map<String, Value>;

pub struct Place {
    pub cwd: PathBuf,
    pub flow: Option<String>,
}

pub struct Tool {
    /// As `tools/list` gives it.
    pub description: Value,
    pub call: fn(&Place, JsonObject) -> Result<Value>,
}

/// A client goes by this in deciding whether to ask its user first.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Reads,
    Writes,
    Destroys,
    LaunchesAgents,
}

pub fn all() -> Vec<Tool> {
    let about = "How each flow stands: its loops and counts, what needs a person, who is working, and the latest \
        run with its cost.";
    vec![
        Tool { description: describe::<Status>("status", about, Effect::Reads), call: status },
        tool::<List>(
            "list",
            "The items of a flow in file order, with their states and dependencies.",
            Effect::Reads,
        ),
        tool::<actions::Add>(
            "add",
            "Add an item and get its id. Safe during a run, which picks it up.",
            Effect::Writes,
        ),
        tool::<actions::Retry>(
            "retry",
            "Reopen an item, or every failed one, with fresh attempts.",
            Effect::Writes,
        ),
        tool::<actions::Skip>(
            "skip",
            "Drop an item. Its agent is stopped, and its dependants go on.",
            Effect::Destroys,
        ),
        tool::<actions::Answer>(
            "answer",
            "Answer a waiting item's question, or its approval.",
            Effect::Writes,
        ),
        tool::<actions::Tell>(
            "tell",
            "Add to an item's instructions. If it is running, an agent gets them before its work lands.",
            Effect::Writes,
        ),
        tool::<actions::Start>(
            "start",
            "Start a run in the background and get its id. Its agents change the project and may cost money.",
            Effect::LaunchesAgents,
        ),
        Tool {
            description: describe::<actions::Stop>(
                "stop",
                "Stop the flow's runs. No finished work is lost.",
                Effect::Writes,
            ),
            call: stop,
        },
        tool::<ReportArguments>(
            "report",
            "What a run did, item by item, and what it cost, as markdown.",
            Effect::Reads,
        ),
    ]
}

fn tool<T: UserAction + JsonSchema>(name: &'static str, about: &'static str, effect: Effect) -> Tool {
    let call = |place: &Place, mut arguments| {
        let flow = place.flow_of(&mut arguments)?;
        parse::<T>(arguments)?.carry_out(&place.project(flow.as_deref())?)
    };
    Tool { description: describe::<T>(name, about, effect), call }
}

/// Every tool also takes `flow`.
fn describe<T: JsonSchema>(name: &'static str, about: &'static str, effect: Effect) -> Value {
    let mut schema = schemars::schema_for!(T).to_value();
    let flow =
        "The flow's name, or the path of a checklist in the project; needed only where there are several.";
    schema["properties"]["flow"] = json!({ "type": "string", "description": flow });
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    schema.remove("title");
    let mut hints =
        json!({ "readOnlyHint": effect == Effect::Reads, "openWorldHint": effect == Effect::LaunchesAgents });
    if effect != Effect::Reads {
        hints["destructiveHint"] = (effect != Effect::Writes).into();
    }
    json!({ "name": name, "description": about, "inputSchema": schema, "annotations": hints })
}

fn parse<T: DeserializeOwned>(arguments: JsonObject) -> Result<T> {
    serde_json::from_value(arguments.into()).map_err(|error| Diagnostic::caused("bad arguments", error))
}

impl Place {
    fn flow_of(&self, arguments: &mut JsonObject) -> Result<Option<String>> {
        match arguments.remove("flow") {
            Some(Value::String(flow)) => Ok(Some(flow)),
            None | Some(Value::Null) => Ok(self.flow.clone()),
            Some(other) => Err(Diagnostic::error(format!("bad arguments: `flow` is a name, not {other}"))),
        }
    }

    /// A path that a model gives must stay in the project. The one that the user gave may be anywhere.
    fn project(&self, flow: Option<&str>) -> Result<Project> {
        self.within_project(flow, Catalog::one(&self.cwd, flow)?)
    }

    fn within_project(&self, flow: Option<&str>, found: Project) -> Result<Project> {
        let real = found.source.canonicalize().unwrap_or_else(|_| found.source.clone());
        if flow != self.flow.as_deref() && !real.starts_with(project::root(&self.cwd)) {
            return Err(Diagnostic::error(format!("{} is outside this project", flow.unwrap_or_default())));
        }
        Ok(found)
    }
}

fn stop(place: &Place, mut arguments: JsonObject) -> Result<Value> {
    let flow = place.flow_of(&mut arguments)?;
    let found = Catalog::one_to_stop(&place.cwd, flow.as_deref())?;
    parse::<actions::Stop>(arguments)?.carry_out(&place.within_project(flow.as_deref(), found)?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Status {}

fn status(place: &Place, mut arguments: JsonObject) -> Result<Value> {
    let flow = place.flow_of(&mut arguments)?;
    let Status {} = parse(arguments)?;
    let mut found = if flow.is_none() { Catalog::new(&place.cwd, None).all() } else { Vec::new() };
    if found.is_empty() {
        found.push(Found { name: String::new(), project: Ok(place.project(flow.as_deref())?) });
    }
    let root = project::root(&place.cwd);
    let of = |found: &Found| match &found.project {
        Ok(project) => flow_status(project),
        Err(problem) => json!(Overview::broken(&found.name, problem, &root)),
    };
    Ok(json!({ "flows": found.iter().map(of).collect::<Vec<_>>() }))
}

fn flow_status(project: &Project) -> Value {
    let board = store::read(project);
    let runs = Runs::recent(&project.state, 1);
    let mut status = json!(Overview::new(project, board.as_ref().ok(), board.as_ref().err(), &runs));
    let entries = board.iter().flat_map(|board| board.entries());
    let stuck = entries.filter(|entry| matches!(entry.state(), State::Waiting | State::Failed));
    status["needs_a_person"] = json!(stuck.take(NEEDS_SHOWN).map(Listed::of).collect::<Vec<_>>());
    status
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {
    /// Only the items of this loop.
    #[serde(rename = "loop")]
    only: Option<String>,
    /// Only those in this state: pending, blocked, in_progress, waiting, failed, skipped or done.
    #[schemars(with = "Option<String>")]
    state: Option<State>,
    /// Give each item's body too.
    bodies: Option<bool>,
    /// How many to pass over.
    offset: Option<usize>,
    /// By default 100, and at most 1000.
    limit: Option<usize>,
}

impl UserAction for List {
    fn carry_out(self, project: &Project) -> Result<Value> {
        let only = self.only.map(|word| project.flow.find_loop(&word)).transpose()?;
        let board = store::read(project)?;
        let is_wanted = |entry: &Entry<'_>| {
            only.is_none_or(|index| entry.loop_index() == index)
                && self.state.is_none_or(|it| entry.state() == it)
        };
        let listed = |entry: Entry<'_>| {
            let mut item = json!(Listed::of(entry));
            if self.bodies == Some(true) {
                item["body"] = text::abridge(&entry.body(), BODY_BYTES).into();
            }
            item
        };
        let limit = self.limit.unwrap_or(LISTED_BY_DEFAULT).min(LISTED_AT_MOST);
        let page = board.entries().filter(is_wanted).skip(self.offset.unwrap_or(0)).take(limit);
        Ok(
            json!({ "total": board.entries().filter(is_wanted).count(), "items": page.map(listed).collect::<Vec<_>>() }),
        )
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReportArguments {
    /// A run's id; by default the latest.
    run: Option<String>,
}

impl UserAction for ReportArguments {
    fn carry_out(self, project: &Project) -> Result<Value> {
        let report = report::Report::load(project, self.run.as_deref())?;
        Ok(json!({
            "run": report.run, "status": report.status, "finish": report.finish, "counts": report.counts,
            "spend": report.spend, "markdown": text::abridge(&report.markdown(), REPORT_BYTES),
        }))
    }
}
