//! What the guard's child does before it becomes the command.

use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// On a strict command's own loopback, where nothing else has yet taken a port.
pub const PROXY_PORT: u16 = 47613;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// The root starts empty, and the command has its own processes and network, and no privileges.
    pub is_strict: bool,
    /// In order.
    pub mounts: Vec<Mount>,
    /// Where to listen on the command's loopback, for ralph to answer.
    pub ports: Vec<u16>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Mount {
    pub source: Source,
    pub at: OsString,
}

/// Paths are the machine's, as they are before any mount, except in `Mirror`.
#[derive(Debug, Serialize, Deserialize)]
pub enum Source {
    ReadOnly(OsString),
    Writable(OsString),
    /// A folder as the mounts so far have left it.
    Mirror(OsString),
    Overlay {
        lower: OsString,
        upper: OsString,
        work: OsString,
    },
    /// An empty folder in memory.
    Memory,
    Processes,
    Terminals,
    Link(OsString),
    /// An ordinary file with these contents.
    File(Vec<u8>),
    Copy(OsString),
}

impl Plan {
    /// Whether a strict command finds the machine's own file at `path`.
    pub fn shows(&self, path: &Path) -> bool {
        self.mounts.iter().filter(|mount| path.starts_with(&mount.at)).any(|mount| match &mount.source {
            Source::ReadOnly(from) | Source::Writable(from) | Source::Copy(from) => *from == mount.at,
            Source::Overlay { .. } | Source::Link(_) => true,
            _ => false,
        })
    }
}

impl Mount {
    pub fn new(source: Source, at: impl Into<OsString>) -> Self {
        Self { source, at: at.into() }
    }
}
