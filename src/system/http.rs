//! What every HTTP client of ours starts from.

pub fn client() -> reqwest::ClientBuilder {
    // It fails only when the provider is installed already.
    #[expect(deprecated, reason = "ring is what the NATS client uses, and it builds without CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().user_agent("ralph")
}
