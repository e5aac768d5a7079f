//! The gate of a loop that runs it itself, held against the tests that were there at the start.

use std::collections::{BTreeMap, BTreeSet};

use super::Host;
use super::record::{Reason, TestResults};
use super::state::Tests;
use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, GatePlace};
use crate::model::hash::digest;
use crate::model::job::{Conclusion, Progress};
use crate::system::process;
use crate::verify::gate;
use crate::verify::test_guard::{self, FileChange, Matcher};
use crate::workspace::worktree::in_place;

const WEAKENED: &str = "a test was weakened, changed or deleted";

impl Host<'_> {
    /// Each run looks at the gate afresh, since a person may have mended the code in between.
    pub(super) async fn try_gate_first(&mut self, progress: &mut Progress) -> Result<Conclusion> {
        let me = Some(process::me());
        if !self.guide.gate_first || self.state.tried_by == me && progress.failures > 0 {
            return Ok(Conclusion::Continued);
        }
        self.take_tests()?;
        let refusal = self.trial(None).await?;
        self.state.tried_by = me;
        self.note_results()?;
        match refusal {
            None => self.close_record(Reason::TestsPassing).map(|()| Conclusion::Passed),
            Some(Conclusion::Failed { reason, detail, .. }) => {
                progress.feedback = format!("{reason}\n\n{detail}");
                Ok(Conclusion::Continued)
            }
            Some(other) => Ok(other),
        }
    }

    /// Why the work does not pass, if it does not.
    pub(super) async fn trial(&mut self, launch: Option<u64>) -> Result<Option<Conclusion>> {
        let weakened = self.weakened()?;
        let ran = match &self.guide_files.spec.gate {
            Some(gate) => Some((
                gate,
                gate::run(gate, &self.guide_files.workdir(), &self.means.env, &self.means.cancel).await?,
            )),
            None => None,
        };
        let mut refusal = None;
        if let Some((gate, ran)) = ran {
            if ran.cancelled {
                return Ok(Some(Conclusion::Cancelled));
            }
            self.results = Some(TestResults::of(
                &ran,
                gate.report.as_ref().map(|path| self.guide_files.workdir().join(path)),
            ));
            let is_first_look = launch.is_none() && self.guide.gate_first;
            (self.means.emit)(EventKind::GateFinished {
                items: vec![self.entry.key()],
                launch,
                place: if is_first_look { GatePlace::Before } else { GatePlace::Work },
                passed: ran.passed,
                expected_to_fail: is_first_look && !ran.passed,
                millis: ran.millis,
                output: ran.feedback.clone(),
            });
            let reason = self.objection(&ran, gate.report.is_some());
            refusal = reason.map(|reason| Conclusion::gate_failed(reason, ran.feedback));
        }
        if weakened.is_empty() {
            return Ok(refusal);
        }
        let detail =
            format!("{}\nPut the tests back as they were, and change the code instead.", weakened.join("\n"));
        Ok(Some(Conclusion::gate_failed(WEAKENED, detail)))
    }

    /// A runner's settings can drop tests without touching them, which only the report shows.
    fn objection(&mut self, ran: &gate::GateResult, has_report: bool) -> Option<String> {
        let count = ran.counts.map_or(0, |counts| counts.tests.saturating_sub(counts.skipped));
        let most = self.state.tests.as_mut().map_or(0, |tests| {
            tests.most_run = tests.most_run.max(count);
            tests.most_run
        });
        match ran.counts.map_or(0, |counts| counts.failed) {
            _ if ran.timed_out => Some("the gate timed out".into()),
            failed @ 1.. => Some(format!("{failed} of {count} tests fail")),
            0 if !ran.passed => Some("the gate failed".into()),
            0 if has_report && count == 0 => Some("the gate passed, but ran no tests".into()),
            0 => (count < most).then(|| format!("the gate passed, but ran only {count} of the {most} tests")),
        }
    }

    fn test_files(&self) -> Result<(Matcher, BTreeMap<String, String>)> {
        let matcher = Matcher::new(&self.guide_files.spec.tests)?;
        let files = in_place::test_files(&self.guide_files.workdir(), &matcher);
        Ok((matcher, files))
    }

    /// Takes the tests as they are, except where the last launch is what made them so.
    fn take_tests(&mut self) -> Result<()> {
        if !self.guide_files.spec.protect {
            return Ok(());
        }
        let (_, now) = self.test_files()?;
        let tests =
            self.state.tests.get_or_insert_with(|| Tests { left: Some(BTreeMap::new()), ..Tests::default() });
        let Some(left) = &tests.left else { return Ok(()) };
        let paths: BTreeSet<&String> = left.keys().chain(now.keys()).collect();
        for path in paths {
            let text = now.get(path);
            if left.get(path).copied() != text.map(|text| digest(text.as_bytes())) {
                tests.files.remove(path);
                tests.files.extend(text.map(|text| (path.clone(), text.clone())));
                tests.most_run = 0;
            }
        }
        Ok(())
    }

    /// From here until the next trial, a change to a test is the agent's.
    pub(super) fn hand_tests_over(&mut self) -> Result<()> {
        if self.runs_the_gate() {
            self.take_tests()?;
            self.state.tests.iter_mut().for_each(|tests| tests.left = None);
        }
        self.save()
    }

    fn weakened(&mut self) -> Result<Vec<String>> {
        let Some(mut tests) = self.state.tests.take() else { return Ok(Vec::new()) };
        let (matcher, now) = self.test_files()?;
        let paths: BTreeSet<&String> = tests.files.keys().chain(now.keys()).collect();
        let text =
            |files: &BTreeMap<String, String>, path: &String| files.get(path).cloned().unwrap_or_default();
        let change = |path: &String| FileChange {
            path: path.clone(),
            before: text(&tests.files, path),
            after: text(&now, path),
        };
        let changes: Vec<FileChange> =
            paths.into_iter().map(change).filter(|change| change.before != change.after).collect();
        tests.left = Some(now.iter().map(|(path, text)| (path.clone(), digest(text.as_bytes()))).collect());
        self.state.tests = Some(tests);
        Ok(test_guard::weakened(&matcher, &changes))
    }

    /// An agent without tools could not put a test back, so such a block is never written.
    pub(super) fn would_weaken(&self, path: &str, text: &str) -> Result<Option<String>> {
        let Some(before) = self.state.tests.as_ref().and_then(|tests| tests.files.get(path)) else {
            return Ok(None);
        };
        let change = FileChange { path: path.into(), before: before.clone(), after: text.into() };
        let reasons = test_guard::weakened(&Matcher::new(&self.guide_files.spec.tests)?, &[change]);
        Ok(reasons.first().map(|reason| format!("{path}: tests may be added to, not changed ({reason})")))
    }
}
