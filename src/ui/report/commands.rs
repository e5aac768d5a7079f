//! The commands that a person can paste next.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Row;
use crate::model::event::{Invocation, RunEnding};
use crate::model::flow::{Loop, Overrides};
use crate::model::item::State;
use crate::tasks::board::Board;
use crate::tasks::project::{self, Project};
use crate::ui::view::{RunView, Status};

/// Spells commands so that they reach this flow from the current folder.
#[derive(Clone, Debug, Default)]
pub struct Commands {
    /// The value of `--flow`, where one is needed.
    flow: Option<String>,
    here: PathBuf,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Step {
    pub command: String,
    pub purpose: &'static str,
}

impl Commands {
    pub fn new(project: &Project) -> Self {
        let mut commands = Self { flow: None, here: std::env::current_dir().unwrap_or_default() };
        let finds = |choice| {
            project::find(&commands.here, choice, &Overrides::default())
                .is_ok_and(|found| found.source == project.source)
        };
        if !finds(None) {
            let name = &project.flow.name;
            commands.flow =
                Some(if finds(Some(name)) { name.clone() } else { commands.path(&project.source) });
        }
        commands
    }

    /// Relative to the current folder if it is inside it.
    pub fn path(&self, path: &Path) -> String {
        path.strip_prefix(&self.here).unwrap_or(path).display().to_string()
    }

    /// `verb` may hold flags.
    pub fn plain(&self, verb: &str) -> String {
        match &self.flow {
            Some(flow) => format!("ralph {verb} --flow {}", quote(flow)),
            None => format!("ralph {verb}"),
        }
    }

    pub fn on(&self, verb: &str, item: &str) -> String {
        format!("{} {}{}", self.plain(verb), if item.starts_with('-') { "-- " } else { "" }, quote(item))
    }

    pub fn answer(&self, item: &str) -> String {
        self.on("answer", item) + " 'your answer'"
    }

    /// `open`: the run's loops still have work.
    pub(super) fn next_steps(
        &self,
        view: &RunView,
        rows: &[Row],
        open: bool,
        board: Option<&Board>,
    ) -> Vec<Step> {
        let mut steps = Vec::new();
        let mut add = |command, purpose| steps.push(Step { command, purpose });
        let now = |state| rows.iter().filter(move |row| row.current_state() == state);
        for command in now(State::Waiting).filter_map(|row| row.next.clone()).take(3) {
            add(command, "answer its question");
        }
        if let Some(row) = now(State::Failed).find(|row| !row.launches.is_empty()) {
            add(self.on("logs", &row.name), "see what went wrong");
        }
        match now(State::Failed).take(2).collect::<Vec<_>>()[..] {
            [] => {}
            [row] => add(self.on("retry", &row.name), "reopen it; --note TEXT gives the agent a hint"),
            _ => add(self.plain("retry --failed"), "reopen the failed items"),
        }
        let ending = view.finish.as_ref().map(|finish| finish.ending);
        if ending == Some(RunEnding::Breaker) && open {
            add(self.plain("reset-breaker"), "once the cause is mended");
        }
        match ending {
            None if view.status != Status::Dead => add(self.plain("monitor"), "watch the run"),
            _ if !open => steps.extend(board.and_then(|board| self.more_work(view, board))),
            Some(RunEnding::Limit) => add(self.rerun(view), "carry on; a run's limits start afresh"),
            Some(RunEnding::Broken) => add(self.rerun(view), "carry on, once the error is mended"),
            _ => add(self.rerun(view), "carry on"),
        }
        steps
    }

    /// Where work is to come from, once the run's own loops have none left.
    fn more_work(&self, view: &RunView, board: &Board) -> Option<Step> {
        if board.loops().iter().any(|each| !each.complete) {
            let agents = if view.agents > 1 { format!(" --agents {}", view.agents) } else { String::new() };
            return Some(Step {
                command: self.plain("run") + &agents,
                purpose: "run the flow's other loops",
            });
        }
        let takes_items = |spec: &&Loop| spec.tracker.is_some() && spec.for_each.is_none();
        let first = board.flow().loops.iter().filter(takes_items).find(|spec| view.loops.contains(&spec.key));
        let add = self.plain(&format!("add --loop {}", quote(&first?.key)));
        view.had_nothing_to_do()
            .then(|| Step { command: add + " 'What you want done'", purpose: "add the first item" })
    }

    fn rerun(&self, view: &RunView) -> String {
        match self.run_again(Some(view)) {
            (cwd, command) if cwd == self.here => command,
            (cwd, command) => format!("(cd {} && {command})", quote(&self.path(&cwd))),
        }
    }

    /// The command that started `last`, or else a plain one, and the folder to type it in.
    pub fn run_again(&self, last: Option<&RunView>) -> (PathBuf, String) {
        match last.and_then(|view| view.invocation.as_ref()).filter(|it| Path::new(&it.cwd).is_dir()) {
            Some(Invocation { arguments, cwd }) => {
                let words = arguments.iter().map(|argument| format!(" {}", quote(argument)));
                (cwd.into(), format!("ralph{}", words.collect::<String>()))
            }
            None => (self.here.clone(), self.plain("run")),
        }
    }
}

fn quote(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.replace('\0', ""), Into::into)
}
