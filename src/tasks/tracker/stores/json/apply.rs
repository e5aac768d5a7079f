//! A batch of edits to a JSON store.

use serde_json::{Value, json};

use super::object::{Object, gap_before};
use super::reader::OURS;
use crate::tasks::tracker::contents::Tracker;
use crate::tasks::tracker::edit::{Addition, Edit};
use crate::tasks::tracker::splice::Splices;
use crate::tasks::tracker::stores::layout::{Dialect, JsonList, Place, StoreLayout};
use crate::tasks::tracker::stores::progress::Record;

type Members = Vec<(&'static str, Value)>;

pub fn apply(tracker: &Tracker, layout: &StoreLayout, list: &JsonList, edits: &[Edit]) -> String {
    let text = tracker.text();
    let mut splices = Splices::default();
    for (at, progress) in layout.progress_after(&tracker.items, edits) {
        let task = &layout.tasks[at];
        let Place::Object(range) = &task.place else { continue };
        let Ok(object) = Object::parse(text, &text[range.clone()]) else { continue };
        if progress.status != task.progress.status {
            let (key, value) = match list.dialect {
                Dialect::Prd { .. } => ("passes", json!(progress.is_done())),
                Dialect::TaskMaster { .. } => ("status", json!(progress.status)),
            };
            object.set(key, Some(&value.to_string()), &mut splices);
        }
        let record = progress.record.to_json();
        if record != task.progress.record.to_json() {
            object.set(OURS, record.as_deref(), &mut splices);
        }
    }
    append(text, list, new_entries(layout, list.dialect, &tracker.additions(edits)), &mut splices);
    if let Some(queued) = tracker.queued_after(edits)
        && let Some(holder) = &list.holder
        && let Ok(holder) = Object::parse(text, &text[holder.clone()])
    {
        holder.set(OURS, Record::of_queue(queued.to_string()).to_json().as_deref(), &mut splices);
    }
    splices.apply(text)
}

fn new_entries(layout: &StoreLayout, dialect: Dialect, additions: &[Addition]) -> Vec<Members> {
    let mut numbering = layout.numbering.clone();
    let entry = |(count, new): (u64, &Addition)| match dialect {
        Dialect::Prd { last_priority } => {
            new_story(new, last_priority.map(|last| (last as u64).saturating_add(count)))
        }
        Dialect::TaskMaster { quotes_ids } => {
            let id = numbering.as_mut().map(|numbering| numbering.take(new.id)).unwrap_or_default();
            new_task(new, &id, quotes_ids)
        }
    };
    (1..).zip(additions).map(entry).collect()
}

fn new_story(new: &Addition, priority: Option<u64>) -> Members {
    let members = [
        ("id", new.id.map(Value::from)),
        ("title", Some(new.title.into())),
        ("description", (!new.body.is_empty()).then(|| new.body.into())),
        ("dependsOn", (!new.depends_on.is_empty()).then(|| json!(new.depends_on))),
        ("priority", priority.map(Value::from)),
        ("passes", Some(false.into())),
    ];
    members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

fn new_task(new: &Addition, id: &str, quotes_ids: bool) -> Members {
    let written = |id: &str| match id.parse::<u64>() {
        Ok(number) if !quotes_ids && number.to_string() == id => json!(number),
        _ => json!(id),
    };
    vec![
        ("id", written(id)),
        ("title", new.title.into()),
        ("description", new.body.into()),
        ("details", "".into()),
        ("testStrategy", "".into()),
        ("status", "pending".into()),
        ("dependencies", new.depends_on.iter().map(|id| written(id)).collect()),
        ("priority", "medium".into()),
        ("subtasks", json!([])),
    ]
}

/// New entries come last, and are laid out like the last one.
fn append(text: &str, list: &JsonList, entries: Vec<Members>, splices: &mut Splices) {
    if entries.is_empty() {
        return;
    }
    let last = list.entries.last();
    let (outer, inner) = match last.and_then(|range| Object::parse(text, &text[range.clone()]).ok()) {
        Some(object) => (gap_before(text, object.text), object.gap()),
        None => (" ", " "),
    };
    let closing = if inner.contains('\n') { outer } else { "" };
    for (count, members) in entries.iter().enumerate() {
        let members: Vec<String> =
            members.iter().map(|(key, value)| format!("{inner}\"{key}\": {value}")).collect();
        let comma = if last.is_some() || count > 0 { "," } else { "" };
        let entry = format!("{comma}{outer}{{{}{closing}}}", members.join(","));
        splices.insert(last.map_or(list.start + 1, |range| range.end), entry);
    }
}
