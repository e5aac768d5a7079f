//! What every step of reading one flow shares: where keys stand, its variables, and its warnings.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::lookup::suggest;
use super::yaml::{Document, NodeKind};
use crate::model::diagnostic::{Diagnostic, DiagnosticKind, Result};

/// A file past this has one cause behind most of its warnings.
const MAX_WARNINGS: usize = 50;

/// The way to a value from the top of the file: keys, and positions in lists.
#[derive(Clone, Debug, Default)]
pub struct At(Vec<String>);

impl At {
    pub fn key(&self, step: impl ToString) -> Self {
        Self(self.0.iter().cloned().chain([step.to_string()]).collect())
    }

    pub fn of_loop(key: &str) -> Self {
        Self::default().key("loops").key(key)
    }
}

pub struct Reader<'a> {
    pub path: &'a Path,
    /// `None` for a flow that has no file.
    pub document: Option<&'a Document>,
    pub vars: BTreeMap<String, String>,
    notes: RefCell<Vec<Diagnostic>>,
    reported_vars: RefCell<BTreeSet<String>>,
}

impl<'a> Reader<'a> {
    pub fn new(path: &'a Path, document: Option<&'a Document>) -> Self {
        Self {
            path,
            document,
            vars: BTreeMap::new(),
            notes: RefCell::default(),
            reported_vars: RefCell::default(),
        }
    }

    /// Records a warning, or an error that stops a run but lets the flow be looked at.
    pub fn note(&self, problem: Diagnostic) {
        let mut notes = self.notes.borrow_mut();
        if (problem.is_error() || notes.len() < MAX_WARNINGS) && !notes.contains(&problem) {
            notes.push(problem);
        }
    }

    pub fn has_room_for_warnings(&self) -> bool {
        self.notes.borrow().len() < MAX_WARNINGS
    }

    pub fn into_notes(self) -> Vec<Diagnostic> {
        self.notes.into_inner()
    }

    pub fn error(&self, at: &At, message: impl Into<String>) -> Diagnostic {
        self.point(Diagnostic::error(message), self.span(at))
    }

    pub fn warning(&self, at: &At, message: impl Into<String>) -> Diagnostic {
        self.point(Diagnostic::warning(message), self.span(at))
    }

    pub fn point(&self, problem: Diagnostic, span: Option<Range<usize>>) -> Diagnostic {
        match self.document.zip(span) {
            Some((document, span)) => problem.at(self.path, &document.text, span),
            None => problem,
        }
    }

    /// The value at `at`, or else the last key on the way that the file has.
    fn span(&self, at: &At) -> Option<Range<usize>> {
        let mut node = &self.document?.root;
        let mut span = None;
        for step in &at.0 {
            let next = match &node.kind {
                NodeKind::List(items) => {
                    step.parse().ok().and_then(|at: usize| items.get(at)).map(|item| (item, &item.span))
                }
                _ => node.entry(step).map(|entry| (&entry.value, &entry.key_span)),
            };
            let Some((value, key_span)) = next else { break };
            let is_word = matches!(value.kind, NodeKind::Scalar(_)) && !value.is_null();
            span = Some(if is_word { &value.span } else { key_span });
            node = value;
        }
        span.cloned()
    }

    /// Fills in `{{vars.x}}`. Nothing else expands, so an item's text never becomes shell code.
    pub fn command(&self, line: &str, at: &At) -> Result<String> {
        static BRACES: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)\{\{\s*(vars|item)\.([\w-]+)\s*\}\}").expect("the pattern is valid")
        });
        if !line.contains("{{") {
            return Ok(line.into());
        }
        let (mut expanded, mut copied) = (String::new(), 0);
        for found in BRACES.captures_iter(line) {
            let name = &found[2];
            if &found[1] == "item" {
                return Err(self
                    .error(at, format!("`{}` does not expand in a command", &found[0]))
                    .help("use \"$RALPH_ITEM_ID\" or \"$RALPH_ITEM_TITLE\""));
            }
            expanded += &line[copied..found.get_match().start()];
            expanded += self.var(name, at)?;
            copied = found.get_match().end();
            if expanded.len() as u64 > super::MAX_BYTES {
                return Err(self.error(at, "this command grows past 1 MB when its variables are filled in"));
            }
        }
        Ok(expanded + &line[copied..])
    }

    fn var(&self, name: &str, at: &At) -> Result<&str> {
        let Some(value) = self.vars.get(name) else {
            let help = if self.vars.is_empty() {
                format!("add `vars: {{{name}: ...}}` to the flow")
            } else {
                suggest(name, self.vars.keys().map(String::as_str))
            };
            return Err(self.error(at, format!("`vars.{name}` is not defined")).help(help));
        };
        // An empty shell line exits with 0, so such a gate would pass everything.
        if value.trim().is_empty() && self.reported_vars.borrow_mut().insert(name.into()) {
            let at = At::default().key("vars").key(name);
            let help = match name {
                "test" => "set it to the command that runs this project's tests, such as `test: npm test`",
                _ => "give it a value",
            };
            let problem = self.error(&at, format!("`vars.{name}` is empty, and a command needs it"));
            self.note(problem.of_kind(DiagnosticKind::EmptyVar(name.into())).help(help));
        }
        Ok(value)
    }
}

/// An empty string means the same as no value.
pub fn filled(text: &Option<String>) -> Option<String> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(String::from)
}
