//! What the monitor shows besides the run itself, and where the person is in it.

use std::collections::VecDeque;

use chrono::{DateTime, Utc};

use super::background::{Action, Update};
use super::items::{ItemList, ListedItem};
use crate::model::event::{Event, EventKind};
use crate::model::item::{Counts, Key, State};
use crate::model::text;
use crate::ui::view::{self, RunView, Told, Tone};

/// Lines kept of the events, and of a transcript.
const KEPT: usize = 2000;

#[derive(Default)]
pub struct Model {
    pub flow: String,
    pub items: ItemList,
    pub counts: Counts,
    /// Indices of the items that pass the filter.
    pub listed: Vec<usize>,
    /// Indices of the items that wait or have failed.
    pub needy: Vec<usize>,
    pub filter: String,
    /// The selected item's place in `listed`.
    pub cursor: usize,
    /// The first place in `listed` that is on the screen.
    pub top: usize,
    pub events: VecDeque<(DateTime<Utc>, Told)>,
    pub transcript: VecDeque<String>,
    /// What is wrong with a journal.
    pub damage: Option<String>,
    pub page: Screen,
    pub prompt: Option<InputLine>,
    /// Stands in for the key hints until the next key.
    pub message: Option<Told>,
    /// The number of agents that was asked for, until the run confirms it.
    pub agents_asked: Option<usize>,
    pub quit: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Screen {
    #[default]
    Overview,
    /// The selected item fills the screen, scrolled back this many lines from its end.
    Item(usize),
    Events(usize),
    Help,
}

/// The line at the foot of the screen, while it asks for something.
pub enum InputLine {
    /// The action's text is what has been typed so far.
    Text(String, Action),
    Confirm(String, Action),
    Filter,
}

impl Model {
    pub fn selected(&self) -> Option<&ListedItem> {
        self.listed.get(self.cursor).map(|&index| &self.items.list[index])
    }

    pub fn take(&mut self, update: Update) {
        match update {
            Update::Read(Ok(items)) => {
                let selected = self.selected().map(|item| item.key.clone());
                self.items = items;
                let list = &self.items.list;
                self.counts = list.iter().filter(|it| !it.key.is_whole_loop()).map(|it| it.state).collect();
                let all = |state| (0..list.len()).filter(move |&index| list[index].state == state);
                self.needy = all(State::Waiting).chain(all(State::Failed)).collect();
                self.relist(selected);
            }
            // An editor may be half way through saving, so the last good list stays.
            Update::Read(Err(problem)) => self.items.problem = Some(problem.to_string()),
            Update::Acted(Ok(text)) => self.say(Tone::Good, text),
            Update::Acted(Err(problem)) => {
                self.agents_asked = None;
                self.say(Tone::Bad, problem.to_string());
            }
            Update::Quit => self.quit = true,
        }
    }

    pub fn say(&mut self, tone: Tone, text: impl Into<String>) {
        self.message = Some(Told { tone, text: text.into() });
    }

    pub fn set_filter(&mut self, filter: String) {
        self.filter = filter;
        self.relist(self.selected().map(|item| item.key.clone()));
    }

    /// The selection stays on its item, so that a key never lands on one that slid under it.
    fn relist(&mut self, selected: Option<Key>) {
        let (list, wanted) = (&self.items.list, self.filter.to_lowercase());
        let words =
            |item: &ListedItem| format!("{} {} {}", item.key, item.title, item.state.name()).to_lowercase();
        self.listed =
            (0..list.len()).filter(|&at| wanted.is_empty() || words(&list[at]).contains(&wanted)).collect();
        let place = |holds: &dyn Fn(&ListedItem) -> bool| self.listed.iter().position(|&at| holds(&list[at]));
        let place = match selected {
            Some(key) => place(&|item| item.key == key),
            None => place(&|item| !item.state.is_closed()),
        };
        self.cursor = place.unwrap_or(self.cursor).min(self.listed.len().saturating_sub(1));
    }

    /// Selects the next item that needs a person, round and round.
    pub fn select_needy(&mut self) {
        let at = self.needy.iter().position(|index| self.listed.get(self.cursor) == Some(index));
        match self.needy.get(at.map_or(0, |at| (at + 1) % self.needy.len())) {
            Some(&index) => {
                self.filter.clear();
                self.relist(Some(self.items.list[index].key.clone()));
            }
            None => self.say(Tone::Plain, "nothing needs you"),
        }
    }

    pub fn hear(&mut self, view: &RunView, event: &Event) {
        let told = match &event.kind {
            EventKind::Activity { launch, .. } => view.launch(*launch).map(|launch| Told {
                tone: Tone::Routine,
                text: text::clean(&format!("{}: {}", launch.item.label(), launch.activity)),
            }),
            EventKind::RunFinished { reason, .. } => {
                let (tone, headline) = view.headline();
                Some(Told { tone, text: text::join([headline.into(), text::line(reason, 300)], ": ") })
            }
            _ => view::tell(view, event),
        };
        if matches!(event.kind, EventKind::AgentsChanged { .. } | EventKind::RunStarted { .. }) {
            self.agents_asked = None;
        }
        self.events.extend(told.map(|told| (event.at, told)));
        self.events.drain(..self.events.len().saturating_sub(KEPT));
    }

    pub fn extend_transcript(&mut self, lines: Vec<String>) {
        let newest = &lines[lines.len().saturating_sub(KEPT)..];
        self.transcript.extend(newest.iter().map(|line| line[..line.floor_char_boundary(2000)].to_owned()));
        self.transcript.drain(..self.transcript.len().saturating_sub(KEPT));
    }
}
