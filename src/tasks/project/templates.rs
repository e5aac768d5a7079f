//! Templates: the built-in ones, and a project's own in `.ralph-flow/.templates`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use serde_json::Value;

pub use super::definition::Definition;
use super::folder::{self, Files};
use super::loaded::Project;
use super::places::{self, FLOW_FILE, FLOWS};
use super::refusal::{self, Refusable, RefusalKind};
use super::{flows, load};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{self, Flow, Origin, Overrides};
use crate::system::fs;

const MAX_FILES: usize = 2_000;
const MAX_BYTES: u64 = 64 << 20;
/// What a folder that has been run in holds besides its template.
const LITTER: [&str; 5] = [".git", FLOWS, ".agents", ".tracker-lock", ".DS_Store"];
/// ralphflow keeps a template's loop folders in here, and a flow's beside its YAML.
const NESTED: &str = "loops";

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

#[derive(Clone, Debug)]
pub struct Template {
    pub name: String,
    pub flow: Flow,
    yaml: String,
    /// All but the YAML, at the paths that they will have in a flow.
    files: Files,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub name: String,
    pub built_in: bool,
    /// For a template that cannot be read, the reason.
    pub description: String,
    pub loop_count: usize,
}

/// Built-in templates, then the project's.
pub fn list(root: &Path) -> Vec<Summary> {
    let summary = |name: String| {
        let (description, loop_count) = match open(root, &name) {
            Ok(template) => (template.flow.description, template.flow.loops.len()),
            Err(refusal) => (format!("broken: {}", refusal.problem), 0),
        };
        Summary { built_in: is_built_in(root, &name), name, description, loop_count }
    };
    names(root).into_iter().map(summary).collect()
}

fn names(root: &Path) -> Vec<String> {
    let embedded = BUILT_IN.dirs().map(|dir| places::file_name(dir.path()));
    let built_in: BTreeSet<String> = embedded.filter(|name| is_built_in(root, name)).collect();
    let own = places::subfolders(&own_dir(root, "")).into_iter().filter(|dir| dir.join(FLOW_FILE).exists());
    built_in.into_iter().chain(own.map(|dir| places::file_name(&dir))).collect()
}

fn own_dir(root: &Path, name: &str) -> PathBuf {
    root.join(FLOWS).join(".templates").join(name)
}

/// A project's own template keeps its name when a later release ships one of the same name.
fn is_built_in(root: &Path, name: &str) -> bool {
    BUILT_IN.contains(format!("{name}/{FLOW_FILE}")) && !own_dir(root, name).join(FLOW_FILE).exists()
}

pub fn open(root: &Path, name: &str) -> Refusable<Template> {
    refusal::folder_name("template", name)?;
    if let Some(dir) = BUILT_IN.get_dir(name)
        && is_built_in(root, name)
    {
        let files = folder::embedded(dir);
        let yaml = String::from_utf8_lossy(&files[Path::new(FLOW_FILE)]).into_owned();
        return Ok(Template::new(name, None, yaml, files)?);
    }
    from_folder(&existing(root, name)?)
}

/// One of the project's own templates, loaded as a flow so that it can be checked as one.
pub fn as_project(root: &Path, name: &str) -> Refusable<Project> {
    Ok(load::yaml(root, &changeable(root, name)?.join(FLOW_FILE), &Overrides::default())?)
}

/// A template by name, or else any folder that holds a flow file.
pub fn open_or_folder(root: &Path, cwd: &Path, word: &str) -> Refusable<Template> {
    let path = cwd.join(word);
    let dir = if path.ends_with(FLOW_FILE) { path.parent().unwrap_or(cwd) } else { &path };
    let is_path = word.contains('/') || word.starts_with('.') || dir.join(FLOW_FILE).exists();
    if !is_path || names(root).iter().any(|name| name == word) {
        return open(root, word);
    }
    let dir = places::real(dir);
    if root.starts_with(&dir) {
        return Err(RefusalKind::Invalid.because(
            format!("{word} holds this whole project, so it cannot be a template"),
            "move the flow's files to a folder of their own",
        ));
    }
    from_folder(&dir)
}

fn existing(root: &Path, name: &str) -> Refusable<PathBuf> {
    Some(own_dir(root, name)).filter(|dir| dir.is_dir()).ok_or_else(|| {
        let hint = flow::suggest(name, names(root).iter().map(String::as_str));
        RefusalKind::Missing.because(format!("there is no template named {name}"), hint)
    })
}

fn from_folder(dir: &Path) -> Refusable<Template> {
    if !dir.join(FLOW_FILE).exists() {
        let message = format!("there is no {FLOW_FILE} in {}", dir.display());
        return Err(
            RefusalKind::Missing.because(message, "a template is a folder with that file and its prompts")
        );
    }
    let paths = folder::walk(dir, &LITTER, MAX_FILES)?;
    let size: u64 =
        paths.iter().filter_map(|path| dir.join(path).metadata().ok()).map(|file| file.len()).sum();
    if paths.len() > MAX_FILES || size > MAX_BYTES {
        let limits = format!("a template may hold {MAX_FILES} files and {} MB", MAX_BYTES >> 20);
        return Err(
            RefusalKind::Invalid.because(format!("the folder {} is too large", dir.display()), limits)
        );
    }
    let mut files = Files::new();
    for path in paths {
        // A link that leads out would copy any file of the user's into the project.
        let file =
            fs::confine(dir, &path.to_string_lossy()).map_err(|why| RefusalKind::Forbidden.with(why))?;
        if file.is_file() {
            files.insert(path, std::fs::read(&file).map_err(|error| Diagnostic::io("read", &file, &error))?);
        }
    }
    let yaml = load::text(&dir.join(FLOW_FILE))?;
    Template::new(&places::file_name(dir), Some(dir), yaml, files)
        .map_err(|why| RefusalKind::Invalid.with(why))
}

impl Template {
    fn new(name: &str, dir: Option<&Path>, yaml: String, mut files: Files) -> Result<Self> {
        let path = dir.unwrap_or(Path::new(name)).join(FLOW_FILE);
        let (flow, _) = flow::parse(Origin { name, path: &path }, &yaml, &Overrides::default())?;
        files.remove(Path::new(FLOW_FILE));
        if !flow.loops.iter().filter_map(|each| each.prompt.as_ref()).any(|prompt| prompt.starts_with(NESTED))
        {
            let unnest = |path: &Path| path.strip_prefix(NESTED).unwrap_or(path).to_owned();
            files = files.into_iter().map(|(path, bytes)| (unnest(&path), bytes)).collect();
        }
        Ok(Self { name: name.into(), flow, yaml, files })
    }

    pub fn yaml(&self) -> &str {
        &self.yaml
    }

    /// The YAML as written, without defaults.
    pub fn config(&self) -> Value {
        flow::to_json(Path::new(FLOW_FILE), &self.yaml).unwrap_or_default()
    }

    /// Whether its agent is plain `claude`, which is what a flow has until somebody chooses.
    pub fn leaves_cli_open(&self) -> bool {
        let agent = &self.config()["agent"];
        let is_chosen = ["command", "acp", "path", "script"].iter().any(|key| agent.get(key).is_some());
        !is_chosen && agent["cli"].as_str().is_none_or(|cli| cli == "claude")
    }

    /// A loop's prompt: its path in a flow, and its text.
    pub fn prompt(&self, key: &str) -> Refusable<(String, String)> {
        let path = self.prompt_path(key)?;
        let missing = || {
            RefusalKind::Missing.because(format!("the template has no {}", path.display()), "add that file")
        };
        let bytes = self.file(path).ok_or_else(missing)?;
        Ok((path.display().to_string(), String::from_utf8_lossy(bytes).into_owned()))
    }

    fn prompt_path(&self, key: &str) -> Refusable<&Path> {
        self.flow.position(key).and_then(|at| self.flow.loops[at].prompt.as_deref()).ok_or_else(|| {
            let hint = flow::suggest(key, self.flow.loops.iter().map(|each| &*each.key));
            RefusalKind::Missing.because(format!("the template {} has no loop `{key}`", self.name), hint)
        })
    }

    pub(super) fn file(&self, path: &Path) -> Option<&[u8]> {
        self.files.get(path).map(Vec::as_slice)
    }

    /// The YAML with its version spelled out, so that a key added to it cannot change the version.
    pub(super) fn pinned_yaml(&self) -> Result<String> {
        flow::set(&self.yaml, &["version"], Some(self.flow.version.into()))
    }

    /// Every file, with this text as the flow file.
    pub(super) fn files_with(&self, yaml: String) -> Files {
        let mut files = self.files.clone();
        files.insert(FLOW_FILE.into(), yaml.into());
        files
    }

    /// Saves a copy as one of the project's templates, and gives its folder.
    pub fn save_as(&self, root: &Path, name: &str) -> Refusable<PathBuf> {
        let dir = vacant(root, name)?;
        let yaml = flow::set(&self.pinned_yaml()?, &["name"], Some(name.into()))?;
        folder::write(&dir, &self.files_with(yaml))?;
        Ok(dir)
    }
}

fn vacant(root: &Path, name: &str) -> Refusable<PathBuf> {
    refusal::new_name("template", name)?;
    if is_built_in(root, name) {
        return Err(
            RefusalKind::Invalid.because(format!("{name} is a built-in template"), "choose another name")
        );
    }
    Ok(own_dir(root, name))
}

fn changeable(root: &Path, name: &str) -> Refusable<PathBuf> {
    refusal::folder_name("template", name)?;
    if is_built_in(root, name) {
        let help = format!("make your own with `ralph template clone {name} my-{name}`");
        return Err(
            RefusalKind::Forbidden.because(format!("{name} is built in, and cannot be changed"), help)
        );
    }
    existing(root, name)
}

/// Writes a new template, with a prompt for each loop that brings none, and gives its folder.
pub fn create(root: &Path, definition: &Definition) -> Refusable<PathBuf> {
    let dir = vacant(root, &definition.name)?;
    folder::write(&dir, &definition.files().map_err(|why| RefusalKind::Invalid.with(why))?)?;
    Ok(dir)
}

pub fn clone(root: &Path, from: &str, to: &str) -> Refusable<PathBuf> {
    open(root, from)?.save_as(root, to)
}

pub fn delete(root: &Path, name: &str) -> Refusable<()> {
    Ok(fs::remove(&changeable(root, name)?)?)
}

pub fn set_prompt(root: &Path, name: &str, key: &str, text: &str) -> Refusable<()> {
    let dir = changeable(root, name)?;
    let template = from_folder(&dir)?;
    let path = template.prompt_path(key)?;
    let base = Some(dir.join(NESTED)).filter(|nested| nested.join(path).exists()).unwrap_or(dir);
    let file = fs::confine(&base, &path.to_string_lossy()).map_err(|why| RefusalKind::Forbidden.with(why))?;
    flows::rewrite(&file, |_| Ok(text.into()))
}
