//! What becomes of an item after a launch or a landing.

use super::message::SentBack;
use crate::model::event::LaunchEnding;
use crate::model::flow::{Loop, Placement, Source};
use crate::model::job::{Conclusion, Progress, Race};
use crate::model::phase::Phase;
use crate::model::text;
use crate::model::verdict::{self, Verdict};

#[derive(Debug, PartialEq)]
pub enum Next {
    /// Launch again at once, with the same agent.
    Continue,
    /// An attempt failed and others remain. `back_off`: the agent itself failed.
    Retry { back_off: bool },
    /// Nothing was the item's fault.
    Requeue,
    /// No launch is left, and verify has borne this out.
    Review(Verdict),
    /// The item's phase has a verdict: land the work, if any, and record it.
    Conclude,
}

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub spec: &'a Loop,
    pub whole_loop: bool,
    /// Failed verdicts so far.
    pub round: u32,
    /// The work changes no file but tests.
    pub only_tests: bool,
}

impl<'a> Case<'a> {
    pub fn of_item(spec: &'a Loop) -> Self {
        Self { spec, whole_loop: false, round: 0, only_tests: false }
    }
}

pub fn after_launch(case: Case<'_>, progress: &mut Progress, conclusion: Conclusion) -> Next {
    let lost_race = progress.lost_race.take();
    match conclusion {
        Conclusion::Passed if progress.stage + 1 < case.spec.stages.len() => {
            progress.stage += 1;
            progress.forget_failures();
            Next::Continue
        }
        Conclusion::Passed if case.spec.is_do_list && has_changed_nothing(progress) => {
            let reason = with_last_words("the agent said that it was done, but changed nothing", progress);
            give_up(progress, reason)
        }
        Conclusion::Passed => Next::Review(Verdict::Done { items: progress.items.clone() }),
        Conclusion::Continued if case.whole_loop => Next::Requeue,
        Conclusion::Continued => Next::Continue,
        Conclusion::Again if case.round + 1 >= case.spec.rounds => {
            let findings = verdict::titles(&progress.items);
            give_up(progress, format!("still found wanting after {} rounds: {findings}", case.round + 1))
        }
        Conclusion::Again => {
            let red_is_pending = case.spec.stages.iter().skip(progress.stage).any(|stage| stage.expect_fail);
            if red_is_pending {
                progress.drop_files();
            }
            Next::Review(Verdict::Again { items: std::mem::take(&mut progress.items), round: case.round + 1 })
        }
        Conclusion::Skipped(reason) => {
            // A test shows that there was nothing to do. Anything else is work that was not needed.
            if !case.only_tests && progress.head.is_some() {
                progress.drop_files();
            }
            Next::Review(Verdict::Skipped { reason })
        }
        Conclusion::Question(question) => {
            progress.phase.ask(question);
            Next::Conclude
        }
        Conclusion::Failed { ending, reason, detail } => {
            let next = after_failure(case, progress, &reason, &detail, ending == LaunchEnding::AgentFailed);
            if let (LaunchEnding::Unfinished, Phase::Failed(reason)) = (ending, &progress.phase) {
                progress.phase = Phase::Failed(with_last_words(reason, progress));
            }
            next
        }
        Conclusion::UsageLimit { .. }
        | Conclusion::Outage(_)
        | Conclusion::Fatal(_)
        | Conclusion::Cancelled => {
            progress.lost_race = lost_race;
            Next::Requeue
        }
    }
}

/// Where an agent stopped short, the end of its reply is likely to say why.
fn with_last_words(reason: &str, progress: &Progress) -> String {
    const SHOWN_BYTES: usize = 200;
    let reply = text::one_line(&text::clean(&progress.reply));
    match reply.ceil_char_boundary(reply.len().saturating_sub(SHOWN_BYTES)) {
        _ if reply.is_empty() => reason.into(),
        0 => format!("{reason}; its last words: {reply}"),
        start => format!("{reason}; its last words: …{}", &reply[start..]),
    }
}

/// Why to give up a task whose work has left the gate as red as it was, if it is time to.
/// The task may be to mend that very failure, so it gets a second try, or as many as a person asked for.
pub fn stuck_on_red_gate(spec: &Loop, progress: &Progress, forgivable: usize) -> Option<String> {
    const TRIES: u32 = 2;
    let tries = if spec.attempts.source == Source::Default { TRIES } else { spec.attempts.value };
    if !spec.is_do_list || progress.failures < tries {
        return None;
    }
    let other_way = match forgivable {
        0 => "name another gate with --gate".into(),
        tests => format!("add --known-failures to let {} go on failing", text::count(tests, "test")),
    };
    Some(format!(
        "the gate was failing before the task began, and still is ({}); mend that first, or {other_way}",
        text::count(progress.failures as usize, "attempt")
    ))
}

/// Work in a worktree has a base, and a head unless it is empty or all in its pull request.
fn has_changed_nothing(progress: &Progress) -> bool {
    let is_empty = progress.base.is_some() && progress.head.is_none() && progress.proposal.is_none();
    is_empty || progress.evidence.changed_nothing
}

/// Work that fails only because other work landed first has lost a race, which is not its fault.
pub fn after_sent_back(case: Case<'_>, progress: &mut Progress, sent_back: SentBack) -> Next {
    let SentBack { base, head, conflicts, reason, detail } = sent_back;
    let has_moved = progress.base.as_ref() != Some(&base);
    let before = (progress.base.replace(base), progress.head.replace(head));
    progress.conflicts = conflicts;
    match before {
        (Some(base), Some(head)) if has_moved => {
            progress.lost_race = Some(Race { base, head });
            progress.has_conflicted = true;
            progress.feedback = format!("{reason}\n\n{detail}");
            progress.phase = Phase::Working;
            Next::Requeue
        }
        _ => after_failure(case, progress, &reason, &detail, false),
    }
}

/// A loop without items has no attempts to run out of; the breaker and its launch limit bound it.
pub fn after_failure(
    case: Case<'_>,
    progress: &mut Progress,
    reason: &str,
    detail: &str,
    back_off: bool,
) -> Next {
    progress.failures += 1;
    progress.feedback = format!("{reason}\n\n{detail}").trim_end().into();
    progress.phase = Phase::Working;
    if case.whole_loop || progress.failures < case.spec.attempts.value {
        return Next::Retry { back_off };
    }
    let attempts =
        if progress.failures == 1 { "1 attempt".into() } else { format!("{} attempts", progress.failures) };
    give_up(progress, format!("{reason} ({attempts})"))
}

pub fn give_up(progress: &mut Progress, reason: String) -> Next {
    let url = progress.proposal.as_ref().and_then(|proposal| proposal.url.as_ref());
    let left = url.map(|url| format!("; its pull request stays open: {url}")).unwrap_or_default();
    progress.phase = Phase::Failed(reason + &left);
    Next::Conclude
}

/// Readies an item whose text has changed since its last launch for a launch with the new text.
///
/// In a worktree it goes through all of its stages again. Work that is past a red stage rests on a
/// test of the old text, so it starts from nothing. In the checkout no work can be taken back, and
/// the agent may have made the edit, so the stage and its frozen tests stand.
pub fn after_new_text(spec: &Loop, placement: Placement, progress: &mut Progress) {
    if placement == Placement::Worktree {
        if spec.stages.iter().take(progress.stage).any(|stage| stage.expect_fail) {
            let (restarts, proposal) = (progress.restarts, progress.proposal.take());
            *progress = Progress { restarts, proposal, ..Progress::default() };
            return;
        }
        progress.stage = 0;
    }
    if progress.stage == 0 {
        progress.items.clear();
    }
    progress.phase = Phase::Working;
    progress.awaiting_consent = None;
    progress.text = None;
    progress.settled_notes = 0;
    progress.failures = 0;
    progress.feedback =
        "the item's text has been changed since it began.\n\nThe work so far is still there. \
                         Make it fit the text as it is now, and leave the text itself alone."
            .into();
}

/// Readies an item for a launch with a note that its author has not had, the one at `position`.
/// A note only adds to the text, so the stage and the work stand.
pub fn after_note(progress: &mut Progress, position: usize) {
    // Otherwise a launch is due anyway, or the last one failed, and the feedback says why.
    if !matches!(progress.phase, Phase::Working | Phase::Failed(_)) {
        progress.feedback = "the user has added a note since the last launch.\n\nThe work so far is still \
                             there. Make it fit the note."
            .into();
    }
    if progress.stage == 0 {
        progress.items.clear();
    }
    progress.phase = Phase::Working;
    progress.awaiting_consent = None;
    progress.heard = None;
    progress.settled_notes = progress.settled_notes.min(position);
    // That count stops an agent that keeps rewriting its own item. A person may write any number of notes.
    progress.restarts = 0;
}
