//! Noticing what a launch did to the installed packages, and undoing what no manifest accounts for.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::folder::Folder;
use super::listing::{self, Listing};
use super::provisions::Install;
use super::setup::is_dependency_file;
use super::share::{self, SharedFolder};
use super::{confinement, find};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs::remove;

/// Besides those on which a setup depends.
const OTHER_MANIFESTS: [&str; 6] =
    ["setup.py", "setup.cfg", "Pipfile", "Gemfile", "composer.json", "mix.exs"];

/// By the folder's name in the provisions.
type Listings = BTreeMap<String, Listing>;
type Changes = BTreeMap<String, BTreeSet<String>>;

/// Notes the packages as an agent is about to get them. The note is a file, so that it outlasts a
/// crash, and stays until what the agent did has been accepted or undone.
pub fn lend(folder: &Folder) -> Result<()> {
    let (path, listings) = (note_of(folder), list(folder, &Listings::new()));
    fs::write(&path, serde_json::to_vec(&listings).unwrap_or_default())
        .map_err(|error| Diagnostic::io("write", &path, &error))
}

/// After a checkpoint on `base`: gives the changed packages that the next [`put_back`] undoes.
/// With no setup, nothing else could install what a manifest asks for, so that stays.
pub fn review(folder: &mut Folder, base: &str, has_setup: bool) -> Result<Vec<String>> {
    let Some(before) = lent(folder) else { return Ok(Vec::new()) };
    let now = list(folder, &before);
    let changes = differences(&before, &now);
    if !changes.is_empty() {
        let since = changes_a_manifest(folder, base, &folder.at)?.then(|| base.to_owned());
        let is_install = since.is_some() || before.is_empty() || adds_a_named_package(folder, &before, &now)?;
        if has_setup || !is_install {
            let paths =
                changes.iter().flat_map(|(name, parts)| parts.iter().map(move |it| Path::new(name).join(it)));
            return Ok(paths.map(|path| shown(folder, &path)).collect());
        }
        for (name, parts) in changes {
            folder.provisions.installs.push(Install {
                folder: name,
                parts,
                since: since.clone(),
                is_spent: false,
            });
        }
        folder.provisions.save(&folder.path)?;
    }
    remove(&note_of(folder))?;
    Ok(Vec::new())
}

/// Work that starts from `commit` does not get what was installed for a manifest that has not landed.
pub fn expire_installs(folder: &mut Folder, commit: &str) {
    let mut installs = std::mem::take(&mut folder.provisions.installs);
    for install in &mut installs {
        let has_not_landed =
            |since: &String| changes_a_manifest(folder, since, commit).is_ok_and(|does| !does);
        install.is_spent = install.since.as_ref().is_some_and(has_not_landed);
    }
    folder.provisions.installs = installs;
}

/// Undoes the changes of a launch that were not accepted. A folder that this removes is shared or set up anew.
pub fn put_back(folder: &mut Folder, shared: &[SharedFolder]) -> Result<()> {
    let mut changes =
        lent(folder).map(|before| differences(&before, &list(folder, &before))).unwrap_or_default();
    for install in folder.provisions.installs.extract_if(.., |install| install.is_spent) {
        changes.entry(install.folder).or_default().extend(install.parts);
    }
    if !changes.is_empty() {
        folder.forget_setup()?;
        for (name, parts) in &changes {
            put_back_folder(folder, shared, name, parts)?;
        }
        folder.provisions.save(&folder.path)?;
    }
    remove(&note_of(folder))
}

fn put_back_folder(
    folder: &Folder,
    shared: &[SharedFolder],
    name: &str,
    parts: &BTreeSet<String>,
) -> Result<()> {
    let (whole, contents) = (folder.path.join(name), contents_of(folder, name));
    if is_behind_a_link(&whole) || Path::new(name).is_relative() && folder.tracks(Path::new(name))? {
        return Ok(());
    }
    let has_installs = folder.provisions.installs.iter().any(|install| install.folder == name);
    let is_one_by_one = |part: &String| !part.is_empty() && !is_behind_a_link(&contents.join(part));
    if !has_installs || !whole.exists() || !parts.iter().all(is_one_by_one) {
        return remove(&whole);
    }
    // Later items need what an earlier one installed, so only these parts go.
    parts.iter().try_for_each(|part| remove(&contents.join(part)))?;
    match shared.iter().find(|each| each.copy == whole && !each.is_layer) {
        Some(each) => share::copy_parts(folder, shared, each, parts),
        None => Ok(()),
    }
}

fn note_of(folder: &Folder) -> PathBuf {
    folder.path.with_added_extension("lent")
}

/// If the note is damaged, every package counts as changed.
fn lent(folder: &Folder) -> Option<Listings> {
    Some(serde_json::from_slice(&fs::read(note_of(folder)).ok()?).unwrap_or_default())
}

/// The dependency folders that the workspace has, however they came there, and those that it had `before`.
fn list(folder: &Folder, before: &Listings) -> Listings {
    let shared = folder.provisions.shared.keys().filter(|name| holds_packages(&folder.repo.top().join(name)));
    let mut names: BTreeSet<String> = shared.chain(before.keys()).cloned().collect();
    for path in folder.unrecorded().unwrap_or_default() {
        if holds_packages(&folder.path.join(&path)) {
            names.insert(path.to_string_lossy().trim_end_matches('/').into());
        }
    }
    names.into_iter().map(|name| (name.clone(), listing::of(&contents_of(folder, &name)))).collect()
}

/// An `egg-info` is something that a build of the project itself writes.
fn holds_packages(path: &Path) -> bool {
    find::holds_dependencies(path) && path.extension().is_none_or(|ending| ending != "egg-info")
}

/// Of a copy-on-write folder, only what was written to it needs a look.
fn contents_of(folder: &Folder, name: &str) -> PathBuf {
    if confinement::is_layer(folder, Path::new(name)) {
        confinement::layer_of(folder, Path::new(name)).join("upper")
    } else {
        folder.path.join(name)
    }
}

fn differences(before: &Listings, now: &Listings) -> Changes {
    let (mut changes, nothing) = (Changes::new(), Listing::new());
    for (name, new) in now {
        let old = before.get(name).unwrap_or(&nothing);
        for part in old.keys().chain(new.keys()).filter(|part| old.get(*part) != new.get(*part)) {
            changes.entry(name.clone()).or_default().insert(part.clone());
        }
    }
    changes
}

fn is_manifest(path: &Path) -> bool {
    let is_list =
        path.to_string_lossy().contains("requirements") && path.extension().is_some_and(|it| it == "txt");
    is_dependency_file(path) || is_list || OTHER_MANIFESTS.iter().any(|name| path.ends_with(name))
}

fn changes_a_manifest(folder: &Folder, from: &str, to: &str) -> Result<bool> {
    Ok(folder.repo.changed_files(from, to)?.iter().any(|file| is_manifest(&file.path)))
}

/// Whether the agent installed a package that the workspace lacked although a manifest names it,
/// as it does once another item has added a dependency.
fn adds_a_named_package(folder: &Folder, before: &Listings, now: &Listings) -> Result<bool> {
    let plain = |text: &str| text.to_lowercase().replace('_', "-");
    let mut added = BTreeSet::new();
    for (name, listing) in now {
        let is_layer = confinement::is_layer(folder, Path::new(name));
        for part in listing.keys() {
            let was_there = before.get(name).is_some_and(|old| old.contains_key(part))
                || is_layer && folder.repo.top().join(name).join(part).symlink_metadata().is_ok();
            if !was_there && !part.is_empty() {
                added.insert(plain(listing::package_name(part)));
            }
        }
    }
    let is_in_name = |character: char| character.is_alphanumeric() || "-.".contains(character);
    Ok(folder.engine().files(&[])?.iter().filter(|file| is_manifest(file)).any(|file| {
        let path = folder.path.join(file);
        let text = if path.is_file() { fs::read_to_string(path).unwrap_or_default() } else { String::new() };
        plain(&text).split(|character| !is_in_name(character)).any(|word| added.contains(word))
    }))
}

/// What is removed through a link could be the user's own.
fn is_behind_a_link(path: &Path) -> bool {
    let existing = path.ancestors().skip(1).find(|folder| folder.symlink_metadata().is_ok());
    existing.is_none_or(|folder| !folder.is_dir() || folder.canonicalize().ok().as_deref() != Some(folder))
}

fn shown(folder: &Folder, path: &Path) -> String {
    if path.is_absolute() { path.display().to_string() } else { folder.repo.relative(path) }
}
