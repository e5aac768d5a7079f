//! What verify and review have seen of each piece of work, and what may therefore land or be ticked.

use super::world::World;
use crate::model::flow::{Loop, Placement};
use crate::model::item::Key;
use crate::model::job::{Conclusion, Progress};

/// The result of one launch. Its name travels in the item's progress, as the gate that judged it.
#[derive(Debug)]
pub struct Work {
    conclusion: Conclusion,
    stage: usize,
    pub only_tests: bool,
    is_approved: bool,
    pub is_accepted: bool,
    pub has_had_last_steps: bool,
    has_landed: bool,
}

impl Work {
    fn has_passed_review(&self, spec: &Loop) -> bool {
        self.is_approved || !spec.approval && (self.is_accepted || spec.review.is_none())
    }
}

impl World {
    pub fn add_work(&mut self, progress: &mut Progress, conclusion: &Conclusion) -> &Work {
        let name = self.works.len().to_string();
        if self.policy.placement == Placement::Worktree {
            progress.base = Some("base".into());
            progress.head = Some(name.clone());
        }
        progress.gate = Some(name);
        let work = Work {
            conclusion: conclusion.clone(),
            stage: progress.stage,
            only_tests: self.random.bool(),
            is_approved: false,
            is_accepted: false,
            has_had_last_steps: false,
            has_landed: false,
        };
        self.works.push_mut(work)
    }

    pub fn work(&mut self, progress: &Progress) -> Option<&mut Work> {
        self.works.get_mut(progress.gate.as_ref()?.parse::<usize>().ok()?)
    }

    /// A person says `continue` to whatever the item's claim holds now.
    pub fn approve(&mut self, key: &Key) {
        let progress = self.claims.get(key).map(|claim| claim.progress.clone()).unwrap_or_default();
        self.work(&progress).into_iter().for_each(|work| work.is_approved = true);
    }

    pub fn assert_may_land(&mut self, run: usize, key: &Key, progress: &Progress) {
        assert_eq!(progress.head, progress.gate, "{key} lands a commit that verify has not seen");
        let text = self.runs[run].scheduler.board().entry(key).map(|entry| entry.text_digest());
        assert!(text.is_none() || text == progress.text, "{key} lands work for another text");
        let flow = self.files.flow.clone();
        let (spec, work) = (&flow.loops[0], self.work(progress).unwrap());
        let is_verified = match work.conclusion {
            Conclusion::Passed => work.stage + 1 == spec.stages.len(),
            Conclusion::Again => !spec.stages[work.stage].expect_fail,
            Conclusion::Skipped(_) => work.only_tests,
            _ => false,
        };
        assert!(is_verified, "{key} lands around verify: {work:?}");
        assert!(work.has_passed_review(spec), "{key} lands around review: {work:?}");
    }

    pub fn note_landed(&mut self, key: &Key, progress: &Progress) {
        let work = self.work(progress).unwrap();
        assert!(!std::mem::replace(&mut work.has_landed, true), "the same work on {key} lands twice");
        match work.conclusion {
            Conclusion::Again => self.count("findings landed"),
            Conclusion::Skipped(_) => self.count("skipped tests landed"),
            _ => {
                self.count("landed");
                let is_first = self.landed.insert(key.clone(), None).is_none();
                assert!(is_first || self.reworded.contains(key), "{key} lands twice");
            }
        }
    }

    pub fn assert_may_tick(&mut self, key: &Key, progress: &Progress) {
        // Once a tick is recorded, its claim keeps the verdict alone, to tick again after an old buffer.
        if progress.gate.is_none() && self.finished.contains(key) {
            return;
        }
        let (flow, policy) = (self.files.flow.clone(), self.policy);
        let spec = &flow.loops[0];
        let work = self.work(progress).unwrap_or_else(|| panic!("{key} is ticked with no work"));
        let has_passed = work.conclusion == Conclusion::Passed && work.stage + 1 == spec.stages.len();
        assert!(has_passed, "{key} is ticked around verify: {work:?}");
        assert!(work.has_passed_review(spec), "{key} is ticked around review: {work:?}");
        assert!(work.has_had_last_steps || !policy.has_steps, "{key} is ticked before its last steps");
        assert!(work.has_landed || policy.placement != Placement::Worktree, "{key} is ticked but not landed");
        self.finished.insert(key.clone());
    }
}
