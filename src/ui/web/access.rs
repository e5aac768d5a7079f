//! Who may use the server. Whoever can edit a prompt can run code, so this is checked on every request.

mod turned_away;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};

use super::failure::{self, Failure};
use super::random::random_id;
use crate::model::diagnostic::{Diagnostic, Result};

const SHORTEST_TOKEN: usize = 16;

/// With Trusted Types and no policy, the browser itself refuses to turn any string into markup.
const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
         trusted-types 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

#[derive(Debug)]
pub struct Access {
    address: IpAddr,
    /// Host names besides the loopback ones.
    names: Vec<String>,
    token: Option<String>,
}

impl Default for Access {
    fn default() -> Self {
        Self { address: Ipv4Addr::LOCALHOST.into(), names: Vec::new(), token: None }
    }
}

impl Access {
    /// A server that other machines can reach, directly or by one of `names`, gets a token if none is given.
    pub fn new(address: IpAddr, names: Vec<String>, token: Option<String>) -> Result<Self> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte);
        if token.as_ref().is_some_and(|token| token.len() < SHORTEST_TOKEN || !token.bytes().all(is_plain)) {
            return Err(Diagnostic::error("the token is too short, or would need escaping in a URL")
                .help(format!("use at least {SHORTEST_TOKEN} letters, digits, `-`, `_`, `.` and `~`")));
        }
        let is_exposed = !address.is_loopback() || !names.is_empty();
        let token = if is_exposed && token.is_none() { Some(random_id()?) } else { token };
        Ok(Self { address, names, token })
    }

    pub(super) fn address(&self) -> IpAddr {
        self.address
    }

    pub(super) fn url(&self, port: u16) -> String {
        let address = if self.address.is_unspecified() { Self::default().address } else { self.address };
        let query = self.token.as_ref().map(|token| format!("?token={token}")).unwrap_or_default();
        format!("http://{}/{query}", SocketAddr::new(address, port))
    }

    pub(super) fn guard(self, router: Router, port: u16) -> Router {
        let access = Arc::new(self);
        let check = move |request, next| access.clone().handle(port, request, next);
        router.layer(middleware::map_response(failure::as_json)).layer(middleware::from_fn(check))
    }

    async fn handle(self: Arc<Self>, port: u16, request: Request, next: Next) -> Response {
        // Cookies ignore ports, so each dashboard on a machine needs a name of its own.
        let cookie = format!("ralph-{port}");
        let opens_page = request.uri().path() == "/";
        let mut response = match self.admit(request.headers(), request.uri().query(), &cookie) {
            Err(failure) if turned_away::is_wanted(request.headers()) => turned_away::page(failure.status),
            Err(failure) => failure.into_response(),
            Ok(()) => {
                let mut response = next.run(request).await;
                let token = self.token.as_ref().filter(|_| opens_page);
                let set = token.map(|token| format!("{cookie}={token}; Path=/; HttpOnly; SameSite=Strict"));
                response
                    .headers_mut()
                    .extend(set.and_then(|set| Some((header::SET_COOKIE, set.parse().ok()?))));
                response
            }
        };
        for (name, value) in HEADERS {
            response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
        }
        response
    }

    fn admit(&self, headers: &HeaderMap, query: Option<&str>, cookie: &str) -> Result<(), Failure> {
        let get = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
        let refuse = |why: &str| Err(Failure::new(StatusCode::FORBIDDEN, why));
        let Some(host) = get("host").filter(|host| self.is_ours(host)) else {
            return refuse("this Host is not served; `ralph dashboard --allow-host NAME` adds one");
        };
        let is_own =
            |origin: &str| origin.split_once("://").is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(host));
        // A link to the page may be followed from anywhere. An image or a script tag sends no Origin.
        let is_embedded = matches!(get("sec-fetch-site"), Some("cross-site" | "same-site"))
            && get("sec-fetch-dest") != Some("document");
        if is_embedded || !get("origin").is_none_or(is_own) {
            return refuse("requests from other sites are refused");
        }
        let Some(token) = &self.token else { return Ok(()) };
        let bearer = get("authorization").and_then(|value| value.strip_prefix("Bearer "));
        let mut offered = values(get("cookie"), ';', cookie).chain(values(query, '&', "token")).chain(bearer);
        if offered.any(|offer| is_same(offer, token)) {
            return Ok(());
        }
        let help = "open the address that `ralph dashboard` printed, or send `Authorization: Bearer TOKEN`";
        Err(Failure::new(StatusCode::UNAUTHORIZED, format!("this dashboard needs its token: {help}")))
    }

    /// Any port will do, since a tunnel changes it. A name that we do not know may have been
    /// pointed at this machine by the site that owns it.
    fn is_ours(&self, host: &str) -> bool {
        let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else {
            return false;
        };
        let name = authority.host();
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if address.is_loopback() || !self.address.is_loopback() => true,
            _ => self
                .names
                .iter()
                .map(String::as_str)
                .chain(["localhost"])
                .any(|ours| ours.eq_ignore_ascii_case(name)),
        }
    }
}

/// Takes as long wherever the first difference is.
fn is_same(offer: &str, token: &str) -> bool {
    let differences =
        offer.bytes().zip(token.bytes()).fold(0, |all, (a, b)| std::hint::black_box(all | (a ^ b)));
    offer.len() == token.len() && differences == 0
}

/// The values of `name` in a list of `name=value` pairs.
fn values<'a>(list: Option<&'a str>, separator: char, name: &'a str) -> impl Iterator<Item = &'a str> {
    let pairs = list.unwrap_or_default().split(separator).filter_map(|pair| pair.trim().split_once('='));
    pairs.filter(move |(key, _)| *key == name).map(|(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(access: &Access, headers: &[(&'static str, &str)]) -> u16 {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        access.admit(&headers, None, "ralph-1").map_or_else(|failure| failure.status.as_u16(), |()| 200)
    }

    #[test]
    fn loopback_serves_only_loopback_names() {
        let access = Access::default();
        for host in ["localhost", "LOCALHOST:9", "127.0.0.1:4242", "[::1]:4242"] {
            assert_eq!(status(&access, &[("host", host)]), 200, "{host}");
        }
        for host in
            ["", "example.com", "localhost.example.com", "127.0.0.1.example.com", "x@localhost", "192.0.2.1"]
        {
            assert_eq!(status(&access, &[("host", host)]), 403, "{host}");
        }
        assert_eq!(status(&access, &[]), 403);
    }

    #[test]
    fn any_other_address_needs_a_token_even_from_this_machine() {
        for address in ["0.0.0.0", "::", "192.0.2.1"] {
            let access = Access::new(address.parse().unwrap(), Vec::new(), None).unwrap();
            let bearer = format!("Bearer {}", access.url(1).split_once("token=").unwrap().1);
            assert_eq!(status(&access, &[("host", "127.0.0.1")]), 401);
            assert_eq!(status(&access, &[("host", "192.0.2.1"), ("authorization", "Bearer ")]), 401);
            assert_eq!(status(&access, &[("host", "192.0.2.1"), ("authorization", &bearer)]), 200);
            assert_eq!(status(&access, &[("host", "example.com"), ("authorization", &bearer)]), 403);
        }
    }
}
