//! Finished work waits for a person, who continues, refines, goes back or pauses.

use std::collections::HashSet;

use super::judge::Next;
use super::{Action, Scheduler, Then};
use crate::model::event::{EventKind, Level};
use crate::model::flow::Loop;
use crate::model::item::{Key, State};
use crate::model::job::{Progress, SignOff, Verdict};
use crate::model::question::{self, Choice};
use crate::tasks::board::changes::Change;
use crate::tasks::board::{Board, Entry};
use crate::tasks::tracker::Note;

/// Holds back work that has just passed, if a person or the loop's last steps have yet to see it.
pub fn hold_back(spec: &Loop, progress: &mut Progress, summary: &str, next: Next) -> Next {
    progress.sign_off = SignOff::NotYet;
    if !matches!(progress.verdict, Some(Verdict::Done { .. })) {
        return next;
    }
    if spec.approval {
        let work = progress.head.as_ref().map(|head| format!("To see the work: git show {head:.12}"));
        let parts = [summary.trim(), work.as_deref().unwrap_or_default(), "This is ready for your approval."];
        let text = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
        progress.verdict = Some(Verdict::Waiting { question: question::QuestionKind::Approval.ask(&text) });
        progress.sign_off = SignOff::Asked;
    } else if spec.guide.is_some() {
        (progress.verdict, progress.sign_off) = (None, SignOff::Given);
        return Next::Continue;
    }
    next
}

impl Scheduler {
    /// Acts on an answer to the item's approval, if it has one. The answer then leaves the tracker,
    /// so that it cannot approve later work.
    pub(super) fn take_approval(&mut self, key: &Key) -> bool {
        let board = self.board.clone();
        let Some(entry) = board.entry(key).filter(|entry| entry.spec().approval) else { return false };
        let (Some((asked, answer)), Some(active)) = (answered(entry), self.active.get_mut(key)) else {
            return false;
        };
        let mut changes = vec![Change::Forget { key: key.clone(), texts: vec![asked.into()] }];
        let (guide, progress) = (entry.spec().guide.as_ref(), &mut active.progress);
        let ask_again = |complaint: &str| Verdict::Waiting { question: question::again(asked, complaint) };
        let verdict = match Choice::read(answer) {
            // Without its claim, only work that is all in the flow's folder is known to be there.
            Some(Choice::Continue)
                if progress.sign_off != SignOff::Asked
                    && !guide.is_some_and(|guide| guide.keeps_transcript()) =>
            {
                None
            }
            Some(Choice::Continue) if guide.is_some() => {
                progress.sign_off = SignOff::Given;
                None
            }
            Some(Choice::Continue) => Some(Verdict::Done { items: progress.items.clone() }),
            Some(Choice::Refine("")) if !guide.is_some_and(|guide| guide.conversation) => {
                Some(ask_again("say what to change, after `refine`."))
            }
            Some(Choice::Refine(text)) => {
                let text = if text.is_empty() { "I would like to go over this again." } else { text };
                changes.push(Change::Answer { key: key.clone(), text: text.into() });
                (progress.sign_off, progress.failures) = (SignOff::NotYet, 0);
                progress.feedback.clear();
                None
            }
            Some(Choice::Back(words)) => match way_back(&board, entry, words) {
                Ok(way) => {
                    *progress = Progress::default();
                    self.go_back(entry, way, changes);
                    return true;
                }
                Err(complaint) => Some(ask_again(&complaint)),
            },
            Some(Choice::Pause) => Some(Verdict::Waiting { question: asked.into() }),
            None => Some(ask_again(&format!("\"{answer:.80}\" is not one of the choices."))),
        };
        progress.verdict = verdict;
        let (concludes, progress) = (progress.verdict.is_some(), Box::new(progress.clone()));
        self.actions.push(Action::Save { key: key.clone(), progress });
        if concludes {
            self.actions.push(Action::Write { key: key.clone(), changes, ack: false });
            self.conclude(key, false);
        } else {
            self.show(key, changes, true);
        }
        true
    }

    fn go_back(&mut self, from: Entry<'_>, way: WayBack<'_>, mut changes: Vec<Change>) {
        let to = &self.flow.loops[way.to].key;
        let text = format!("{} goes back to {to}, and what came after that is stale", from.id());
        let (key, later) = (from.key(), way.reopened.iter().filter(|entry| entry.loop_index() != way.to));
        let stale = later.map(Entry::key).chain([key.clone()]).collect();
        for entry in &way.reopened {
            let hint = Some(way.note).filter(|note| !note.is_empty() && entry.loop_index() == way.to);
            changes.push(Change::Reopen { key: entry.key(), hint: hint.map(String::from) });
            self.finished.remove(&entry.key());
        }
        self.emit(EventKind::Notice { level: Level::Info, text });
        self.actions.push(Action::GoBack { reopened: way.reopened.iter().map(Entry::key).collect(), stale });
        self.close(&key, changes, Then::Ready);
    }
}

fn answered(entry: Entry<'_>) -> Option<(&str, &str)> {
    entry.item().notes.iter().rev().find_map(|note| match note {
        Note::Question { text, answer }
            if question::QuestionKind::of(text) == question::QuestionKind::Approval =>
        {
            Some((text.as_str(), answer.as_deref()?))
        }
        _ => None,
    })
}

struct WayBack<'a> {
    to: usize,
    /// What the item rests on, from that loop on.
    reopened: Vec<Entry<'a>>,
    note: &'a str,
}

/// With no loop named, the way leads to the nearest one that the item rests on.
fn way_back<'a>(board: &'a Board, from: Entry<'a>, words: &'a str) -> Result<WayBack<'a>, String> {
    let (mut seen, mut frontier, mut reopened) = (HashSet::new(), vec![from], Vec::new());
    while let Some(entry) = frontier.pop() {
        for need in entry.needs().chain(entry.source()).filter(|need| seen.insert(need.key())) {
            frontier.push(need);
            reopened.extend(
                (need.loop_index() < from.loop_index() && need.state() == State::Done).then_some(need),
            );
        }
    }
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
    Ok(WayBack { to, reopened, note })
}
