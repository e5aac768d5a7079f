//! Which server to use and as whom, and the rules for one that is not on this machine.

use std::net::IpAddr;
use std::path::PathBuf;

use async_nats::ServerAddr;

use crate::model::diagnostic::{Diagnostic, Result};

const USER: &str = "RALPH_REMOTE_USER";
const PASSWORD: &str = "RALPH_REMOTE_PASSWORD";
const TOKEN: &str = "RALPH_REMOTE_TOKEN";

pub(super) const HOW_TO_LOG_IN: &str = "set RALPH_REMOTE_USER and RALPH_REMOTE_PASSWORD, or \
    RALPH_REMOTE_TOKEN, or give a NATS credentials file with --remote-creds";
const THE_RISK: &str = "whoever can publish a job can run commands on every worker";
const LONGEST_POOL: usize = 48;

/// What the flags say, besides the URL.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub pool: Option<String>,
    pub creds: Option<PathBuf>,
    pub ca: Option<PathBuf>,
    pub insecure: bool,
}

#[derive(Clone)]
pub struct Server {
    /// Without credentials, so it may be shown.
    pub url: String,
    pub pool: String,
    pub(super) login: Login,
    pub(super) ca: Option<PathBuf>,
    pub(super) needs_tls: bool,
    is_loopback: bool,
    insecure: bool,
}

#[derive(Clone, PartialEq)]
#[cfg_attr(test, derive(Debug))]
pub(super) enum Login {
    None,
    Password { user: String, password: String },
    Token(String),
    File(PathBuf),
}

impl Server {
    pub fn new(url: &str, access: Access, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        // The URL may hold a password, so no error repeats it.
        let unusable = |why: &str| {
            Diagnostic::error(format!("--remote {why}")).help(
                "write it as nats://HOST:4222 or tls://HOST:4222; a password goes in RALPH_REMOTE_PASSWORD",
            )
        };
        let address: ServerAddr = url.trim().parse().map_err(|_| unusable("is not a NATS server's URL"))?;
        let host = address.host();
        if host.is_empty() || address.is_websocket() || address.clone().into_inner().path().len() > 1 {
            return Err(unusable("is not a NATS server's URL"));
        }
        let is_loopback = host.eq_ignore_ascii_case("localhost")
            || host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback());
        let host = if host.contains(':') { format!("[{host}]") } else { host.into() };
        let server = Self {
            url: format!("{}://{host}:{}", address.scheme(), address.port()),
            pool: pool_name(access.pool)?,
            login: login(&address, access.creds, |name| variable(name).filter(|value| !value.is_empty()))?,
            needs_tls: address.tls_required() || access.ca.is_some() || !is_loopback && !access.insecure,
            ca: access.ca,
            insecure: access.insecure,
            is_loopback,
        };
        if server.is_guarded() && server.login == Login::None {
            let problem =
                format!("{} is not on loopback, so it needs credentials and TLS: {THE_RISK}", server.url);
            return Err(
                Diagnostic::error(problem).help(format!("{HOW_TO_LOG_IN}; --remote-insecure does without"))
            );
        }
        Ok(server)
    }

    /// Whether TLS and credentials are compulsory.
    pub(super) fn is_guarded(&self) -> bool {
        !self.is_loopback && !self.insecure
    }

    /// Credentials protect nobody if the server lets others in without. `Ok` may hold a warning.
    pub(super) fn vet(&self, asks_for_credentials: bool, listens_on: &str) -> Result<Option<String>> {
        let is_exposed = listens_on.parse::<IpAddr>().is_ok_and(|ip| !ip.is_loopback());
        let url = &self.url;
        if self.is_guarded() && !asks_for_credentials {
            return Err(Diagnostic::error(format!("the server at {url} lets anyone in, and {THE_RISK}"))
                .help("add `authorization` to its configuration; --remote-insecure does without"));
        }
        Ok((is_exposed && !asks_for_credentials && !self.insecure).then(|| {
            format!(
                "the server at {url} listens on {listens_on} and lets anyone in, and {THE_RISK}; \
                 start it with `-a 127.0.0.1`"
            )
        }))
    }

    /// The command that adds a worker to this pool, given the same environment.
    pub fn worker_command(&self) -> String {
        let flags = [
            (self.pool != "default").then(|| format!(" --pool {}", self.pool)),
            self.ca.as_ref().and_then(|ca| Some(format!(" --remote-ca {}", ca.file_name()?.display()))),
            matches!(self.login, Login::File(_)).then(|| " --remote-creds FILE".into()),
            self.insecure.then(|| " --remote-insecure".into()),
        ];
        format!("ralph worker --remote {}{}", self.url, flags.into_iter().flatten().collect::<String>())
    }
}

fn pool_name(given: Option<String>) -> Result<String> {
    let name = given.unwrap_or_else(|| "default".into());
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    if !is_plain || !(1..=LONGEST_POOL).contains(&name.len()) {
        return Err(Diagnostic::error(format!("{name:?} cannot name a pool"))
            .help(format!("use up to {LONGEST_POOL} letters, digits, `-` and `_`")));
    }
    Ok(name)
}

/// A file beats the URL, which beats the environment.
fn login(
    address: &ServerAddr,
    file: Option<PathBuf>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Login> {
    let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let user = address.username().map(decoded);
    let password = address.password().map(decoded).or_else(|| variable(PASSWORD));
    if let Some(file) = file {
        return Ok(Login::File(file));
    }
    match (user, variable(USER), password) {
        (Some(user), _, Some(password)) | (None, Some(user), Some(password)) => {
            Ok(Login::Password { user, password })
        }
        (Some(token), _, None) => Ok(Login::Token(token)),
        (None, None, None) => Ok(variable(TOKEN).map_or(Login::None, Login::Token)),
        (None, Some(_), None) => Err(Diagnostic::error(format!("{USER} is set, and {PASSWORD} is not"))),
        (None, None, Some(_)) => {
            Err(Diagnostic::error("the server's password is given, and no user").help(format!("set {USER}")))
        }
    }
}
