//! Turns what reaches the run, from its own tasks or from other processes, into the scheduler's inputs.

use chrono::Utc;

use super::briefing;
use super::dispatcher::Dispatcher;
use super::message::Message;
use crate::model::event::{EventKind, Level};
use crate::model::flow::Placement;
use crate::model::item::Key;
use crate::run::control::MAX_AGENTS;
use crate::run::schedule::Input;
use crate::tasks::store::runs::RunRequest;

impl Dispatcher {
    pub(super) fn receive(&mut self, message: Message) {
        match message {
            // This is about an earlier claim on the item. Giving up the new one would refuse that one's
            // writes in turn, and so on without end.
            Message::Input(Input::Lost(key))
                if self.held.get(&key).is_some_and(|held| held.claim.is_ours()) => {}
            Message::Input(input) => self.inputs.push_back(input),
            Message::Knock => self.read_asks(),
            // The last agents stay when all workers have gone, so that the next to come finds a job.
            Message::Workers(agents) => {
                if agents > 0 && self.pool.as_ref().is_some_and(|pool| pool.follows_workers) {
                    self.set_agents(agents.min(MAX_AGENTS));
                }
            }
            Message::Launched { key, launch, agent, millis, outcome, workspace } => {
                // The run may end before it hears the knock for what this agent posted last.
                self.read_asks();
                for text in &outcome.decisions {
                    self.events.tell(EventKind::Decision {
                        item: key.clone(),
                        agent: agent.clone(),
                        text: text.clone(),
                    });
                }
                let ((ending, reason), usage) = (outcome.conclusion.told(), outcome.usage);
                self.tell(EventKind::LaunchFinished { launch, outcome: ending, reason, usage, millis });
                let kept = briefing::keep_reply(&self.project, self.scheduler.board(), &key, &outcome);
                if let Err(problem) = self.hourly.add_tokens(usage.tokens(), Utc::now()).and(kept) {
                    self.inputs.push_back(Input::Broken(problem));
                }
                self.workspaces.extend(workspace.map(|kept| ((agent, kept.is_checkout()), kept)));
                // A run that was frozen learns here, before it acts on the result, that it was replaced.
                if self.held.get(&key).is_some_and(|held| !held.claim.is_ours()) {
                    self.inputs.push_back(Input::Lost(key.clone()));
                }
                if self.needs_fresh_trackers(&key) {
                    self.writer.send_after_reading(Input::Finished { key, outcome });
                } else {
                    self.inputs.push_back(Input::Finished { key, outcome });
                }
            }
        }
    }

    /// What may land, or what its agent may have ticked, is judged by the trackers as they are now.
    /// So is any result while its tracker is in doubt, as another launch may follow from it.
    fn needs_fresh_trackers(&self, key: &Key) -> bool {
        let policy = self.project.flow.position(&key.loop_key).map(|index| self.policies[index]);
        policy.is_some_and(|policy| policy.placement == Placement::Worktree || policy.distrusts_ticks)
            || self.tracker_has_shrunk(key)
    }

    pub(super) fn beat(&mut self) {
        let lost = self.held.iter().filter(|(_, held)| !held.claim.beat());
        self.inputs.extend(lost.map(|(key, _)| Input::Lost(key.clone())));
        // A folder that was made again may no longer be watched.
        self.read_asks();
    }

    pub(super) fn read_asks(&mut self) {
        if let Some(text) = self.settings_file.look() {
            self.events.tell(EventKind::Notice { level: Level::Warning, text });
        }
        self.presence.renew(&self.project);
        for ask in self.presence.new_asks() {
            match ask {
                RunRequest::Stop { now } => self.inputs.push_back(Input::Stop { now }),
                RunRequest::ResetBreaker => self.inputs.push_back(Input::ResetBreaker),
                RunRequest::Decision { item, agent, text } => {
                    self.events.tell(EventKind::Decision { item, agent, text })
                }
                RunRequest::Agents { count } => {
                    self.pool.iter_mut().for_each(|pool| pool.follows_workers = false);
                    self.set_agents(count);
                }
            }
        }
    }

    fn set_agents(&mut self, count: usize) {
        match self.agent_names.names(count) {
            Ok(names) => {
                self.events.tell(EventKind::AgentsChanged { agents: count });
                self.inputs.push_back(Input::Agents(names));
            }
            Err(problem) => {
                self.events.tell(EventKind::Notice { level: Level::Error, text: problem.to_string() })
            }
        }
    }
}
