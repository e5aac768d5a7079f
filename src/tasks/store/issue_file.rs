//! The data file in which a loop keeps the text of its issues, a section for each.

use std::path::Path;

use crate::model::diagnostic::Result;
use crate::system::fs::{self, Replaced, Replacer};
use crate::tasks::tracker::{self, MAX_BYTES};

#[derive(Clone, Debug, PartialEq)]
pub struct IssueSection {
    pub id: String,
    pub title: String,
    pub body: String,
}

/// Puts each section in place of the one with its id, or else at the end. All other text stays.
pub(super) fn put(path: &Path, sections: &[IssueSection], replacer: &mut Replacer) -> Result<()> {
    loop {
        let file = fs::read_text(path, MAX_BYTES)?;
        let old = file.as_ref().map_or("", |file| &file.text);
        let new = with_sections(old, sections);
        if new == old || matches!(replacer.replace(path, file.as_ref(), &new)?, Replaced::Written(_)) {
            return Ok(());
        }
    }
}

fn with_sections(old: &str, sections: &[IssueSection]) -> String {
    let known = tracker::sections(old);
    let mut pending: Vec<&IssueSection> = sections.iter().collect();
    let mut text = String::new();
    let mut starts = known.iter().peekable();
    let mut is_replaced = false;
    for (number, line) in (1..).zip(old.split_inclusive('\n')) {
        if let Some(starting) = starts.next_if(|section| section.line == number) {
            if is_replaced {
                text.push('\n');
            }
            let replacement =
                pending.iter().position(|new| new.id == starting.id).map(|at| pending.remove(at));
            is_replaced = replacement.is_some();
            if let Some(new) = replacement {
                tracker::append_section(&mut text, &new.id, &new.title, &new.body);
            }
        }
        if !is_replaced {
            text.push_str(line);
        }
    }
    for new in pending {
        tracker::append_section(&mut text, &new.id, &new.title, &new.body);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_is_replaced_where_it_stands() {
        let section =
            |id: &str, body: &str| IssueSection { id: id.into(), title: "T".into(), body: body.into() };
        let old = "Notes\n\n## ISSUE-1: T\n\n```\n## X-1: quoted\n```\n\n## W-1: Mine\nKept.\n";
        let sections = [section("ISSUE-2", "Two"), section("ISSUE-1", "One")];
        let new = with_sections(old, &sections);
        assert_eq!(new, "Notes\n\n## ISSUE-1: T\n\nOne\n\n## W-1: Mine\nKept.\n\n## ISSUE-2: T\n\nTwo\n");
        assert_eq!(with_sections(&new, &sections), new);
    }
}
