//! The product's parsers, compiled from their own files. They are pure, so they need nothing else
//! of it, and the product exports nothing for the sake of fuzzing.

#[path = "../../src/model"]
pub mod model {
    pub mod diagnostic;
    pub mod hash;
    pub mod item;
    pub mod json_rpc;
    pub mod roll;
    pub mod tail;
    pub mod text;

    pub mod flow {
        mod duration;
        mod guide;
        mod model;
        mod presets;
        mod scalars;
        mod shipping_keys;
        pub use guide::*;
        pub use model::*;
        pub use presets::*;
        pub use shipping_keys::*;
    }
}

#[path = "../../src/verify"]
pub mod verify {
    pub mod junit;
}

#[path = "../../src/agent"]
pub mod agent {
    pub mod backend;
    pub mod reply;
}

#[path = "../../src/tasks"]
pub mod tasks {
    pub mod tracker;
}

#[path = "../../src/tasks/project/claude_code/ralphrc.rs"]
pub mod ralphrc;

/// Splits an input into `N` parts at bytes that UTF-8 never holds. Missing parts are empty.
pub fn parts<const N: usize>(input: &[u8]) -> [&[u8]; N] {
    let mut parts = input.splitn(N, |&byte| byte == 0xff);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}
