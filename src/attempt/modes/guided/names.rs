//! What a guided loop's prompt and steps can name.

use serde_json::{Map, Value, json};

use super::item::GuidedItem;
use super::state::{GuideState, StepResult};
use super::{GuideFiles, files, guide_files, import, record};
use crate::agent::outputs::Values;
use crate::agent::prompt::{self, Context};
use crate::model::diagnostic::Result;
use crate::tasks::project::Project;

pub const NAMES: [&str; 7] = ["outputs", "steps", "record", "files", "origin", "workdir", "now"];

/// `files` takes a walk, so it is worked out only for a text that `mentions` it.
pub fn values(
    project: &Project,
    guide_files: &GuideFiles,
    state: &GuideState,
    failures: u32,
    mentions: &str,
    feedback: &str,
) -> Result<Values> {
    let result = |name: &String| state.steps.get(name).unwrap_or(&StepResult::default()).for_templates();
    let steps: Values =
        guide_files.guide.steps().map(|step| (step.name.clone(), result(&step.name))).collect();
    let left = guide_files.spec.attempts.value.saturating_sub(failures);
    let values = [
        guide_files::outputs(project)?.into(),
        steps.into(),
        guide_files
            .guide
            .record
            .as_ref()
            .map(|name| record::for_templates(project, name, left))
            .transpose()?
            .into(),
        mentions.contains("files.").then(|| files::for_templates(project, guide_files, feedback)).into(),
        import::origin(project)?.into(),
        guide_files::shown(project, &guide_files.workdir()).into(),
        guide_files::now().into(),
    ];
    Ok(NAMES.map(String::from).into_iter().zip::<[Value; 7]>(values).collect())
}

impl GuidedItem<'_> {
    /// For a step's templates, in which a missing value is empty.
    pub(super) fn context(&self, state: &GuideState, failures: u32, mentions: &Value) -> Result<Context> {
        let entry = self.entry;
        let mut extra = values(self.project, &self.files, state, failures, &mentions.to_string(), "")?;
        extra.insert("it".into(), Value::Null);
        Ok(Context {
            app_name: self.project.flow.name.clone(),
            item: Some(prompt::Item {
                id: entry.id().into(),
                title: entry.title().into(),
                body: entry.body(),
            }),
            attempt: failures + 1,
            vars: self.project.flow.vars.clone(),
            lenient: true,
            extra,
            ..Context::default()
        })
    }

    pub(super) fn fill(&self, template: &str, context: &Context) -> Result<String> {
        prompt::render(&self.project.source, template, context)
    }

    /// Fills every string. One that is nothing but `{{json …}}` becomes that value itself.
    pub(super) fn fill_value(&self, template: &Value, context: &Context) -> Result<Value> {
        Ok(match template {
            Value::String(text) => {
                let filled = self.fill(text, context)?;
                let is_value = text.starts_with("{{json ") && text.find("}}") == Some(text.len() - 2);
                if is_value && let Ok(value) = serde_json::from_str(&filled) { value } else { json!(filled) }
            }
            Value::Array(entries) => {
                entries.iter().map(|entry| self.fill_value(entry, context)).collect::<Result<_>>()?
            }
            Value::Object(fields) => {
                let field =
                    |(name, value): (&String, _)| Ok((name.clone(), self.fill_value(value, context)?));
                fields.iter().map(field).collect::<Result<Map<_, _>>>()?.into()
            }
            other => other.clone(),
        })
    }
}
