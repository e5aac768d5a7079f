//! What becomes of the lines that two items added at one place.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// Both sides' lines, in the order of landing. `None` if only an agent can put them together.
pub fn together<'t>(first: &[&'t [u8]], second: &[&'t [u8]], is_prose: bool) -> Option<Vec<&'t [u8]>> {
    if is_prose {
        return Some([first, &second[shared_heading(first, second)..]].concat());
    }
    // A name's second definition can hide its first, and a test's too, so a gate would not notice.
    defined_names(first).is_disjoint(&defined_names(second)).then(|| [first, second].concat())
}

/// The functions, classes, variables and keys that the outermost of these lines define.
fn defined_names<'t>(lines: &[&'t [u8]]) -> HashSet<&'t [u8]> {
    static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
        let by_keyword = r"(?:[a-z]+\s+)*(?:def|class|function|sub|var)\s+([\w.$]+)";
        let by_key = r#"["']?([\w.$@/][\w.$@/-]*)["']?\s*[=:](?:[^=:]|$)"#;
        Regex::new(&format!(r"^\s*(?:{by_keyword}|{by_key})")).expect("a valid pattern")
    });
    let depth = |line: &[u8]| line.len() - line.trim_ascii_start().len();
    let written = || lines.iter().filter(|line| !line.trim_ascii().is_empty());
    let outermost = written().map(|line| depth(line)).min();
    written()
        .filter(|line| Some(depth(line)) == outermost)
        .filter_map(|line| DEFINITION.captures(line))
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_bytes()))
        .collect()
}

/// How many lines at the start of `second` only repeat the heading that `first` starts with, and its opening words.
fn shared_heading(first: &[&[u8]], second: &[&[u8]]) -> usize {
    let is_fence = |line: &[u8]| line.starts_with(b"```");
    let same = first.iter().zip(second).take_while(|(one, other)| one == other && !is_fence(one)).count();
    let ends_a_block = |line: &&[u8]| is_heading(line) || line.trim_ascii().is_empty();
    let whole_blocks = second[..same].iter().rposition(ends_a_block).map_or(0, |last| last + 1);
    // A blank line alone is what parts the second's paragraph from the first's.
    if second[..whole_blocks].iter().any(|line| is_heading(line)) { whole_blocks } else { 0 }
}

/// A line with `#`, or the one that underlines a title.
fn is_heading(line: &[u8]) -> bool {
    let line = line.trim_ascii_end();
    line.starts_with(b"#") || line.len() >= 3 && line.iter().all(|sign| b"=-~".contains(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(first: &str, second: &str, is_prose: bool) -> Option<String> {
        let [first, second] =
            [first, second].map(|text| text.split_inclusive('\n').map(str::as_bytes).collect::<Vec<_>>());
        together(&first, &second, is_prose).map(|lines| String::from_utf8(lines.concat()).unwrap())
    }

    #[test]
    fn a_heading_that_both_added_stands_once() {
        for heading in ["## Next\n\n", "Version 2\n---------\n\nUnreleased\n\n"] {
            let kept = merged(&format!("{heading}- a\n"), &format!("{heading}- b\n"), true);
            assert_eq!(kept.unwrap(), format!("{heading}- a\n- b\n"));
        }
        assert_eq!(merged("\nOne.\n", "\nTwo.\n", true).unwrap(), "\nOne.\n\nTwo.\n");
        assert_eq!(
            merged("# Use\n```\n\na\n```\n", "# Use\n```\n\nb\n```\n", true).unwrap(),
            "# Use\n```\n\na\n```\n```\n\nb\n```\n"
        );
    }

    #[test]
    fn code_is_kept_whole_unless_both_define_one_name() {
        let clashes = [
            ("\ndef clean(s):\n    pass\n", "\nasync def clean(text):\n    pass\n"),
            ("export function clean() {}\n", "function clean(s) {}\n"),
            ("dependencies = [\n  \"six\",\n]\n", "dependencies = [\"idna\"]\n"),
            ("  \"@app/csv\": one,\n", "  \"@app/csv\": other,\n"),
        ];
        for (first, second) in clashes {
            assert_eq!(merged(first, second, false), None, "{first}");
        }
        let neighbours = [
            ("def one():\n    result = 1\n", "def other():\n    result = 2\n"),
            ("#[test]\nfn one() {}\n", "#[test]\nfn other() {}\n"),
            ("register(\"one\")\n", "register(\"other\")\n"),
            ("    Format::One,\n", "    Format::Other,\n"),
            ("from app import one\n", "from app import other\n"),
            ("- name: one\n", "- name: other\n"),
        ];
        for (first, second) in neighbours {
            assert_eq!(merged(first, second, false), Some(format!("{first}{second}")));
        }
    }
}
