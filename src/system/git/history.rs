//! Finding what items landed.

use std::collections::{HashMap, HashSet};

use super::{Repo, Target, records, safe_name};
use crate::model::diagnostic::Result;
use crate::model::item::Key;
use crate::model::life::Life;

const ITEM: &str = "Ralph-Item: ";
const JOB: &str = "Ralph-Job: ";
const REVERTS: &str = "This reverts commit ";

/// The last lines of a commit that ralph lands.
#[derive(Clone, Copy)]
pub enum Trailer<'a> {
    Flow(&'a str),
    Item(&'a Key),
    Job(&'a str),
    /// Everything that the item landed before this commit is reverted.
    Undo(&'a Key),
}

impl Trailer<'_> {
    pub fn line(self) -> String {
        one_line(&match self {
            Self::Flow(flow) => format!("Ralph-Flow: {flow}"),
            Self::Item(key) => format!("{ITEM}{key}"),
            Self::Job(job) => format!("{JOB}{job}"),
            Self::Undo(key) => format!("Ralph-Undo: {key}"),
        })
    }
}

/// Only the last paragraph counts, so that no title or body can pass for a trailer.
fn trailers(message: &str) -> impl Iterator<Item = &str> {
    message.trim_end().lines().rev().take_while(|line| !line.is_empty())
}

/// Text that cannot start a new line of a commit message.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

pub struct Summary {
    pub subject: String,
    /// The key of the item that landed it, if one did.
    pub item: Option<String>,
}

/// The latest commits after `from` and up to `to` that changed one of `files`, or with none named, anything.
pub fn commits_between(
    repo: &Repo,
    from: &str,
    to: &str,
    files: &[String],
    most: usize,
) -> Result<Vec<Summary>> {
    let log = repo
        .git()
        .args([
            "rev-list",
            "--no-merges",
            "--no-commit-header",
            "--format=%B%x00",
            &format!("--max-count={most}"),
        ])
        .args([&format!("{from}..{to}"), "--"])
        .args(files.iter().map(|file| format!(":(top,literal){}", repo.prefix().join(file).display())))
        .bytes()?;
    let summary = |message: &str| {
        let item = trailers(message).find_map(|line| line.strip_prefix(ITEM)).map(String::from);
        Some(Summary { subject: message.trim_start().lines().next()?.into(), item })
    };
    Ok(records(&log).filter_map(|message| summary(&String::from_utf8_lossy(message))).collect())
}

/// A commit that an item landed, and that nobody has reverted.
#[derive(Clone, Debug, PartialEq)]
pub struct ItemCommit {
    pub key: Key,
    pub id: String,
    pub subject: String,
}

/// What these items landed in this `life` of the flow, newest first. A checklist that is written
/// anew uses its ids again within one life, so an item's commits end at one of another title.
pub fn commits_of(
    repo: &Repo,
    target: &Target,
    flow: &str,
    life: &Life,
    keys: &[Key],
) -> Result<Vec<ItemCommit>> {
    let of_flow = Trailer::Flow(flow).line();
    let log = repo
        .git()
        .args(["rev-list", "--topo-order", "--no-commit-header", "--format=%H %B%x00", "--fixed-strings"])
        .args([&of_flow, REVERTS].map(|sign| format!("--grep={sign}")))
        .args([&target.reference(), "--"])
        .bytes()?;
    let lands: HashMap<String, &Key> = keys.iter().map(|key| (Trailer::Item(key).line(), key)).collect();
    let undoes: HashMap<String, &Key> = keys.iter().map(|key| (Trailer::Undo(key).line(), key)).collect();
    let mut reverted = HashSet::new();
    let mut ended = HashSet::new();
    let mut latest_subjects = HashMap::new();
    let mut commits = Vec::new();
    for record in records(&log).map(String::from_utf8_lossy) {
        let Some((commit, message)) = record.trim_start().split_once(' ') else { continue };
        if reverted.contains(commit) {
            continue;
        }
        let named = message.lines().filter_map(|line| line.strip_prefix(REVERTS)?.get(..commit.len()));
        reverted.extend(named.map(String::from));
        if !trailers(message).any(|line| line == of_flow) {
            continue;
        }
        ended.extend(trailers(message).find_map(|line| undoes.get(line).copied()));
        let Some(&key) = trailers(message).find_map(|line| lands.get(line)) else { continue };
        let subject = message.lines().next().unwrap_or_default();
        let latest_subject = latest_subjects.entry(key).or_insert_with(|| subject.to_owned());
        // A job's name starts with the id of its run.
        let job = trailers(message).find_map(|line| line.strip_prefix(JOB));
        if latest_subject != subject || job.is_some_and(|job| !life.includes(job)) {
            ended.insert(key);
        }
        if !ended.contains(key) {
            commits.push(ItemCommit { key: key.clone(), id: commit.into(), subject: subject.into() });
        }
    }
    Ok(commits)
}

/// Renames the branches that keep a flow's failed work, from `ralph/failed/FLOW/…` to
/// `ralph/failed/FLOW-SUFFIX/…`. A later item with the same id would move or delete them.
pub fn set_failed_work_aside(repo: &Repo, flow: &str, suffix: &str) -> Result<()> {
    let parts: Vec<String> = flow.split('/').map(safe_name).collect();
    let folder = format!("ralph/failed/{}", parts.join("/"));
    let list = ["for-each-ref", "--format=%(refname:lstrip=2)", &format!("refs/heads/{folder}/")];
    for branch in repo.git().args(list).text()?.lines() {
        let aside = branch.replacen(&folder, &format!("{folder}-{suffix}"), 1);
        // Git refuses while a person is rebasing or bisecting it, which makes it theirs.
        repo.git().args(["branch", "-m", "--", branch, &aside]).output()?;
    }
    Ok(())
}
