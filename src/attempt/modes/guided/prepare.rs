//! Before each launch: takes in answers, runs steps, and finds out whether a launch is needed at all.

use super::conversation::Conversation;
use super::record::{Reason, Recorder};
use super::steps::{Halt, List, Steps};
use super::{guide_files, import};
use crate::agent::conversation::Role;
use crate::agent::outputs;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::GatePlace;
use crate::model::job::{AfterPrepare, Conclusion, Prepared, Progress};
use crate::model::phase::Phase;
use crate::model::question::{self, Question, QuestionKind};
use crate::system::{fs, process};
use crate::tasks::store::record;
use crate::tasks::tracker::Note;

pub enum Preparation {
    Ends(AfterPrepare),
    /// The work may be finished as it stands.
    Verify(GatePlace),
}

fn concluded(conclusion: Conclusion) -> Result<Preparation> {
    Ok(Preparation::Ends(AfterPrepare::Concluded(conclusion)))
}

pub async fn prepare(steps: &mut Steps<'_>, prepared: &mut Prepared) -> Result<Preparation> {
    let (item, Prepared { progress, summary, heard, .. }) = (steps.item, prepared);
    let is_approved = matches!(progress.phase, Phase::Finishing(_));
    if steps.state.finished && !is_approved {
        item.files.start_afresh()?;
        steps.state = Default::default();
    }
    if let Some(tests) = steps.state.tests.take() {
        record::save(&item.files.tests_file(), &tests)?;
    }
    let recorder = Recorder { item };
    recorder.mend_record()?;
    if let Some(question) = take_notes(steps, heard, is_approved)? {
        return concluded(Conclusion::Question(question));
    }
    if is_approved {
        return finish(steps, progress).await;
    }
    import::meet_requirements(item)?;
    let workdir = item.files.workdir();
    std::fs::create_dir_all(&workdir).map_err(|error| Diagnostic::io("create", &workdir, &error))?;
    if let Some(halt) = steps.run_list(List::Before, progress).await? {
        return halted(steps, halt);
    }
    match (Conversation { item }).advance(progress, summary)? {
        Some(Conclusion::Passed) => return Ok(Preparation::Verify(GatePlace::Work)),
        Some(conclusion) => return concluded(conclusion),
        None => {}
    }
    if let Some(reason) = recorder.is_stuck(progress)? {
        recorder.close_record(Reason::Stuck)?;
        return Ok(Preparation::Ends(AfterPrepare::GaveUp(reason)));
    }
    recorder.open_record()?;
    if let Some(halt) = steps.run_list(List::BeforeLaunch, progress).await? {
        return halted(steps, halt);
    }
    // Each run looks at the gate afresh, since a person may have mended the code in between.
    if item.guide.gate_first && (steps.state.tried_by != Some(process::me()) || progress.failures == 0) {
        steps.state.tried_by = Some(process::me());
        return Ok(Preparation::Verify(GatePlace::Before));
    }
    Ok(Preparation::Ends(AfterPrepare::Launch))
}

/// Gives the question to put again, if its answer made no sense.
fn take_notes(
    steps: &mut Steps<'_>,
    heard: &mut Vec<String>,
    only_consent: bool,
) -> Result<Option<Question>> {
    let item = steps.item;
    let listens = item.guide.keeps_transcript() && !only_consent;
    let mut again = None;
    for note in &item.entry.item().notes {
        match note {
            Note::Question { text, answer: Some(answer) }
                if let asked = Question::from(text.as_str())
                    && asked.kind == QuestionKind::Consent =>
            {
                match question::consents(answer) {
                    Some(given) => {
                        steps.state.consents.extend(steps.state.asking.take().map(|key| (key, given)))
                    }
                    None => again = Some(asked.again(&format!("\"{answer:.80}\" is not yes or no."))),
                }
                steps.save()?;
                heard.push(text.clone());
            }
            Note::Question { text, answer: Some(words) } if listens => {
                Conversation { item }.hear(words).map(|()| heard.push(text.clone()))?
            }
            Note::Hint(words) if listens => {
                Conversation { item }.hear(words).map(|()| heard.push(words.clone()))?
            }
            _ => {}
        }
    }
    Ok(again)
}

fn halted(steps: &Steps<'_>, halt: Halt) -> Result<Preparation> {
    match halt {
        Halt::Ask(question) => concluded(Conclusion::Question(question)),
        Halt::Cancelled => concluded(Conclusion::Cancelled),
        Halt::Failed { reason, detail } => {
            Recorder { item: steps.item }.close_record(Reason::Error)?;
            let tail = &detail[detail.ceil_char_boundary(detail.len().saturating_sub(1500))..];
            Ok(Preparation::Ends(AfterPrepare::GaveUp(format!("{reason}\n{tail}").trim().into())))
        }
    }
}

/// The work has passed, and has been approved where that is asked.
async fn finish(steps: &mut Steps<'_>, progress: &mut Progress) -> Result<Preparation> {
    let item = steps.item;
    let known = guide_files::outputs(item.project)?;
    // The person may have edited a file while the approval waited.
    let present = item.guide.outputs.iter().filter_map(|spec| Some((spec, known.get(&spec.name)?)));
    let faults: Vec<String> =
        present.clone().flat_map(|(spec, value)| outputs::faults(spec, value, &known)).collect();
    if !faults.is_empty() && item.files.spec.approval {
        progress.phase.review_again();
        let text =
            format!("Correct or delete these in {} first:\n- {}", item.outputs_folder(), faults.join("\n- "));
        return concluded(Conclusion::Question(QuestionKind::Approval.ask(&text)));
    }
    for (spec, value) in present.filter(|(_, value)| value.is_object()) {
        if let Some(field) = spec.confirmed.as_ref().filter(|field| value[field] != true) {
            let mut value = value.clone();
            value[field] = true.into();
            spec.confirmed_at.iter().for_each(|field| value[field] = guide_files::now().into());
            guide_files::save_output(item.project, &spec.name, &value)?;
        }
    }
    if let Some(halt) = steps.run_list(List::After, progress).await? {
        return halted(steps, halt);
    }
    if item.guide.keeps_transcript() && item.files.turns()?.last().is_none_or(|turn| turn.role != Role::End) {
        Conversation { item }.add_turn(Role::End, "")?;
    }
    steps.state.finished = true;
    fs::remove(&item.files.tests_file())?;
    Ok(Preparation::Ends(AfterPrepare::Finished))
}
