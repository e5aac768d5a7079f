//! The scripts that measure the page in Chromium.

use std::path::Path;

use crate::support::{RALPH, Ran, Sandbox};
use crate::tools;

/// Plays a script of `tests/live/clients` in a new project, and gives one of the figures that it prints.
pub fn measure(script: &str, arguments: &[&str], figure: &str) -> f64 {
    let sandbox = Sandbox::new();
    let mut node = sandbox.command(tools::node());
    node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/live/clients").join(script)).args(arguments);
    node.env("RALPH", RALPH).env("CHROMIUM", tools::system("chromium"));
    node.env("NODE_PATH", tools::installed("npm/node_modules"));
    Ran::from(node.output().unwrap()).exits(0).json()[figure].as_f64().unwrap()
}
