//! `ralph check`

use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};

use super::choice::FlowChoice;
use super::environment::runtime;
use super::run::{Settings, select};
use super::{agent_check, output};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{EventKind, Level, SandboxInForce};
use crate::model::flow::Gate;
use crate::model::text;
use crate::run::dispatch::{self, CheckedFiles, Options, RunPlan};
use crate::system::process;
use crate::verify::gate;

const GATE_BYTES_SHOWN: usize = 1000;

/// Validate the flow, its prompts, trackers and dependencies, find the agent CLI and git, and try the gate
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  ralph check\n  ralph check tasks.md --cli codex --gate 'make test'\n  ralph check --agent"
)]
pub struct Args {
    /// A loop of the flow, or a checklist file
    #[arg(value_name = "LOOP|FILE")]
    what: Option<String>,
    /// Also launch the agent once in a scratch workspace, to test its login, edits, gate and cost
    #[arg(long)]
    agent: bool,
    /// Make that launch without asking
    #[arg(long, requires = "agent")]
    yes: bool,
    #[command(flatten)]
    choice: FlowChoice,
    #[command(flatten)]
    settings: Settings,
}

pub fn execute(args: Args) -> Result<ExitCode> {
    if args.agent && !args.yes {
        agent_check::require_somebody_to_ask()?;
    }
    let (mut project, scope) = select(args.what.as_deref(), &args.choice, &args.settings)?;
    let CheckedFiles { board, mut problems } = dispatch::check_files(&project, &scope, None);
    project.warnings.clear();
    let mut found =
        vec![format!("flow {}: {}", project.flow.name, text::count(project.flow.loops.len(), "loop"))];
    if let Some(board) = board {
        let open: usize = board.loops().iter().map(|summary| summary.counts.open()).sum();
        found.push(format!("trackers: {}, {open} open", text::count(board.entries().count(), "item")));
    }
    let mut plan = RunPlan::new(project, Options { scope, agents: 1, watch: false, run_id: None })?;
    problems.extend(runtime()?.block_on(plan.reach_forge()).err());
    let agent_problems = plan.agent_problems();
    let loops = || plan.options.scope.iter().map(|&index| &plan.project.flow.loops[index]);
    if agent_problems.is_empty() {
        found.extend(loops().map(|spec| format!("agent: {}", spec.agent.program.name())));
    }
    problems.extend(agent_problems);
    for gate in loops().filter_map(|spec| spec.gate.as_ref()).filter(|gate| !gate.run.trim().is_empty()) {
        match missing_program(gate, &plan.project.root, loops().any(|spec| spec.worktree.setup.is_some())) {
            Some(problem) if !problems.contains(&problem) => problems.push(problem),
            Some(_) => {}
            None => found.push(format!("gate: {}", text::abridge(&gate.run, GATE_BYTES_SHOWN))),
        }
    }
    found.extend(plan.git.iter().map(|(_, target)| format!("git: work lands on {target}")));
    for notice in &plan.notices {
        match notice {
            EventKind::Sandbox { levels } => {
                found.push(format!("sandbox: {}", SandboxInForce::describe(levels)))
            }
            EventKind::Notice { level: Level::Info, text } => found.push(text.clone()),
            EventKind::Notice { text, .. } => problems.push(Diagnostic::warning(text)),
            _ => {}
        }
    }
    problems.extend(other_ralph(&plan.project.root));

    found.dedup();
    found.iter().for_each(|line| output::line(format!("ok  {}", text::clean(line))));
    if !problems.iter().any(Diagnostic::is_error) {
        problems.extend(try_gates(&plan)?);
    }
    if args.agent && !problems.iter().any(Diagnostic::is_error) {
        problems.extend(agent_check::run(&plan, args.yes).unwrap_or_else(|problem| vec![problem]));
    }
    problems.iter().for_each(output::diagnostic);
    let errors = problems.iter().filter(|problem| problem.is_error()).count();
    output::line(if errors == 0 {
        "Ready to run.".into()
    } else {
        format!("Not ready: {}.", text::count(errors, "error"))
    });
    Ok(if errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// It can take minutes, so progress is shown at once.
fn try_gates(plan: &RunPlan) -> Result<Vec<Diagnostic>> {
    let (post, warnings) = mpsc::channel();
    let emit = Arc::new(move |event| match event {
        EventKind::Notice { level: Level::Info, text } => {
            output::line(format!("..  {}", text::line(&text, 150)))
        }
        EventKind::Notice { text, .. } => _ = post.send(Diagnostic::warning(text)),
        EventKind::GateFinished { passed: true, .. } => output::line("ok  the gate passes in a worktree"),
        _ => {}
    });
    let refusal = runtime()?.block_on(dispatch::try_gates(plan, emit)).err();
    Ok(warnings.try_iter().chain(refusal).collect())
}

fn missing_program(gate: &Gate, root: &Path, has_setup: bool) -> Option<Diagnostic> {
    let program = gate::missing_program(gate, root)?;
    let message = format!("the gate `{}` starts with {program}, which was not found", gate.run);
    // The set-up command may be what puts it there.
    let problem = if has_setup && program.contains('/') {
        Diagnostic::warning(message)
    } else {
        Diagnostic::error(message)
    };
    Some(problem.help("install it, or correct the gate"))
}

/// The script that npm links as `ralph`, which starts the binary.
const NPM_LAUNCHER: &str = "node_modules/ralph-loop-cli/bin/ralph";

/// Other tools install a command of the same name.
fn other_ralph(root: &Path) -> Option<Diagnostic> {
    let (first, ours) = (process::which("ralph", root)?, std::env::current_exe().ok()?);
    let problem =
        Diagnostic::warning(format!("`ralph` on your PATH is another program: {}", first.display()));
    let help = format!("put {} earlier on PATH, or call this one by its path", ours.parent()?.display());
    let found = first.canonicalize().ok()?;
    let is_ours = found == ours.canonicalize().ok()? || found.ends_with(NPM_LAUNCHER);
    if is_ours { None } else { Some(problem.help(help)) }
}
