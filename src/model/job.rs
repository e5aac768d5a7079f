//! One launch as data: the job that goes to an agent, here or on a worker, and what comes back.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::model::commit::{AgentMessage, Draft};
use crate::model::diagnostic::Diagnostic;
use crate::model::event::{LaunchEnding, Purpose};
use crate::model::evidence::{Evidence, Review};
use crate::model::flow::{Agent, Gate, Role, Stage, Worktree};
use crate::model::frozen::{Frozen, RedTests};
use crate::model::item::{Heard, Key, NewItem, Session, Usage};
use crate::model::phase::Phase;
use crate::model::proposal::Proposal;
use crate::model::question::Question;
use crate::model::review::{self, ApprovedWork};
use crate::model::roll::{GateHistory, GateNews};
use crate::model::verdict::Verdict;

/// One attempt at one stage of one item.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// Unique across runs and projects.
    pub id: String,
    pub launch: u64,
    pub key: Key,
    pub title: String,
    pub prompt: String,
    pub agent: Agent,
    pub model: Option<String>,
    /// The flow names this agent beside the loop's own, so a worker's choice does not replace it.
    #[serde(default)]
    pub keeps_agent: bool,
    /// The `RALPH_*` variables.
    pub env: Vec<(String, String)>,
    pub rules: Rules,
    /// The MCP servers to hand to the CLI. They hold secrets, and never leave this machine.
    #[serde(skip)]
    pub mcp: Option<serde_json::Value>,
    pub progress: Progress,
}

/// What the loop demands of the work.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rules {
    pub stages: Vec<Stage>,
    pub completion: Option<String>,
    pub gate: Option<Gate>,
    pub worktree: Worktree,
    pub tests: Vec<String>,
    /// A change to the checks that the work depends on needs a reason.
    #[serde(default)]
    pub must_declare: bool,
    /// It needs a person's yes too, and so does any test line that was changed.
    pub protect: bool,
    #[serde(default)]
    pub prove: bool,
    pub allow_skip: bool,
    /// The loop may pass judgement on others' work, and then has none of its own to show.
    #[serde(default)]
    pub may_repeat: bool,
    /// The loops that take `<items>`; the first takes those that name none.
    pub targets: Vec<String>,
    /// The flow's own files and the gate's report, relative to the project's root. An agent's changes to them never count.
    pub own_files: Vec<String>,
    #[serde(default)]
    pub history: GateHistory,
    /// All that a worker from before `history` reads of it: the gate passes where this job starts.
    pub starts_green: bool,
    /// The CLI runs its own interactive session.
    pub interactive: bool,
    /// If this attempt fails, so does the item.
    pub last_attempt: bool,
    /// The gate's report has a say too: no test in it fails, and none has stopped running.
    #[serde(default)]
    pub counts_tests: bool,
    /// A person has just asked for this work, and is there to be asked.
    #[serde(default)]
    pub is_attended: bool,
}

impl Rules {
    pub fn stage(&self, progress: &Progress) -> &Stage {
        &self.stages[progress.stage.min(self.stages.len() - 1)]
    }

    /// Whether it matters what the work does to the tests and to the gate's set-up.
    pub fn watches_checks(&self) -> bool {
        let calls_roll = self.gate.as_ref().is_some_and(|gate| gate.roll_call);
        calls_roll || self.protect || self.stages.iter().any(|stage| stage.freeze.is_some())
    }
}

impl Job {
    pub fn stage(&self) -> &Stage {
        self.rules.stage(&self.progress)
    }

    pub fn role(&self) -> Role {
        self.progress.phase.role()
    }
}

/// How far an item has come. Its claim keeps this between launches and across crashes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub stage: usize,
    /// Failed attempts at this stage.
    pub failures: u32,
    pub feedback: String,
    /// An agent has been at it in the shared checkout, where half its work may still lie.
    pub launched: bool,
    /// The commit that the work started from, and one commit on top of it with the work so far.
    pub base: Option<String>,
    pub head: Option<String>,
    /// The gate that judged `head`, and the paths beside it then that git does not record.
    pub gate: Option<String>,
    pub strays: Vec<String>,
    /// Files in `head` that hold conflict markers.
    pub conflicts: Vec<String>,
    /// It has lost a race at this stage. That raises the attempt's number, and costs no attempt.
    pub has_conflicted: bool,
    /// Set from the loss until an agent has been at the work again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost_race: Option<Race>,
    /// How many of the notes under its line an earlier stage has acted on.
    pub settled_notes: usize,
    /// What each red stage wrote, by its name.
    pub frozen: BTreeMap<String, Frozen>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub red: Option<RedTests>,
    /// A reason given before the item's own tests were settled does not cover a change to them.
    pub has_declared_since_red: bool,
    /// It has been sent back for a commit that its agent made and left.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_left_a_commit: bool,
    /// One of its launches has changed the checkout.
    pub has_changed_checkout: bool,
    /// What it comes to, once a person has allowed its changes to the checks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub awaiting_consent: Option<Verdict>,
    /// Proposed by finished stages, to be added with the tick.
    pub items: Vec<NewItem>,
    pub session: Option<Session>,
    /// A digest of the item's text as its last launch was given it.
    pub text: Option<u64>,
    /// The notes under its line that its author has been given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heard: Option<Heard>,
    /// How often it has had to start again for no fault of its agent's.
    pub restarts: u32,
    /// What its author said last.
    pub reply: String,
    pub evidence: Evidence,
    #[serde(skip_serializing_if = "Draft::is_empty")]
    pub commit: Draft,
    /// With `pr: item`. While all of the work is in there, `base` and `head` are `None`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<Proposal>,
    #[serde(flatten)]
    pub phase: Phase,
}

/// The work as it was when other work landed first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Race {
    pub base: String,
    pub head: String,
}

impl Progress {
    /// The number of its next launch at this stage, as agents and people are told it.
    pub fn attempt(&self) -> u32 {
        match self.phase.role() {
            Role::Author => 1 + self.failures + u32::from(self.has_conflicted),
            Role::Reviewer => 1 + self.evidence.review.as_ref().map_or(0, |review| review.failures),
        }
    }

    /// What its next launch is paid for.
    pub fn purpose(&self) -> Purpose {
        let has_findings = self.evidence.review.as_ref().is_some_and(|review| !review.findings.is_empty());
        match self.phase.role() {
            Role::Reviewer => Purpose::Review,
            Role::Author if self.lost_race.is_some() => Purpose::Conflict,
            Role::Author if self.proposal.as_ref().is_some_and(|it| !it.remarks.is_empty()) => {
                Purpose::Review
            }
            Role::Author if self.failures > 0 || self.needs_only_a_message() => Purpose::Retry,
            Role::Author if has_findings => Purpose::Review,
            Role::Author => Purpose::Work,
        }
    }

    /// Nothing has been said of it since its commit's message was refused.
    pub fn needs_only_a_message(&self) -> bool {
        !self.feedback.is_empty() && self.feedback == self.commit.refusal
    }

    /// What to record. `None` while the item has further to go.
    pub fn verdict(&self) -> Option<Verdict> {
        match self.phase.verdict()? {
            // An older claim that waited for approval has its items here alone.
            Verdict::Done { items } if items.is_empty() => Some(Verdict::Done { items: self.items.clone() }),
            verdict => Some(verdict),
        }
    }

    /// What may land now.
    pub fn approved_work(&self) -> Option<ApprovedWork> {
        let Phase::Landing { approved, .. } = &self.phase else { return None };
        Some(approved.work(self.base.as_deref()?, self.head.as_deref()?))
    }

    /// It is landing, and has no work but what is in its pull request.
    pub fn rests_on_proposal(&self) -> bool {
        self.proposal.is_some() && self.head.is_none() && matches!(self.phase, Phase::Landing { .. })
    }

    /// The pull request's branch is at `commit`, which has all of the work.
    pub fn note_push(&mut self, commit: String) {
        let verdict = self.verdict();
        let proposal = self.proposal.get_or_insert_default();
        proposal.commit = Some(commit);
        proposal.sending = None;
        proposal.seen = None;
        proposal.verdict = verdict;
        proposal.text = self.text;
        self.base = None;
        self.head = None;
        self.conflicts.clear();
    }

    /// Goes back to how it stood when its work was last pushed.
    pub fn fall_back_on_proposal(&mut self) {
        let Some(proposal) = &mut self.proposal else { return };
        proposal.remarks.clear();
        proposal.seen = None;
        self.phase = Phase::landing(review::proposed(proposal));
        self.text = proposal.text;
        self.base = None;
        self.head = None;
        self.conflicts.clear();
        self.lost_race = None;
        self.awaiting_consent = None;
    }

    /// What a failed or reopened item keeps: its open pull request, which may yet be merged or mended.
    pub fn keep_only_proposal(mut self) -> Self {
        let Some(proposal) = self.proposal.as_mut().filter(|proposal| proposal.url.is_some()) else {
            return Self::default();
        };
        proposal.is_given_up = true;
        proposal.told = None;
        self.fall_back_on_proposal();
        self.forget_failures();
        self.restarts = 0;
        self
    }

    /// Counts a restart, which is free unless they keep coming.
    pub fn may_restart(&mut self) -> bool {
        const FREE: u32 = 3;
        self.restarts += 1;
        self.restarts <= FREE
    }

    /// Takes over what the scheduler alone knows from `before` an author's launch, whatever that sent back.
    pub fn keep_books_of(&mut self, before: Self, reply: &str) {
        self.launched = before.launched;
        self.text = before.text;
        self.heard = before.heard;
        self.proposal = before.proposal;
        self.settled_notes = before.settled_notes;
        self.reply = if reply.is_empty() { before.reply } else { reply.into() };
        self.evidence.review =
            before.evidence.review.map(|review| Review { accepted: false, failures: 0, ..review });
    }

    pub fn declare(&mut self, reason: &str) {
        self.evidence.declare(reason);
        self.has_declared_since_red = true;
    }

    /// Its files will not land, so nothing that was found in them stands.
    pub fn drop_files(&mut self) {
        self.head = None;
        self.evidence = Evidence::default();
    }

    pub fn forget_failures(&mut self) {
        self.failures = 0;
        self.has_conflicted = false;
        self.feedback.clear();
    }

    /// An earlier launch may have left half its work behind.
    pub fn is_resumed(&self) -> bool {
        self.launched || self.stage > 0 || self.failures > 0
    }

    /// Ids come round again when a checklist is replaced. So work goes on only under a title like the
    /// one that it began with, and counts as finished only under the same. An empty title is unknown.
    pub fn follow_title(&mut self, was: &str, now: &str) {
        const ALIKE: f64 = 0.5;
        if was == now || was.is_empty() || now.is_empty() {
            return;
        }
        if strsim::sorensen_dice(&was.to_lowercase(), &now.to_lowercase()) < ALIKE {
            *self = Self::default();
        }
        self.phase.withdraw_result();
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub conclusion: Conclusion,
    /// The job's progress, with what this launch added to the work.
    pub progress: Progress,
    pub usage: Usage,
    /// This launch changed files, commits or ticks.
    pub changed: bool,
    /// The reply, for a person who is to approve the work.
    pub summary: String,
    pub decisions: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit_message: Option<AgentMessage>,
    pub denials: Vec<String>,
    /// The agent said that it only ran tests.
    pub test_only: bool,
    /// The item is being left in the user's checkout with the gate failing.
    pub left_red: bool,
    /// Items that the agent ticked itself and the gate did not bear out.
    pub false_ticks: Vec<Key>,
    /// The work that came with a skip changes no file but tests.
    #[serde(default)]
    pub only_tests: bool,
    #[serde(default)]
    pub gate: GateNews,
    /// Set if the gate refused the work by failing just as it did before: how many tests `known_failures` would forgive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub red_as_before: Option<usize>,
    /// The notes that the agent took in while it worked.
    #[serde(skip)]
    pub steered: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    /// The stage is finished, and the gate agrees.
    Passed,
    /// A loop that takes many launches has more to do.
    Continued,
    /// A failed verdict, whose findings are in `progress.items`.
    Again,
    Skipped(String),
    Question(Question),
    /// `reason` is one line; `detail` goes to the next attempt with it.
    Failed {
        ending: LaunchEnding,
        reason: String,
        detail: String,
    },
    UsageLimit {
        until: Option<DateTime<Utc>>,
        message: String,
    },
    Outage(String),
    /// No launch can succeed until a person mends something.
    Fatal(Diagnostic),
    Cancelled,
}

/// What came of the work that a loop does before a launch.
#[derive(Debug)]
pub struct Prepared {
    pub next: AfterPrepare,
    pub progress: Progress,
    /// For a person who is to approve the work.
    pub summary: String,
    /// The questions and hints that are dealt with, and may leave the tracker.
    pub heard: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum AfterPrepare {
    Launch,
    /// No launch is needed to come to this.
    Concluded(Conclusion),
    /// No launch could help.
    GaveUp(String),
    /// The work had passed review, and now its last steps have run.
    Finished,
}

impl Prepared {
    pub fn new(next: AfterPrepare, progress: Progress) -> Self {
        Self { next, progress, summary: String::new(), heard: Vec::new() }
    }
}

impl Outcome {
    pub fn new(conclusion: Conclusion, progress: Progress) -> Self {
        Self {
            conclusion,
            progress,
            usage: Usage::default(),
            changed: false,
            summary: String::new(),
            decisions: Vec::new(),
            commit_message: None,
            denials: Vec::new(),
            test_only: false,
            left_red: false,
            false_ticks: Vec::new(),
            only_tests: false,
            gate: GateNews::default(),
            red_as_before: None,
            steered: Vec::new(),
        }
    }
}

impl Conclusion {
    pub fn unfinished(reason: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::Failed { ending: LaunchEnding::Unfinished, reason: reason.into(), detail: detail.into() }
    }

    pub fn gate_failed(reason: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::Failed { ending: LaunchEnding::GateFailed, reason: reason.into(), detail: detail.into() }
    }

    /// The agent's process failed, and gave no reply.
    pub fn is_agent_failure(&self) -> bool {
        matches!(self, Self::Failed { ending: LaunchEnding::AgentFailed | LaunchEnding::TimedOut, .. })
    }

    /// How events tell it.
    pub fn told(&self) -> (LaunchEnding, String) {
        match self {
            Self::Passed => (LaunchEnding::Passed, String::new()),
            Self::Continued => (LaunchEnding::Continued, String::new()),
            Self::Again => (LaunchEnding::Unfinished, "the verdict was negative".into()),
            Self::Skipped(reason) => (LaunchEnding::Passed, reason.clone()),
            Self::Question(question) => (LaunchEnding::Waiting, question.to_string()),
            Self::Failed { ending, reason, .. } => (*ending, reason.clone()),
            Self::UsageLimit { message, .. } => (LaunchEnding::RateLimited, message.clone()),
            Self::Outage(message) => (LaunchEnding::Outage, message.clone()),
            Self::Fatal(problem) => (LaunchEnding::AgentFailed, problem.to_string()),
            Self::Cancelled => (LaunchEnding::Cancelled, String::new()),
        }
    }
}
