//! Files that people, agents and other runs change while we use them.

mod cache;
mod confine;
mod copy;
mod echo_lock;
mod encoding;
mod held;
mod input;
mod lock;
mod read;
mod remove;
mod replace;
mod room;
mod swap;
mod temp;
#[cfg(test)]
mod tests;
mod watch;

pub use cache::user_cache;
pub use confine::confine;
pub use copy::copy_tree;
pub use echo_lock::EchoLock;
pub use input::{read_given, read_saved};
pub use lock::Lock;
pub use read::{Stamp, TextFile, read_text, stamp};
pub use remove::remove;
pub use replace::{Replaced, Replacer};
pub use room::{check_room, disk_usage, free_bytes, most_open_files};
pub use temp::write_atomic;
pub use watch::Watch;
