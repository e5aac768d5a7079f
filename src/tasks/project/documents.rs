//! A flow's own text files, read and saved for an editor.

mod merge;

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::merge::{Clash, Side, merge};
use super::loaded::{Layout, Project};
use super::refusal::{Refusable, RefusalKind};
use super::{folder, load};
use crate::model::diagnostic::Result;
use crate::model::flow::{OUTPUTS, Overrides};
use crate::system::fs::{self, Lock, Replaced, Replacer};

pub const MAX_BYTES: u64 = 32 << 20;
const MAX_FOLLOWED: usize = 2_000;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Listing {
    /// Relative to the flow's folder.
    pub path: PathBuf,
    pub role: Role,
    #[serde(rename = "loop")]
    pub loop_key: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Flow,
    Prompt,
    Tracker,
    Data,
    Output,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "FileText"))]
pub struct Document {
    pub content: String,
    /// Changes with the content. Empty while the file does not exist.
    pub revision: String,
}

/// The text that a file would have once it was saved.
#[derive(Clone, Debug)]
pub struct Draft {
    /// Absolute.
    pub path: PathBuf,
    pub text: String,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Edit {
    pub content: String,
    /// The text that the edit began from. What has been written since is then kept too.
    pub base: Option<String>,
    /// Whose line stands where both changed one.
    pub prefer: Option<Side>,
    /// Without `base`, a file that has changed since this revision is left alone.
    pub revision: Option<String>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub enum Saved {
    Written(Document),
    /// Nothing was written.
    Clashed {
        clashes: Vec<Clash>,
    },
}

impl Edit {
    /// The text that takes the place of `old`. An edit that knows what it began from keeps the line ends.
    pub fn applied_to(&self, old: &str) -> Result<String, Vec<Clash>> {
        match (&self.base, &self.revision) {
            (Some(base), _) => Ok(with_line_ends_of(old, &merge(base, &self.content, old, self.prefer)?)),
            (None, Some(_)) => Ok(with_line_ends_of(old, &self.content)),
            (None, None) => Ok(self.content.clone()),
        }
    }
}

impl Document {
    pub fn of(text: Option<String>) -> Self {
        Self { revision: revision(text.as_deref()), content: text.unwrap_or_default() }
    }
}

/// The only files that [`read`] and [`save`] accept.
pub fn list(project: &Project) -> Vec<Listing> {
    let mut files = Vec::new();
    for each in &project.flow.loops {
        let prompt = each.prompt.iter().map(|path| (path, Role::Prompt));
        let one_file = each.tracker.iter().filter(|path| !project.path(path).is_dir());
        let tracker = one_file.map(|path| (path, Role::Tracker));
        let all = prompt.chain(tracker).chain(each.data_files.iter().map(|path| (path, Role::Data)));
        files.extend(all.map(|(path, role)| Listing {
            path: path.clone(),
            role,
            loop_key: Some(each.key.clone()),
        }));
    }
    if project.flow.loops.iter().any(|each| each.has_outputs()) {
        let entries = std::fs::read_dir(project.dir.join(OUTPUTS)).into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.filter(|entry| entry.path().is_file()).map(|entry| entry.file_name()).collect();
        names.sort();
        let shown = names.into_iter().filter(|name| !name.as_encoded_bytes().starts_with(b"."));
        files.extend(shown.map(|name| Listing {
            path: Path::new(OUTPUTS).join(name),
            role: Role::Output,
            loop_key: None,
        }));
    }
    let yaml = if project.layout == Layout::Yaml { project.source.file_name() } else { None };
    files.extend(yaml.map(|name| Listing { path: name.into(), role: Role::Flow, loop_key: None }));
    files
}

/// Those files, and any other markdown or YAML in a folder of the flow's own. All are absolute.
pub fn followed(project: &Project) -> Vec<PathBuf> {
    let is_text = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "md" || ending == "yaml");
    let others =
        if project.has_own_folder() { folder::walk(&project.dir, &[], MAX_FOLLOWED).ok() } else { None };
    let paths =
        list(project).into_iter().map(|file| file.path).chain(others.into_iter().flatten().filter(is_text));
    paths.map(|path| project.path(&path)).collect()
}

pub fn read(project: &Project, path: &Path) -> Refusable<Document> {
    let file = fs::read_text(&locate(project, path)?, MAX_BYTES)?;
    Ok(Document::of(file.map(|file| file.text)))
}

/// Saves in the file's own encoding. A flow file that would not load is refused.
pub fn save(project: &Project, path: &Path, edit: &Edit) -> Refusable<Saved> {
    let file = locate(project, path)?;
    let changed = || {
        let message = format!("{} has changed since it was read", path.display());
        RefusalKind::Busy.because(message, "read it again, and redo your edit")
    };
    project.ensure_state()?;
    let _no_edits = Lock::acquire(&project.trackers_lock(), Duration::from_secs(10))?;
    let was = fs::read_text(&file, MAX_BYTES)?;
    let old = was.as_ref().map(|file| &*file.text);
    if edit.base.is_none() && edit.revision.as_ref().is_some_and(|expected| *expected != revision(old)) {
        return Err(changed());
    }
    let draft = match edit.applied_to(old.unwrap_or_default()) {
        Ok(text) => Draft { path: project.path(path), text },
        Err(clashes) => return Ok(Saved::Clashed { clashes }),
    };
    loaded_with(project, &draft).map_err(|why| RefusalKind::Invalid.with(why))?;
    if Replacer::default().replace(&file, was.as_ref(), &draft.text)? == Replaced::Changed {
        return Err(changed());
    }
    Ok(Saved::Written(Document::of(Some(draft.text))))
}

/// The flow as it would load once `draft` was saved.
pub fn loaded_with(project: &Project, draft: &Draft) -> Result<Project> {
    if project.layout == Layout::Yaml && draft.path == project.source {
        return load::yaml_as(&project.root, &project.source, &draft.text, &Overrides::default());
    }
    Ok(project.clone())
}

/// The names in the folder of one of the flow's files, sorted, and whether each is a folder.
pub fn beside(project: &Project, path: &Path) -> Refusable<Vec<(String, bool)>> {
    let file = locate(project, path)?;
    let entries = std::fs::read_dir(file.parent().unwrap_or(&file)).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path().is_dir()))
        .collect();
    names.sort();
    Ok(names)
}

fn locate(project: &Project, path: &Path) -> Refusable<PathBuf> {
    if list(project).iter().all(|file| file.path != path) {
        let message = format!("{} is not a file of {}", path.display(), project.flow.name);
        return Err(RefusalKind::Missing.because(message, "name one of its prompts, trackers or data files"));
    }
    fs::confine(&project.dir, &path.to_string_lossy()).map_err(|why| RefusalKind::Forbidden.with(why))
}

fn revision(text: Option<&str>) -> String {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    text.map(|_| format!("{:016x}", hasher.finish())).unwrap_or_default()
}

/// A browser's text area turns every line end into LF. Lines that `old` has get their own ends
/// back, and new ones the end that most of its lines have.
fn with_line_ends_of(old: &str, new: &str) -> String {
    if !old.contains("\r\n") || new.contains('\r') {
        return new.into();
    }
    let ended = || old.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
    let crlf: HashSet<&str> = ended().filter_map(|line| line.strip_suffix('\r')).collect();
    let lf: HashSet<&str> = ended().filter(|line| !line.ends_with('\r')).collect();
    let mostly_crlf = crlf.len() >= lf.len();
    let end = |line: &str| match (crlf.contains(line), lf.contains(line)) {
        (true, false) => "\r\n",
        (false, true) => "\n",
        _ if mostly_crlf => "\r\n",
        _ => "\n",
    };
    let restore = |line| str::strip_suffix(line, '\n').map_or([line, ""], |line| [line, end(line)]);
    new.split_inclusive('\n').flat_map(restore).collect()
}

#[cfg(test)]
mod tests {
    use super::with_line_ends_of;

    #[test]
    fn lines_keep_their_ends_and_new_ones_follow_the_rest() {
        assert_eq!(with_line_ends_of("a\r\nb\nc\r\n", "a\nb\nnew\nc\nlast"), "a\r\nb\nnew\r\nc\r\nlast");
        assert_eq!(with_line_ends_of("a\nb\n", "a\nnew\n"), "a\nnew\n");
        assert_eq!(with_line_ends_of("a\r\n", "a\r\nas sent\n"), "a\r\nas sent\n");
    }
}
