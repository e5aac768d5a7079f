//! A ralph-claude-code project as a flow of one agent-tracked loop.

mod ralphrc;
mod settings;

use std::path::{Path, PathBuf};
use std::time::Duration;

use self::settings::{Environment, Settings};
use super::loaded::{Layout, Project};
use super::places;
use super::places::ClaudeCodeFiles;
use crate::model::diagnostic::Result;
use crate::model::flow::{self, Flow, Loop, Mode, Notify, Origin, Overrides, Program, Setting, Source};

pub use self::settings::split_list;

pub const NAME: &str = "ralph-claude-code";

const CALLS_PER_HOUR: u64 = 100;
const TIMEOUT_MINUTES: u32 = 15;
const GIT_COMMANDS: &str = "add commit diff log status push pull fetch checkout branch stash merge tag";

impl Project {
    /// Where that tool's monitors look for the state of a run.
    pub fn status_file(&self) -> Option<PathBuf> {
        if self.layout == Layout::RalphClaudeCode { Some(self.dir.join("status.json")) } else { None }
    }
}

/// The project around `cwd`, if it is one of this kind.
pub fn claude_code_at(cwd: &Path, flags: &Overrides) -> Option<Result<Project>> {
    let root = places::root(cwd);
    Some(load(&root, &places::claude_code_files(&root)?, flags))
}

pub fn load(root: &Path, files: &ClaudeCodeFiles, flags: &Overrides) -> Result<Project> {
    load_in(&|name| std::env::var(name).ok(), root, files, flags)
}

fn load_in(
    environment: Environment,
    root: &Path,
    files: &ClaudeCodeFiles,
    flags: &Overrides,
) -> Result<Project> {
    let mut settings = Settings::read(&root.join(".ralphrc"), environment)?;
    let mut flow = flow::checklist(Origin { name: NAME, path: &files.plan }, flags)?;
    let only = &mut flow.loops[0];
    only.key = "ralph".into();
    only.name = "Ralph".into();
    only.prompt = files.prompt.file_name().map(Into::into);
    only.mode = Mode::SelfTracked;
    only.max_agents = Some(1);
    only.worktree.isolated = false;
    only.optional_sections = settings.list(&["OPTIONAL_SECTIONS"]).unwrap_or_default();
    apply_to_agent(&mut settings, only, flags)?;
    apply_to_flow(&mut settings, &mut flow)?;
    Ok(Project {
        flow,
        root: root.into(),
        dir: files.plan.parent().unwrap_or(root).into(),
        source: files.prompt.clone(),
        state: state(root),
        layout: Layout::RalphClaudeCode,
        warnings: settings.finish(),
    })
}

pub(super) fn state(root: &Path) -> PathBuf {
    root.join(places::FLOWS).join(".state").join(".ralph")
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
        // That tool allows the list and nothing else, while `edit` would add all writing and `rm`.
        if agent.permissions == flow::Permissions::Edit {
            agent.permissions = flow::Permissions::Read;
        }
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

#[cfg(test)]
mod tests;
