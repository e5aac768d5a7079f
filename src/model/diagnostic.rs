//! A problem told to a person: where it is, what it is, and what to do about it.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub place: Option<Box<Place>>,
    pub help: Option<String>,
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
        Self { severity: Severity::Error, message: message.into(), place: None, help: None }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// A failed file operation, such as `Diagnostic::io("write", path, &error)`.
    pub fn io(verb: &str, path: &Path, error: &std::io::Error) -> Self {
        use std::io::ErrorKind;
        let problem = Self::error(format!("cannot {verb} {}: {error}", path.display()));
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                problem.help("the disk is full: free some space and run the same command again")
            }
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                problem.help("check the permissions of the file and its folder")
            }
            _ => problem,
        }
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

/// One line, for events, pages and tool results.
impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(out, "{}:{}: ", place.path.display(), place.line)?;
        }
        out.write_str(&self.message)?;
        self.help.as_ref().map_or(Ok(()), |help| write!(out, " ({help})"))
    }
}

impl std::error::Error for Diagnostic {}
