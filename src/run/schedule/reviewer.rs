//! What becomes of an item after its reviewer's launch.
//!
//! Only the reply is taken from that launch. The work stays the commit that verify has seen.

use super::active::ActiveItem;
use super::approval::{self, READY};
use super::judge::Next;
use crate::model::flow::{Loop, Role};
use crate::model::job::{Conclusion, Outcome};
use crate::model::phase::Phase;
use crate::model::review::Turn;
use crate::model::text;

const YOURS: &str = "It is for you to decide; `continue` takes the work as it is.";

pub fn after_launch(spec: &Loop, item: &mut ActiveItem, outcome: &Outcome) -> Next {
    let progress = &mut item.progress;
    let (Phase::WithReviewer(unread), Some(reviewer)) = (progress.phase.clone(), spec.reviewer()) else {
        return Next::Requeue;
    };
    let agent = spec.lineup(Role::Reviewer, 0).get(item.provider).copied().unwrap_or(&reviewer.agent);
    let review = progress.evidence.review.get_or_insert_default();
    review.by = text::join([agent.program.name(), agent.model.as_deref().unwrap_or_default()], " ");
    review.accepted = false;

    let why = match &outcome.conclusion {
        Conclusion::UsageLimit { .. }
        | Conclusion::Outage(_)
        | Conclusion::Fatal(_)
        | Conclusion::Cancelled => {
            return Next::Requeue;
        }
        _ if outcome.changed => "The reviewer changed files in your checkout after they were checked.".into(),
        Conclusion::Passed => {
            review.accepted = true;
            let (turn, summary) = (unread.accept(spec, progress.head.is_some()), progress.reply.clone());
            return approval::hand_to(turn, item, &summary, READY);
        }
        failure if outcome.summary.is_empty() => {
            review.failures += 1;
            if review.failures < spec.attempts.value {
                return Next::Retry { back_off: true };
            }
            let launches = text::count(review.failures as usize, "launch");
            format!("The reviewer gave no answer in {launches}: {}", failure.told().1)
        }
        _ => {
            review.findings.push(outcome.summary.clone());
            if review.findings.len() < reviewer.rounds as usize {
                progress.phase = Phase::Working;
                progress.feedback = for_the_author(&outcome.summary);
                return Next::Continue;
            }
            format!("The reviewer does not accept this work:\n\n{}", outcome.summary)
        }
    };
    approval::hand_to(Turn::Person(unread.refer()), item, &why, YOURS)
}

/// For work that waited for a reviewer which the loop no longer has.
pub fn pass_unread(spec: &Loop, item: &mut ActiveItem) -> Option<Next> {
    let (Phase::WithReviewer(unread), None) = (&item.progress.phase, spec.reviewer()) else { return None };
    let (turn, summary) =
        (unread.clone().accept(spec, item.progress.head.is_some()), item.progress.reply.clone());
    Some(approval::hand_to(turn, item, &summary, READY))
}

fn for_the_author(findings: &str) -> String {
    format!(
        "a reviewer has read the work, and sent it back.\n\n{findings}\n\nThe work is still there. Mend each \
         point, or say in your reply why it is mistaken; the reviewer reads that reply."
    )
}
