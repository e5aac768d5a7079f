//! Every key of `ralphflow.yaml`, as written.
//!
//! These types are the one source of the JSON Schema, of unknown-key warnings and of type errors;
//! doc comments are what an editor shows. `shape` has checked a value before serde sees it, so
//! `untagged` and `flatten` cost no error message here.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32, NonZeroU64};
use std::sync::LazyLock;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::Value;

use super::model::{Permissions, Prices, Program, SandboxLevel, Unit};
use super::scalars::{Text, WrittenDuration};
use super::shipping_keys::{ForgeKeys, IssueSource, PullRequests};

/// The JSON Schema of a flow file.
pub fn schema() -> &'static Value {
    static SCHEMA: LazyLock<Value> =
        LazyLock::new(|| SchemaSettings::draft07().into_generator().into_root_schema_for::<File>().into());
    &SCHEMA
}

/// A flow: ordered loops, each with a prompt and a tracker. Paths are relative to this file.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[schemars(title = "ralphflow.yaml", deny_unknown_fields, extend("patternProperties" = {"^x-": true}))]
pub struct File {
    /// 2 is current. 1 is ralphflow's format, with its defaults.
    #[schemars(range(min = 1, max = 2))]
    pub version: Option<u32>,
    /// The template that this flow came from.
    pub name: Option<String>,
    pub description: Option<String>,
    /// Values for `{{vars.NAME}}` in prompts and commands.
    pub vars: Option<BTreeMap<String, Text>>,
    pub limits: Option<Limits>,
    pub breaker: Option<Breaker>,
    /// How to call a person: `desktop`, `false`, or a command.
    pub notify: Option<Notify>,
    /// Kinds of item, which give loops their id prefixes.
    pub entities: Option<BTreeMap<String, Entity>>,
    /// Accepted from ralphflow, and without effect.
    #[serde(rename = "dir")]
    _dir: Option<String>,
    #[serde(flatten)]
    pub shared: Shared,
    /// The loops, by key.
    pub loops: BTreeMap<String, Loop>,
}

// Keys of a loop that the flow may set for all its loops.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Shared {
    pub agent: Option<Agent>,
    /// The command that decides whether work counts; `false` for none.
    pub gate: Option<Gate>,
    pub worktree: Option<Worktree>,
    /// What agents, gates, setup and steps may see and reach: `off`, `auto` (the default) or `strict`.
    pub sandbox: Option<Sandbox>,
    /// Globs for the files that are tests. By default, the usual names.
    pub tests: Option<Vec<String>>,
    /// Unset, an agent has to declare a change to the tests or the gate's set-up that its work depends
    /// on. `true`: a person has to allow it too. `false`: neither, and the gate's exit status alone decides.
    pub protect: Option<bool>,
    /// A second agent reads each item's work before it lands; `true` for the loop's own CLI.
    pub review: Option<Review>,
    /// An item brings a test that fails without its code, or declares why it has none.
    pub prove: Option<bool>,
    /// What one item is in a markdown plan: `auto` (the default), `box` or `heading`. With `box`, numbers
    /// set no order.
    pub unit: Option<Unit>,
    /// `run` opens one pull request when a run ends; `item` opens one for each item.
    pub pr: Option<PullRequests>,
    /// Labelled issues become items. On the flow, they go to its first loop that has a tracker.
    pub source: Option<IssueSource>,
    pub forge: Option<ForgeKeys>,
    pub commit: Option<Commit>,
    pub lock: Option<Lock>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Loop {
    /// Loops run in this order; by default, in the file's.
    pub order: Option<i32>,
    /// A name for displays.
    pub name: Option<String>,
    /// The prompt file, read afresh for each launch.
    pub prompt: String,
    /// The checklist of items. Without one, the prompt repeats until its promise.
    pub tracker: Option<String>,
    /// Who ticks the boxes: `engine` in version 2, `agent` in version 1.
    pub tracked_by: Option<TrackedBy>,
    /// Files whose `## ID: title` sections describe items.
    pub data_files: Option<Vec<String>>,
    /// Working folders, which `ralph archive` empties.
    pub directories: Option<Vec<String>>,
    /// Names from the flow's `entities`; the first gives the prefix.
    pub entities: Option<Vec<String>>,
    /// New items are numbered PREFIX-1, PREFIX-2 and so on.
    pub prefix: Option<String>,
    /// Each item passes through these, one launch each.
    pub stages: Option<Vec<Stage>>,
    /// A phrase that counts as the promise.
    pub completion: Option<String>,
    /// Loops that this one adds items to.
    pub feeds: Option<Vec<String>>,
    /// Loops that add items to this one.
    pub fed_by: Option<Vec<String>>,
    /// Makes an item for each of that loop's, ready once it and all that it led to are done.
    pub for_each: Option<String>,
    /// How often an item may answer AGAIN before it fails (3).
    pub rounds: Option<NonZeroU32>,
    /// Launches for one stage of one item before it fails (3).
    pub attempts: Option<NonZeroU32>,
    /// Lets the agent answer SKIP.
    pub allow_skip: Option<bool>,
    /// A person approves each item before it counts.
    pub approval: Option<bool>,
    /// Servers from .mcp.json or .vscode/mcp.json to hand to the CLI.
    pub mcp: Option<Vec<String>>,
    #[serde(flatten)]
    pub guide: super::guide_keys::GuideKeys,
    /// Whether to run the CLI's own interactive session.
    pub interactive: Option<bool>,
    /// Headings whose boxes are not items.
    pub ignore: Option<Vec<String>>,
    /// Headings whose open boxes run only with `--optional`.
    pub optional_sections: Option<Vec<String>>,
    /// How many agents may work at once; `false` for one.
    pub multi_agent: Option<MultiAgent>,
    /// The model for this loop.
    pub model: Option<String>,
    /// More arguments, used only when the CLI is claude.
    pub claude_args: Option<Vec<Text>>,
    /// `true` is `permissions: full`, and `false` is `permissions: edit`.
    pub skip_permissions: Option<bool>,
    /// Accepted from ralphflow, and without effect.
    #[serde(rename = "cadence")]
    _cadence: Option<Text>,
    #[serde(flatten)]
    pub shared: Shared,
}

fn cli_names() -> Vec<Option<&'static str>> {
    Program::names().chain(["script"]).map(Some).chain([None]).collect()
}

/// The program that does the work.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Agent {
    /// A coding CLI (claude by default), or `script` for the built-in stand-in.
    #[schemars(extend("enum" = cli_names()))]
    pub cli: Option<String>,
    /// How to start `cli`, if not by its usual name.
    pub path: Option<Vec<Text>>,
    /// Any other program, as a list or a shell line: prompt on stdin, reply on stdout.
    pub command: Option<Command>,
    /// Any agent that speaks the Agent Client Protocol, as a list or a shell line.
    pub acp: Option<Command>,
    /// The file that `cli: script` plays (script.yaml).
    pub script: Option<String>,
    pub model: Option<String>,
    /// The model from the second attempt on.
    pub retry_model: Option<String>,
    /// More arguments for the program.
    pub args: Option<Vec<Text>>,
    /// `edit` covers files, the gate and the project's toolchain.
    pub permissions: Option<Permissions>,
    /// Replaces the tools that `permissions` allows, in the CLI's own spelling.
    pub allowed_tools: Option<Vec<String>>,
    /// The longest that a launch may take (30m).
    pub timeout: Option<WrittenDuration>,
    /// The longest that a launch may stay silent (10m).
    pub idle_timeout: Option<WrittenDuration>,
    /// An item's later launches continue its conversation.
    pub resume: Option<bool>,
    /// For a CLI that reports no cost.
    pub prices: Option<Prices>,
    /// Agents to try in order on a usage limit or an outage.
    pub fallback: Option<Vec<Agent>>,
    /// The agents for an item's second attempt, its third, and so on. The last takes all later ones.
    pub escalate: Option<Vec<Agent>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Review {
    Switch(bool),
    Full(Box<Reviewer>),
}

/// The agent that reviews. Its `permissions` are `read`, unless set here.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Reviewer {
    /// A prompt file to use in place of the built-in one.
    pub prompt: Option<String>,
    /// How often it may refuse an item before a person decides (2).
    pub rounds: Option<NonZeroU32>,
    #[serde(flatten)]
    pub agent: Agent,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Command {
    Line(String),
    Words(Vec<Text>),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Gate {
    Switch(bool),
    Line(String),
    Full {
        /// A shell line.
        run: String,
        /// The longest that it may take (30m).
        timeout: Option<WrittenDuration>,
        /// The JUnit XML that it writes, as a path or a glob, relative to the project's root.
        report: Option<String>,
        /// Gates take turns. They also do once they are seen to use a fixed port.
        exclusive: Option<bool>,
        /// More tries on the same files before an agent is blamed for a failure (1).
        #[schemars(range(max = 100))]
        reruns: Option<u32>,
        /// Tests that failed before an item may go on failing.
        known_failures: Option<bool>,
    },
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Sandbox {
    Level(SandboxLevel),
    Full(SandboxKeys),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(inline, deny_unknown_fields)]
pub struct SandboxKeys {
    pub level: Option<SandboxLevel>,
    /// Hosts to allow besides the CLI's provider: `example.com`, `*.example.com` or `example.com:8443`.
    pub hosts: Option<Vec<String>>,
    /// Ports of this machine's loopback to let in, such as a database's.
    pub ports: Option<Vec<NonZeroU16>>,
    /// More files and folders to show, read-only. Each starts with `/` or `~/`.
    pub read: Option<Vec<String>>,
    /// More files and folders that may be written.
    pub write: Option<Vec<String>>,
    /// Variables that gates, setup and steps get although they are named like secrets.
    pub env: Option<Vec<String>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Stage {
    Name(String),
    Full {
        name: String,
        /// `fail`: the gate must pass before this stage and fail after it.
        #[schemars(extend("enum" = ["pass", "fail", null]))]
        expect: Option<String>,
        /// An earlier stage whose test lines may no longer change.
        freeze: Option<String>,
        model: Option<String>,
    },
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum MultiAgent {
    Switch(bool),
    Full {
        enabled: Option<bool>,
        max_agents: Option<NonZeroU32>,
        /// Text in the prompt that becomes the agent's name.
        agent_placeholder: Option<String>,
        /// Accepted from ralphflow, and without effect.
        #[serde(rename = "strategy")]
        _strategy: Option<String>,
    },
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Notify {
    Switch(bool),
    Desktop(Desktop),
    Command {
        /// A shell line; the message reaches it through the environment.
        command: String,
    },
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Desktop {
    Desktop,
}

/// The commits that items land as.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Commit {
    /// `auto` (the default) follows the repository's convention if it has one. `item` is always `ID: title`, and
    /// `agent` always the agent's message. Or a template for the subject, such as "feat: {{item.title}}".
    pub message: Option<String>,
    /// The pre-commit hook has to pass too.
    pub hooks: Option<bool>,
    /// Globs for new files that may land although they look like secrets or are very large.
    pub allow: Option<Vec<String>>,
}

/// Where agents work.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Worktree {
    /// `isolated` gives each agent a git worktree; `shared` uses your checkout.
    #[schemars(extend("enum" = ["isolated", "shared", null]))]
    pub strategy: Option<String>,
    /// A shell line that makes a fresh worktree ready, such as `npm ci`.
    pub setup: Option<String>,
    /// Untracked files to copy in, relative to the project's root.
    pub copy: Option<Vec<String>>,
    /// Ignored dependency folders that each agent gets a private copy of; by default they are found.
    pub share: Option<Vec<String>>,
    /// Where work lands; by default, the checked-out branch.
    pub branch: Option<String>,
    /// Accepted from ralphflow, and without effect.
    #[serde(rename = "auto_merge")]
    _auto_merge: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Lock {
    /// How long a silent holder keeps its claim (60).
    pub stale_seconds: Option<NonZeroU32>,
    /// The lock that an agent-tracked loop's prompt takes (.tracker-lock beside the tracker).
    pub file: Option<String>,
    /// Accepted from ralphflow, and without effect.
    #[serde(rename = "type")]
    _type: Option<String>,
}

/// Ceilings for one run, and hourly caps across runs. One that is not set does not apply.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Limits {
    /// Launches for one stage of one item before it fails (3).
    pub attempts: Option<NonZeroU32>,
    pub launches: Option<NonZeroU64>,
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub cost_usd: Option<f64>,
    pub tokens: Option<NonZeroU64>,
    pub time: Option<WrittenDuration>,
    pub calls_per_hour: Option<NonZeroU64>,
    pub tokens_per_hour: Option<NonZeroU64>,
}

/// When to stop a run that is getting nowhere.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Breaker {
    /// Launches in a row without progress (3).
    pub no_progress: Option<NonZeroU32>,
    /// Launches in a row with the same error (5).
    pub same_error: Option<NonZeroU32>,
    /// Test-only launches in a row that end a loop without items (3).
    pub test_only: Option<NonZeroU32>,
    /// How long an open breaker refuses to run (30m).
    pub cooldown: Option<WrittenDuration>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Entity {
    pub prefix: Option<String>,
    pub data_file: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TrackedBy {
    Engine,
    Agent,
}
