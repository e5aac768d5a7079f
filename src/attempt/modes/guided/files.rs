//! The working folder's files: as a prompt shows them, as a launch changes them, and as a reply gives them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::GuideFiles;
use super::item::GuidedItem;
use crate::agent::outputs::fenced;
use crate::agent::reply;
use crate::attempt::test_snapshot::TestSnapshot;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{CONVERSATIONS, OUTPUTS, Program, STEP_RESULTS};
use crate::model::hash::digest;
use crate::system::{fs, process};
use crate::tasks::project::Project;
use crate::verify::test_guard::{self, FileChange, Matcher};
use crate::workspace::worktree::in_place;

const MAX_FILES: usize = 20_000;
const MAX_FILE_BYTES: u64 = 1 << 20;
const TREE_LINES: usize = 500;
const CONTENTS_BYTES: usize = 50_000;
const LOCK_FILES: [&str; 4] = [".lock", "-lock.json", "-lock.yaml", "go.sum"];
const KEY_FILES: [&str; 5] = [".pem", ".key", ".npmrc", ".pypirc", "mcp.json"];

/// The flow's files, and all that the engine keeps for it.
fn engines_own(project: &Project) -> Vec<PathBuf> {
    let mut own = project.own_files();
    own.extend([OUTPUTS, CONVERSATIONS, STEP_RESULTS].map(|folder| project.dir.join(folder)));
    own.push(project.root.join(".ralph-flow"));
    own
}

/// Sorted, and without links, caches, what git ignores, the gate's report or the engine's files.
fn list(project: &Project, guide_files: &GuideFiles) -> Vec<String> {
    let (root, mut hidden) = (guide_files.workdir(), engines_own(project));
    hidden.extend(guide_files.spec.gate.iter().filter_map(|gate| Some(root.join(gate.report.as_ref()?))));
    let is_wanted = move |entry: &ignore::DirEntry| {
        let path = entry.path();
        !in_place::is_nobodys_work(path, path.is_dir()) && !hidden.iter().any(|own| own == path)
    };
    let mut walk = ignore::WalkBuilder::new(&root);
    walk.hidden(false).require_git(false).parents(false).sort_by_file_path(Path::cmp).filter_entry(is_wanted);
    let files = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    files
        .filter_map(|entry| Some(entry.path().strip_prefix(&root).ok()?.to_str()?.to_owned()))
        .take(MAX_FILES)
        .collect()
}

fn file_digest(path: &Path) -> Option<u64> {
    let found = path.metadata().ok().filter(|found| found.is_file())?;
    if found.len() > MAX_FILE_BYTES {
        return Some(digest(format!("{} {:?}", found.len(), found.modified().ok()).as_bytes()));
    }
    Some(digest(&std::fs::read(path).ok()?))
}

pub fn digests(project: &Project, guide_files: &GuideFiles) -> BTreeMap<String, u64> {
    let of = |path: String| Some((file_digest(&guide_files.workdir().join(&path))?, path));
    list(project, guide_files).into_iter().filter_map(of).map(|(digest, path)| (path, digest)).collect()
}

pub fn changed(before: &BTreeMap<String, u64>, after: &BTreeMap<String, u64>) -> Vec<String> {
    let paths: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    paths.into_iter().filter(|path| before.get(*path) != after.get(*path)).cloned().collect()
}

/// A plain path counts even where it is ignored, so that a step can watch what it installs.
pub fn digest_of(project: &Project, guide_files: &GuideFiles, globs: &[String]) -> u64 {
    let (patterns, mut paths): (Vec<String>, Vec<String>) =
        globs.iter().cloned().partition(|glob| glob.contains(['*', '?', '[', '{']));
    let patterns: Vec<_> =
        patterns.iter().filter_map(|glob| Some(globset::Glob::new(glob).ok()?.compile_matcher())).collect();
    if !patterns.is_empty() {
        paths.extend(
            list(project, guide_files)
                .into_iter()
                .filter(|path| patterns.iter().any(|glob| glob.is_match(path))),
        );
    }
    let lines =
        paths.iter().map(|path| format!("{path} {:?}\n", file_digest(&guide_files.workdir().join(path))));
    digest(lines.collect::<String>().as_bytes())
}

/// `files` in a template. Those that `feedback` names come first, and documents last. A file is
/// shown whole or not at all, since a block that is based on a part would cut the file short.
pub fn for_templates(project: &Project, guide_files: &GuideFiles, feedback: &str) -> Value {
    let mut paths = list(project, guide_files);
    let mut tree = paths[..paths.len().min(TREE_LINES)].join("\n");
    if let more @ 1.. = paths.len().saturating_sub(TREE_LINES) {
        tree += &format!("\n(and {more} more)");
    }
    let is_private =
        |path: &str| path.split('/').any(|part| part.starts_with(".env") || part.ends_with(".env"));
    paths.retain(|path| {
        !is_private(path) && !LOCK_FILES.iter().chain(&KEY_FILES).any(|end| path.ends_with(end))
    });
    paths.sort_by_cached_key(|path| (!feedback.contains(path), path.ends_with(".md")));

    let (mut contents, mut all, mut left_out, mut read) = (String::new(), Vec::new(), Vec::new(), 0);
    for path in paths {
        let file = if read < 8 * MAX_FILE_BYTES as usize {
            Some(fs::read_text(&guide_files.workdir().join(&path), MAX_FILE_BYTES))
        } else {
            None
        };
        let Some(Ok(Some(file))) = file else { continue };
        let text = process::mask(&file.text);
        let block = fenced(&format!("file={path}"), &text);
        let is_background = path.starts_with("docs/") && !feedback.contains(&path);
        if is_background || contents.len() + block.len() > CONTENTS_BYTES {
            left_out.push(path.clone());
        } else {
            contents.extend([&block, "\n\n"]);
        }
        read += text.len();
        all.push(json!({"path": path, "content": text}));
    }
    if !left_out.is_empty() {
        contents += &format!("Not shown: {:.2000}", left_out.join(", "));
    }
    json!({"tree": tree, "contents": contents.trim_end(), "all": all})
}

/// Gives the reason for each block that was not written. Of two for one path, the last stands.
pub fn write_blocks(item: &GuidedItem<'_>, text: &str, tests: Option<&TestSnapshot>) -> Result<Vec<String>> {
    let blocks = reply::blocks(text);
    let last: BTreeMap<&str, _> = blocks.iter().filter_map(|block| Some((block.file()?, block))).collect();
    let mut refused = Vec::new();
    for (name, block) in last {
        let allowed = match would_weaken(item, tests, name, &block.text)? {
            _ if !block.is_closed => Err(format!("{name}: its fence is never closed")),
            Some(reason) => Err(reason),
            None => place(item, name).map_err(|problem| problem.message),
        };
        match allowed {
            Ok(path) => fs::write_atomic(&path, block.text.as_bytes())?,
            Err(reason) => refused.push(format!("{reason:.500}")),
        }
    }
    Ok(refused)
}

fn place(item: &GuidedItem<'_>, name: &str) -> Result<PathBuf> {
    let path = fs::confine(&item.files.workdir(), name)?;
    let real = |path: &Path| {
        let (known, real) = path.ancestors().find_map(|part| Some((part, part.canonicalize().ok()?)))?;
        Some(real.join(path.strip_prefix(known).ok()?).to_string_lossy().to_lowercase())
    };
    let is_inside = |own: &PathBuf| {
        real(&path).zip(real(own)).is_some_and(|(path, own)| Path::new(&path).starts_with(own))
    };
    let why = if engines_own(item.project).iter().any(is_inside) {
        "it belongs to the flow"
    } else if name.ends_with('/') || path.exists() && !path.is_file() {
        "it is not a file"
    } else if path.ancestors().skip(1).any(Path::is_file) {
        "a file stands where its folder would be"
    } else if name.len() > 1000 || name.split('/').any(|part| part.len() > 200) {
        "it is too long"
    } else {
        return Ok(path);
    };
    Err(Diagnostic::error(format!("the path {name:?} is refused: {why}")))
}

/// An agent without tools could not put a test back, so such a block is never written.
fn would_weaken(
    item: &GuidedItem<'_>,
    tests: Option<&TestSnapshot>,
    path: &str,
    text: &str,
) -> Result<Option<String>> {
    let before = tests.and_then(|tests| tests.files.get(path));
    let (Some(before), true) = (before, item.run.rules.protect) else { return Ok(None) };
    let change = FileChange { path: path.into(), before: before.clone(), after: text.into() };
    let reasons = test_guard::weakened(&Matcher::new(&item.run.rules.tests)?, &[change]);
    Ok(reasons.first().map(|reason| format!("{path}: tests may be added to, not changed ({reason})")))
}

/// An agent is named from the project's root, as in `./agent` or `python3 agent.py`, but runs in
/// the working folder. So its first two words become absolute where only the root has such a file.
pub fn find_from_root(program: &mut Program, root: &Path, workdir: &Path) {
    let absolute = |word: &str| {
        let path = root.join(word);
        if path.is_file() && !workdir.join(word).exists() { Some(path.display().to_string()) } else { None }
    };
    let (Program::Command(argv)
    | Program::Cli { path: Some(argv), .. }
    | Program::Acp { path: Some(argv), .. }) = program
    else {
        return;
    };
    if let [shell, flag, line, ..] = argv.as_mut_slice()
        && (shell.as_str(), flag.as_str()) == ("sh", "-c")
    {
        let quoted = |word: &str| Some(shlex::try_quote(&absolute(word)?).ok()?.into_owned());
        let words = line.splitn(3, ' ').enumerate();
        let words = words.map(|(at, word)| match quoted(word) {
            Some(path) if at < 2 => path,
            _ => word.into(),
        });
        *line = words.collect::<Vec<_>>().join(" ");
    } else {
        argv.iter_mut().take(2).for_each(|word| *word = absolute(word).unwrap_or_else(|| word.clone()));
    }
}
