//! What a loop does around its launches: conversation, typed outputs, steps and file blocks.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value};

/// The folders, beside the flow's file, that hold what such loops produce.
pub const OUTPUTS: &str = "outputs";
pub const CONVERSATIONS: &str = "conversations";
pub const STEP_RESULTS: &str = "steps";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Guide {
    pub conversation: bool,
    pub outputs: Vec<Output>,
    /// Outputs that must exist before the loop starts.
    pub requires: Vec<String>,
    pub before: Vec<Step>,
    pub before_launch: Vec<Step>,
    pub after_launch: Vec<Step>,
    pub after: Vec<Step>,
    pub file_blocks: bool,
    /// Where agent, gate and steps run, relative to the project's root; empty for the root.
    pub workdir: PathBuf,
    /// Run the gate before the first launch, and launch nothing if it passes.
    pub gate_first: bool,
    /// The output that keeps a record of each iteration.
    pub record: Option<String>,
    pub stuck_after: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Output {
    pub name: String,
    /// Valid JSON Schema; `true` for an output that is text.
    pub schema: Value,
    /// The output is the text of a fenced block in this language.
    pub fence: Option<String>,
    pub optional: bool,
    /// The field by which a list's entries replace earlier ones.
    pub merge_by: Option<String>,
    pub keep_first: bool,
    /// Fields whose values must be among those at a path, such as `ideas.id`.
    pub refers: BTreeMap<String, String>,
    /// Fields that a person's approval sets, and nothing else does.
    pub confirmed: Option<String>,
    pub confirmed_at: Option<String>,
    /// Templates for the value to offer when the agent gives none.
    pub suggest: Option<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub name: String,
    pub act: Act,
    /// A template that is empty unless the step is to run.
    pub when: Option<String>,
    pub when_changed: Vec<String>,
    pub consent: Option<String>,
    pub optional: bool,
    pub timeout: Duration,
}

/// Every text but `Run::line` is a template.
#[derive(Clone, Debug, PartialEq)]
pub enum Act {
    Run { line: String, env: BTreeMap<String, String> },
    Call(Call),
    Copy(String),
    Save { output: String, with: Map<String, Value> },
    Say(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub server: String,
    pub tool: String,
    pub with: Map<String, Value>,
    /// The path of a list; the tool is called for each of its first `limit` entries.
    pub each: Option<String>,
    pub limit: usize,
    /// A valid regular expression for the part of the result to keep.
    pub pick: Option<String>,
}

impl Guide {
    /// Whether the gate's report has a say, and the tests are held to what they were at the very start.
    pub fn counts_tests(&self) -> bool {
        self.gate_first || self.keeps_transcript()
    }

    pub fn keeps_transcript(&self) -> bool {
        self.conversation || !self.outputs.is_empty()
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        [&self.before, &self.before_launch, &self.after_launch, &self.after].into_iter().flatten()
    }

    /// Every output that the loop writes, by whatever means.
    pub fn written(&self) -> Vec<&str> {
        let saved = self.steps().filter_map(|step| match &step.act {
            Act::Save { output, .. } => Some(output.as_str()),
            _ => None,
        });
        let mut names = Vec::new();
        for name in self.outputs.iter().map(|output| &*output.name).chain(saved).chain(self.record.as_deref())
        {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }
}
