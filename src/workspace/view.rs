//! Whether this process's workspaces have the view. A run settles that before it starts, and may
//! give the view up later. A worker has no checkout to cover, and never has it.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::model::event::{EventKind, SandboxInForce};
use crate::system::fs::user_cache;
use crate::system::git::Repo;
use crate::system::process;
use crate::system::sandbox::{Confinement, View};

struct InForce {
    levels: Vec<SandboxInForce>,
    /// The run has yet to hear of a change.
    is_news: bool,
}

static IN_FORCE: Mutex<InForce> = Mutex::new(InForce { levels: Vec::new(), is_news: false });

/// Why the checkout of `repo` cannot have the view, if it cannot. This writes nothing.
pub fn obstacle(repo: &Repo) -> Option<String> {
    if !cfg!(target_os = "linux") {
        return Some("that needs Linux".into());
    }
    let top = repo.top();
    let folders = [std::env::home_dir(), Some(user_cache()), Some(std::env::temp_dir())];
    for folder in folders.into_iter().flatten() {
        let existing = folder.ancestors().find_map(|part| part.canonicalize().ok());
        if existing.is_some_and(|real| real.starts_with(top)) {
            return Some(format!("that would also hide {}", folder.display()));
        }
    }
    let over_itself = View { checkout: top.into(), workspace: top.into(), ..View::default() };
    process::probe(&Confinement::new(Some(over_itself), None), top).err().map(|error| error.to_string())
}

/// Not every file system can be half of a copy-on-write folder. Gives what the kernel said, if it
/// refuses. The first workspace to pass answers for the others. This blocks.
pub fn try_layers(sandbox: &Confinement, cwd: &Path) -> Option<String> {
    /// The folders, and whether package managers' caches were among them.
    static MOUNTED: Mutex<Vec<(Vec<PathBuf>, bool)>> = Mutex::new(Vec::new());
    let wanted = (sandbox.view.as_ref()?.layers.clone(), sandbox.strict.is_some());
    let mut mounted = MOUNTED.lock().unwrap_or_else(PoisonError::into_inner);
    if wanted == (Vec::new(), false) || mounted.contains(&wanted) {
        return None;
    }
    if let Err(error) = process::probe(sandbox, cwd) {
        return Some(error.to_string());
    }
    mounted.push(wanted);
    None
}

pub fn settle(levels: Vec<SandboxInForce>) {
    *in_force() = InForce { levels, is_news: false };
}

pub fn is_on() -> bool {
    in_force().levels.iter().any(|level| level.view)
}

/// Whether no agent of this run has been able to reach the checkout by its path.
pub fn is_on_for_all() -> bool {
    let levels = &in_force().levels;
    !levels.is_empty() && levels.iter().all(|level| level.view)
}

/// Each workspace goes over to private copies when it is next prepared.
pub fn give_up(reason: &str) {
    let InForce { levels, is_news } = &mut *in_force();
    for level in levels.iter_mut().filter(|level| level.view) {
        level.view = false;
        level.reason = Some(reason.into());
        *is_news = true;
    }
}

/// Says, once, that the view was given up.
pub fn news() -> Option<EventKind> {
    let mut in_force = in_force();
    std::mem::take(&mut in_force.is_news).then(|| EventKind::Sandbox { levels: in_force.levels.clone() })
}

fn in_force() -> MutexGuard<'static, InForce> {
    IN_FORCE.lock().unwrap_or_else(PoisonError::into_inner)
}
