//! Opens the connection, and words what goes wrong with it.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, Event};

use super::Say;
use super::server::{HOW_TO_LOG_IN, Login, Server};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::Level;
use crate::system::fs;

/// A connection that has missed a few of these is opened afresh.
const PING: Duration = Duration::from_secs(4);
const LONGEST_RECONNECT_DELAY: Duration = Duration::from_secs(1);
const MAX_KEY_FILE_BYTES: u64 = 1 << 20;

/// Fails if the first attempt does. Once it has connected, the client reconnects for ever.
pub async fn connect(server: &Server, say: &Say) -> Result<Client> {
    let mut options = log_in(&server.login)?
        .name("ralph")
        .require_tls(server.needs_tls)
        .ping_interval(PING)
        .reconnect_delay_callback(|attempts| {
            (Duration::from_millis(100) * attempts.saturating_sub(1).min(100) as u32)
                .min(LONGEST_RECONNECT_DELAY)
        });
    if let Some(ca) = &server.ca {
        if !read(ca, "--remote-ca")?.contains("BEGIN CERTIFICATE") {
            return Err(Diagnostic::error(format!("{} holds no certificate", ca.display())).help(
                "--remote-ca takes the PEM file of the authority that signed the server's certificate",
            ));
        }
        options = options.add_root_certificates(ca.clone());
    }
    if !server.needs_tls {
        // Its peers in a cluster are on other machines, and the way there would be in the clear.
        options = options.ignore_discovered_servers();
    }
    let options = options.event_callback(reporter(server.url.clone(), say.clone()));
    let client = options.connect(&server.url).await.map_err(|error| explain(server, &error))?;
    let info = client.server_info();
    if let Some(warning) = server.vet(info.auth_required, &info.host)? {
        say(Level::Warning, warning);
    }
    if !info.jetstream {
        return Err(Diagnostic::error(format!("the server at {} runs without JetStream", server.url))
            .help("start it with `-js`, or add `jetstream {}` to its configuration"));
    }
    Ok(client)
}

fn log_in(login: &Login) -> Result<ConnectOptions> {
    Ok(match login.clone() {
        Login::None => ConnectOptions::new(),
        Login::Password { user, password } => ConnectOptions::with_user_and_password(user, password),
        Login::Token(token) => ConnectOptions::with_token(token),
        Login::File(path) => {
            let text = read(&path, "--remote-creds")?;
            let seed = text.trim();
            if seed.starts_with("SU") && !seed.contains('\n') {
                return Ok(ConnectOptions::with_nkey(seed.into()));
            }
            ConnectOptions::with_credentials(&text).map_err(|_| {
                Diagnostic::error(format!("{} holds no NATS credentials", path.display()))
                    .help("--remote-creds takes a `.creds` file, or a file with a user's nkey seed")
            })?
        }
    })
}

fn read(path: &Path, flag: &str) -> Result<String> {
    let missing =
        || Diagnostic::error(format!("{} does not exist", path.display())).help(format!("check {flag}"));
    Ok(fs::read_text(path, MAX_KEY_FILE_BYTES)?.ok_or_else(missing)?.text)
}

/// Tells of each outage once, and once more if it is our credentials that prolong it.
fn reporter(url: String, say: Say) -> impl Fn(Event) -> std::future::Ready<()> + Send + Sync {
    let (is_down, is_refused) = (AtomicBool::new(false), AtomicBool::new(false));
    move |event| {
        let refuses = event.to_string().to_lowercase().contains("authorization violation");
        match event {
            Event::Disconnected if !is_down.swap(true, Ordering::Relaxed) => {
                say(Level::Warning, format!("lost the server at {url}; trying again until it is back"));
            }
            Event::Connected if is_down.swap(false, Ordering::Relaxed) => {
                is_refused.store(false, Ordering::Relaxed);
                say(Level::Info, format!("the server at {url} is back"));
            }
            _ if refuses && is_down.load(Ordering::Relaxed) && !is_refused.swap(true, Ordering::Relaxed) => {
                say(Level::Error, format!("the server at {url} now refuses these credentials"));
            }
            _ => {}
        }
        std::future::ready(())
    }
}

fn explain(server: &Server, error: &ConnectError) -> Diagnostic {
    let url = &server.url;
    let cause = std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string);
    let (problem, help) = match (error.kind(), &server.login) {
        (ConnectErrorKind::AuthorizationViolation, Login::None) => {
            (format!("the server at {url} asks for credentials"), HOW_TO_LOG_IN)
        }
        (ConnectErrorKind::AuthorizationViolation | ConnectErrorKind::Authentication, login) => {
            let whose = match login {
                Login::Password { user, .. } => format!("the password of the user `{user}`"),
                Login::File(path) => format!("those in {}", path.display()),
                _ => "the token".into(),
            };
            let help = "compare them with `authorization` in the server's configuration";
            (format!("the server at {url} refused the credentials: {whose}"), help)
        }
        _ if cause.contains("certificate") => (
            // After a semicolon comes advice for programmers.
            format!("the server at {url} is not trusted: {}", cause.split(';').next().unwrap_or_default()),
            "give the authority that signed it with --remote-ca, and use a host name or address that it lists",
        ),
        (kind, _)
            if server.needs_tls && (kind == ConnectErrorKind::Tls || cause.contains("corrupt message")) =>
        {
            (
                format!("cannot use TLS with the server at {url}: {cause}"),
                if server.is_guarded() {
                    "TLS is required off loopback: add `tls` to its configuration; --remote-insecure does without"
                } else {
                    "add `tls` to its configuration, or use nats:// and no --remote-ca"
                },
            )
        }
        _ => (
            format!("cannot reach the server at {url}: {cause}"),
            "check the address, and that it runs; for this machine alone, `nats-server -js -a 127.0.0.1` starts one",
        ),
    };
    Diagnostic::error(problem).help(help)
}
