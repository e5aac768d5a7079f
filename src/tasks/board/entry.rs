//! One item of the board, with all that is known about it.

use std::path::Path;

use super::LoopSnapshot;
use super::nodes::{Board, Cause, Node};
use crate::model::flow::Loop;
use crate::model::hash::digest;
use crate::model::item::{Heard, Key, State};
use crate::model::question::{self, Question};
use crate::tasks::tracker::{Dependency, Fields, Item, Mark, Note, Section, box_text};

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub(super) board: &'a Board,
    pub(super) index: usize,
}

impl Board {
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        (0..self.nodes.len()).map(|index| self.at(index))
    }

    pub fn entries_of(&self, loop_index: usize) -> impl Iterator<Item = Entry<'_>> {
        self.loops[loop_index].nodes.clone().map(|index| self.at(index))
    }

    pub fn at(&self, index: usize) -> Entry<'_> {
        Entry { board: self, index }
    }

    pub fn entry(&self, key: &Key) -> Option<Entry<'_>> {
        self.find(self.flow.position(&key.loop_key)?, key.id()).map(|index| self.at(index))
    }
}

impl<'a> Entry<'a> {
    fn node(&self) -> &'a Node {
        &self.board.nodes[self.index]
    }

    fn snapshot(&self) -> &'a LoopSnapshot {
        &self.board.snapshots[self.loop_index()]
    }

    fn first_of_loop(&self) -> usize {
        self.board.loops[self.loop_index()].nodes.start
    }

    pub(super) fn section(&self) -> Option<(&'a Path, &'a Section)> {
        self.snapshot().section(self.id())
    }

    pub fn loop_index(&self) -> usize {
        self.node().loop_index
    }

    pub fn spec(&self) -> &'a Loop {
        &self.board.flow.loops[self.loop_index()]
    }

    pub fn item(&self) -> &'a Item {
        &self.snapshot().items()[self.index - self.first_of_loop()]
    }

    pub fn id(&self) -> &'a str {
        &self.item().id
    }

    pub fn key(&self) -> Key {
        Key::new(&self.spec().key, self.id())
    }

    pub fn title(&self) -> &'a str {
        &self.item().title
    }

    pub fn state(&self) -> State {
        self.node().state
    }

    /// The file that holds it.
    pub fn path(&self) -> &'a Path {
        let LoopSnapshot { path, tracker, .. } = self.snapshot();
        tracker.as_ref().map_or(path, |tracker| tracker.file_of(self.index - self.first_of_loop()))
    }

    pub fn line(&self) -> usize {
        self.item().line
    }

    pub fn parent(&self) -> Option<Self> {
        self.item().parent.map(|parent| self.board.at(self.first_of_loop() + parent))
    }

    /// The open boxes that would be ticked with it.
    pub fn open_steps(&self) -> impl Iterator<Item = Self> + use<'a> {
        let (board, own) = (self.board, self.index);
        let later = (own + 1..board.loops[self.loop_index()].nodes.end).map(move |index| board.at(index));
        let nested = later.take_while(move |entry| entry.parent().is_some_and(|parent| parent.index >= own));
        nested.filter(|entry| entry.item().is_step && entry.item().mark == Mark::Open)
    }

    /// The live agent that works on it.
    pub fn agent(&self) -> Option<&'a str> {
        self.node().agent.as_deref()
    }

    /// The agent that its line names, which may be gone.
    pub fn claimed_by(&self) -> Option<&'a str> {
        self.item().claimed_by.as_deref()
    }

    /// Open, and in need of no person.
    pub fn is_unsettled(&self) -> bool {
        matches!(self.state(), State::Pending | State::Blocked | State::InProgress)
    }

    /// An agent is launched for it, unlike a step or a parent whose children are the work.
    pub fn is_work(&self) -> bool {
        !self.item().is_step && !self.node().container
    }

    /// False if the run is about one other item.
    pub fn is_in_scope(&self) -> bool {
        self.spec().only_item.as_ref().is_none_or(|id| id == self.id())
    }

    pub fn is_ready(&self) -> bool {
        self.state() == State::Pending && self.is_work() && self.is_in_scope()
    }

    /// It is ready as soon as what it needs has closed: no phase, mark or other loop has a say.
    pub fn waits_only_for_needs(&self) -> bool {
        let is_plain = self.is_work() && self.item().phase == 0 && !self.snapshot().uses_parallel_marks();
        let is_ours_to_give = self.spec().for_each.is_none() && !self.spec().shares_tracker();
        self.node().cause == Cause::Needs && is_plain && is_ours_to_give
    }

    /// Everything that must close before it: named, inherited from a parent, or implied by `for_each`.
    pub fn needs(&self) -> impl Iterator<Item = Self> + use<'a> {
        let board = self.board;
        self.node().needs.iter().map(move |&index| board.at(index))
    }

    /// The dependencies written for it, each with the file that holds it.
    pub(super) fn named_dependencies(self) -> impl Iterator<Item = (&'a Path, &'a Dependency)> {
        let in_tracker = self.item().depends_on.iter().map(move |dependency| (self.path(), dependency));
        let in_section = self.section().into_iter();
        in_tracker.chain(
            in_section.flat_map(|(path, section)| section.depends_on.iter().map(move |each| (path, each))),
        )
    }

    /// The ids that it names, known or not, and those that `for_each` implies.
    pub fn depends_on(&self) -> Vec<&'a str> {
        let named = self.named_dependencies().map(|(_, dependency)| dependency.id.as_str());
        let mut ids: Vec<&str> = named.collect();
        if self.spec().for_each.is_some() {
            ids.extend(self.needs().map(|need| need.id()));
        }
        let mut seen = std::collections::HashSet::new();
        ids.retain(|id| seen.insert(*id));
        ids
    }

    pub fn source(&self) -> Option<Self> {
        self.node().source.map(|index| self.board.at(index))
    }

    pub(super) fn field(&self, pick: fn(&Fields) -> &Option<String>) -> Option<&'a str> {
        let own = self.item().fields.as_deref().and_then(|fields| pick(fields).as_deref());
        own.or_else(|| pick(&self.section()?.1.fields).as_deref())
    }

    pub fn group(&self) -> Option<&'a str> {
        self.field(|fields| &fields.group)
    }

    pub fn model(&self) -> Option<&'a str> {
        self.field(|fields| &fields.model)
    }

    /// Its indented text and its section in a data file.
    pub fn body(&self) -> String {
        paragraphs([self.indented_text().as_str(), self.section_text()])
    }

    fn indented_text(&self) -> String {
        let tracker = self.snapshot().tracker.as_ref();
        tracker.map(|tracker| tracker.body(self.index - self.first_of_loop())).unwrap_or_default()
    }

    fn section_text(&self) -> &'a str {
        self.section().map_or("", |(_, section)| &section.body)
    }

    /// Changes with what the item asks for, and not with its layout or its ticks. Steps are left out,
    /// since one that its agent was not shown stays open by itself; but a heading has no tick apart from theirs.
    pub fn text_digest(&self) -> u64 {
        let indented = self.indented_text();
        let prose = indented.lines().filter_map(|line| match box_text(line) {
            Some(step) => self.item().is_heading.then_some(step),
            None => Some(line),
        });
        let section = self.section_text().lines().map(|line| box_text(line).unwrap_or(line));
        let lines = [self.title()].into_iter().chain(prose).chain(section);
        digest(lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ").as_bytes())
    }

    /// What people have told it, each with its position among its notes.
    fn hints(&self) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        self.item().notes.iter().enumerate().filter_map(|(position, note)| match note {
            Note::Hint(text) => Some((position, text.as_str())),
            _ => None,
        })
    }

    /// What a launch hears that starts now.
    pub fn heard_now(&self) -> Heard {
        let mut heard = Heard::default();
        self.hints().for_each(|(_, text)| heard.add(text));
        heard
    }

    /// The notes that came after the last launch began, with their positions. None before the first launch.
    pub fn unheard(&self, heard: Option<&Heard>) -> Vec<(usize, &'a str)> {
        let Some(heard) = heard else { return Vec::new() };
        self.hints().filter(|(_, text)| !heard.has(text)).collect()
    }

    /// The body for a prompt. An agent in a worktree cannot read the trackers, so this adds
    /// its headings, the parent's text, and for a `for_each` item all that it rests on.
    pub fn brief(&self) -> String {
        let parent = self.parent().filter(|parent| !parent.state().is_closed());
        let tracker = self.snapshot().tracker.as_ref();
        let headings =
            tracker.map(|tracker| tracker.headings(self.index - self.first_of_loop())).unwrap_or_default();
        let mut parts = vec![self.body()];
        if !headings.is_empty() {
            parts.push(format!("Listed under: {}", headings.join(" > ")));
        }
        parts.extend(parent.map(|parent| parent.quoted("Part of ")));
        parts.extend(self.related().into_iter().map(|need| need.quoted("")));
        paragraphs(parts.iter().map(String::as_str))
    }

    /// What its plan says to all items, such as an overview or house rules. `None` in a flow's own queue.
    pub fn plan_text(&self) -> Option<String> {
        let tracker = self.snapshot().tracker.as_ref().filter(|tracker| !tracker.is_queue())?;
        Some(tracker.context(self.index - self.first_of_loop()))
    }

    /// What a `for_each` item rests on, in the flow's order. Its source may be a `for_each` item
    /// too, which has no text of its own, so what that rests on counts as well.
    pub fn related(&self) -> Vec<Self> {
        let (mut found, mut frontier) = (std::collections::BTreeSet::new(), vec![*self]);
        while let Some(entry) = frontier.pop() {
            if entry.spec().for_each.is_some() {
                frontier.extend(entry.needs().filter(|need| found.insert(need.index)));
            }
        }
        found.into_iter().map(|index| self.board.at(index)).collect()
    }

    fn quoted(&self, relation: &str) -> String {
        let skipped = match &self.item().mark {
            Mark::Skipped(why) if !why.is_empty() => format!(" (skipped)\n\nThe reason for the skip: {why}"),
            _ if self.state() == State::Skipped => " (skipped)".into(),
            _ => String::new(),
        };
        format!("### {relation}{}: {}{skipped}\n\n{}", self.id(), self.title(), self.body())
    }

    /// The question that it waits on.
    pub fn question(&self) -> Option<&'a str> {
        self.unanswered().filter(|stored| question::pull_request_in(stored).is_none())
    }

    /// The address of the pull request that it waits in.
    pub fn pull_request(&self) -> Option<&'a str> {
        question::pull_request_in(self.unanswered()?)
    }

    pub(super) fn unanswered(&self) -> Option<&'a str> {
        let unanswered = |note: &'a Note| match note {
            Note::Question { text, answer: None } => Some(text.as_str()),
            _ => None,
        };
        if self.state() == State::Waiting {
            self.item().notes.iter().rev().find_map(unanswered)
        } else {
            None
        }
    }

    /// Why it is skipped, failed, waiting or blocked.
    pub fn why(&self) -> Option<String> {
        match (self.node().cause, &self.item().mark) {
            _ if let Some(url) = self.pull_request() => Some(Question::pull_request(url).text),
            (Cause::Mark, Mark::Skipped(why) | Mark::Waiting(why) | Mark::Failed(why)) => {
                Some(self.question().unwrap_or(why).into())
            }
            (Cause::Mark, _) => None,
            (Cause::Needs, _) => Some(format!("waits for {}", self.open_needs())),
            (Cause::Phase, _) if self.item().is_heading => Some("waits for an earlier task".into()),
            (Cause::Phase, _) => Some("waits for an earlier phase".into()),
            (Cause::Parent, _) => self
                .parent()
                .map(|parent| format!("part of {}, which is {}", parent.id(), parent.state().name())),
            (Cause::Dangling(index), _) => Some(self.board.dangling[index].message.clone()),
            (Cause::SourceDropped, _) => Some("the item that it was made for was skipped or deleted".into()),
        }
    }

    fn open_needs(&self) -> String {
        const SHOWN: usize = 5;
        let open: Vec<&str> =
            self.needs().filter(|need| !need.state().is_closed()).map(|need| need.id()).collect();
        match open.split_at_checked(SHOWN) {
            Some((first, rest)) if !rest.is_empty() => {
                format!("{} and {} more", first.join(", "), rest.len())
            }
            _ => open.join(", "),
        }
    }
}

fn paragraphs<'t>(parts: impl IntoIterator<Item = &'t str>) -> String {
    parts.into_iter().map(str::trim_end).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
