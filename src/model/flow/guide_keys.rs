//! The keys of a loop that make up its [`super::Guide`], as written.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::scalars::{Text, WrittenDuration};

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct GuideKeys {
    /// The agent and a person take turns, until the person says `done` or the agent promises.
    pub conversation: Option<bool>,
    /// Values that the agent must give, by name. Each is saved as outputs/NAME.json.
    #[schemars(with = "Option<BTreeMap<String, Output>>")]
    pub outputs: Option<serde_json::Map<String, Value>>,
    /// Outputs that must exist first. Those that are missing are copied from another flow.
    pub requires: Option<Vec<String>>,
    /// Steps before an item's first launch.
    pub before: Option<Vec<LoopStep>>,
    /// Steps before each launch.
    pub before_launch: Option<Vec<LoopStep>>,
    /// Steps after each launch, before the gate.
    pub after_launch: Option<Vec<LoopStep>>,
    /// Steps once an item has passed, and has been approved where that is asked.
    pub after: Option<Vec<LoopStep>>,
    /// `file-blocks` writes the reply's fenced blocks that are marked `file=PATH`.
    #[schemars(extend("enum" = ["file-blocks", null]))]
    pub apply: Option<String>,
    /// Where agent, gate and steps run, relative to the project's root.
    pub workdir: Option<String>,
    /// Run the gate before the first launch, and launch nothing if it passes.
    pub gate_first: Option<bool>,
    /// The output in which to record each iteration and the final status.
    pub record: Option<String>,
    /// Give up once the same tests have failed this many recorded iterations in a row.
    pub stuck_after: Option<NonZeroU32>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Output {
    /// A JSON Schema for the value.
    pub schema: Option<Value>,
    /// Instead of a schema: the output is the text of a fenced block in this language.
    pub fence: Option<String>,
    /// The loop may end without it.
    pub optional: Option<bool>,
    /// For a list: a new entry replaces the one with the same value in this field.
    pub merge_by: Option<String>,
    /// Which of several values stands (last).
    #[schemars(extend("enum" = ["first", "last", null]))]
    pub keep: Option<String>,
    /// Fields whose values must be among those at a path, such as `ideaId: ideas.id`.
    pub refers: Option<BTreeMap<String, String>>,
    /// A field that is false until a person approves the loop.
    pub confirmed: Option<String>,
    /// A field for the time of that approval.
    pub confirmed_at: Option<String>,
    /// The value to offer when the agent gives none. Its strings are templates.
    pub suggest: Option<Value>,
}

/// A step has one of `run`, `call`, `copy`, `save` and `say`.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct LoopStep {
    /// Its result is `steps.NAME` in prompts and later steps.
    pub name: Option<String>,
    /// A shell line.
    pub run: Option<String>,
    /// Variables for `run`. The values are templates.
    pub env: Option<BTreeMap<String, Text>>,
    /// An MCP tool, as SERVER/TOOL.
    pub call: Option<String>,
    /// A folder of the flow to copy into the working folder. Existing files are kept.
    pub copy: Option<String>,
    /// An output to merge `with` into.
    pub save: Option<String>,
    /// A message for the person.
    pub say: Option<String>,
    /// The arguments of `call`, or the fields for `save`. Strings are templates.
    pub with: Option<Value>,
    /// The path of a list: call the tool for each entry, which is `it`.
    pub each: Option<String>,
    /// How many entries `each` takes (10).
    pub limit: Option<NonZeroU32>,
    /// A regular expression: keep only its first match, or its first group, of the tool's result.
    pub pick: Option<String>,
    /// A handlebars expression, such as `gte record.stuck 2`.
    pub when: Option<String>,
    /// Globs: run only if these files have changed since the step last succeeded.
    pub when_changed: Option<Vec<String>>,
    /// A question that a person must answer with yes. With nobody there, the answer is no.
    pub consent: Option<String>,
    /// A failure is only a notice, as it always is for `call`.
    pub optional: Option<bool>,
    /// The longest that it may take (10m; 30s for `call`).
    pub timeout: Option<WrittenDuration>,
}
