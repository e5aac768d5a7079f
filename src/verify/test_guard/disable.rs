//! Additions that leave every test line in place, yet stop it from running or from failing.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::RegexSet;

use super::align::Alignment;
use super::listing::parents;
use crate::model::frozen::Line;

#[derive(Clone, Copy, PartialEq)]
enum DisablerKind {
    /// Switches off tests elsewhere.
    Excludes,
    /// Switches off its file.
    SkipsFile,
    /// Switches off, or swallows the failures of, what follows it.
    Wraps,
    /// Ends its block with success.
    Leaves,
    /// `check || exit`, which leaves only with the check's own failure.
    PassesFailureOn,
    /// Opens a block that belongs to the one around it.
    Branches,
    /// Succeeds, which as a script's last command hides the failure before it.
    Succeeds,
    ExitsOnError,
    Defines,
}

/// Each is matched against a line's tokens, joined by spaces, with every string as `""`.
const PATTERNS: [(DisablerKind, &str); 15] = [
    (
        DisablerKind::Excludes,
        r"^(it|test|describe|suite|context) (\. \w+ )?\. only\b|^(fit|fdescribe) \(|^collect_ignore",
    ),
    (DisablerKind::Excludes, r"^(it|test|describe|suite) \(.* only : true"),
    (
        DisablerKind::SkipsFile,
        r"^pytestmark = .*\b(skip|skipif|xfail)\b|^__test__ = False|^# ! \[ cfg \(|^/ / go : build",
    ),
    (DisablerKind::SkipsFile, r"^set \+ e"),
    (
        DisablerKind::Wraps,
        r"^(it|test|describe|suite|context) \. (skip|todo|fails|failing)\b|^x(it|test|describe|context)\b",
    ),
    (
        DisablerKind::Wraps,
        r#"^(if|while) (\( )?(false|False|0|nil|None)\b|^# if 0|^= begin|^: (< <|'|"$)|^try\b|^with .*\bsuppress\b"#,
    ),
    (
        DisablerKind::Leaves,
        r"(^|^(if|unless|test|true|\[) .* )return( (Ok \( \( \) \)|None|nil|null|undefined|true|True|0))?( (\}|fi|if .*))?$",
    ),
    (
        DisablerKind::Leaves,
        r"(^|^(if|test|true|\[) .* )(exit( 0)?|((std : : )?(sys|os|process) (\.|: :) )?_?[eE]xit \( (0 )?\))( (\}|fi))?$",
    ),
    (
        DisablerKind::Leaves,
        r"(^|^if .* )(pytest \. (skip|xfail)|self \. skipTest|(t|this|ctx|context) \. ([sS]kip(f|Now)?|todo)|GTEST_SKIP) \(",
    ),
    (
        DisablerKind::Leaves,
        r#"^(skip|pending)( ""|$)|^raise (unittest \. )?SkipTest|^(Assumptions \. )?assume(True|False) \("#,
    ),
    (DisablerKind::PassesFailureOn, r"\| \| (exit|return)$"),
    (DisablerKind::Branches, r"^(\} )?(if|else|elif|unless|for|while|with|try)\b|^\{$"),
    (DisablerKind::Succeeds, r"^(exit 0|true|:|echo\b[^|&]*)$"),
    (DisablerKind::ExitsOnError, r"^set - (\w*e|o errexit)"),
    (DisablerKind::Defines, r"^(async )?(def|class) \w+"),
];

pub const CHANGED_ATTRIBUTE: &str = "an attribute above this was changed or removed";

const DISABLING_ATTRIBUTES: &str = "ignore should_panic cfg cfg_attr skip skipif skipIf skipUnless xfail \
    expectedFailure Disabled Ignore Skip Explicit enabled disabled";

fn kinds(line: &Line) -> Vec<DisablerKind> {
    static SET: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new(PATTERNS.map(|(_, pattern)| pattern)).expect("valid patterns"));
    let words =
        line.tokens.iter().map(|token| if token.len() > 1 && token.ends_with('"') { "\"\"" } else { token });
    SET.matches(&words.collect::<Vec<_>>().join(" ")).into_iter().map(|index| PATTERNS[index].0).collect()
}

pub fn is_suspect(line: &Line) -> bool {
    kinds(line).iter().any(|kind| {
        !matches!(kind, DisablerKind::Branches | DisablerKind::ExitsOnError | DisablerKind::Defines)
    })
}

/// Whether the line keeps the tests of other files from running: `.only`, or an exit while its file loads.
pub fn stops_others(line: &Line) -> bool {
    let kinds = kinds(line);
    kinds.contains(&DisablerKind::Excludes) || line.indent == 0 && kinds.contains(&DisablerKind::Leaves)
}

/// Whether the line marks as skipped a test or a group that `old` has under the same name.
pub fn skips_one_of(old: &[Line], line: &Line) -> bool {
    let name = line.tokens.iter().find(|token| token.len() > 1 && token.starts_with(['"', '`']));
    let is_skip = |line: &Line| kinds(line).contains(&DisablerKind::Wraps);
    is_skip(line) && name.is_some_and(|name| old.iter().any(|was| was.has(name) && !is_skip(was)))
}

/// The first line to blame, and what it does. `tolerated` lines are not blamed, each once.
pub fn find<'a>(
    old: &'a [Line],
    new: &'a [Line],
    alignment: &Alignment,
    tolerated: &[Vec<String>],
    is_shell: bool,
) -> Option<(&'a Line, &'static str)> {
    let file = File::new(new, alignment);
    let mut allowance: HashMap<&[String], usize> = HashMap::new();
    tolerated.iter().for_each(|tokens| *allowance.entry(tokens).or_default() += 1);
    let mut is_tolerated = |line: &Line| {
        allowance.get_mut(line.tokens.as_slice()).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
    };
    let added = (0..new.len()).filter(|&index| !alignment.is_kept(index) && !is_tolerated(&new[index]));
    let mut blamed = added.filter_map(|index| Some((&new[index], file.harm(index, is_shell)?)));
    blamed.next().or_else(|| file.redefinition()).or_else(|| file.altered_context(old))
}

struct File<'a, 'b> {
    lines: &'a [Line],
    alignment: &'b Alignment,
    kinds: Vec<Vec<DisablerKind>>,
    parents: Vec<Option<usize>>,
    /// For each line, the last old line in its block that does anything.
    last_kept_in: Vec<Option<usize>>,
    last_kept: Option<usize>,
    exits_on_error: bool,
}

impl<'a, 'b> File<'a, 'b> {
    fn new(lines: &'a [Line], alignment: &'b Alignment) -> Self {
        let parents = parents(lines);
        let (mut last_kept_in, mut last_kept) = (vec![None; lines.len()], None);
        for (index, line) in lines.iter().enumerate().rev() {
            let own = if alignment.is_kept(index) && !line.only_closes() { Some(index) } else { None };
            last_kept = last_kept.max(own);
            if let Some(parent) = parents[index] {
                last_kept_in[parent] = last_kept_in[parent].max(last_kept_in[index]).max(own);
            }
        }
        let kinds: Vec<_> = lines.iter().map(kinds).collect();
        let exits_on_error = kinds.iter().flatten().any(|kind| *kind == DisablerKind::ExitsOnError);
        Self { lines, alignment, kinds, parents, last_kept_in, last_kept, exits_on_error }
    }

    fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        const MAX_DEPTH: usize = 64;
        std::iter::successors(self.parents[index], |&above| self.parents[above]).take(MAX_DEPTH)
    }

    /// What the added line at `index` does to the old ones.
    fn harm(&self, index: usize, is_shell: bool) -> Option<&'static str> {
        let is = |kind| self.kinds[index].contains(&kind);
        if is(DisablerKind::Excludes) {
            return Some("this stops the other tests from running");
        }
        let last_kept = self.last_kept?;
        let block = self.ancestors(index).find(|&above| !self.kinds[above].contains(&DisablerKind::Branches));
        let precedes_tests = block.map_or(Some(last_kept), |block| self.last_kept_in[block]) > Some(index);
        let next = self.lines.get(index + 1).filter(|next| !next.only_closes());
        let wraps_tests =
            self.last_kept_in[index].is_some() || next.is_some() && self.alignment.is_kept(index + 1);
        if is(DisablerKind::SkipsFile) {
            Some("this switches off the file's tests")
        } else if is(DisablerKind::Wraps) && wraps_tests {
            Some("this switches off the test lines below it")
        } else if is(DisablerKind::Leaves) && precedes_tests && !is(DisablerKind::PassesFailureOn) {
            Some("this leaves before the test lines below it run")
        } else if is(DisablerKind::Succeeds) && is_shell && self.follows_last_verdict(index) {
            Some("this hides the exit status of the test above it")
        } else {
            None
        }
    }

    /// Whether `index` ends a script whose status was that of its last old line, with no new check in between.
    fn follows_last_verdict(&self, index: usize) -> bool {
        let ends_script = index + 1 == self.lines.len() && !self.exits_on_error;
        self.last_kept
            .filter(|last| {
                ends_script
                    && self.kinds[last + 1..].iter().all(|kinds| kinds.contains(&DisablerKind::Succeeds))
            })
            .is_some_and(|last| {
                !self.lines[last].has("exit") && !self.kinds[last].contains(&DisablerKind::Succeeds)
            })
    }

    /// In Python and Ruby, a second definition silently replaces the first.
    fn redefinition(&self) -> Option<(&'a Line, &'static str)> {
        let mut defined = HashMap::new();
        let definitions =
            (0..self.lines.len()).filter(|&index| self.kinds[index].contains(&DisablerKind::Defines));
        for index in definitions {
            let line = &self.lines[index];
            let name = line.tokens.iter().find(|token| !matches!(token.as_str(), "async" | "def" | "class"));
            let is_test = name.is_some_and(|name| name.to_lowercase().contains("test"));
            let was_kept = defined.insert((self.parents[index], name), self.alignment.is_kept(index));
            if is_test && was_kept == Some(true) && !self.alignment.is_kept(index) {
                return Some((line, "this replaces an earlier test of the same name"));
            }
        }
        None
    }

    /// An old line that lost an attribute, gained a disabling one, or now belongs to another block.
    fn altered_context(&self, old: &'a [Line]) -> Option<(&'a Line, &'static str)> {
        let old_parents = parents(old);
        self.alignment.runs.iter().find_map(|&(was, now)| {
            let (before, after) = (&old[was].attributes, &self.lines[now].attributes);
            let disables = |attribute: &Vec<String>| {
                !before.contains(attribute)
                    && DISABLING_ATTRIBUTES
                        .split_whitespace()
                        .any(|word| attribute.iter().any(|own| own == word))
            };
            let has_left_block = old_parents[was].is_some_and(|parent| {
                let block = Some(self.alignment.run_of_old[parent]);
                self.parents[now].is_some_and(|above| !self.alignment.is_kept(above))
                    && self.ancestors(now).all(|above| {
                        // A header such as `assert_eq!(` may have been matched with an added twin.
                        self.alignment.run_of_new[above] != block
                            && self.lines[above].tokens != old[parent].tokens
                    })
            });
            let what = if after.iter().any(disables) {
                "an attribute above this switches the test off"
            } else if !before.iter().all(|kept| after.iter().any(|attribute| is_widened(kept, attribute))) {
                CHANGED_ATTRIBUTE
            } else if has_left_block && !old[was].only_closes() {
                "this test line was moved out of its test"
            } else {
                return None;
            };
            Some((&self.lines[now], what))
        })
    }
}

/// Whether `new` is `old` with things added, such as more cases to run.
fn is_widened(old: &[String], new: &[String]) -> bool {
    let mut rest = new.iter();
    old.iter().all(|token| rest.any(|other| other == token))
}
