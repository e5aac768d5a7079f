//! What a launch claims, what was found, and whether the one bears out the other.

use super::objections::Objection;
use crate::model::evidence::{Evidence, add_names};
use crate::model::frozen::{Frozen, RedTests};
use crate::model::item::Key;
use crate::model::job::{Conclusion, Progress, Rules};
use crate::model::question::Question;
use crate::model::roll::{Baseline, some_of};
use crate::verify::checks::Changes;
use crate::verify::gate::{GateResult, GateStatus};
use crate::verify::test_guard::{Definition, FileChange};

/// What a mode makes of a launch, before anything is checked.
pub struct Reading {
    pub claim: Conclusion,
    /// The boxes that the agent ticked itself. They stand only if the work passes.
    pub ticks: Vec<Key>,
    /// The launch got somewhere, even if it changed no file.
    pub has_progressed: bool,
    /// What the agent asked, or what else went wrong. It matters only if the claim is refused.
    pub aside: Option<Conclusion>,
    /// A reply with no promise, which asks something in plain words. It counts if the launch changed nothing.
    pub plain_question: Option<Question>,
}

impl From<Conclusion> for Reading {
    fn from(claim: Conclusion) -> Self {
        Self { claim, ticks: Vec::new(), has_progressed: false, aside: None, plain_question: None }
    }
}

#[derive(Default)]
pub struct Findings {
    /// False if the launch claimed nothing that could be looked into.
    has_looked: bool,
    /// There is an item on which to put a question.
    can_ask: bool,
    /// Files that still hold conflict markers.
    pub unresolved: Vec<String>,
    pub objections: Vec<Objection>,
    /// Why the gate's pass does not count, whatever was declared.
    pub fault: Option<Conclusion>,
    /// The test lines that this stage wrote, if a later one freezes them.
    pub new_tests: Option<Frozen>,
    /// At a red stage, if the gate fails because of the item's tests.
    pub red: Option<RedTests>,
    /// At a red stage, the gate passes and the item's tests fail on the old code.
    pub is_done_at_red: bool,
    /// `None` if there is no gate, or no need to run it.
    pub gate: Option<GateResult>,
    /// What the item's tick would rest on.
    pub evidence: Evidence,
}

pub struct Judgement {
    pub conclusion: Conclusion,
    /// The evidence went against the claim.
    pub is_refused: bool,
}

pub fn judge(reading: &Reading, findings: &Findings, rules: &Rules, progress: &mut Progress) -> Judgement {
    let stage = rules.stage(progress);
    let tampering = findings.fault.clone().or_else(|| findings.tampering(rules, progress));
    if findings.has_looked {
        progress.evidence = findings.evidence.clone();
    }
    let mut has_dropped_files = false;
    let refusal = match reading.claim {
        Conclusion::Passed if stage.expect_fail && !findings.is_done_at_red => {
            tampering.or_else(|| findings.not_red(rules))
        }
        Conclusion::Skipped(_) => tampering.or_else(|| {
            let red = findings.gate.as_ref().filter(|ran| !ran.passed())?;
            Some(Conclusion::gate_failed("SKIP needs a passing gate, and it failed", &red.feedback))
        }),
        // A verdict stands whatever the gate says; files that came with it land only if they are sound.
        Conclusion::Again if progress.head.is_some() => {
            has_dropped_files = tampering.or_else(|| findings.not_green(rules)).is_some();
            None
        }
        _ => tampering.or_else(|| findings.not_green(rules)),
    };
    if let Some(refusal) = refusal {
        return Judgement { conclusion: with_aside(refusal, reading.aside.clone()), is_refused: true };
    }
    if has_dropped_files {
        progress.drop_files();
    } else {
        progress.evidence.excused = findings.excused();
    }
    if reading.claim == Conclusion::Passed {
        progress.frozen.extend(findings.new_tests.clone().map(|tests| (stage.name.clone(), tests)));
        progress.red = findings.red.clone().or(progress.red.take());
        progress.has_declared_since_red &= findings.red.is_none() && findings.new_tests.is_none();
        progress.conflicts.clear();
        if findings.is_done_at_red {
            progress.stage = rules.stages.len() - 1;
        }
    }
    Judgement { conclusion: reading.claim.clone(), is_refused: false }
}

fn with_aside(refusal: Conclusion, aside: Option<Conclusion>) -> Conclusion {
    match (aside, refusal) {
        (Some(question @ Conclusion::Question(_)), _) => question,
        (
            Some(Conclusion::Failed { ending, reason, detail }),
            Conclusion::Failed { reason: also, detail: more, .. },
        ) => Conclusion::Failed {
            ending,
            reason,
            detail: format!("{detail}\n\nAlso, {also}.\n\n{more}").trim().into(),
        },
        (_, refusal) => refusal,
    }
}

impl Findings {
    /// What the text of the checks shows. Of the evidence `so_far`, only what cannot be found again is kept.
    pub fn of(key: &Key, so_far: &Evidence, changes: &Changes) -> Self {
        let mut evidence = Evidence { diff: changes.diff(), proof: None, ..so_far.clone() };
        evidence.changed_nothing = false;
        evidence.excused.clear();
        evidence.unchecked.clear();
        let is_new = |file: &&FileChange| file.before.is_empty();
        let is_gone = |file: &&FileChange| file.after.is_empty();
        let defines_tests = !changes.old_tests.is_empty() || !changes.new_tests.is_empty();
        if defines_tests {
            evidence.tests_added = names(changes.added_tests());
            evidence.tests_changed = names(changes.changed_tests());
            evidence.tests_removed = names(changes.removed_tests());
        } else {
            evidence.tests_added = paths(changes.with_new_tests().filter(is_new));
            evidence.tests_changed =
                paths(changes.altered_tests().filter(|file| !is_new(file) && !is_gone(file)));
            evidence.tests_removed = paths(changes.altered_tests().filter(is_gone));
        }
        evidence.setup_changed = paths(changes.altered_setup());
        Self { has_looked: true, can_ask: !key.is_whole_loop(), evidence, ..Self::default() }
    }

    /// The runner's names replace those from the source.
    pub fn note_roll(&mut self, added: Vec<String>, missing: &[String], before: &Baseline) {
        let Evidence { tests_added, tests_removed, .. } = &mut self.evidence;
        // Where the gate failed, older tests may not have had their turn.
        if !before.is_red || before.roll.may_be_forgiven() && added.len() <= tests_added.len() {
            tests_added.clear();
            add_names(tests_added, added);
        }
        tests_removed.clear();
        add_names(tests_removed, missing.iter().cloned());
    }

    /// What would have sent the work back, had it not been declared.
    pub fn excused(&self) -> Vec<String> {
        self.objections.iter().map(|objection| objection.reason.clone()).collect()
    }

    pub fn tampering(&self, rules: &Rules, progress: &Progress) -> Option<Conclusion> {
        if !self.unresolved.is_empty() {
            let detail = format!("Resolve the conflict markers in: {}", self.unresolved.join(", "));
            return Some(Conclusion::unfinished("a merge conflict is not resolved", detail));
        }
        let is_forbidden = rules.protect && !self.can_ask;
        let objection = self.objections.iter().find(|it| is_forbidden || !it.is_declared(rules, progress))?;
        Some(objection.refusal(rules, &self.evidence.diff, self.can_ask))
    }

    /// If the gate fails in the same tests as `before` the work: how many `known_failures` would forgive.
    pub fn red_as_before(&self, rules: &Rules, before: Option<&Baseline>) -> Option<usize> {
        let (ran, before) = (self.gate.as_ref()?, before?);
        let failing = ran.roll.failing();
        if !ran.is_red() || !before.is_in_the_way(rules.gate.as_ref()?) || failing != before.roll.failing() {
            return None;
        }
        Some(if before.roll.may_be_forgiven() { failing.len() } else { 0 })
    }

    fn not_green(&self, rules: &Rules) -> Option<Conclusion> {
        let ran = self.gate.as_ref()?;
        let counts = ran.counts.unwrap_or_default();
        let (run, failed) = (counts.tests.saturating_sub(counts.skipped), counts.failed);
        let has_report = rules.gate.as_ref().is_some_and(|gate| gate.report.is_some());
        let is_forgiven = ran.passed() && !ran.roll.failing().is_empty();
        let reason = match ran.status {
            GateStatus::TimedOut => "the gate timed out".into(),
            _ if rules.counts_tests && failed > 0 && !is_forgiven => format!("{failed} of {run} tests fail"),
            GateStatus::Passed if rules.counts_tests && has_report && run == 0 => {
                "the gate passed, but ran no tests".into()
            }
            GateStatus::Passed => return None,
            _ => "the gate failed".to_owned(),
        };
        Some(Conclusion::gate_failed(reason, &ran.feedback))
    }

    fn not_red(&self, rules: &Rules) -> Option<Conclusion> {
        let ran = self.gate.as_ref()?;
        Some(match ran.status {
            GateStatus::TimedOut => Conclusion::gate_failed("the gate timed out", &ran.feedback),
            GateStatus::NoTests => Conclusion::gate_failed("the gate found no tests to fail", &ran.feedback),
            _ if !ran.flaky.is_empty() && self.red.is_none() => Conclusion::gate_failed(
                format!("a flaky failure proves nothing: {}", some_of(&ran.flaky, 3)),
                "That both failed and passed on the same files. This stage has to leave a test that always fails.",
            ),
            GateStatus::Passed => {
                let skip = if rules.allow_skip {
                    " If the behaviour is there already, reply with SKIP."
                } else {
                    ""
                };
                let detail = format!(
                    "This stage has to leave a test that fails, and no code that makes it pass.{skip}"
                );
                Conclusion::gate_failed("the gate passed, where a new test has to fail", detail)
            }
            _ if self.new_tests.as_ref().is_some_and(Frozen::is_empty) => Conclusion::gate_failed(
                "the gate fails, but no test was added",
                "Write a test that fails. If you did, its file is not one that the flow's `tests:` names.",
            ),
            _ if self.red.is_none() => Conclusion::gate_failed(
                "the gate fails, but not in a test that was added",
                format!("Leave the older tests passing, and write one that fails.\n\n{}", ran.feedback),
            ),
            _ => return None,
        })
    }
}

fn names<'a>(tests: impl Iterator<Item = &'a Definition>) -> Vec<String> {
    let mut list = Vec::new();
    add_names(&mut list, tests.map(|test| test.name.clone()));
    list
}

fn paths<'a>(files: impl Iterator<Item = &'a FileChange>) -> Vec<String> {
    let mut list = Vec::new();
    add_names(&mut list, files.map(|file| file.path.clone()));
    list
}
