//! A markdown tracker's bookkeeping outside its items: header lines and the Agent Status table.

use std::collections::HashSet;
use std::ops::Range;

use super::item::AgentRow;
use super::lines::{Line, newline, range, strip_bullet, trim};
use super::splice::Splices;
use super::{braces, escape};

#[derive(Clone, Debug, Default)]
pub struct Bookkeeping {
    /// The key and value of each `- key: value` line.
    pub headers: Vec<(Range<usize>, Range<usize>)>,
    /// The lines of the agents' table, from its header on.
    table: Vec<Range<usize>>,
    in_table: bool,
}

fn cells(row: &str) -> impl Iterator<Item = &str> {
    row.split('|').skip(1).map(trim)
}

impl Bookkeeping {
    /// Takes each line that is neither blank nor part of an item.
    pub fn read(&mut self, text: &str, line: &Line) {
        let is_row = line.rest.starts_with('|');
        let opens_table = || {
            cells(line.rest).next().is_some_and(|cell| cell.eq_ignore_ascii_case("agent"))
                && cells(line.rest).nth(3).is_some_and(|cell| cell.to_lowercase().contains("heartbeat"))
        };
        self.in_table = is_row && (self.in_table || (self.table.is_empty() && opens_table()));
        if self.in_table {
            self.table.push(range(text, line.rest));
        } else if let Some((key, value)) = strip_bullet(line.rest).and_then(|entry| entry.split_once(':'))
            && key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
        {
            self.headers.push((range(text, key), range(text, trim(value))));
        }
    }

    pub fn has_table(&self) -> bool {
        !self.table.is_empty()
    }

    fn rows<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (&'a Range<usize>, AgentRow)> {
        self.table.iter().skip(1).filter_map(|row| {
            let mut cells = cells(&text[row.clone()]);
            let name = cells.next().filter(|name| name.contains(char::is_alphanumeric))?;
            let mut next = || cells.next().and_then(braces::value);
            let (item, stage, heartbeat) = (next(), next().unwrap_or_default(), next().unwrap_or_default());
            Some((row, AgentRow { name: escape::decode(name).into(), item, stage, heartbeat }))
        })
    }

    pub fn agent_rows(&self, text: &str) -> Vec<AgentRow> {
        self.rows(text).map(|(_, row)| row).collect()
    }

    /// `rows` name each agent at most once.
    pub fn write_rows(&self, text: &str, rows: &[AgentRow], splices: &mut Splices) {
        if rows.is_empty() {
            return;
        }
        let Some(last) = self.table.last() else { return };
        let old: Vec<_> = self.rows(text).collect();
        for row in rows {
            // ralphflow drops a row that has an empty cell.
            let cell = |text: &str| if text.is_empty() { "-".into() } else { escape::token(text) };
            let cells = [&row.name, row.item.as_deref().unwrap_or_default(), &row.stage, &row.heartbeat];
            let line = format!("| {} |", cells.map(cell).join(" | "));
            match old.iter().find(|(_, old)| old.name == row.name) {
                Some(&(range, _)) => splices.replace(range.clone(), line),
                None => splices.insert(last.end, format!("{}{line}", newline(text))),
            }
        }
    }

    /// Keeps a `- completed_things: [A, B]` line in step with the ids just ticked or reopened.
    pub fn write_completed(&self, text: &str, changes: &[(&str, bool)], splices: &mut Splices) {
        let mut lists = self.headers.iter().filter(|(key, _)| text[key.clone()].starts_with("completed_"));
        let list = lists.find_map(|(_, value)| text[value.clone()].strip_prefix('[')?.strip_suffix(']'));
        let Some(list) = list else { return };
        if changes.is_empty() {
            return;
        }
        let mut missing: HashSet<&str> =
            changes.iter().filter(|change| change.1).map(|change| change.0).collect();
        let reopened: HashSet<&str> =
            changes.iter().filter(|change| !change.1).map(|change| change.0).collect();
        let mut entries = Vec::new();
        for entry in list.split(',').filter(|entry| !trim(entry).is_empty()) {
            missing.remove(trim(entry));
            entries.extend(Some(entry).filter(|entry| !reopened.contains(trim(entry))));
        }
        let mut new = entries.join(",");
        for (id, _) in changes.iter().filter(|(id, _)| missing.contains(id)) {
            new.push_str(if new.is_empty() { "" } else { ", " });
            new.push_str(id);
        }
        if new != list {
            splices.replace(range(text, list), trim(&new));
        }
    }
}
