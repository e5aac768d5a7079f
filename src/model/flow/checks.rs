//! Rules that span keys, which a schema cannot state.

use std::collections::HashMap;
use std::path::{Component, Path};

use super::keys;
use super::lookup::suggest;
use super::model::{Loop, Mode, Overrides};
use super::reader::{At, Reader};
use crate::model::diagnostic::{Diagnostic, Result};

const MAX_STAGES: usize = 100;

pub fn flags(flags: &Overrides) -> Result<()> {
    let not_positive = [
        ("--attempts", flags.attempts == Some(0)),
        ("--max-iterations", flags.launches == Some(0)),
        ("--calls", flags.calls_per_hour == Some(0)),
        ("--max-tokens", flags.tokens == Some(0)),
        ("--max-cost", flags.cost_usd.is_some_and(|cost| !cost.is_finite() || cost <= 0.0)),
    ];
    if let Some((flag, _)) = not_positive.iter().find(|(_, wrong)| *wrong) {
        return Err(
            Diagnostic::error(format!("{flag} must be more than 0")).help("leave it out to get the default")
        );
    }
    // `--gate "$UNSET"` would pass everything.
    if flags.gate.as_ref().is_some_and(|line| line.trim().is_empty()) {
        return Err(
            Diagnostic::error("--gate is empty").help("give it a shell line, such as --gate 'npm test'")
        );
    }
    Ok(())
}

pub fn stays_inside(reader: &Reader, at: &At, key: &str, path: &Path) -> Result<()> {
    if path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Ok(());
    }
    let message = format!("`{key}` names {}, which is outside the project", path.display());
    Err(reader.error(at, message).help("write a path relative to the project's root, without `..`"))
}

pub fn globs(reader: &Reader, at: &At, globs: &[String]) -> Result<()> {
    match globs.iter().find_map(|glob| globset::Glob::new(glob).err()) {
        Some(error) => Err(reader.error(at, error.to_string()).help("write a glob such as `src/**`")),
        None => Ok(()),
    }
}

pub fn one_loop(reader: &Reader, built: &Loop, written: &keys::Loop) -> Result<()> {
    let at = At::of_loop(&built.key);
    let refuse = |key: &str, message: &str, help: &str| Err(reader.error(&at.key(key), message).help(help));
    let is_unsafe = |c: char| c == '/' || c == '\\' || c.is_control();
    if built.key.trim().is_empty() || built.key.starts_with('.') || built.key.contains(is_unsafe) {
        return refuse(
            "",
            "a loop's key cannot be empty, start with a dot or hold a slash",
            "use one like `build-loop`",
        );
    }
    let is_empty = |path: &Path| path.as_os_str().is_empty();
    let paths = [
        ("prompt", built.prompt.as_slice()),
        ("tracker", built.tracker.as_slice()),
        ("data_files", &built.data_files),
        ("directories", &built.directories),
    ];
    if let Some((key, _)) = paths.iter().find(|(_, paths)| paths.iter().any(|path| is_empty(path))) {
        return refuse(key, &format!("`{key}` has an empty path"), "name it relative to the flow's folder");
    }
    if written.prompt.trim().contains('\n') {
        return refuse(
            "prompt",
            "`prompt` names a file, and this is text",
            "save the text in prompt.md, and name that",
        );
    }
    let is_id = |prefix: &String| {
        prefix.starts_with(|c: char| c.is_ascii_alphabetic())
            && prefix.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
    };
    if !built.prefix.iter().all(is_id) {
        return refuse(
            "prefix",
            "a prefix is a letter, then letters, digits, `-` or `_`",
            "use one like `TASK`",
        );
    }
    let has_items = built.mode != Mode::SelfTracked && built.tracker.is_some();
    if built.for_each.is_some() && !has_items {
        return refuse("for_each", "`for_each` needs a tracker that the engine keeps", NEEDS_ENGINE);
    }
    let strategy = written.shared.worktree.as_ref().and_then(|worktree| worktree.strategy.as_deref());
    if strategy == Some("isolated") && !has_items {
        let problem = reader.warning(&at.key("worktree").key("strategy"), "this loop works in your checkout");
        reader.note(problem.help(format!("for worktrees, {NEEDS_ENGINE}")));
    }
    if built.protect && built.mode == Mode::SelfTracked {
        let problem = reader.warning(
            &at.key("protect"),
            format!("`protect` has no effect on {}, whose agent keeps the tracker", built.key),
        );
        reader.note(
            problem.help("its test changes need a reason, but no yes; to be asked, set `tracked_by: engine`"),
        );
    }
    if written.stages.iter().flatten().next().is_some() {
        stages(reader, &at.key("stages"), built)
    } else {
        Ok(())
    }
}

const NEEDS_ENGINE: &str = "give the loop a `tracker` and `tracked_by: engine`";

fn stages(reader: &Reader, at: &At, built: &Loop) -> Result<()> {
    if built.stages.len() > MAX_STAGES {
        return Err(reader
            .error(at, format!("a loop may have up to {MAX_STAGES} stages"))
            .help("split the loop"));
    }
    let by_engine = built.mode != Mode::SelfTracked;
    for (index, stage) in built.stages.iter().enumerate() {
        let (at, name) = (at.key(index), &stage.name);
        let earlier = || built.stages[..index].iter().map(|stage| &*stage.name);
        if by_engine && (name.is_empty() || earlier().any(|other| other == name)) {
            return Err(reader
                .error(&at, format!("the stage name `{name}` is empty or taken"))
                .help("give each its own"));
        }
        if !by_engine && (stage.expect_fail || stage.freeze.is_some()) {
            return Err(reader
                .error(&at, "`expect` and `freeze` need stages that the engine runs")
                .help(NEEDS_ENGINE));
        }
        if let Some(frozen) = stage.freeze.as_ref().filter(|frozen| !earlier().any(|other| other == *frozen))
        {
            let message = format!("`freeze` names `{frozen}`, which is not a stage before `{name}`");
            return Err(reader.error(&at.key("freeze"), message).help(suggest(frozen, earlier())));
        }
        if stage.expect_fail && index + 1 == built.stages.len() {
            return Err(reader
                .error(&at.key("expect"), "the last stage cannot expect a failing gate, since its work lands")
                .help("add a stage after it that makes the gate pass"));
        }
        if stage.expect_fail && built.gate.is_none() {
            let problem = reader.error(&at.key("expect"), "`expect: fail` needs a gate");
            reader.note(problem.help("add `gate:` with the test command, or pass --gate"));
        }
    }
    Ok(())
}

/// Follows what loops say of each other. A name in `feeds` or `fed_by` that is no loop is dropped
/// with a warning where agents keep the books, as ralphflow never looks at those keys.
pub fn references(reader: &Reader, loops: &mut [Loop]) -> Result<()> {
    let keys: Vec<String> = loops.iter().map(|each| each.key.clone()).collect();
    for each in loops.iter_mut() {
        let at = At::of_loop(&each.key);
        let named =
            [("feeds", &*each.feeds), ("fed_by", &each.fed_by), ("for_each", each.for_each.as_slice())];
        for (key, names) in named {
            let Some(index) = names.iter().position(|name| !keys.contains(name)) else { continue };
            let (at, name) = (at.key(key).key(index), &names[index]);
            let message = format!("`{key}` names `{name}`, which is not a loop of this flow");
            let help = suggest(name, keys.iter().map(String::as_str));
            if each.mode != Mode::SelfTracked {
                return Err(reader.error(&at, message).help(help));
            }
            reader.note(reader.warning(&at, message).help(help));
        }
        each.feeds.retain(|name| keys.contains(name));
        each.fed_by.retain(|name| keys.contains(name));
    }
    own_trackers(reader, loops)?;
    loops.iter().try_for_each(|each| for_each(reader, each, loops))
}

fn own_trackers(reader: &Reader, loops: &[Loop]) -> Result<()> {
    let mut owners = HashMap::new();
    for each in loops {
        let Some(tracker) = &each.tracker else { continue };
        if let Some(first) = owners.insert(tracker, &each.key) {
            let message = format!("{first} and {} share the tracker {}", each.key, tracker.display());
            return Err(reader
                .error(&At::of_loop(&each.key).key("tracker"), message)
                .help("give each loop its own, or make them stages of one loop"));
        }
    }
    Ok(())
}

fn for_each(reader: &Reader, start: &Loop, loops: &[Loop]) -> Result<()> {
    let source = |each: &&Loop| loops.iter().find(|other| Some(&other.key) == each.for_each.as_ref());
    let at = At::of_loop(&start.key).key("for_each");
    if let Some(source) = source(&start).filter(|source| source.tracker.is_none()) {
        let message = format!("`for_each` names {}, which has no items", source.key);
        return Err(reader.error(&at, message).help("give that loop a `tracker`"));
    }
    let mut chain = vec![&*start.key];
    for each in std::iter::successors(source(&start), source).take(loops.len()) {
        chain.push(&each.key);
        if each.key == start.key {
            let message = format!("`for_each` goes round in a circle: {}", chain.join(" -> "));
            return Err(reader
                .error(&at, message)
                .help("remove `for_each` from the loop that starts the work"));
        }
    }
    Ok(())
}
