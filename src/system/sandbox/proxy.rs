//! A strict command's way out: an HTTP proxy for the allowed hosts, and a relay for the allowed ports.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use reqwest::Url;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::task::JoinSet;

use super::plan::PROXY_PORT;
use crate::model::hosts::{self, Address, HostRule};

const LONGEST_HEAD: usize = 64 << 10;
const MOST_HEADERS: usize = 200;
/// Each costs ralph two open files. Further ones wait.
const MOST_CONNECTIONS: usize = 128;
/// A command that tries names without end must not fill the journal.
const MOST_REFUSALS: usize = 20;

/// Dropping it closes every connection.
pub struct Proxy {
    rules: Arc<Rules>,
    _listeners: JoinSet<()>,
}

struct Rules {
    allowed: Vec<HostRule>,
    refused: Mutex<BTreeSet<String>>,
}

/// The start of a connection to the proxy.
#[derive(Debug, PartialEq)]
struct Request {
    address: Address,
    is_tunnel: bool,
    /// What to pass on of all that has been read.
    onward: Vec<u8>,
}

impl Proxy {
    /// `listeners` were opened inside the command's network.
    pub fn serve(listeners: Vec<OwnedFd>, allowed: &[HostRule]) -> Self {
        let rules = Arc::new(Rules { allowed: allowed.into(), refused: Mutex::default() });
        let mut tasks = JoinSet::new();
        for listener in listeners.into_iter().map(std::net::TcpListener::from) {
            // Should this fail, the port is closed, and the command finds it so.
            if let Ok(listener) =
                listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(listener))
            {
                tasks.spawn(accept(listener, rules.clone()));
            }
        }
        Self { rules, _listeners: tasks }
    }

    /// As `sandbox.hosts` spells them.
    pub fn refused(&self) -> Vec<String> {
        self.rules.refused.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }
}

async fn accept(listener: TcpListener, rules: Arc<Rules>) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MOST_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((client, _)) => _ = connections.spawn(answer(client, rules.clone())),
            // We are out of files, until some connection ends.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn answer(mut client: TcpStream, rules: Arc<Rules>) -> io::Result<()> {
    let port = client.local_addr()?.port();
    if port != PROXY_PORT {
        let loopback: [SocketAddr; 2] =
            [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()];
        return relay(client, TcpStream::connect(&loopback[..]).await?).await;
    }
    let Some(request) = read_request(&mut client).await? else {
        return reject(client, "400 Bad Request", "this is the sandbox's proxy, which speaks HTTP/1").await;
    };
    let address = &request.address;
    if !rules.allowed.iter().any(|rule| rule.allows(address)) {
        rules.note_refused(address);
        let status = format!("403 The sandbox does not allow {address}");
        return reject(client, &status, &hosts::refusal(&[address.to_string()])).await;
    }
    let mut server = match connect(address).await {
        Ok(server) => server,
        Err(error) => {
            return reject(client, "502 Bad Gateway", &format!("cannot reach {address}: {error}")).await;
        }
    };
    if request.is_tunnel {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
    }
    server.write_all(&request.onward).await?;
    relay(client, server).await
}

impl Rules {
    fn note_refused(&self, address: &Address) {
        let mut refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
        if refused.len() < MOST_REFUSALS {
            refused.insert(address.to_string());
        }
    }
}

/// Whoever owns an allowed name could point it at this machine, so only an address may lead there.
async fn connect(address: &Address) -> io::Result<TcpStream> {
    let mut found = Vec::from_iter(lookup_host((address.host.as_str(), address.port)).await?);
    if address.host != "localhost" && address.host.parse::<IpAddr>().is_err() {
        found.retain(|each| !is_local(each.ip()));
    }
    if found.is_empty() {
        return Err(io::Error::other("the name leads to a loopback or link-local address"));
    }
    TcpStream::connect(found.as_slice()).await
}

fn is_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => address.is_loopback() || address.is_unspecified() || address.is_link_local(),
        IpAddr::V6(address) => {
            address.is_loopback() || address.is_unspecified() || address.is_unicast_link_local()
        }
    }
}

async fn relay(mut client: TcpStream, mut server: TcpStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    copy_bidirectional(&mut client, &mut server).await.map(drop)
}

async fn reject(mut client: TcpStream, status: &str, text: &str) -> io::Result<()> {
    let headers =
        format!("Content-Type: text/plain\r\nContent-Length: {}\r\nConnection: close", text.len() + 1);
    client.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{text}\n").as_bytes()).await?;
    client.shutdown().await?;
    // Closing with a body still unread would reset the connection, and lose the answer.
    tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop)
}

async fn read_request(client: &mut TcpStream) -> io::Result<Option<Request>> {
    let mut bytes = Vec::with_capacity(4096);
    while bytes.len() < LONGEST_HEAD && client.read_buf(&mut bytes).await? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        match head.parse(&bytes) {
            Ok(httparse::Status::Complete(length)) => return Ok(request(&head, &bytes[length..])),
            Ok(httparse::Status::Partial) => {}
            Err(_) => break,
        }
    }
    Ok(None)
}

fn request(head: &httparse::Request, body: &[u8]) -> Option<Request> {
    let (method, target) = (head.method?, head.path?);
    let is_tunnel = method == "CONNECT";
    let url = Url::parse(&if is_tunnel { format!("https://{target}") } else { target.into() }).ok()?;
    let address = Address::new(url.host_str()?, url.port_or_known_default()?)?;
    if is_tunnel {
        return Some(Request { address, is_tunnel, onward: body.into() });
    }
    if url.scheme() != "http" {
        return None;
    }
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    let mut onward = format!("{method} {}{query} HTTP/1.{}\r\n", url.path(), head.version?).into_bytes();
    for header in head.headers.iter() {
        let name = header.name.to_ascii_lowercase();
        if name != "connection" && !name.starts_with("proxy-") {
            onward.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    // The client's next request may be for another host, so it must come on a new connection.
    onward.extend([b"Connection: close\r\n\r\n", body].concat());
    Some(Request { address, is_tunnel, onward })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<(String, String)> {
        let mut headers = [httparse::EMPTY_HEADER; 8];
        let mut head = httparse::Request::new(&mut headers);
        let length = head.parse(text.as_bytes()).ok()?.unwrap();
        let request = request(&head, &text.as_bytes()[length..])?;
        Some((request.address.to_string(), String::from_utf8(request.onward).unwrap()))
    }

    #[test]
    fn a_request_goes_to_the_host_of_its_url_and_nowhere_else() {
        let to = |host: &str, onward: &str| Some((host.to_owned(), onward.to_owned()));
        assert_eq!(read("CONNECT API.example:443 HTTP/1.1\r\n\r\nhello"), to("api.example", "hello"));
        assert_eq!(read("CONNECT good.example@bad.example:22 HTTP/1.1\r\n\r\n"), to("bad.example:22", ""));
        assert_eq!(
            read(
                "POST http://a.example:81/x?y HTTP/1.1\r\nHost: a\r\nProxy-Connection: keep-alive\r\n\r\nbody"
            ),
            to("a.example:81", "POST /x?y HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\nbody")
        );
        assert_eq!(read("GET /x HTTP/1.1\r\nHost: a.example\r\n\r\n"), None);
        assert_eq!(read("GET ftp://a.example/ HTTP/1.1\r\n\r\n"), None);
    }

    #[test]
    fn this_machine_is_known_however_its_address_is_written() {
        for local in ["127.0.0.2", "0.0.0.0", "169.254.1.1", "::1", "::ffff:127.0.0.1", "fe80::1"] {
            assert!(is_local(local.parse().unwrap()), "{local}");
        }
        assert!(!is_local("192.0.2.1".parse().unwrap()));
    }
}
