//! Why a call gave no result.

use std::error::Error;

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
    /// Tells the deepest cause, since the layers above it name the whole address, with any secret in it.
    pub fn broken(error: impl Error) -> Self {
        let mut cause: &dyn Error = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        Self::Unreachable(format!("cannot be reached: {cause}"))
    }

    pub fn ended() -> Self {
        Self::Unreachable("ended before it answered".into())
    }
}
