//! Which files hold tests.

use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use regex::Regex;

use super::lex::{Syntax, lex};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::frozen::Listing;

const FOLDERS: [&str; 7] = ["test", "tests", "Tests", "__tests__", "spec", "testdata", "__snapshots__"];
const NAMES: &str = r"(?x)(^|/)(
    test[_-][^/]+\.\w+ | tests?\.\w+ | conftest\.py | [^/]+[._-](test|tests|spec)\.\w+
    | [^/]*[a-z0-9](Test|Tests|Spec|IT)\.(java|kt|scala|groovy|cs|php|swift) | Test[A-Z][^/]*\.java | [^/]+\.bats
)$";
/// Beside the tests, but not tests: prose, settings and workflows named `test.yml`.
const NOT_CODE: [&str; 9] = [".md", ".rst", ".txt", ".yml", ".yaml", ".json", ".toml", ".log", ".xml"];

#[derive(Clone, Debug)]
pub struct Matcher {
    /// `None` stands for the usual names, and Rust's inline test modules.
    globs: Option<GlobSet>,
}

impl Matcher {
    /// A glob with no `/` matches in any folder, and one that names a folder matches all of it.
    pub fn new(globs: &[String]) -> Result<Self> {
        let invalid = |error: globset::Error| {
            Diagnostic::error(format!("`tests`: {error}"))
                .help("write globs such as \"tests/**\" or \"*.test.js\"")
        };
        let mut set = GlobSetBuilder::new();
        for glob in globs {
            let anywhere = if glob.contains('/') { "" } else { "**/" };
            let glob = glob.trim_start_matches("./").trim_matches('/');
            for pattern in [format!("{anywhere}{glob}"), format!("{anywhere}{glob}/**")] {
                set.add(GlobBuilder::new(&pattern).literal_separator(true).build().map_err(invalid)?);
            }
        }
        let globs = if globs.is_empty() { None } else { Some(set.build().map_err(invalid)?) };
        Ok(Self { globs })
    }

    pub fn may_hold_tests(&self, path: &str) -> bool {
        self.is_test_file(path) || self.globs.is_none() && path.ends_with(".rs")
    }

    pub fn is_test_file(&self, path: &str) -> bool {
        let Some(globs) = &self.globs else {
            let is_in_folder = path.rsplit('/').skip(1).any(|folder| FOLDERS.contains(&folder));
            return is_in_folder && !path.ends_with(".md") || has_test_name(path);
        };
        globs.is_match(path)
    }

    pub(super) fn list(&self, path: &str, text: &str) -> Listing {
        if !self.may_hold_tests(path) {
            return Listing::default();
        }
        let syntax = Syntax::of(path);
        let text = text.trim_start_matches('\u{feff}');
        Listing::new(text, &lex(text, syntax), syntax, self.is_test_file(path))
    }
}

pub fn has_test_name(path: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(NAMES).expect("a valid pattern"));
    PATTERN.is_match(path) && !NOT_CODE.iter().any(|ending| path.ends_with(ending))
}
