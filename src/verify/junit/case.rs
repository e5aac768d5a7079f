//! One test case: as it is read, and as a failure is reported.

/// How much of one failure's text is searched for its details.
pub const MAX_TEXT_BYTES: usize = 64 << 10;

#[derive(Debug, Default, PartialEq)]
pub struct Failure {
    pub name: String,
    pub message: String,
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// A `<testcase>`, as far as it has been read.
#[derive(Default)]
pub struct TestCase {
    pub(super) name: String,
    pub(super) class: String,
    pub(super) file: Option<String>,
    pub(super) line: Option<u32>,
    pub(super) has_failed: bool,
    pub(super) is_skipped: bool,
    pub(super) message: String,
    pub(super) text: String,
}
