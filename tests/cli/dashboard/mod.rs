//! The dashboard's routes and sockets, spoken to byte by byte so that any header can be sent.

mod compat;
mod safety;
mod starting;
mod steering;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

use crate::support::{Running, Sandbox, eventually};

struct Server {
    process: Running,
    port: u16,
}

#[derive(Debug)]
struct Reply {
    status: u16,
    head: String,
    body: String,
}

impl Server {
    fn start(sandbox: &Sandbox, flags: &[&str]) -> Self {
        Self::of(sandbox.spawn(&[&["dashboard"], flags].concat()))
    }

    /// Any command that prints the address that it serves.
    fn of(process: Running) -> Self {
        let port = || process.output().split_once("http://127.0.0.1:")?.1.split_once('/')?.0.parse().ok();
        eventually("the address is printed", || port().is_some());
        Self { port: port().unwrap(), process }
    }

    fn open(&self, line: &str, headers: &[&str], body: &str) -> BufReader<TcpStream> {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let defaults = [format!("Host: 127.0.0.1:{}", self.port), "Connection: close".into()];
        let is_free = |default: &&String| headers.iter().all(|header| !header.starts_with(&default[..5]));
        let all = defaults.iter().filter(is_free).map(String::as_str).chain(headers.iter().copied());
        let head: String = all.map(|header| format!("{header}\r\n")).collect();
        // A server that refuses a long body may close before all of it is sent.
        let _ = stream.write_all(
            format!("{line} HTTP/1.1\r\n{head}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
        );
        BufReader::new(stream)
    }

    fn send(&self, line: &str, headers: &[&str], body: &str) -> Reply {
        let mut stream = self.open(line, headers, body);
        let (head, mut body) = (read_head(&mut stream), String::new());
        let _ = stream.read_to_string(&mut body);
        Reply { status: head[9..12].parse().unwrap(), head, body }
    }

    /// Sends `body` unless it is null, and gives the JSON of a reply that has this status.
    #[track_caller]
    fn call(&self, line: &str, body: Value, status: u16) -> Value {
        let reply = self.send(line, &[], &if body.is_null() { String::new() } else { body.to_string() });
        assert_eq!(reply.status, status, "{line}: {}", reply.body);
        let json: Value = serde_json::from_str(&reply.body).unwrap();
        assert_eq!(json["error"].is_string(), (400..500).contains(&status), "{line}: {json}");
        json
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), Value::Null, 200)
    }

    fn upgrade(&self, path: &str, headers: &[&str]) -> (String, Socket) {
        let key = "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
        let upgrade = ["Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", key];
        let mut stream = self.open(&format!("GET {path}"), &[&upgrade, headers].concat(), "");
        (read_head(&mut stream)[9..12].into(), Socket(stream))
    }

    fn listen(&self, path: &str) -> Socket {
        let (status, socket) = self.upgrade(path, &[]);
        assert_eq!(status, "101");
        socket
    }
}

fn read_head(stream: &mut impl BufRead) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        assert!(stream.read_line(&mut head).unwrap() > 0, "the reply ends early: {head}");
    }
    head
}

struct Socket(BufReader<TcpStream>);

impl Socket {
    /// The next message of this type that satisfies `holds`.
    fn until(&mut self, kind: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let mut pings = 0;
        loop {
            let number = |bytes: Vec<u8>| bytes.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
            let start = self.take(2);
            let length = match start[1] {
                126 => number(self.take(2)),
                127 => number(self.take(8)),
                short => short.into(),
            };
            match serde_json::from_slice::<Value>(&self.take(length)) {
                Ok(message) if message["type"] == kind && holds(&message) => return message,
                Ok(_) => {}
                Err(_) => pings += 1,
            }
            assert!(pings < 2, "no such {kind} message came");
        }
    }

    fn next(&mut self, kind: &str) -> Value {
        self.until(kind, |_| true)
    }

    fn take(&mut self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.0.read_exact(&mut bytes).unwrap();
        bytes
    }
}

/// Ends the runs that a test started in the background, even if it fails.
struct StopsRuns<'a>(&'a Sandbox);

impl Drop for StopsRuns<'_> {
    fn drop(&mut self) {
        self.0.ralph(&["stop", "--now"]);
    }
}
