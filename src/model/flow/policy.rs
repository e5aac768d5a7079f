//! What follows from a loop's mode, so that the rest of the engine need not know the modes.

use super::guide::Guide;
use super::model::{Agent, Loop, Mode, Reviewer, Role};

/// Where a loop's agents work in one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Worktree,
    Checkout,
    /// In the checkout, and in the CLI's own interactive session.
    Terminal,
}

/// All that the scheduler knows of a loop's mode and placement.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub placement: Placement,
    pub assigns_items: bool,
    pub shares_tracker: bool,
    /// An item is prepared before each launch, and once more after its review.
    pub has_steps: bool,
    /// Its work is all in the flow's folder, so it outlives a claim.
    pub keeps_transcript: bool,
    pub converses: bool,
    /// One item at a time, since in one checkout a gate or a reviewer would judge everybody's half-done work at once.
    pub takes_turns: bool,
    /// Its agent can reach the tracker, and a tick would get around a rule.
    pub distrusts_ticks: bool,
}

impl Loop {
    pub fn policy(&self, placement: Placement) -> Policy {
        let guide = self.mode.guide();
        let in_checkout = placement != Placement::Worktree;
        let is_judged = self.gate.is_some() || self.reviewer().is_some();
        let has_rules =
            is_judged || self.approval || self.protect || self.stages.len() > 1 || guide.is_some();
        Policy {
            placement,
            assigns_items: self.assigns_items(),
            shares_tracker: self.shares_tracker(),
            has_steps: guide.is_some(),
            keeps_transcript: guide.is_some_and(Guide::keeps_transcript),
            converses: self.converses(),
            takes_turns: in_checkout && is_judged,
            distrusts_ticks: in_checkout && has_rules && !self.shares_tracker(),
        }
    }

    /// Whether the engine hands its agents one item each.
    pub fn assigns_items(&self) -> bool {
        self.tracker.is_some() && (!self.shares_tracker() || self.multi_agent)
    }

    /// Only work on an item that the engine ticks on the agent's reply can wait for a reviewer.
    pub fn reviewer(&self) -> Option<&Reviewer> {
        let can_wait = self.mode == Mode::EngineTracked && self.tracker.is_some();
        if can_wait { self.review.as_ref() } else { None }
    }

    /// The agent for a role after so many failed attempts, and then those that stand in while it is
    /// down. None, if the loop has nobody in that role.
    pub fn lineup(&self, role: Role, failures: u32) -> Vec<&Agent> {
        match (role, self.reviewer()) {
            (Role::Author, _) => {
                let rung = self.escalate.iter().take(failures as usize).next_back();
                rung.into_iter().chain([&self.agent]).chain(&self.fallback).collect()
            }
            (Role::Reviewer, Some(reviewer)) => {
                [&reviewer.agent].into_iter().chain(&reviewer.fallback).collect()
            }
            (Role::Reviewer, None) => Vec::new(),
        }
    }

    pub fn all_agents(&self) -> impl Iterator<Item = &Agent> {
        self.lineup(Role::Author, 0).into_iter().chain(&self.escalate).chain(self.lineup(Role::Reviewer, 0))
    }

    /// Whether its agents write to the tracker too: they claim, tick and add items.
    pub fn shares_tracker(&self) -> bool {
        self.mode == Mode::SelfTracked
    }

    pub fn converses(&self) -> bool {
        self.mode.guide().is_some_and(|guide| guide.conversation)
    }

    /// Whether it keeps files of its own beside the flow, and may run steps.
    pub fn has_outputs(&self) -> bool {
        self.mode.guide().is_some()
    }

    /// Whether it expects a person at hand.
    pub fn involves_a_person(&self) -> bool {
        let asks =
            |guide: &Guide| guide.keeps_transcript() || guide.steps().any(|step| step.consent.is_some());
        self.approval || self.mode.guide().is_some_and(asks)
    }

    /// Why its launches can never go to another machine, if they cannot.
    pub fn local_only(&self) -> Option<&'static str> {
        match &self.mode {
            Mode::Guided(guide) if guide.conversation => Some("it is a conversation"),
            Mode::Guided(_) => Some("its outputs, steps and files are in this checkout"),
            _ if !self.mcp.is_empty() => Some("its MCP servers are set up on this machine"),
            Mode::SelfTracked => Some("its agent edits the tracker, which is on this machine"),
            Mode::EngineTracked if self.tracker.is_none() => {
                Some("it has no items, and works in your checkout")
            }
            Mode::EngineTracked => None,
        }
    }
}
