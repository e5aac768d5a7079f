//! Finding and loading flows, and the templates and other tools' layouts that they come from.

pub mod archive;
mod blank;
mod claude_code;
pub mod companions;
mod definition;
pub mod demo;
pub mod detect;
pub mod do_list;
pub mod documents;
mod find;
pub mod flows;
mod folder;
pub mod init;
pub mod last_flags;
pub mod life;
mod load;
mod loaded;
mod places;
pub mod planned_branch;
mod refusal;
mod stand_in;
pub mod stores;
pub mod templates;

pub use claude_code::{claude_code_at, split_list};
pub use find::{Found, all, find, names_a_store};
pub use loaded::{Layout, Project};
pub use places::root;
pub use refusal::{Refusal, RefusalKind};
pub use stand_in::stand_in;

#[cfg(test)]
mod tests;
