//! A whole commit message: its subject, its body and its trailers.

use std::sync::LazyLock;

use regex::Regex;

use super::subjects::{Style, item_subject};
use super::{AgentMessage, Draft};
use crate::model::item::Key;
use crate::model::text::{self, one_line};

const WIDTH: usize = 72;
/// Commitlint's usual limit for a line of the body or the footer. Only a longer word is cut.
const WIDEST: usize = 100;
const MAX_SUMMARY_BYTES: usize = 2000;
const MAX_DECISION_WIDTH: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub subject: String,
    pub body: String,
    /// An agent's own, such as `Signed-off-by`.
    pub footers: Vec<String>,
    /// Ralph's, by which it finds the commit again.
    pub trailers: Vec<String>,
    /// No line may be long.
    pub is_narrow: bool,
}

/// All that an item's commit has to tell.
pub struct ItemCommitText<'a> {
    pub key: &'a Key,
    pub title: &'a str,
    pub draft: &'a Draft,
    /// What its agent said last.
    pub reply: &'a str,
    /// A line for each commit that its agents made.
    pub own_commits: &'a str,
    /// Its evidence, a line each.
    pub facts: Vec<String>,
    pub trailers: Vec<String>,
    /// The trailer that names it, for a commit whose subject may not.
    pub title_trailer: String,
}

impl Message {
    pub fn text(&self) -> String {
        let body = if self.is_narrow { wrapped(&self.body) } else { self.body.clone() };
        let last = self.footers.iter().cloned().chain(self.trailer_lines());
        text::join([&self.subject, body.trim_end(), &text::join(last, "\n")], "\n\n") + "\n"
    }

    fn trailer_lines(&self) -> impl Iterator<Item = String> {
        self.trailers.iter().map(|line| if self.is_narrow { folded(line) } else { line.clone() })
    }
}

impl ItemCommitText<'_> {
    /// The best first. Each subject comes with the whole body, and then with none of ralph's words,
    /// since no agent should be launched for a fault in those.
    pub fn messages(&self, style: Style<'_>, may_guess: bool) -> Vec<Message> {
        let parts = self.draft.message.as_ref().map(Parts::of).unwrap_or_default();
        let proposed = Some(parts.subject.as_str()).filter(|subject| !subject.is_empty());
        let mut trailers = self.trailers.clone();
        if !style.is_plain() {
            trailers.push(self.title_trailer.clone());
        }
        let mut messages = Vec::new();
        for subject in style.item_subjects(self.key, self.title, proposed, may_guess) {
            let bodies = [self.body(&parts, &subject), wrapped(&parts.body)];
            messages.extend(bodies.map(|body| Message {
                subject: harmless(&subject).trim_start().into(),
                body,
                footers: parts.footers.iter().map(|footer| folded(footer)).collect(),
                trailers: trailers.clone(),
                is_narrow: !style.is_plain(),
            }));
        }
        messages.dedup();
        messages
    }

    fn body(&self, parts: &Parts, subject: &str) -> String {
        let is_tagged = self.draft.message.as_ref().is_some_and(|message| message.is_tagged);
        let unused_subject = if is_tagged && !subject.contains(&parts.subject) { &parts.subject } else { "" };
        let summary = if parts.body.is_empty() { summary_of(self.reply) } else { parts.body.clone() };
        // A checkpoint that an agent amended has the item's own subject.
        let plain = item_subject(self.key, self.title);
        let is_news = |line: &&str| line.strip_prefix("- ").is_none_or(|it| it != subject && it != plain);
        let decided = |decision: &String| format!("Decided: {}", text::line(decision, MAX_DECISION_WIDTH));
        let paragraphs = [
            wrapped(unused_subject),
            wrapped(&summary),
            text::join(self.own_commits.lines().filter(is_news), "\n"),
            text::join(self.draft.decisions.iter().map(decided), "\n"),
            self.facts.join("\n"),
        ];
        text::join(paragraphs, "\n\n")
    }
}

#[derive(Default)]
struct Parts {
    subject: String,
    body: String,
    footers: Vec<String>,
}

impl Parts {
    fn of(message: &AgentMessage) -> Self {
        static FOOTER: LazyLock<Regex> = LazyLock::new(|| {
            let name = "BREAKING CHANGE|[A-Za-z]+(-[A-Za-z]+)+|(?i:closes|fixes|resolves|refs)";
            Regex::new(&format!("^({name})(: | #)")).expect("the pattern is valid")
        });
        let whole = text::clean(&message.text);
        let (subject, rest) = whole.split_once('\n').unwrap_or((&whole, ""));
        let rest = rest.trim();
        let (before, last) = rest.rsplit_once("\n\n").unwrap_or(("", rest));
        let mut parts = Self { subject: one_line(subject), body: rest.into(), footers: Vec::new() };
        if !last.is_empty() && last.lines().all(|line| FOOTER.is_match(line)) {
            parts.body = before.trim_end().into();
            parts.footers = last.lines().filter(|line| !is_ralphs(line)).map(one_line).collect();
        }
        parts
    }
}

/// A reply without what it said to the engine.
pub fn summary_of(reply: &str) -> String {
    static FOR_THE_ENGINE: LazyLock<Regex> = LazyLock::new(|| {
        let tags = ["commit", "decision", "tests", "items", "question"];
        let blocks = tags.map(|tag| format!(r"<{tag}\b[^>]*>.*?</{tag}>|^<{tag}\b.*")).join("|");
        Regex::new(&format!("(?ism){blocks}|(^```\\w*\n)?^-*RALPH_STATUS.*")).expect("the pattern is valid")
    });
    let reply = text::clean(reply);
    let words = FOR_THE_ENGINE.replace_all(&reply, "");
    let paragraphs = words.split("\n\n").map(|paragraph| paragraph.trim_matches('\n').trim_end());
    let mut summary = text::join(paragraphs, "\n\n");
    if summary.len() > MAX_SUMMARY_BYTES {
        summary.replace_range(summary.floor_char_boundary(MAX_SUMMARY_BYTES).., "...");
    }
    summary
}

fn is_ralphs(line: &str) -> bool {
    line.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("ralph-"))
}

/// No words of an agent's may pass for a trailer of ours, for a revert, or for the end of a mailed patch's message.
fn harmless(line: &str) -> String {
    if let Some(commit) = line.strip_prefix("This reverts commit ") {
        return format!("It reverts commit {commit}");
    }
    if is_ralphs(line) || line.starts_with("---") { format!(" {line}") } else { line.into() }
}

/// Long lines are broken at spaces, and short ones stay as they are.
fn wrapped(body: &str) -> String {
    let mut lines = Vec::new();
    for line in body.lines().map(str::trim_end) {
        let indent = if line.starts_with(['-', '*', ' ']) { "  " } else { "" };
        for (index, (piece, _)) in pieces(line).into_iter().enumerate() {
            lines.push(harmless(&format!("{}{piece}", if index == 0 { "" } else { indent })));
        }
    }
    lines.join("\n")
}

/// A trailer on several lines, as git allows. A backslash marks a cut inside a word.
fn folded(trailer: &str) -> String {
    // The name stays with the start of its value.
    if trailer.matches(' ').count() == 1 && width(trailer) <= WIDEST {
        return trailer.into();
    }
    let lines = pieces(trailer).into_iter().map(|(piece, is_cut)| if is_cut { piece + "\\" } else { piece });
    lines.collect::<Vec<_>>().join("\n ")
}

/// As JavaScript counts, since commitlint does.
fn width(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The lines that `line` is broken into, and for each whether it ends inside a word.
fn pieces(line: &str) -> Vec<(String, bool)> {
    // Room for an indent, and for the mark of a cut.
    const LONGEST_WORD: usize = WIDEST - 4;
    let mut pieces = Vec::new();
    let mut current = String::new();
    for (index, word) in line.split(' ').enumerate() {
        let is_full = width(&current) + 1 + width(word) > WIDTH;
        if is_full && index > 1 && !current.trim().is_empty() {
            pieces.push((std::mem::take(&mut current), false));
        } else if index > 0 {
            current.push(' ');
        }
        for letter in word.chars() {
            if width(&current) >= LONGEST_WORD {
                pieces.push((std::mem::take(&mut current), true));
            }
            current.push(letter);
        }
    }
    pieces.push((current, false));
    pieces
}

/// The lines of the last paragraph. Only that counts, so that no title or body can pass for a trailer.
pub fn unfolded_trailers(message: &str) -> Vec<String> {
    let message = message.trim_end();
    let last = message.rsplit_once("\n\n").map_or(message, |(_, last)| last);
    last.replace("\\\n ", "").replace("\n ", " ").lines().map(String::from).collect()
}

/// What a hook made of `message`, with ralph's trailers in the last paragraph again if they are not.
pub fn with_trailers_last(edited: &str, message: &Message) -> String {
    let found = unfolded_trailers(edited);
    if message.trailers.iter().all(|trailer| found.contains(trailer)) {
        return edited.trim_end().to_owned() + "\n";
    }
    let trailers = text::join(message.trailer_lines(), "\n");
    let rest = edited.replace(&format!("{trailers}\n"), "").replace("\n\n\n", "\n\n");
    let is_trailer = |line: &String| line.split_once(": ").is_some_and(|(name, _)| !name.contains(' '));
    let ends_in_trailers =
        rest.trim_end().contains("\n\n") && unfolded_trailers(&rest).iter().all(is_trailer);
    format!("{}{}{trailers}\n", rest.trim_end(), if ends_in_trailers { "\n" } else { "\n\n" })
}
