//! The files beside the flow that hold outputs, transcripts and the results of steps.

use std::path::{Path, PathBuf};

use chrono::{SecondsFormat, Utc};
use serde_json::Value;

use super::state::GuideState;
use crate::agent::conversation::{self, Role, Turn};
use crate::agent::outputs::Values;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{self, CONVERSATIONS, Guide, Loop, OUTPUTS, STEP_RESULTS};
use crate::model::item::Key;
use crate::system::fs::{self, Replaced, Replacer};
use crate::tasks::project::Project;
use crate::tasks::store::record;

const MAX_BYTES: u64 = 16 << 20;
const STALE: &str = "stale";
/// The engine writes the first two. Where a name has several files, the earlier kind stands.
const KINDS: [&str; 5] = ["json", "txt", "yaml", "yml", "md"];

pub struct GuideFiles<'a> {
    project: &'a Project,
    pub(super) spec: &'a Loop,
    pub guide: &'a Guide,
    /// The item's id as a file's name.
    id: String,
}

/// The file that holds an output, if one does.
pub fn output_file(project: &Project, name: &str) -> Option<PathBuf> {
    let folder = project.dir.join(OUTPUTS);
    KINDS.iter().map(|kind| folder.join(format!("{name}.{kind}"))).find(|path| path.is_file())
}

/// Every output of the flow, in the order of its loops, and then those that a person added.
pub fn outputs(project: &Project) -> Result<Values> {
    let listed = std::fs::read_dir(project.dir.join(OUTPUTS)).into_iter().flatten().flatten();
    let mut others: Vec<String> =
        listed.filter_map(|entry| Some(entry.path().file_stem()?.to_str()?.to_owned())).collect();
    others.sort();
    let guides = project.flow.loops.iter().filter_map(|spec| spec.mode.guide());
    let mut values = Values::new();
    for name in guides.flat_map(Guide::written).chain(others.iter().map(String::as_str)) {
        if !name.starts_with('.') && !values.contains_key(name) {
            values.extend(output(project, name)?.map(|value| (name.to_owned(), value)));
        }
    }
    Ok(values)
}

/// An empty file is no output.
pub fn output(project: &Project, name: &str) -> Result<Option<Value>> {
    let Some(path) = output_file(project, name) else { return Ok(None) };
    let text = fs::read_text(&path, MAX_BYTES)?.map(|file| file.text).unwrap_or_default();
    let value = match path.extension().and_then(|kind| kind.to_str()) {
        _ if text.trim().is_empty() => Value::Null,
        Some("json") => serde_json::from_str(&text).map_err(|error| {
            let problem = Diagnostic::error(format!("the output {name} is not valid JSON: {error}"));
            problem.at_line(&path, error.line()).help("correct the file, or delete it")
        })?,
        Some("yaml" | "yml") => flow::to_json(&path, &text)?,
        _ => text.trim().replace("\r\n", "\n").into(),
    };
    Ok(Some(value).filter(|value| !value.is_null()))
}

pub fn save_output(project: &Project, name: &str, value: &Value) -> Result<()> {
    let (kind, text) =
        value.as_str().map_or_else(|| ("json", format!("{value:#}")), |text| ("txt", text.into()));
    let path = project.dir.join(OUTPUTS).join(format!("{name}.{kind}"));
    if let Some(other) = output_file(project, name).filter(|other| *other != path) {
        set_aside(&other)?;
    }
    fs::write_atomic(&path, format!("{text}\n").as_bytes())
}

/// Moves a file to the `stale` folder beside it, under a name that is free there.
pub fn set_aside(path: &Path) -> Result<()> {
    let (Some(stem), Some(kind), true) = (path.file_stem(), path.extension(), path.exists()) else {
        return Ok(());
    };
    let folder = path.with_file_name(STALE);
    let numbered = |copy| folder.join(format!("{}-{copy}.{}", stem.display(), kind.display()));
    let free = (1..).map(numbered).find(|path| !path.exists()).unwrap_or_default();
    let moved = std::fs::create_dir_all(&folder).and_then(|()| std::fs::rename(path, free));
    moved.map_err(|error| Diagnostic::io("move", path, &error))
}

/// A path as a person in the project's root would type it.
pub fn shown(project: &Project, path: &Path) -> String {
    path.strip_prefix(&project.root).unwrap_or(path).display().to_string()
}

pub fn now() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true)
}

impl<'a> GuideFiles<'a> {
    /// `None` for a loop with no guide.
    pub fn of(project: &'a Project, key: &Key) -> Option<Self> {
        let spec = &project.flow.loops[project.flow.position(&key.loop_key)?];
        let is_plain = key.id().starts_with(char::is_alphanumeric)
            && key.id().len() <= 100
            && key.id().chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let id = if is_plain { key.id().to_owned() } else { record::file_name(key.id()) };
        Some(Self { project, spec, guide: spec.mode.guide()?, id })
    }

    fn file(&self, folder: &str, kind: &str) -> PathBuf {
        self.project.dir.join(folder).join(&self.spec.key).join(format!("{}.{kind}", self.id))
    }

    pub fn workdir(&self) -> PathBuf {
        self.project.root.join(&self.guide.workdir).components().collect()
    }

    pub(super) fn state(&self) -> Result<GuideState> {
        Ok(record::load(&self.file(STEP_RESULTS, "json"))?.unwrap_or_default())
    }

    pub fn tests_file(&self) -> PathBuf {
        self.file(STEP_RESULTS, "tests.json")
    }

    /// Forgets the item's steps, and the tests that it was held against.
    pub(super) fn start_afresh(&self) -> Result<()> {
        fs::remove(&self.tests_file())?;
        self.save_state(&GuideState::default())
    }

    pub(super) fn save_state(&self, state: &GuideState) -> Result<()> {
        record::save(&self.file(STEP_RESULTS, "json"), state)
    }

    pub fn turns(&self) -> Result<Vec<Turn>> {
        let path = self.file(CONVERSATIONS, "md");
        let text = fs::read_text(&path, MAX_BYTES)?.map(|file| file.text).unwrap_or_default();
        if let Some(version) = conversation::version(&text).filter(|version| *version > conversation::VERSION)
        {
            let problem =
                Diagnostic::error(format!("this transcript has version {version}, which is too new"));
            return Err(problem.at_line(&path, 1).help("upgrade ralph"));
        }
        Ok(conversation::parse(&text))
    }

    pub(super) fn add_turn(&self, title: &str, role: Role, text: &str) -> Result<()> {
        let path = self.file(CONVERSATIONS, "md");
        let turn = conversation::write(&Turn { role, at: now(), text: text.into() });
        let mut replacer = Replacer::default();
        loop {
            let Some(was) = fs::read_text(&path, MAX_BYTES)? else {
                return fs::write_atomic(&path, (conversation::opening(title) + &turn).as_bytes());
            };
            if !matches!(
                replacer.replace(&path, Some(&was), &format!("{}{turn}", was.text))?,
                Replaced::Changed
            ) {
                return Ok(());
            }
        }
    }

    /// Sets aside all that the item produced, since what it rested on is being done again.
    pub fn mark_stale(&self) -> Result<()> {
        let outputs = self.guide.written().into_iter().filter_map(|name| output_file(self.project, name));
        outputs.chain([self.file(CONVERSATIONS, "md")]).try_for_each(|path| set_aside(&path))?;
        self.start_afresh()
    }
}
