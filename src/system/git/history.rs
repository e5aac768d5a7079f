//! Finding what items landed.

use std::collections::HashSet;

use super::{Repo, Target, records};
use crate::model::diagnostic::Result;
use crate::model::item::Key;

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
            Self::Item(key) => format!("Ralph-Item: {key}"),
            Self::Job(job) => format!("Ralph-Job: {job}"),
            Self::Undo(key) => format!("Ralph-Undo: {key}"),
        })
    }

    /// Only the last paragraph counts, so that no title or body can pass for a trailer.
    fn ends(self, message: &str) -> bool {
        let wanted = self.line();
        message.trim_end().lines().rev().take_while(|line| !line.is_empty()).any(|line| line == wanted)
    }
}

/// Text that cannot start a new line of a commit message.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// The commits that an item landed and that nobody has reverted, oldest first. Ids are used again
/// in a new checklist or after an archive, so those before a commit of another title are left out.
pub fn commits_of(repo: &Repo, target: &Target, flow: &str, key: &Key) -> Result<Vec<String>> {
    let signs = [Trailer::Item(key).line(), Trailer::Undo(key).line(), REVERTS.into()];
    let log = repo
        .git()
        .args(["rev-list", "--topo-order", "--no-commit-header", "--format=%H %B%x00", "--fixed-strings"])
        .args(signs.map(|sign| format!("--grep={sign}")))
        .args([&target.reference(), "--"])
        .bytes()?;
    let mut reverted = HashSet::new();
    let (mut commits, mut latest_subject) = (Vec::new(), None);
    for record in records(&log).map(String::from_utf8_lossy) {
        let Some((commit, message)) = record.trim_start().split_once(' ') else { continue };
        if reverted.contains(commit) {
            continue;
        }
        let is_ours = |trailer: Trailer| Trailer::Flow(flow).ends(message) && trailer.ends(message);
        if is_ours(Trailer::Undo(key)) {
            break;
        }
        if is_ours(Trailer::Item(key)) {
            let subject = message.lines().next().unwrap_or_default();
            if latest_subject.get_or_insert_with(|| subject.to_owned()).as_str() != subject {
                break;
            }
            commits.push(commit.to_owned());
        }
        let named = message.lines().filter_map(|line| line.strip_prefix(REVERTS)?.get(..commit.len()));
        reverted.extend(named.map(String::from));
    }
    commits.reverse();
    Ok(commits)
}
