//! A batch of edits to a `prd.json`.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::json::{Object, gap_before};
use super::layout::{OURS, PrdLayout};
use crate::tasks::tracker::Edit;
use crate::tasks::tracker::contents::Tracker;
use crate::tasks::tracker::edit::Addition;
use crate::tasks::tracker::queued::VERSION;
use crate::tasks::tracker::splice::Splices;
use crate::tasks::tracker::state::WrittenState;

#[derive(Serialize)]
struct Versioned<'a> {
    version: u64,
    #[serde(flatten)]
    state: &'a WrittenState,
}

pub fn apply(tracker: &Tracker, layout: &PrdLayout, edits: &[Edit]) -> String {
    let text = tracker.text();
    let mut states: BTreeMap<usize, WrittenState> = BTreeMap::new();
    for edit in edits {
        let Some(at) = edit.item().and_then(|id| tracker.find(id)) else { continue };
        let state = states.entry(at).or_insert_with(|| layout.stories[at].state.clone());
        match edit {
            Edit::AddDependencies { id, on } => {
                state.apply(
                    &Edit::AddDependencies { id: id.clone(), on: tracker.items()[at].lacks(on) },
                    false,
                );
            }
            _ => state.apply(edit, false),
        }
    }

    let mut splices = Splices::default();
    for (at, state) in states {
        let story = &layout.stories[at];
        let Ok(object) = Object::parse(text, &text[story.range.clone()]) else { continue };
        if state.done != story.state.done {
            object.set("passes", Some(&state.done.to_string()), &mut splices);
        }
        if notes(&state) != notes(&story.state) {
            object.set(OURS, notes(&state).as_deref(), &mut splices);
        }
    }
    add(text, layout, &tracker.additions(edits), &mut splices);
    if let Some(queued) = tracker.queued_after(edits)
        && let Ok(top) = Object::parse(text, text.trim_start_matches('\u{feff}'))
    {
        let record = json!({"version": VERSION, "queued": queued.to_string()});
        top.set(OURS, Some(&record.to_string()), &mut splices);
    }
    splices.apply(text)
}

/// `None` when there is nothing to keep.
fn notes(state: &WrittenState) -> Option<String> {
    let is_bare =
        *state == WrittenState { done: state.done, reopened: state.reopened, ..WrittenState::default() };
    serde_json::to_string(&Versioned { version: VERSION, state }).ok().filter(|_| !is_bare)
}

/// New stories come last in the file and in priority, and are laid out like the last one.
fn add(text: &str, layout: &PrdLayout, additions: &[Addition], splices: &mut Splices) {
    if additions.is_empty() {
        return;
    }
    let last = layout.stories.iter().max_by_key(|story| story.range.start).map(|story| story.range.clone());
    let (outer, inner) = match last.clone().and_then(|range| Object::parse(text, &text[range]).ok()) {
        Some(object) => (gap_before(text, object.text), object.gap()),
        None => (" ", " "),
    };
    let closing = if inner.contains('\n') { outer } else { "" };
    let is_ranked = layout.stories.iter().all(|story| story.priority.is_some());
    let highest = layout.stories.iter().filter_map(|story| story.priority).fold(0.0, f64::max) as u64;
    for (count, new) in (1..).zip(additions) {
        let members: [(&str, Option<Value>); 6] = [
            ("id", new.id.map(Value::from)),
            ("title", Some(new.title.into())),
            ("description", Some(new.body).filter(|body| !body.is_empty()).map(Value::from)),
            ("dependsOn", (!new.depends_on.is_empty()).then(|| json!(new.depends_on))),
            ("priority", is_ranked.then(|| highest.saturating_add(count).into())),
            ("passes", Some(false.into())),
        ];
        let members =
            members.into_iter().filter_map(|(key, value)| Some(format!("{inner}\"{key}\": {}", value?)));
        let comma = if last.is_some() || count > 1 { "," } else { "" };
        let story = format!("{comma}{outer}{{{}{closing}}}", members.collect::<Vec<_>>().join(","));
        splices.insert(last.as_ref().map_or(layout.list.start + 1, |range| range.end), story);
    }
}
