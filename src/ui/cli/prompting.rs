//! Who answers a run's questions: the lines of a file, or the person at the terminal.

use std::io::{Write, stdin, stdout};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;

use console::style;
use nix::poll::{PollFd, PollFlags, poll};
use nix::unistd::read;
use tokio_util::sync::CancellationToken;

use super::display::Terminal;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::question::QuestionKind;
use crate::model::text;
use crate::run::dispatch::Person;
use crate::system::fs;

const MAX_ANSWERS_BYTES: u64 = 16 << 20;
const GLANCE_MILLIS: u8 = 100;
/// Lines that follow each other faster than this were pasted, and are one answer.
const PASTE_MILLIS: u8 = 25;
const WIDEST: usize = 100;

pub fn from_file(path: &Path) -> Result<Person> {
    let missing = || {
        let problem = Diagnostic::error(format!("the answers file {} does not exist", path.display()));
        problem.help("write one answer on each line, in the order of the questions")
    };
    let text = fs::read_given(path, MAX_ANSWERS_BYTES)?.ok_or_else(missing)?;
    Ok(Person::Lines(text.lines().map(String::from).collect()))
}

pub fn at_terminal(terminal: Terminal) -> Person {
    Person::Terminal(Arc::new(move |heading, question, cancel| {
        let _hold = terminal.hold();
        let kind = question.kind;
        let width = usize::from(console::Term::stdout().size().1).clamp(20, WIDEST) - 1;
        let hint = match kind {
            QuestionKind::Turn { .. } => format!("{} `pause` stops for now.", kind.choices()),
            _ => kind.choices().into(),
        };
        let body = wrap(&text::clean(&question.text), width);
        show(&format!("\n{}\n\n{body}\n\n", style(text::line(heading, width)).cyan().bold()));
        loop {
            let typed_ahead = has_input(0);
            show(&format!("{}\n{} ", style(wrap(&hint, width)).dim(), style(">").bold()));
            let line = read_answer(
                cancel,
                !typed_ahead && matches!(kind, QuestionKind::Turn { .. } | QuestionKind::Open),
            );
            let answer = line.as_deref().map(|line| kind.understand(line));
            if let Some(Some(typed)) =
                answer.as_ref().filter(|answer| !answer.iter().all(|text| kind.takes(text)))
            {
                show(&format!("{}\n", style(format!("\"{typed:.80}\" is not one of the choices.")).yellow()));
            } else if answer != Some(None) {
                show("\n");
                return answer.flatten();
            }
        }
    }))
}

fn show(text: &str) {
    let _ = stdout().write_all(text.as_bytes()).and_then(|()| stdout().flush());
}

fn has_input(millis: u8) -> bool {
    let input = stdin();
    poll(&mut [PollFd::new(input.as_fd(), PollFlags::POLLIN)], millis).is_ok_and(|ready| ready > 0)
}

/// The terminal hands over a line at a time, so nothing that is meant for the shell is taken.
fn read_answer(cancel: &CancellationToken, takes_paste: bool) -> Option<String> {
    let (mut bytes, mut buffer) = (Vec::new(), [0; 4096]);
    while !bytes.ends_with(b"\n") || takes_paste && has_input(PASTE_MILLIS) {
        if cancel.is_cancelled() {
            return None;
        }
        if has_input(GLANCE_MILLIS) {
            match read(stdin(), &mut buffer) {
                Ok(count @ 1..) => bytes.extend(&buffer[..count]),
                Err(nix::Error::EINTR) => {}
                _ if bytes.is_empty() => return None,
                _ => break,
            }
        }
    }
    Some(text::clean(&String::from_utf8_lossy(&bytes)))
}

/// Breaks long lines between words, keeping a list's indentation. Tables stay as they are.
fn wrap(text: &str, width: usize) -> String {
    let mut wrapped = String::new();
    for line in text.lines() {
        let hang =
            line.len() - line.trim_start_matches(|c: char| " -*.".contains(c) || c.is_ascii_digit()).len();
        let hang = if line[..hang].ends_with(' ') && hang < 12 { hang } else { 0 };
        let mut column = 0;
        for word in line.split_inclusive(' ') {
            let wide = console::measure_text_width(word.trim_end());
            if column > hang && column + wide > width && !line.starts_with('|') {
                wrapped.truncate(wrapped.trim_end_matches(' ').len());
                wrapped.extend(["\n", &" ".repeat(hang)]);
                column = hang;
            }
            wrapped.push_str(word);
            column += console::measure_text_width(word);
        }
        wrapped.push('\n');
    }
    wrapped.trim_end().into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_entry_wraps_under_its_own_text() {
        assert_eq!(
            super::wrap("1. one two three\n\n| a b c d e f |", 12),
            "1. one two\n   three\n\n| a b c d e f |"
        );
    }
}
