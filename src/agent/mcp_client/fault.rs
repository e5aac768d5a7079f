//! Why a call gave no result.

use std::error::Error;

use crate::system::http::deepest_cause;

/// The first two are worded to follow the server's name.
pub enum Fault {
    /// Worth one more try.
    Unreachable(String),
    /// Another try would only be refused again.
    Denied(String),
    /// The server is well, and this call failed.
    Tool(String),
}

impl Fault {
    pub fn broken(error: impl Error) -> Self {
        Self::Unreachable(format!("cannot be reached: {}", deepest_cause(&error)))
    }

    pub fn ended() -> Self {
        Self::Unreachable("ended before it answered".into())
    }
}
