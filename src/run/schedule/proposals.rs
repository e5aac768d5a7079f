//! What becomes of an item whose work is in a pull request.
//!
//! Such an item is still landing. It gives up its claim and its agent, and its line says where it
//! waits. When the pull request has news, it is claimed and landed again.

use super::judge::{self, Case, Next};
use crate::model::forge::{PullState, PullStatus};
use crate::model::job::Progress;
use crate::model::phase::Phase;
use crate::model::proposal::Proposal;
use crate::model::question;
use crate::tasks::board::Entry;
use crate::tasks::tracker::Note;

/// Whether a poll's answer calls for a claim and a close look, which costs several requests.
/// `status` is `None` if the claim names no pull request, or the forge no longer has it.
pub fn has_news(entry: Entry<'_>, progress: &Progress, status: Option<&PullStatus>) -> bool {
    let Some(url) = entry.pull_request() else {
        return status.is_some_and(|status| matches!(status.pull.state, PullState::Merged(_)));
    };
    let (Some(proposal), Some(status)) = (&progress.proposal, status) else { return true };
    let is_in_step = progress.rests_on_proposal()
        && proposal.url.as_deref() == Some(url)
        && said(entry).count() <= progress.settled_notes
        && progress.text == Some(entry.text_digest());
    !is_in_step || proposal.has_news(status)
}

/// For an item whose claim is gone, and whose line names its pull request.
pub fn adopt(entry: Entry<'_>, url: &str) -> Progress {
    let proposal = Proposal { url: Some(url.into()), text: Some(entry.text_digest()), ..Proposal::default() };
    let mut progress = Progress {
        stage: entry.spec().stages.len() - 1,
        settled_notes: said(entry).count(),
        proposal: Some(proposal),
        ..Progress::default()
    };
    progress.fall_back_on_proposal();
    progress
}

/// `None` if the item waits. Otherwise a person has said something under its line, which an agent
/// is to act on.
pub fn after_look(entry: Entry<'_>, progress: &mut Progress) -> Option<Next> {
    // Any answer lifts an obstruction, and is not meant for an agent.
    let is_request = |note: &Note| match note {
        Note::Question { text, .. } => question::pull_request_in(text).is_some(),
        _ => true,
    };
    if !said(entry).skip(progress.settled_notes).any(is_request) {
        settle_notes(entry, progress);
        return None;
    }
    progress.phase = Phase::Working;
    progress.forget_failures();
    Some(Next::Continue)
}

/// Work that is on its way to a pull request has taken in all that was said so far.
pub fn settle_notes(entry: Entry<'_>, progress: &mut Progress) {
    progress.settled_notes = said(entry).count();
}

fn said(entry: Entry<'_>) -> impl Iterator<Item = &Note> {
    let is_said = |note: &&Note| matches!(note, Note::Hint(_) | Note::Question { answer: Some(_), .. });
    entry.item().notes.iter().filter(is_said)
}

/// Each return costs an attempt, except the first after a person has reopened the item.
pub fn after_return(case: Case<'_>, progress: &mut Progress, reason: &str, detail: &str) -> Next {
    if progress.proposal.as_ref().is_some_and(|proposal| proposal.is_given_up) {
        progress.feedback = format!("{reason}\n\n{detail}").trim_end().into();
        progress.phase = Phase::Working;
        return Next::Requeue;
    }
    judge::after_failure(case, progress, reason, detail, false)
}

/// A pull request that is closed fails its item, unless a person has reopened that since it failed.
pub fn after_closed(progress: &mut Progress) -> Next {
    let proposal = progress.proposal.take().unwrap_or_default();
    if proposal.is_given_up {
        *progress = Progress::default();
        return Next::Requeue;
    }
    let url = proposal.url.unwrap_or_default();
    progress.phase = Phase::Failed(format!("its pull request was closed without being merged: {url}"));
    Next::Conclude
}

/// What was merged decides, and not what an agent has done since. Gives that later work, if any.
pub fn after_merge(progress: &mut Progress) -> Option<String> {
    let unsent = progress.head.take();
    progress.fall_back_on_proposal();
    progress.proposal = None;
    unsent
}
