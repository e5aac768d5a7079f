//! Reading references, and writing our own, through their files. Every item needs them, and a git process costs far more.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Git, path_from};
use crate::model::diagnostic::Result;

/// Full names, each with an object's id or with [`SYMBOLIC`] and another name.
pub type Refs = BTreeMap<String, String>;

pub const SYMBOLIC: &str = "ref: ";

/// The references of a repository that we trust, whose names start with one of `prefixes`.
pub fn list(common: &Path, prefixes: &[&str]) -> Result<Refs> {
    if has_files(common) {
        return Ok(read(common, prefixes));
    }
    let format = "--format=%(refname) %(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end)";
    let listing = git(common).args(["for-each-ref", format]).args(prefixes).text()?;
    let pairs = listing.lines().filter_map(|line| line.split_once(' '));
    Ok(pairs.map(|(name, value)| (name.into(), value.into())).collect())
}

/// Sets a reference that nobody else writes, to an object that exists.
pub fn write(common: &Path, name: &str, id: &str) -> Result<()> {
    let (file, draft) = (common.join(name), common.join(format!("{name}.lock")));
    let write_file = || {
        fs::create_dir_all(file.parent().unwrap_or(common))?;
        fs::write(&draft, format!("{id}\n"))?;
        fs::rename(&draft, &file)
    };
    if has_files(common) && write_file().is_ok() {
        return Ok(());
    }
    let _ = fs::remove_file(&draft);
    git(common).args(["update-ref", name, id]).run()
}

/// Deletes a reference that nobody else writes.
pub fn delete(common: &Path, name: &str) -> Result<()> {
    let file = common.join(name);
    let is_packed = || text_of(&common.join("packed-refs")).contains(name);
    if has_files(common) && fs::remove_file(&file).is_ok() && !is_packed() {
        // Only an empty folder goes.
        let _ = fs::remove_dir(file.parent().unwrap_or(&file));
        return Ok(());
    }
    git(common).args(["update-ref", "-d", name]).run()
}

/// False for git's other way of storing references, which only git can read.
fn has_files(common: &Path) -> bool {
    !common.join("reftable").is_dir()
}

fn git(common: &Path) -> Git {
    Git::at(common).env("GIT_DIR", common)
}

/// [`list`] with no git at all. Each prefix ends with a slash. What is malformed is left out.
pub fn read(common: &Path, prefixes: &[&str]) -> Refs {
    let mut refs = Refs::new();
    // Loose ones come first: git packs a reference before it deletes its file.
    for prefix in prefixes {
        read_loose(common, prefix, &mut refs);
    }
    for line in text_of(&common.join("packed-refs")).lines() {
        if let Some((id, name)) = line.split_once(' ')
            && is_id(id)
            && prefixes.iter().any(|prefix| name.starts_with(prefix))
        {
            refs.entry(name.into()).or_insert_with(|| id.into());
        }
    }
    refs
}

fn read_loose(common: &Path, prefix: &str, refs: &mut Refs) {
    for entry in fs::read_dir(common.join(prefix)).into_iter().flatten().flatten() {
        let Ok(file_name) = entry.file_name().into_string() else { continue };
        let name = format!("{prefix}{file_name}");
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            read_loose(common, &format!("{name}/"), refs);
        } else if !name.ends_with(".lock") && !name.contains(char::is_whitespace) {
            let value = text_of(&entry.path());
            if is_id(&value) || value.starts_with(SYMBOLIC) {
                refs.insert(name, value);
            }
        }
    }
}

/// The object that a name such as `HEAD` or `refs/stash` stands for in a git folder.
pub fn resolve(git_folder: &Path, name: &str) -> Option<String> {
    let value = text_of(&git_folder.join(name));
    match value.strip_prefix(SYMBOLIC) {
        Some(branch) => read(git_folder, &["refs/heads/"]).remove(branch).filter(|id| is_id(id)),
        None => is_id(&value).then_some(value),
    }
}

/// The branch that the checkout at `top` is on, if the files say so plainly.
pub fn checked_out(top: &Path, common: &Path) -> Option<String> {
    let head = text_of(&git_folder(top).join("HEAD"));
    let branch = head.strip_prefix(SYMBOLIC)?;
    is_id(&text_of(&common.join(branch))).then(|| branch.into())
}

/// The git folder of the checkout at `top`: its `.git`, or the folder that this file names.
pub fn git_folder(top: &Path) -> PathBuf {
    let link = top.join(".git");
    match fs::read(&link).ok().as_deref().and_then(|text| text.strip_prefix(b"gitdir: ")) {
        Some(named) => top.join(path_from(named.trim_ascii_end())),
        None => link,
    }
}

/// Empty unless it is a plain file: reading a pipe would never end.
pub(super) fn text_of(path: &Path) -> String {
    if !path.is_file() {
        return String::new();
    }
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).trim_end().into()
}

pub(super) fn is_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
