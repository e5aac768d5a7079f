//! A batch of edits to the files of a Backlog.md folder.

use std::ops::Range;
use std::sync::Arc;

use super::files::{Backlog, ESCAPED_COMMENT, TaskFile};
use super::header::scalar;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::tasks::tracker::contents::Tracker;
use crate::tasks::tracker::edit::{Addition, Edit};
use crate::tasks::tracker::lines::{newline, range, trim};
use crate::tasks::tracker::splice::Splices;
use crate::tasks::tracker::stores::layout::{Place, StoreLayout};
use crate::tasks::tracker::stores::progress::Progress;

/// The gap that Backlog.md leaves between the ordinals of new tasks.
const ORDINAL_STEP: f64 = 1000.0;
const MAX_NAME_BYTES: usize = 100;

/// The folder after `edits`. A file that they leave alone is shared with `before`.
pub fn apply(tracker: &Tracker, layout: &StoreLayout, before: &Backlog, edits: &[Edit]) -> Result<Backlog> {
    let mut after = before.clone();
    for (item, progress) in layout.progress_after(&tracker.items, edits) {
        let task = &layout.tasks[item];
        let Place::File(at) = task.place else { continue };
        let file = &before.files[at];
        let text = rewritten(file, &task.progress, &progress);
        if text != file.text {
            after.files[at] = Arc::new(TaskFile::parse(&file.path, text)?);
        }
    }
    let mut numbering = layout.numbering.clone();
    let mut ordinal = before.files.iter().filter_map(|file| file.ordinal).reduce(f64::max);
    for new in tracker.additions(edits) {
        if let Some(only) = &before.only
            && !new.body.starts_with("**Source:**")
        {
            return Err(Diagnostic::error("this file is one task, so it takes no more items")
                .at_line(only, 1)
                .help("name its folder, as in `--flow backlog`"));
        }
        let id = numbering.as_mut().map(|numbering| numbering.take(new.id)).unwrap_or_default();
        ordinal = ordinal.map(|last| last + ORDINAL_STEP);
        let text = new_task(&new, &id, &layout.statuses.open, ordinal);
        after.files.push(Arc::new(TaskFile::parse(&before.folder.join(file_name(&id, new.title)), text)?));
    }
    after.files.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(after)
}

fn rewritten(file: &TaskFile, old: &Progress, new: &Progress) -> String {
    let mut splices = Splices::default();
    if new.status != old.status {
        set_status(file, &new.status, &mut splices);
    }
    if new.is_done() != old.is_done() {
        let is_ticked = |at: usize| file.text.as_bytes()[at] != b' ';
        for &at in file.boxes.iter().filter(|&&at| is_ticked(at) != new.is_done()) {
            splices.replace(at..at + 1, if new.is_done() { "x" } else { " " });
        }
    }
    let record = new.record.to_json();
    if record != old.record.to_json() {
        set_record(file, record, &mut splices);
    }
    splices.apply(&file.text)
}

/// Keeps the value's quotes, and a comment after it.
fn set_status(file: &TaskFile, status: &str, splices: &mut Splices) {
    let entry = &file.text[file.status_entry.clone()];
    match entry.split_once(':') {
        Some((_, value)) if !file.status.is_empty() => {
            let value = value.trim();
            let comment = value.match_indices(" #").map(|(at, _)| at).find(|&at| at >= file.status.len());
            let value = value[..comment.unwrap_or(value.len())].trim_end();
            splices.replace(range(&file.text, value), scalar(status, value));
        }
        found => {
            let line_end = if found.is_some() { "" } else { newline(&file.text) };
            splices.replace(file.status_entry.clone(), format!("status: {}{line_end}", scalar(status, "")));
        }
    }
}

/// A new record goes at the end of the file. Removing it undoes that exactly.
fn set_record(file: &TaskFile, json: Option<String>, splices: &mut Splices) {
    let (text, line_end) = (&file.text, newline(&file.text));
    // A `>` could end the comment, and a `<` could start one of Backlog.md's markers.
    let comment =
        json.map(|json| format!("<!-- ralph {} -->", json.replace('>', "\\u003e").replace('<', "\\u003c")));
    match (file.record_line.clone(), comment) {
        (Some(line), Some(comment)) => splices.replace(line, comment),
        (None, Some(comment)) => {
            let closing = if text.ends_with(line_end) { line_end } else { "" };
            splices.insert(text.len(), format!("{line_end}{comment}{closing}"));
        }
        (Some(line), None) => splices.replace(with_line_ends(text, line, line_end), ""),
        (None, None) => {}
    }
}

/// A line with the line end before it, and with its own too if it stands after a blank line.
fn with_line_ends(text: &str, line: Range<usize>, line_end: &str) -> Range<usize> {
    let Some(before) = text[..line.start].strip_suffix(line_end) else { return line };
    let stands_apart = before.ends_with(line_end) && text[line.end..].starts_with(line_end);
    before.len()..line.end + if stands_apart { line_end.len() } else { 0 }
}

fn new_task(new: &Addition, id: &str, status: &str, ordinal: Option<f64>) -> String {
    let dependencies: Vec<String> = new.depends_on.iter().map(|id| scalar(id, "")).collect();
    let mut text = format!(
        "---\nid: {}\ntitle: {}\nstatus: {}\nassignee: []\nlabels: []\ndependencies: [{}]\n",
        scalar(id, ""),
        scalar(trim(new.title), ""),
        scalar(status, ""),
        dependencies.join(", ")
    );
    text.extend(ordinal.map(|ordinal| format!("ordinal: {ordinal}\n")));
    text.push_str("---\n");
    let body = trim(new.body).replace("<!--", ESCAPED_COMMENT);
    if !body.is_empty() {
        text.push_str(&format!(
            "\n## Description\n\n<!-- SECTION:DESCRIPTION:BEGIN -->\n{body}\n<!-- SECTION:DESCRIPTION:END -->\n"
        ));
    }
    text
}

/// `task-7 - Words-of-the-title.md`
fn file_name(id: &str, title: &str) -> String {
    let hyphenated = |text: &str| {
        let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
        let name = words.collect::<Vec<_>>().join("-");
        name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned()
    };
    format!("{} - {}.md", hyphenated(&id.to_lowercase()), hyphenated(title))
}
