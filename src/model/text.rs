//! Figures and other people's text, made fit to show.

use std::time::Duration;

use chrono::{DateTime, Utc};

/// Zero if the clock went backwards.
pub fn between(from: DateTime<Utc>, to: DateTime<Utc>) -> Duration {
    (to - from).to_std().unwrap_or_default()
}

/// "0.4s", "42s", "3m 05s", "2h 10m" or "3d 4h".
pub fn duration(time: Duration) -> String {
    let seconds = time.as_secs();
    match seconds {
        0..10 if time.subsec_millis() >= 100 || seconds == 0 => {
            format!("{seconds}.{}s", time.subsec_millis() / 100)
        }
        0..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        3600..86400 => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
        _ => format!("{}d {}h", seconds / 86400, seconds / 3600 % 24),
    }
}

/// Whole seconds, for a figure that ticks.
pub fn timer(time: Duration) -> String {
    if time.as_secs() == 0 { "0s".into() } else { duration(Duration::from_secs(time.as_secs())) }
}

/// Cents, or more digits for a sum that would look like nothing.
pub fn dollars(amount: f64) -> String {
    match amount {
        _ if amount <= 0.0 || amount >= 0.01 => format!("${amount:.2}"),
        _ if amount >= 0.0001 => format!("${amount:.4}"),
        _ => "<$0.0001".into(),
    }
}

/// "950", "12.3k" or "4.5M".
pub fn tokens(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        1000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

/// "1 item", "2 items", "2 launches".
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

pub fn short_commit(commit: &str) -> &str {
    &commit[..commit.floor_char_boundary(8)]
}

/// Joins the parts that are not empty.
pub fn join(parts: impl IntoIterator<Item = impl AsRef<str>>, separator: &str) -> String {
    let parts: Vec<_> = parts.into_iter().collect();
    parts.iter().map(AsRef::as_ref).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

/// Orders `agent-2` before `agent-10`.
pub fn natural(name: &str) -> (&str, usize, &str) {
    (name.trim_end_matches(|c: char| c.is_ascii_digit()), name.len(), name)
}

/// Removes everything that a terminal would obey rather than show. Line ends become `\n`.
pub fn clean(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' => match chars.next_if(|next| (' '..='~').contains(next)) {
                Some('[') => {
                    while chars.next_if(|next| (' '..='?').contains(next)).is_some() {}
                    chars.next_if(|next| ('@'..='~').contains(next));
                }
                // A string's payload. Its terminator, or the line's end, is left for the next turn.
                Some(']' | 'P' | 'X' | '^' | '_') => {
                    while chars.next_if(|next| !next.is_control()).is_some() {}
                }
                Some(' '..='/') => drop(chars.next_if(|next| ('0'..='~').contains(next))),
                _ => {}
            },
            '\r' if chars.peek() == Some(&'\n') => {}
            '\n' | '\r' | '\u{2028}' | '\u{2029}' => out.push('\n'),
            '\t' => out.push_str("    "),
            // These reverse the text that follows them.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {}
            _ if c.is_control() => {}
            _ => out.push(c),
        }
    }
    out
}

/// One clean line of at most `width` columns.
pub fn line(text: &str, width: usize) -> String {
    // Enough to fill the line even if most of it is escapes and spaces.
    let text = &text[..text.floor_char_boundary(width.saturating_mul(16).saturating_add(1024))];
    fit(&clean(text).split_whitespace().collect::<Vec<_>>().join(" "), width)
}

/// Text that cannot start a new line of a commit message.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// Cuts a line that is already clean to `width` columns.
pub fn fit(line: &str, width: usize) -> String {
    if width == 0 { String::new() } else { console::truncate_str(line, width, "…").into_owned() }
}

/// Keeps about `bytes` of the text: its start and its end.
pub fn abridge(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(bytes / 2), text.ceil_char_boundary(text.len() - bytes / 2));
    format!("{}\n[{} bytes left out]\n{}", &text[..head], tail - head, &text[tail..])
}

/// The first error and the last lines that a gate's command printed, to follow a sentence,
/// without the words that introduce it to an agent.
pub fn gate_ending(feedback: &str) -> String {
    // The gate writes "Its output:" or "The end of its output:".
    let printed = feedback.split_once("ts output:\n").map_or("", |(_, printed)| printed);
    let lines: Vec<_> = printed.lines().filter(|line| !line.trim().is_empty()).collect();
    let (earlier, last) = lines.split_at(lines.len().saturating_sub(3));
    // A stack or a summary often follows the cause.
    let cause = earlier.iter().find(|each| tells_of_an_error(each));
    let cause = cause.map(|each| format!("\n| {}\n| …", line(each, 200))).unwrap_or_default();
    cause + &last.iter().map(|each| format!("\n| {}", line(each, 100))).collect::<String>()
}

fn tells_of_an_error(line: &str) -> bool {
    let line = line.trim_start().to_lowercase();
    let signs =
        ["error: ", "error[", "error [", "exception: ", "no such file", ": not found", "command not found"];
    line.starts_with("not ok ") || signs.iter().any(|sign| line.contains(sign))
}

/// One word of a shell line.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.replace('\0', ""), Into::into)
}

/// The first few of `names`, and how many more there are.
pub fn some_of(names: &[String], most: usize) -> String {
    match names.split_at_checked(most) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
