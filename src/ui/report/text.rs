//! The report as lines for a terminal: in brief at the end of a run, and in full for `ralph report`.

use std::collections::BTreeSet;
use std::time::Duration;

use chrono::Local;

use super::{Report, Row, Step};
use crate::model::event::Purpose;
use crate::model::event::SandboxInForce;
use crate::model::item::State;
use crate::model::question::{self, Question};
use crate::model::{flow, hosts, text};
use crate::ui::view::{Spend, Status, Told, Tone};

const GATE_LINES: usize = 8;
const DIFF_LINES: usize = 30;
const QUESTION_LINES: usize = 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// The first items of each group.
    Screen,
    Everything,
}

#[derive(Default)]
struct Lines(Vec<Told>);

impl Lines {
    /// Every line passes here, so none carries a control code.
    fn toned(&mut self, tone: Tone, line: impl AsRef<str>) {
        self.0.push(Told { tone, text: text::clean(line.as_ref()) });
    }

    fn plain(&mut self, line: impl AsRef<str>) {
        self.toned(Tone::Plain, line);
    }

    /// With its own line breaks, on which a diff or a list depends.
    fn question(&mut self, question: &Question) {
        let words = text::clean(&question.text);
        let all: Vec<&str> = words.lines().filter(|line| !line.trim().is_empty()).collect();
        for line in all.iter().take(QUESTION_LINES) {
            self.plain(format!("    {}", text::fit(line, 300)));
        }
        if all.len() > QUESTION_LINES {
            self.plain(format!("    and {} more lines", all.len() - QUESTION_LINES));
        }
        question.kind.choices().lines().for_each(|choices| self.plain(format!("    {choices}")));
    }

    /// A line holds its command alone, since zsh would take a pasted comment for arguments.
    fn commands(&mut self, steps: &[Step], last: Option<String>) {
        let commands: Vec<_> = steps.iter().map(|step| step.command.clone()).chain(last).collect();
        if !commands.is_empty() {
            self.plain("\nNext:");
        }
        commands.iter().for_each(|command| self.plain(format!("  {command}")));
    }
}

impl Report {
    /// The closing words of a run, on one screen however many items it had.
    pub fn summary(&self) -> Vec<Told> {
        let mut lines = Lines(self.outcome());
        lines.commands(&self.next, (!self.items.is_empty()).then(|| self.commands.plain("report")));
        lines.0
    }

    /// The summary without its commands.
    pub fn outcome(&self) -> Vec<Told> {
        let mut lines = self.opening();
        for (state, _, rows) in self.groups().filter(|(state, ..)| *state != State::Done) {
            let shown = if matches!(state, State::Waiting | State::Failed) { 3 } else { 2 };
            let shown = if rows.len() == shown + 1 { rows.len() } else { shown };
            let word = if state == State::Pending { "open" } else { state.name() };
            for row in rows.iter().take(shown) {
                let name = text::join([row.name.clone(), text::line(&row.title, 40)], " ");
                let question = Question::from(row.reason.as_str());
                let is_shown_whole =
                    state == State::Waiting && rows.len() == 1 && question.text.contains('\n');
                let reason = if is_shown_whole { "" } else { question::in_brief(&row.reason) };
                let told = text::join([name, text::line(reason, 300)], ": ");
                let kept = row.branch.as_ref().map(|branch| format!("; its work is on branch {branch}"));
                lines.toned(Tone::of_state(state), format!("  {word:8}{told}{}", kept.unwrap_or_default()));
                if is_shown_whole {
                    lines.question(&question);
                }
            }
            if rows.len() > shown {
                lines.plain(format!("  {:8}and {} more {word}", "", rows.len() - shown));
            }
        }
        if self.is_of_do_list {
            self.task_lines(&mut lines);
        }
        if let Some(refusals) = self.refusals_text() {
            lines.toned(Tone::Warning, refusals);
        }
        const NAMED: usize = 3;
        let rows = self.to_look_at();
        if !rows.is_empty() {
            let verb = if rows.len() == 1 { "deserves" } else { "deserve" };
            lines.toned(Tone::Warning, format!("{} {verb} a look:", text::count(rows.len(), "item")));
        }
        for row in rows.iter().take(NAMED) {
            lines.plain(format!(
                "  {}: {}",
                text::join([&row.name, &text::line(&row.title, 40)], " "),
                row.concerns_text()
            ));
        }
        if rows.len() > NAMED {
            lines.plain(format!("  and {} more", rows.len() - NAMED));
        }
        lines.0
    }

    /// Whoever gave one task wants its commit and what that rests on, or to hear that there is none.
    fn task_lines(&self, lines: &mut Lines) {
        let Some(branch) = &self.branch else { return };
        for row in &self.items {
            if let Some(commit) = row.commits.last() {
                let commit = text::short_commit(commit);
                lines.toned(Tone::Good, format!("{} landed on {branch} as {commit}", row.name));
                row.evidence_lines(3).iter().for_each(|line| lines.plain(format!("  {line}")));
            } else if row.state != State::Done {
                lines.plain(format!("Nothing landed on {branch}."));
            }
        }
        for sentence in self.unchecked() {
            lines.toned(Tone::Warning, format!("Not checked: {}", text::line(sentence, 300)));
        }
    }

    pub fn lines(&self, detail: Detail) -> Vec<Told> {
        let mut lines = Lines::default();
        let started = self.started.with_timezone(&Local).format("%Y-%m-%d %H:%M");
        let (run, flow) = (&self.run, &self.flow);
        lines.plain(match self.runs.len() {
            1 => format!("Run {run} of {flow}, started {started}"),
            count => format!("{count} runs of {flow} since {started}; the latest is {run}"),
        });
        lines.0.extend(self.opening().0);
        self.velocity_text().into_iter().for_each(|velocity| lines.plain(format!("Velocity: {velocity}")));
        if !self.sandbox.is_empty() {
            lines.plain(format!("Sandbox: {}", SandboxInForce::describe(&self.sandbox)));
        }
        if let Some(refusals) = self.refusals_text() {
            lines.toned(Tone::Warning, refusals);
        }
        let most = |usual| if detail == Detail::Everything { usize::MAX } else { usual };
        if let Some(changes) = &self.changes {
            lines.plain(format!("\n{}", changes.summary()));
            changes.diffstat(most(10)).iter().for_each(|line| lines.plain(format!("  {line}")));
        }
        self.look_lines(detail, &mut lines);
        for (state, heading, rows) in self.groups() {
            lines.toned(Tone::of_state(state), format!("\n{heading} ({})", rows.len()));
            let shown = most(if matches!(state, State::Done) { 20 } else { 5 });
            rows.iter().take(shown).for_each(|row| self.row_lines(row, detail, &mut lines));
            if rows.len() > shown {
                lines.plain(format!("  and {} more; --all lists them", rows.len() - shown));
            }
        }
        let unchecked = self.unchecked();
        if !unchecked.is_empty() {
            lines.plain("\nNot checked");
        }
        unchecked.iter().for_each(|sentence| lines.plain(format!("  {}", text::line(sentence, 300))));
        if !self.warnings.is_empty() {
            lines.toned(Tone::Warning, format!("\nWarnings ({})", self.warnings.len()));
        }
        let latest = &self.warnings[self.warnings.len().saturating_sub(most(5))..];
        latest.iter().for_each(|notice| lines.plain(format!("  {}", text::line(&notice.text, 300))));
        lines.commands(&self.next, None);
        lines.0
    }

    fn look_lines(&self, detail: Detail, lines: &mut Lines) {
        let most = |usual| if detail == Detail::Everything { usize::MAX } else { usual };
        let rows = self.to_look_at();
        if !rows.is_empty() {
            lines.toned(Tone::Warning, format!("\nDeserves a look ({})", rows.len()));
        }
        for row in rows.iter().take(most(10)) {
            let name = text::join([&row.name, &text::line(&row.title, 60)], "  ");
            lines.plain(format!("  {name}  [{}]", row.concerns_text()));
            row.evidence_lines(most(5)).iter().for_each(|line| lines.plain(format!("      {line}")));
            let diff: Vec<&str> = row.tests_diff().lines().collect();
            for line in diff.iter().take(most(DIFF_LINES)) {
                lines.plain(format!("      | {}", text::fit(&text::clean(line), 200)));
            }
            if diff.len() > most(DIFF_LINES) {
                lines.plain(format!("      and {} more lines; --all shows them", diff.len() - DIFF_LINES));
            }
        }
        if rows.len() > most(10) {
            lines.plain(format!("  and {} more; --all lists them", rows.len() - 10));
        }
    }

    fn opening(&self) -> Lines {
        let mut lines = Lines::default();
        lines.toned(self.headline.0, text::join([self.headline.1, &self.ending_text()], ": "));
        if !self.was_empty {
            lines.plain(self.progress_text());
            lines.plain(self.spend_text());
            self.purposes_text().into_iter().for_each(|purposes| lines.plain(purposes));
        }
        lines
    }

    fn row_lines(&self, row: &Row, detail: Detail, lines: &mut Lines) {
        let facts = row.facts_text();
        let facts = if facts.is_empty() { facts } else { format!("[{facts}]") };
        lines.plain(format!("  {}", text::join([&row.name, &text::line(&row.title, 60), &facts], "  ")));
        let mut under = |label: &str, text: &str| {
            text.lines().for_each(|line| lines.plain(format!("      {label}{line}")));
        };
        under("", &text::abridge(text::clean(&row.reason).trim(), 2000));
        row.decisions.iter().for_each(|decision| under("decided: ", &text::line(decision, 300)));
        if row.concerns.is_empty() {
            let most_names = if detail == Detail::Everything { usize::MAX } else { 3 };
            row.evidence_lines(most_names).iter().for_each(|line| under("", line));
        }
        if row.state == State::Done && detail == Detail::Screen {
            return;
        }
        if let Some(gate) = row.gates.last() {
            under("", &gate.verdict());
            let output = if gate.went_well() { String::new() } else { text::clean(&gate.output) };
            let output: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
            let end = &output[output.len().saturating_sub(GATE_LINES)..];
            end.iter().for_each(|line| under("| ", &text::fit(line, 200)));
        }
        row.branch.iter().for_each(|branch| under("work kept on branch ", branch));
        if !row.launches.is_empty() {
            under("transcript: ", &self.commands.on("logs", &row.name));
        }
        row.next.iter().for_each(|command| under("next: ", command));
    }

    pub(super) fn ending_text(&self) -> String {
        match (&self.finish, self.status) {
            _ if self.was_empty => "there are no items yet".into(),
            (Some(finish), _) => text::abridge(text::clean(&finish.reason).trim(), 1000),
            (None, Status::Dead) => "its process is gone, and it did not say why".into(),
            (None, _) => String::new(),
        }
    }

    /// Such as "5 of 8 items done (4 in this run, landed on main), 1 failed, 2 blocked".
    pub(super) fn progress_text(&self) -> String {
        let (counts, finished) = (self.counts, self.velocity.items_done);
        if counts.total == 0 {
            return "No items".into();
        }
        let landed =
            if self.items.iter().any(|row| !row.commits.is_empty()) { self.branch.as_ref() } else { None };
        let share = if finished != counts.done { Some(self.share_text()) } else { None };
        let note =
            text::join(share.into_iter().chain(landed.map(|branch| format!("landed on {branch}"))), ", ");
        let note = if note.is_empty() { note } else { format!(" ({note})") };
        let others = [
            (counts.skipped, "skipped"),
            (counts.failed, "failed"),
            (counts.waiting, "waiting"),
            (counts.blocked, "blocked"),
            (counts.pending.saturating_add(counts.in_progress), "to do"),
        ];
        let others =
            others.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!(", {count} {word}"));
        format!(
            "{} of {} done{note}{}",
            counts.done,
            text::count(counts.total, "item"),
            others.collect::<String>()
        )
    }

    pub(super) fn share_text(&self) -> String {
        let runs = if self.runs.len() == 1 { "this run" } else { "these runs" };
        format!("{} in {runs}", self.velocity.items_done)
    }

    pub(super) fn spend_text(&self) -> String {
        let launches = text::count(self.launches().len(), "launch");
        let time = text::duration(Duration::from_millis(self.millis));
        format!("{launches} in {time}, cost {}, tokens {}", self.spend.cost_text(), self.spend.tokens_text())
    }

    /// The hosts that the sandbox refused, and the line that would allow them.
    pub(super) fn refusals_text(&self) -> Option<String> {
        if self.refused_hosts.is_empty() {
            return None;
        }
        let all: BTreeSet<String> = self.allowed_hosts.iter().chain(&self.refused_hosts).cloned().collect();
        let (refused, line) = (self.refused_hosts.join(", "), hosts::allowing(&Vec::from_iter(all)));
        let place = flow::place_for_keys(self.is_of_do_list);
        Some(format!(
            "The sandbox refused {refused}. If the work needs that, {place} can allow it:\n  {line}"
        ))
    }

    /// Such as "12 on the work ($3.10), 2 on retries ($0.40)". `None` if all went on the work.
    pub(super) fn purposes_text(&self) -> Option<String> {
        let share = |(purpose, spend): (&Purpose, &Spend)| {
            let what = match purpose {
                Purpose::Work => "the work",
                Purpose::Retry => "retries",
                Purpose::Conflict => "conflicts",
                Purpose::Review => "reviews",
            };
            let cost = spend.cost_usd.map(|_| format!("({})", spend.cost_text())).unwrap_or_default();
            text::join([format!("{} on {what}", spend.launches), cost], " ")
        };
        let has_others = self.spend_by_purpose.keys().any(|&purpose| purpose != Purpose::Work);
        has_others.then(|| format!("Of those, {}", text::join(self.spend_by_purpose.iter().map(share), ", ")))
    }

    pub(super) fn velocity_text(&self) -> Option<String> {
        let velocity = &self.velocity;
        let launch = text::duration(Duration::from_millis(velocity.mean_launch_millis?));
        let cost = velocity
            .cost_usd_per_item
            .map(|cost| format!(" and {}", text::dollars(cost)))
            .unwrap_or_default();
        let (rate, launches) = (velocity.items_per_hour?, velocity.launches_per_item?);
        Some(format!("{rate:.1} items an hour; {launches:.1} launches{cost} an item; {launch} a launch"))
    }
}

impl Row {
    pub(super) fn facts_text(&self) -> String {
        let since = self.state_now.map(|state| format!("now {}", state.name())).unwrap_or_default();
        text::join([self.commits_text(), self.spend_text(), since], "; ")
    }

    pub(super) fn commits_text(&self) -> String {
        text::join(self.commits.iter().map(|commit| text::short_commit(commit)), ", ")
    }

    /// Empty for an item that the run never launched.
    pub(super) fn spend_text(&self) -> String {
        let hosts: BTreeSet<&String> = self.launches.iter().flat_map(|launch| &launch.host).collect();
        let launches =
            text::join([text::count(self.launches.len(), "launch"), text::join(hosts, " and ")], " on ");
        match self.spend.launches {
            0 if self.launches.is_empty() => String::new(),
            0 => launches,
            _ => format!("{launches}, cost {}, tokens {}", self.spend.cost_text(), self.spend.tokens_text()),
        }
    }
}
