//! Pull requests: what people do to them, and what a poll or a landing finds there.

use std::time::Duration;

use super::world::World;
use crate::model::diagnostic::Diagnostic;
use crate::model::forge::{Ci, Comment, CommentKind, ForgeError, Pull, PullState, PullStatus};
use crate::model::item::{Key, State};
use crate::model::job::Progress;
use crate::model::phase::Phase;
use crate::run::schedule::{Input, Landed, Proposed, SentBack, has_news};

pub const POLL: Duration = Duration::from_secs(10);

pub struct PullRequest {
    key: Key,
    state: PullState,
    /// The name of the work that was pushed last.
    work: String,
    comments: Vec<Comment>,
    /// The comments that ralph has replied to.
    answered: Vec<String>,
    conflicts: bool,
    is_known_merged: bool,
}

fn down() -> ForgeError {
    ForgeError { problem: Diagnostic::error("the forge is down"), retry_after: Some(POLL * 2) }
}

fn url(number: usize) -> String {
    format!("https://forge/pulls/{number}")
}

impl World {
    fn number_of(&self, progress: &Progress) -> Option<usize> {
        Some(progress.proposal.as_ref()?.number()? as usize)
    }

    fn status(&self, number: usize) -> PullStatus {
        let PullRequest { state, work, comments, conflicts, .. } = &self.pulls[number];
        PullStatus {
            pull: Pull {
                number: number as u64,
                url: url(number),
                state: state.clone(),
                head_commit: work.clone(),
            },
            ci: Ci::None,
            conflicts: *conflicts,
            news: comments.len().to_string(),
        }
    }

    pub fn poll(&mut self, run: usize, mut keys: Vec<Key>) -> Input {
        if self.strikes("poll failed", 10) {
            return Input::PullsChecked(Err(down()));
        }
        keys.retain(|key| {
            let claim = self.claims.get(key).filter(|claim| claim.finished_by.is_none());
            let progress = claim.map(|claim| claim.progress.clone()).unwrap_or_default();
            let status = self.number_of(&progress).map(|number| self.status(number));
            has_news(self.runs[run].scheduler.board().entry(key).unwrap(), &progress, status.as_ref())
        });
        Input::PullsChecked(Ok(keys))
    }

    /// `None` if the run crashed on the way.
    pub fn propose(&mut self, run: usize, key: &Key, progress: &mut Progress) -> Option<Proposed> {
        if self.strikes("forge down", 10) {
            return Some(Proposed::Delayed(down()));
        }
        let number = self.number_of(progress);
        match number.map(|number| (number, self.pulls[number].state.clone())) {
            Some((number, PullState::Merged(commit))) => {
                progress.gate = Some(self.pulls[number].work.clone());
                if !std::mem::replace(&mut self.pulls[number].is_known_merged, true) {
                    self.note_landed(key, progress);
                }
                if progress.head.is_some() {
                    self.count("merged under an agent");
                }
                return Some(Proposed::Merged(commit));
            }
            Some((_, PullState::Closed)) => return Some(Proposed::Closed),
            Some((number, PullState::Open)) if progress.head.is_none() => {
                return Some(self.look(number, progress));
            }
            _ => {}
        }
        if self.strikes("sent back", 10) {
            return Some(conflict());
        }
        self.push(key, number, progress);
        self.claims.get_mut(key)?.progress = progress.clone();
        if self.strikes("crash after a push", 10) {
            self.runs.remove(run);
            return None;
        }
        Some(Proposed::Waits)
    }

    fn push(&mut self, key: &Key, number: Option<usize>, progress: &mut Progress) {
        let work = progress.head.clone().unwrap();
        if number.is_none() {
            let is_second = self.pulls.iter().any(|pull| pull.key == *key && pull.state == PullState::Open);
            assert!(!is_second || self.is_disturbed(key), "{key} gets a second pull request");
            self.count("pull request opened");
            self.pulls.push(PullRequest {
                key: key.clone(),
                state: PullState::Open,
                work: String::new(),
                comments: Vec::new(),
                answered: Vec::new(),
                conflicts: false,
                is_known_merged: false,
            });
            progress.forget_failures();
        } else {
            self.count("pull request updated");
        }
        let number = number.unwrap_or(self.pulls.len() - 1);
        progress.note_push(work.clone());
        let (pull, proposal) = (&mut self.pulls[number], progress.proposal.as_mut().unwrap());
        for remark in &proposal.remarks {
            assert!(!pull.answered.contains(&remark.id), "a comment on {key} is acted on twice");
            pull.answered.push(remark.id.clone());
        }
        pull.work = work;
        pull.conflicts = false;
        proposal.url = Some(url(number));
        proposal.note_replied();
    }

    fn look(&mut self, number: usize, progress: &mut Progress) -> Proposed {
        let (pull, proposal) = (&self.pulls[number], progress.proposal.as_mut().unwrap());
        proposal.remarks = proposal.unheard(&pull.work, &[], &pull.comments);
        if proposal.remarks.is_empty() && !pull.conflicts {
            proposal.note_look(&self.status(number));
            return Proposed::Waits;
        }
        progress.base = Some("base".into());
        progress.head = Some(pull.work.clone());
        if proposal.remarks.is_empty() {
            self.count("came to conflict");
            return conflict();
        }
        self.count("returned with a comment");
        progress.phase = Phase::Working;
        Proposed::Returned { reason: "a comment".into(), detail: String::new() }
    }

    pub fn act_on_the_forge(&mut self) {
        let open = (0..self.pulls.len()).filter(|&number| self.pulls[number].state == PullState::Open);
        let Some(number) = self.random.choice(open.collect::<Vec<_>>()) else { return };
        let pull = &mut self.pulls[number];
        match self.random.usize(..12) {
            0 => pull.state = PullState::Closed,
            1 => pull.conflicts = true,
            2..5 => pull.state = PullState::Merged(format!("merge-{number}")),
            kind => pull.comments.push(Comment {
                id: format!("{number}-{}", pull.comments.len()),
                kind: CommentKind::Conversation,
                author: "somebody".into(),
                may_write: kind > 5,
                key: None,
                text: "Change it.".into(),
                created: self.now,
            }),
        }
        self.story.push(format!("on the forge: {} {:?}", self.pulls[number].key, self.status(number)));
    }

    /// Once a calm run has ended, no request is left unanswered in a pull request that an item waits in.
    pub fn assert_all_heard(&self) {
        for entry in self.files.board().entries() {
            let Some(number) = (0..self.pulls.len()).find(|&it| entry.pull_request() == Some(&url(it)))
            else {
                continue;
            };
            let (pull, key) = (&self.pulls[number], entry.key());
            let is_heard = |comment: &Comment| !comment.may_write || pull.answered.contains(&comment.id);
            assert!(pull.state == PullState::Open && !pull.conflicts, "{key} waits in vain");
            assert!(pull.comments.iter().all(is_heard), "a comment on {key} is never acted on");
        }
    }

    /// Those of failed items too. False if none is open.
    pub fn merge_all(&mut self) -> bool {
        let open = self.pulls.iter_mut().enumerate().filter(|(_, pull)| pull.state == PullState::Open);
        open.map(|(number, pull)| pull.state = PullState::Merged(format!("merge-{number}"))).count() > 0
    }

    pub fn audit_pulls(&self) {
        let board = self.files.board();
        assert!(
            board.entries().all(|entry| entry.pull_request().is_none()),
            "an item still waits for a merge"
        );
        for pull in self.pulls.iter().filter(|pull| !self.is_disturbed(&pull.key)) {
            let (key, state) = (&pull.key, board.entry(&pull.key).map(|entry| entry.state()));
            match pull.state {
                // No item waits for a merge now, so one that waits depends on an item that is gone.
                _ if matches!(state, None | Some(State::Blocked | State::Waiting)) => {}
                PullState::Closed => assert_eq!(state, Some(State::Failed), "{key} was closed unmerged"),
                _ => assert!(pull.is_known_merged, "the merge of {key} goes unnoticed"),
            }
        }
    }

    fn is_disturbed(&self, key: &Key) -> bool {
        self.touched.contains(key) || self.reworded.contains(key)
    }
}

fn conflict() -> Proposed {
    Proposed::Landed(Landed::SentBack(SentBack {
        base: "tip".into(),
        head: "merged".into(),
        conflicts: Vec::new(),
        reason: "a conflict".into(),
        detail: String::new(),
    }))
}
