//! Where an item stands between its claim and its record, and how a claim stores that.

use serde::{Deserialize, Serialize};

use crate::model::flow::Role;
use crate::model::question::Question;
use crate::model::review::{Approved, InReview, Unread};
use crate::model::verdict::Verdict;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredPhase", into = "StoredPhase")]
pub enum Phase {
    #[default]
    Working,
    WithReviewer(Unread),
    InReview(InReview),
    /// Only the loop's last steps remain.
    Finishing(Approved),
    /// The work, if any, lands, and then the verdict is recorded. `commit` holds the work, and has
    /// become the branch's tip or was about to.
    Landing {
        approved: Approved,
        commit: Option<String>,
    },
    Failed(String),
    /// Once the tracker shows the question, the item waits for its answer in the phase `then`.
    Asking {
        question: Question,
        then: Box<Phase>,
    },
}

impl Phase {
    pub fn landing(approved: Approved) -> Self {
        Self::Landing { approved, commit: None }
    }

    pub(super) fn verdict(&self) -> Option<Verdict> {
        match self {
            Self::Working | Self::WithReviewer(_) | Self::InReview(_) | Self::Finishing(_) => None,
            Self::Landing { approved, .. } => Some(approved.verdict().clone()),
            Self::Failed(reason) => Some(Verdict::Failed { reason: reason.clone() }),
            Self::Asking { question, .. } => Some(Verdict::Waiting { question: question.clone() }),
        }
    }

    /// Whose turn it is, if the item is launched now.
    pub fn role(&self) -> Role {
        if matches!(self, Self::WithReviewer(_)) { Role::Reviewer } else { Role::Author }
    }

    pub fn commit(&self) -> Option<&str> {
        match self {
            Self::Landing { commit, .. } => commit.as_deref(),
            _ => None,
        }
    }

    pub fn set_commit(&mut self, new: Option<String>) {
        if let Self::Landing { commit, .. } = self {
            *commit = new;
        }
    }

    pub fn ask(&mut self, question: Question) {
        *self = Self::Asking { question, then: Box::new(std::mem::take(self)) };
    }

    /// Takes an approval back, since the work has changed.
    pub fn review_again(&mut self) {
        if let Self::Finishing(Approved(verdict)) = self {
            *self = Self::InReview(InReview(verdict.clone()));
        }
    }

    /// Drops a result that has yet to be recorded, so that an agent goes on with the work.
    pub fn withdraw_result(&mut self) {
        if matches!(self, Self::WithReviewer(_) | Self::Landing { .. } | Self::Failed(_)) {
            *self = Self::Working;
        }
    }
}

/// The fields in which claims and the worker protocol hold a phase.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredPhase {
    verdict: Option<Verdict>,
    landing: Option<String>,
    sign_off: SignOff,
    /// The verdict that `sign_off` is about. Without one, it is about a finished item. Where nobody has
    /// been asked yet, the reviewer has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    reviewed: Option<Verdict>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SignOff {
    #[default]
    NotYet,
    Asked,
    Given,
}

impl From<StoredPhase> for Phase {
    fn from(stored: StoredPhase) -> Self {
        let is_submitted = stored.reviewed.is_some();
        let reviewed = stored.reviewed.unwrap_or(Verdict::Done { items: Vec::new() });
        let waits_in = match stored.sign_off {
            SignOff::NotYet if is_submitted => Self::WithReviewer(Unread(reviewed)),
            SignOff::NotYet => Self::Working,
            SignOff::Asked => Self::InReview(InReview(reviewed)),
            SignOff::Given => Self::Finishing(Approved(reviewed)),
        };
        match stored.verdict {
            None => waits_in,
            Some(Verdict::Waiting { question }) => Self::Asking { question, then: Box::new(waits_in) },
            Some(Verdict::Failed { reason }) => Self::Failed(reason),
            Some(verdict) => Self::Landing { approved: Approved(verdict), commit: stored.landing },
        }
    }
}

impl From<Phase> for StoredPhase {
    fn from(phase: Phase) -> Self {
        let verdict = phase.verdict();
        let under = |sign_off, reviewed| Self { sign_off, reviewed: Some(reviewed), ..Self::default() };
        match phase {
            Phase::Working | Phase::Failed(_) => Self { verdict, ..Self::default() },
            Phase::WithReviewer(Unread(reviewed)) => under(SignOff::NotYet, reviewed),
            Phase::InReview(InReview(reviewed)) => under(SignOff::Asked, reviewed),
            Phase::Finishing(Approved(reviewed)) => under(SignOff::Given, reviewed),
            Phase::Landing { commit, .. } => Self { verdict, landing: commit, ..Self::default() },
            Phase::Asking { then, .. } => Self { verdict, ..Self::from(*then) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_phase_is_read_back_as_it_was_stored() {
        let skipped = || Verdict::Skipped { reason: "covered".into() };
        let waiting = [
            Phase::Working,
            Phase::WithReviewer(Unread(skipped())),
            Phase::InReview(InReview(skipped())),
            Phase::Finishing(Approved(skipped())),
        ];
        let asking = waiting.clone().map(|then| Phase::Asking { question: "Why?".into(), then: then.into() });
        let ending = [
            Phase::Failed("no".into()),
            Phase::Landing { approved: Approved(skipped()), commit: Some("abc".into()) },
        ];
        for phase in waiting.into_iter().chain(asking).chain(ending) {
            assert_eq!(
                serde_json::from_value::<Phase>(serde_json::to_value(&phase).unwrap()).unwrap(),
                phase
            );
        }
    }
}
