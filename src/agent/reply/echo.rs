//! Tells what the agent said from what it only repeated.
//!
//! Prompts show the very lines that they ask for, so a tag is not an echo just because the prompt has
//! it. It is one when it comes with the prompt's own words around it.

use std::borrow::Cow;
use std::collections::HashSet;

use super::markdown::squeeze;
use super::scan::{Found, Tag};

/// How much of the sentence before a closing promise must match the prompt.
const SENTENCE_WORDS: usize = 8;

/// Cuts out whole copies of the prompt, so that a fence or tag left open there hides nothing after it.
pub fn without_whole_prompt<'a>(text: &'a str, prompt: &str) -> Cow<'a, str> {
    let prompt = prompt.trim();
    if prompt.is_empty() || prompt.len() > text.len() {
        return text.into();
    }
    let mut kept = String::new();
    let mut from = 0;
    for start in memchr::memmem::find_iter(text.as_bytes(), prompt) {
        let end = start + prompt.len();
        // A prompt of a few words may also turn up inside a line of the agent's own.
        let stands_apart = (start == 0 || text[..start].ends_with('\n'))
            && (end == text.len() || text[end..].starts_with(['\r', '\n', '<']));
        if stands_apart || prompt.contains('\n') {
            kept.push_str(&text[from..start]);
            kept.push('\n');
            from = end;
        }
    }
    if from == 0 { text.into() } else { (kept + &text[from..]).into() }
}

/// Drops each tag that lies in a passage copied from the prompt: lines that follow one another there
/// too, at least one of them prose.
pub fn own_tags<'a>(found: Found<'a>, prompt: &str) -> Vec<Tag<'a>> {
    let Found { lines, mut tags } = found;
    if tags.is_empty() || !lines.iter().any(|line| line.prose) {
        return tags;
    }
    let shown: Vec<&str> =
        prompt.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).collect();
    let singles: HashSet<&str> = shown.iter().copied().collect();
    let pairs: HashSet<(&str, &str)> = shown.windows(2).map(|pair| (pair[0], pair[1])).collect();

    // For each line, the number of its passage if that is a copy.
    let mut copies = Vec::with_capacity(lines.len());
    for (number, passage) in lines.chunk_by(|one, next| pairs.contains(&(one.text, next.text))).enumerate() {
        let copied = singles.contains(passage[0].text) && passage.iter().any(|line| line.prose);
        copies.extend(std::iter::repeat_n(copied.then_some(number), passage.len()));
    }
    tags.retain(|tag| {
        let copy = copies[*tag.lines.start()];
        let copied = copy.is_some() && copy == copies[*tag.lines.end()];
        !copied && !tag.sentence.is_some_and(|line| ends_like_the_prompt(line, tag.content, prompt))
    });
    tags
}

/// Catches an echo whose line breaks were lost, as in `echo $(cat)`.
fn ends_like_the_prompt(line: &str, promise: &str, prompt: &str) -> bool {
    let words: Vec<&str> = line.split_whitespace().collect();
    let wanted = SENTENCE_WORDS + promise.split_whitespace().count();
    squeeze(prompt).contains(&words[words.len().saturating_sub(wanted)..].join(" "))
}
