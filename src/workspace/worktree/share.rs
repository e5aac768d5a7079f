//! Giving a workspace private copies of the checkout's dependency folders.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::find::Ignored;
use super::folder::Folder;
use super::provisions::{Copied, fingerprint};
use super::python;
use super::relocate::{Moves, relocate};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs::{copy_tree, remove};
use crate::system::sandbox::View;

/// One dependency folder of the user's, and where the workspace has its own. Both are absolute.
#[derive(Clone, Debug, PartialEq)]
pub struct SharedFolder {
    pub source: PathBuf,
    pub copy: PathBuf,
    /// `copy` stays empty, as a view mounts `source` there, copy-on-write.
    pub is_layer: bool,
}

/// The folders that `named`, which is `worktree.share`, asks for. An active Python environment
/// that is none of them is copied beside the workspace, since `pip` would write to it.
pub fn choose(folder: &Folder, ignored: &Ignored, named: Option<&[String]>) -> Result<Vec<SharedFolder>> {
    let top = folder.repo.top();
    let mut shared = Vec::new();
    for path in ignored.dependency_folders(&folder.repo, named)? {
        let copy = folder.path.join(&path);
        // One that was found may belong to a package that is not committed, or lie behind a link.
        let has_a_place =
            copy.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|real| real == parent));
        if top.join(&path).is_dir() && (has_a_place || named.is_some()) {
            shared.push(SharedFolder { source: top.join(path), copy, is_layer: folder.has_view });
        }
    }
    if named.is_some_and(<[String]>::is_empty) {
        return Ok(shared);
    }
    if let Some(active) = ignored.environment.clone() {
        let real = active.canonicalize().ok();
        let is_shared = shared.iter().any(|each| each.source.canonicalize().ok() == real);
        if !is_shared && (python::is_project(&folder.root()) || python::is_project(&folder.path)) {
            let copy = folder.path.with_added_extension("venv");
            shared.push(SharedFolder { source: active, copy, is_layer: false });
        }
    }
    Ok(shared)
}

/// Where the checkout and each shared folder are, for a command in the workspace.
pub fn moves(folder: &Folder, shared: &[SharedFolder]) -> Moves {
    let mut moves = Moves::default();
    moves.add(folder.repo.top(), &folder.path);
    for SharedFolder { source, copy, .. } in shared {
        moves.add(source, copy);
    }
    moves
}

/// Copies the folders that the workspace lacks or that the user has changed since, and removes
/// those that are no longer shared. True if it did either.
pub fn provide(folder: &mut Folder, shared: &[SharedFolder], report: &dyn Fn(String)) -> Result<bool> {
    let before = folder.provisions.shared.clone();
    let names: Vec<String> = shared.iter().map(|each| name_of(folder, each)).collect();
    for dropped in before.keys().filter(|name| !names.contains(name)) {
        remove(&folder.path.join(dropped))?;
        folder.provisions.shared.remove(dropped);
    }
    let mut has_changed = folder.provisions.shared != before;
    for (each, name) in shared.iter().zip(names) {
        let source = fingerprint(&each.source);
        let is_same = |copied: &Copied| copied.source == source && copied.is_layer == each.is_layer;
        let is_current = before.get(&name).is_some_and(is_same) && each.copy.exists();
        if is_current || each.copy.starts_with(&folder.path) && folder.tracks(Path::new(&name))? {
            continue;
        }
        if each.is_layer {
            // What was written over the old contents does not fit the new.
            remove(&View::layer_folder(&folder.scratch(), &each.source))?;
            remove(&each.copy)?;
            fs::create_dir_all(&each.copy).map_err(|error| Diagnostic::io("create", &each.copy, &error))?;
        } else {
            let shown = each.source.strip_prefix(folder.repo.top()).unwrap_or(&each.source);
            report(format!("copying {}", shown.display()));
            make_private_copy(each, &folder.path.with_added_extension("copy"), &moves(folder, shared))?;
        }
        let copied = Copied { source, copy: fingerprint(&each.copy), is_layer: each.is_layer };
        folder.provisions.installs.retain(|install| install.folder != name);
        folder.provisions.shared.insert(name, copied);
        has_changed = true;
    }
    if has_changed {
        folder.provisions.save(&folder.path)?;
    }
    Ok(has_changed)
}

/// Copies those `parts` of a shared folder that the user has into the workspace's, which lacks them.
pub fn copy_parts(
    folder: &Folder,
    shared: &[SharedFolder],
    each: &SharedFolder,
    parts: &BTreeSet<String>,
) -> Result<()> {
    let fresh = SharedFolder { copy: folder.path.with_added_extension("fresh"), ..each.clone() };
    make_private_copy(&fresh, &folder.path.with_added_extension("copy"), &moves(folder, shared))?;
    for part in parts.iter().filter(|part| fresh.copy.join(part).symlink_metadata().is_ok()) {
        let to = each.copy.join(part);
        fs::create_dir_all(to.parent().unwrap_or(&each.copy))
            .and_then(|()| fs::rename(fresh.copy.join(part), &to))
            .map_err(|error| Diagnostic::io("write", &to, &error))?;
    }
    remove(&fresh.copy)
}

/// The one place where a shared folder's contents reach a workspace. It goes by way of a draft, so
/// that a crash never leaves half a folder that passes for the whole.
fn make_private_copy(shared: &SharedFolder, draft: &Path, moves: &Moves) -> Result<()> {
    let SharedFolder { source, copy, .. } = shared;
    remove(draft)?;
    remove(copy)?;
    copy_tree(source, draft)
        .and_then(|()| relocate(source, draft, moves))
        .and_then(|()| copy.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| fs::rename(draft, copy))
        .map_err(|error| {
            let problem = Diagnostic::io("copy", source, &error);
            match problem.help {
                Some(_) => problem,
                None => problem.help("`worktree.share: []` in the flow copies no dependency folder"),
            }
        })
}

/// From the workspace's top; absolute for the one beside it.
fn name_of(folder: &Folder, shared: &SharedFolder) -> String {
    shared.copy.strip_prefix(&folder.path).unwrap_or(&shared.copy).to_string_lossy().into()
}

/// Removes the copies that lie among the project's files. False if there are none.
pub fn remove_copies(folder: &Folder, shared: &[SharedFolder]) -> Result<bool> {
    let is_inside = |each: &&SharedFolder| {
        each.copy.starts_with(&folder.path) && folder.provisions.shared.contains_key(&name_of(folder, each))
    };
    let inside: Vec<_> = shared.iter().filter(is_inside).collect();
    inside.iter().try_for_each(|each| remove(&each.copy))?;
    Ok(!inside.is_empty())
}
