//! What to run, and the ways in which it can end.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::listening::Port;
use crate::system::sandbox::Confinement;

#[derive(Clone, Debug)]
pub struct Spec {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    /// Added to our own environment.
    pub env: Vec<(String, String)>,
    /// The child's whole input; it need not read it.
    pub stdin: Vec<u8>,
    pub timeout: Duration,
    /// The longest silence on both output streams.
    pub idle: Option<Duration>,
    pub sandbox: Confinement,
    /// Is told, at once, of the first port of each kind that the command is seen to listen on.
    pub on_listen: Option<fn(Port)>,
}

impl Spec {
    pub fn shell(line: &str, cwd: &Path, timeout: Duration) -> Self {
        let argv = vec!["sh".into(), "-c".into(), line.into()];
        Self {
            argv,
            cwd: cwd.into(),
            env: Vec::new(),
            stdin: Vec::new(),
            timeout,
            idle: None,
            sandbox: Confinement::default(),
            on_listen: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// What a reader of the output wants to happen to the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Continue,
    /// It has said its last word: end it in five seconds, unless `Continue` follows.
    Linger,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    /// It died of this signal, or sent it to its parent.
    Signal(i32),
    TimedOut,
    Idle,
    Cancelled,
    /// On [`Next::Linger`] or [`Next::End`].
    Ended,
}
