//! A template described in JSON, as ralphflow's `create-template` and `POST /api/templates` take it.

use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::folder::Files;
use super::places::FLOW_FILE;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{self, Origin, Overrides};

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Definition {
    pub name: String,
    description: Option<String>,
    loops: Vec<LoopDefinition>,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
struct LoopDefinition {
    name: String,
    /// The text, not a path.
    prompt: Option<String>,
    data_files: Option<Vec<String>>,
    directories: Option<Vec<String>>,
    feeds: Option<Vec<String>>,
    fed_by: Option<Vec<String>>,
    /// Any other key of a loop, such as `stages` or `completion`.
    #[serde(flatten)]
    keys: Map<String, Value>,
}

impl Definition {
    /// Loops in a chain, each feeding the next.
    pub fn chain(name: &str, description: Option<String>, loops: &[String]) -> Self {
        let link = |(at, name): (usize, &String)| LoopDefinition {
            name: name.clone(),
            feeds: loops.get(at + 1).map(|next| vec![next.clone()]),
            ..LoopDefinition::default()
        };
        Self { name: name.into(), description, loops: loops.iter().enumerate().map(link).collect() }
    }

    pub(super) fn files(&self) -> Result<Files> {
        let (mut files, mut loops) = (Files::new(), Map::new());
        for (order, each) in self.loops.iter().enumerate() {
            let key = key_of(&each.name)?;
            if loops.insert(key.clone(), each.write(&key, order, &mut files)?).is_some() {
                return Err(
                    Diagnostic::error(format!("two loops would have the key {key}")).help("rename one")
                );
            }
        }
        let description = self.description.as_deref().unwrap_or_default();
        let yaml = flow::to_yaml(
            &json!({"version": 2, "name": self.name, "description": description, "loops": loops}),
        )?;
        // The user never saw this YAML, so a line number in it would only mislead.
        let unplaced = |problem| Diagnostic { place: None, ..problem };
        let origin = Origin { name: &self.name, path: Path::new(FLOW_FILE) };
        let (_, notes) = flow::parse(origin, &yaml, &Overrides::default()).map_err(unplaced)?;
        if let Some(note) = notes.into_iter().next() {
            return Err(unplaced(note.into_error()));
        }
        files.insert(FLOW_FILE.into(), yaml.into());
        Ok(files)
    }
}

fn key_of(name: &str) -> Result<String> {
    let lower = name.to_lowercase();
    let words: Vec<&str> =
        lower.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    if words.is_empty() || name.len() > 100 {
        return Err(
            Diagnostic::error(format!("{name:?} cannot be the name of a loop")).help("use a word or two")
        );
    }
    Ok(format!("{}-loop", words.join("-").trim_end_matches("-loop")))
}

impl LoopDefinition {
    /// Adds the loop's files to `files`, and gives its keys.
    fn write(&self, key: &str, order: usize, files: &mut Files) -> Result<Value> {
        let folder = PathBuf::from(format!("{order:02}-{key}"));
        let title = self.name.split_whitespace().collect::<Vec<_>>().join(" ");
        let inside = |paths: &Option<Vec<String>>| -> Result<Vec<PathBuf>> {
            paths.iter().flatten().map(|path| within(&folder, path)).collect()
        };
        let as_keys = |names: &Option<Vec<String>>| -> Result<Vec<String>> {
            names.iter().flatten().map(|name| key_of(name)).collect()
        };
        let (data_files, directories) = (inside(&self.data_files)?, inside(&self.directories)?);
        let (prompt, tracker) = (folder.join("prompt.md"), folder.join("tracker.md"));
        let own_prompt = self.prompt.as_deref().filter(|text| !text.trim().is_empty());
        // A prompt that speaks of the tracker and never of the item was written for ralphflow.
        let keeps_books = own_prompt.is_some_and(|text| text.contains("tracker") && !text.contains("{{item"));

        let mut keys = json!({
            "order": order, "name": title, "prompt": prompt, "tracker": tracker,
            "tracked_by": keeps_books.then_some("agent"), "data_files": data_files, "directories": directories,
            "feeds": as_keys(&self.feeds)?, "fed_by": as_keys(&self.fed_by)?,
        });
        if let Some(keys) = keys.as_object_mut() {
            keys.retain(|_, value| !value.is_null() && *value != json!([]));
            for (name, value) in self.keys.iter().filter(|(_, value)| !value.is_null()) {
                keys.entry(name).or_insert_with(|| value.clone());
            }
        }
        files.extend(data_files.into_iter().map(|path| {
            let heading = format!("# {}\n", path.file_stem().unwrap_or_default().display());
            (path, heading.into())
        }));
        files.extend(directories.into_iter().map(|path| (path.join(".gitkeep"), Vec::new())));
        files.insert(tracker, blank_tracker(&title).into());
        files.insert(prompt, own_prompt.map_or_else(|| self.first_prompt(&title), String::from).into());
        Ok(keys)
    }

    /// The engine adds the reply rules, so this says only what the work is.
    fn first_prompt(&self, title: &str) -> String {
        let has_stages =
            self.keys.get("stages").and_then(Value::as_array).is_some_and(|stages| !stages.is_empty());
        let stage = "The item passes through several stages. Do only this one: **{{stage}}**.\n\n";
        let hand_over = "When your work calls for more in a later loop, add it there as items, each small enough \
            for one sitting.\n\n";
        format!(
            "# {title}\n\nYou are doing the \"{title}\" step of {{{{APP_NAME}}}}, for one item.\n\n\
             ## {{{{item.id}}}}: {{{{item.title}}}}\n\n{{{{item.body}}}}\n\n## How to work\n\n{}\
             Read the code and documents that the item touches, and follow their conventions. Change nothing that \
             the item does not need. Check the result by running it before you call it finished.\n\n{}\
             If the item can be read in two ways that lead to different work, ask instead of guessing.\n",
            if has_stages { stage } else { "" },
            if self.feeds.iter().flatten().next().is_some() { hand_over } else { "" },
        )
    }
}

fn within(folder: &Path, path: &str) -> Result<PathBuf> {
    let inner = Path::new(path).strip_prefix(folder).unwrap_or(Path::new(path));
    let is_plain = inner.components().all(|part| matches!(part, Component::Normal(name) if name != ".git"));
    let is_taken = ["prompt.md", "tracker.md"].iter().any(|own| inner.starts_with(own));
    if !is_plain || is_taken || inner.as_os_str().is_empty() || path.contains(['\\', '\0']) {
        return Err(Diagnostic::error(format!("{path:?} cannot be a file of the loop"))
            .help("give a new name inside the loop's folder, such as notes.md"));
    }
    Ok(folder.join(inner))
}

fn blank_tracker(title: &str) -> String {
    format!(
        "# {title}\n\n## Agent Status\n\n| agent | item | stage | last_heartbeat |\n\
         |-------|------|-------|----------------|\n\n## Dependencies\n\n## Work Queue\n"
    )
}
