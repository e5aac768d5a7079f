//! The checks: a project's tests, and whatever sets up its gate. An agent can rewrite both, so this
//! tells which files they are, and what the tree would be with its checks or its code put back.

mod changes;
mod manifest;
mod scripts;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

pub use self::changes::{Changes, Edit};
use self::manifest::Manifest;
use crate::model::diagnostic::Result;
use crate::system::fs;
use crate::verify::test_guard::Matcher;

const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// Files that are nothing but the settings of a runner or a linter.
const SETTINGS: &str = r"(?x)(^|/)(
    \.?pytest\.(ini|toml) | conftest\.py | (site|user)customize\.py | tox\.(ini|toml) | noxfile\.py | \.coveragerc
    | \.?ruff\.toml | \.?mypy\.ini | \.flake8 | \.?pylintrc | pyrightconfig\.json
    | (vitest|vite|jest|babel|eslint|playwright|cypress|karma|ava)[.-](\w+\.)?(config|conf|setup|workspace)\.[\w.]+
    | setupTests\.\w+ | __mocks__/.+ | \.(mocharc|babelrc|eslintrc|nycrc|c8rc|taprc)[\w.]* | \.eslintignore | \.npmrc
    | tsconfig[\w.]*\.json | biome\.jsonc?
    | \.cargo/config(\.toml)? | \.config/nextest\.toml | \.?clippy\.toml | \.golangci\.\w+
    | \.mvn/(maven|jvm)\.config | junit-platform\.properties | \.rspec | phpunit\.xml[\w.]*
)$";

#[derive(Clone, Copy, Debug, PartialEq)]
enum FileKind {
    Tests,
    /// Rust code, which may have tests in it.
    Inline,
    Settings,
    /// Run by the gate, and not named like a test.
    Script,
    /// Part of it sets up the gate. The rest, such as its dependencies, goes with the code.
    Manifest(Manifest),
}

#[derive(Clone, Debug)]
pub struct Checks {
    pub matcher: Matcher,
    scripts: BTreeSet<String>,
    has_gate: bool,
}

impl Checks {
    /// For where nothing is compared.
    pub fn none(tests: &[String]) -> Result<Self> {
        Self::new(tests, None, |_| String::new())
    }

    /// `earlier` gives a file's text where that is to count in place of the one in `root`.
    pub fn in_folder(
        root: &Path,
        tests: &[String],
        gate: Option<&str>,
        earlier: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let read = |path: &str| Some(fs::read_text(&root.join(path), MAX_SCRIPT_BYTES).ok()??.into_plain());
        Self::new(tests, gate, |path| earlier(path).or_else(|| read(path)).unwrap_or_default())
    }

    pub fn runs_the_same(&self, other: &Self) -> bool {
        self.scripts == other.scripts
    }

    /// `tests` are the flow's globs. `read` gives a file's text, or nothing if it is absent.
    pub fn new(tests: &[String], gate: Option<&str>, read: impl Fn(&str) -> String) -> Result<Self> {
        let scripts = gate.map(|line| scripts::run_by(line, &read)).unwrap_or_default();
        Ok(Self { matcher: Matcher::new(tests)?, scripts, has_gate: gate.is_some() })
    }

    /// Whether the gate runs this script, or has `make` or a package manager read this file.
    pub fn is_run_by_gate(&self, path: &str) -> bool {
        self.scripts.contains(path)
    }

    pub fn may_be_in(&self, path: &str) -> bool {
        self.kind(path).is_some()
    }

    fn kind(&self, path: &str) -> Option<FileKind> {
        static NAMES: LazyLock<Regex> = LazyLock::new(|| Regex::new(SETTINGS).expect("a valid pattern"));
        if self.has_gate && NAMES.is_match(path) {
            Some(FileKind::Settings)
        } else if self.matcher.is_test_file(path) {
            Some(FileKind::Tests)
        } else if self.matcher.may_hold_tests(path) {
            Some(FileKind::Inline)
        } else if self.has_gate
            && let Some(manifest) = Manifest::of(path)
        {
            Some(FileKind::Manifest(manifest))
        } else if self.scripts.contains(path) {
            Some(FileKind::Script)
        } else {
            None
        }
    }
}
