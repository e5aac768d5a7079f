//! After a launch: writes its file blocks, runs its steps, and judges what the loop judges itself.

use std::collections::BTreeMap;
use std::time::Instant;

use super::record::{Iteration, Reason};
use super::steps::{Halt, List};
use super::{Host, files};
use crate::agent::conversation::Role;
use crate::model::diagnostic::Result;
use crate::model::event::{LaunchEnding, Level};
use crate::model::job::{Conclusion, Job, Outcome};

/// Taken before a launch, to tell afterwards what it did.
pub struct Launched {
    at: String,
    since: Instant,
    files: BTreeMap<String, u64>,
}

impl Host<'_> {
    pub fn before_launch(&mut self) -> Result<Launched> {
        self.hand_tests_over()?;
        Ok(Launched { at: super::now(), since: Instant::now(), files: self.digests() })
    }

    /// `said` is what the reply claims, or how the launch failed. A `Passed` that comes back has
    /// had its gate only if [`Self::runs_the_gate`].
    pub async fn after_launch(
        &mut self,
        job: &Job,
        said: Conclusion,
        reply: &str,
        outcome: &mut Outcome,
    ) -> Result<Conclusion> {
        let has_replied = match said {
            Conclusion::Failed { ending, .. } => ending == LaunchEnding::Unfinished,
            Conclusion::UsageLimit { .. } | Conclusion::Outage(_) => return Ok(said),
            _ => true,
        };
        let mut complaint = None;
        if has_replied {
            if self.guide.keeps_transcript() {
                self.take_reply(reply, said == Conclusion::Passed)?;
            }
            complaint = self.apply(reply, outcome).await?;
            self.sessions.close().await;
        }
        let conclusion = match (complaint, said) {
            (Some(Conclusion::Cancelled), _) => Conclusion::Cancelled,
            (complaint, said) if self.guide.gate_first => self.by_the_gate(job, said, complaint).await?,
            (Some(complaint), _) => self.object(complaint)?,
            (None, said) if self.guide.keeps_transcript() => {
                self.by_the_transcript(job, said, outcome).await?
            }
            (None, said) => said,
        };
        self.save().map(|()| conclusion)
    }

    pub fn runs_the_gate(&self) -> bool {
        self.guide.gate_first || self.guide.keeps_transcript()
    }

    async fn apply(&mut self, reply: &str, outcome: &Outcome) -> Result<Option<Conclusion>> {
        let refused = if self.guide.file_blocks { self.write_blocks(reply)? } else { Vec::new() };
        let mut details = Vec::new();
        if !refused.is_empty() {
            self.tell(Level::Warning, format!("{}: not written: {}", self.entry.id(), refused.join("; ")));
            details
                .push(format!("These blocks were not written; the others were:\n- {}", refused.join("\n- ")));
        }
        let reason = match self.run_steps(List::AfterLaunch, &outcome.progress).await? {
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

    async fn by_the_transcript(
        &mut self,
        job: &Job,
        said: Conclusion,
        outcome: &mut Outcome,
    ) -> Result<Conclusion> {
        let is_extraction =
            self.guide_files.turns()?.last().is_some_and(|turn| turn.role == Role::Extraction);
        match said {
            Conclusion::Failed { ending: LaunchEnding::TimedOut, ref reason, .. } => {
                self.add_turn(Role::Timeout, reason)?;
                // The transcript counts timeouts, and asks the person where the attempts would give up.
                if job.rules.last_attempt {
                    self.tell(Level::Warning, format!("{} timed out: {reason}", self.entry.id()));
                    return Ok(Conclusion::Continued);
                }
                Ok(said)
            }
            Conclusion::Failed { ending: LaunchEnding::AgentFailed, .. } => Ok(said),
            _ if self.guide.conversation || is_extraction || said == Conclusion::Passed => {
                Ok(self.advance(outcome).await?.unwrap_or(Conclusion::Continued))
            }
            said => Ok(said),
        }
    }

    /// The gate alone decides, whatever was promised. Anything else that went wrong is told with it.
    async fn by_the_gate(
        &mut self,
        job: &Job,
        said: Conclusion,
        complaint: Option<Conclusion>,
    ) -> Result<Conclusion> {
        let Some(refusal) = self.trial(Some(job.launch)).await? else { return Ok(Conclusion::Passed) };
        let mishap = match said {
            Conclusion::Question(_) if refusal != Conclusion::Cancelled => return Ok(said),
            Conclusion::Failed { ending: LaunchEnding::AgentFailed | LaunchEnding::TimedOut, .. } => {
                Some(said)
            }
            _ => complaint,
        };
        Ok(match (mishap, refusal) {
            (
                Some(Conclusion::Failed { ending, reason, detail }),
                Conclusion::Failed { reason: also, detail: more, .. },
            ) => Conclusion::Failed {
                ending,
                reason,
                detail: format!("{detail}\n\nAlso, {also}.\n\n{more}").trim().into(),
            },
            (_, refusal) => refusal,
        })
    }

    /// Adds the launch to the loop's record, if it keeps one, and closes that when the item ends.
    pub fn record(&mut self, job: &Job, launched: Launched, conclusion: &Conclusion) -> Result<()> {
        let results = self.results.take();
        let (outcome, error) = match conclusion {
            _ if self.guide.record.is_none() => return Ok(()),
            Conclusion::Passed if self.guide.gate_first => ("tests-passing", None),
            Conclusion::Passed => (self.guide_files.spec.short_key(), None),
            Conclusion::Failed { ending: LaunchEnding::GateFailed, reason, .. }
                if results.as_ref().is_some_and(|results| !results.timed_out) =>
            {
                ("tests-failing", Some(reason.clone()))
            }
            Conclusion::Failed { reason, .. } => ("error", Some(reason.clone())),
            _ => return Ok(()),
        };
        self.add_iteration(Iteration {
            started_at: launched.at,
            ended_at: super::now(),
            duration_ms: launched.since.elapsed().as_millis() as u64,
            outcome: outcome.into(),
            files_changed: files::changed(&launched.files, &self.digests()),
            error_message: error,
            test_results: results,
            ..Iteration::default()
        })?;
        match conclusion {
            Conclusion::Passed if self.guide.gate_first => self.close_record(Reason::TestsPassing),
            Conclusion::Failed { .. } if job.rules.last_attempt => {
                self.close_record(if self.guide.gate_first { Reason::MaxIterations } else { Reason::Error })
            }
            _ => Ok(()),
        }
    }

    fn digests(&self) -> BTreeMap<String, u64> {
        if self.guide.record.is_some() {
            files::digests(self.project, &self.guide_files)
        } else {
            BTreeMap::new()
        }
    }
}
