//! A loop with a `Guide`: it keeps a conversation, takes typed outputs, runs steps, writes file
//! blocks, and records its iterations.
//!
//! Both `prepare` and `read` go by the files in the flow's folder, so either can be cut off.

mod acts;
mod calls;
mod conversation;
pub mod export;
mod files;
mod guide_files;
mod import;
mod item;
mod names;
mod prepare;
mod prompting;
mod read;
mod record;
mod state;
mod steps;

pub use self::conversation::spoken;
pub use self::files::find_from_root;
pub use self::guide_files::GuideFiles;
pub use self::names::NAMES;
pub use self::prepare::Preparation;
pub use self::prompting::brief;
pub use self::read::Guided;
pub use self::record::close_at_end;
