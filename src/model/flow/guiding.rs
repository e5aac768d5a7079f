//! Builds and checks a loop's [`Guide`].

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::checks;
use super::guide::{Act, CONVERSATIONS, Call, Guide, OUTPUTS, Output, STEP_RESULTS, Step};
use super::guide_keys::{self, GuideKeys, LoopStep};
use super::model::{Loop, Mode};
use super::reader::{At, Reader, filled};
use crate::model::diagnostic::Result;

const STEP_TIMEOUT: Duration = Duration::from_secs(600);
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const CALLS_FOR_EACH: usize = 10;

/// Gives the loop its guide, if it has any of those keys, and keeps it in the checkout.
pub fn attach(reader: &Reader, built: &mut Loop, written: &GuideKeys) -> Result<()> {
    let at = At::of_loop(&built.key);
    let guide = guide(reader, &at, written)?;
    let refuse = |key: &str, message: &str, help: &str| Err(reader.error(&at.key(key), message).help(help));
    let has_items = built.mode != Mode::SelfTracked && built.tracker.is_some();
    let is_guided = guide != Guide::default();
    if (is_guided || built.approval) && !has_items {
        let message =
            "approval, conversations, outputs, steps and file blocks need items that the engine tracks";
        return refuse(
            "",
            message,
            "give the loop a `tracker` with a line such as `- [ ] TALK-1: Talk it over`",
        );
    }
    if !is_guided {
        return Ok(());
    }
    if (guide.keeps_transcript() || guide.gate_first) && built.stages.len() > 1 {
        return refuse(
            "stages",
            "a loop with a conversation, outputs or `gate_first` has one stage",
            "make each stage a loop",
        );
    }
    if guide.gate_first && built.gate.is_none() {
        return refuse("gate_first", "`gate_first` needs a gate", "add `gate:` with the test command");
    }
    if guide.gate_first && guide.keeps_transcript() {
        return refuse(
            "gate_first",
            "with `gate_first` the gate alone ends the loop",
            "give the conversation or outputs a loop of their own",
        );
    }
    if guide.stuck_after.is_some() && !(guide.gate_first && guide.record.is_some()) {
        return refuse(
            "stuck_after",
            "`stuck_after` goes by the recorded test results",
            "add `gate_first: true` and `record: NAME`",
        );
    }
    if guide.after_launch.iter().any(|step| step.consent.is_some()) {
        return refuse(
            "after_launch",
            "nobody can be asked between a launch and its gate",
            "move the step with `consent` to `before_launch` or `after`",
        );
    }
    if !built.approval && guide.outputs.iter().any(|output| output.confirmed.is_some()) {
        return refuse("outputs", "only an approval sets a `confirmed` field", "add `approval: true`");
    }
    built.worktree.isolated = false;
    // Its items share one set of outputs and one working folder.
    built.max_agents = Some(1);
    built.directories.extend([OUTPUTS, CONVERSATIONS, STEP_RESULTS].map(PathBuf::from));
    built.mode = Mode::Guided(Box::new(guide));
    Ok(())
}

fn guide(reader: &Reader, at: &At, written: &GuideKeys) -> Result<Guide> {
    let steps = |key: &str, list: &Option<Vec<LoopStep>>| -> Result<Vec<Step>> {
        let one =
            |(index, written)| step(reader, &at.key(key).key(index), written, format!("{key}-{}", index + 1));
        list.iter().flatten().enumerate().map(one).collect()
    };
    let outputs = written.outputs.iter().flatten();
    let outputs = outputs.map(|(name, value)| output(reader, &at.key("outputs").key(name), name, value));
    let requires = written.requires.iter().flatten().map(|text| name(reader, &at.key("requires"), text));
    let workdir =
        filled(&written.workdir).map(|path| reader.command(&path, &at.key("workdir"))).transpose()?;
    let workdir = PathBuf::from(workdir.unwrap_or_default());
    checks::stays_inside(reader, &at.key("workdir"), "workdir", &workdir)?;
    Ok(Guide {
        conversation: written.conversation.unwrap_or(false),
        outputs: outputs.collect::<Result<_>>()?,
        requires: requires.collect::<Result<_>>()?,
        before: steps("before", &written.before)?,
        before_launch: steps("before_launch", &written.before_launch)?,
        after_launch: steps("after_launch", &written.after_launch)?,
        after: steps("after", &written.after)?,
        file_blocks: written.apply.is_some(),
        workdir,
        gate_first: written.gate_first.unwrap_or(false),
        record: filled(&written.record).map(|text| name(reader, &at.key("record"), &text)).transpose()?,
        stuck_after: written.stuck_after.map(NonZeroU32::get),
    })
}

/// A name that can be a file's, and a step in a template's path.
fn name(reader: &Reader, at: &At, text: &str) -> Result<String> {
    let fits = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.chars().all(fits) && text.len() <= 100 {
        return Ok(text.into());
    }
    Err(reader
        .error(at, format!("`{text}` cannot be a name"))
        .help("use a letter, then letters, digits, `-` or `_`"))
}

fn output(reader: &Reader, at: &At, key: &str, value: &Value) -> Result<Output> {
    let written: guide_keys::Output =
        serde_json::from_value(value.clone()).map_err(|error| reader.error(at, error.to_string()))?;
    let fence = filled(&written.fence);
    if written.schema.is_some() == fence.is_some() {
        let problem = reader.error(at, format!("the output `{key}` needs either `schema` or `fence`"));
        return Err(problem.help("such as `schema: {type: object, required: [title]}`, or `fence: mermaid`"));
    }
    let schema = written.schema.unwrap_or(Value::Bool(true));
    if let Err(error) = jsonschema::validator_for(&schema) {
        let problem = reader.error(&at.key("schema"), format!("this is not a valid JSON Schema: {error}"));
        return Err(problem.help("write the schema in place, as YAML or JSON"));
    }
    Ok(Output {
        name: name(reader, at, key)?,
        schema,
        fence,
        optional: written.optional.unwrap_or(false),
        merge_by: filled(&written.merge_by),
        keep_first: written.keep.as_deref() == Some("first"),
        refers: written.refers.unwrap_or_default(),
        confirmed: filled(&written.confirmed),
        confirmed_at: filled(&written.confirmed_at),
        suggest: written.suggest,
    })
}

fn step(reader: &Reader, at: &At, written: &LoopStep, unnamed: String) -> Result<Step> {
    let act = act(reader, at, written)?;
    let is_call = matches!(act, Act::Call(_));
    let when_changed = written.when_changed.clone().unwrap_or_default();
    checks::globs(reader, &at.key("when_changed"), &when_changed)?;
    let when = filled(&written.when);
    if when.as_deref().is_some_and(|expression| !is_expression(expression)) {
        let problem = reader.error(&at.key("when"), "this condition cannot be read");
        return Err(problem.help("write a name or a helper with no braces, such as `gte record.stuck 2`"));
    }
    Ok(Step {
        name: filled(&written.name).map_or(Ok(unnamed), |text| name(reader, &at.key("name"), &text))?,
        act,
        when: when.map(|expression| as_template(&expression)),
        when_changed,
        consent: filled(&written.consent),
        optional: is_call || written.optional.unwrap_or(false),
        timeout: written.timeout.map_or(if is_call { CALL_TIMEOUT } else { STEP_TIMEOUT }, |span| span.0),
    })
}

fn is_expression(text: &str) -> bool {
    let is_small = text.len() <= 1000 && text.matches('(').count() <= 16;
    is_small && !text.contains("}}") && handlebars::Template::compile(&as_template(text)).is_ok()
}

/// A template that is empty unless the expression holds.
fn as_template(expression: &str) -> String {
    let is_bare_call = expression.contains(char::is_whitespace) && !expression.starts_with('(');
    let (open, close) = if is_bare_call { ("(", ")") } else { ("", "") };
    format!("{{{{#if {open}{expression}{close}}}}}yes{{{{/if}}}}")
}

fn act(reader: &Reader, at: &At, written: &LoopStep) -> Result<Act> {
    let with = match written.with.clone() {
        None => serde_json::Map::new(),
        Some(Value::Object(fields)) => fields,
        Some(_) => {
            return Err(reader
                .error(&at.key("with"), "`with` must be a map")
                .help("write `with: {name: value}`"));
        }
    };
    match [&written.run, &written.call, &written.copy, &written.save, &written.say].map(filled) {
        [Some(line), None, None, None, None] => {
            let env = written.env.iter().flatten().map(|(name, text)| (name.clone(), text.0.clone()));
            Ok(Act::Run { line: reader.command(&line, &at.key("run"))?, env: env.collect() })
        }
        [None, Some(target), None, None, None] => {
            let target = reader.command(&target, &at.key("call"))?;
            let Some((server, tool)) = target.rsplit_once('/') else {
                return Err(reader
                    .error(&at.key("call"), "`call` names no server")
                    .help("write SERVER/TOOL"));
            };
            let pick = filled(&written.pick);
            if let Some(Err(error)) = pick.as_deref().map(regex::Regex::new) {
                return Err(
                    reader.error(&at.key("pick"), format!("`pick` is not a regular expression: {error}"))
                );
            }
            let limit = written.limit.map_or(CALLS_FOR_EACH, |limit| limit.get() as usize);
            Ok(Act::Call(Call {
                server: server.into(),
                tool: tool.into(),
                with,
                each: filled(&written.each),
                limit,
                pick,
            }))
        }
        [None, None, Some(folder), None, None] => Ok(Act::Copy(folder)),
        [None, None, None, Some(output), None] => {
            Ok(Act::Save { output: name(reader, &at.key("save"), &output)?, with })
        }
        [None, None, None, None, Some(text)] => Ok(Act::Say(text)),
        _ => Err(reader
            .error(at, "a step has exactly one of `run`, `call`, `copy`, `save` and `say`")
            .help("start each step with `- `")),
    }
}
