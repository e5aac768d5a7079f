//! What a plan has landed, as git has it now. So it holds after an undo, a rebase or `ralph clean`.

use serde::Serialize;

use crate::model::diagnostic::Result;
use crate::model::item::{Key, State};
use crate::model::text;
use crate::system::git::{CommitRange, ItemCommit, Repo, commits_of};
use crate::tasks::board::Board;
use crate::tasks::project::{Project, life, planned_branch};
use crate::workspace::merge;

#[derive(Debug, Serialize)]
pub struct Changes {
    pub branch: String,
    /// The items' own commits that nobody has reverted, newest first.
    #[serde(serialize_with = "ids")]
    pub commits: Vec<ItemCommit>,
    #[serde(flatten)]
    pub range: CommitRange,
}

fn ids<S: serde::Serializer>(commits: &[ItemCommit], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(commits.iter().map(|commit| &commit.id))
}

impl Changes {
    /// Of the board's items, and of `others` that have left it. `None` if nothing has landed.
    /// `ran_on` is the branch of the latest run, which counts for as long as it exists.
    pub fn load(
        project: &Project,
        board: &Board,
        others: &[Key],
        ran_on: Option<&str>,
    ) -> Result<Option<Self>> {
        let Ok(repo) = Repo::discover(&project.root) else { return Ok(None) };
        let in_flow =
            project.flow.loops.iter().find_map(|spec| planned_branch::landed_on(project, spec, &repo));
        let mut targets = [ran_on, in_flow.as_deref()].into_iter().flatten().map(Some).chain([None]);
        let existing = |name| repo.target(name).ok().filter(|target| repo.tip(target).is_ok());
        let Some(target) = targets.find_map(existing) else { return Ok(None) };

        let keys: Vec<Key> = board.entries().map(|entry| entry.key()).chain(others.iter().cloned()).collect();
        let flow = &project.flow.name;
        let mut commits = commits_of(&repo, &target, flow, &life::current(project)?, &keys)?;
        commits.retain(|commit| match board.entry(&commit.key) {
            Some(entry) => entry.state() == State::Done || merge::has_title(commit, entry.title()),
            None => true,
        });
        let ids: Vec<&str> = commits.iter().map(|commit| commit.id.as_str()).collect();
        let range = CommitRange::of(&repo, &target, flow, &ids)?;
        Ok(range.map(|range| Self { branch: target.to_string(), commits, range }))
    }

    /// Such as "3 commits on main (1a2b3c4d..5e6f7a8b): 4 files changed, +120 -8".
    pub fn summary(&self) -> String {
        let CommitRange { from, to, other_commits, files } = &self.range;
        let added: usize = files.iter().flat_map(|file| file.added).sum();
        let removed: usize = files.iter().flat_map(|file| file.removed).sum();
        let others = match other_commits {
            0 => String::new(),
            count => format!(", with {count} from elsewhere among them"),
        };
        format!(
            "{} on {} ({}..{}{others}): {} changed, +{added} -{removed}",
            text::count(self.commits.len(), "commit"),
            self.branch,
            text::short_commit(from),
            text::short_commit(to),
            text::count(files.len(), "file"),
        )
    }

    /// A line for each of the first files, with their figures in one column.
    pub fn diffstat(&self, most: usize) -> Vec<String> {
        let files = &self.range.files;
        let names: Vec<String> = files.iter().take(most).map(|file| text::line(&file.path, 200)).collect();
        let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0).min(60);
        let mut lines = Vec::new();
        for (name, file) in names.iter().zip(files) {
            lines.push(match file.added.zip(file.removed) {
                Some((added, removed)) => format!("{name:width$} | +{added} -{removed}"),
                None => format!("{name:width$} | binary"),
            });
        }
        if files.len() > most {
            lines.push(format!("and {} more", files.len() - most));
        }
        lines
    }
}
