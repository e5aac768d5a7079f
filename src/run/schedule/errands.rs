//! Before each launch of a guided loop comes an errand: it takes in answers and runs steps, and
//! may find that no launch is needed. It counts against no limit and tells the breaker nothing.

use super::judge::{self, Case, Next};
use super::{Action, HandEdit, Launch, Phase, Scheduler, approval};
use crate::model::event::RunEnding;
use crate::model::item::Key;
use crate::model::job::{Conclusion, Outcome};
use crate::tasks::board::changes::Change;

impl Scheduler {
    /// False if the item's errand is done, or it needs none.
    pub(super) fn start_errand(&mut self, key: &Key, agent: &str) -> bool {
        let Some(active) = self.active.get_mut(key) else { return false };
        let loop_index = active.loop_index;
        if self.flow.loops[loop_index].guide.is_none()
            || std::mem::take(&mut active.briefed)
            || self.halt.is_some()
        {
            return false;
        }
        active.phase = Phase::Running;
        let (key, agent, progress) = (key.clone(), agent.into(), active.progress.clone());
        let launch =
            Box::new(Launch { number: 0, key, loop_index, agent, provider: 0, progress, resumed: false });
        self.actions.push(Action::Errand { launch, attended: self.is_attended(loop_index) });
        true
    }

    /// `Continued` asks for the launch, unless the errand has set a verdict.
    pub(super) fn errand_finished(&mut self, key: &Key, outcome: Outcome, heard: Vec<String>) {
        let Some(active) = self.active.get_mut(key) else { return };
        if active.edit.take() == Some(HandEdit::Dropped) {
            return self.drop_work(key);
        }
        let (spec, progress) = (&self.flow.loops[active.loop_index], &mut active.progress);
        *progress = outcome.progress;
        let fatal =
            if let Conclusion::Fatal(reason) = &outcome.conclusion { Some(reason.clone()) } else { None };
        let case = Case { spec, whole_loop: false, round: 0 };
        let next = match outcome.conclusion {
            _ if progress.verdict.is_some() => Next::Conclude,
            Conclusion::Continued => {
                active.briefed = true;
                Next::Continue
            }
            Conclusion::Passed => {
                let next = judge::after_launch(&case, progress, Conclusion::Passed);
                approval::hold_back(spec, progress, &outcome.summary, next)
            }
            other => judge::after_launch(&case, progress, other),
        };
        if let Some(reason) = fatal {
            self.halt(RunEnding::Broken, reason, true);
        }
        self.go_on(key, next, vec![Change::Forget { key: key.clone(), texts: heard }]);
    }
}
