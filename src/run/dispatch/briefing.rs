//! Completes a job with what only git knows: where it starts from, and what has happened before it.

use std::path::PathBuf;
use std::sync::Arc;

use super::branch::Branch;
use super::jobs;
use crate::agent::prompt::Background;
use crate::agent::prompt::review::{self, Change};
use crate::model::diagnostic::Result;
use crate::model::flow::Role;
use crate::model::item::Key;
use crate::model::job::{Job, Outcome};
use crate::model::text;
use crate::run::schedule::Launch;
use crate::system::{fs, git};
use crate::tasks::board::{Board, Entry};
use crate::tasks::project::{Project, life};
use crate::tasks::store::record;
use crate::verify::records::GateRecords;

const MOST_WINNERS: usize = 8;
const MOST_COMMITS: usize = 100;

pub struct Briefing {
    pub project: Arc<Project>,
    pub board: Arc<Board>,
    pub run: String,
    pub launch: Launch,
    pub records: Arc<GateRecords>,
    /// `None` for work in the checkout.
    pub branch: Option<Arc<Branch>>,
}

impl Briefing {
    /// This blocks.
    pub fn complete(mut self, mut job: Job) -> Result<Job> {
        if let Some(branch) = &self.branch {
            branch.place(&mut job, self.launch.resumed)?;
        }
        if job.role() == Role::Reviewer {
            let change = match self.work(&job)? {
                Some((base, patch)) => Change::Commit { base, patch },
                None if self.branch.is_some() => Change::Nothing,
                None => Change::InCheckout,
            };
            review::add_change(&mut job.prompt, &change);
            return Ok(job);
        }
        let background = self.background(&job)?;
        if background != Background::default() {
            self.launch.progress = job.progress.clone();
            let Self { project, board, run, launch, records, .. } = &self;
            job.prompt = jobs::build(project, board, run, launch, Some(records), &background)?.prompt;
        }
        Ok(job)
    }

    fn work(&self, job: &Job) -> Result<Option<(String, String)>> {
        match (&self.branch, &job.progress.base, &job.progress.head) {
            (Some(branch), Some(base), Some(head)) => {
                Ok(Some((base.clone(), branch.repo.patch(base, head)?)))
            }
            _ => Ok(None),
        }
    }

    fn background(&self, job: &Job) -> Result<Background> {
        let mut background = Background::default();
        // An agent that keeps the tracker has a prompt that is all its author's.
        let Some(entry) = self.board.entry(&job.key).filter(|entry| !entry.spec().shares_tracker()) else {
            return Ok(background);
        };
        let progress = &job.progress;
        // A resumed conversation remembers its own words.
        if progress.session.as_ref().is_none_or(|session| session.cli != job.agent.program.name()) {
            background.reply.clone_from(&progress.reply);
        }
        background.work = self.work(job)?;
        background.answers = self.answers(entry);
        let Some(branch) = &self.branch else { return Ok(background) };
        if branch.committer.style(&entry.spec().commit).asks_the_agent() {
            background.convention = Some(branch.committer.convention.clone());
        }
        if let (Some(race), Some(tip)) = (&progress.lost_race, &progress.base) {
            let winners =
                git::commits_between(&branch.repo, &race.base, tip, &progress.conflicts, MOST_WINNERS);
            let with_text = |commit: git::Summary| {
                let item = commit.item.and_then(|name| self.board.resolve(&name).ok());
                let text = item.and_then(|key| Some(self.board.entry(&key)?.body()));
                (commit.subject, text.unwrap_or_default())
            };
            // After a rebase, git may have dropped the commit that the race began at.
            background.landed_first = winners.unwrap_or_default().into_iter().map(with_text).collect();
            background.conflicts.clone_from(&progress.conflicts);
        }
        let judged: Vec<Key> = entry.related().iter().map(Entry::key).collect();
        if !judged.is_empty() {
            let commits = branch.commits_of(&life::current(&self.project)?, &judged)?;
            let line =
                |commit: &git::ItemCommit| format!("{} {}", text::short_commit(&commit.id), commit.subject);
            background.commits = commits.iter().take(MOST_COMMITS).map(line).collect();
        }
        Ok(background)
    }

    fn answers(&self, entry: Entry<'_>) -> Vec<(String, String)> {
        let with_reply = |finding: Entry<'_>| {
            let reply = std::fs::read_to_string(reply_file(&self.project, &finding.key())).ok()?;
            Some((format!("{}: {}", finding.id(), finding.title()), reply))
        };
        let is_own = |need: &Entry<'_>| need.source().is_some_and(|source| source.key() == entry.key());
        entry.needs().filter(is_own).filter_map(with_reply).collect()
    }
}

/// Keeps the reply to an item that a failed verdict asked for, which the next round is to see.
pub fn keep_reply(project: &Project, board: &Board, key: &Key, outcome: &Outcome) -> Result<()> {
    let reply = if outcome.progress.phase.role() == Role::Author { outcome.summary.as_str() } else { "" };
    let is_finding =
        board.entry(key).and_then(|entry| entry.source()).is_some_and(|source| source.item().round > 0);
    if is_finding && !reply.is_empty() {
        fs::write_atomic(&reply_file(project, key), reply.as_bytes())
    } else {
        Ok(())
    }
}

fn reply_file(project: &Project, key: &Key) -> PathBuf {
    project.state.join("replies").join(record::file_name(&key.to_string()) + ".txt")
}
