//! After a launch: writes its file blocks, runs its steps, says what it claims, and records the result.

use std::collections::BTreeMap;
use std::time::Instant;

use super::conversation::Conversation;
use super::files;
use super::guide_files::{self, GuideFiles};
use super::item::GuidedItem;
use super::prepare::{Preparation, prepare};
use super::record::{Iteration, Reason, Recorder, TestResults};
use super::steps::{Halt, List, Steps};
use crate::agent::conversation::Role;
use crate::attempt::context::ItemContext;
use crate::attempt::evidence::{Findings, Judgement, Reading};
use crate::attempt::launch::Said;
use crate::attempt::modes::engine;
use crate::attempt::sandbox;
use crate::attempt::workspace::Workspace;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{LaunchEnding, Level};
use crate::model::job::{Conclusion, Job, Outcome, Prepared, Progress};
use crate::tasks::board::Board;
use crate::tasks::project::Project;
use crate::verify::gate::GateStatus;

pub struct Guided<'a> {
    item: GuidedItem<'a>,
    /// Taken before a launch that is recorded, to tell afterwards what it did.
    start: Option<IterationStart>,
}

struct IterationStart {
    at: String,
    since: Instant,
    files: BTreeMap<String, u64>,
}

impl<'a> Guided<'a> {
    pub fn new(
        project: &'a Project,
        board: &'a Board,
        files: GuideFiles<'a>,
        run: ItemContext<'a>,
    ) -> Result<Self> {
        let entry =
            board.entry(run.key).ok_or_else(|| Diagnostic::error(format!("there is no item {}", run.key)))?;
        let start = if files.guide.record.is_some() && run.launch.is_some() {
            Some(IterationStart {
                at: guide_files::now(),
                since: Instant::now(),
                files: files::digests(project, &files),
            })
        } else {
            None
        };
        let sandbox = sandbox::in_checkout(project, &run.rules.worktree.sandbox);
        let item = GuidedItem {
            project,
            entry,
            guide: files.guide,
            files,
            run,
            sandbox,
            notices: Default::default(),
        };
        Ok(Self { item, start })
    }

    pub async fn prepare(&self, prepared: &mut Prepared, attended: bool) -> Result<Preparation> {
        let mut steps = Steps::new(&self.item, attended)?;
        let next = prepare(&mut steps, prepared).await;
        steps.sessions.close().await;
        steps.save().and(next)
    }

    pub async fn read(
        &self,
        job: &Job,
        said: Said,
        workspace: &Workspace,
        outcome: &mut Outcome,
    ) -> Result<Reading> {
        let (guide, conversation) = (self.item.guide, Conversation { item: &self.item });
        let text = if let Said::Reply(_, text) = &said { text.clone() } else { String::new() };
        let claim = engine::claim(job, said, outcome);
        let complaint = match claim {
            Conclusion::UsageLimit { .. }
            | Conclusion::Outage(_)
            | Conclusion::Fatal(_)
            | Conclusion::Cancelled => {
                return Ok(claim.into());
            }
            _ if claim.is_agent_failure() => None,
            _ => {
                if guide.keeps_transcript() {
                    conversation.take_reply(&text, claim == Conclusion::Passed)?;
                }
                self.apply(&text, workspace, &outcome.progress).await?
            }
        };
        let claim = match complaint {
            Some(Conclusion::Cancelled) => Conclusion::Cancelled,
            // The gate alone decides, whatever was promised.
            _ if guide.gate_first => {
                let matters = claim.is_agent_failure() || matches!(claim, Conclusion::Question(_));
                let aside = if matters { Some(claim) } else { complaint };
                return Ok(Reading { aside, ..Conclusion::Passed.into() });
            }
            Some(complaint) => conversation.object(complaint)?,
            None if guide.keeps_transcript() => self.by_the_transcript(claim, outcome)?,
            None => claim,
        };
        Ok(Reading { has_progressed: claim == Conclusion::Continued, ..claim.into() })
    }

    async fn apply(
        &self,
        reply: &str,
        workspace: &Workspace,
        progress: &Progress,
    ) -> Result<Option<Conclusion>> {
        let item = &self.item;
        let tests =
            if let Workspace::Checkout(checkout) = workspace { checkout.tests.as_ref() } else { None };
        let refused =
            if item.guide.file_blocks { files::write_blocks(item, reply, tests)? } else { Vec::new() };
        let mut details = Vec::new();
        if !refused.is_empty() {
            item.tell(Level::Warning, format!("{}: not written: {}", item.entry.id(), refused.join("; ")));
            details
                .push(format!("These blocks were not written; the others were:\n- {}", refused.join("\n- ")));
        }
        let mut steps = Steps::new(item, false)?;
        let halt = steps.run_list(List::AfterLaunch, progress).await;
        steps.sessions.close().await;
        let reason = match halt? {
            Some(Halt::Failed { reason, detail }) => {
                details.push(detail);
                reason
            }
            Some(_) => return Ok(Some(Conclusion::Cancelled)),
            None if refused.is_empty() => return Ok(None),
            None => "a file block was refused".into(),
        };
        Ok(Some(Conclusion::unfinished(reason, details.join("\n\n"))))
    }

    fn by_the_transcript(&self, claim: Conclusion, outcome: &mut Outcome) -> Result<Conclusion> {
        let (item, conversation) = (&self.item, Conversation { item: &self.item });
        let is_extraction = item.files.turns()?.last().is_some_and(|turn| turn.role == Role::Extraction);
        match claim {
            Conclusion::Failed { ending: LaunchEnding::TimedOut, ref reason, .. } => {
                conversation.add_turn(Role::Timeout, reason)?;
                // The transcript counts timeouts, and asks the person where the attempts would give up.
                if item.run.rules.last_attempt {
                    item.tell(Level::Warning, format!("{} timed out: {reason}", item.entry.id()));
                    return Ok(Conclusion::Continued);
                }
                Ok(claim)
            }
            Conclusion::Failed { ending: LaunchEnding::AgentFailed, .. } => Ok(claim),
            _ if item.guide.conversation || is_extraction || claim == Conclusion::Passed => Ok(conversation
                .advance(&mut outcome.progress, &mut outcome.summary)?
                .unwrap_or(Conclusion::Continued)),
            claim => Ok(claim),
        }
    }

    /// Puts a refusal in the transcript, and the launch in the loop's record.
    pub fn observe(&self, judged: &Judgement, findings: &Findings) -> Result<()> {
        let (item, recorder) = (&self.item, Recorder { item: &self.item });
        if judged.is_refused {
            Conversation { item }.object(judged.conclusion.clone())?;
        }
        if item.guide.record.is_none() {
            return Ok(());
        }
        let report = item
            .run
            .rules
            .gate
            .as_ref()
            .and_then(|gate| Some(item.files.workdir().join(gate.report.as_ref()?)));
        let tests = if item.guide.counts_tests() { findings.gate.as_ref() } else { None };
        let results = tests.map(|ran| TestResults::of(ran, report));
        match (&self.start, results) {
            (Some(start), results) => self.add_iteration(start, &judged.conclusion, findings, results)?,
            (None, Some(results)) => recorder.note_results(results)?,
            (None, None) => {}
        }
        match judged.conclusion {
            Conclusion::Passed if item.guide.gate_first => recorder.close_record(Reason::TestsPassing),
            Conclusion::Failed { .. } if self.start.is_some() && item.run.rules.last_attempt => recorder
                .close_record(if item.guide.gate_first { Reason::MaxIterations } else { Reason::Error }),
            _ => Ok(()),
        }
    }

    fn add_iteration(
        &self,
        start: &IterationStart,
        conclusion: &Conclusion,
        findings: &Findings,
        results: Option<TestResults>,
    ) -> Result<()> {
        let item = &self.item;
        let has_tested =
            results.is_some() && findings.gate.as_ref().is_some_and(|ran| ran.status != GateStatus::TimedOut);
        let (outcome, error) = match conclusion {
            Conclusion::Passed if item.guide.gate_first => ("tests-passing", None),
            Conclusion::Passed => (item.files.spec.short_key(), None),
            Conclusion::Failed { ending: LaunchEnding::GateFailed, reason, .. } if has_tested => {
                ("tests-failing", Some(reason.clone()))
            }
            Conclusion::Failed { reason, .. } => ("error", Some(reason.clone())),
            _ => return Ok(()),
        };
        Recorder { item }.add_iteration(Iteration {
            started_at: start.at.clone(),
            ended_at: guide_files::now(),
            duration_ms: start.since.elapsed().as_millis() as u64,
            outcome: outcome.into(),
            files_changed: files::changed(&start.files, &files::digests(item.project, &item.files)),
            error_message: error,
            test_results: results,
            ..Iteration::default()
        })
    }
}
