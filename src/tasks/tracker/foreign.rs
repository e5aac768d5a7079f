//! Plans of kinds that are not read, and the command that converts them.

use std::path::Path;

use serde_json::{Map, Value};

use super::contents::Tracker;
use super::hidden::Hidden;
use super::lines::{lines, strip_bullet, trim};
use crate::model::diagnostic::Diagnostic;
use crate::model::text;

const OF_HEADINGS: &str = "a plan of headings";
/// The checklist that the refusal suggests importing into.
const IMPORTED: &str = "imported.md";
const STATUS_EMOJI: [char; 12] = ['✅', '⬜', '❌', '🔲', '⏳', '🚧', '🔄', '🟢', '🟡', '🔴', '☐', '☑'];

/// `kind` follows "this looks like".
pub fn refuse(path: &Path, kind: &str) -> Diagnostic {
    Diagnostic::error(format!("this looks like {kind}, which ralph does not read"))
        .at_line(path, 1)
        .help(format!("convert it with {}", import_advice(path)))
}

fn import_advice(path: &Path) -> String {
    let file = text::quoted(&path.to_string_lossy());
    format!("`ralph import {file} --flow {IMPORTED}` (one launch), then `ralph run {IMPORTED}`")
}

/// For a plan that keeps its tasks in a form of its own. Any boxes in it are not its tasks.
pub fn refusal(path: &Path, text: &str) -> Option<Diagnostic> {
    let kind = json_lines(text).or_else(|| cursor_plan(text)).or_else(|| xml_tasks(text))?;
    Some(refuse(path, kind))
}

/// For a YAML file that lists tasks, and so is not a flow.
pub fn yaml_refusal(path: &Path, text: &str) -> Option<Diagnostic> {
    let has_key = |key: &str| lines(text, 0).any(|line| line.text.starts_with(key));
    if has_key("loops:") {
        return None;
    }
    let is_ralphy = has_key("tasks:") && (text.contains("completed:") || text.contains("parallel_group:"));
    let is_list = ["tasks:", "todos:", "stories:", "userStories:", "items:", "- "].into_iter().any(has_key);
    is_list.then(|| refuse(path, if is_ralphy { "ralphy's tasks.yaml" } else { "a list of tasks in YAML" }))
}

/// Why a tracker that was named by itself cannot be run.
pub fn unfit(path: &Path, tracker: &Tracker) -> Option<Diagnostic> {
    let is_empty = tracker.items().is_empty();
    let Some(store) = tracker.store() else {
        let text = tracker.text();
        return refusal(path, text).or_else(|| is_empty.then(|| without_items(path, text)));
    };
    let help = store.remarks.first().map_or("add one with `ralph add`", String::as_str);
    let message = format!("{} has no items: it reads as {}, with no task", path.display(), store.kind());
    is_empty.then(|| Diagnostic::error(message).help(help))
}

fn without_items(path: &Path, text: &str) -> Diagnostic {
    let filled = || lines(text, 0).map(|line| line.rest).filter(|line| !line.is_empty());
    let rows = || filled().filter(|line| line.starts_with('|'));
    let kind = if rows().any(|row| row.contains(STATUS_EMOJI)) {
        "a table with emoji for statuses"
    } else if filled().filter(|line| line.starts_with("##")).count() > 1 {
        OF_HEADINGS
    } else if rows().next().is_some() {
        "a table"
    } else if filled().any(|line| strip_bullet(line).is_some()) {
        "a plain list"
    } else if filled().any(|line| !line.starts_with('#')) {
        "prose"
    } else {
        return Diagnostic::error("this file has no items: none of its lines is a task-list box")
            .at_line(path, 1)
            .help("write each task as `- [ ] what to do`");
    };
    let by_flag =
        if kind == OF_HEADINGS { "pass `--unit heading` if its headings are numbered tasks, " } else { "" };
    Diagnostic::error(format!("this file has no items: it looks like {kind}, with no task-list boxes"))
        .at_line(path, 1)
        .help(format!(
            "{by_flag}write each task as `- [ ] what to do`, or convert it with {}",
            import_advice(path)
        ))
}

fn json_lines(text: &str) -> Option<&'static str> {
    let object = |line: &str| serde_json::from_str::<Map<String, Value>>(line).ok();
    let mut filled = lines(text, 0).map(|line| line.rest).filter(|line| !line.is_empty());
    let first = object(filled.next()?)?;
    if filled.next().is_some_and(|second| object(second).is_none()) {
        return None;
    }
    Some(if first.contains_key("issue_type") {
        "beads issues (JSONL)"
    } else {
        "JSON lines, as beads writes"
    })
}

fn cursor_plan(text: &str) -> Option<&'static str> {
    let mut all = lines(text, 0).map(|line| line.text);
    all.next().filter(|first| trim(first) == "---")?;
    let mut todos = all.take_while(|line| trim(line) != "---").skip_while(|line| line.trim_end() != "todos:");
    let first_todo = todos.nth(1)?;
    trim(first_todo).starts_with("- ").then_some("a Cursor plan, with `todos:` in its front matter")
}

/// Tags in a code fence do not count, since a plan may quote XML.
fn xml_tasks(text: &str) -> Option<&'static str> {
    memchr::memmem::find(text.as_bytes(), b"</task>")?;
    let opens_task =
        |line: &str| ["<task>", "<task ", "<tasks>", "<tasks "].iter().any(|tag| line.starts_with(tag));
    let hidden = Hidden::find(text);
    let has_tasks = text.starts_with("<?xml")
        || lines(text, 0).any(|line| opens_task(line.rest) && hidden.around(&line).is_none());
    has_tasks.then_some("a plan of XML tasks")
}
