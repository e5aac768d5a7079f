//! The turns of a loop that keeps a transcript: what is heard, what is taken from it, and what is asked.

use super::guide_files;
use super::item::GuidedItem;
use crate::agent::conversation::{self, Move, Role, Turn};
use crate::agent::outputs::{self, Values};
use crate::agent::reply;
use crate::model::diagnostic::Result;
use crate::model::event::Level;
use crate::model::flow::Output;
use crate::model::job::{Conclusion, Progress};
use crate::model::question::{Choice, QuestionKind};

pub struct Conversation<'a> {
    pub item: &'a GuidedItem<'a>,
}

impl Conversation<'_> {
    pub fn add_turn(&self, role: Role, text: &str) -> Result<()> {
        self.item.files.add_turn(
            &format!("{}: {}", self.item.entry.id(), self.item.entry.title()),
            role,
            text,
        )
    }

    /// A run that was killed before the tracker forgot these words brings them again.
    pub fn hear(&self, words: &str) -> Result<()> {
        let turns = self.item.files.turns()?;
        let mut unanswered = turns.iter().rev().take_while(|turn| turn.role == Role::Person);
        if Choice::read(words) == Some(Choice::Pause) || unanswered.any(|turn| turn.text == words.trim()) {
            return Ok(());
        }
        self.take_outputs(words, &self.item.guide.outputs)?;
        self.add_turn(Role::Person, words)
    }

    /// Outputs are saved before the turn, so that a turn in the transcript is never without them.
    pub fn take_reply(&self, text: &str, promised: bool) -> Result<()> {
        let (role, wanted) = if self.next_move()?.0 == Move::Extract {
            let known = guide_files::outputs(self.item.project)?;
            let gaps = self.item.guide.outputs.iter().filter(|spec| !outputs::is_valid(spec, &known));
            (Role::Extraction, gaps.cloned().collect())
        } else {
            (if promised { Role::Closing } else { Role::Agent }, self.item.guide.outputs.clone())
        };
        self.take_outputs(text, &wanted)?;
        self.add_turn(role, &reply::without_promise(text))
    }

    fn take_outputs(&self, text: &str, wanted: &[Output]) -> Result<()> {
        let mut known = guide_files::outputs(self.item.project)?;
        // What is not valid can be neither merged with nor kept.
        for spec in wanted {
            if !outputs::is_valid(spec, &known) {
                known.shift_remove(&spec.name);
            }
        }
        let mut taken = outputs::harvest(wanted, text, &known).taken;
        taken.retain(|name, value| known.get(name) != Some(value));
        taken
            .iter()
            .try_for_each(|(name, value)| guide_files::save_output(self.item.project, name, value))?;
        if !taken.is_empty() {
            let names: Vec<&str> = taken.keys().map(String::as_str).collect();
            self.item.tell(Level::Info, format!("{} saved {}", self.item.entry.id(), names.join(", ")));
        }
        Ok(())
    }

    fn next_move(&self) -> Result<(Move, Vec<Turn>, Values)> {
        let (turns, known) = (self.item.files.turns()?, guide_files::outputs(self.item.project)?);
        let ready = outputs::wanting(&self.item.guide.outputs, &known).is_empty();
        Ok((conversation::next(&turns, self.item.guide.conversation, ready), turns, known))
    }

    /// What follows from the transcript as it stands. `None`: a launch.
    pub fn advance(&self, progress: &mut Progress, summary: &mut String) -> Result<Option<Conclusion>> {
        if !self.item.guide.keeps_transcript() {
            return Ok(None);
        }
        let (next, turns, known) = self.next_move()?;
        let last = turns.last().map(|turn| turn.text.as_str()).unwrap_or_default();
        let mut wanting = outputs::wanting(&self.item.guide.outputs, &known);
        // Attempts count within one turn of the agent's, not across a conversation.
        let mut question = |text: &str, ready: bool| {
            progress.forget_failures();
            Some(Conclusion::Question(QuestionKind::Turn { ready }.ask(text)))
        };
        Ok(match next {
            Move::Speak | Move::SpeakBriefly | Move::Extract => None,
            Move::Listen => {
                question(&spoken(last), wanting.is_empty() && !self.item.guide.outputs.is_empty())
            }
            Move::Wanting => {
                let since_the_person = turns.iter().rev().take_while(|turn| turn.role != Role::Person);
                let replies = since_the_person.map(|turn| turn.text.as_str());
                wanting.extend(outputs::last_refusal(&self.item.guide.outputs, replies, &known));
                let list = format!("- {}", wanting.join("\n- "));
                if !self.item.guide.conversation {
                    return self.object(Conclusion::unfinished("the outputs are not valid", list)).map(Some);
                }
                let text = format!(
                    "The conversation did not give all that is needed:\n{list}\n\n{}",
                    self.ways_on()
                );
                question(&format!("{text} `done` moves on without it."), false)
            }
            Move::Stranded => {
                let offered = self.suggest(known)?;
                let ready =
                    outputs::wanting(&self.item.guide.outputs, &guide_files::outputs(self.item.project)?)
                        .is_empty();
                let next = if ready { "Reply to try the agent again." } else { &self.ways_on() };
                question(&paragraphs(["The agent ran out of time.", &offered, next]), ready)
            }
            Move::Finish => {
                *summary = self.summary(&turns, &known, &wanting);
                Some(Conclusion::Passed)
            }
        })
    }

    /// What the person is to read before they approve.
    fn summary(&self, turns: &[Turn], known: &Values, wanting: &[String]) -> String {
        if !wanting.is_empty() {
            self.item.tell(
                Level::Warning,
                format!("{} ends although {}", self.item.entry.id(), wanting.join("; ")),
            );
        }
        let mut recent = turns.iter().rev().take_while(|turn| turn.role != Role::Person);
        let closing = recent.find(|turn| turn.role == Role::Closing).map(|turn| spoken(&turn.text));
        let is_said = |value: &serde_json::Value| {
            value.as_str().zip(closing.as_ref()).is_some_and(|(text, words)| words.contains(text))
        };
        let shown = self
            .item
            .guide
            .outputs
            .iter()
            .filter_map(|spec| Some(show(spec, known.get(&spec.name).filter(|value| !is_said(value))?)));
        let mut parts: Vec<String> = closing.iter().cloned().chain(shown).collect();
        if self.item.guide.outputs.iter().any(|spec| known.contains_key(&spec.name)) {
            parts.push(format!("You can edit these in {} before you answer.", self.item.outputs_folder()));
        }
        paragraphs(parts.iter().map(String::as_str))
    }

    /// Puts a failure in the transcript, where it gives the agent the next turn.
    pub fn object(&self, failure: Conclusion) -> Result<Conclusion> {
        if let (Conclusion::Failed { reason, detail, .. }, true) =
            (&failure, self.item.guide.keeps_transcript())
        {
            self.add_turn(Role::Objection, &format!("{reason}\n\n{detail}"))?;
        }
        Ok(failure)
    }

    /// Saves the flow's own suggestion for each output that is missing, and words them for the person.
    fn suggest(&self, known: Values) -> Result<String> {
        let mut offered = Vec::new();
        for spec in self.item.guide.outputs.iter().filter(|spec| !known.contains_key(&spec.name)) {
            let Some(template) = &spec.suggest else { continue };
            let value = self
                .item
                .fill_value(template, &self.item.context(&self.item.files.state()?, 0, template)?)?;
            if let Ok(value) = outputs::fit(spec, &value, &known) {
                guide_files::save_output(self.item.project, &spec.name, &value)?;
                offered.push(format!("This stands in for its answer:\n\n{}", show(spec, &value)));
            }
        }
        Ok(offered.join("\n\n"))
    }

    fn ways_on(&self) -> String {
        format!("Tell the agent more, paste the JSON here, or write it in {}.", self.item.outputs_folder())
    }
}

/// An agent's turn as the person is to read it.
pub fn spoken(text: &str) -> String {
    let words = outputs::without_json(text).replace("<question>", "").replace("</question>", "");
    if words.trim().is_empty() { "(The agent gave only data.)".into() } else { reply::for_a_person(&words) }
}

/// A confirmation is left out, since the person is about to give or withhold it.
fn show(spec: &Output, value: &serde_json::Value) -> String {
    let mut value = value.clone();
    if let (Some(fields), Some(confirmed)) = (value.as_object_mut(), &spec.confirmed) {
        fields.shift_remove(confirmed);
    }
    format!("{}:\n{}", outputs::title(spec), reply::for_a_person(&outputs::readable(&value)))
}

fn paragraphs<'t>(parts: impl IntoIterator<Item = &'t str>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
