//! The flags with which `run` and `worker` reach a NATS server.

use std::path::PathBuf;

use crate::model::diagnostic::Result;
use crate::run::remote::{Access, Server};

#[derive(Debug, Default, clap::Args)]
pub struct RemoteChoice {
    /// The NATS server where runs and workers meet, such as tls://nats.example.com:4222
    ///
    /// Credentials come from RALPH_REMOTE_USER and RALPH_REMOTE_PASSWORD, RALPH_REMOTE_TOKEN,
    /// --remote-creds or the URL. Off loopback, they and TLS are required.
    #[arg(long, value_name = "URL", help_heading = "Many machines")]
    pub remote: Option<String>,
    /// Jobs go only to the workers of the same pool [default: default]
    #[arg(long, value_name = "NAME", requires = "remote", help_heading = "Many machines")]
    pub pool: Option<String>,
    /// The certificate of the authority that signed the server's [default: the system's]
    #[arg(long, value_name = "FILE", requires = "remote", help_heading = "Many machines")]
    pub remote_ca: Option<PathBuf>,
    /// A NATS credentials file, or a file with an nkey seed
    #[arg(long, value_name = "FILE", requires = "remote", help_heading = "Many machines")]
    pub remote_creds: Option<PathBuf>,
    /// Do without TLS and credentials; anyone who reaches the server can then run commands on workers
    #[arg(long, requires = "remote", help_heading = "Many machines")]
    pub remote_insecure: bool,
}

impl RemoteChoice {
    pub fn server(&self) -> Result<Option<Server>> {
        let access = Access {
            pool: self.pool.clone(),
            creds: self.remote_creds.clone(),
            ca: self.remote_ca.clone(),
            insecure: self.remote_insecure,
        };
        self.remote.as_ref().map(|url| Server::new(url, access, |name| std::env::var(name).ok())).transpose()
    }
}
