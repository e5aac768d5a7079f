//! Reads the trackers and carries out actions, on a thread of its own so that the screen stays quick.

use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use super::items::{ItemList, ListedItem};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::Overrides;
use crate::model::item::{Key, NewItem, State};
use crate::model::text;
use crate::run::control;
use crate::system::fs::Watch;
use crate::tasks::board::Board;
use crate::tasks::project::{self, Project};
use crate::tasks::store;
use crate::ui::view::Breaker;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Reload,
    /// A whole `ralph` command line, and the folder that it is typed in.
    Start(PathBuf, String),
    Stop {
        now: bool,
    },
    Agents(usize),
    /// A title, for this loop or the first.
    Add(Option<String>, String),
    /// With a note, if that is not empty.
    Retry(Key, String),
    Skip(Key),
    Undo(Key),
    Answer(Key, String),
    Tell(Key, String),
    ResetBreaker,
    Quit,
}

pub enum Update {
    Read(Result<ItemList>),
    /// How an action went.
    Acted(Result<String>),
    Quit,
}

pub fn start(mut project: Project, tell: Sender<Update>) -> (Sender<Action>, JoinHandle<()>) {
    let (actions, inbox) = mpsc::channel();
    let on_change = actions.clone();
    let watch = move |files| {
        let on_change = on_change.clone();
        Watch::new(files, move || drop(on_change.send(Action::Reload)))
    };
    let thread = std::thread::spawn(move || {
        let mut watched = (Vec::new(), None);
        loop {
            // The flow may have been edited too. While it is broken, the last good one stands.
            let source = project.source.display().to_string();
            let found =
                project::find(&project.root, Some(&source), &Overrides::default()).map(|new| project = new);
            let files = project.own_files();
            if files != watched.0 {
                watched = (files.clone(), Some(watch(files)));
            }
            let _ = tell.send(Update::Read(found.and_then(|()| read(&project))));
            let Ok(first) = inbox.recv() else { return };
            for action in
                [first].into_iter().chain(inbox.try_iter()).filter(|action| *action != Action::Reload)
            {
                if action == Action::Quit {
                    return;
                }
                let _ = tell.send(Update::Acted(act(&project, action)));
            }
        }
    });
    (actions, thread)
}

fn read(project: &Project) -> Result<ItemList> {
    let board = store::read(project)?;
    let stored = control::breaker(project).unwrap_or_default();
    Ok(ItemList {
        list: items(&board),
        breaker: Breaker { state: stored.state, reason: stored.reason },
        problem: board.errors().first().map(Diagnostic::to_string),
    })
}

fn items(board: &Board) -> Vec<ListedItem> {
    let mut items = Vec::new();
    for (index, each) in board.loops().iter().enumerate() {
        // A loop that is launched without an item stands in the list itself.
        if each.question.is_some() || each.wants_turn || board.flow().loops[index].tracker.is_none() {
            let state = match each.question {
                Some(_) => State::Waiting,
                None if each.wants_turn => State::Pending,
                None => State::Done,
            };
            let (title, why) = ("(the loop as a whole)".into(), each.question.clone().unwrap_or_default());
            items.push(ListedItem {
                key: Key::whole_loop(&each.key),
                title,
                state,
                why,
                body: String::new(),
            });
        }
        items.extend(board.entries_of(index).map(|entry| ListedItem {
            key: entry.key(),
            title: entry.title().into(),
            state: entry.state(),
            why: entry.why().unwrap_or_default(),
            body: text::abridge(&entry.body(), 8 << 10),
        }));
    }
    items
}

fn act(project: &Project, action: Action) -> Result<String> {
    let told = |verb: &str, key: Key| format!("{verb} {}", key.label());
    Ok(match action {
        Action::Reload | Action::Quit => String::new(),
        Action::Start(cwd, line) => match shlex::split(&line).as_deref() {
            Some([program, arguments @ ..]) if program == "ralph" => {
                format!("started run {}", control::start_in(project, &cwd, arguments)?)
            }
            _ => return Err(Diagnostic::error("that is no `ralph` command line, or a quote is left open")),
        },
        Action::Stop { now } => match control::stop(project, now)?.len() {
            0 => "no run is live".into(),
            runs => format!("asked {} to stop", text::count(runs, "run")),
        },
        Action::Agents(count) => control::set_agents(project, count)
            .map(|()| format!("asked for {}", text::count(count, "agent")))?,
        Action::Add(to, title) => {
            let added =
                control::add(project, to.as_deref(), vec![NewItem { title, ..NewItem::default() }], &[])?;
            added.into_iter().map(|key| told("added", key)).collect()
        }
        Action::Retry(key, note) => {
            let note = Some(note.trim()).filter(|note| !note.is_empty());
            told("reopened", control::retry(project, &key.to_string(), note)?)
        }
        Action::Skip(key) => told("skipped", control::skip(project, &key.to_string())?),
        Action::Undo(key) => tell_of_undo(&control::undo(project, &key.to_string(), false)?),
        Action::Answer(key, text) => told("answered", control::answer(project, &key.to_string(), &text)?),
        Action::Tell(key, text) => {
            format!(
                "noted under {}. {}",
                key.label(),
                control::tell(project, &key.to_string(), &text)?.delivery
            )
        }
        Action::ResetBreaker => control::reset_breaker(project).map(|()| "closed the breaker".into())?,
    })
}

fn tell_of_undo(undone: &control::Undone) -> String {
    let mut told = format!("reverted and reopened {}", undone.key.label());
    if !undone.reopened.is_empty() {
        told += &format!("; reopened {}", Vec::from_iter(undone.reopened.iter().map(Key::label)).join(", "));
    }
    if !undone.remaining.is_empty() {
        told += "; `ralph undo --all` reverts what followed from it";
    }
    told
}
