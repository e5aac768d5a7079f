//! The command that starts a run, in parts, so that one setting can change while the others stay.

use std::path::{Path, PathBuf};

use clap::parser::ValueSource;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::text;
use crate::run::control;
use crate::tasks::project::Project;
use crate::ui::cli;
use crate::ui::view::RunView;

/// The flow is named afresh, a run in the background has no terminal, and old answers fit no new question.
const NOT_CARRIED_OVER: [&str; 6] = ["flow", "ui", "json", "detach", "run-id", "answers"];
const START_AFRESH: &str = "type the command in a terminal, or start without the last run's settings";

#[derive(Clone, Debug, PartialEq)]
pub struct CommandLine {
    cwd: PathBuf,
    /// `None` for ralph-claude-code's command, which has flags of its own.
    verb: Option<&'static str>,
    /// The key of the one loop that runs.
    pub only: Option<String>,
    flags: Vec<Flag>,
}

#[derive(Clone, Debug, PartialEq)]
struct Flag {
    /// The long one, without its dashes.
    name: String,
    value: Option<String>,
}

impl CommandLine {
    pub fn plain(project: &Project) -> Self {
        Self { cwd: project.root.clone(), verb: Some("run"), only: None, flags: Vec::new() }
    }

    /// `None` if no command started that run.
    pub fn of(project: &Project, run: &RunView) -> Result<Option<Self>> {
        let Some(started) = &run.invocation else { return Ok(None) };
        let cwd = Path::new(&started.cwd);
        if !cwd.starts_with(&project.root) || !cwd.is_dir() {
            let problem =
                format!("the last run was started in {}, which is no folder of this project", started.cwd);
            return Err(Diagnostic::error(problem).help(START_AFRESH));
        }
        let mut parser = cli::parser();
        let words = ["ralph"].into_iter().chain(started.arguments.iter().map(String::as_str));
        let parsed = parser.try_get_matches_from_mut(words).map_err(|_| {
            Diagnostic::error("this release cannot read the last run's command").help(START_AFRESH)
        })?;
        let (verb, flags) = match parsed.subcommand() {
            Some((name, parsed)) => {
                let flags = given_flags(parser.find_subcommand(name).unwrap_or(&parser), parsed);
                (Some(if name == "e2e" { "e2e" } else { "run" }), flags)
            }
            None if started.arguments.is_empty() => (Some("run"), Vec::new()),
            None => (None, given_flags(&parser, &parsed)),
        };
        let only = match &run.loops[..] {
            [key] if project.flow.loops.len() > 1 => Some(key.clone()),
            _ => None,
        };
        let mut line = Self { cwd: cwd.into(), verb, only, flags };
        // Their number may have changed during the run. With workers it follows theirs, unless it was given.
        if line.verb.is_some() && !line.has("remote") {
            line.set_agents(run.agents);
        }
        Ok(Some(line))
    }

    pub fn has(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.flags.iter().find(|flag| flag.name == name)?.value.as_deref()
    }

    pub fn remove(&mut self, name: &str) {
        self.flags.retain(|flag| flag.name != name);
    }

    pub fn set(&mut self, name: &str, value: Option<String>) {
        self.remove(name);
        self.flags.push(Flag { name: name.into(), value });
    }

    pub fn set_agents(&mut self, count: usize) {
        if count == 1 && !self.has("remote") {
            self.remove("agents");
        } else {
            self.set("agents", Some(count.to_string()));
        }
    }

    pub fn cli(&self) -> Option<&str> {
        self.value("cli").or(self.has("script").then_some("script"))
    }

    /// The flags that describe the old agent go with it, since a model has its CLI's spelling.
    pub fn set_cli(&mut self, cli: Option<&str>) {
        if cli == self.cli() {
            return;
        }
        ["cli", "script", "command", "acp", "model"].into_iter().for_each(|name| self.remove(name));
        if let Some(cli) = cli {
            self.set("cli", Some(cli.into()));
        }
    }

    /// Each flag's name and value.
    pub fn flags(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.flags.iter().map(|flag| (flag.name.as_str(), flag.value.as_deref()))
    }

    /// Gives the run's id, and the command as a person would type it.
    pub fn start(&self, project: &Project) -> Result<(String, String)> {
        let words = self.words(project);
        if words.iter().any(|word| word.contains("[masked]")) {
            return Err(Diagnostic::error("the last run's command held a secret, which was not kept")
                .help(START_AFRESH));
        }
        if self.verb.is_none() && cli::parser().try_get_matches_from(with_program(&words)).is_err() {
            return Err(Diagnostic::error(
                "the last run had ralph-claude-code's flags, which cannot be combined with these settings",
            )
            .help(START_AFRESH));
        }
        let run = control::start_in(project, &self.cwd, &words)?;
        Ok((run, text::join(with_program(&words).map(text::quoted), " ")))
    }

    /// Each value is joined to its flag, so that none can be taken for another flag.
    fn words(&self, project: &Project) -> Vec<String> {
        let mut words = Vec::new();
        if let Some(verb) = self.verb {
            let source = project.source.strip_prefix(&self.cwd).map(|inside| Path::new(".").join(inside));
            words.push(verb.into());
            words.push(format!("--flow={}", source.as_ref().unwrap_or(&project.source).display()));
            words.extend(self.only.clone());
        }
        words.extend(self.flags.iter().map(|Flag { name, value }| match value {
            Some(value) => format!("--{name}={value}"),
            None => format!("--{name}"),
        }));
        words
    }
}

fn with_program(words: &[String]) -> impl Iterator<Item = &str> {
    ["ralph"].into_iter().chain(words.iter().map(String::as_str))
}

fn given_flags(parser: &clap::Command, parsed: &clap::ArgMatches) -> Vec<Flag> {
    let mut flags = Vec::new();
    for id in parsed.ids().filter(|id| parsed.value_source(id.as_str()) == Some(ValueSource::CommandLine)) {
        let Some(argument) = parser.get_arguments().find(|argument| argument.get_id() == id) else {
            continue;
        };
        let Some(name) = argument.get_long().filter(|name| !NOT_CARRIED_OVER.contains(name)) else {
            continue;
        };
        for value in parsed.get_raw(id.as_str()).into_iter().flatten() {
            let value = argument.get_action().takes_values().then(|| value.to_string_lossy().into_owned());
            flags.push(Flag { name: name.into(), value });
        }
    }
    flags
}
