//! Writing a new flow from a template, fitted to the project.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::places::{self, FLOW_FILE, FLOWS};
use super::refusal::{self, Refusable, RefusalKind};
use super::templates::{self, Template};
use super::{detect, folder, life};
use crate::model::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::model::flow::{self, Flow, Origin, Overrides, Program};
use crate::system::process;

pub const DEFAULT_TEMPLATE: &str = "tdd-implementation";
const SCHEMA_FILE: &str = "ralphflow.schema.json";

#[derive(Clone, Debug, Default)]
pub struct InitRequest {
    pub template: String,
    /// The template's name, if none is given.
    pub name: Option<String>,
    pub cli: Option<String>,
    pub gate: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Created {
    pub name: String,
    pub dir: PathBuf,
    /// Each key that was filled in, and its value.
    pub notes: Vec<(String, String)>,
    /// What must be put right before the flow can run.
    pub problems: Vec<Diagnostic>,
    /// What to type next.
    pub commands: Vec<String>,
}

pub fn init(root: &Path, request: &InitRequest) -> Refusable<Created> {
    init_from(root, &templates::open(root, &request.template)?, request)
}

/// Whether the template wants a test command that the project's files do not reveal.
pub fn lacks_test_command(root: &Path, template: &Template) -> bool {
    wants_test(&template.flow) && detect::test_command(root).is_none()
}

fn wants_test(flow: &Flow) -> bool {
    flow.vars.get("test").is_some_and(|line| line.trim().is_empty())
}

/// The name and folder that the flow would get, if they are free.
pub fn destination(root: &Path, template: &Template, request: &InitRequest) -> Refusable<(String, PathBuf)> {
    let name = request.name.as_ref().unwrap_or(&template.name);
    refusal::new_name("flow", name)?;
    let dir = root.join(FLOWS).join(name);
    if std::fs::read_dir(&dir).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(RefusalKind::Exists.because(
            format!("there is already a flow named {name}"),
            "choose another name with --name, or start that one afresh with `ralph archive`",
        ));
    }
    Ok((name.clone(), dir))
}

pub fn init_from(root: &Path, template: &Template, request: &InitRequest) -> Refusable<Created> {
    let (name, dir) = destination(root, template, request)?;
    let origin = Origin { name: &name, path: &dir.join(FLOW_FILE) };
    let invalid = |problem| RefusalKind::Invalid.with(problem);
    let as_flags = Overrides { cli: request.cli.clone(), gate: request.gate.clone(), ..Overrides::default() };
    flow::parse(origin, template.yaml(), &as_flags).map_err(invalid)?;

    let mut draft = FlowDraft { yaml: template.pinned_yaml()?, notes: Vec::new() };
    draft.fit_agent(root, template, request)?;
    draft.fit_gate(root, template, request)?;
    if !draft.yaml.contains("yaml-language-server:") {
        let line_end = if draft.yaml.contains("\r\n") { "\r\n" } else { "\n" };
        draft.yaml.insert_str(0, &format!("# yaml-language-server: $schema={SCHEMA_FILE}{line_end}"));
    }
    let (flow, mut problems) = flow::parse(origin, &draft.yaml, &Overrides::default()).map_err(invalid)?;
    let mut files = template.files_with(draft.yaml);
    files.insert(SCHEMA_FILE.into(), format!("{:#}\n", flow::schema()).into());
    folder::write(&dir, &files)?;
    // A flow of this name may have been here before.
    life::begin(root, &name, &places::state(root, &dir.join(FLOW_FILE)))?;

    if wants_test(&flow) {
        let empty =
            problems.iter_mut().filter(|problem| problem.kind == DiagnosticKind::EmptyVar("test".into()));
        empty.for_each(|problem| {
            problem.message = "no test command was found, and the flow needs one to run".into()
        });
    }
    problems.extend(missing_cli(root, &flow));
    let commands = next_steps(&flow, super::all(root).len() > 1);
    Ok(Created { name, dir, notes: draft.notes, problems, commands })
}

struct FlowDraft {
    yaml: String,
    notes: Vec<(String, String)>,
}

impl FlowDraft {
    fn set(&mut self, keys: &[&str], value: impl Into<Value>) -> Result<()> {
        let value = value.into();
        self.notes.push((keys.join("."), value.as_str().map_or_else(|| value.to_string(), String::from)));
        self.yaml = flow::set(&self.yaml, keys, Some(value))?;
        Ok(())
    }

    /// A template that has not chosen its agent takes the first CLI that is installed.
    fn fit_agent(&mut self, root: &Path, template: &Template, request: &InitRequest) -> Result<()> {
        let written = template.config()["agent"].clone();
        let installed = if template.leaves_cli_open() { detect::installed_cli(root) } else { None };
        let Some(cli) = request.cli.as_deref().or(installed) else { return Ok(()) };
        self.set(&["agent", "cli"], cli)?;
        if written["cli"].as_str().unwrap_or("claude") != cli
            || ["command", "acp"].iter().any(|key| written.get(key).is_some())
        {
            for key in ["command", "acp", "path", "model", "retry_model", "args", "allowed_tools", "prices"] {
                self.yaml = flow::set(&self.yaml, &["agent", key], None)?;
            }
        }
        Ok(())
    }

    fn fit_gate(&mut self, root: &Path, template: &Template, request: &InitRequest) -> Result<()> {
        let flow = &template.flow;
        let detected = || if wants_test(flow) { detect::test_command(root) } else { None };
        match request.gate.clone().or_else(detected) {
            Some(line) if flow.vars.contains_key("test") => self.set(&["vars", "test"], line)?,
            Some(line) => self.set(&["gate"], line)?,
            None => {}
        }
        let is_gated = |each: &flow::Loop| each.gate.is_some() || request.gate.is_some();
        if template.config().get("worktree").is_some()
            || !flow.loops.iter().any(|each| each.worktree.isolated && is_gated(each))
        {
            return Ok(());
        }
        if let Some(line) = detect::setup_command(root) {
            self.set(&["worktree", "setup"], line)?;
        }
        let files = detect::env_files(root);
        if files.is_empty() { Ok(()) } else { self.set(&["worktree", "copy"], files) }
    }
}

fn missing_cli(root: &Path, flow: &Flow) -> Option<Diagnostic> {
    let mut usual_names = flow.loops.iter().filter_map(|each| each.agent.program.usual_name());
    let name = usual_names.find(|name| process::which(name, root).is_none())?;
    let known = Program::names().collect::<Vec<_>>().join(", ");
    Some(
        Diagnostic::warning(format!("the flow uses `{name}`, which is not on PATH"))
            .help(format!("install it, or set `agent.cli` in {FLOW_FILE} to one that you have: {known}")),
    )
}

fn next_steps(flow: &Flow, is_one_of_several: bool) -> Vec<String> {
    let choice = if is_one_of_several { format!(" -f {}", flow.name) } else { String::new() };
    let takes_three =
        |each: &flow::Loop| each.tracker.is_some() && each.max_agents.is_none_or(|most| most >= 3);
    let agents = if flow.loops.iter().any(takes_three) { " --agents 3" } else { "" };
    let wants_items = flow.loops[0].tracker.is_some() && !flow.loops[0].has_outputs();
    let add = wants_items.then(|| format!("ralph add{choice} \"What you want done\""));
    add.into_iter().chain([format!("ralph run{choice}{agents}")]).collect()
}
