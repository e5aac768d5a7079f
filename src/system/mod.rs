//! The machine: files, processes, the sandbox, git and forges. What differs between Linux and macOS is here.
//!
//! It imports only `model`.

pub mod forge;
pub mod fs;
pub mod git;
pub mod http;
mod memory;
pub mod process;
pub mod sandbox;
