//! What a command in a workspace may see and reach.

use std::path::{Path, PathBuf};

use super::folder::Folder;
use super::share::SharedFolder;
use super::{environment, python};
use crate::model::flow::Sandbox;
use crate::system::sandbox::{self, Confinement, Strict, View};

/// For a `folder` that is checked out, and has the `shared` folders.
pub fn of(folder: &Folder, shared: &[SharedFolder], settings: &Sandbox) -> Confinement {
    let view = folder.has_view.then(|| view(folder, shared));
    let strict = settings.is_strict().then(|| strict(folder, shared, settings));
    let mut confinement = Confinement::new(view, strict);
    confinement.borrowed = folder.repository.borrowed();
    confinement
}

fn view(folder: &Folder, shared: &[SharedFolder]) -> View {
    let top = folder.repo.top();
    let layers = shared.iter().filter(|each| each.is_layer);
    View {
        checkout: top.into(),
        workspace: folder.path.clone(),
        layers: layers.flat_map(|each| each.source.strip_prefix(top)).map(Path::to_owned).collect(),
        scratch: folder.scratch(),
        users_own: Vec::new(),
    }
}

fn strict(folder: &Folder, shared: &[SharedFolder], settings: &Sandbox) -> Strict {
    let mut strict = Strict::new(settings, &folder.path, &folder.scratch());
    strict.layers_caches = folder.has_view;
    strict
        .write
        .extend(environment::cargo_target(folder).filter(|target| std::fs::create_dir_all(target).is_ok()));
    for each in shared {
        if !each.copy.starts_with(&folder.path) {
            strict.write.push(each.copy.clone());
        }
        if python::is_environment(&each.source) {
            strict.programs.extend(each.source.join("bin/python").canonicalize());
        }
    }
    // A clone that was made with `--reference` borrows objects in its turn.
    let alternates =
        std::fs::read_to_string(folder.engine().user.objects().join("info/alternates")).unwrap_or_default();
    strict.read.extend(alternates.lines().map(PathBuf::from).filter(|path| path.is_absolute()));
    strict
}

/// Whether `path`, from the top, is a folder on which the view mounts the user's.
pub fn is_layer(folder: &Folder, path: &Path) -> bool {
    let copied = folder.provisions.shared.get(path.to_string_lossy().trim_end_matches('/'));
    copied.is_some_and(|copied| copied.is_layer) && sandbox::is_empty_folder(&folder.path.join(path))
}

/// Where the changes to the layer at `path` are kept.
pub fn layer_of(folder: &Folder, path: &Path) -> PathBuf {
    let lower: PathBuf = folder.repo.top().join(path).components().collect();
    View::layer_folder(&folder.scratch(), &lower)
}

/// Whether a command has changed which packages the layer at `path` has.
pub fn has_installed(folder: &Folder, path: &Path) -> bool {
    let lower: PathBuf = folder.repo.top().join(path).components().collect();
    let changes = layer_of(folder, path);
    let site_packages = python::site_packages(&lower);
    let inner = site_packages.iter().flat_map(|each| each.strip_prefix(&lower));
    inner.chain([Path::new("")]).any(|inner| sandbox::has_installed(&lower, &changes, inner))
}
