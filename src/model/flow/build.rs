//! From a file's keys and a run's flags to a [`Flow`].

use std::num::{NonZeroU32, NonZeroU64};
use std::path::Path;

use super::keys::{self, File};
use super::model::{BreakerRules, Flow, Limits, Notify, Overrides, Setting, Source};
use super::reader::{At, Reader};
use super::scope::Scope;
use super::yaml::{Document, Entry, Node};
use super::{checks, shape, shipping};
use crate::model::diagnostic::{Diagnostic, Result};

const NEWEST_VERSION: u32 = 2;
const MAX_LOOPS: usize = 200;

const RALPHFLOW_KEYS: &str = "name description version dir entities loops";
const RALPHFLOW_LOOP_KEYS: &str = "order name prompt tracker data_files directories entities stages completion \
    feeds fed_by model claude_args skip_permissions cadence multi_agent lock worktree";

/// Which flow is being read.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'a> {
    pub name: &'a str,
    /// The YAML file or the checklist; absolute.
    pub path: &'a Path,
}

/// Reads a flow file. An error among the diagnostics that come with the flow means that it can
/// be looked at but not run, such as a gate whose command is not filled in yet.
pub fn parse(origin: Origin, text: &str, flags: &Overrides) -> Result<(Flow, Vec<Diagnostic>)> {
    let document = Document::parse(origin.path, text)?;
    let mut reader = Reader::new(origin.path, Some(&document));
    if document.root.is_null() {
        return Err(Diagnostic::error("this flow file is empty")
            .at_line(origin.path, 1)
            .help("it needs `loops:` with at least one loop; `ralph init` writes a whole flow"));
    }
    refuse_newer(&reader, &document)?;
    let file: File = serde_json::from_value(shape::conform(&reader, &document)?)
        .map_err(|error| Diagnostic::error(error.to_string()).at_line(origin.path, 1))?;
    reader.vars = file.vars.iter().flatten().map(|(name, text)| (name.clone(), text.0.clone())).collect();
    let written = document.root.entry("loops").map_or(&[][..], |loops| loops.value.entries());
    let version = file.version.unwrap_or_else(|| implied_version(&reader, &document.root, written));
    let order: Vec<&str> = written.iter().map(|entry| &*entry.key).collect();
    let flow = build(origin, &Scope { reader: &reader, file: &file, version, flags }, &order)?;
    Ok((flow, reader.into_notes()))
}

/// The flow of a bare checklist: one loop, with the built-in prompt and every default.
pub fn checklist(origin: Origin, flags: &Overrides) -> Result<Flow> {
    let stem = origin.path.file_stem().unwrap_or_default().to_string_lossy();
    let key = stem.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    let key = Some(key.trim_matches('-')).filter(|key| !key.is_empty()).unwrap_or("tasks");
    let mut only = keys::Loop::default();
    only.prompt = "built-in".into();
    only.tracker = Some("checklist".into());
    let mut file = File::default();
    file.loops.insert(key.into(), only);
    let reader = Reader::new(origin.path, None);
    let mut flow =
        build(origin, &Scope { reader: &reader, file: &file, version: NEWEST_VERSION, flags }, &[key])?;
    let only = &mut flow.loops[0];
    only.prompt = None;
    only.prefix = None;
    only.tracker = origin.path.file_name().map(Into::into);
    Ok(flow)
}

/// Comes before any other check, since a newer file may differ in every key.
fn refuse_newer(reader: &Reader, document: &Document) -> Result<()> {
    let Some(entry) = document.root.entry("version") else { return Ok(()) };
    let typed = document.typed(&entry.value);
    if typed.parse::<f64>().is_ok_and(|version| version > NEWEST_VERSION.into()) {
        let message =
            format!("this flow is version {typed}, and this ralph reads up to version {NEWEST_VERSION}");
        return Err(reader.error(&At::default().key("version"), message).help("install a newer ralph"));
    }
    Ok(())
}

/// Version 1 gives agents every permission, so only a file that ralphflow could have written
/// gets it unasked.
fn implied_version(reader: &Reader, root: &Node, loops: &[Entry]) -> u32 {
    let is_whole = |each: &Entry| ["tracker", "completion"].iter().all(|key| each.value.entry(key).is_some());
    if root.entry("name").is_none() || !loops.iter().all(is_whole) {
        return NEWEST_VERSION;
    }
    let new_key = |node: &Node, old: &str, known: &serde_json::Value| {
        let is_new =
            |key: &str| known["properties"].get(key).is_some() && !old.split(' ').any(|was| was == key);
        node.entries().iter().find(|entry| is_new(&entry.key)).cloned()
    };
    let (top, one_loop) = (keys::schema(), &keys::schema()["definitions"]["Loop"]);
    let found = new_key(root, RALPHFLOW_KEYS, top)
        .or_else(|| loops.iter().find_map(|each| new_key(&each.value, RALPHFLOW_LOOP_KEYS, one_loop)));
    let Some(entry) = found else { return 1 };
    let problem =
        Diagnostic::warning(format!("with no `version`, `{}` makes this a version 2 flow", entry.key)).help(
            "add `version: 2`, or `version: 1` if the prompts tick the tracker themselves, as ralphflow's do",
        );
    reader.note(reader.point(problem, Some(entry.key_span)));
    NEWEST_VERSION
}

fn build(origin: Origin, scope: &Scope, written_order: &[&str]) -> Result<Flow> {
    let Scope { reader, file, version, flags } = *scope;
    if !(1..=MAX_LOOPS).contains(&file.loops.len()) {
        let message = format!("a flow needs from 1 to {MAX_LOOPS} loops, and this has {}", file.loops.len());
        return Err(reader
            .error(&At::default().key("loops"), message)
            .help("a loop is a key with `prompt:` under it"));
    }
    checks::flags(flags)?;
    let mut loops = Vec::new();
    let mut next = 0;
    for (key, written) in written_order.iter().filter_map(|key| file.loops.get_key_value(*key)) {
        let order = written.order.map_or(next, i64::from);
        next = order + 1;
        loops.push(scope.build_loop(key, written, order, origin.path)?);
    }
    loops.sort_by_key(|each| each.order);
    checks::references(reader, &mut loops)?;
    shipping::attach_source(scope, &mut loops)?;
    Ok(Flow {
        name: origin.name.into(),
        template: file.name.clone().unwrap_or_default(),
        description: file.description.clone().unwrap_or_default(),
        version,
        vars: reader.vars.clone(),
        limits: limits(file.limits.as_ref().unwrap_or(&keys::Limits::default()), flags),
        breaker: breaker(file.breaker.as_ref().unwrap_or(&keys::Breaker::default())),
        notify: notify(scope)?,
        forge: shipping::forge(scope)?,
        loops,
    })
}

fn limits(written: &keys::Limits, flags: &Overrides) -> Limits {
    fn pick<T>(flag: Option<T>, written: Option<T>) -> Option<Setting<T>> {
        let from = |source| move |value| Setting { value, source };
        flag.map(from(Source::Flag)).or(written.map(from(Source::Flow)))
    }
    Limits {
        launches: pick(flags.launches, written.launches.map(NonZeroU64::get)),
        launches_per_loop: pick(flags.launches_per_loop, None),
        cost_usd: pick(flags.cost_usd, written.cost_usd),
        tokens: pick(flags.tokens, written.tokens.map(NonZeroU64::get)),
        time: pick(flags.time, written.time.map(|span| span.0)),
        calls_per_hour: pick(flags.calls_per_hour, written.calls_per_hour.map(NonZeroU64::get)),
        tokens_per_hour: pick(None, written.tokens_per_hour.map(NonZeroU64::get)),
    }
}

fn breaker(written: &keys::Breaker) -> BreakerRules {
    let usual = BreakerRules::default();
    BreakerRules {
        no_progress: written.no_progress.map_or(usual.no_progress, NonZeroU32::get),
        same_error: written.same_error.map_or(usual.same_error, NonZeroU32::get),
        test_only: written.test_only.map_or(usual.test_only, NonZeroU32::get),
        cooldown: written.cooldown.map_or(usual.cooldown, |span| span.0),
        ..usual
    }
}

fn notify(scope: &Scope) -> Result<Notify> {
    Ok(match &scope.file.notify {
        Some(keys::Notify::Command { command }) => {
            Notify::Command(scope.reader.command(command, &At::default().key("notify").key("command"))?)
        }
        Some(keys::Notify::Switch(true) | keys::Notify::Desktop(_)) => Notify::Desktop,
        _ if scope.flags.notify => Notify::Desktop,
        _ => Notify::Off,
    })
}
