//! Under `protect`, verified work that changes the checks waits for one yes from a person.

use super::active::ActiveItem;
use super::judge::{self, Case, Next};
use crate::model::flow::Loop;
use crate::model::job::Progress;
use crate::model::question::{self, Choice, Question, QuestionKind};
use crate::model::text;
use crate::model::verdict::Verdict;
use crate::tasks::board::Entry;
use crate::tasks::board::changes::Change;
use crate::tasks::tracker::Note;

const REASON_BYTES: usize = 2000;

pub fn is_needed(spec: &Loop, Progress { evidence, .. }: &Progress) -> bool {
    spec.protect && !spec.shares_tracker() && !evidence.excused.is_empty() && !evidence.allowed
}

/// Holds the verdict back, and puts the question.
pub fn ask(progress: &mut Progress, verdict: Verdict) -> Next {
    let evidence = &progress.evidence;
    let reason = text::abridge(evidence.declared.as_deref().unwrap_or_default(), REASON_BYTES);
    let parts = [
        "This work changes the tests or the gate's set-up, and `protect` leaves that to you. May it land? \
         `ralph report` has the diff."
            .into(),
        format!("The agent's reason: {reason}"),
        format!("What ralph found: {}", evidence.excused.join("; ")),
        evidence.diff.trim_end().into(),
        progress
            .head
            .as_ref()
            .map(|head| format!("To see all of the work: git show {head:.12}"))
            .unwrap_or_default(),
    ];
    progress.phase.ask(QuestionKind::Consent.ask(&text::join(parts, "\n\n")));
    progress.awaiting_consent = Some(verdict);
    Next::Conclude
}

/// What the answer leads to, and the change that takes it out of the tracker. `None` without one.
pub fn take_answer(entry: Entry<'_>, item: &mut ActiveItem) -> Option<(Next, Change)> {
    let progress = &mut item.progress;
    let verdict = progress.awaiting_consent.clone()?;
    let last = entry.item().notes.iter().rfind(|note| matches!(note, Note::Question { .. }))?;
    let Note::Question { text: stored, answer: Some(answer) } = last else { return None };
    let asked = Question::from(stored.as_str());
    if asked.kind != QuestionKind::Consent {
        return None;
    }
    let (word, more) = question::first_word(answer);
    let next = match question::consents(word) {
        // "Yes, but ..." is no consent.
        Some(true) if more.is_empty() => {
            progress.awaiting_consent = None;
            progress.evidence.allowed = true;
            Next::Review(verdict)
        }
        Some(false) => {
            progress.awaiting_consent = None;
            progress.evidence.declared = None;
            progress.has_declared_since_red = false;
            let reason = "a person refused the change to the tests";
            let detail =
                format!("Put them back as they were, and do the work another way, or ask.\n\n{more}");
            judge::after_failure(Case::of_item(entry.spec()), progress, reason, &detail, false)
        }
        _ if Choice::read(answer) == Some(Choice::Pause) => {
            progress.phase.ask(asked);
            Next::Conclude
        }
        _ => {
            progress.phase.ask(asked.again(&format!("\"{answer:.80}\" is neither `yes` nor `no`.")));
            Next::Conclude
        }
    };
    Some((next, Change::Forget { key: entry.key(), texts: vec![stored.clone()] }))
}
