//! Review is the only door to landing: first the loop's reviewer, if it has one, and then a person.
//!
//! The merge queue takes nothing but [`ApprovedWork`], which only an [`Approved`] verdict gives, and
//! a verdict becomes that only here.

use crate::model::flow::{Loop, Placement};
use crate::model::item::State;
use crate::model::proposal::Proposal;
use crate::model::verdict::Verdict;

/// A verdict that verify has borne out, and that waits for the reviewer.
#[derive(Clone, Debug, PartialEq)]
pub struct Unread(pub(super) Verdict);

/// One that waits for a person.
#[derive(Clone, Debug, PartialEq)]
pub struct InReview(pub(super) Verdict);

#[derive(Clone, Debug, PartialEq)]
pub struct Approved(pub(super) Verdict);

/// Who has the next word on a verdict.
pub enum Turn {
    Reviewer(Unread),
    Person(InReview),
    Nobody(Approved),
}

/// One commit on top of `base`.
#[derive(Clone, Debug)]
pub struct ApprovedWork {
    base: String,
    head: String,
}

/// The reviewer reads all that brings files, and every claim that work is there already.
pub fn submit(spec: &Loop, placement: Placement, verdict: Verdict, has_commit: bool) -> Turn {
    let may_have_files = has_commit || placement != Placement::Worktree && verdict.state() == State::Done;
    if spec.reviewer().is_some() && (may_have_files || claims_a_change(spec, &verdict)) {
        return Turn::Reviewer(Unread(verdict));
    }
    Unread(verdict).accept(spec, has_commit)
}

/// Work gets into a pull request only once it is approved.
pub(super) fn proposed(proposal: &Proposal) -> Approved {
    Approved(proposal.verdict.clone().unwrap_or(Verdict::Done { items: Vec::new() }))
}

/// A finished item is expected to change files, unless it passes judgement or hands on other items.
pub fn claims_a_change(spec: &Loop, verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Done { items } if items.is_empty()) && !spec.may_repeat
}

impl Unread {
    /// With `approval`, a person sees every finished item, and any other verdict that brings files.
    pub fn accept(self, spec: &Loop, has_commit: bool) -> Turn {
        if spec.approval && (has_commit || self.0.state() == State::Done) {
            return Turn::Person(InReview(self.0));
        }
        Turn::Nobody(Approved(self.0))
    }

    /// The reviewer does not accept it, or cannot say.
    pub fn refer(self) -> InReview {
        InReview(self.0)
    }
}

impl InReview {
    /// A person has answered `continue`.
    pub fn approve(self) -> Approved {
        Approved(self.0)
    }
}

impl Approved {
    pub fn verdict(&self) -> &Verdict {
        &self.0
    }

    pub(super) fn work(&self, base: &str, head: &str) -> ApprovedWork {
        ApprovedWork { base: base.into(), head: head.into() }
    }
}

impl ApprovedWork {
    pub fn base(&self) -> &str {
        &self.base
    }

    pub fn head(&self) -> &str {
        &self.head
    }

    /// The same work, as the merge queue has put it on a later commit.
    pub fn moved_to(&self, base: &str, head: &str) -> Self {
        Self { base: base.into(), head: head.into() }
    }

    #[cfg(test)]
    pub fn unreviewed(base: String, head: String) -> Self {
        Self { base, head }
    }
}
