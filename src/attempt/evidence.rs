//! What a launch claims, what was found, and whether the one bears out the other.

use crate::model::frozen::Frozen;
use crate::model::item::Key;
use crate::model::job::{Conclusion, Progress, Rules};
use crate::verify::gate::{GateResult, GateStatus};

/// What a mode makes of a launch, before anything is checked.
pub struct Reading {
    pub claim: Conclusion,
    /// The boxes that the agent ticked itself. They stand only if the work passes.
    pub ticks: Vec<Key>,
    /// The launch got somewhere, even if it changed no file.
    pub has_progressed: bool,
    /// What the agent asked, or what else went wrong. It matters only if the claim is refused.
    pub aside: Option<Conclusion>,
}

impl From<Conclusion> for Reading {
    fn from(claim: Conclusion) -> Self {
        Self { claim, ticks: Vec::new(), has_progressed: false, aside: None }
    }
}

#[derive(Default)]
pub struct Evidence {
    /// Files that still hold conflict markers.
    pub unresolved: Vec<String>,
    /// Each way in which a guarded test was weakened.
    pub weakened: Vec<String>,
    /// The test lines that this stage wrote, if a later one freezes them.
    pub new_tests: Option<Frozen>,
    /// `None` if there is no gate, or no need to run it.
    pub gate: Option<GateResult>,
    /// The most tests that the gate has run at once for this item.
    pub most_tests_run: usize,
}

pub struct Judgement {
    pub conclusion: Conclusion,
    /// The evidence went against the claim.
    pub is_refused: bool,
}

pub fn judge(reading: &Reading, evidence: &Evidence, rules: &Rules, progress: &mut Progress) -> Judgement {
    let stage = rules.stage(progress);
    let tampering = evidence.tampering();
    let refusal = match reading.claim {
        Conclusion::Passed if stage.expect_fail => tampering.or_else(|| evidence.not_red(rules)),
        Conclusion::Skipped(_) => tampering.or_else(|| {
            let red = evidence.gate.as_ref().filter(|ran| !ran.passed())?;
            Some(Conclusion::gate_failed("SKIP needs a passing gate, and it failed", &red.feedback))
        }),
        // A verdict stands whatever the gate says; files that came with it land only if they are sound.
        Conclusion::Again if progress.head.is_some() => {
            if tampering.or_else(|| evidence.not_green(rules)).is_some() {
                progress.head = None;
            }
            None
        }
        _ => tampering.or_else(|| evidence.not_green(rules)),
    };
    if let Some(refusal) = refusal {
        return Judgement { conclusion: with_aside(refusal, reading.aside.clone()), is_refused: true };
    }
    if reading.claim == Conclusion::Passed {
        progress.frozen.extend(evidence.new_tests.clone().map(|tests| (stage.name.clone(), tests)));
        progress.conflicts.clear();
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

impl Evidence {
    pub fn tests_run(&self) -> usize {
        let counts = self.gate.as_ref().and_then(|ran| ran.counts);
        counts.map_or(0, |counts| counts.tests.saturating_sub(counts.skipped))
    }

    fn tampering(&self) -> Option<Conclusion> {
        if !self.unresolved.is_empty() {
            let detail = format!("Resolve the conflict markers in: {}", self.unresolved.join(", "));
            return Some(Conclusion::unfinished("a merge conflict is not resolved", detail));
        }
        // Only the reason reaches the terminal, the tracker and the report, so it names the first line.
        let reason = format!("a test was weakened: {}", self.weakened.first()?);
        let advice = "Put the tests back as they were, and change the code instead.";
        Some(Conclusion::gate_failed(reason, format!("{}\n{advice}", self.weakened.join("\n"))))
    }

    fn not_green(&self, rules: &Rules) -> Option<Conclusion> {
        let ran = self.gate.as_ref()?;
        let (run, most) = (self.tests_run(), self.most_tests_run);
        let failed = ran.counts.map_or(0, |counts| counts.failed);
        let has_report = rules.gate.as_ref().is_some_and(|gate| gate.report.is_some());
        let reason = match ran.status {
            GateStatus::TimedOut => "the gate timed out".into(),
            _ if rules.counts_tests && failed > 0 => format!("{failed} of {run} tests fail"),
            GateStatus::Passed if !rules.counts_tests => return None,
            GateStatus::Passed if has_report && run == 0 => "the gate passed, but ran no tests".into(),
            // A runner's settings can drop tests without touching them, which only the report shows.
            GateStatus::Passed if run < most => {
                format!("the gate passed, but ran only {run} of the {most} tests")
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
            _ => return None,
        })
    }
}
