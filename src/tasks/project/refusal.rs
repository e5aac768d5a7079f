//! Why an operation on flows, templates or archives failed, for callers that answer by kind.

use crate::model::diagnostic::Diagnostic;

pub type Refusable<T> = Result<T, Refusal>;

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub kind: RefusalKind,
    pub problem: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// The request makes no sense.
    Invalid,
    /// It would change something built in, or reach outside its folder.
    Forbidden,
    Missing,
    Exists,
    /// A run is live.
    Busy,
    /// The disk, or a file on it, failed us.
    Broken,
}

impl RefusalKind {
    pub(super) fn because(self, message: impl Into<String>, help: impl Into<String>) -> Refusal {
        self.with(Diagnostic::error(message).help(help))
    }

    pub(super) fn with(self, problem: Diagnostic) -> Refusal {
        Refusal { kind: self, problem }
    }
}

impl From<Diagnostic> for Refusal {
    fn from(problem: Diagnostic) -> Self {
        RefusalKind::Broken.with(problem)
    }
}

/// A name for something new, which must be safe in a path, a URL and a pasted command.
pub fn new_name(what: &str, name: &str) -> Refusable<()> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_');
    if is_plain && (1..=50).contains(&name.len()) && !name.starts_with('-') {
        return Ok(());
    }
    Err(RefusalKind::Invalid.because(
        format!("{name:?} cannot be the name of a {what}"),
        "use up to 50 letters, digits, `-` and `_`, starting with a letter or digit",
    ))
}

/// A name for something that may exist already: any one visible folder.
pub fn folder_name(what: &str, name: &str) -> Refusable<()> {
    if name.is_empty() || name.starts_with('.') || name.contains(['/', '\\', '\0']) {
        return Err(RefusalKind::Invalid
            .because(format!("{name:?} is not the name of a {what}"), "give a name, not a path"));
    }
    Ok(())
}
