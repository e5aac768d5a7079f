//! A flow after validation: defaults filled in, flags applied, references checked.
//!
//! Paths are relative to the flow's folder. The parts that a job carries are serialisable.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::guide::Guide;
use super::presets::{Preset, Reports};
use super::shipping_keys::{ForgeSettings, IssueSource, PullRequests};

#[derive(Clone, Debug, PartialEq)]
pub struct Flow {
    /// What users call it: its folder, or the file of a bare checklist.
    pub name: String,
    /// The YAML's `name`, which is the template that it came from.
    pub template: String,
    pub description: String,
    pub version: u32,
    pub vars: BTreeMap<String, String>,
    pub limits: Limits,
    pub breaker: BreakerRules,
    pub notify: Notify,
    pub forge: ForgeSettings,
    /// In running order; never empty.
    pub loops: Vec<Loop>,
}

/// Where a person can set a key that has no flag.
pub fn place_for_keys(is_do_list: bool) -> &'static str {
    if is_do_list { "a flow (`ralph do` reads none; see `ralph init`)" } else { "the flow" }
}

impl Flow {
    pub fn place_for_keys(&self) -> &'static str {
        place_for_keys(self.loops.iter().any(|spec| spec.is_do_list))
    }

    pub fn position(&self, key: &str) -> Option<usize> {
        self.loops.iter().position(|candidate| candidate.key == key)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    pub key: String,
    pub name: String,
    pub order: i64,
    /// `None` for a bare checklist, which gets the built-in prompt.
    pub prompt: Option<PathBuf>,
    pub tracker: Option<PathBuf>,
    /// New items' sections go to the first.
    pub data_files: Vec<PathBuf>,
    pub directories: Vec<PathBuf>,
    /// New items are numbered `PREFIX-1`, `PREFIX-2`, ...; a bare checklist has none.
    pub prefix: Option<String>,
    pub mode: Mode,
    /// Never empty: a loop that names none has one stage with an empty name.
    pub stages: Vec<Stage>,
    pub completion: Option<String>,
    /// Whether the prompt is written for several agents (`multi_agent.enabled`).
    pub multi_agent: bool,
    /// `None` takes any `--agents`.
    pub max_agents: Option<usize>,
    pub agent_placeholder: Option<String>,
    pub agent: Agent,
    /// Tried in order on a usage limit or an outage.
    pub fallback: Vec<Agent>,
    /// For the second attempt, the third, and so on.
    pub escalate: Vec<Agent>,
    pub worktree: Worktree,
    pub commit: Commit,
    pub stale: Duration,
    /// The `.tracker-lock` that an agent-tracked loop's prompts take.
    pub lock_file: Option<PathBuf>,
    pub gate: Option<Gate>,
    /// Globs for test files; empty means the usual names.
    pub tests: Vec<String>,
    /// False only with `protect: false`.
    pub must_declare: bool,
    pub protect: bool,
    pub prove: bool,
    pub allow_skip: bool,
    pub for_each: Option<String>,
    pub rounds: u32,
    /// Whether the prompt is told of AGAIN: the loop has `for_each` or `rounds`.
    pub may_repeat: bool,
    pub attempts: Setting<u32>,
    /// Headings whose boxes are not items.
    pub ignore: Vec<String>,
    /// Headings whose open boxes are optional; empty means the usual ones.
    pub optional_sections: Vec<String>,
    pub run_optional: bool,
    /// Its items are the sentences of `ralph do`. They form no plan, and each has to change something.
    pub is_do_list: bool,
    /// The run is about the item with this id, and leaves the others as they are.
    pub only_item: Option<String>,
    pub unit: Unit,
    pub feeds: Vec<String>,
    pub fed_by: Vec<String>,
    pub interactive: Option<bool>,
    /// A person approves each item before it counts.
    pub approval: bool,
    /// As the flow or the flags ask for it. [`Loop::reviewer`] says whether the loop can have one.
    pub review: Option<Reviewer>,
    /// The MCP servers to hand to the CLI.
    pub mcp: Vec<String>,
    pub pr: Option<PullRequests>,
    pub source: Option<IssueSource>,
}

/// A second agent, which reads each item's work before it lands.
#[derive(Clone, Debug, PartialEq)]
pub struct Reviewer {
    pub agent: Agent,
    pub fallback: Vec<Agent>,
    /// `None` for the built-in one.
    pub prompt: Option<PathBuf>,
    /// How often it may refuse an item before a person decides.
    pub rounds: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Commit {
    pub message: CommitMessage,
    /// The pre-commit hook has to pass too.
    pub hooks: bool,
    /// Globs for new files that may land whatever they look like.
    pub allow: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum CommitMessage {
    #[default]
    Auto,
    Item,
    Agent,
    /// For the subject, with `{{vars.x}}` already expanded.
    Template(String),
}

/// What an agent is launched as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Author,
    Reviewer,
}

impl Loop {
    /// Its key without `-loop`.
    pub fn short_key(&self) -> &str {
        self.key.strip_suffix("-loop").filter(|short| !short.is_empty()).unwrap_or(&self.key)
    }
}

/// How a loop's launches are prepared and read. The rest of the engine goes by its `Policy`.
#[derive(Clone, Debug, PartialEq)]
pub enum Mode {
    /// The engine keeps the tracker, and goes by the reply.
    EngineTracked,
    /// The same, with a conversation, outputs or steps around each launch.
    Guided(Box<Guide>),
    /// The agent edits the tracker itself.
    SelfTracked,
}

impl Mode {
    pub fn guide(&self) -> Option<&Guide> {
        match self {
            Self::Guided(guide) => Some(guide),
            Self::EngineTracked | Self::SelfTracked => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub name: String,
    /// `expect: fail`
    pub expect_fail: bool,
    /// The earlier stage whose test lines may not change, from this stage on.
    pub freeze: Option<String>,
    pub model: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub program: Program,
    pub model: Option<String>,
    /// Used from the second attempt on.
    pub retry_model: Option<String>,
    pub args: Vec<String>,
    pub permissions: Permissions,
    /// Replaces the tools that `permissions` would allow, in the CLI's own spelling.
    pub allowed_tools: Vec<String>,
    pub timeout: Duration,
    pub idle_timeout: Duration,
    /// Whether an item's later launches continue its conversation.
    pub resume: bool,
    pub prices: Option<Prices>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    /// `path` replaces the CLI's usual command name.
    Cli { cli: Cli, path: Option<Vec<String>> },
    /// Speaks the Agent Client Protocol. `path` replaces the preset's program; [`Preset::ANY`] needs one.
    Acp { preset: &'static Preset, path: Option<Vec<String>> },
    /// The built-in stand-in, playing this file.
    Script(PathBuf),
    /// Any program: prompt on stdin, reply on stdout. A shell line is `sh -c LINE`.
    Command(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cli {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Copilot,
}

impl Cli {
    pub const ALL: [Self; 5] = [Self::Claude, Self::Codex, Self::Gemini, Self::Opencode, Self::Copilot];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
            Self::Copilot => "copilot",
        }
    }
}

impl Program {
    /// What `cli:` may name, besides `script`.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Cli::ALL.into_iter().map(Cli::name).chain(Preset::names())
    }

    pub fn named(name: &str) -> Option<Self> {
        match Cli::ALL.into_iter().find(|cli| cli.name() == name) {
            Some(cli) => Some(Self::Cli { cli, path: None }),
            None => Some(Self::Acp { preset: Preset::named(name)?, path: None }),
        }
    }

    /// What is looked for on PATH, unless the user has said how to start it.
    pub fn usual_name(&self) -> Option<&'static str> {
        match self {
            Self::Cli { cli, path: None } => Some(cli.name()),
            Self::Acp { preset, path: None } => Some(preset.program),
            _ => None,
        }
    }

    /// It is known to report neither tokens nor cost.
    pub fn reports_nothing(&self) -> bool {
        matches!(self, Self::Acp { preset, .. } if preset.reports == Reports::Nothing)
    }

    /// It has no mode in which it asks before it acts.
    pub fn never_asks(&self) -> bool {
        matches!(self, Self::Acp { preset, .. } if preset.asking_mode.is_none())
    }

    pub fn takes_mcp_servers(&self) -> bool {
        match self {
            Self::Cli { cli, .. } => *cli != Cli::Gemini,
            Self::Acp { preset, .. } => preset.takes_mcp_servers,
            Self::Script(_) | Self::Command(_) => false,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Cli { cli, .. } => cli.name(),
            Self::Acp { preset, .. } => preset.name,
            Self::Script(_) => "script",
            Self::Command(_) => "command",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Permissions {
    Read,
    Edit,
    Full,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Prices {
    #[schemars(range(min = 0))]
    pub input: f64,
    #[schemars(range(min = 0))]
    pub output: f64,
    #[schemars(range(min = 0))]
    pub cached_input: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    /// False for `strategy: shared`, `--in-place`, and loops whose mode needs the checkout.
    pub isolated: bool,
    pub setup: Option<String>,
    /// Untracked files to copy from the checkout, relative to the project's root.
    pub copy: Vec<String>,
    /// Ignored folders that a workspace gets a private copy of; `None` has them found.
    #[serde(default)]
    pub share: Option<Vec<String>>,
    pub branch: Option<String>,
    /// Also holds where agents work in the checkout.
    #[serde(default)]
    pub sandbox: Sandbox,
}

/// What agents, gates, setup and steps may see and reach. The lists count only under `strict`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sandbox {
    pub level: SandboxLevel,
    pub hosts: Vec<String>,
    pub ports: Vec<u16>,
    /// Each starts with `/` or `~/`.
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub env: Vec<String>,
}

impl Worktree {
    /// These settings at the level `off`, if that differs from theirs only in the view.
    pub fn without_view(&self) -> Option<Self> {
        let sandbox = Sandbox { level: SandboxLevel::Off, ..self.sandbox.clone() };
        if self.sandbox.level == SandboxLevel::Auto { Some(Self { sandbox, ..self.clone() }) } else { None }
    }
}

impl Sandbox {
    pub fn is_strict(&self) -> bool {
        self.level == SandboxLevel::Strict
    }
}

/// What one item is in a markdown plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Unit {
    #[default]
    Auto,
    Box,
    Heading,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum SandboxLevel {
    Off,
    #[default]
    Auto,
    Strict,
}

impl SandboxLevel {
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Auto => "auto",
            Self::Strict => "strict",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gate {
    /// A shell line, with `{{vars.x}}` already expanded.
    pub run: String,
    pub timeout: Duration,
    /// The JUnit XML that the command writes, as a path or a glob, relative to where it runs.
    pub report: Option<PathBuf>,
    /// It never runs beside another gate.
    pub exclusive: bool,
    /// More tries on the same tree after a failure.
    pub reruns: u32,
    /// Tests that failed before an item may go on failing.
    pub known_failures: bool,
    /// Each test's result is read, and has a say beside the exit status.
    pub roll_call: bool,
}

/// A value and where it came from, which a run prints at its start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Setting<T> {
    pub value: T,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Default,
    Flow,
    Loop,
    Ralphrc,
    Environment,
    Flag,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    pub launches: Option<Setting<u64>>,
    pub launches_per_loop: Option<Setting<u64>>,
    pub cost_usd: Option<Setting<f64>>,
    pub tokens: Option<Setting<u64>>,
    pub time: Option<Setting<Duration>>,
    pub calls_per_hour: Option<Setting<u64>>,
    pub tokens_per_hour: Option<Setting<u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BreakerRules {
    pub no_progress: u32,
    pub same_error: u32,
    /// Test-only launches in a row that end a loop without items.
    pub test_only: u32,
    pub cooldown: Duration,
    /// Close an open breaker at the start of a run.
    pub auto_reset: bool,
}

impl Default for BreakerRules {
    fn default() -> Self {
        let cooldown = Duration::from_secs(30 * 60);
        Self { no_progress: 3, same_error: 5, test_only: 3, cooldown, auto_reset: false }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Notify {
    #[default]
    Off,
    Desktop,
    /// A shell line; the message reaches it through the environment.
    Command(String),
}

/// What `run`'s flags change. A flag beats the loop's key, which beats the flow's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides {
    pub cli: Option<String>,
    pub command: Option<String>,
    pub acp: Option<String>,
    /// Absolute.
    pub script: Option<PathBuf>,
    pub model: Option<String>,
    pub review: bool,
    pub review_cli: Option<String>,
    pub review_command: Option<String>,
    pub gate: Option<String>,
    pub protect: Option<bool>,
    pub prove: bool,
    pub unit: Option<Unit>,
    /// These are the flags of a new run, so those of the last one no longer hold.
    pub starts_a_run: bool,
    pub known_failures: bool,
    pub setup: Option<String>,
    pub branch: Option<String>,
    pub timeout: Option<Duration>,
    pub attempts: Option<u32>,
    pub launches: Option<u64>,
    pub launches_per_loop: Option<u64>,
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
    pub time: Option<Duration>,
    pub calls_per_hour: Option<u64>,
    pub sandbox: Option<SandboxLevel>,
    pub pr: Option<PullRequests>,
    pub in_place: bool,
    pub optional: bool,
    pub notify: bool,
}
