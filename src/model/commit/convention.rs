//! What a repository shows of how its commits are to be worded.

use std::sync::LazyLock;

use regex::Regex;

const FEWEST_SUBJECTS: usize = 3;
const PERCENT_THAT_AGREE: usize = 70;
const EXAMPLES: usize = 5;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Convention {
    /// The script of the commit-msg hook. It is empty if it is no short text.
    pub hook: Option<String>,
    /// The file that configures commitlint.
    pub commitlint: Option<String>,
    /// What most recent subjects share.
    pub shape: Option<Shape>,
    /// The latest subjects of that shape.
    pub examples: Vec<String>,
}

/// How a subject starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `feat(scope): `
    Conventional,
    /// `ABC-12 `
    Ticket,
    /// `[core] `
    Bracket,
    /// `:bug: `, or the sign itself
    Emoji,
    /// `parser: `
    Area,
}

static STARTS: LazyLock<[(Shape, Regex); 5]> = LazyLock::new(|| {
    let types = "build|chore|ci|deps|docs|feat|fix|perf|refactor|release|revert|style|test";
    let starts = [
        (Shape::Conventional, format!(r"^({types})(\([^()]+\))?!?: ")),
        (Shape::Ticket, r"^[A-Z][A-Z0-9]+-[0-9]+:? ".into()),
        (Shape::Bracket, r"^\[[^\]]+\]:? ".into()),
        (Shape::Emoji, r"^(:[a-z0-9_+-]+:|\p{Extended_Pictographic}\u{fe0f}?) ".into()),
        (Shape::Area, r"^[^\s:]+: ".into()),
    ];
    starts.map(|(shape, pattern)| (shape, Regex::new(&pattern).expect("the pattern is valid")))
});

impl Shape {
    /// A subject's shape, and the start that gives it that shape.
    pub fn of(subject: &str) -> Option<(Self, &str)> {
        STARTS.iter().find_map(|(shape, start)| Some((*shape, start.find(subject)?.as_str())))
    }

    /// `docs: ` names an area as well as a type.
    pub fn fits(self, subject: &str) -> bool {
        let found = Self::of(subject).map(|(shape, _)| shape);
        found == Some(self) || self == Self::Area && found == Some(Self::Conventional)
    }
}

impl Convention {
    /// From the latest subjects that people wrote, newest first.
    pub fn of_history(subjects: &[&str]) -> Self {
        let is_shared = |shape: &Shape| {
            let count = subjects.iter().filter(|subject| shape.fits(subject)).count();
            count >= FEWEST_SUBJECTS && count * 100 >= subjects.len() * PERCENT_THAT_AGREE
        };
        let shape = STARTS.iter().map(|(shape, _)| *shape).find(is_shared);
        let examples = subjects.iter().filter(|subject| shape.is_some_and(|shape| shape.fits(subject)));
        Self {
            shape,
            examples: examples.take(EXAMPLES).map(|it| it.to_string()).collect(),
            ..Self::default()
        }
    }

    pub fn exists(&self) -> bool {
        self.hook.is_some() || self.commitlint.is_some() || self.shape.is_some()
    }

    /// Commitlint is taken to mean Conventional Commits, unless the history shows something else.
    pub fn expected_shape(&self) -> Option<Shape> {
        self.shape.or(self.commitlint.as_ref().map(|_| Shape::Conventional))
    }
}
