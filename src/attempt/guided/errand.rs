//! Before each launch: takes in answers, runs steps, and finds out whether a launch is needed at all.

use super::steps::{Halt, List};
use super::{Host, guide_files, record::Reason, state::GuideState};
use crate::agent::conversation::Role;
use crate::agent::outputs;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::job::{Conclusion, Outcome, Progress, SignOff, Verdict};
use crate::model::question::{self, QuestionKind};
use crate::tasks::tracker::Note;

impl Host<'_> {
    /// `Continued` asks for the launch, unless a verdict is set. Also gives the questions and hints
    /// that are dealt with, and may leave the tracker.
    pub async fn errand(mut self, progress: Progress) -> (Outcome, Vec<String>) {
        let (mut outcome, mut heard) = (Outcome::new(Conclusion::Cancelled, progress), Vec::new());
        let result = self.prepare(&mut outcome, &mut heard).await;
        self.sessions.close().await;
        outcome.conclusion = match result.and_then(|conclusion| self.save().map(|()| conclusion)) {
            Ok(conclusion) => conclusion,
            Err(problem) => Conclusion::Fatal(problem.to_string()),
        };
        (outcome, heard)
    }

    async fn prepare(&mut self, outcome: &mut Outcome, heard: &mut Vec<String>) -> Result<Conclusion> {
        let is_signed_off = outcome.progress.sign_off == SignOff::Given;
        if self.state.finished && !is_signed_off {
            self.state = GuideState::default();
        }
        self.mend_record()?;
        if let Some(question) = self.take_notes(heard, is_signed_off)? {
            return Ok(Conclusion::Question(question));
        }
        if is_signed_off {
            return self.finish(&mut outcome.progress).await;
        }
        self.meet_requirements()?;
        let workdir = self.guide_files.workdir();
        std::fs::create_dir_all(&workdir).map_err(|error| Diagnostic::io("create", &workdir, &error))?;
        if let Some(halt) = self.run_steps(List::Before, &outcome.progress).await? {
            return self.halted(halt, &mut outcome.progress);
        }
        if let Some(conclusion) = self.advance(outcome).await? {
            return Ok(conclusion);
        }
        if let Some(reason) = self.is_stuck(&outcome.progress)? {
            self.close_record(Reason::Stuck)?;
            outcome.progress.verdict = Some(Verdict::Failed { reason });
            return Ok(Conclusion::Continued);
        }
        self.open_record()?;
        if let Some(halt) = self.run_steps(List::BeforeLaunch, &outcome.progress).await? {
            return self.halted(halt, &mut outcome.progress);
        }
        self.try_gate_first(&mut outcome.progress).await
    }

    /// Gives the question to put again, if its answer made no sense.
    fn take_notes(&mut self, heard: &mut Vec<String>, only_consent: bool) -> Result<Option<String>> {
        let listens = self.guide.keeps_transcript() && !only_consent;
        let mut again = None;
        for note in &self.entry.item().notes {
            match note {
                Note::Question { text, answer: Some(answer) }
                    if QuestionKind::of(text) == QuestionKind::Consent =>
                {
                    match question::consents(answer) {
                        Some(given) => {
                            self.state.consents.extend(self.state.asking.take().map(|key| (key, given)))
                        }
                        None => {
                            again =
                                Some(question::again(text, &format!("\"{answer:.80}\" is not yes or no.")))
                        }
                    }
                    self.save()?;
                    heard.push(text.clone());
                }
                Note::Question { text, answer: Some(words) } if listens => {
                    self.hear(words).map(|()| heard.push(text.clone()))?
                }
                Note::Hint(words) if listens => self.hear(words).map(|()| heard.push(words.clone()))?,
                _ => {}
            }
        }
        Ok(again)
    }

    fn halted(&mut self, halt: Halt, progress: &mut Progress) -> Result<Conclusion> {
        Ok(match halt {
            Halt::Ask(question) => Conclusion::Question(question),
            Halt::Cancelled => Conclusion::Cancelled,
            Halt::Failed { reason, detail } => {
                self.close_record(Reason::Error)?;
                let tail = &detail[detail.ceil_char_boundary(detail.len().saturating_sub(1500))..];
                progress.verdict =
                    Some(Verdict::Failed { reason: format!("{reason}\n{tail}").trim().into() });
                Conclusion::Continued
            }
        })
    }

    /// The work has passed, and has been approved where that is asked.
    async fn finish(&mut self, progress: &mut Progress) -> Result<Conclusion> {
        let known = guide_files::outputs(self.project)?;
        // The person may have edited a file while the approval waited.
        let present = self.guide.outputs.iter().filter_map(|spec| Some((spec, known.get(&spec.name)?)));
        let faults: Vec<String> =
            present.clone().flat_map(|(spec, value)| outputs::faults(spec, value, &known)).collect();
        if !faults.is_empty() && self.guide_files.spec.approval {
            progress.sign_off = SignOff::Asked;
            let text = format!(
                "Correct or delete these in {} first:\n- {}",
                self.outputs_folder(),
                faults.join("\n- ")
            );
            return Ok(Conclusion::Question(QuestionKind::Approval.ask(&text)));
        }
        for (spec, value) in present.filter(|(_, value)| value.is_object()) {
            if let Some(field) = spec.confirmed.as_ref().filter(|field| value[field] != true) {
                let mut value = value.clone();
                value[field] = true.into();
                spec.confirmed_at.iter().for_each(|field| value[field] = super::now().into());
                guide_files::save_output(self.project, &spec.name, &value)?;
            }
        }
        if let Some(halt) = self.run_steps(List::After, progress).await? {
            return self.halted(halt, progress);
        }
        if self.guide.keeps_transcript()
            && self.guide_files.turns()?.last().is_none_or(|turn| turn.role != Role::End)
        {
            self.add_turn(Role::End, "")?;
        }
        (self.state.finished, self.state.tests) = (true, None);
        progress.verdict = Some(Verdict::Done { items: progress.items.clone() });
        Ok(Conclusion::Continued)
    }
}
