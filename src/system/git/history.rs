//! Finding what items landed.

use std::collections::{HashMap, HashSet};

use super::{Repo, Target, records, safe_name};
use crate::model::commit::unfolded_trailers;
use crate::model::diagnostic::Result;
use crate::model::item::Key;
use crate::model::life::Life;
use crate::model::text::one_line;

const FLOW: &str = "Ralph-Flow: ";
const TITLE: &str = "Ralph-Title: ";
const ITEM: &str = "Ralph-Item: ";
const JOB: &str = "Ralph-Job: ";
const REVERTS: &str = "This reverts commit ";

/// The last lines of a commit that ralph lands.
#[derive(Clone, Copy)]
pub enum Trailer<'a> {
    Flow(&'a str),
    Item(&'a Key),
    Job(&'a str),
    /// The item's id and title, where the subject may be in other words.
    Title(&'a str),
    /// Everything that the item landed before this commit is reverted.
    Undo(&'a Key),
}

impl Trailer<'_> {
    pub fn line(self) -> String {
        one_line(&match self {
            Self::Flow(flow) => format!("{FLOW}{flow}"),
            Self::Title(title) => format!("{TITLE}{title}"),
            Self::Item(key) => format!("{ITEM}{key}"),
            Self::Job(job) => format!("{JOB}{job}"),
            Self::Undo(key) => format!("Ralph-Undo: {key}"),
        })
    }

    /// The option with which git finds it. A long one may be folded, so this has only its start.
    pub(super) fn grep(self) -> String {
        let line = self.line();
        let start: String = line.split(' ').take(2).collect::<Vec<_>>().join(" ").chars().take(40).collect();
        format!("--grep={start}")
    }
}

fn value_of<'a>(name: &str, trailers: &'a [String]) -> Option<&'a str> {
    trailers.iter().find_map(|line| line.strip_prefix(name))
}

/// A line for each of the latest commits that ralph did not make, newest first.
pub fn subjects_by_people(repo: &Repo, target: &Target, most: usize) -> Result<String> {
    let ask = ["rev-list", "--no-merges", "--no-commit-header", "--format=%s", "--invert-grep"];
    let options = [format!("--grep=^{FLOW}"), format!("--max-count={most}"), target.reference()];
    repo.git().args(ask).args(options).arg("--").text()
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
        let item = value_of(ITEM, &unfolded_trailers(message)).map(String::from);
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
    /// The item's id and title, as a plain subject has them.
    pub title: String,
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
    commits_up_to(repo, &target.reference(), flow, life, keys)
}

/// The same, among the ancestors of `tip`.
pub fn commits_up_to(
    repo: &Repo,
    tip: &str,
    flow: &str,
    life: &Life,
    keys: &[Key],
) -> Result<Vec<ItemCommit>> {
    let of_flow = Trailer::Flow(flow).line();
    let log = repo
        .git()
        .args(["rev-list", "--topo-order", "--no-commit-header", "--format=%H %B%x00", "--fixed-strings"])
        .args([Trailer::Flow(flow).grep(), format!("--grep={REVERTS}")])
        .args([tip, "--"])
        .bytes()?;
    let lands: HashMap<String, &Key> = keys.iter().map(|key| (Trailer::Item(key).line(), key)).collect();
    let undoes: HashMap<String, &Key> = keys.iter().map(|key| (Trailer::Undo(key).line(), key)).collect();
    let mut reverted = HashSet::new();
    let mut ended = HashSet::new();
    let mut latest_titles = HashMap::new();
    let mut commits = Vec::new();
    for record in records(&log).map(String::from_utf8_lossy) {
        let Some((commit, message)) = record.trim_start().split_once(' ') else { continue };
        if reverted.contains(commit) {
            continue;
        }
        let named = message.lines().filter_map(|line| line.strip_prefix(REVERTS)?.get(..commit.len()));
        reverted.extend(named.map(String::from));
        let trailers = unfolded_trailers(message);
        if !trailers.contains(&of_flow) {
            continue;
        }
        ended.extend(trailers.iter().find_map(|line| undoes.get(line).copied()));
        let Some(&key) = trailers.iter().find_map(|line| lands.get(line)) else { continue };
        let subject = message.lines().next().unwrap_or_default();
        let title = value_of(TITLE, &trailers).unwrap_or(subject);
        let latest_title = latest_titles.entry(key).or_insert_with(|| title.to_owned());
        // A job's name starts with the id of its run.
        let job = value_of(JOB, &trailers);
        if latest_title != title || job.is_some_and(|job| !life.includes(job)) {
            ended.insert(key);
        }
        if !ended.contains(key) {
            commits.push(ItemCommit {
                key: key.clone(),
                id: commit.into(),
                subject: subject.into(),
                title: title.into(),
            });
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
