//! The output in which a loop records each iteration, its final status, and why it stopped.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::guide_files;
use super::item::GuidedItem;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{Level, RunEnding};
use crate::model::flow::Loop;
use crate::model::job::Progress;
use crate::model::text;
use crate::system::{fs, process};
use crate::tasks::project::Project;
use crate::verify::{gate, junit};

const VERSION: u32 = 1;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    TestsPassing,
    MaxIterations,
    Stuck,
    UserStopped,
    Error,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    /// What other loops and steps have put in the same output.
    #[serde(flatten)]
    others: Map<String, Value>,
    version: u32,
    repo_path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    final_status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    termination_reason: Option<Reason>,
    total_duration_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    final_test_results: Option<TestResults>,
    iterations: Vec<Iteration>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Iteration {
    pub iteration: usize,
    pub started_at: String,
    pub ended_at: String,
    pub duration_ms: u64,
    pub outcome: String,
    pub files_changed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_results: Option<TestResults>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TestResults {
    passed: usize,
    failed: usize,
    skipped: usize,
    total: usize,
    duration_ms: u64,
    failures: Vec<Value>,
}

impl TestResults {
    pub fn of(ran: &gate::GateResult, report: Option<PathBuf>) -> Self {
        let file = report.and_then(|path| fs::read_text(&path, junit::MAX_BYTES).ok()?);
        let failures = file.map(|file| junit::parse(&file.into_plain()).failures).unwrap_or_default();
        let failure = |junit::Failure { name, message, expected, actual, file, line }| {
            let [message, expected, actual] =
                [Some(message), expected, actual].map(|text| text.as_deref().map(process::mask));
            let mut fields = json!({
                "testName": name, "message": message, "expected": expected, "actual": actual, "file": file, "line": line,
            });
            fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
            fields
        };
        let junit::TestCounts { tests: total, failed, skipped } = ran.counts.unwrap_or_default();
        let (passed, failures) =
            (total.saturating_sub(failed + skipped), failures.into_iter().map(failure).collect());
        Self { passed, failed, skipped, total, duration_ms: ran.millis, failures }
    }

    fn failing(&self) -> (usize, Vec<&Value>) {
        (self.failed, self.failures.iter().map(|failure| &failure["testName"]).collect())
    }
}

fn refuse_newer(project: &Project, name: &str, record: &Value) -> Result<()> {
    let Some(version) = record["version"].as_u64().filter(|&version| version > VERSION.into()) else {
        return Ok(());
    };
    let problem =
        Diagnostic::error(format!("this record has version {version}, and this ralph reads up to {VERSION}"));
    Err(problem
        .at_line(&guide_files::output_file(project, name).unwrap_or_default(), 1)
        .help("upgrade ralph"))
}

impl Record {
    fn load(project: &Project, name: &str) -> Result<Self> {
        let value = guide_files::output(project, name)?.unwrap_or_else(|| json!({}));
        refuse_newer(project, name, &value)?;
        let record: Self = serde_json::from_value(value)
            .map_err(|error| Diagnostic::error(format!("the record {name} cannot be read: {error}")))?;
        Ok(record)
    }

    fn save(mut self, project: &Project, name: &str) -> Result<()> {
        self.version = VERSION;
        self.total_duration_ms =
            self.iterations.iter().fold(0, |sum, each| sum.saturating_add(each.duration_ms));
        guide_files::save_output(project, name, &json!(self))
    }

    /// How often in a row the same tests have failed again. Without a report there is no telling.
    fn stuck(&self) -> usize {
        let mut results = self.iterations.iter().rev().filter_map(|each| each.test_results.as_ref());
        let Some(last) = results.next().filter(|last| last.failed > 0) else { return 0 };
        results.take_while(|earlier| earlier.failing() == last.failing()).count()
    }

    /// Gives a sentence for the person.
    fn close(&mut self, reason: Reason) -> String {
        let (passed, total) =
            self.final_test_results.as_ref().map_or((0, 0), |last| (last.passed, last.total));
        let status = match reason {
            Reason::TestsPassing => Some("success"),
            Reason::MaxIterations | Reason::Stuck if passed > 0 => Some("partial"),
            Reason::MaxIterations | Reason::Stuck | Reason::Error => Some("failed"),
            Reason::UserStopped => None,
        };
        self.final_status = status.map(String::from);
        self.termination_reason = Some(reason);
        let tests =
            if total > 0 { format!(", with {passed} of {total} tests passing") } else { String::new() };
        let (why, iterations) = (json!(reason), text::count(self.iterations.len(), "iteration"));
        format!(
            "{} ({}) after {iterations}{tests}",
            status.unwrap_or("unfinished"),
            why.as_str().unwrap_or_default()
        )
    }
}

/// `record` in a template.
pub fn for_templates(project: &Project, name: &str, attempts_left: u32) -> Result<Value> {
    let record = Record::load(project, name)?;
    let told = |each: &Iteration| {
        let files =
            if each.files_changed.is_empty() { "nothing".into() } else { each.files_changed.join(", ") };
        let result = each.error_message.as_ref().unwrap_or(&each.outcome);
        format!("Iteration {} changed {files:.300}: {result}", each.iteration)
    };
    let done = record.iterations.len();
    Ok(json!({
        "iteration": done + 1,
        "last": done + attempts_left as usize,
        "stuck": record.stuck(),
        "history": record.iterations[done.saturating_sub(20)..].iter().map(told).collect::<Vec<_>>(),
        "failures": record.final_test_results.map(|last| last.failures).unwrap_or_default(),
    }))
}

/// Closes the record of a loop that the run left in mid-work. Gives a sentence for the person.
pub fn close_at_end(project: &Project, spec: &Loop, ending: RunEnding) -> Result<Option<String>> {
    let reason = match ending {
        RunEnding::Stopped => Reason::UserStopped,
        RunEnding::Limit => Reason::MaxIterations,
        RunEnding::Broken | RunEnding::Breaker => Reason::Error,
        RunEnding::Complete | RunEnding::NeedsPerson => return Ok(None),
    };
    let Some(name) = spec.mode.guide().and_then(|guide| guide.record.as_ref()) else { return Ok(None) };
    let mut record = Record::load(project, name)?;
    if record.version == 0 || record.termination_reason.is_some() {
        return Ok(None);
    }
    let told = record.close(reason);
    record.save(project, name).map(|()| Some(format!("{name}: {told}")))
}

pub struct Recorder<'a> {
    pub item: &'a GuidedItem<'a>,
}

impl Recorder<'_> {
    fn change_record<T>(&self, change: impl FnOnce(&mut Record) -> T) -> Result<Option<T>> {
        let Some(name) = &self.item.guide.record else { return Ok(None) };
        let mut record = Record::load(self.item.project, name)?;
        let result = change(&mut record);
        record.repo_path = guide_files::shown(self.item.project, &self.item.files.workdir());
        record.save(self.item.project, name).map(|()| Some(result))
    }

    /// A record is history, so a damaged one is set aside and begun again.
    pub fn mend_record(&self) -> Result<()> {
        let Some(name) = &self.item.guide.record else { return Ok(()) };
        if let Ok(Some(record)) = guide_files::output(self.item.project, name) {
            refuse_newer(self.item.project, name, &record)?;
        }
        let (Err(problem), Some(path)) =
            (Record::load(self.item.project, name), guide_files::output_file(self.item.project, name))
        else {
            return Ok(());
        };
        self.item.tell(
            Level::Warning,
            format!("{}; it moves to the stale folder, and starts afresh", problem.message),
        );
        guide_files::set_aside(&path)
    }

    pub fn open_record(&self) -> Result<()> {
        self.change_record(|record| (record.final_status, record.termination_reason) = (None, None)).map(drop)
    }

    pub fn add_iteration(&self, iteration: Iteration) -> Result<()> {
        let add = |record: &mut Record| {
            record.final_test_results = iteration.test_results.clone().or(record.final_test_results.take());
            record.iterations.push(Iteration { iteration: record.iterations.len() + 1, ..iteration });
        };
        self.change_record(add).map(drop)
    }

    /// A run of the gate before a launch tests what the last iteration left.
    pub fn note_results(&self, results: TestResults) -> Result<()> {
        let note = |record: &mut Record| {
            if let Some(last) = record.iterations.last_mut() {
                last.test_results.get_or_insert_with(|| results.clone());
            }
            record.final_test_results = Some(results);
        };
        self.change_record(note).map(drop)
    }

    pub fn close_record(&self, reason: Reason) -> Result<()> {
        if let (Some(told), Some(name)) =
            (self.change_record(|record| record.close(reason))?, &self.item.guide.record)
        {
            let level = if reason == Reason::TestsPassing { Level::Info } else { Level::Warning };
            self.item.tell(
                level,
                format!("{name}: {told}; the record is {}/{name}.json", self.item.outputs_folder()),
            );
        }
        Ok(())
    }

    /// Only this item's own attempts count, so that `ralph retry` gives it a fresh start.
    pub fn is_stuck(&self, progress: &Progress) -> Result<Option<String>> {
        let (Some(most), Some(name)) = (self.item.guide.stuck_after, &self.item.guide.record) else {
            return Ok(None);
        };
        let is_stuck =
            progress.failures >= most && Record::load(self.item.project, name)?.stuck() >= most as usize;
        Ok(is_stuck.then(|| format!("stuck: the same tests failed in {most} iterations in a row")))
    }
}
