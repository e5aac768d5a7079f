//! What commands take from their process: its working folder, and an async runtime.

use std::path::PathBuf;

use crate::model::diagnostic::{Diagnostic, Result};

pub fn working_dir() -> Result<PathBuf> {
    std::env::current_dir().map_err(|error| Diagnostic::io("find", ".".as_ref(), &error))
}

/// One thread is enough: whatever blocks runs elsewhere, and no launch waits for a wake-up.
pub fn runtime() -> Result<tokio::runtime::Runtime> {
    let built = tokio::runtime::Builder::new_current_thread().enable_all().build();
    built.map_err(|error| Diagnostic::caused("cannot start", error))
}
