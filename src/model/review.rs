//! Review is the only door to landing.
//!
//! The merge queue takes nothing but [`ApprovedWork`], which only an [`Approved`] verdict gives, and
//! a verdict becomes that only here.

use crate::model::flow::Loop;
use crate::model::item::State;
use crate::model::verdict::Verdict;

/// A verdict that verify has borne out, and that waits for a person.
#[derive(Clone, Debug, PartialEq)]
pub struct InReview(pub(super) Verdict);

#[derive(Clone, Debug, PartialEq)]
pub struct Approved(pub(super) Verdict);

/// One commit on top of `base`.
#[derive(Clone, Debug)]
pub struct ApprovedWork {
    base: String,
    head: String,
}

/// Passes a verified verdict, unless a person has to see it first. With `approval` that goes for every
/// finished item, and for any other verdict that brings files with it.
pub fn submit(spec: &Loop, verdict: Verdict, has_files: bool) -> Result<Approved, InReview> {
    if spec.approval && (has_files || verdict.state() == State::Done) {
        return Err(InReview(verdict));
    }
    Ok(Approved(verdict))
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

    #[cfg(test)]
    pub fn unreviewed(base: String, head: String) -> Self {
        Self { base, head }
    }
}
