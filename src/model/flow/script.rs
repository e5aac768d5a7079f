//! The file that the `script` agent plays in place of a model.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::Value;

use super::reader::{At, Reader};
use super::scalars::WrittenDuration;
use super::shape;
use super::yaml::Document;
use crate::model::diagnostic::{Diagnostic, Result};

const VERSION: u64 = 1;

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Script {
    #[serde(rename = "version")]
    #[schemars(range(min = 1))]
    _version: Option<u32>,
    steps: Vec<Step>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Step {
    #[serde(default)]
    when: When,
    pub say: Option<String>,
    pub sleep: Option<WrittenDuration>,
    #[serde(default)]
    pub write: BTreeMap<String, String>,
    #[serde(default)]
    pub append: BTreeMap<String, String>,
    #[serde(default)]
    pub delete: Vec<String>,
    pub run: Option<String>,
    #[serde(default)]
    pub reply: String,
    #[serde(default)]
    #[schemars(range(min = 0))]
    pub cost: f64,
    pub tokens: Option<Tokens>,
    #[serde(default)]
    pub exit: u8,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct When {
    #[serde(rename = "loop")]
    loop_key: Option<String>,
    item: Option<String>,
    title: Option<String>,
    stage: Option<String>,
    attempt: Option<u32>,
    prompt: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Tokens {
    #[serde(default)]
    pub input: u64,
    #[serde(default)]
    pub output: u64,
}

/// The launch that a step is chosen for.
#[derive(Debug, Default)]
pub struct LaunchInfo {
    pub loop_key: String,
    pub item: String,
    pub title: String,
    pub stage: String,
    pub attempt: String,
    pub prompt: String,
}

impl Script {
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
            let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
            settings.into_generator().into_root_schema_for::<Script>().into()
        });
        let document = Document::parse(path, text)?;
        let reader = Reader::new(path, Some(&document));
        let version = document.root.entry("version").and_then(|entry| entry.value.json().as_u64());
        if let Some(version) = version.filter(|version| *version > VERSION) {
            let message = format!("this script has version {version}, and this ralph reads up to {VERSION}");
            return Err(reader.error(&At::default().key("version"), message).help("install a newer ralph"));
        }
        let value = shape::conform_to(&reader, &document, "the script", &SCHEMA)?;
        // A misspelt condition would make its step match every launch.
        if let Some(unknown) = reader.into_notes().into_iter().next() {
            return Err(unknown.into_error());
        }
        serde_json::from_value(value).map_err(|error| Diagnostic::error(error.to_string()).at_line(path, 1))
    }

    pub fn step_for(&self, launch_info: &LaunchInfo) -> Option<&Step> {
        let is = |wanted: &Option<String>, seen: &str| wanted.as_ref().is_none_or(|wanted| wanted == seen);
        let has =
            |wanted: &Option<String>, seen: &str| wanted.as_ref().is_none_or(|wanted| seen.contains(wanted));
        self.steps.iter().find(|Step { when, .. }| {
            is(&when.loop_key, &launch_info.loop_key)
                && is(&when.item, &launch_info.item)
                && is(&when.stage, &launch_info.stage)
                && is(&when.attempt.map(|attempt| attempt.to_string()), &launch_info.attempt)
                && has(&when.title, &launch_info.title)
                && has(&when.prompt, &launch_info.prompt)
        })
    }
}

impl LaunchInfo {
    /// Fills in the placeholders, in one pass, so that a title is never expanded itself.
    pub fn expand(&self, template: &str) -> String {
        let values = [
            ("{item.id}}", &self.item),
            ("{item.title}}", &self.title),
            ("{stage}}", &self.stage),
            ("{attempt}}", &self.attempt),
        ];
        let (mut text, mut rest) = (String::new(), template);
        while let Some((before, after)) = rest.split_once('{') {
            let known =
                values.iter().find_map(|(name, value)| Some((value.as_str(), after.strip_prefix(name)?)));
            let (value, after) = known.unwrap_or(("{", after));
            text.extend([before, value]);
            rest = after;
        }
        text + rest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Script> {
        Script::parse(Path::new("script.yaml"), text)
    }

    #[test]
    fn the_first_step_that_matches_plays() {
        let text = "steps:
          - {when: {item: 1.10, attempt: 2}, reply: second try}
          - {when: {title: dates, prompt: red}, reply: dates}
          - {when: {loop: fix}, reply: fix}";
        let script = parse(text).unwrap();
        let reply = |launch_info: LaunchInfo| script.step_for(&launch_info).map(|step| step.reply.as_str());
        assert_eq!(
            reply(LaunchInfo { item: "1.10".into(), attempt: "2".into(), ..LaunchInfo::default() }),
            Some("second try")
        );
        let dates =
            LaunchInfo { title: "Parse dates".into(), prompt: "a red test".into(), ..LaunchInfo::default() };
        assert_eq!(reply(LaunchInfo { loop_key: "fix".into(), ..dates }), Some("dates"));
        assert_eq!(
            reply(LaunchInfo { item: "1.10".into(), attempt: "1".into(), ..LaunchInfo::default() }),
            None
        );
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, expected) in [
            ("steps:\n  - when: {stge: red}\n", "script.yaml:2: unknown key `stge`"),
            ("steps:\n  - reply: a\n    sleep: soon\n", "script.yaml:3: `sleep`"),
            ("steps:\n  - cost: -1\n", "script.yaml:2: `cost` must be at least 0"),
            ("steps:\n  - delete: a\n", "script.yaml:2: `delete` must be a list"),
            ("version: 2\nscenes: []\n", "script.yaml:1: this script has version 2"),
            ("version: 1\n", "script.yaml:1: the script has no `steps`"),
        ] {
            let problem = parse(text).unwrap_err().to_string();
            assert!(problem.starts_with(expected), "{problem}");
        }
    }

    #[test]
    fn a_title_is_not_expanded_again() {
        let launch_info = LaunchInfo {
            item: "A".into(),
            title: "{{stage}}".into(),
            stage: "red".into(),
            ..LaunchInfo::default()
        };
        assert_eq!(
            launch_info.expand("{{{item.id}}} {{item.title}} {{stage}} {{x}}"),
            "{A} {{stage}} red {{x}}"
        );
    }
}
