//! The machine: files, processes, the sandbox, git and GitHub. What differs between Linux and macOS is here.
//!
//! It imports only `model`.

pub mod fs;
pub mod git;
pub mod github;
mod memory;
pub mod process;
pub mod sandbox;
