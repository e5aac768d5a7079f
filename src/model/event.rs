//! What a run tells the world. The journal stores these, and every display folds them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::model::evidence::Evidence;
use crate::model::flow::SandboxLevel;
use crate::model::item::{Counts, Holder, Key, State, Usage};

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub version: u32,
    pub run: String,
    pub seq: u64,
    pub at: DateTime<Utc>,
    #[serde(flatten)]
    pub kind: EventKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EventKind {
    RunStarted {
        flow: String,
        loops: Vec<String>,
        agents: usize,
        holder: Holder,
        limits: Vec<LimitInForce>,
        /// Where work lands; `None` when agents work in the checkout.
        branch: Option<String>,
        /// `None` when another command, such as `demo`, started the run.
        invocation: Option<Invocation>,
    },
    /// At the start, and again if the view is given up.
    Sandbox {
        levels: Vec<SandboxInForce>,
    },
    /// The strict sandbox kept a command from these, spelt as `sandbox.hosts` would allow them.
    HostsRefused {
        hosts: Vec<String>,
    },
    Notice {
        level: Level,
        text: String,
    },
    /// The items of the loops being run; sent when the numbers change.
    Progress {
        counts: Counts,
    },
    LaunchStarted {
        /// Counted from 1 in each run.
        launch: u64,
        item: Key,
        title: String,
        agent: String,
        stage: String,
        attempt: u32,
        #[serde(default)]
        purpose: Option<Purpose>,
        cli: String,
        model: Option<String>,
        /// Relative to the flow's state folder.
        log: String,
    },
    /// The launch runs on another machine, whose worker may have chosen its own CLI and model.
    LaunchPlaced {
        launch: u64,
        host: String,
        cli: String,
        model: Option<String>,
    },
    /// The launch's latest action, such as a tool call or the gate starting. Throttled.
    Activity {
        launch: u64,
        text: String,
    },
    LaunchFinished {
        launch: u64,
        outcome: LaunchEnding,
        reason: String,
        usage: Usage,
        millis: u64,
    },
    GateFinished {
        /// Empty for the check before any work; several for a batch in the merge queue.
        items: Vec<Key>,
        launch: Option<u64>,
        place: GatePlace,
        passed: bool,
        /// A red stage wants its gate to fail.
        expected_to_fail: bool,
        millis: u64,
        output: String,
    },
    Landed {
        item: Key,
        commit: String,
    },
    /// With `pr: item`: the item's pull request has been opened or updated, and the item waits in it.
    Proposed {
        item: Key,
        url: String,
        commit: String,
    },
    /// The merge queue, or the item's pull request, returned the work to an agent.
    SentBack {
        item: Key,
        reason: String,
    },
    /// `state` is `blocked` when a failed verdict put the item behind new ones.
    ItemFinished {
        item: Key,
        title: String,
        state: State,
        reason: String,
        branch: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        evidence: Option<Box<Evidence>>,
    },
    ItemsAdded {
        from: Key,
        items: Vec<Key>,
    },
    Decision {
        item: Key,
        agent: String,
        text: String,
    },
    /// No launch starts until `until`, or until [`EventKind::Resumed`].
    Paused {
        reason: String,
        until: Option<DateTime<Utc>>,
    },
    Resumed,
    Breaker {
        state: BreakerState,
        reason: String,
    },
    AgentsChanged {
        agents: usize,
    },
    Stopping {
        now: bool,
    },
    RunFinished {
        ending: RunEnding,
        exit_code: u8,
        reason: String,
    },
    /// Written by a later release.
    #[serde(other)]
    Unknown,
}

/// How a run was started, so that the command to carry on keeps its gate and its limits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    /// Those after `ralph`, with secrets masked.
    pub arguments: Vec<String>,
    pub cwd: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LimitInForce {
    /// The key under `limits:`, such as `cost_usd`.
    pub name: String,
    /// Dollars, seconds or a count.
    pub value: f64,
    pub source: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SandboxInForce {
    pub loops: Vec<String>,
    pub level: SandboxLevel,
    /// The checkout's own path shows the agent's workspace.
    pub view: bool,
    /// Why a level that has the view is without it here.
    pub reason: Option<String>,
}

impl SandboxInForce {
    /// One line, which names the loops only if they differ. Empty if there are no levels.
    pub fn describe(levels: &[Self]) -> String {
        let describe = |each: &Self| {
            let view = match &each.reason {
                Some(reason) => format!(", your checkout is not hidden from agents: {reason}"),
                None if each.view => ", your checkout is hidden from agents".into(),
                None => String::new(),
            };
            let loops =
                if levels.len() > 1 { format!(" in {}", each.loops.join(", ")) } else { String::new() };
            format!("{}{loops}{view}", each.level.name())
        };
        levels.iter().map(describe).collect::<Vec<_>>().join("; ")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
    Error,
}

/// What a launch is paid for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Work,
    Retry,
    /// Other work landed first.
    Conflict,
    /// The reviewer's launches, and the author's on its findings or on a pull request's.
    Review,
}

/// How a launch ended, once its reply and gate were judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum LaunchEnding {
    Passed,
    /// One turn of many ended well, and there is more to do.
    Continued,
    Unfinished,
    GateFailed,
    Waiting,
    AgentFailed,
    TimedOut,
    RateLimited,
    Outage,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum GatePlace {
    Before,
    Work,
    Merged,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum BreakerState {
    #[default]
    Closed,
    HalfOpen,
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum RunEnding {
    Complete,
    Broken,
    NeedsPerson,
    Limit,
    Breaker,
    Stopped,
}

impl RunEnding {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Complete => 0,
            Self::Broken => 1,
            Self::NeedsPerson => 3,
            Self::Limit => 4,
            Self::Breaker => 5,
            Self::Stopped => 130,
        }
    }
}
