//! One item of a report: what the journal says the run did, beside what the tracker says now.

use serde::Serialize;

use super::Commands;
use crate::model::event::RunEnding;
use crate::model::evidence::Evidence;
use crate::model::evidence_text::Concern;
use crate::model::item::{Key, State};
use crate::model::launch::LaunchRecord;
use crate::model::text;
use crate::tasks::board::{Board, Entry};
use crate::ui::view::{GateRun, History, RunView, Spend};

#[derive(Debug, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub item: Key,
    /// What to call it in a command.
    #[serde(skip)]
    pub name: String,
    pub title: String,
    /// As the run left it.
    pub state: State,
    /// Set if the tracker has said otherwise since.
    pub state_now: Option<State>,
    pub reason: String,
    pub commits: Vec<String>,
    pub branch: Option<String>,
    /// The address of the item's own pull request.
    pub pull_request: Option<String>,
    pub decisions: Vec<String>,
    pub sent_back: Vec<String>,
    pub added: Vec<Key>,
    pub spend: Spend,
    pub launches: Vec<LaunchRecord>,
    pub gates: Vec<GateRun>,
    pub evidence: Option<Box<Evidence>>,
    /// Why it deserves a look, if it is finished.
    pub concerns: Vec<Concern>,
    pub next: Option<String>,
}

/// What needs a person or is blocked in the run's loops, though the run never touched it.
pub fn stuck_untouched(view: &RunView, board: &Board) -> Vec<History> {
    let history = |item, title: &str, state, reason| History {
        title: title.into(),
        state: Some(state),
        reason,
        ..History::new(item)
    };
    let mut stuck = Vec::new();
    for (index, each) in board.loops().iter().enumerate().filter(|(_, each)| view.loops.contains(&each.key)) {
        let is_stuck = |entry: &Entry<'_>| match entry.state() {
            State::Blocked => entry.is_work(),
            state => matches!(state, State::Failed | State::Waiting),
        };
        let entries = board.entries_of(index).filter(Entry::is_in_scope).filter(is_stuck);
        stuck.extend(
            entries.map(|it| history(it.key(), it.title(), it.state(), it.why().unwrap_or_default())),
        );
        stuck.extend(
            each.question.clone().map(|text| history(Key::whole_loop(&each.key), "", State::Waiting, text)),
        );
    }
    stuck.retain(|history| view.history(&history.item).is_none());
    stuck
}

impl Row {
    pub fn new(view: &RunView, history: &History, board: Option<&Board>, commands: &Commands) -> Self {
        let History {
            item,
            title,
            reason,
            branch,
            commits,
            decisions,
            sent_back,
            added,
            spend,
            evidence,
            ..
        } = history.clone();
        let launches: Vec<LaunchRecord> = view.launches_of(history).cloned().collect();
        let complete = view.finish.as_ref().is_some_and(|finish| finish.ending == RunEnding::Complete);
        let entry = board.and_then(|board| board.entry(&item));
        let now = entry.map(|entry| entry.state()).or_else(|| loop_state(board?, &item));
        let state = history.state.unwrap_or(match now {
            _ if !view.is_over() => State::InProgress,
            // Another run took it over, and finished it.
            Some(state) if complete && state.is_closed() => state,
            None if complete && item.is_whole_loop() => State::Done,
            _ => State::Pending,
        });
        let reason = match (state, launches.last()) {
            (State::Blocked, _) if now == Some(state) => entry.and_then(|it| it.why()).unwrap_or(reason),
            (State::Pending, Some(last)) if reason.is_empty() => last.reason.clone(),
            _ => reason,
        };
        let name = board.map_or_else(|| item.to_string(), |board| board.short_name(&item));
        // A line that only a hand edit can mend, such as an unknown dependency, has no question.
        let asks = entry.is_none_or(|entry| entry.question().is_some());
        let next = match (state, if board.is_some() { now } else { Some(state) }) {
            (_, Some(State::Waiting)) if asks => Some(commands.answer(&name)),
            (_, Some(State::Failed)) | (State::Skipped, Some(State::Skipped)) => {
                Some(commands.on("retry", &name))
            }
            _ => None,
        };
        let waits_in = entry.and_then(|entry| entry.pull_request());
        let place = if asks || state != State::Waiting || waits_in.is_some() { None } else { entry };
        let place = place.map(|entry| format!("edit {}:{}", commands.path(entry.path()), entry.line()));
        let concerns = match &evidence {
            Some(evidence) if state.is_closed() => evidence.concerns(),
            _ => Vec::new(),
        };
        Self {
            evidence,
            concerns,
            pull_request: waits_in.map(String::from).or_else(|| history.pull_request.clone()),
            title: if title.is_empty() { entry.map_or("", |entry| entry.title()).into() } else { title },
            state_now: now
                .filter(|&now| now != state && (state != State::InProgress || now != State::Pending)),
            reason: text::join([reason, place.unwrap_or_default()], "; "),
            gates: view.gates_of(history).cloned().collect(),
            item,
            name,
            state,
            commits,
            branch,
            decisions,
            sent_back,
            added,
            spend,
            launches,
            next,
        }
    }

    pub(super) fn concerns_text(&self) -> String {
        text::join(self.concerns.iter().map(|concern| concern.words()), ", ")
    }

    pub(super) fn evidence_lines(&self, most_names: usize) -> Vec<String> {
        self.evidence.as_ref().map(|evidence| evidence.lines(most_names)).unwrap_or_default()
    }

    /// Of the tests and the gate's set-up that it changed or removed.
    pub(super) fn tests_diff(&self) -> &str {
        self.evidence.as_ref().map_or("", |evidence| &evidence.diff)
    }

    pub fn current_state(&self) -> State {
        self.state_now.unwrap_or(self.state)
    }
}

/// The state of a loop that was launched without an item.
fn loop_state(board: &Board, item: &Key) -> Option<State> {
    let whole = board.loops().iter().find(|each| item.is_whole_loop() && each.key == item.loop_key)?;
    Some(match whole.question {
        Some(_) => State::Waiting,
        None if whole.wants_turn => State::Pending,
        None => State::Done,
    })
}
