//! `ralph check --agent`: asks for consent, has one launch made, and says what it showed.

use std::io::{IsTerminal, Write, stdin, stdout};

use super::environment::runtime;
use super::output;
use crate::agent::launch::{self, AgentEnd};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{Agent, Permissions};
use crate::model::item::Usage;
use crate::model::text;
use crate::run::dispatch::{self, GateTrial, RunPlan, Trial};

const ALLOW: &str = "allow it with `agent.permissions` or `agent.allowed_tools`";

/// Before anything slow is done.
pub fn require_somebody_to_ask() -> Result<()> {
    if stdin().is_terminal() && stdout().is_terminal() {
        return Ok(());
    }
    Err(Diagnostic::error("--agent makes a launch that may be billed, and there is no terminal to ask at")
        .help("add --yes to allow it"))
}

/// Tries the agent of the first loop that was chosen. Prints what works, and returns what does not.
pub fn run(plan: &RunPlan, has_consent: bool) -> Result<Vec<Diagnostic>> {
    let Some(spec) = plan.options.scope.first().map(|&index| &plan.project.flow.loops[index]) else {
        return Ok(Vec::new());
    };
    let agent = &spec.agent;
    let name = text::join([agent.program.name(), agent.model.as_deref().unwrap_or_default()], " ");
    if !has_consent && !ask(&name) {
        return Ok(vec![Diagnostic::warning("the agent was not tried, and nothing was spent")]);
    }
    output::line(text::clean(&format!("..  launching {name} once, in a scratch workspace")));
    let trial = runtime()?.block_on(dispatch::try_agent(plan, spec))?;
    let see_log = format!("its output is in {}", trial.log.display());
    if let Some(problem) = failure(&trial.launched.end, &see_log) {
        return Ok(vec![problem]);
    }
    let findings = [
        Ok(format!("login: {name} answered")),
        Ok(format!("billing: {}", billing(agent))),
        edits(agent, &trial, &see_log),
        gate(trial.gate, &see_log),
        cost(&trial.launched.usage),
    ];
    let mut problems = Vec::new();
    for finding in findings {
        match finding {
            Ok(line) => output::line(format!("ok  {}", text::clean(&line))),
            Err(problem) => problems.push(problem),
        }
    }
    Ok(problems)
}

fn ask(name: &str) -> bool {
    let question =
        format!("Launch {name} once? It is billed like any short launch, and nothing of it lands. [y/N] ");
    let _ = stdout().write_all(text::clean(&question).as_bytes()).and_then(|()| stdout().flush());
    let answer = stdin().lines().next().and_then(std::result::Result::ok).unwrap_or_default();
    ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

fn failure(end: &AgentEnd, see_log: &str) -> Option<Diagnostic> {
    let message = match end {
        AgentEnd::Replied => return None,
        AgentEnd::Fatal(problem) => return Some(problem.clone()),
        AgentEnd::UsageLimit { message, .. } => {
            format!("the agent is logged in, and at a usage limit: {message}")
        }
        AgentEnd::Outage(why) => format!("the agent's provider gave no answer: {why}"),
        AgentEnd::Failed(why) | AgentEnd::TimedOut(why) => format!("the agent failed: {why}"),
        AgentEnd::Cancelled => "the agent was stopped".into(),
    };
    Some(Diagnostic::error(message).help(see_log))
}

fn billing(agent: &Agent) -> String {
    launch::billing(agent).unwrap_or_else(|| {
        format!(
            "the account or key in the settings of the {} agent, which ralph does not read",
            agent.program.name()
        )
    })
}

fn edits(agent: &Agent, trial: &Trial, see_log: &str) -> Result<String> {
    if trial.has_edited {
        return Ok("edits: it wrote a file".into());
    }
    if agent.permissions == Permissions::Read && agent.allowed_tools.is_empty() {
        return Ok("edits: none, as `permissions: read` asks".into());
    }
    let problem = "the agent did not write the file that it was asked for";
    Err(match trial.launched.denials.as_slice() {
        [] => Diagnostic::error(problem).help(see_log),
        denials => Diagnostic::error(format!("{problem}; it was denied {}", denials.join(", "))).help(ALLOW),
    })
}

/// Ralph runs the gate in any case, so an agent that cannot only works blind.
fn gate(trial: GateTrial, see_log: &str) -> Result<String> {
    match trial {
        GateTrial::NotAsked => Ok("commands: not tried, which takes a gate and a git commit".into()),
        GateTrial::Ran => Ok("commands: it ran the gate".into()),
        GateTrial::Claimed => Ok("commands: it says that it ran the gate".into()),
        GateTrial::Refused => {
            Err(Diagnostic::warning("the agent may not run the gate, so it cannot test its own work")
                .help(ALLOW))
        }
        GateTrial::NotRun => Err(Diagnostic::warning("the agent was not seen to run the gate").help(see_log)),
    }
}

fn cost(usage: &Usage) -> Result<String> {
    let tokens = usage.input_tokens.or(usage.output_tokens).map(|_| text::tokens(usage.tokens()));
    match (usage.cost_usd.map(text::dollars), tokens) {
        (Some(cost), Some(tokens)) => Ok(format!("cost: known; this launch was {cost}, for {tokens} tokens")),
        (Some(cost), None) => Ok(format!("cost: known; this launch was {cost}")),
        (None, Some(tokens)) => {
            Err(Diagnostic::warning(format!("the agent reports tokens ({tokens} here) and no cost"))
                .help("give `agent.prices` in the flow, if you want costs and --max-cost"))
        }
        (None, None) => Err(Diagnostic::warning("the agent reports neither cost nor tokens")
            .help("limit a run by launches (-n) or time (--max-time)")),
    }
}
