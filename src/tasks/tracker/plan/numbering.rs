//! The numbers that authors put in front of their work: `Task 2:`, `2.1`, `Fase II`, `第二阶段`.

use std::collections::HashMap;

use crate::tasks::tracker::lines::{is_space, trim};

/// The most words, and letters, that may stand before a number.
const MOST_WORDS: usize = 2;
const MOST_LETTERS: usize = 24;
const ROMAN: [&str; 12] = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"];
const HAN: [char; 10] = ['一', '二', '三', '四', '五', '六', '七', '八', '九', '十'];
/// The zeros of the ASCII, full-width, Arabic, Persian and Devanagari digits.
const ZEROS: [char; 5] = ['0', '０', '٠', '۰', '०'];
const SEPARATORS: [char; 12] = [':', '.', ')', ']', '-', '–', '—', '：', '、', '．', '）', '|'];

/// "Task", in the languages that plans are most often written in.
const TASK_WORDS: &str = "task tarea tarefa tâche tache aufgabe compito attività taak zadanie úkol uppgift oppgave \
    opgave görev tugas задача задание завдання 任务 任務 タスク 작업 태스크";

/// `2.1` is `[2, 1, 0, 0]`, and a letter after it is one more part.
pub type Number = [u32; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numbered<'a> {
    /// What stands before the number, if anything.
    pub word: &'a str,
    pub number: Number,
    /// The number as it is written.
    pub numeral: &'a str,
    pub parts: usize,
    /// The title that follows.
    pub rest: &'a str,
    /// Punctuation parts it from a title, so it is a label and not a word of a sentence.
    pub is_label: bool,
}

impl Numbered<'_> {
    /// What two mentions of one piece of work share.
    pub fn name(&self) -> (String, Number) {
        (self.word.to_lowercase(), self.number)
    }

    pub fn is_called(&self, words: &str) -> bool {
        let own = self.word.to_lowercase();
        words.split(' ').any(|word| own.rsplit(' ').next() == Some(word))
    }

    pub fn is_task(&self) -> bool {
        self.is_called(TASK_WORDS)
    }

    pub fn last_part(&self) -> u32 {
        self.number[self.parts - 1]
    }
}

pub fn read(title: &str) -> Option<Numbered<'_>> {
    let text = title.trim_start_matches(|letter: char| !letter.is_alphanumeric());
    let (mut words, mut follows_space) = (1, false);
    for (at, letter) in text.char_indices().take(MOST_LETTERS) {
        let (before, from) = text.split_at(at);
        let found = digits(from).or_else(|| han(before, from)).or_else(|| letters(from, follows_space));
        if let Some((number, parts, length)) = found {
            let (numeral, after) = from.split_at(length);
            let word = before.trim_end_matches(|letter: char| !letter.is_alphanumeric());
            let (rest, is_label) = title_after(after);
            return Some(Numbered { word, number, numeral, parts, rest, is_label });
        }
        words += usize::from(follows_space && letter.is_alphabetic());
        follows_space = is_space(letter);
        if words > MOST_WORDS || !(letter.is_alphabetic() || follows_space || "-_#".contains(letter)) {
            break;
        }
    }
    None
}

fn title_after(after: &str) -> (&str, bool) {
    let is_filler = |letter: char| is_space(letter) || matches!(letter, '*' | '_' | '\u{fe0f}' | '\u{20e3}');
    let unwrapped = after.trim_start_matches(is_filler);
    let rest = unwrapped.strip_prefix(SEPARATORS);
    let is_set_off = rest.is_some() || unwrapped.starts_with(['(', '（', '[']);
    let rest = rest.unwrap_or(unwrapped);
    let rest = trim(rest.strip_prefix("**").unwrap_or(rest));
    (rest, is_set_off && !rest.is_empty())
}

fn digit(letter: char) -> Option<u32> {
    ZEROS.iter().find_map(|&zero| u32::from(letter).checked_sub(zero.into()).filter(|value| *value < 10))
}

/// Each reader gives a number, how many parts it has, and how many bytes it takes.
type Found = Option<(Number, usize, usize)>;

fn digits(text: &str) -> Found {
    digit(text.chars().next()?)?;
    let (mut number, mut parts, mut length): (Number, usize, usize) = ([0; 4], 1, 0);
    for (at, letter) in text.char_indices() {
        let next = text[at + letter.len_utf8()..].chars().next();
        let has_room = parts < number.len();
        if let Some(value) = digit(letter) {
            number[parts - 1] = number[parts - 1].checked_mul(10)?.checked_add(value)?;
        } else if matches!(letter, '.' | '-') && has_room && next.and_then(digit).is_some() {
            parts += 1;
        } else if letter.is_ascii_alphabetic() && has_room && !next.is_some_and(char::is_alphanumeric) {
            number[parts] = letter.to_ascii_lowercase().into();
            return Some((number, parts, at + 1));
        } else if letter.is_ascii_alphabetic() {
            return None;
        } else {
            break;
        }
        length = at + letter.len_utf8();
    }
    Some((number, parts, length))
}

fn han(before: &str, text: &str) -> Found {
    let after = text.trim_start_matches(HAN);
    let numeral = &text[..text.len() - after.len()];
    if numeral.is_empty() || !(before.ends_with('第') || ends_word(after)) {
        return None;
    }
    let value =
        |part: &str| HAN.iter().zip(1..).find(|(letter, _)| part.starts_with(**letter)).map(|it| it.1);
    let number = match numeral.split_once('十') {
        Some((tens, ones)) => value(tens).unwrap_or(1) * 10 + value(ones).unwrap_or(0),
        None => value(numeral)?,
    };
    Some(([number, 0, 0, 0], 1, numeral.len()))
}

/// `II` or `B`, where punctuation or the end follows: `A` and `I` are also words.
fn letters(text: &str, follows_space: bool) -> Found {
    let after = text.trim_start_matches(|letter: char| letter.is_ascii_uppercase());
    let numeral = &text[..text.len() - after.len()];
    let is_apart = after.trim_start_matches([' ', '*']).starts_with(SEPARATORS) || after.is_empty();
    if !follows_space || !is_apart || after.starts_with('-') {
        return None;
    }
    let number = match (ROMAN.iter().zip(1..).find(|(roman, _)| **roman == numeral), numeral.as_bytes()) {
        (Some((_, value)), _) => value,
        (None, [letter]) => u32::from(letter - b'A') + 1,
        (None, _) => return None,
    };
    Some(([number, 0, 0, 0], 1, numeral.len()))
}

fn ends_word(after: &str) -> bool {
    !after.starts_with(char::is_alphanumeric)
}

/// Which of `labels` belong to a run whose numbers rise. Labels count together when they share their word
/// and their `kind`. `begins_run` has a say on the first two of a run.
pub fn in_runs<'a>(
    labels: impl Iterator<Item = Option<(usize, Numbered<'a>)>>,
    begins_run: impl Fn(&Numbered, &Numbered) -> bool,
) -> Vec<bool> {
    let mut in_run = Vec::new();
    let mut latest: HashMap<(usize, String), (usize, Numbered)> = HashMap::new();
    for (at, label) in labels.enumerate() {
        in_run.push(false);
        let Some((kind, label)) = label else { continue };
        if let Some((before, earlier)) = latest.insert((kind, label.word.to_lowercase()), (at, label))
            && earlier.number < label.number
            && (in_run[before] || begins_run(&earlier, &label))
        {
            in_run[before] = true;
            in_run[at] = true;
        }
    }
    in_run
}
