//! A flow's outputs and conversations as documents: one for each loop, and a summary.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{GuideFiles, conversation, guide_files, import};
use crate::agent::conversation::{Role, Turn};
use crate::agent::outputs::{self, Values};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::Loop;
use crate::model::text;
use crate::system::fs;
use crate::tasks::board::{Board, Entry};
use crate::tasks::project::{Project, flows};
use crate::tasks::store;

const VERSION: u32 = 1;
const SUMMARY: &str = "summary.json";
const MARK: &str = "<!-- Written by `ralph export`, which will replace this file. -->";
const HIGHLIGHT_WIDTH: usize = 100;

/// Gives the files that it wrote. It replaces only those of an earlier export.
pub fn export(project: &Project, folder: &Path) -> Result<Vec<PathBuf>> {
    let (board, known) = (store::read(project)?, with_later_records(project)?);
    let (mut files, mut highlights) = (Vec::<(String, String)>::new(), Vec::new());
    for (index, spec) in project.flow.loops.iter().enumerate() {
        let is_taken = project.flow.position(spec.short_key()).is_some_and(|other| other != index);
        let page = Page::of(project, spec, board.entries_of(index).collect(), &known)?;
        highlights.push(format!("{}: {}", spec.name, text::line(&page.highlight(), HIGHLIGHT_WIDTH)));
        files.push((format!("{}.md", if is_taken { &spec.key } else { spec.short_key() }), page.markdown()));
    }
    let (phase, status) = standing(project, &board);
    let listed: Vec<Value> =
        files.iter().map(|(path, _)| json!({"path": path, "type": "markdown"})).collect();
    let summary = json!({
        "version": VERSION,
        "sessionId": project.flow.name,
        "exportedAt": guide_files::now(),
        "phase": phase,
        "status": status,
        "files": listed,
        "highlights": highlights,
    });
    files.push((SUMMARY.into(), format!("{summary:#}\n")));

    std::fs::create_dir_all(folder).map_err(|error| Diagnostic::io("create", folder, &error))?;
    let paths = files.iter().map(|(name, _)| free(folder, name)).collect::<Result<Vec<_>>>()?;
    paths.iter().zip(&files).try_for_each(|(path, (_, text))| fs::write_atomic(path, text.as_bytes()))?;
    Ok(paths)
}

fn free(folder: &Path, name: &str) -> Result<PathBuf> {
    let path = fs::confine(folder, name)?;
    let is_ours = |text: &str| text.starts_with(MARK) || name == SUMMARY && text.contains("\"exportedAt\"");
    if fs::read_text(&path, u64::MAX)?.is_some_and(|file| !is_ours(&file.text)) {
        let problem = Diagnostic::error(format!(
            "{} is not from an earlier export, so nothing was written",
            path.display()
        ));
        return Err(problem.help("move it, or choose another folder with --output"));
    }
    Ok(path)
}

/// A flow that took over these outputs may have gone on to fill one of them as its record.
fn with_later_records(project: &Project) -> Result<Values> {
    let mut known = guide_files::outputs(project)?;
    let is_heir =
        |other: &Project| import::origin(other).is_ok_and(|name| name.as_ref() == Some(&project.flow.name));
    for heir in import::other_flows(project).filter(is_heir) {
        for name in heir.flow.loops.iter().filter_map(|spec| spec.mode.guide()?.record.as_ref()) {
            known
                .extend(guide_files::output(&heir, name).ok().flatten().map(|record| (name.clone(), record)));
        }
    }
    Ok(known)
}

fn standing<'a>(project: &'a Project, board: &Board) -> (&'a str, &'static str) {
    let Some(open) = board.loops().iter().position(|each| !each.complete) else {
        return ("Complete", "Completed");
    };
    let status = if !flows::live_runs(&project.state).is_empty() {
        "Active"
    } else if board.loops().iter().any(|each| each.counts.failed > 0) {
        "Errored"
    } else {
        "Paused"
    };
    (&project.flow.loops[open].name, status)
}

struct Page<'a> {
    spec: &'a Loop,
    outputs: Vec<(&'a str, &'a Value)>,
    items: Vec<(Entry<'a>, Vec<Turn>)>,
}

impl<'a> Page<'a> {
    fn of(project: &Project, spec: &'a Loop, entries: Vec<Entry<'a>>, known: &'a Values) -> Result<Self> {
        let names = spec.mode.guide().into_iter().flat_map(|guide| guide.written());
        let outputs = names.filter_map(|name| Some((name, known.get(name)?))).collect();
        let with_turns = |entry: Entry<'a>| {
            let mut turns = GuideFiles::of(project, &entry.key())
                .map_or(Ok(Vec::new()), |guide_files| guide_files.turns())?;
            turns.retain(|turn| matches!(turn.role, Role::Agent | Role::Closing | Role::Person));
            Ok((entry, turns))
        };
        Ok(Self { spec, outputs, items: entries.into_iter().map(with_turns).collect::<Result<_>>()? })
    }

    fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.items.iter().flat_map(|(_, turns)| turns)
    }

    fn markdown(&self) -> String {
        let mut parts = vec![format!("{MARK}\n# {}", self.spec.name)];
        for (name, value) in &self.outputs {
            let declared = self
                .spec
                .mode
                .guide()
                .into_iter()
                .flat_map(|guide| &guide.outputs)
                .find(|spec| spec.name == *name);
            let body = outputs::readable(value);
            let fence = declared.and_then(|spec| spec.fence.as_ref());
            parts.push(format!("## {}", declared.map_or_else(|| outputs::heading(name), outputs::title)));
            parts.push(fence.map_or(body.clone(), |language| outputs::fenced(language, &body)));
        }
        if self.turns().next().is_some() {
            parts.push("## Conversation".into());
        } else if self.spec.mode.guide().is_none_or(|guide| !guide.keeps_transcript())
            && !self.items.is_empty()
        {
            let line = |(entry, _): &(Entry, _)| {
                format!("- {}: {} ({})", entry.id(), entry.title(), entry.state().name())
            };
            parts.extend(["## Items".into(), self.items.iter().map(line).collect::<Vec<_>>().join("\n")]);
        }
        for (entry, turns) in self.items.iter().filter(|(_, turns)| !turns.is_empty()) {
            if self.items.len() > 1 {
                parts.push(format!("### {}: {}", entry.id(), entry.title()));
            }
            parts.extend(turns.iter().map(quoted));
        }
        if parts.len() == 1 {
            parts.push("Nothing has been recorded here yet.".into());
        }
        parts.join("\n\n") + "\n"
    }

    fn highlight(&self) -> String {
        let first_reply = || {
            self.turns().find(|turn| turn.role != Role::Person).map(|turn| conversation::spoken(&turn.text))
        };
        let closed = self.items.iter().filter(|(entry, _)| entry.state().is_closed()).count();
        let count = || format!("{closed} of {} finished", text::count(self.items.len(), "item"));
        self.outputs
            .iter()
            .find_map(|(name, value)| gist(name, value))
            .or_else(first_reply)
            .unwrap_or_else(count)
    }
}

/// A quote, in which nothing that was said can pass for a heading of the document.
fn quoted(turn: &Turn) -> String {
    let (who, words) = match turn.role {
        Role::Person => ("Person", turn.text.clone()),
        _ => ("Agent", conversation::spoken(&turn.text)),
    };
    let lines: Vec<String> = words.lines().map(|line| format!("> {line}").trim_end().into()).collect();
    format!("**{who}**\n\n{}", lines.join("\n"))
}

/// An output in a line: its sentences, the ids that it names, and its lists' titles.
fn gist(name: &str, value: &Value) -> Option<String> {
    if let Some(status) = value["finalStatus"].as_str() {
        let iterations = outputs::at_path(value, "iterations").len();
        return Some(format!("{status} after {}", text::count(iterations, "iteration")));
    }
    let line = match value {
        Value::String(text) if text.contains(' ') || name.ends_with("Id") => text.clone(),
        Value::Object(fields) => {
            text::join(fields.iter().filter_map(|(name, field)| gist(name, field)), "; ")
        }
        Value::Array(entries) if !entries.is_empty() => {
            let titles = entries.iter().filter_map(|entry| {
                let first = || entry.as_object()?.values().next()?.as_str();
                entry.as_str().or(entry["title"].as_str()).or_else(first)
            });
            format!("{} ({}): {}", outputs::heading(name), entries.len(), text::join(titles, ", "))
        }
        _ => return None,
    };
    Some(line).filter(|line| !line.is_empty())
}
