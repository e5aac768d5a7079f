//! Starting a run, from the flow's own settings or from the last run's.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::command_line::CommandLine;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::parse_duration;
use crate::tasks::journal;
use crate::tasks::project::{Layout, Project};
use crate::ui::report::Runs;

/// The flags that have a field of their own in [`Start`].
const FLAGS_WITH_FIELDS: [&str; 5] = ["agents", "cli", "max-cost", "max-time", "watch"];

#[derive(Debug, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// Run only this loop.
    #[serde(rename = "loop")]
    only: Option<String>,
    /// How many agents work at once; by default 1.
    agents: Option<usize>,
    /// The agent CLI, instead of the flow's: claude, codex, gemini, opencode or copilot.
    cli: Option<String>,
    /// The most dollars that the run may spend.
    max_cost: Option<f64>,
    /// Start no launch after this long, such as `8h`.
    max_time: Option<String>,
    /// When nothing is left, wait for new items instead of ending.
    watch: Option<bool>,
    /// Begin from all of the last run's settings; the other options then change only what they name.
    /// Left out, a flow has its own settings, and a bare checklist keeps the last run's agent, gate and limits.
    again: Option<bool>,
    /// Settings of the last run to do without.
    without: Option<Vec<Setting>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Setting {
    Loop,
    Agents,
    Cli,
    MaxCost,
    MaxTime,
}

#[derive(Debug, Serialize)]
pub struct Started {
    run: String,
    /// With every setting that was taken over.
    command: String,
}

impl Start {
    pub fn start(self, project: &Project) -> Result<Started> {
        let mut line = self.first_line(project)?;
        self.change(&mut line, project)?;
        let (run, command) = line.start(project)?;
        Ok(Started { run, command })
    }

    fn first_line(&self, project: &Project) -> Result<CommandLine> {
        match self.again {
            Some(true) => last_line(project)?.ok_or_else(|| {
                Diagnostic::error("there is no earlier command to repeat").help("start a run without `again`")
            }),
            // A checklist has no file of settings, so its agent, gate and limits are only in the last command.
            None if project.layout == Layout::Checklist => {
                let mut line = last_line(project)?.unwrap_or_else(|| CommandLine::plain(project));
                line.remove("agents");
                line.remove("watch");
                Ok(line)
            }
            _ => Ok(CommandLine::plain(project)),
        }
    }

    fn change(self, line: &mut CommandLine, project: &Project) -> Result<()> {
        for setting in self.without.unwrap_or_default() {
            match setting {
                Setting::Loop => line.only = None,
                Setting::Agents => line.remove("agents"),
                Setting::Cli => line.set_cli(None),
                Setting::MaxCost => line.remove("max-cost"),
                Setting::MaxTime => line.remove("max-time"),
            }
        }
        if let Some(word) = self.only {
            line.only = Some(project.flow.loops[project.flow.find_loop(&word)?].key.clone());
        }
        if let Some(count) = self.agents {
            line.set_agents(count);
        }
        if let Some(cli) = self.cli {
            line.set_cli(Some(&cli));
        }
        if let Some(dollars) = self.max_cost {
            line.set("max-cost", Some(dollars.to_string()));
        }
        if let Some(time) = self.max_time {
            parse_duration(&time)
                .map_err(|why| Diagnostic::error(format!("the time limit is wrong: {why}")))?;
            line.set("max-time", Some(time));
        }
        match self.watch {
            Some(true) => line.set("watch", None),
            Some(false) => line.remove("watch"),
            None => {}
        }
        Ok(())
    }
}

fn last_line(project: &Project) -> Result<Option<CommandLine>> {
    if journal::runs(&project.state).is_empty() {
        return Ok(None);
    }
    CommandLine::of(project, &Runs::one(&project.state, None)?.0)
}

/// What a form that starts a run begins with: the last run's settings.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct StartForm {
    /// Whether `again` has a command to begin from.
    has_last: bool,
    /// Why the last run's settings cannot be taken over.
    problem: Option<String>,
    #[serde(rename = "loop")]
    only: Option<String>,
    /// `None` if it follows the workers.
    agents: Option<usize>,
    cli: Option<String>,
    max_cost: Option<f64>,
    max_time: Option<String>,
    watch: bool,
    others: Vec<OtherSetting>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct OtherSetting {
    /// The flag, without its dashes.
    name: String,
    value: Option<String>,
}

impl StartForm {
    pub fn new(project: &Project) -> Self {
        let (last, problem) = match last_line(project) {
            Ok(last) => (last, None),
            Err(problem) => (None, Some(problem.message)),
        };
        let has_last = last.is_some();
        let line = last.unwrap_or_else(|| CommandLine::plain(project));
        let others = line.flags().filter(|(name, _)| !FLAGS_WITH_FIELDS.contains(name));
        let usual_agents = if line.has("remote") { None } else { Some(1) };
        Self {
            has_last,
            problem,
            only: line.only.clone(),
            agents: line.value("agents").and_then(|count| count.parse().ok()).or(usual_agents),
            cli: line.cli().map(String::from),
            max_cost: line.value("max-cost").and_then(|dollars| dollars.parse().ok()),
            max_time: line.value("max-time").map(String::from),
            watch: line.has("watch"),
            others: others
                .map(|(name, value)| OtherSetting { name: name.into(), value: value.map(String::from) })
                .collect(),
        }
    }
}
