//! The report as one page that needs no other file and runs no script.

use std::time::Duration;

use chrono::Local;
use handlebars::Handlebars;
use serde_json::{Value, json};

use super::charts::Charts;
use super::{Report, Row, Transcript};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::SandboxInForce;
use crate::model::item::{Key, State};
use crate::model::launch::LaunchRecord;
use crate::model::text;
use crate::ui::view::{GateRun, Tone, limit_text};

/// The end of each launch's log that the page holds.
const LOG_BYTES: u64 = 64 << 10;
/// For all transcripts and gate output together. The items that need a person draw on it first.
const QUOTED_BYTES: usize = 4 << 20;
/// This many items of a group that needs a person start unfolded.
const UNFOLDED: usize = 3;
const FILES: usize = 500;

impl Report {
    pub fn html(&self) -> Result<String> {
        let mut templates = Handlebars::new();
        templates.register_escape_fn(|raw| handlebars::html_escape(&text::clean(raw)));
        let page = templates.render_template(include_str!("page.html"), &self.page());
        page.map_err(|error| Diagnostic::caused("cannot draw the report", error))
    }

    fn page(&self) -> Value {
        let mut room = QUOTED_BYTES;
        let look = |row: &&Row| {
            let diff = if row.tests_diff().is_empty() {
                String::new()
            } else {
                quote(&mut room, || row.tests_diff().into())
            };
            json!({"name": row.name, "title": row.title, "why": row.concerns_text(), "lines": row.evidence_lines(20), "diff": diff})
        };
        let looks: Vec<Value> = self.to_look_at().iter().map(look).collect();
        let group = |(state, heading, rows): (State, &str, Vec<&Row>)| {
            let urgent = matches!(state, State::Waiting | State::Failed);
            let rows =
                rows.iter().enumerate().map(|(at, row)| self.item(row, urgent && at < UNFOLDED, &mut room));
            json!({"heading": heading, "tone": Tone::of_state(state), "count": rows.len(), "rows": rows.collect::<Value>()})
        };
        let groups: Value = self.groups().map(group).collect();
        let (counts, velocity) = (self.counts, &self.velocity);
        let or_dash = |figure: Option<String>| figure.unwrap_or("–".into());
        let cost_limit = self.limit_on_all("cost_usd");
        let tile =
            |label, figure, note: Option<String>| json!({"label": label, "figure": figure, "note": note});
        let tiles = [
            tile("Done", format!("{} of {}", counts.done, counts.total), Some(self.share_text())),
            tile(
                "Need you",
                counts.failed.saturating_add(counts.waiting).to_string(),
                Some(format!("{} failed, {} waiting", counts.failed, counts.waiting)),
            ),
            tile(
                "Cost",
                self.spend.cost_text(),
                cost_limit.map(|limit| format!("limit {}", text::dollars(limit.value))),
            ),
            tile(
                "Tokens",
                self.spend.tokens_text(),
                self.spend.cached_tokens.map(|cached| format!("and {} cached", text::tokens(cached))),
            ),
            tile("Time", millis(self.millis), Some(text::count(self.launches().len(), "launch"))),
            tile(
                "Items an hour",
                or_dash(velocity.items_per_hour.map(|rate| format!("{rate:.*}", usize::from(rate < 100.0)))),
                velocity.launches_per_item.map(|launches| format!("{launches:.1} launches each")),
            ),
        ];
        let limits = self.limits.iter().map(|limit| format!("{} ({})", limit_text(limit), limit.source));
        let charts = Charts { report: self };
        let warnings = self.warnings.iter().map(|notice| notice.text.clone());
        json!({
            "style": include_str!("page.css"),
            "flow": self.flow,
            "run": self.run,
            "started": self.started.with_timezone(&Local).format("%-d %B %Y, %H:%M %:z").to_string(),
            "tone": self.headline.0,
            "headline": self.headline.1,
            "ending": self.ending_text(),
            "progress": self.progress_text(),
            "tiles": tiles,
            "changes": self.changes.as_ref().map(|changes| json!({"summary": changes.summary(), "files": changes.diffstat(FILES).join("\n")})),
            "launches": self.purposes_text().map(|purposes| format!("{}. {purposes}.", self.spend_text())),
            "next": self.next,
            "ticks": charts.time_ticks(),
            "lanes": charts.lanes(),
            "curve": charts.curve(),
            "look_count": looks.len(),
            "looks": looks,
            "groups": groups,
            "unchecked": self.unchecked(),
            "gates": self.gates_before.iter().map(|gate| gate_step(gate, false, &mut room)).collect::<Value>(),
            "warnings": self.problems.iter().map(Diagnostic::to_string).chain(self.refusals_text()).chain(warnings).collect::<Value>(),
            "sandbox": SandboxInForce::describe(&self.sandbox),
            "limits": text::join(limits, ", "),
        })
    }

    fn item(&self, row: &Row, unfolded: bool, room: &mut usize) -> Value {
        // The latest are quoted first, since they tell how it ended.
        let launches = row.launches.iter().rev();
        let mut steps: Vec<_> =
            launches.map(|launch| (launch.started, self.launch_step(launch, room))).collect();
        for (back, gate) in row.gates.iter().rev().enumerate() {
            steps.push((gate.at, gate_step(gate, unfolded && back == 0 && !gate.went_well(), room)));
        }
        steps.sort_by_key(|(at, _)| *at);
        let note = |label, text: &str| json!({"label": label, "text": text});
        let added = text::join(row.added.iter().map(Key::label), ", ");
        let mut notes: Vec<_> = row.state_now.iter().map(|state| note("Now", state.name())).collect();
        notes.extend(row.decisions.iter().map(|decision| note("Decided", decision)));
        notes.extend(row.sent_back.iter().map(|reason| note("Sent back", reason)));
        if !added.is_empty() {
            notes.push(note("Added", &added));
        }
        notes.extend(row.branch.iter().map(|branch| note("Work kept on", branch)));
        json!({
            "place": self.items.element_offset(row),
            "name": row.name,
            "title": row.title,
            "open": unfolded,
            "commits": row.commits_text(),
            "spend": row.spend_text(),
            "reason": row.reason,
            "notes": notes,
            "evidence": row.evidence_lines(20),
            "next": row.next,
            "steps": steps.into_iter().map(|(_, step)| step).collect::<Value>(),
        })
    }

    fn launch_step(&self, launch: &LaunchRecord, room: &mut usize) -> Value {
        let quoted = quote(room, || {
            let mut transcript = Transcript::end_of(&self.state_folder, launch, LOG_BYTES);
            let cut = transcript.length().is_some_and(|length| length > LOG_BYTES);
            let note = if cut { format!("[the end of {}]", launch.log) } else { String::new() };
            text::join([note, transcript.read_all(true).join("\n")], "\n")
        });
        let facts = [
            launch.who(),
            text::join([launch.cli.as_str(), launch.model.as_deref().unwrap_or_default()], " "),
            launch.millis.map(millis).unwrap_or_default(),
            launch.usage.cost_usd.map(text::dollars).unwrap_or_default(),
        ];
        let what = text::join([format!("launch {}", launch.launch), launch.step()], ", ");
        let what =
            text::join([format!("{what}: {}", launch.result()), text::line(&launch.reason, 200)], " – ");
        json!({"tone": launch.tone(), "what": what, "facts": text::join(facts, " · "), "text": quoted, "open": false})
    }
}

fn gate_step(gate: &GateRun, unfolded: bool, room: &mut usize) -> Value {
    let tone = if gate.went_well() { Tone::Good } else { Tone::Bad };
    let quoted = quote(room, || gate.output.clone());
    json!({"tone": tone, "what": gate.verdict(), "facts": millis(gate.millis), "text": quoted, "open": unfolded})
}

fn quote(room: &mut usize, text: impl FnOnce() -> String) -> String {
    if *room == 0 {
        return "Left out to keep this page small. `ralph logs ID` shows it.".into();
    }
    let text = text();
    *room = room.saturating_sub(text.len());
    if text.trim().is_empty() { "No output.".into() } else { text }
}

fn millis(millis: u64) -> String {
    text::duration(Duration::from_millis(millis))
}
