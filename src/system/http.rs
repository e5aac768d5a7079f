//! What every HTTP client of ours starts from, and how its errors are told.

use std::error::Error;

pub fn client() -> reqwest::ClientBuilder {
    // It fails only when the provider is installed already.
    #[expect(deprecated, reason = "ring is what the NATS client uses, and it builds without CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().user_agent("ralph")
}

/// The layers above the deepest cause name the whole address, with any secret in it.
pub fn deepest_cause(error: &dyn Error) -> String {
    let deepest = std::iter::successors(Some(error), |&error| error.source()).last();
    deepest.unwrap_or(error).to_string()
}
