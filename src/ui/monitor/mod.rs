//! `ralph monitor`: a full-screen view of a flow, with keys for the actions in `control`.
//!
//! `model` is what is shown, `keys` changes it, `draw` shows it, and `background` does all that may
//! take a while. This file joins them to the terminal and the journals.

mod background;
mod draw;
mod frame;
mod items;
mod keys;
mod model;
mod panels;
mod terminal;

#[cfg(test)]
mod tests;

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use chrono::Utc;
use crossterm::event::{self, Event, KeyEventKind};
use tokio::signal::unix::{SignalKind, signal};

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::EventKind;
use crate::model::launch::LaunchRecord;
use crate::tasks::journal::Tail;
use crate::tasks::project::{Project, life};
use crate::ui::report::{Commands, Runs, Transcript};

use background::{Action, Update};
use model::Model;
use terminal::Terminal;

/// How often the journals and the open log are checked.
const TICK: Duration = Duration::from_millis(100);
/// An item's latest launch is looked for in this many runs.
const RUNS: usize = 5;
/// The end of a log that is shown.
const LOG_BYTES: u64 = 256 << 10;

pub fn run(project: Project) -> Result<()> {
    let (tell, updates) = mpsc::channel();
    let failed = |error: io::Error| Diagnostic::caused("the monitor cannot use this terminal", error);
    quit_on_signals(tell.clone()).map_err(failed)?;
    let (actions, thread) = background::start(project.clone(), tell);
    let terminal = Terminal::take_over().map_err(failed)?;
    let watched = watch(&project, terminal, &actions, &updates);
    // What was asked for just before leaving still gets done.
    let _ = actions.send(Action::Quit);
    let _ = thread.join();
    watched.map_err(failed)
}

fn quit_on_signals(tell: Sender<Update>) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let _inside = runtime.enter();
    let kinds = [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::quit(), SignalKind::hangup()];
    let mut signals = kinds.into_iter().map(signal).collect::<io::Result<Vec<_>>>()?;
    std::thread::spawn(move || {
        runtime
            .block_on(futures_util::future::select_all(signals.iter_mut().map(|each| Box::pin(each.recv()))));
        let _ = tell.send(Update::Quit);
        // crossterm may never return from reading a terminal that has hung up.
        std::thread::sleep(Duration::from_secs(3));
        let _ = nix::sys::signal::raise(nix::sys::signal::SIGKILL);
    });
    Ok(())
}

fn watch(
    project: &Project,
    mut terminal: Terminal,
    actions: &Sender<Action>,
    updates: &Receiver<Update>,
) -> io::Result<()> {
    let commands = Commands::new(project);
    let mut model = Model { flow: project.flow.name.clone(), ..Model::default() };
    let mut runs = Runs::unread(Tail::recent(&project.state, RUNS));
    let mut life = life::current(project).unwrap_or_default();
    let mut log = Log::default();
    let (mut stale, mut drawn) = (true, Instant::now());
    while !model.quit {
        let (live, mut claims_changed) = (runs.live().count(), false);
        stale |= runs.refresh(|view, event| {
            claims_changed |=
                !matches!(event.kind, EventKind::Activity { .. } | EventKind::GateFinished { .. });
            model.hear(view, event);
        });
        if claims_changed || live != runs.live().count() {
            let _ = actions.send(Action::Reload);
        }
        for update in updates.try_iter() {
            stale = true;
            model.take(update);
            life = life::current(project).unwrap_or_default();
        }
        let current = runs.current().filter(|view| life.includes(&view.run));
        let launch = model.selected().and_then(|item| {
            runs.of_life(&life).rev().find_map(|view| view.launches_of(view.history(&item.key)?).next_back())
        });
        stale |= log.follow(project, launch, &mut model);
        if stale || drawn.elapsed() >= Duration::from_millis(500) {
            model.damage = runs.problems().pop().map(|problem| problem.message);
            let mut frame = Terminal::blank_frame()?;
            draw::screen(&mut frame, &mut model, current, launch, Utc::now());
            terminal.show(frame)?;
            stale = false;
            drawn = Instant::now();
        }
        let mut wait = TICK;
        while !model.quit && event::poll(std::mem::take(&mut wait))? {
            stale = true;
            match event::read()? {
                Event::Key(key) if key.kind != KeyEventKind::Release => {
                    let action = keys::press(&mut model, key, runs.current(), &commands);
                    action.map(|action| actions.send(action));
                }
                Event::Paste(text) => keys::paste(&mut model, &text),
                Event::Resize(..) => terminal.forget(),
                _ => {}
            }
        }
    }
    Ok(())
}

/// The log of the selected item's latest launch.
#[derive(Default)]
struct Log(Option<(String, Transcript)>);

impl Log {
    /// Returns whether the model changed.
    fn follow(&mut self, project: &Project, launch: Option<&LaunchRecord>, model: &mut Model) -> bool {
        let other = self.0.as_ref().map(|(path, _)| path) != launch.map(|launch| &launch.log);
        if other {
            self.0 = launch.map(|it| {
                (it.log.clone(), Transcript::end_of(&project.state, it, LOG_BYTES).without_prompt())
            });
            model.transcript.clear();
        }
        let ended = launch.is_some_and(|launch| launch.outcome.is_some());
        let lines = self.0.as_mut().and_then(|(_, transcript)| transcript.read(ended));
        lines.map(|lines| model.extend_transcript(lines)).is_some() || other
    }
}
