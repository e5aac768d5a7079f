//! What is known about a launch when its prompt is made.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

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
    /// The text is a step's: a name with no value is empty, and nothing is appended.
    pub lenient: bool,
    /// `None` where the prompt itself says how to reply: an agent-tracked loop, or a conversation.
    pub rules: Option<ReplyRules>,
    pub tests: TestRules,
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

/// What the engine will check of the tests, and what it knows of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestRules {
    pub must_declare: bool,
    pub protect: bool,
    pub prove: bool,
    /// With `prove`, a launch at red may do the whole item.
    pub may_finish_at_red: bool,
    /// `Some` if the gate fails before this item, with the tests that do, where they are known.
    pub failing: Option<Vec<String>>,
    pub may_go_on_failing: bool,
    /// The tests that the item's red stage left failing.
    pub red: Vec<String>,
}
