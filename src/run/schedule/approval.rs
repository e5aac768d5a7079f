//! Verified work goes to review, where a person continues, refines, goes back or pauses.

use std::collections::HashSet;

use super::active::ActiveItem;
use super::judge::Next;
use crate::model::flow::{Loop, Policy};
use crate::model::item::{Key, State};
use crate::model::phase::Phase;
use crate::model::question::{self, Choice, Question, QuestionKind};
use crate::model::review::{self, Approved, Turn};
use crate::model::text;
use crate::model::verdict::Verdict;
use crate::tasks::board::changes::Change;
use crate::tasks::board::{Board, Entry};
use crate::tasks::tracker::Note;

pub const READY: &str = "This is ready for your approval.";

/// `summary` is what the agent said of its work.
pub fn submit(spec: &Loop, item: &mut ActiveItem, verdict: Verdict, summary: &str) -> Next {
    let turn = review::submit(spec, item.policy.placement, verdict, item.progress.head.is_some());
    hand_to(turn, item, summary, READY)
}

/// If it is a person's turn, their question is `summary`, the way to see the work, and `closing`.
pub fn hand_to(turn: Turn, item: &mut ActiveItem, summary: &str, closing: &str) -> Next {
    let progress = &mut item.progress;
    progress.phase = match turn {
        Turn::Reviewer(unread) => Phase::WithReviewer(unread),
        Turn::Nobody(approved) => after_review(item.policy, approved),
        Turn::Person(in_review) if std::mem::take(&mut item.has_approval) => {
            after_review(item.policy, in_review.approve())
        }
        Turn::Person(in_review) => {
            let work = progress.head.as_deref().map(question::to_see_the_work);
            let text = text::join([summary.trim(), work.as_deref().unwrap_or_default(), closing], "\n\n");
            Phase::Asking {
                question: QuestionKind::Approval.ask(&text),
                then: Phase::InReview(in_review).into(),
            }
        }
    };
    if progress.verdict().is_some() { Next::Conclude } else { Next::Continue }
}

fn after_review(policy: Policy, approved: Approved) -> Phase {
    if policy.has_steps && approved.verdict().state() == State::Done {
        return Phase::Finishing(approved);
    }
    Phase::landing(approved)
}

/// What a person's answer to an approval comes to, besides the item's new phase.
pub struct Decision {
    /// These take the answer out of the tracker, so that it cannot approve later work.
    pub changes: Vec<Change>,
    pub way_back: Option<WayBack>,
}

pub struct WayBack {
    /// The key of the loop that the work goes back to.
    pub to: String,
    /// What the item rests on, from that loop on, each with the person's note if it is in that loop.
    pub reopened: Vec<(Key, Option<String>)>,
}

/// `None` unless the item has an approval with an answer.
pub fn take_answer(board: &Board, entry: Entry<'_>, item: &mut ActiveItem) -> Option<Decision> {
    if !entry.spec().approval && !matches!(item.progress.phase, Phase::InReview(_)) {
        return None;
    }
    let (stored, answer) = answered(entry)?;
    let (key, asked, progress) = (entry.key(), Question::from(stored), &mut item.progress);
    let mut decision = Decision {
        changes: vec![Change::Forget { key: key.clone(), texts: vec![stored.into()] }],
        way_back: None,
    };
    match Choice::read(answer) {
        Some(Choice::Continue) => match std::mem::take(&mut progress.phase) {
            Phase::InReview(in_review) => progress.phase = after_review(item.policy, in_review.approve()),
            // Without its claim, only work that is all in the flow's folder is known to be there.
            _ => item.has_approval = item.policy.keeps_transcript,
        },
        Some(Choice::Refine("")) if !item.policy.converses => {
            progress.phase.ask(asked.again("say what to change, after `refine`."));
        }
        Some(Choice::Refine(text)) => {
            let text = if text.is_empty() { "I would like to go over this again." } else { text };
            decision.changes.push(Change::Answer { key, text: text.into() });
            progress.phase = Phase::Working;
            progress.forget_failures();
        }
        Some(Choice::Back(words)) => match way_back(board, entry, words) {
            Ok(way) => decision.way_back = Some(way),
            Err(complaint) => progress.phase.ask(asked.again(&complaint)),
        },
        Some(Choice::Pause) => progress.phase.ask(asked),
        None => progress.phase.ask(asked.again(&format!("\"{answer:.80}\" is not one of the choices."))),
    }
    Some(decision)
}

fn answered(entry: Entry<'_>) -> Option<(&str, &str)> {
    entry.item().notes.iter().rev().find_map(|note| match note {
        Note::Question { text, answer } if Question::from(text.as_str()).kind == QuestionKind::Approval => {
            Some((text.as_str(), answer.as_deref()?))
        }
        _ => None,
    })
}

/// The finished items of earlier loops that led to this one. `back` leads to their loops.
pub fn rests_on(from: Entry<'_>) -> Vec<Entry<'_>> {
    let (mut seen, mut frontier, mut earlier) = (HashSet::new(), vec![from], Vec::new());
    while let Some(entry) = frontier.pop() {
        for need in entry.needs().chain(entry.source()).filter(|need| seen.insert(need.key())) {
            frontier.push(need);
            earlier.extend(
                (need.loop_index() < from.loop_index() && need.state() == State::Done).then_some(need),
            );
        }
    }
    earlier
}

/// With no loop named, the way leads to the nearest one that the item rests on.
fn way_back(board: &Board, from: Entry<'_>, words: &str) -> Result<WayBack, String> {
    let mut reopened = rests_on(from);
    let mut choices: Vec<usize> = reopened.iter().map(Entry::loop_index).collect();
    choices.sort_unstable();
    choices.dedup();
    let nearest = *choices.last().ok_or("nothing comes before this item; `refine` works on it again.")?;
    let (word, note) = question::first_word(words);
    let named = if word.is_empty() { Some(nearest) } else { board.flow().find_loop(word).ok() };
    let to = named.filter(|index| choices.contains(index)).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&index| board.flow().loops[index].short_key()).collect();
        format!("`back` takes one of {}, and then a note if you like.", names.join(", "))
    })?;
    reopened.retain(|entry| entry.loop_index() >= to);
    let with_note = |entry: &Entry<'_>| {
        (entry.key(), (!note.is_empty() && entry.loop_index() == to).then(|| note.to_owned()))
    };
    Ok(WayBack { to: board.flow().loops[to].key.clone(), reopened: reopened.iter().map(with_note).collect() })
}
