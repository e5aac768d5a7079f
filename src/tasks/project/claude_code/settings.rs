//! The settings of a ralph-claude-code project: its environment, then its `.ralphrc`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::ralphrc;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{Setting, Source};
use crate::tasks::project::load;

const SANDBOX: &str = "SANDBOX_PROVIDER";

/// Settings that we lack, with the value at which they ask for nothing (`*`: any).
const INERT: &str = "PROJECT_NAME=* PROJECT_TYPE=* CLAUDE_OUTPUT_FORMAT=json CLAUDE_MIN_VERSION=2.0.76 \
    SESSION_EXPIRY_HOURS=24 CLAUDE_SESSION_EXPIRY_HOURS=24 CB_PERMISSION_DENIAL_THRESHOLD=2 \
    CB_OUTPUT_DECLINE_THRESHOLD=* TEST_PERCENTAGE_THRESHOLD=* MAX_CONSECUTIVE_DONE_SIGNALS=2 TASK_SOURCES=local \
    GITHUB_TASK_LABEL=* BEADS_FILTER=* COMMENT_INTERVAL=* FOLLOWUP_LABEL=*";

pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Value {
    name: String,
    pub text: String,
    /// `None` for the environment.
    line: Option<usize>,
}

/// `.ralphrc` under the environment. What is never taken from it is reported at the end.
pub struct Settings<'a> {
    environment: Environment<'a>,
    path: PathBuf,
    in_file: BTreeMap<String, Value>,
    unread: Vec<ralphrc::Unread>,
}

impl<'a> Settings<'a> {
    pub fn read(path: &Path, environment: Environment<'a>) -> Result<Self> {
        let text = if path.symlink_metadata().is_ok() { load::text(path)? } else { String::new() };
        let rc = ralphrc::parse(&text, environment);
        let values = rc.settings.into_iter().map(|ralphrc::Assignment { name, value, line }| {
            (name.clone(), Value { name, text: value.trim().into(), line: Some(line) })
        });
        Ok(Self { environment, path: path.into(), in_file: values.collect(), unread: rc.unread })
    }

    /// A setting that has any of these names. An empty value is no value.
    pub fn take(&mut self, names: &[&str]) -> Option<Value> {
        let in_file: Vec<Value> = names.iter().filter_map(|name| self.in_file.remove(*name)).collect();
        let in_environment = names.iter().filter_map(|name| {
            Some(Value { name: (*name).into(), text: (self.environment)(name)?, line: None })
        });
        in_environment.chain(in_file).find(|value| !value.text.is_empty())
    }

    pub fn list(&mut self, names: &[&str]) -> Option<Vec<String>> {
        Some(split_list(&self.take(names)?.text))
    }

    pub fn switch(&mut self, names: &[&str]) -> Result<Option<bool>> {
        let Some(value) = self.take(names) else { return Ok(None) };
        match value.text.to_lowercase().as_str() {
            "true" | "yes" | "1" => Ok(Some(true)),
            "false" | "no" | "0" => Ok(Some(false)),
            _ => Err(self.wrong(&value, "true or false")),
        }
    }

    pub fn number(&mut self, name: &str, least: u32) -> Result<Option<Setting<u64>>> {
        let Some(value) = self.take(&[name]) else { return Ok(None) };
        let number = value.text.parse::<u32>().ok().filter(|number| *number >= least);
        let number = number.ok_or_else(|| self.wrong(&value, &format!("a whole number from {least} up")))?;
        let source = if value.line.is_some() { Source::Ralphrc } else { Source::Environment };
        Ok(Some(Setting { value: number.into(), source }))
    }

    pub fn positive(&mut self, name: &str) -> Result<Option<u32>> {
        Ok(self.number(name, 1)?.map(|number| number.value as u32))
    }

    pub fn wrong(&self, value: &Value, wanted: &str) -> Diagnostic {
        self.about(
            value,
            Diagnostic::error(format!("{} must be {wanted}, not `{}`", value.name, value.text)),
            "correct it",
        )
    }

    fn about(&self, value: &Value, problem: Diagnostic, help: &str) -> Diagnostic {
        match value.line {
            Some(line) => problem.at_line(&self.path, line).help(help),
            None => problem.help(format!("it is set in the environment; {help}")),
        }
    }

    /// What cannot be honoured: errors where running anyway would do what the user ruled out.
    pub fn finish(mut self) -> Vec<Diagnostic> {
        const NO_SANDBOX: &str = "run ralph itself inside the sandbox, and remove this setting there";
        let mut notes = Vec::new();
        if let Some(sandbox) = self.take(&[SANDBOX]) {
            let message =
                format!("{SANDBOX} asks for a {} sandbox, which ralph cannot provide", sandbox.text);
            notes.push(self.about(&sandbox, Diagnostic::error(message), NO_SANDBOX));
        }
        if let Some(dry) = self.in_file.remove("DRY_RUN").filter(|dry| dry.text == "true") {
            let problem = Diagnostic::error("DRY_RUN is set, and ralph would really run");
            notes.push(self.about(&dry, problem, "remove it, and use `ralph run --dry-run`"));
        }
        let (sandboxed, others): (Vec<_>, Vec<_>) =
            self.unread.iter().partition(|each| each.text.contains(SANDBOX));
        notes.extend(sandboxed.first().map(|each| {
            let message =
                format!("only a shell could tell whether this sets {SANDBOX}, which ralph cannot honour");
            Diagnostic::error(message).at_line(&self.path, each.line).help(NO_SANDBOX)
        }));
        notes.extend(others.iter().take(20).map(|each| {
            // The rest of the line may hold a secret.
            let start: String =
                each.text.chars().take_while(|c| *c != '=' && !c.is_whitespace()).take(60).collect();
            Diagnostic::warning(format!(
                "`{start}` needs a shell, so it is ignored: .ralphrc is read, never run"
            ))
            .at_line(&self.path, each.line)
            .help("write NAME=value with a plain value, or set it in the environment")
        }));
        let lacking: Vec<&Value> = self.in_file.values().filter(|value| !is_inert(value)).collect();
        if let Some(line) = lacking.iter().filter_map(|value| value.line).min() {
            let names: Vec<&str> = lacking.iter().map(|value| &*value.name).collect();
            let problem =
                Diagnostic::warning(format!("ralph has no such setting, and ignores: {}", names.join(", ")));
            notes.push(
                problem.at_line(&self.path, line).help("variables for the agent belong in the environment"),
            );
        }
        notes
    }
}

/// Splits at commas, but for those inside `Bash(...)`, which belong to the pattern.
pub fn split_list(text: &str) -> Vec<String> {
    let mut depth = 0;
    let entries = text.split(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth <= 0
    });
    entries.map(str::trim).filter(|entry| !entry.is_empty()).map(String::from).collect()
}

fn is_inert(value: &Value) -> bool {
    let mut listed = INERT.split(' ').filter_map(|entry| entry.split_once('='));
    ["", "false"].contains(&&*value.text)
        || ["SANDBOX_", "SYNC_"].iter().any(|family| value.name.starts_with(family))
        || listed.any(|(name, quiet)| name == value.name && (quiet == "*" || quiet == value.text))
}
