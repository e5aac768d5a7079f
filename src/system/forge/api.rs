//! Requests to either forge: ETags, back-off, rate limits, and refusals in words.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::reply::{NoReply, Reply, Request};
use super::{gh, http};
use crate::model::diagnostic::Diagnostic;
use crate::model::forge::{ForgeError, ForgeResult};
use crate::model::text;

/// While the forge is down, the wait doubles from one poll's up to this many polls'.
const MOST_POLLS_SKIPPED: u32 = 8;
const MOST_CACHED_BYTES: usize = 16 << 20;

pub enum Transport {
    Gh { cwd: PathBuf, host: String },
    Http(http::Client),
}

pub struct Api {
    transport: Transport,
    poll: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    failures: u32,
    limited_until: Option<Instant>,
    /// Replies with an ETag, by path.
    cache: HashMap<String, Reply>,
}

impl Api {
    pub fn new(transport: Transport, poll: Duration) -> Self {
        Self { transport, poll, state: Mutex::default() }
    }

    pub fn is_github(&self) -> bool {
        matches!(self.transport, Transport::Gh { .. })
    }

    /// Gives a reply of any status but those that pass by themselves, which are errors with a wait.
    pub async fn send(&self, method: &'static str, path: &str, body: Option<&Value>) -> ForgeResult<Reply> {
        let limited_until = self.state().limited_until;
        if let Some(left) = limited_until.and_then(|until| until.checked_duration_since(Instant::now())) {
            return Err(self.limited(left));
        }
        let cached = if method == "GET" { self.state().cache.get(path).cloned() } else { None };
        let etag = cached.as_ref().and_then(|reply| reply.header("etag")).map(String::from);
        let request = Request { method, path, body, etag };
        let sent = match &self.transport {
            Transport::Gh { cwd, host } => gh::send(cwd, host, &request).await,
            Transport::Http(client) => client.send(&request).await,
        };
        let reply = match sent {
            Ok(reply) => reply,
            Err(NoReply::Unreachable(reason)) => return Err(self.down(&reason)),
            Err(NoReply::Refused(problem)) => return Err(problem.into()),
        };
        if let Some(wait) = reply.rate_limit() {
            self.state().limited_until = Some(Instant::now() + wait);
            return Err(self.limited(wait));
        }
        if reply.status >= 500 || reply.status == 408 {
            return Err(self.down(&reply.reason()));
        }
        self.state().failures = 0;
        match cached {
            // The new headers go first, so that the date is today's.
            Some(old) if reply.status == 304 => {
                Ok(Reply { headers: [reply.headers, old.headers].concat(), ..old })
            }
            _ => {
                if method == "GET" && reply.is_success() && reply.header("etag").is_some() {
                    self.remember(path, &reply);
                }
                Ok(reply)
            }
        }
    }

    /// The reply, if it is a success.
    pub fn accepted(&self, path: &str, reply: Reply) -> ForgeResult<Reply> {
        if reply.is_success() {
            return Ok(reply);
        }
        let asked = path.split('?').next().unwrap_or(path);
        let problem = Diagnostic::error(format!("{} refused {asked}: {}", self.site(), reply.reason()));
        let problem = match (reply.status, &self.transport) {
            (401, Transport::Gh { host, .. }) => problem.help(gh::login_help(host)),
            (401 | 403, Transport::Http(_)) => problem.help(http::TOKEN_HELP),
            (403 | 404, _) => {
                problem.help("check the repository's name, and that your account has access to it")
            }
            _ => problem,
        };
        Err(problem.into())
    }

    pub fn down(&self, reason: &str) -> ForgeError {
        let mut state = self.state();
        let polls = 2u32.saturating_pow(state.failures).min(MOST_POLLS_SKIPPED);
        state.failures = state.failures.saturating_add(1);
        let problem = Diagnostic::error(format!("cannot reach {}: {reason}", self.site()));
        ForgeError { problem, retry_after: Some(self.poll * polls) }
    }

    fn limited(&self, wait: Duration) -> ForgeError {
        let message = format!("{} takes no more requests for {}", self.site(), text::duration(wait));
        ForgeError { problem: Diagnostic::error(message), retry_after: Some(wait) }
    }

    fn remember(&self, path: &str, reply: &Reply) {
        let cache = &mut self.state().cache;
        if cache.values().map(|kept| kept.body.len()).sum::<usize>() > MOST_CACHED_BYTES {
            cache.clear();
        }
        cache.insert(path.into(), reply.clone());
    }

    fn site(&self) -> &str {
        match &self.transport {
            Transport::Gh { host, .. } => host,
            Transport::Http(client) => &client.site,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
