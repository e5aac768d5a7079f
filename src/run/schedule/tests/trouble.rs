//! What people and machines do to a run.

use chrono::TimeDelta;

use super::world::World;
use crate::model::item::{Key, State};
use crate::model::question::{Question, QuestionKind};
use crate::run::schedule::Input;
use crate::tasks::board::changes::Change;
use crate::tasks::tracker::Note;

impl World {
    pub fn make_trouble(&mut self, run: usize) {
        match self.random.usize(..24) {
            0..3 => {
                self.count("crash");
                self.runs.remove(run);
            }
            3..5 => {
                self.count("freeze");
                self.runs[run].is_frozen = true;
            }
            5..8 => {
                let jump = TimeDelta::minutes(self.random.i64(-600..600));
                self.count(if jump < TimeDelta::zero() { "clock set back" } else { "clock set forward" });
                self.now += jump;
            }
            8 => {
                self.count("stop");
                let now = self.random.bool();
                self.feed(run, Input::Stop { now });
            }
            9 => {
                self.count("agents changed");
                self.set_agents(run);
            }
            _ => self.edit_by_hand(),
        }
    }

    fn edit_by_hand(&mut self) {
        let (before, text) = (self.files.board(), self.files.trackers[0].clone());
        let entry = self.random.choice(before.entries().collect::<Vec<_>>()).unwrap();
        let key = entry.key();
        let start = text.find(&format!("] {}: ", key.id())).map(|at| at - "- [ ".len());
        let own = start.map_or("", |at| {
            let rest = &text[at..];
            rest.find("\n- [").map_or(rest, |end| &rest[..=end])
        });
        let title = format!("{}: {}", key.id(), entry.title());
        let (what, edited) = match self.random.usize(..15) {
            0 => {
                self.serial += 1;
                ("added", format!("{text}- [ ] B-{}: more\n", self.serial))
            }
            1 => ("ticked", text.replace(&format!("[ ] {title}"), &format!("[x] {title}"))),
            2 => ("struck", text.replace(&format!("[ ] {title}"), &format!("[ ] ~~{title}~~"))),
            3 if self.listed.len() > 4 => ("deleted", text.replacen(own, "", 1)),
            4 => ("moved", format!("{own}{}", text.replacen(own, "", 1))),
            5 => return self.retry(key),
            6..9 => match self.buffer.take() {
                Some(old) => ("old buffer saved", old),
                None => return self.buffer = Some(text),
            },
            9 if !own.is_empty() => {
                self.serial += 1;
                (
                    "reworded",
                    text.replacen(own, &own.replacen('\n', &format!("\n  Not {}.\n", self.serial), 1), 1),
                )
            }
            _ => {
                self.answer();
                return;
            }
        };
        if edited == text {
            return;
        }
        self.count(what);
        self.story.push(format!("by hand:\n{edited}"));
        self.files.trackers[0] = edited;
        let after = self.files.board();
        self.listed = after.entries().map(|entry| entry.key()).collect();
        for entry in after.entries() {
            let old = before.entry(&entry.key());
            if old.is_none_or(|old| old.text_digest() != entry.text_digest()) {
                self.touched.insert(entry.key());
                self.reworded.insert(entry.key());
            }
            let continues =
                |note: &Note| matches!(note, Note::Question { answer: Some(text), .. } if text == "continue");
            if what == "old buffer saved" && entry.item().notes.iter().any(continues) {
                self.approve(&entry.key());
            }
            if old.map(|old| &old.item().mark) != Some(&entry.item().mark) {
                self.touched.insert(entry.key());
                self.reopened.extend((entry.state() != State::Done).then(|| entry.key()));
            }
        }
    }

    /// False if no item has a question.
    pub fn answer(&mut self) -> bool {
        let board = self.files.board();
        let Some(asking) = board.entries().find(|entry| entry.question().is_some()) else { return false };
        self.count("answered");
        let is_approval =
            asking.question().is_some_and(|text| Question::from(text).kind == QuestionKind::Approval);
        let text = if !is_approval || self.strikes("mistyped", 8) {
            "yes"
        } else if self.strikes("refined", 5) {
            "refine it"
        } else {
            self.count("approved");
            self.approve(&asking.key());
            "continue"
        };
        self.files.write(&[Change::Answer { key: asking.key(), text: text.into() }]);
        true
    }

    /// `ralph retry` takes the claim, which tells it from an old buffer.
    fn retry(&mut self, key: Key) {
        if self.live(self.claims.get(&key).and_then(|claim| claim.holder)).is_some() {
            return;
        }
        self.count("retried");
        self.story.push(format!("  {key}"));
        let claim = self.claims.entry(key.clone()).or_default();
        (claim.holder, claim.finished_by) = (None, None);
        claim.progress = std::mem::take(&mut claim.progress).keep_only_proposal();
        claim.epoch += 1;
        self.landed.remove(&key);
        self.touched.insert(key.clone());
        self.files.write(&[Change::Reopen { key, hint: None }]);
    }
}
