//! The report as the body of a pull request.

use super::{Report, Row};
use crate::model::text;

/// GitHub refuses a body of more than 65,536 characters.
const LONGEST: usize = 60_000;
const ROWS: usize = 100;
const FILES: usize = 50;

impl Report {
    pub fn markdown(&self) -> String {
        let mut lines = vec![
            text::join([format!("**{}**", self.headline.1), escape(&self.ending_text(), 1000)], ": "),
            String::new(),
            format!("- {}", escape(&self.progress_text(), 500)),
            format!("- {}", escape(&self.spend_text(), 500)),
        ];
        lines.extend(self.purposes_text().map(|purposes| format!("- {}", escape(&purposes, 500))));
        lines.extend(self.velocity_text().map(|velocity| format!("- {}", escape(&velocity, 500))));
        if let Some(changes) = &self.changes {
            lines.push(format!("\n### Changes\n\n{}\n", escape(&changes.summary(), 500)));
            // Indented code, which no file's name can close.
            lines.extend(changes.diffstat(FILES).iter().map(|line| format!("    {line}")));
        }
        let to_look_at = self.to_look_at();
        if !to_look_at.is_empty() {
            lines.push(format!("\n### Deserves a look ({})\n", to_look_at.len()));
        }
        for row in to_look_at.iter().take(ROWS) {
            lines.push(format!("- **{}** {}", escape(&row.name, 100), row.concerns_text()));
        }
        for (_, heading, rows) in self.groups() {
            lines.push(format!("\n### {heading} ({})\n", rows.len()));
            lines.extend(rows.iter().take(ROWS).flat_map(|row| row_lines(row)));
            if rows.len() > ROWS {
                lines.push(format!("- and {} more", rows.len() - ROWS));
            }
        }
        let mut body = lines.join("\n");
        if body.len() > LONGEST {
            body.truncate(body[..body.floor_char_boundary(LONGEST)].rfind('\n').unwrap_or(0));
            body.push_str("\n\nThe rest does not fit here.");
        }
        let runs = match self.runs.len() {
            1 => format!("run {}", escape(&self.run, 50)),
            count => format!("{count} runs"),
        };
        format!("{body}\n\nWritten by ralph from {runs} of {}.\n", escape(&self.flow, 100))
    }
}

fn row_lines(row: &Row) -> Vec<String> {
    let facts = escape(&row.facts_text(), 300);
    let facts = if facts.is_empty() { facts } else { format!("({facts})") };
    let name = format!("- **{}**", escape(&row.name, 100));
    let mut notes = vec![row.reason.clone()];
    notes.extend(row.gates.last().map(|gate| gate.verdict()));
    notes.extend(row.branch.iter().map(|branch| format!("work kept on branch {branch}")));
    notes.extend(row.decisions.iter().map(|decision| format!("decided: {decision}")));
    notes.extend(row.evidence_lines(5));
    let notes = notes.iter().filter(|note| !note.is_empty()).map(|note| format!("  - {}", escape(note, 400)));
    [text::join([name, escape(&row.title, 200), facts], " ")].into_iter().chain(notes).collect()
}

/// One line that renders as itself, and mentions nobody.
fn escape(text: &str, width: usize) -> String {
    let mut out = String::new();
    let mut could_open_a_list = true;
    for c in text::line(text, width).chars() {
        if "\\`*_[]<>&#|~$".contains(c) || (could_open_a_list && "-+.)".contains(c)) {
            out.push('\\');
        }
        out.push(c);
        if c == '@' {
            out.push('\u{200b}');
        }
        could_open_a_list &= c.is_ascii_digit();
    }
    out
}
