//! Runs a list of steps, with their conditions and consent, from where it last stopped.

use serde_json::Value;

use super::files;
use super::item::GuidedItem;
use super::state::{GuideState, StepResult};
use crate::agent::mcp_client::Sessions;
use crate::agent::prompt::Context;
use crate::model::diagnostic::Result;
use crate::model::event::Level;
use crate::model::flow::{Act, Step};
use crate::model::job::Progress;
use crate::model::question::{Question, QuestionKind};
use crate::model::text;

#[derive(Clone, Copy, PartialEq)]
pub enum List {
    Before,
    BeforeLaunch,
    AfterLaunch,
    After,
}

/// Why a list did not reach its end.
pub enum Halt {
    Ask(Question),
    Failed { reason: String, detail: String },
    Cancelled,
}

/// `Err` says how the step failed, to follow its name, and then what it printed.
pub type Acted = Result<StepResult, (String, String)>;

pub struct Steps<'a> {
    pub item: &'a GuidedItem<'a>,
    pub state: GuideState,
    pub sessions: Sessions,
    /// Somebody could be asked for consent.
    attended: bool,
}

impl<'a> Steps<'a> {
    pub fn new(item: &'a GuidedItem<'a>, attended: bool) -> Result<Self> {
        Ok(Self { item, state: item.files.state()?, sessions: Sessions::default(), attended })
    }

    pub fn save(&self) -> Result<()> {
        self.item.files.save_state(&self.state)
    }

    pub async fn run_list(&mut self, list: List, progress: &Progress) -> Result<Option<Halt>> {
        let (key, steps) = match list {
            List::Before => ("before", &self.item.guide.before),
            List::BeforeLaunch => ("before_launch", &self.item.guide.before_launch),
            List::AfterLaunch => ("after_launch", &self.item.guide.after_launch),
            List::After => ("after", &self.item.guide.after),
        };
        let is_once = matches!(list, List::Before | List::After);
        let start = if is_once { self.state.passed.get(key).copied() } else { self.state.passed.remove(key) };
        for (index, step) in steps.iter().enumerate().skip(start.unwrap_or(0)) {
            let halt = self.run_step(step, progress).await?;
            if is_once || matches!(halt, Some(Halt::Ask(_))) {
                self.state.passed.insert(key.into(), index + usize::from(halt.is_none()));
            }
            self.save()?;
            if halt.is_some() {
                return Ok(halt);
            }
        }
        Ok(None)
    }

    async fn run_step(&mut self, step: &Step, progress: &Progress) -> Result<Option<Halt>> {
        let with = match &step.act {
            Act::Call(call) => Value::from(call.with.clone()),
            Act::Save { with, .. } => with.clone().into(),
            _ => Value::Null,
        };
        let context = self.item.context(&self.state, progress.failures, &with)?;
        if step
            .when
            .as_ref()
            .map(|when| self.item.fill(when, &context))
            .transpose()?
            .is_some_and(|text| text.is_empty())
        {
            self.state.steps.remove(&step.name);
            return Ok(None);
        }
        let files_now =
            |steps: &Self| files::digest_of(steps.item.project, &steps.item.files, &step.when_changed);
        if !step.when_changed.is_empty() && self.state.digests.get(&step.name) == Some(&files_now(self)) {
            return Ok(None);
        }
        // Nobody is asked to allow a call that cannot be made.
        let server = match &step.act {
            Act::Call(call) => match self.server_for(call, &context) {
                None => return Ok(None),
                found => found,
            },
            _ => None,
        };
        match self.consent(step, &context)? {
            Ok(true) => {}
            Ok(false) => return Ok(None),
            Err(question) => return Ok(Some(Halt::Ask(question))),
        }
        let cancel = self.item.run.cancel.clone();
        let acted = tokio::select! {
            biased;
            () = cancel.cancelled() => return Ok(Some(Halt::Cancelled)),
            acted = self.act(step, server.as_ref(), context) => acted?,
        };
        self.state.digests.remove(&step.name);
        let (how, detail) = match acted {
            Ok(result) => {
                self.state.steps.insert(step.name.clone(), result);
                let digest = if step.when_changed.is_empty() { None } else { Some(files_now(self)) };
                self.state.digests.extend(digest.map(|digest| (step.name.clone(), digest)));
                return Ok(None);
            }
            Err(failure) => failure,
        };
        // A command's output is a result either way; a server's error must not pass for one.
        let text = if server.is_some() { String::new() } else { detail.clone() };
        self.state.steps.insert(step.name.clone(), StepResult { text, ..StepResult::default() });
        let reason = format!("the step {} {how}", step.name);
        if !step.optional {
            return Ok(Some(Halt::Failed { reason, detail }));
        }
        let said = detail.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
        self.item.tell(
            Level::Warning,
            text::join([reason, text::line(said, 200)], ": ") + "; going on without it",
        );
        Ok(None)
    }

    /// `Err` is the question to ask. Steps with the same question share its answer.
    fn consent(&mut self, step: &Step, context: &Context) -> Result<Result<bool, Question>> {
        let Some(key) = &step.consent else { return Ok(Ok(true)) };
        if let Some(&given) = self.state.consents.get(key) {
            return Ok(Ok(given));
        }
        let question = self.item.fill(key, context)?;
        if self.attended {
            self.state.asking = Some(key.clone());
            return Ok(Err(QuestionKind::Consent.ask(&question)));
        }
        self.item
            .tell(Level::Info, format!("nobody is here to ask, so the answer is no: {}", question.trim()));
        Ok(Ok(false))
    }
}
