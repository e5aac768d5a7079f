//! The commands that a person can paste next.

use std::path::{Path, PathBuf};

use crate::model::event::Invocation;
use crate::model::flow::Overrides;
use crate::model::text::quoted;
use crate::tasks::project::{self, Project};
use crate::ui::view::RunView;

/// Spells commands so that they reach this flow from the current folder.
#[derive(Clone, Debug, Default)]
pub struct Commands {
    /// The value of `--flow`, where one is needed.
    flow: Option<String>,
    here: PathBuf,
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
            Some(flow) => format!("ralph {verb} --flow {}", quoted(flow)),
            None => format!("ralph {verb}"),
        }
    }

    pub fn on(&self, verb: &str, item: &str) -> String {
        format!("{} {}{}", self.plain(verb), if item.starts_with('-') { "-- " } else { "" }, quoted(item))
    }

    pub fn answer(&self, item: &str) -> String {
        self.on("answer", item) + " 'your answer'"
    }

    /// [`Self::run_again`] as one line, to paste where the user stands.
    pub fn rerun(&self, view: &RunView) -> String {
        match self.run_again(Some(view)) {
            (cwd, command) if cwd == self.here => command,
            (cwd, command) => format!("(cd {} && {command})", quoted(&self.path(&cwd))),
        }
    }

    /// The command that started `last`, or else a plain one, and the folder to type it in.
    pub fn run_again(&self, last: Option<&RunView>) -> (PathBuf, String) {
        match last.and_then(|view| view.invocation.as_ref()).filter(|it| Path::new(&it.cwd).is_dir()) {
            Some(Invocation { arguments, cwd }) => {
                let words = without_answers(arguments).map(|argument| format!(" {}", quoted(argument)));
                (cwd.into(), format!("ralph{}", words.collect::<String>()))
            }
            None => (self.here.clone(), self.plain("run")),
        }
    }
}

/// A second run would read the file from its top, and give old answers to new questions.
fn without_answers(arguments: &[String]) -> impl Iterator<Item = &String> {
    let mut is_the_file = false;
    arguments.iter().filter(move |argument| {
        let is_the_flag = *argument == "--answers";
        let is_dropped = is_the_flag || is_the_file || argument.starts_with("--answers=");
        is_the_file = is_the_flag;
        !is_dropped
    })
}
