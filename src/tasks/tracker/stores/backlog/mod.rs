//! Backlog.md: a folder with one markdown file for each task, whose YAML header holds its status.

mod apply;
pub mod files;
mod header;
mod parse;

pub use apply::apply;
pub use parse::parse;
