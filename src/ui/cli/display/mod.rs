//! What `ralph run` shows while it works. A thread of its own does the writing, so that a slow
//! terminal or a pipe that nobody reads never holds up the run.

mod backlog;
mod colour;
mod frame;

use std::io::{IsTerminal, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use chrono::{Local, Utc};

use crate::model::event::{Event, EventKind};
use crate::tasks::board::Board;
use crate::tasks::project::Project;
use crate::ui::report::Report;
use crate::ui::view::{self, RunView, Told, Tone};
use backlog::Backlog;

pub use colour::{paint, painted};

/// How often the live lines are drawn: while agents work, and while only the clock moves.
const REFRESH: Duration = Duration::from_millis(200);
const REFRESH_AT_REST: Duration = Duration::from_secs(1);
/// Plain lines that follow a write this closely share the next one, and wake nobody.
const GATHER: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Live lines on a terminal; plain ones anywhere else.
    Auto,
    Plain,
    Json,
}

pub struct Display {
    shared: Arc<Shared>,
    writer: Option<JoinHandle<()>>,
}

/// Lets any thread borrow the terminal from the display.
#[derive(Clone)]
pub struct Terminal(Arc<Shared>);

/// While this lives the display writes nothing. It catches up afterwards.
pub struct Hold(Arc<Shared>);

struct Shared {
    /// `Auto` here means that there is a terminal.
    mode: Mode,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    view: RunView,
    backlog: Backlog,
    holds: usize,
    /// The writer has written everything and taken its live lines away.
    yielded: bool,
    /// The writer will not look again soon, so an event has to wake it.
    asleep: bool,
    finished: bool,
}

impl Display {
    pub fn start(mode: Mode) -> Self {
        let capable =
            std::io::stdout().is_terminal() && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        Self::writing_to(std::io::stdout(), if mode == Mode::Auto && !capable { Mode::Plain } else { mode })
    }

    fn writing_to(out: impl Write + Send + 'static, mode: Mode) -> Self {
        let shared = Arc::new(Shared { mode, state: Mutex::default(), changed: Condvar::new() });
        let for_writer = shared.clone();
        Self { shared, writer: Some(std::thread::spawn(move || for_writer.write(out))) }
    }

    /// Takes events from any thread, and never waits for the reader.
    pub fn sink(&self) -> Arc<dyn Fn(&Event) + Send + Sync> {
        let shared = self.shared.clone();
        Arc::new(move |event| shared.take(event))
    }

    pub fn terminal(&self) -> Terminal {
        Terminal(self.shared.clone())
    }

    /// Waits until everything is written.
    pub fn finish(mut self) -> RunView {
        self.stop();
        std::mem::take(&mut self.shared.lock().view)
    }

    fn stop(&mut self) {
        self.shared.lock().finished = true;
        self.shared.changed.notify_all();
        self.writer.take().map(JoinHandle::join);
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Terminal {
    /// Blocks until the display has written what it has, for a question or an interactive agent.
    pub fn hold(&self) -> Hold {
        let mut state = self.0.lock();
        state.holds += 1;
        self.0.changed.notify_all();
        drop(self.0.changed.wait_while(state, |state| !state.yielded && !state.finished));
        Hold(self.0.clone())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.holds -= 1;
        state.yielded &= state.holds > 0;
        self.0.changed.notify_all();
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, event: &Event) {
        let mut state = self.lock();
        state.view.apply(event);
        let line = match self.mode {
            // The next one supersedes it, and the journal has them all.
            Mode::Json if matches!(event.kind, EventKind::Activity { .. }) && state.backlog.is_long() => None,
            Mode::Json => serde_json::to_string(event).ok(),
            mode => view::tell(&state.view, event)
                .filter(|told| mode == Mode::Plain || told.tone != Tone::Routine)
                .map(|told| stamped(event, &told)),
        };
        if let Some(line) = line {
            state.backlog.push(&line);
        }
        if std::mem::take(&mut state.asleep) {
            drop(state);
            self.changed.notify_all();
        }
    }

    fn write(&self, mut out: impl Write) {
        let mut shown = Vec::new();
        let mut state = self.lock();
        loop {
            let silent = state.yielded && !state.finished;
            let lines = if silent { Vec::new() } else { state.backlog.take() };
            let live = self.mode == Mode::Auto && state.holds == 0 && !state.finished;
            let frame = if live { frame::on_terminal(&state.view, Utc::now()) } else { Vec::new() };
            if !lines.is_empty() || frame != shown {
                drop(state);
                // A reader that has gone is no reason to stop the run.
                let _ = out.write_all(&frame::repaint(&shown, lines, &frame)).and_then(|()| out.flush());
                shown = frame;
                state = self.lock();
            }
            // The lock may have been away, so more may have come.
            let clear = state.backlog.is_empty() && shown.is_empty();
            if state.finished && clear {
                return;
            }
            if state.holds > 0 && clear && !state.yielded {
                state.yielded = true;
                self.changed.notify_all();
            }
            state = if self.mode == Mode::Auto { self.await_frame(state) } else { self.await_lines(state) };
        }
    }

    fn await_frame<'a>(&self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let at_rest = state.view.working().is_empty();
        state.asleep = at_rest;
        let waits = |state: &mut State| state.is_idle() && state.asleep == at_rest;
        let pause = if at_rest { REFRESH_AT_REST } else { REFRESH };
        self.changed.wait_timeout_while(state, pause, waits).unwrap_or_else(PoisonError::into_inner).0
    }

    fn await_lines<'a>(&self, state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let gathers = |state: &mut State| !state.finished && state.holds == 0 && !state.backlog.is_long();
        let gathered = self.changed.wait_timeout_while(state, GATHER, gathers);
        let sleeps = |state: &mut State| {
            state.asleep = state.is_idle();
            state.asleep
        };
        let state = gathered.unwrap_or_else(PoisonError::into_inner).0;
        self.changed.wait_while(state, sleeps).unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn is_idle(&self) -> bool {
        !self.finished && (self.yielded || (self.holds == 0 && self.backlog.is_empty()))
    }
}

/// The closing words of a run: what was done, what was not and why, and what to type next.
pub fn summary(project: &Project, view: &RunView, board: &Board) -> String {
    let report = Report::new(project, view, board);
    // Another command that started the run, such as `demo`, has its own next steps.
    format!("\n{}", painted(&if view.invocation.is_some() { report.summary() } else { report.outcome() }))
}

fn stamped(event: &Event, told: &Told) -> String {
    let time = event.at.with_timezone(&Local).format("%H:%M:%S");
    format!("{} {}", console::style(time).dim(), paint(told.tone, &told.text.replace('\n', "\n         ")))
}

#[cfg(test)]
mod tests;
