//! The run's part in loops with a guide: their errands, and their records when it ends.

use super::{Dispatcher, Message, jobs};
use crate::attempt::guided::{self, Host, Means};
use crate::model::event::{EventKind, Level, RunEnding};
use crate::model::job::{Conclusion, Outcome};
use crate::run::schedule::{Input, Launch};

impl Dispatcher {
    pub(super) fn errand(&mut self, launch: Launch, attended: bool) {
        let Launch { key, loop_index, progress, .. } = launch;
        let (project, board, post) =
            (self.project.clone(), self.scheduler.board().clone(), self.post.clone());
        let title = board.entry(&key).map(|entry| entry.title()).unwrap_or_default();
        let means = Means {
            env: jobs::item_env(&project, &project.flow.loops[loop_index], &key, title, &progress),
            emit: self.events.emitter(),
            cancel: self.held.get(&key).map_or(&self.cancel, |held| &held.cancel).clone(),
            attended,
        };
        let (item, before) = (key.clone(), progress.clone());
        let errand = async move {
            let host = board.entry(&item).map_or(Ok(None), |entry| Host::new(&project, entry, means));
            match host.map_err(|problem| Conclusion::Fatal(problem.to_string()))? {
                Some(host) => Ok(host.errand(progress).await),
                None => Err(Conclusion::Cancelled),
            }
        };
        tokio::spawn(async move {
            // A fault in one errand must end that errand, not leave the run waiting for it.
            let done = tokio::spawn(errand).await;
            let done = done.unwrap_or_else(|error| Err(Conclusion::Fatal(format!("ralph failed: {error}"))));
            let (outcome, heard) =
                done.unwrap_or_else(|conclusion| (Outcome::new(conclusion, before), Vec::new()));
            let _ = post.send(Message::Input(Input::ErrandDone { key, outcome: Box::new(outcome), heard }));
        });
    }

    pub(super) fn close_records(&self, ending: RunEnding) {
        let open = self.scope.iter().filter(|&&index| !self.scheduler.board().loops()[index].complete);
        for spec in open.map(|&index| &self.project.flow.loops[index]) {
            let told = guided::close_at_end(&self.project, spec, ending)
                .unwrap_or_else(|problem| Some(problem.to_string()));
            told.into_iter()
                .for_each(|text| self.events.tell(EventKind::Notice { level: Level::Warning, text }));
        }
    }
}
