//! A prompt's template and what is known about the launch, made into the text that the agent gets.

mod appendix;
mod guard;
mod names;
mod rank;
mod template;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;
pub use template::MAX_BYTES;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::diagnostic::{Diagnostic, Result};
use names::Names;
use template::Template;

/// The prompt of a bare checklist. The item and the reply rules are appended.
pub const CHECKLIST: &str = include_str!("checklist.md");

/// The tool through which a prompt written for an interactive session talks to a person.
pub const ASKING_TOOL: &str = "AskUserQuestion";

/// Appended to such a prompt when its launch is headless.
pub const HEADLESS: &str = "## Nobody is at the terminal\n\nYou cannot use AskUserQuestion in this launch. Where you \
    would, put each question between `<question>` and `</question>` in your final message, and end your turn with \
    that message instead of any exit command. The answer will be in your next prompt.\n";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Context {
    pub app_name: String,
    pub agent_name: String,
    /// Other text that stands for `{{AGENT_NAME}}`.
    pub agent_placeholder: Option<String>,
    pub item: Option<Item>,
    pub stage: String,
    pub stages: Vec<String>,
    pub attempt: u32,
    pub round: u32,
    pub feedback: String,
    pub vars: BTreeMap<String, String>,
    /// More top-level names.
    pub extra: Map<String, Value>,
    /// Headings and their texts, to append as they are.
    pub sections: Vec<(String, String)>,
    /// A name with no value is empty, not an error.
    pub lenient: bool,
    /// `None` for an agent-tracked loop, whose prompt has nothing appended.
    pub rules: Option<ReplyRules>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    pub title: String,
    pub body: String,
}

/// What the reply rules have to cover.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReplyRules {
    pub completion: Option<String>,
    pub gate: Option<String>,
    pub expect_fail: bool,
    pub allow_skip: bool,
    /// Whether `AGAIN` is offered.
    pub may_repeat: bool,
    /// The loops offered for `<items to>`.
    pub feeds: Vec<String>,
}

/// `path` only names the template in errors.
pub fn render(path: &Path, template: &str, context: &Context) -> Result<String> {
    let compiled = Template::cached(path, template, Names::of(context))?;
    let mut text = compiled.render(context).map_err(|error| template::explain(path, &error))?;
    for (heading, body) in &context.sections {
        text = format!("{}\n\n## {heading}\n\n{body}\n", text.trim_end());
    }
    if let Some(rules) = &context.rules {
        appendix::append(&mut text, context, rules, compiled.mentions);
    }
    Ok(text)
}

/// What would stop the template from rendering, and braces that look like a slip for one of our names.
pub fn lint(path: &Path, template: &str, context: &Context) -> Vec<Diagnostic> {
    let context = Context { item: Some(context.item.clone().unwrap_or_default()), ..context.clone() };
    let names = Names::of(&context);
    let compiled = match Template::cached(path, template, names.clone()) {
        Ok(compiled) => compiled,
        Err(problem) => return vec![problem],
    };
    let mut problems: Vec<_> = (compiled.strangers.iter())
        .filter_map(|stranger| {
            let help = names.suggest(&stranger.name)?;
            let message = format!("`{}` is not a known name, so it has no value", stranger.name);
            Some(Diagnostic::warning(message).at_line(path, stranger.line).help(help))
        })
        .collect();
    // A value that is missing now may be there by the time of the launch.
    if let Some(error) = compiled.render(&context).err().filter(|error| !template::is_missing_value(error)) {
        problems.push(template::explain(path, &error));
    }
    problems
}
