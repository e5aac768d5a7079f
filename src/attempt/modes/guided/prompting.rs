//! The sections that a guided loop's prompt gains.

use std::path::Path;

use serde_json::Value;

use super::names::values;
use super::state::GuideState;
use super::{GuideFiles, guide_files};
use crate::agent::conversation::{self, Move, Role, Turn};
use crate::agent::outputs::{self, Values, fenced};
use crate::agent::prompt::{self, Context};
use crate::model::diagnostic::Result;
use crate::model::flow::{Guide, Output};
use crate::tasks::project::Project;

const TRANSCRIPT_BYTES: usize = 200_000;

const TALK: &str = "You are talking with a person, who reads your final message in a terminal and then answers. \
    Write one turn, and only your own.\n\
    - Ask one or two things at a time. Be brief, and use plain text or short lists.\n\
    - Use what the person and the sections above have told you. Invent no facts; mark a guess as a guess.\n\
    - The person does not see JSON blocks, so say in words whatever they should check.\n\
    - When this part has what it needs and the person agrees, sum it up and end with \
    `<promise>DONE</promise>` alone on its line. Never ask and promise in the same turn.";
const GIVE: &str = "Give each as soon as you can, and again whenever it changes, in a fenced `json` block that \
    holds one object with the output's name as its key. A later value replaces the earlier one.";
const EXTRACT: &str = "Turn the conversation below into the outputs that it is still missing. Use only what was \
    said in it and what is settled; where it is silent, keep to the least that the schema allows. Ask nothing, \
    use no tools, and reply with the blocks alone.";
const BLOCKS: &str = "To create or replace a file, give its whole text in a fenced block whose first line names it, \
    such as ```` ```ts file=src/app.ts ````. The engine writes it. Paths are relative to the working folder and \
    stay inside it. There are no diffs and no deletions. If the file holds a fence, make the outer one longer.";

/// The prompt of a guided loop's next launch.
pub fn brief(
    project: &Project,
    guide_files: &GuideFiles,
    path: &Path,
    template: &str,
    mut context: Context,
) -> Result<String> {
    let (guide, turns) = (guide_files.guide, guide_files.turns()?);
    let known = guide_files::outputs(project)?;
    let wanting = outputs::wanting(&guide.outputs, &known);
    let next = conversation::next(&turns, guide.conversation, wanting.is_empty());
    let state = if next == Move::SpeakBriefly { GuideState::default() } else { guide_files.state()? };
    context.extra = values(project, guide_files, &state, context.attempt - 1, template, &context.feedback)?;

    let mut sections = vec![("What is settled", settled(guide, &known))];
    if next == Move::Extract {
        let gaps: Vec<Output> =
            guide.outputs.iter().filter(|spec| !outputs::is_valid(spec, &known)).cloned().collect();
        sections.extend([
            ("The conversation", transcript(&turns)),
            ("Outputs to give", wanted(&gaps, &known, &turns)),
        ]);
        context.rules = None;
        context.sections = filled(sections);
        context.tests = prompt::TestRules::default();
        return prompt::render(path, EXTRACT, &context);
    }
    sections.push(("Outputs to give", wanted(&guide.outputs, &known, &turns)));
    if guide.file_blocks {
        sections.push(("How to write files", BLOCKS.into()));
    }
    sections.push(("The conversation so far", so_far(&turns, next, guide.conversation)));
    if guide.conversation {
        sections.extend([
            ("Stay in this part", bounds(project, guide_files, context.item.as_ref())),
            ("How to reply", TALK.into()),
        ]);
        context.rules = None;
    } else if turns.last().is_some_and(|turn| turn.role == Role::Objection) {
        context.feedback.clear();
    }
    context.sections = filled(sections);
    prompt::render(path, template, &context)
}

fn filled(sections: Vec<(&str, String)>) -> Vec<(String, String)> {
    sections
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(heading, text)| (heading.into(), text))
        .collect()
}

fn as_block(value: &Value) -> String {
    value.as_str().map_or_else(|| fenced("json", &value.to_string()), |text| fenced("", text))
}

/// Other loops' outputs, whole. A record's history has a shorter form in `record`.
fn settled(guide: &Guide, known: &Values) -> String {
    let of_others = known.iter().filter(|(name, _)| guide.outputs.iter().all(|own| own.name != **name));
    let shown = of_others.map(|(name, value)| {
        let mut value = value.clone();
        if guide.record.as_ref() == Some(name)
            && let Some(fields) = value.as_object_mut()
        {
            fields.retain(|field, _| field != "iterations" && field != "finalTestResults");
        }
        format!("### {name}\n\n{}", as_block(&value))
    });
    shown.collect::<Vec<_>>().join("\n\n")
}

fn wanted(specs: &[Output], known: &Values, turns: &[Turn]) -> String {
    let mut parts: Vec<String> = specs.iter().take(1).map(|_| GIVE.into()).collect();
    for spec in specs {
        parts.push(format!("### {}{}", spec.name, if spec.optional { " (optional)" } else { "" }));
        parts.push(match &spec.fence {
            Some(language) => format!("This one is not JSON: give it as a fenced `{language}` block."),
            None => format!("Its JSON Schema:\n\n{}", fenced("json", &spec.schema.to_string())),
        });
        parts.extend(spec.merge_by.iter().map(|field| {
            format!(
                "Entries are added to those saved, and replace any with the same `{field}`. To take one out, give \
                 its `{field}` with `\"{}\": true`.",
                outputs::DROPPED
            )
        }));
        parts.extend(
            spec.refers
                .iter()
                .map(|(field, target)| format!("Each `{field}` must be a value of `{target}`.")),
        );
        let saved = known.get(&spec.name).map(as_block);
        parts.extend(
            saved.map(|block| format!("Saved so far, perhaps with the person's own edits:\n\n{block}")),
        );
    }
    let mut faults: Vec<String> = specs
        .iter()
        .filter_map(|spec| Some(outputs::faults(spec, known.get(&spec.name)?, known)))
        .flatten()
        .collect();
    // An output that is missing was refused in every turn; one that is saved, perhaps in the last.
    let spoken = turns.iter().rev().filter(|turn| !matches!(turn.role, Role::Person | Role::Timeout));
    let depth = if specs.iter().all(|spec| spec.optional || known.contains_key(&spec.name)) { 1 } else { 10 };
    faults.extend(outputs::last_refusal(specs, spoken.take(depth).map(|turn| turn.text.as_str()), known));
    if !faults.is_empty() && !specs.is_empty() {
        parts.push(format!("### Validation errors to put right\n\n{}", fenced("", &faults.join("\n"))));
    }
    parts.join("\n\n")
}

/// The newest turns that fit.
fn transcript(turns: &[Turn]) -> String {
    let (mut shown, mut bytes) = (Vec::new(), 0);
    for turn in turns.iter().rev().filter(|turn| !matches!(turn.role, Role::Timeout | Role::End)) {
        if bytes > TRANSCRIPT_BYTES {
            shown.push("(Earlier turns are left out.)".into());
            break;
        }
        bytes += turn.text.len();
        shown.push(format!("{}:\n\n{}", turn.role.name(), fenced("", &turn.text)));
    }
    shown.reverse();
    shown.join("\n\n")
}

fn so_far(turns: &[Turn], next: Move, talks: bool) -> String {
    let last = turns.iter().rposition(|turn| turn.role != Role::Timeout);
    let unanswered = last.filter(|&at| turns[at].role == Role::Person).map_or(&[][..], |at| &turns[at..]);
    let (told, note) = match last.map(|at| turns[at].role) {
        _ if next == Move::SpeakBriefly => (
            unanswered,
            "Your last try ran out of time, so the rest is left out. Go by the outputs, and be quick.",
        ),
        None if talks => (turns, "Nothing has been said yet. You speak first."),
        Some(Role::End) if talks => (
            turns,
            "This part was finished, and the person has come back to it. Recap it in a few lines, and ask what should change.",
        ),
        _ => (turns, ""),
    };
    format!("{}\n\n{note}", transcript(told)).trim().into()
}

fn bounds(project: &Project, guide_files: &GuideFiles, item: Option<&prompt::Item>) -> String {
    let later = project.flow.loops.iter().skip_while(|spec| spec.key != guide_files.spec.key).nth(1);
    let mut text = format!("This part is {}.", guide_files.spec.name);
    text.extend(
        later.map(|next| {
            format!(" Do not begin {}, or anything after it: the engine starts that.", next.name)
        }),
    );
    text.extend(item.map(|item| {
        format!(" Its item:\n\n{}", fenced("", &format!("{}: {}\n\n{}", item.id, item.title, item.body)))
    }));
    text
}
