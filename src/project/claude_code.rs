//! A ralph-claude-code project as a flow of one agent-tracked loop.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Layout, Project, load, places, ralphrc};
use crate::diagnostic::{Diagnostic, Result};
use crate::flow::{self, Flow, Loop, Notify, Origin, Overrides, Program, Setting, Source, TrackedBy};

pub const NAME: &str = "ralph-claude-code";

const CALLS_PER_HOUR: u64 = 100;
const TIMEOUT_MINUTES: u32 = 15;
const GIT_COMMANDS: &str = "add commit diff log status push pull fetch checkout branch stash merge tag";
const SANDBOX: &str = "SANDBOX_PROVIDER";

/// Settings that we lack, with the value at which they ask for nothing (`*`: any).
const INERT: &str = "PROJECT_NAME=* PROJECT_TYPE=* CLAUDE_OUTPUT_FORMAT=json CLAUDE_MIN_VERSION=2.0.76 \
    SESSION_EXPIRY_HOURS=24 CLAUDE_SESSION_EXPIRY_HOURS=24 CB_PERMISSION_DENIAL_THRESHOLD=2 \
    CB_OUTPUT_DECLINE_THRESHOLD=* TEST_PERCENTAGE_THRESHOLD=* MAX_CONSECUTIVE_DONE_SIGNALS=2 TASK_SOURCES=local \
    GITHUB_TASK_LABEL=* BEADS_FILTER=* COMMENT_INTERVAL=* FOLLOWUP_LABEL=*";

pub struct Files {
    pub prompt: PathBuf,
    pub plan: PathBuf,
}

/// The prompt and the plan, in `.ralph/` or, as before version 0.10, in the root.
pub fn files(root: &Path) -> Option<Files> {
    [root.join(".ralph"), root.to_owned()].into_iter().find_map(|dir| {
        let prompt = Some(dir.join("PROMPT.md")).filter(|file| file.is_file())?;
        let plan = ["fix_plan.md", "@fix_plan.md"]
            .map(|name| dir.join(name))
            .into_iter()
            .find(|file| file.is_file())?;
        Some(Files { prompt, plan })
    })
}

pub fn load(root: &Path, files: &Files, flags: &Overrides) -> Result<Project> {
    let mut settings = Settings::read(&root.join(".ralphrc"))?;
    let mut flow = flow::checklist(Origin { name: NAME, path: &files.plan }, flags)?;
    let only = &mut flow.loops[0];
    (only.key, only.name) = ("ralph".into(), "Ralph".into());
    only.prompt = files.prompt.file_name().map(Into::into);
    (only.tracked_by, only.max_agents, only.worktree.isolated) = (TrackedBy::Agent, Some(1), false);
    only.optional_sections = settings.list(&["OPTIONAL_SECTIONS"]).unwrap_or_default();
    apply_to_agent(&mut settings, only, flags)?;
    apply_to_flow(&mut settings, &mut flow)?;
    Ok(Project {
        flow,
        root: root.into(),
        dir: files.plan.parent().unwrap_or(root).into(),
        source: files.prompt.clone(),
        state: root.join(places::FLOWS).join(".state").join(".ralph"),
        layout: Layout::RalphClaudeCode,
        warnings: settings.finish(),
    })
}

fn apply_to_agent(settings: &mut Settings, only: &mut Loop, flags: &Overrides) -> Result<()> {
    let agent = &mut only.agent;
    let minutes = settings.positive("CLAUDE_TIMEOUT_MINUTES")?.unwrap_or(TIMEOUT_MINUTES);
    agent.timeout = flags.timeout.unwrap_or(Duration::from_secs(60) * minutes);
    // That tool has no idle timeout, so a long silent build must not end a launch early.
    agent.idle_timeout = agent.timeout;
    agent.resume = settings.switch(&["CLAUDE_USE_CONTINUE", "SESSION_CONTINUITY"])?.unwrap_or(true);
    let tools = settings.list(&["CLAUDE_ALLOWED_TOOLS", "ALLOWED_TOOLS"]);
    let [command, model, effort] =
        ["CLAUDE_CODE_CMD", "CLAUDE_MODEL", "CLAUDE_EFFORT"].map(|name| settings.take(&[name]));
    if let Program::Cli { cli: flow::Cli::Claude, path } = &mut agent.program {
        if let Some(command) = command.filter(|command| command.text != "claude") {
            let words = shlex::split(&command.text).filter(|words| !words.is_empty());
            *path = Some(words.ok_or_else(|| settings.wrong(&command, "a command with matching quotes"))?);
        }
        agent.model = agent.model.take().or(model.map(|model| model.text));
        agent.args.extend(effort.into_iter().flat_map(|effort| ["--effort".into(), effort.text]));
        agent.allowed_tools = tools.unwrap_or_else(usual_tools);
    }
    Ok(())
}

fn usual_tools() -> Vec<String> {
    let plain =
        ["Write", "Read", "Edit", "Bash(git status)", "Bash(npm *)", "Bash(pytest)"].map(String::from);
    plain.into_iter().chain(GIT_COMMANDS.split(' ').map(|command| format!("Bash(git {command} *)"))).collect()
}

fn apply_to_flow(settings: &mut Settings, flow: &mut Flow) -> Result<()> {
    let usual = Setting { value: CALLS_PER_HOUR, source: Source::Default };
    let is_on = |cap: &Setting<u64>| cap.value > 0;
    let calls = Some(settings.number("MAX_CALLS_PER_HOUR", 1)?.unwrap_or(usual));
    flow.limits.calls_per_hour = flow.limits.calls_per_hour.or(calls);
    flow.limits.tokens_per_hour = settings.number("MAX_TOKENS_PER_HOUR", 0)?.filter(is_on);
    let rules = &mut flow.breaker;
    rules.no_progress = settings.positive("CB_NO_PROGRESS_THRESHOLD")?.unwrap_or(rules.no_progress);
    rules.same_error = settings.positive("CB_SAME_ERROR_THRESHOLD")?.unwrap_or(rules.same_error);
    rules.test_only = settings.positive("MAX_CONSECUTIVE_TEST_LOOPS")?.unwrap_or(rules.test_only);
    let cooldown = settings.number("CB_COOLDOWN_MINUTES", 0)?;
    rules.cooldown = cooldown.map_or(rules.cooldown, |minutes| Duration::from_secs(60 * minutes.value));
    rules.auto_reset = settings.switch(&["CB_AUTO_RESET"])?.unwrap_or(false);
    if settings.switch(&["ENABLE_NOTIFICATIONS"])? == Some(true) {
        flow.notify = Notify::Desktop;
    }
    Ok(())
}

struct Value {
    name: String,
    text: String,
    /// `None` for the environment.
    line: Option<usize>,
}

/// `.ralphrc` under the environment. What is never taken from it is reported at the end.
struct Settings {
    path: PathBuf,
    in_file: BTreeMap<String, Value>,
    unread: Vec<ralphrc::Unread>,
}

impl Settings {
    fn read(path: &Path) -> Result<Self> {
        let text = if path.symlink_metadata().is_ok() { load::text(path)? } else { String::new() };
        let rc = ralphrc::parse(&text, &|name| std::env::var(name).ok());
        let values = rc.settings.into_iter().map(|ralphrc::Assignment { name, value, line }| {
            (name.clone(), Value { name, text: value.trim().into(), line: Some(line) })
        });
        Ok(Self { path: path.into(), in_file: values.collect(), unread: rc.unread })
    }

    /// A setting that has any of these names. An empty value is no value.
    fn take(&mut self, names: &[&str]) -> Option<Value> {
        let in_file: Vec<Value> = names.iter().filter_map(|name| self.in_file.remove(*name)).collect();
        let in_environment = names.iter().filter_map(|name| {
            Some(Value { name: (*name).into(), text: std::env::var(name).ok()?, line: None })
        });
        in_environment.chain(in_file).find(|value| !value.text.is_empty())
    }

    fn list(&mut self, names: &[&str]) -> Option<Vec<String>> {
        let text = self.take(names)?.text;
        // A comma inside `Bash(...)` belongs to the pattern.
        let mut depth = 0;
        let entries = text.split(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth <= 0
        });
        Some(entries.map(str::trim).filter(|entry| !entry.is_empty()).map(String::from).collect())
    }

    fn switch(&mut self, names: &[&str]) -> Result<Option<bool>> {
        let Some(value) = self.take(names) else { return Ok(None) };
        match value.text.to_lowercase().as_str() {
            "true" | "yes" | "1" => Ok(Some(true)),
            "false" | "no" | "0" => Ok(Some(false)),
            _ => Err(self.wrong(&value, "true or false")),
        }
    }

    fn number(&mut self, name: &str, least: u32) -> Result<Option<Setting<u64>>> {
        let Some(value) = self.take(&[name]) else { return Ok(None) };
        let number = value.text.parse::<u32>().ok().filter(|number| *number >= least);
        let number = number.ok_or_else(|| self.wrong(&value, &format!("a whole number from {least} up")))?;
        let source = if value.line.is_some() { Source::Ralphrc } else { Source::Environment };
        Ok(Some(Setting { value: number.into(), source }))
    }

    fn positive(&mut self, name: &str) -> Result<Option<u32>> {
        Ok(self.number(name, 1)?.map(|number| number.value as u32))
    }

    fn wrong(&self, value: &Value, wanted: &str) -> Diagnostic {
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
    fn finish(mut self) -> Vec<Diagnostic> {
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

fn is_inert(value: &Value) -> bool {
    let mut listed = INERT.split(' ').filter_map(|entry| entry.split_once('='));
    ["", "false"].contains(&&*value.text)
        || ["SANDBOX_", "SYNC_"].iter().any(|family| value.name.starts_with(family))
        || listed.any(|(name, quiet)| name == value.name && (quiet == "*" || quiet == value.text))
}
