//! A prompt's template and what is known about the launch, made into the text that the agent gets.

mod appendix;
mod background;
pub mod commit;
mod context;
mod filled;
mod guard;
mod names;
mod patch;
pub mod plan;
pub mod pull_request;
mod rank;
pub mod review;
mod template;
mod test_rules;
#[cfg(test)]
mod tests;

use std::path::Path;

use crate::model::diagnostic::{Diagnostic, Result};
pub use background::{Background, WORKSPACE};
pub use context::{Context, Item, ReplyRules, TestRules};
use names::Names;
pub use template::MAX_BYTES;
use template::Template;

/// The prompt of a bare checklist. The item and the reply rules are appended.
pub const CHECKLIST: &str = include_str!("checklist.md");

/// The tool through which a prompt written for an interactive session talks to a person.
pub const ASKING_TOOL: &str = "AskUserQuestion";

/// Appended to such a prompt when its launch is headless.
pub const HEADLESS: &str = "## Nobody is at the terminal\n\nYou cannot use AskUserQuestion in this launch. Where you \
    would, put each question between `<question>` and `</question>` in your final message, and end your turn with \
    that message instead of any exit command. The answer will be in your next prompt.\n";

/// A launch's prompt: the template, and whatever the agent needs that the template left out.
/// `path` only names the template in errors.
pub fn render(path: &Path, template: &str, context: &Context) -> Result<String> {
    let filled = template::filled(path, template, context)?;
    Ok(if context.lenient { filled.text } else { appendix::complete(filled, context) })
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
