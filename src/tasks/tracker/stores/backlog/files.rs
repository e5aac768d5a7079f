//! The files of a Backlog.md folder, each read by itself.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::header::Header;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::tasks::tracker::lines::{Line, lines, offset, strip_bullet, strip_words, trim};
use crate::tasks::tracker::stores::progress::Record;
use crate::tasks::tracker::stores::statuses::Statuses;

/// Ralph's record is a comment in the body, since Backlog.md drops header keys that it does not know.
pub const RECORD_START: &str = "<!-- ralph {";
/// How the start of a comment is written in a new task's text, where it must not act as a marker.
pub const ESCAPED_COMMENT: &str = "<\\!--";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Backlog {
    /// Where the tasks are, and new ones go.
    pub folder: PathBuf,
    pub config: Config,
    /// Sorted by path.
    pub files: Vec<Arc<TaskFile>>,
    /// The ids of the tasks that have been moved to `completed/`.
    pub completed: Vec<String>,
    /// Other ids that a new task must not get.
    pub reserved: Vec<String>,
    /// The one file that was asked for, if the whole folder was not.
    pub only: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub(super) statuses: Statuses,
    /// Most urgent first, in lower case.
    pub(super) priorities: Vec<String>,
    pub(super) prefix: Option<String>,
    pub(super) digits: usize,
}

impl Default for Config {
    fn default() -> Self {
        let priorities = ["high", "medium", "low"].map(String::from).into();
        Self { statuses: Statuses::of_board(Vec::new()), priorities, prefix: None, digits: 1 }
    }
}

impl Config {
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let header = Header::whole_file(path, text);
        let priorities: Vec<String> =
            header.list("priorities")?.iter().map(|name| name.to_lowercase()).collect();
        Ok(Self {
            statuses: Statuses::of_board(header.list("statuses")?),
            priorities: if priorities.is_empty() { Self::default().priorities } else { priorities },
            prefix: Some(header.text("task_prefix")?).filter(|prefix| !prefix.is_empty()),
            digits: header.text("zero_padded_ids")?.parse::<u8>().map_or(1, usize::from),
        })
    }
}

#[derive(Debug, PartialEq)]
pub struct TaskFile {
    pub path: PathBuf,
    pub text: String,
    pub id: String,
    pub(super) title: String,
    pub(super) status: String,
    pub(super) dependencies: Vec<String>,
    pub(super) parent: String,
    pub(super) priority: String,
    pub(super) ordinal: Option<f64>,
    pub(super) record: Record,
    pub(super) body: String,
    pub(super) status_line: usize,
    pub(super) dependencies_line: usize,
    /// The whole `status:` entry, or the empty place where one would go.
    pub(super) status_entry: Range<usize>,
    /// The letter in the box of each criterion.
    pub(super) boxes: Vec<usize>,
    pub(super) record_line: Option<Range<usize>>,
}

/// The id that a file's name starts with, as in `task-12.1 - Title.md`.
pub fn id_in_name(name: &str) -> Option<&str> {
    let id = name.strip_suffix(".md")?.split(' ').next()?;
    let (prefix, number) = id.split_once('-')?;
    let is_prefix = !prefix.is_empty() && prefix.chars().all(char::is_alphabetic);
    if is_prefix && number.starts_with(|letter: char| letter.is_ascii_digit()) { Some(id) } else { None }
}

impl TaskFile {
    /// Whether a markdown file that was named by itself is a task, and not a plan that has a header.
    pub fn is_one(path: &Path, text: &str) -> bool {
        let Some(header) = Header::front_matter(path, text) else { return false };
        let has = |key| header.place(key).is_some();
        let is_in_backlog = path.parent().is_some_and(|folder| folder.ends_with("backlog/tasks"));
        let has_its_marks = has("created_date") && has("labels") || has("ordinal") || text.contains("] #1 ");
        has("id") && has("title") && has("status") && (is_in_backlog || has_its_marks)
    }

    pub fn parse(path: &Path, text: String) -> Result<Self> {
        let lacks = |what: &str| {
            Diagnostic::error(format!("this task has no {what}"))
                .at_line(path, 1)
                .help("start the file with `id:`, `title:` and `status:` between two `---` lines")
        };
        let header = Header::front_matter(path, &text).ok_or_else(|| lacks("header"))?;
        let id = header.text("id")?;
        if id.is_empty() {
            return Err(lacks("id"));
        }
        let (status_line, status_entry) = header.place("status").unwrap_or((1, header.end..header.end));
        let mut file = Self {
            path: path.into(),
            text: String::new(),
            id,
            title: header.text("title")?,
            status: header.text("status")?,
            dependencies: header.list("dependencies")?,
            parent: header.text("parent_task_id")?,
            priority: header.text("priority")?.to_lowercase(),
            ordinal: header.text("ordinal")?.parse().ok(),
            record: Record::default(),
            body: String::new(),
            status_line,
            dependencies_line: header.place("dependencies").map_or(1, |(line, _)| line),
            status_entry,
            boxes: Vec::new(),
            record_line: None,
        };
        file.read_body(&text, header.end)?;
        Ok(Self { text, ..file })
    }

    /// The body leaves out markers and the boxes of criteria, so that a tick does not change it.
    fn read_body(&mut self, text: &str, header_end: usize) -> Result<()> {
        let mut body = Vec::new();
        let mut in_criteria = false;
        let mut in_free_text = false;
        for line in lines(text, 0).filter(|line| line.start > header_end) {
            let content = trim(line.text);
            if let Some(rest) = content.strip_prefix(RECORD_START) {
                let json = format!("{{{}", rest.trim_end_matches("-->"));
                self.record =
                    Record::parse(&json).map_err(|problem| problem.at_line(&self.path, line.number))?;
                self.record_line = Some(line.start..line.end());
            } else if let Some((name, begins)) = marker(content) {
                in_criteria = begins && matches!(name, "AC" | "DOD");
                in_free_text = begins && !in_criteria;
            } else if in_criteria && let Some((letter, words)) = criterion(&line) {
                self.boxes.push(offset(text, letter));
                body.push(format!("{}- {words}", line.lead()));
            } else {
                if !in_free_text && let Some(heading) = content.strip_prefix("## ") {
                    let mut names = ["acceptance criteria", "definition of done"].into_iter();
                    in_criteria = names.any(|name| strip_words(trim(heading), name).is_some());
                }
                body.push(line.text.replace(ESCAPED_COMMENT, "<!--"));
            }
        }
        self.body = trim(&body.join("\n")).into();
        Ok(())
    }
}

/// The name in `<!-- AC:BEGIN -->` or `<!-- SECTION:NOTES:END -->`, and whether it begins there.
fn marker(line: &str) -> Option<(&str, bool)> {
    let (name, edge) = line.strip_prefix("<!--")?.strip_suffix("-->")?.trim().rsplit_once(':')?;
    matches!(edge, "BEGIN" | "END").then_some((name, edge == "BEGIN"))
}

/// The letter in a line's box, and the words after it.
fn criterion<'a>(line: &Line<'a>) -> Option<(&'a str, &'a str)> {
    let (letter, rest) = strip_bullet(line.rest)?.strip_prefix('[')?.split_at_checked(1)?;
    let words = rest.strip_prefix(']')?;
    matches!(letter, " " | "x" | "X").then(|| (letter, trim(words)))
}
