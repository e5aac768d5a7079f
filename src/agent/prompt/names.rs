//! The names that a template may use. Any other braces are somebody else's.

use serde_json::{Value, json};

use super::context::Context;

const PLAIN: [&str; 7] = ["APP_NAME", "AGENT_NAME", "stage", "stages", "attempt", "round", "feedback"];
const ITEM: [&str; 3] = ["item.id", "item.title", "item.body"];

/// All of a context that decides how a template compiles.
#[derive(Clone, Debug, PartialEq)]
pub struct Names {
    pub has_item: bool,
    pub agent_placeholder: Option<String>,
    vars: Vec<String>,
    extra: Vec<String>,
}

impl Names {
    pub fn of(context: &Context) -> Self {
        Self {
            has_item: context.item.is_some(),
            agent_placeholder: context.agent_placeholder.clone().filter(|text| !text.trim().is_empty()),
            vars: context.vars.keys().cloned().collect(),
            extra: context.extra.keys().cloned().collect(),
        }
    }

    /// Whether `{{path}}` prints something of ours. Vue's `item.name` and GitHub's `vars.REGION` do not.
    pub fn prints(&self, path: &str) -> bool {
        let (root, rest) = path.split_once('.').unwrap_or((path, ""));
        PLAIN.contains(&path)
            || ITEM.contains(&path)
            || (root == "vars" && self.vars.iter().any(|name| name == rest))
            || self.extra.iter().any(|name| name == root)
    }

    /// Whether a helper given `path` is ours. A variable may be tested without being set.
    pub fn tests(&self, path: &str) -> bool {
        self.prints(path) || matches!(path, "item" | "vars") || path.starts_with("vars.")
    }

    /// Advice for a name that is nearly one of ours.
    pub fn suggest(&self, name: &str) -> Option<String> {
        let plain = |name: &str| name.to_lowercase().replace(['_', '.', '-'], "");
        let typed = plain(name);
        let nearest = (PLAIN.iter().chain(&ITEM).map(|&known| known.to_owned()))
            .chain(self.vars.iter().map(|var| format!("vars.{var}")))
            .chain(self.extra.iter().cloned())
            .map(|known| (strsim::damerau_levenshtein(&typed, &plain(&known)), known))
            .filter(|(distance, known)| *distance <= if known.len() > 6 { 2 } else { 1 })
            .min();
        match (nearest, name.split_once('.').unwrap_or((name, ""))) {
            (Some((_, known)), _) => Some(format!("did you mean `{known}`?")),
            (None, ("vars", var)) if !var.is_empty() => {
                Some(format!("set `{var}` under `vars:` in the flow"))
            }
            (None, ("item", _)) => Some("an item has `item.id`, `item.title` and `item.body`".into()),
            _ => None,
        }
    }
}

pub fn values(context: &Context) -> Value {
    let mut values = json!({
        "APP_NAME": context.app_name,
        "AGENT_NAME": context.agent_name,
        "item": context.item,
        "stage": context.stage,
        "stages": context.stages,
        "attempt": context.attempt,
        "round": context.round,
        "feedback": context.feedback,
        "vars": context.vars,
    });
    for (name, value) in &context.extra {
        values[name] = value.clone();
    }
    values
}
