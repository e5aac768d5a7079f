//! Choosing the flow that a command is about.

use std::path::{Path, PathBuf};

use super::loaded::Project;
use super::places::{self, FLOW_FILE, FLOWS};
use super::{claude_code, do_list, load, stores};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{self, Overrides};
use crate::tasks::tracker::foreign;

/// Checklists that are worth a mention when there is no flow.
const USUAL_CHECKLISTS: [&str; 10] = [
    "tasks.md",
    "TASKS.md",
    "prd.json",
    "TODO.md",
    "todo.md",
    "PRD.md",
    "PLAN.md",
    "plan.md",
    "backlog",
    ".taskmaster",
];

#[derive(Debug)]
pub struct Found {
    pub name: String,
    pub project: Result<Project>,
}

/// Every flow of the project around `cwd`. One that is broken hides no other.
pub fn all(cwd: &Path) -> Vec<Found> {
    in_root(&places::root(cwd), &Overrides::default())
}

fn in_root(root: &Path, flags: &Overrides) -> Vec<Found> {
    let load =
        |file: PathBuf| Found { name: load::name(root, &file), project: load::yaml(root, &file, flags) };
    let mut found: Vec<Found> = places::flow_files(root).into_iter().map(load).collect();
    // A flow that has taken the plan over replaces the older layout.
    if let Some(files) =
        places::claude_code_files(root).filter(|files| tracking(&found, &files.plan).is_none())
    {
        found.push(Found { name: claude_code::NAME.into(), project: claude_code::load(root, &files, flags) });
    }
    found
}

/// Whether a word such as `backlog` names a store's folder, and no loop of the flow here.
pub fn names_a_store(cwd: &Path, word: &str) -> bool {
    let has_loop = |found: Found| found.project.is_ok_and(|project| project.flow.find_loop(word).is_ok());
    stores::tracker_in(&cwd.join(word)).is_some() && !all(cwd).into_iter().any(has_loop)
}

fn tracking<'a>(found: &'a [Found], file: &Path) -> Option<&'a Project> {
    found.iter().filter_map(|each| each.project.as_ref().ok()).find(|project| project.loop_of(file).is_some())
}

/// The flow that `choice` names, by name or path, or else the only one there is.
pub fn find(cwd: &Path, choice: Option<&str>, flags: &Overrides) -> Result<Project> {
    let cwd = &places::real(cwd);
    let root = places::root(cwd);
    let mut found = in_root(&root, flags);
    let Some(choice) = choice else {
        let stands_in = |each: &Found| cwd.starts_with(root.join(FLOWS).join(&each.name));
        let meant = if found.len() == 1 { Some(0) } else { found.iter().position(stands_in) };
        return match meant {
            Some(only) => found.swap_remove(only).project,
            None if found.is_empty() => Err(no_flow(cwd, &root)),
            None => Err(Diagnostic::error(format!(
                "this project has several flows: {}",
                names(&found).join(", ")
            ))
            .help(format!("choose one, as in `--flow {}`", found[0].name))),
        };
    };
    if let Some(named) = found.iter().position(|each| each.name == choice) {
        return found.swap_remove(named).project;
    }
    if choice == do_list::NAME && do_list::file(&root).exists() {
        return do_list::load(&root, flags);
    }
    // Commands print a checklist's name relative to the root, and it should work when pasted.
    match [cwd.join(choice), root.join(choice)].into_iter().find(|path| !choice.is_empty() && path.exists()) {
        Some(path) => at_path(&path, cwd, flags),
        None if found.is_empty() || choice.contains(['/', '.']) => {
            let help = usual_checklist(cwd, &root).map(|name| format!("did you mean {name}?"));
            Err(Diagnostic::error(format!("there is no flow or file named {choice}")).help(
                help.unwrap_or_else(|| {
                    "name a flow, a ralphflow.yaml, a markdown checklist or a task store".into()
                }),
            ))
        }
        None => Err(Diagnostic::error(format!("there is no flow named {choice}"))
            .help(flow::suggest(choice, names(&found)))),
    }
}

fn names(found: &[Found]) -> Vec<&str> {
    found.iter().map(|each| &*each.name).collect()
}

fn at_path(path: &Path, cwd: &Path, flags: &Overrides) -> Result<Project> {
    if path.is_dir() {
        let dir = places::real(path);
        if path.join(FLOW_FILE).exists() {
            return at_path(&path.join(FLOW_FILE), cwd, flags);
        }
        if let Some(tracker) = stores::tracker_in(&dir)
            && places::flow_files(&dir).is_empty()
        {
            return at_file(&dir.join(tracker), cwd, flags);
        }
        if places::root(&dir) == dir || dir.ends_with(".ralph") {
            return find(&dir, None, flags);
        }
        let help = usual_checklist(&dir, &dir)
            .map(|name| format!("did you mean {}?", places::shown(&dir.join(name), cwd)));
        return Err(Diagnostic::error(format!("there is no {FLOW_FILE} in {}", dir.display()))
            .help(help.unwrap_or_else(|| "name a flow's folder, or a checklist file".into())));
    }
    at_file(path, cwd, flags)
}

/// `path` is a flow file or a tracker, which may be a folder of tasks.
fn at_file(path: &Path, cwd: &Path, flags: &Overrides) -> Result<Project> {
    let dir = places::real(path.parent().unwrap_or(cwd));
    let file = dir.join(path.file_name().unwrap_or_default());
    if file.ends_with(FLOW_FILE) {
        let root = dir.parent().filter(|parent| parent.ends_with(FLOWS)).and_then(Path::parent);
        return load::yaml(root.unwrap_or(&dir), &file, flags);
    }
    let root = places::root_for(&dir, cwd);
    if file == do_list::file(&root) {
        return do_list::load(&root, flags);
    }
    if file
        .extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml"))
    {
        if let Some(refusal) = foreign::yaml_refusal(&file, &load::text(&file)?) {
            return Err(refusal);
        }
        return load::yaml(&root, &file, flags);
    }
    // A loop's tracker runs as that loop, so that both ways of naming it share their claims.
    for flows_root in [places::root(&dir), places::root(cwd)] {
        let found = in_root(&flows_root, flags);
        let defined =
            found.iter().filter_map(|each| each.project.as_ref().ok()).find(|flow| flow.source == file);
        if let Some(project) = defined.or_else(|| tracking(&found, &file)) {
            return Ok(project.clone());
        }
        let holds_file = |each: &Found| file.starts_with(flows_root.join(FLOWS).join(&each.name));
        if let Some(broken) = found.into_iter().filter(holds_file).find_map(|each| each.project.err()) {
            return Err(broken);
        }
    }
    load::checklist(&root, &file, flags)
}

fn usual_checklist(cwd: &Path, root: &Path) -> Option<&'static str> {
    let is_plan = |path: &Path| path.is_file() || stores::tracker_in(path).is_some();
    [cwd, root].into_iter().find_map(|dir| USUAL_CHECKLISTS.into_iter().find(|name| is_plan(&dir.join(name))))
}

fn no_flow(cwd: &Path, root: &Path) -> Diagnostic {
    let folders = [root.to_owned()].into_iter().chain(places::subfolders(&root.join(FLOWS)));
    let misnamed = folders.map(|dir| dir.join("ralphflow.yml")).find(|file| file.exists());
    Diagnostic::error("there is no flow here").help(match (misnamed, usual_checklist(cwd, root)) {
        (Some(file), _) => format!("rename {} to {FLOW_FILE}", places::shown(&file, cwd)),
        (_, Some(name)) => {
            format!("name the checklist, as in `ralph run {name}`, or write a flow with `ralph init`")
        }
        _ => "write one with `ralph init`, or name a checklist, as in `ralph run tasks.md`\n\
              for one task, use `ralph do \"What you want done\"`"
            .into(),
    })
}
