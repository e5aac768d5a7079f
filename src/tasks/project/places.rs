//! Where a project's root, flows and state are.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::model::diagnostic::{Diagnostic, Result};

pub const FLOWS: &str = ".ralph-flow";
pub const FLOW_FILE: &str = "ralphflow.yaml";
/// How an archive's name starts, in UTC.
pub const ARCHIVE_NAME: &str = "%Y-%m-%d_%H-%M";

/// The nearest folder from `cwd` up that holds a flow, else that holds `.git` or `.ralph-flow`,
/// else `cwd` itself.
pub fn root(cwd: &Path) -> PathBuf {
    let cwd = real(cwd);
    let with_flow = nearby(&cwd, &cwd).into_iter().find(|dir| holds_flow(dir));
    with_flow.map(Path::to_owned).or_else(|| marked(&cwd, &cwd)).unwrap_or(cwd)
}

/// The root for a checklist, or a flow file of another name, that lies in `folder`.
pub fn root_for(folder: &Path, cwd: &Path) -> PathBuf {
    marked(folder, cwd).unwrap_or_else(|| if folder.starts_with(cwd) { cwd } else { folder }.into())
}

fn marked(start: &Path, cwd: &Path) -> Option<PathBuf> {
    let is_marked = |dir: &&Path| dir.join(".git").exists() || dir.join(FLOWS).is_dir();
    nearby(start, cwd).into_iter().find(is_marked).map(Path::to_owned)
}

/// The folders that could be the root, nearest first. The search ends with the repository, and
/// before a folder that many projects share, unless the user stands in it.
fn nearby<'a>(start: &'a Path, cwd: &Path) -> Vec<&'a Path> {
    let home = std::env::home_dir().map(|home| real(&home));
    let is_shared = |dir: &Path| {
        let is_sticky = dir.metadata().is_ok_and(|meta| meta.permissions().mode() & 0o1000 != 0);
        is_sticky || dir.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(dir))
    };
    let outside_flows = start.ancestors().find(|dir| dir.ends_with(FLOWS)).and_then(Path::parent);
    let first = outside_flows.unwrap_or(start);
    let mut folders = Vec::new();
    for dir in
        first.ancestors().take_while(|dir| *dir == cwd || Some(*dir) == outside_flows || !is_shared(dir))
    {
        folders.push(dir);
        if dir.join(".git").exists() {
            break;
        }
    }
    folders
}

fn holds_flow(dir: &Path) -> bool {
    !flow_files(dir).is_empty() || claude_code_files(dir).is_some()
}

pub struct ClaudeCodeFiles {
    pub prompt: PathBuf,
    pub plan: PathBuf,
}

/// ralph-claude-code's prompt and plan, in `.ralph/` or, as before version 0.10, in the root.
pub fn claude_code_files(root: &Path) -> Option<ClaudeCodeFiles> {
    [root.join(".ralph"), root.to_owned()].into_iter().find_map(|dir| {
        let prompt = Some(dir.join("PROMPT.md")).filter(|file| file.is_file())?;
        let plan = ["fix_plan.md", "@fix_plan.md"]
            .map(|name| dir.join(name))
            .into_iter()
            .find(|file| file.is_file())?;
        Some(ClaudeCodeFiles { prompt, plan })
    })
}

/// The root's own flow file, then those under `.ralph-flow` by name.
pub fn flow_files(root: &Path) -> Vec<PathBuf> {
    let folders = [root.to_owned()].into_iter().chain(subfolders(&root.join(FLOWS)));
    folders.map(|dir| dir.join(FLOW_FILE)).filter(|file| file.symlink_metadata().is_ok()).collect()
}

/// Sorted, and without hidden ones.
pub fn subfolders(dir: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_bytes().starts_with(b"."));
    let mut folders: Vec<PathBuf> = visible.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}

/// The state folder of the flow that `source` defines. Two sources never share one: a file's
/// name here always has a dot, and a flow folder's never has.
pub fn state(root: &Path, source: &Path) -> PathBuf {
    let folder =
        source.parent().filter(|dir| source.ends_with(FLOW_FILE) && dir.parent() == Some(&root.join(FLOWS)));
    let name = match folder.and_then(Path::file_name) {
        Some(name) => escape(name.as_bytes()).replace('.', "%2E"),
        None => {
            let name = escape(source.strip_prefix(root).unwrap_or(source).as_os_str().as_bytes());
            if name.contains('.') { name } else { name + ".%" }
        }
    };
    root.join(FLOWS).join(".state").join(shorten(name))
}

/// Makes the folder that holds all state folders, and has git ignore it.
pub fn ignore_state(state: &Path) -> Result<()> {
    let ignore = state.with_file_name(".gitignore");
    if std::fs::metadata(&ignore).is_ok_and(|file| file.len() > 0) {
        return Ok(());
    }
    let written = std::fs::create_dir_all(state.parent().unwrap_or(state))
        .and_then(|()| std::fs::write(&ignore, "*\n"));
    written.map_err(|error| Diagnostic::io("write", &ignore, &error))
}

pub fn archives(root: &Path, flow: &str) -> PathBuf {
    root.join(FLOWS).join(".archives").join(flow.trim_start_matches('.').replace('/', "-"))
}

fn escape(bytes: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
    bytes
        .iter()
        .map(|byte| if is_plain(byte) { char::from(*byte).into() } else { format!("%{byte:02X}") })
        .collect()
}

/// File names end at 255 bytes.
fn shorten(name: String) -> String {
    const KEPT: usize = 180;
    if name.len() <= KEPT {
        return name;
    }
    let hash = crate::model::hash::digest(name.as_bytes());
    format!("{hash:016x}-{}", &name[name.len() - KEPT..])
}

pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// `path` as a person would type it in `base`.
pub fn shown(path: &Path, base: &Path) -> String {
    path.strip_prefix(base).unwrap_or(path).display().to_string()
}
