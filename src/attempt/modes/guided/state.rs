//! What the engine remembers about an item's steps between launches and runs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::attempt::test_snapshot::TestSnapshot;
use crate::model::item::Holder;

const LINES: usize = 10;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GuideState {
    pub steps: BTreeMap<String, StepResult>,
    /// For each list of steps, how many are behind us.
    pub passed: BTreeMap<String, usize>,
    /// By the question, as the flow words it.
    pub consents: BTreeMap<String, bool>,
    /// The consent that the item waits for.
    pub asking: Option<String>,
    /// For each step with `when_changed`, its files when it last succeeded.
    pub digests: BTreeMap<String, u64>,
    /// The run that last tried the gate before a launch.
    pub tried_by: Option<Holder>,
    /// Version 0.1 kept the snapshot here. It moves to a file of its own when the item is next prepared.
    #[serde(skip_serializing)]
    pub tests: Option<TestSnapshot>,
    /// The item was ticked, so all of this is void if it is reopened.
    pub finished: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StepResult {
    pub ok: bool,
    pub text: String,
    /// The whole result, where that is JSON.
    pub json: Value,
    /// `{it, text}` for each call of `each` that succeeded.
    pub each: Vec<Value>,
}

impl StepResult {
    pub fn for_templates(&self) -> Value {
        let lines: Vec<&str> =
            self.text.lines().map(str::trim).filter(|line| !line.is_empty()).take(LINES).collect();
        json!({"ok": self.ok, "text": self.text, "lines": lines, "json": self.json, "each": self.each})
    }
}
