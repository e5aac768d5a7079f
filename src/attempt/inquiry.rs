//! The questions that are put to work besides "does the gate pass?", cheapest first.

use super::evidence::{Findings, Reading};
use super::gate_runner::GateRunner;
use super::objections::{self, Objection};
use super::proof;
use super::workspace::Workspace;
use crate::model::diagnostic::Result;
use crate::model::evidence::{Proof, add_names};
use crate::model::frozen::RedTests;
use crate::model::job::{Conclusion, Progress, Rules};
use crate::model::roll::Baseline;
use crate::verify::checks::{Changes, Checks};
use crate::verify::gate::GateResult;
use crate::verify::{roll_call, test_guard};

/// An item's test that has flipped once has to pass this many more times.
const PASSES_AFTER_A_FLIP: usize = 3;

const OLD_CHECKS_IN_PLACE: &str =
    "in your checkout ralph cannot run the old tests on the new code, so it compares their text instead";
const PROVE_IN_PLACE: &str =
    "in your checkout ralph cannot run new tests on the old code, so `prove` checks only that there are some";
const PROVE_ON_RED: &str =
    "the gate fails on the old code with or without the new tests, so they prove nothing";
const NOT_COMPARABLE: &str =
    "the gate picks its tests anew each time, so ralph cannot tell when one stops running";

pub struct Inquiry<'a> {
    pub rules: &'a Rules,
    pub progress: &'a Progress,
    pub workspace: &'a mut Workspace,
    pub checks: Checks,
    /// Since the item began.
    pub changes: Changes,
    pub findings: Findings,
}

impl Inquiry<'_> {
    pub fn read_the_tests(&mut self) {
        let Self { rules, progress, workspace, checks, changes, findings } = self;
        let is_all_there_is = rules.must_declare && rules.gate.is_some() && workspace.is_checkout();
        if rules.protect || is_all_there_is {
            findings
                .objections
                .extend(Objection::weakened(&test_guard::weakened(&checks.matcher, &changes.files)));
        }
        if is_all_there_is && changes.altered().next().is_some() {
            findings.evidence.unchecked.push(OLD_CHECKS_IN_PLACE.into());
        }
        for stage in rules.stages.iter().take(progress.stage + 1) {
            if let Some(frozen) = stage.freeze.as_ref().and_then(|name| progress.frozen.get(name)) {
                let thawed = test_guard::thawed(&checks.matcher, frozen, |path| workspace.read(path));
                findings.objections.extend(Objection::weakened(&thawed).map(Objection::about_red));
            }
        }
        if rules.stages.iter().any(|later| later.freeze.as_ref() == Some(&rules.stage(progress).name)) {
            findings.new_tests = Some(test_guard::freeze(&checks.matcher, &changes.files));
        }
    }

    /// All that there is to ask once the gate has run on the work.
    pub async fn follow_up(
        &mut self,
        runner: &mut GateRunner<'_>,
        ran: &GateResult,
        reading: &Reading,
        wants_red: bool,
    ) -> Result<()> {
        let before = runner.baseline(self.workspace);
        add_names(&mut self.findings.evidence.flaky, ran.flaky.iter().cloned());
        if wants_red && !ran.passed() {
            let (files, base) = (proof::texts(&self.changes), self.progress.base.clone());
            let red = proof::own_failures(&self.changes, ran, before.as_ref());
            self.findings.red = red.map(|red| RedTests { files, base, ..red });
        } else if wants_red && self.rules.prove && !self.workspace.is_checkout() {
            self.findings.evidence.proof = self.run_new_tests_on_old_code(runner, ran).await?.ok();
            self.findings.is_done_at_red = self.findings.evidence.proof.is_some();
        }
        if ran.passed() && (!wants_red || self.findings.is_done_at_red) {
            self.doubt_the_pass(runner, ran, before).await?;
            let is_last_stage = self.progress.stage + 1 >= self.rules.stages.len();
            if reading.claim == Conclusion::Passed && is_last_stage && !wants_red && self.may_stand() {
                self.prove(runner, ran).await?;
            }
            runner.news.at_head = ran.baseline();
        }
        if let Workspace::Checkout(checkout) = self.workspace {
            runner.news.at_head.iter_mut().for_each(|baseline| baseline.checks = checkout.digest);
            if self.rules.counts_tests
                && let Some(baseline) = ran.baseline()
            {
                checkout.raise_baseline(baseline)?;
            }
        }
        Ok(())
    }

    /// Nothing found so far sends the work back, so another run of the gate is worth its time.
    fn may_stand(&self) -> bool {
        self.findings.fault.is_none() && self.findings.tampering(self.rules, self.progress).is_none()
    }

    async fn doubt_the_pass(
        &mut self,
        runner: &mut GateRunner<'_>,
        ran: &GateResult,
        before: Option<Baseline>,
    ) -> Result<()> {
        if !runner.gate.roll_call {
            return Ok(());
        }
        let is_comparable = roll_call::runs_are_comparable(&runner.gate.run);
        let evidence = &mut self.findings.evidence;
        evidence.known_failures.clear();
        add_names(&mut evidence.known_failures, ran.roll.failing());
        if !is_comparable {
            evidence.unchecked.push(NOT_COMPARABLE.into());
        } else if !ran.roll.is_read && before.as_ref().is_none_or(|before| !before.roll.is_read) {
            evidence.unchecked.push(roll_call::unreadable(&runner.gate.run));
        }
        let has_read_the_text = self.rules.protect || self.workspace.is_checkout();
        if self.rules.must_declare && !has_read_the_text && !(is_comparable && ran.roll.is_read) {
            let lines = test_guard::switched_off(&self.checks.matcher, &self.changes.files);
            self.findings.objections.extend(Objection::weakened(&lines));
        }
        if is_comparable && let Some(before) = before.clone() {
            self.call_the_roll(runner, ran, before).await?;
        }
        self.look_for_own_flaky_tests(runner, ran).await?;
        if self.rules.must_declare && self.workspace.is_checkout() {
            self.look_at_the_setup(ran, before.as_ref());
        } else if self.rules.must_declare && self.may_stand() {
            self.run_old_checks(runner).await?;
        }
        if let Some(red) = &self.progress.red {
            self.hold_to_red(runner, ran, red).await?;
        }
        Ok(())
    }

    async fn call_the_roll(
        &mut self,
        runner: &mut GateRunner<'_>,
        ran: &GateResult,
        mut before: Baseline,
    ) -> Result<()> {
        let compare = |before: &Baseline, Changes { old_tests, new_tests, .. }: &Changes| {
            roll_call::compare(&before.roll, &ran.roll, old_tests, new_tests)
        };
        let mut found = compare(&before, &self.changes);
        let added = std::mem::take(&mut found.added);
        if self.rules.must_declare
            && (found.count_missing() > 0 || ran.has_lost_its_results(&before))
            && let Some(again) = runner.on_base(self.workspace, self.progress).await?
        {
            // Absence is evidence only against a run like this one, and only of a name that does not change.
            before.roll = roll_call::in_both(&before.roll, &again.roll);
            found = compare(&before, &self.changes);
        }
        if ran.roll.names_all() && before.roll.unnamed == 0 {
            self.findings.note_roll(added, &found.missing, &before);
        }
        if !self.rules.must_declare {
            return Ok(());
        }
        if !ran.has_lost_its_results(&before) {
            self.findings.objections.extend(Objection::missing(&found, &before));
        } else if self.changes.altered().next().is_some() {
            // The project may have moved to a runner that ralph cannot read.
            self.findings.objections.push(Objection::no_results(&ran.feedback));
        } else {
            let Objection { reason, detail, .. } = Objection::no_results(&ran.feedback);
            self.findings.fault = Some(Conclusion::gate_failed(reason, detail));
        }
        Ok(())
    }

    async fn look_for_own_flaky_tests(
        &mut self,
        runner: &mut GateRunner<'_>,
        ran: &GateResult,
    ) -> Result<()> {
        let evidence = &self.findings.evidence;
        let is_own = |name: &&String| {
            let is_it =
                |own: &String| own == *name || !ran.roll.names_all() && test_guard::is_part(own, name);
            evidence.tests_added.iter().any(is_it)
        };
        let mut flaky: Vec<String> = ran.flaky.iter().filter(is_own).cloned().collect();
        let suspects: Vec<&String> = evidence.flaky.iter().filter(is_own).collect();
        for _ in 0..PASSES_AFTER_A_FLIP {
            if suspects.is_empty() || !flaky.is_empty() {
                break;
            }
            let again = runner.run(self.workspace).await?;
            flaky.extend((&again.flaky | &again.roll.failing()).iter().filter(is_own).cloned());
        }
        if !flaky.is_empty() {
            let (reason, detail) = objections::own_flaky_tests(&flaky);
            self.findings.fault.get_or_insert(Conclusion::gate_failed(reason, detail));
        }
        Ok(())
    }

    /// In the checkout, a changed set-up needs a reason where nothing else shows that it did no harm.
    fn look_at_the_setup(&mut self, ran: &GateResult, before: Option<&Baseline>) {
        let has_mended_a_test = !self.rules.counts_tests
            && before.is_some_and(|before| !before.roll.failing().is_subset(&ran.roll.failing()));
        let may_have_mattered = |file: &&test_guard::FileChange| {
            has_mended_a_test || !file.before.is_empty() && self.checks.is_run_by_gate(&file.path)
        };
        let files: Vec<&String> =
            self.changes.altered_setup().filter(may_have_mattered).map(|file| &file.path).collect();
        if !files.is_empty() {
            self.findings.objections.push(Objection::changed_setup(&files));
        }
    }

    async fn run_old_checks(&mut self, runner: &mut GateRunner<'_>) -> Result<()> {
        if self.changes.altered().next().is_some() {
            let ran = runner.on_old_checks(self.changes.old_checks(), self.workspace, self.progress).await?;
            self.findings.objections.extend(unless_green(&self.changes, ran));
        }
        Ok(())
    }

    /// The red stage's tests have to pass: by name, and as that stage left them and their set-up.
    async fn hold_to_red(
        &mut self,
        runner: &mut GateRunner<'_>,
        ran: &GateResult,
        red: &RedTests,
    ) -> Result<()> {
        if self.rules.must_declare && roll_call::runs_are_comparable(&runner.gate.run) {
            self.findings
                .objections
                .extend(Objection::red_has_not_passed(&proof::not_passed(red, &ran.roll)));
        }
        let since =
            Changes::of(&self.checks, proof::since_red(red, &self.changes, |path| self.workspace.read(path)));
        let can_run = !self.workspace.is_checkout() && red.base == self.progress.base;
        if self.rules.must_declare && can_run && since.altered().next().is_some() && self.may_stand() {
            let mut edits = since.old_checks();
            for edit in edits.iter_mut().filter(|edit| edit.text.is_none()) {
                edit.text = red.files.get(&edit.path).cloned().flatten();
            }
            let ran = runner.on_old_checks(edits, self.workspace, self.progress).await?;
            self.findings.objections.extend(unless_green(&since, ran).map(Objection::about_red));
        }
        if !self.findings.objections.iter().any(|objection| objection.is_about_red) {
            self.findings.evidence.proof = Some(Proof::RedStage { failed: proof::names(red) });
        }
        Ok(())
    }

    async fn prove(&mut self, runner: &mut GateRunner<'_>, ran: &GateResult) -> Result<()> {
        let only_judges = self.rules.may_repeat || !self.progress.items.is_empty();
        let has_no_work = self.progress.head.is_none() && only_judges;
        if !self.rules.prove || has_no_work || self.findings.evidence.proof.is_some() {
            return Ok(());
        }
        let has_tests = self.changes.with_new_tests().next().is_some();
        let is_red_anyway = runner
            .baseline(self.workspace)
            .is_some_and(|before| before.is_red && before.roll.count_run() == 0);
        if has_tests && (self.workspace.is_checkout() || is_red_anyway) {
            let why = if self.workspace.is_checkout() { PROVE_IN_PLACE } else { PROVE_ON_RED };
            self.findings.evidence.unchecked.push(why.into());
            return Ok(());
        }
        match self.run_new_tests_on_old_code(runner, ran).await? {
            Ok(proof) => self.findings.evidence.proof = Some(proof),
            Err(_) if self.progress.evidence.declared.is_some() || self.rules.interactive => {
                self.findings.evidence.proof = Some(Proof::Declared);
            }
            Err(reason) => {
                let advice = "Add a test that fails without your code and passes with it. If no such test makes \
                              sense, say why in <tests>…</tests> at the start of a line in your reply.";
                self.findings.fault =
                    Some(Conclusion::gate_failed(format!("{reason}, so nothing is proved"), advice));
            }
        }
        Ok(())
    }

    /// The proof, or why there is none. `ran` is the gate's pass on the work.
    async fn run_new_tests_on_old_code(
        &mut self,
        runner: &mut GateRunner<'_>,
        ran: &GateResult,
    ) -> Result<Result<Proof, &'static str>> {
        if self.changes.with_new_tests().next().is_none() {
            return Ok(Err("no test was added"));
        }
        let before = runner.baseline(self.workspace);
        let Some(old) = runner.on_old_code(self.changes.new_checks(), self.workspace, self.progress).await?
        else {
            return Ok(Err("the setup fails on the old code with the new tests"));
        };
        Ok(match proof::own_failures(&self.changes, &old, before.as_ref()) {
            None => Err("the new tests do not fail on the old code"),
            Some(red) if !proof::not_passed(&red, &ran.roll).is_empty() => {
                Err("the new tests do not run on the new code")
            }
            Some(red) => Ok(Proof::OldCode { failed: proof::names(&red) }),
        })
    }
}

/// `ran` is the gate with `changes` put back; `None` if the setup failed with them.
fn unless_green(changes: &Changes, ran: Option<GateResult>) -> Option<Objection> {
    match ran {
        Some(ran) if !ran.is_red() => None,
        Some(ran) => Some(Objection::old_checks_fail(changes.altered(), &ran.feedback)),
        None => Some(Objection::old_checks_fail(changes.altered(), "The setup failed with them.")),
    }
}
