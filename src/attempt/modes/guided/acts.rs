//! What each kind of step does.

use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value};

use super::guide_files;
use super::state::StepResult;
use super::steps::{Acted, Steps};
use crate::agent::mcp_client::Server;
use crate::agent::prompt::{self, Context};
use crate::attempt::sandbox;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{EventKind, Level};
use crate::model::flow::{Act, Step};
use crate::system::fs;
use crate::system::process::{self, Exit, Spec};
use crate::verify::gate;

const KEPT_BYTES: usize = 32 << 10;
const MAX_TEMPLATE_BYTES: u64 = 1 << 20;
/// A step that takes longer than this is named, so that the wait is explained.
const QUICK: Duration = Duration::from_secs(1);

fn done(text: String) -> Acted {
    Ok(StepResult { ok: true, json: serde_json::from_str(&text).unwrap_or_default(), text, each: Vec::new() })
}

impl Steps<'_> {
    pub async fn act(&mut self, step: &Step, server: Option<&Server>, context: Context) -> Result<Acted> {
        let (emit, text) =
            (self.item.run.emit.clone(), format!("{} runs the step {}", self.item.entry.id(), step.name));
        let mut acting = std::pin::pin!(self.perform(step, server, context));
        if let Ok(acted) = tokio::time::timeout(QUICK, &mut acting).await {
            return acted;
        }
        emit(EventKind::Notice { level: Level::Info, text });
        acting.await
    }

    async fn perform(&mut self, step: &Step, server: Option<&Server>, context: Context) -> Result<Acted> {
        match (&step.act, server) {
            (Act::Run { line, env }, _) => {
                let places = [
                    ("RALPH_ROOT", self.item.project.root.clone()),
                    ("RALPH_FLOW_DIR", self.item.project.dir.clone()),
                ];
                let places = places.into_iter().chain([("RALPH_EXE", process::own_program())]);
                let mut all = self.item.run.env.to_vec();
                all.extend(places.map(|(name, path)| (name.into(), path.display().to_string())));
                for (name, template) in env {
                    all.push((name.clone(), self.item.fill(template, &context)?));
                }
                self.run(line, all, step.timeout).await
            }
            (Act::Call(call), Some(server)) => self.call(call, server, step.timeout, context).await,
            (Act::Call(_), None) => Ok(Ok(StepResult::default())),
            (Act::Copy(folder), _) => {
                let copied = self.copy(&self.item.fill(folder, &context)?, &context);
                Ok(copied.map_or_else(|problem| Err(("failed".into(), problem.to_string())), done))
            }
            (Act::Save { output, with }, _) => {
                self.merge(output, with, &context).map(|()| done(String::new()))
            }
            (Act::Say(template), _) => {
                let text = self.item.fill(template, &context)?;
                self.item.tell(Level::Info, text.trim().into());
                Ok(done(text))
            }
        }
    }

    async fn run(&self, line: &str, env: Vec<(String, String)>, timeout: Duration) -> Result<Acted> {
        let workdir = self.item.files.workdir();
        let spec = Spec { env, sandbox: self.item.sandbox.clone(), ..Spec::shell(line, &workdir, timeout) };
        let captured = process::capture(spec, self.item.run.cancel, KEPT_BYTES).await;
        sandbox::report(&self.item.sandbox, &**self.item.run.emit);
        let captured = captured.map_err(|error| Diagnostic::io("run a step in", &workdir, &error))?;
        let output = console::strip_ansi_codes(captured.output.trim()).into_owned();
        Ok(if captured.exit == Exit::Code(0) {
            done(output)
        } else {
            Err((gate::ending(&captured.exit, timeout), output))
        })
    }

    /// A file named `NAME.hbs` is a template for `NAME`. Gives the files that were written.
    fn copy(&self, folder: &str, context: &Context) -> Result<String> {
        let (from, workdir) = (fs::confine(&self.item.project.dir, folder)?, self.item.files.workdir());
        if !from.is_dir() {
            return Err(Diagnostic::error(format!("the flow has no folder {folder}")));
        }
        let walk =
            ignore::WalkBuilder::new(&from).standard_filters(false).sort_by_file_path(Path::cmp).build();
        let mut written = Vec::new();
        for source in walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
            let source = source.path();
            let inside = source.strip_prefix(&from).unwrap_or(source).to_string_lossy();
            let name = inside.strip_suffix(".hbs").unwrap_or(&inside);
            if workdir.join(name).symlink_metadata().is_ok() {
                continue;
            }
            let bytes = if name == inside {
                std::fs::read(source).map_err(|error| Diagnostic::io("read", source, &error))?
            } else {
                let template =
                    fs::read_text(source, MAX_TEMPLATE_BYTES)?.map(|file| file.text).unwrap_or_default();
                prompt::render(source, &template, context)?.into_bytes()
            };
            fs::write_atomic(&fs::confine(&workdir, name)?, &bytes)?;
            written.push(name.to_owned());
        }
        Ok(written.join("\n"))
    }

    fn merge(&self, name: &str, with: &Map<String, Value>, context: &Context) -> Result<()> {
        let Some(Value::Object(new)) = pruned(self.item.fill_value(&with.clone().into(), context)?) else {
            return Ok(());
        };
        let mut fields = guide_files::output(self.item.project, name)?
            .and_then(|old| old.as_object().cloned())
            .unwrap_or_default();
        fields.extend(new);
        guide_files::save_output(self.item.project, name, &fields.into())
    }
}

/// Without the fields and entries that came out empty.
fn pruned(value: Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::String(text) if text.trim().is_empty() => None,
        Value::Array(entries) => {
            let kept: Vec<Value> = entries.into_iter().filter_map(pruned).collect();
            if kept.is_empty() { None } else { Some(kept.into()) }
        }
        Value::Object(fields) => {
            let kept: Map<_, _> =
                fields.into_iter().filter_map(|(name, value)| Some((name, pruned(value)?))).collect();
            if kept.is_empty() { None } else { Some(kept.into()) }
        }
        other => Some(other),
    }
}
