//! The product's parsers, compiled from their own files. They are pure, so they need nothing else
//! of it, and the product exports nothing for the sake of fuzzing.

#[path = "../../src/backend/mod.rs"]
pub mod backend;
#[path = "../../src/diagnostic.rs"]
pub mod diagnostic;
#[path = "../../src/job.rs"]
pub mod job;
#[path = "../../src/junit/mod.rs"]
pub mod junit;
#[path = "../../src/project/claude_code/ralphrc.rs"]
pub mod ralphrc;
#[path = "../../src/reply/mod.rs"]
pub mod reply;
#[path = "../../src/tail.rs"]
pub mod tail;
#[path = "../../src/tracker/mod.rs"]
pub mod tracker;

#[path = "../../src/flow"]
pub mod flow {
    mod guide;
    mod model;
    pub use guide::*;
    pub use model::*;
}

/// Splits an input into `N` parts at bytes that UTF-8 never holds. Missing parts are empty.
pub fn parts<const N: usize>(input: &[u8]) -> [&[u8]; N] {
    let mut parts = input.splitn(N, |&byte| byte == 0xff);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}
