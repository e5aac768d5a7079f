//! A problem told to a person: where it is, what it is, and what to do about it.

use std::error::Error;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use nix::errno::Errno;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub kind: DiagnosticKind,
    pub message: String,
    pub place: Option<Box<Place>>,
    pub help: Option<String>,
    /// The error that led to this one. `message` quotes it already.
    pub source: Option<Source>,
}

/// What code may branch on. The words are for people.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DiagnosticKind {
    DiskFull,
    /// The machine has no more open files, processes or memory to give.
    Exhausted,
    /// A file or folder may not be read or written.
    Denied,
    /// A program that ralph needs is not on PATH.
    NotInstalled,
    /// A YAML file has this key, which means nothing there.
    UnknownKey(Box<str>),
    /// A command needs this entry of `vars`, which is empty.
    EmptyVar(Box<str>),
    Other,
}

impl DiagnosticKind {
    pub fn of(error: &io::Error) -> Self {
        if let Some(inner) = error.get_ref().and_then(|inner| inner.downcast_ref::<Diagnostic>()) {
            return inner.kind.clone();
        }
        let errno = error.raw_os_error().map(Errno::from_raw);
        if matches!(errno, Some(Errno::EMFILE | Errno::ENFILE | Errno::ENOMEM | Errno::EAGAIN)) {
            return Self::Exhausted;
        }
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
                Self::DiskFull
            }
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => Self::Denied,
            _ => Self::Other,
        }
    }

    /// Whether this machine is at fault, so that other work would meet the same.
    pub fn is_of_the_machine(&self) -> bool {
        matches!(self, Self::DiskFull | Self::Exhausted | Self::Denied | Self::NotInstalled)
    }

    fn remedy(&self) -> Option<&'static str> {
        match self {
            Self::DiskFull => Some("the disk is full: free some space and run the same command again"),
            Self::Exhausted => Some(
                "this process has reached a limit on open files, processes or memory: \
                 raise it (see `ulimit -a`), or run fewer agents",
            ),
            _ => None,
        }
    }
}

/// Shared, so that a [`Diagnostic`] can be cloned. Two are equal if they say the same.
#[derive(Clone, Debug)]
pub struct Source(Arc<dyn Error + Send + Sync>);

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_string() == other.0.to_string()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub path: PathBuf,
    /// Counted from 1.
    pub line: usize,
    /// The line's text, and the bytes of it to underline.
    pub excerpt: Option<(String, Range<usize>)>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            kind: DiagnosticKind::Other,
            message: message.into(),
            place: None,
            help: None,
            source: None,
        }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Says `what: cause`, and keeps the cause. It has the kind of the first [`io::Error`] behind it.
    pub fn caused(what: impl fmt::Display, cause: impl Error + Send + Sync + 'static) -> Self {
        let mut chain = std::iter::successors(Some(&cause as &dyn Error), |&error| error.source());
        let kind =
            chain.find_map(|error| error.downcast_ref()).map_or(DiagnosticKind::Other, DiagnosticKind::of);
        let problem = Self::error(format!("{what}: {cause}")).of_kind(kind);
        Self { source: Some(Source(Arc::new(cause))), ..problem }
    }

    /// A failed file operation, such as `Diagnostic::io("write", path, &error)`.
    pub fn io(verb: &str, path: &Path, error: &io::Error) -> Self {
        let copy = match error.raw_os_error() {
            Some(code) => io::Error::from_raw_os_error(code),
            None => io::Error::new(error.kind(), error.to_string()),
        };
        let problem = Self::caused(format_args!("cannot {verb} {}", path.display()), copy);
        match problem.kind {
            DiagnosticKind::Denied => problem.help("check the permissions of the file and its folder"),
            _ => problem.on_disk_of(path),
        }
    }

    /// If a disk is full, says which: the one that holds `path`.
    pub fn on_disk_of(self, path: &Path) -> Self {
        if self.kind != DiagnosticKind::DiskFull {
            return self;
        }
        let Some(disk) = mount_point(path) else { return self };
        self.help(format!(
            "the disk is full: free some space on {} and run the same command again",
            disk.display()
        ))
    }

    /// A kind that has a remedy of its own brings it as the help.
    pub fn of_kind(mut self, kind: DiagnosticKind) -> Self {
        self.help = kind.remedy().map(String::from).or(self.help);
        self.kind = kind;
        self
    }

    /// A warning as an error, for a reader that ignores nothing.
    pub fn into_error(mut self) -> Self {
        if let DiagnosticKind::UnknownKey(key) = &self.kind {
            self.message = format!("unknown key `{key}`");
        }
        Self { severity: Severity::Error, ..self }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn at_line(mut self, path: &Path, line: usize) -> Self {
        self.place = Some(Box::new(Place { path: path.into(), line, excerpt: None }));
        self
    }

    /// Points at bytes of `text`. This counts the lines before them, so in a loop over a
    /// large file use [`Self::at_line`].
    pub fn at(mut self, path: &Path, text: &str, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |at| start + at);
        let end = text.floor_char_boundary(span.end.clamp(start, line_end));
        let line = memchr::memchr_iter(b'\n', &text.as_bytes()[..start]).count() + 1;
        let excerpt = (text[line_start..line_end].to_owned(), start - line_start..end - line_start);
        self.place = Some(Box::new(Place { path: path.into(), line, excerpt: Some(excerpt) }));
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Several lines for a terminal, with paths shown relative to `base`.
    pub fn render(&self, base: &Path, colour: bool) -> String {
        let level = if self.is_error() { Level::ERROR } else { Level::WARNING };
        let message = self.message.replace(&format!(" {}/", base.display()), " ");
        let mut group = Group::with_title(level.primary_title(message));
        if let Some(place) = &self.place {
            let path = place.path.strip_prefix(base).unwrap_or(&place.path).display().to_string();
            group = match &place.excerpt {
                Some((text, span)) => group.element(
                    Snippet::source(text)
                        .line_start(place.line)
                        .path(path)
                        .annotation(AnnotationKind::Primary.span(span.clone())),
                ),
                None => group.element(annotate_snippets::Origin::path(path).line(place.line)),
            };
        }
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        let mut text = renderer.render(&[group]);
        if let Some(help) = &self.help {
            text.push_str("\nhelp: ");
            text.push_str(help);
        }
        text
    }
}

fn mount_point(path: &Path) -> Option<PathBuf> {
    let real = path.ancestors().find_map(|path| path.canonicalize().ok())?;
    let device = |path: &Path| path.metadata().map(|file| file.dev()).ok();
    // On an overlay, a file may have another device than its folder.
    let folder = real.ancestors().find(|path| path.is_dir())?;
    folder.ancestors().take_while(|above| device(above) == device(folder)).last().map(Path::to_owned)
}

/// For events, pages and tool results: one line, unless the message has more.
impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(out, "{}:{}: ", place.path.display(), place.line)?;
        }
        out.write_str(&self.message)?;
        match &self.help {
            // It would seem to be a part of the output that is quoted.
            Some(help) if self.message.contains('\n') => write!(out, "\nhelp: {help}"),
            Some(help) => write!(out, " ({help})"),
            None => Ok(()),
        }
    }
}

/// Between machines a problem travels as its one line.
impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Diagnostic {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        String::deserialize(input).map(Self::error)
    }
}

impl Error for Diagnostic {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.source.as_ref()?.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_keeps_the_kind_and_the_cause_of_an_io_error() {
        let kinds = [
            (Errno::ENOSPC, DiagnosticKind::DiskFull),
            (Errno::EDQUOT, DiagnosticKind::DiskFull),
            (Errno::EMFILE, DiagnosticKind::Exhausted),
            (Errno::EACCES, DiagnosticKind::Denied),
            (Errno::ENOENT, DiagnosticKind::Other),
        ];
        for (errno, kind) in kinds {
            let problem = Diagnostic::io("write", Path::new("a"), &errno.into());
            let cause = problem.source().and_then(|cause| cause.downcast_ref::<io::Error>());
            assert_eq!(cause.unwrap().raw_os_error(), Some(errno as i32));
            assert_eq!(problem.kind, kind);
            assert_eq!(Diagnostic::caused("cannot save", problem).kind, kind);
        }
    }
}
