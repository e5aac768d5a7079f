//! What a command is allowed, in the user's terms.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::model::flow::Sandbox;
use crate::model::hash;
use crate::model::hosts::HostRule;

/// The default confines nothing.
#[derive(Clone, Debug, Default)]
pub struct Confinement {
    pub view: Option<View>,
    pub strict: Option<Strict>,
    pub borrowed: Vec<Borrowed>,
    /// Shared by all clones, so that a workspace hears of all that ran in it.
    refused: Arc<Mutex<BTreeSet<String>>>,
}

/// The checkout's own path shows the workspace.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub checkout: PathBuf,
    pub workspace: PathBuf,
    /// Folders that the command gets copy-on-write, from the checkout's top. Each is mounted on an
    /// empty folder of the workspace's.
    pub layers: Vec<PathBuf>,
    /// Holds what is written to the layers. Only one command at a time may use it.
    pub scratch: PathBuf,
    /// Files that a command means in the checkout itself, even where the workspace has them too.
    pub users_own: Vec<PathBuf>,
}

impl View {
    /// The folder in `scratch` that keeps the changes to the user's folder `source`.
    pub fn layer_folder(scratch: &Path, source: &Path) -> PathBuf {
        stand_in(source, &scratch.join("layers"))
    }
}

/// A git folder of the user's whose objects a workspace reads. They are shown read-only.
#[derive(Clone, Debug)]
pub struct Borrowed {
    pub git_folder: PathBuf,
    /// The link by which the workspace names it, alone in its folder.
    pub link: PathBuf,
}

/// Beyond the system's own folders and the toolchains, only what is listed here exists.
#[derive(Clone, Debug, Default)]
pub struct Strict {
    /// Holds the private folders from one command to the next.
    pub scratch: PathBuf,
    /// Package managers' caches are copy-on-write, and not read-only. Then only one command at a
    /// time may use `scratch`.
    pub layers_caches: bool,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// Programs that are not on PATH, and are shown with what they load.
    pub programs: Vec<PathBuf>,
    /// Files that the command gets a copy of.
    pub copy: Vec<PathBuf>,
    /// Folders that, like the home folder, are replaced by private ones.
    pub private: Vec<PathBuf>,
    pub hosts: Vec<HostRule>,
    /// Ports of this machine's loopback that also answer on the command's own.
    pub ports: Vec<u16>,
    pub keys: Keys,
}

/// Which of the variables that are named like secrets a command gets.
#[derive(Clone, Debug)]
pub enum Keys {
    All,
    Only(Vec<String>),
}

impl Default for Keys {
    fn default() -> Self {
        Self::Only(Vec::new())
    }
}

impl Strict {
    /// For a gate, a setup or a step that works in `folder`.
    pub fn new(settings: &Sandbox, folder: &Path, scratch: &Path) -> Self {
        let paths = |written: &[String]| written.iter().filter_map(|path| expand_home(path)).collect();
        let mut write: Vec<PathBuf> = paths(&settings.write);
        write.push(folder.into());
        Self {
            scratch: scratch.into(),
            read: paths(&settings.read),
            write,
            hosts: settings.hosts.iter().filter_map(|host| host.parse().ok()).collect(),
            ports: settings.ports.clone(),
            keys: Keys::Only(settings.env.clone()),
            ..Self::default()
        }
    }
}

impl Confinement {
    pub fn new(view: Option<View>, strict: Option<Strict>) -> Self {
        Self { view, strict, ..Self::default() }
    }

    /// A folder of ralph's own that is not in the checkout, unless nothing is confined.
    pub fn scratch(&self) -> Option<&Path> {
        let of_view = self.view.as_ref().map(|view| view.scratch.as_path());
        self.strict.as_ref().map(|strict| strict.scratch.as_path()).or(of_view)
    }

    /// The same, for a command that also has to write to `path`, which must exist.
    pub fn writing(&self, path: &Path) -> Self {
        let mut confinement = self.clone();
        if let Some(strict) = &mut confinement.strict {
            strict.write.push(path.into());
        }
        confinement
    }

    pub fn note_refused(&self, host: String) {
        self.refused.lock().unwrap_or_else(PoisonError::into_inner).insert(host);
    }

    /// The hosts that were refused since the last call, as `sandbox.hosts` spells them.
    pub fn take_refused(&self) -> Vec<String> {
        Vec::from_iter(std::mem::take(&mut *self.refused.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

/// The folder in `scratch` that stands for `path`.
pub(super) fn stand_in(path: &Path, scratch: &Path) -> PathBuf {
    scratch.join(format!("{:016x}", hash::digest(path.as_os_str().as_encoded_bytes())))
}

fn expand_home(path: &str) -> Option<PathBuf> {
    match path.strip_prefix("~/") {
        Some(inside) => Some(std::env::home_dir()?.join(inside)),
        None => Some(path.into()),
    }
}
