//! Changing and deleting the flows that a project has.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::loaded::{Layout, Project};
use super::places::{self, FLOW_FILE, FLOWS};
use super::refusal::{self, Refusable, RefusalKind};
use super::{life, load};
use crate::model::flow;
use crate::system::fs::{self, Lock, Replaced, Replacer};
use crate::system::process;
use crate::tasks::journal;

const MAX_TRIES: usize = 10;

/// The YAML as written, with its text under `_rawYaml`.
pub fn config(project: &Project) -> Refusable<Value> {
    let text = load::text(yaml_file(project)?)?;
    let mut config = flow::to_json(&project.source, &text)?;
    if let Some(keys) = config.as_object_mut() {
        keys.insert("_rawYaml".into(), text.into());
    }
    Ok(config)
}

/// Sets or removes one loop's model, keeping the file's comments.
pub fn set_model(project: &Project, key: &str, model: Option<&str>) -> Refusable<()> {
    if project.flow.position(key).is_none() {
        let hint = flow::suggest(key, project.flow.loops.iter().map(|each| &*each.key));
        return Err(RefusalKind::Missing.because(format!("the flow has no loop `{key}`"), hint));
    }
    rewrite(yaml_file(project)?, |yaml| {
        flow::set_model(yaml, key, model).map_err(|why| RefusalKind::Invalid.with(why))
    })
}

/// Deletes a flow under `.ralph-flow`, with its history. Its archives stay.
pub fn delete(root: &Path, name: &str) -> Refusable<()> {
    refusal::folder_name("flow", name)?;
    let dir = root.join(FLOWS).join(name);
    if !dir.join(FLOW_FILE).exists() {
        let help = "a flow elsewhere shares its folder with your files, so remove it by hand";
        return Err(RefusalKind::Missing.because(format!("there is no flow named {name} in {FLOWS}"), help));
    }
    let state = places::state(root, &dir.join(FLOW_FILE));
    refuse_if_live(name, &state, places::subfolders(&dir))?;
    fs::remove(&dir)?;
    fs::remove(&state)?;
    Ok(life::begin(root, name, &state)?)
}

pub(super) fn yaml_file(project: &Project) -> Refusable<&Path> {
    match project.layout {
        Layout::Yaml => Ok(&project.source),
        _ => Err(RefusalKind::Invalid
            .because(format!("{} has no {FLOW_FILE}", project.flow.name), "`ralph init` writes one")),
    }
}

/// Replaces a file's text in its own encoding, without losing an edit made meanwhile.
pub(super) fn rewrite(path: &Path, change: impl Fn(&str) -> Refusable<String>) -> Refusable<()> {
    let mut replacer = Replacer::default();
    for _ in 0..MAX_TRIES {
        let was = fs::read_text(path, flow::MAX_BYTES)?;
        let text = change(was.as_ref().map_or("", |file| &file.text))?;
        if replacer.replace(path, was.as_ref(), &text)? != Replaced::Changed {
            return Ok(());
        }
    }
    Err(RefusalKind::Busy.because(format!("something keeps changing {}", path.display()), "try again"))
}

/// The ids of the live runs that keep their state here, oldest first.
pub fn live_runs(state: &Path) -> Vec<String> {
    let is_live = |run: &String| {
        let path = alive_file(state, run);
        path.exists() && matches!(Lock::try_acquire(&path), Ok(None))
    };
    journal::runs(state).into_iter().filter(is_live).collect()
}

/// A run holds a lock on this for as long as it lasts.
pub fn alive_file(state: &Path, run: &str) -> PathBuf {
    journal::folder(state, run).join("alive")
}

/// The other live process that an `.agents/*.lock` file names, as ralphflow's runners write them.
pub fn runner_in(pid_file: &Path) -> Option<u32> {
    let pid = fs::read_text(pid_file, 64).ok()??.text.trim().parse().ok()?;
    if pid != std::process::id() && process::pid_exists(pid) { Some(pid) } else { None }
}

pub(super) fn refuse_if_live(name: &str, state: &Path, loop_dirs: Vec<PathBuf>) -> Refusable<()> {
    if let Some(run) = live_runs(state).first() {
        let help = "let it finish, or end it with `ralph stop`";
        return Err(RefusalKind::Busy.because(format!("{name} is running (run {run})"), help));
    }
    let pid_files =
        loop_dirs.iter().filter_map(|dir| std::fs::read_dir(dir.join(".agents")).ok()).flatten().flatten();
    match pid_files.map(|entry| entry.path()).find_map(|file| Some((runner_in(&file)?, file))) {
        Some((pid, file)) => Err(RefusalKind::Busy.because(
            format!("{name} is running (process {pid})"),
            format!("stop that process; if it is not an agent, remove {}", file.display()),
        )),
        None => Ok(()),
    }
}
