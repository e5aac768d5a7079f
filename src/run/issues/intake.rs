//! Labelled issues become sections of the loop's issue file, from which the store queues them.

use std::collections::{BTreeMap, HashMap};

use super::order::{self, Candidate};
use super::wording;
use crate::model::forge::{ForgeResult, Issue, IssueLink};
use crate::model::text;
use crate::system::forge::Forge;
use crate::tasks::board::Board;
use crate::tasks::store::IssueSection;
use crate::tasks::tracker::Section;

/// A blocker's closing is no news of the issue that it blocks, so blockers are looked at every so many polls.
const POLLS_BETWEEN_LOOKS: u32 = 10;

/// What the forge last said of an issue.
struct Seen {
    news: String,
    polls_ago: u32,
    /// `None` while nobody has vouched for any text of it.
    words: Option<IssueText>,
    blockers: Vec<Issue>,
}

struct IssueText {
    title: String,
    quotation: String,
}

#[derive(Default)]
pub struct Intake {
    seen: HashMap<u64, Seen>,
}

/// One loop's source, and the board, at one poll.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub forge: &'a Forge,
    pub label: &'a str,
    /// The open issues that have the label.
    pub issues: &'a [Issue],
    pub board: &'a Board,
    pub loop_index: usize,
}

impl Round<'_> {
    /// The number of the issue that a body names, if that is in this source's repository.
    pub fn number_in(&self, body: &str) -> Option<u64> {
        IssueLink::of(body)
            .filter(|link| link.repository.eq_ignore_ascii_case(self.forge.name()))
            .map(|link| link.number)
    }

    fn sections_of(&self, loop_index: usize) -> HashMap<u64, &Section> {
        let sections = self.board.snapshot(loop_index).sections();
        sections.filter_map(|section| Some((self.number_in(&section.body)?, section))).collect()
    }

    fn is_here(&self, issue: &Issue) -> bool {
        let ending = format!("/{}/issues/{}", self.forge.name(), issue.number);
        issue.url.to_lowercase().ends_with(&ending.to_lowercase())
    }
}

impl Intake {
    /// The sections that are new or have changed. `notices` gets what a person should know.
    pub async fn sections(
        &mut self,
        round: Round<'_>,
        notices: &mut Vec<String>,
    ) -> ForgeResult<Vec<IssueSection>> {
        let known = round.sections_of(round.loop_index);
        let others = (0..round.board.loops().len()).filter(|&index| index != round.loop_index);
        let elsewhere: HashMap<u64, &Section> = others.flat_map(|index| round.sections_of(index)).collect();
        let mut issues: BTreeMap<u64, &Issue> =
            round.issues.iter().map(|issue| (issue.number, issue)).collect();
        issues.retain(|number, _| known.contains_key(number) || !elsewhere.contains_key(number));
        self.seen.retain(|number, _| issues.contains_key(number));
        for issue in issues.values() {
            let section = known.get(&issue.number).copied();
            match self.seen.get_mut(&issue.number) {
                Some(seen)
                    if seen.news == issue.news
                        && (section.is_some() || seen.polls_ago < POLLS_BETWEEN_LOOKS) =>
                {
                    seen.polls_ago += 1;
                }
                _ => drop(self.seen.insert(issue.number, look(round, issue, section, notices).await?)),
            }
        }

        let has_line = |number: u64| {
            known.get(&number).is_some_and(|section| {
                round.board.entries_of(round.loop_index).any(|entry| entry.id() == section.id)
            })
        };
        let is_work = |blocker: &Issue| {
            let is_new = !known.contains_key(&blocker.number)
                && self.seen.get(&blocker.number).is_some_and(|seen| seen.words.is_some());
            round.is_here(blocker) && (is_new || has_line(blocker.number))
        };
        let mut candidates = BTreeMap::new();
        for (&number, seen) in self.seen.iter().filter(|(_, seen)| seen.words.is_some()) {
            let (work, other): (Vec<&Issue>, Vec<&Issue>) =
                seen.blockers.iter().partition(|blocker| is_work(blocker));
            let has_item = known.contains_key(&number);
            let outside = other.iter().find(|blocker| blocker.is_open);
            if let Some(blocker) = outside {
                let outcome = if has_item {
                    "its item does not wait for that"
                } else {
                    "it is taken once that is closed"
                };
                notices.push(format!(
                    "issue #{number} is blocked by {}; {outcome}",
                    text::line(&blocker.url, 200)
                ));
            }
            let after = work.iter().map(|blocker| blocker.number).collect();
            candidates.insert(number, Candidate { has_item, after, waits_outside: outside.is_some() });
        }

        let id_of = |number: u64| {
            known.get(&number).map_or_else(|| free_id(round, number), |section| section.id.clone())
        };
        let mut changed = Vec::new();
        for (number, after) in order::admitted(&candidates) {
            candidates.remove(&number);
            let Some(words) = &self.seen[&number].words else { continue };
            let link = IssueLink { repository: round.forge.name().into(), number };
            let depends_on: Vec<String> = after.into_iter().map(id_of).collect();
            let body = wording::body(&link, &issues[&number].url, &depends_on, &words.quotation);
            if known.get(&number).is_none_or(|section| section.body != body) {
                changed.push(IssueSection { id: id_of(number), title: words.title.clone(), body });
            }
        }
        for (number, _) in candidates.iter().filter(|(_, left_out)| !left_out.waits_outside) {
            notices.push(format!("issue #{number} is not taken yet, since an issue that blocks it is not"));
        }
        Ok(changed)
    }
}

async fn look(
    round: Round<'_>,
    issue: &Issue,
    section: Option<&Section>,
    notices: &mut Vec<String>,
) -> ForgeResult<Seen> {
    let taken = section.and_then(|section| {
        Some(IssueText {
            title: section.title.clone(),
            quotation: wording::quotation_in(&section.body)?.into(),
        })
    });
    let now = IssueText { title: wording::title(issue), quotation: wording::quotation(issue) };
    let is_same = taken.as_ref().is_some_and(|taken| taken.quotation == now.quotation);
    let words = if is_same || round.forge.is_vouched_for(issue, round.label).await? {
        Some(now)
    } else {
        notices.push(format!(
            "issue #{} is by {}, who may not write to the repository, and its present text is not taken until \
             someone who may puts the label `{}` on it afresh",
            issue.number,
            text::line(&issue.author, 60),
            round.label
        ));
        taken
    };
    let mut blockers = Vec::new();
    if let Some(words) = &words {
        blockers = round.forge.blockers(issue.number).await?;
        for number in wording::named_blockers(&words.quotation) {
            if !blockers.iter().any(|blocker| blocker.number == number && round.is_here(blocker)) {
                blockers.extend(round.forge.issue(number).await?);
            }
        }
    }
    blockers.sort_by_key(|blocker| blocker.number);
    Ok(Seen { news: issue.news.clone(), polls_ago: 0, words, blockers })
}

/// `ISSUE-12`, unless another item has that id.
fn free_id(round: Round<'_>, number: u64) -> String {
    let is_taken = |id: &str| {
        round.board.snapshot(round.loop_index).section(id).is_some()
            || round.board.entries_of(round.loop_index).any(|entry| entry.id() == id)
    };
    let mut id = format!("ISSUE-{number}");
    while is_taken(&id) {
        id.insert(0, 'X');
    }
    id
}
