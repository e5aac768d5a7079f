//! Lets a guard notice that its command listens on a port. Only Linux has the tables for it.

use std::collections::HashSet;
use std::fs;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::table::descendants;

const SOONEST: Duration = Duration::from_millis(20);
const LATEST: Duration = Duration::from_millis(250);
const LISTEN: &str = "0A";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Port {
    Fixed(u16),
    /// In the range that the kernel picks from, so the command may have asked for any.
    Ephemeral(u16),
}

pub struct PortWatch {
    has_found_ephemeral: bool,
    started: Instant,
    next_look: Instant,
    /// Whose they are was settled when they were first seen.
    known_sockets: HashSet<String>,
}

impl PortWatch {
    pub fn new() -> Self {
        let started = Instant::now();
        Self {
            has_found_ephemeral: false,
            started,
            next_look: started + SOONEST,
            known_sockets: HashSet::new(),
        }
    }

    pub fn until_next_look(&self) -> Duration {
        // A wait is cut down to whole milliseconds.
        self.next_look.saturating_duration_since(Instant::now()) + Duration::from_millis(1)
    }

    /// If a look is due, a port that a process below this one has begun to listen on.
    pub fn look(&mut self) -> Option<Port> {
        if Instant::now() < self.next_look {
            return None;
        }
        let port = self.new_port();
        self.has_found_ephemeral |= matches!(port, Some(Port::Ephemeral(_)));
        self.next_look = Instant::now() + (self.started.elapsed() / 10).clamp(SOONEST, LATEST);
        port
    }

    fn new_port(&mut self) -> Option<Port> {
        let read = |path| fs::read_to_string(path).unwrap_or_default();
        let tables = read("/proc/net/tcp") + &read("/proc/net/tcp6");
        let mut fresh = listeners(&tables, &read("/proc/sys/net/ipv4/ip_local_port_range"));
        fresh.retain(|(_, port)| !self.has_found_ephemeral || matches!(port, Port::Fixed(_)));
        fresh.retain(|(socket, _)| self.known_sockets.insert(socket.clone()));
        if fresh.is_empty() {
            return None;
        }
        let folders = descendants(&[]).into_iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/fd")));
        let ours: HashSet<_> = folders.flatten().flatten().flat_map(|file| file.path().read_link()).collect();
        fresh.retain(|(socket, _)| ours.contains(std::path::Path::new(socket)));
        fresh.into_iter().map(|(_, port)| port).min()
    }
}

/// Each socket as an open file names it, and its port.
fn listeners(tables: &str, picked_range: &str) -> Vec<(String, Port)> {
    let bounds: Vec<u16> = picked_range.split_whitespace().flat_map(str::parse).collect();
    let is_picked = |port| matches!(bounds[..], [first, last] if (first..=last).contains(&port));
    let listener = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let port = u16::from_str_radix(fields.get(1)?.rsplit_once(':')?.1, 16).ok()?;
        let socket = format!("socket:[{}]", fields.get(9)?);
        let port = if is_picked(port) { Port::Ephemeral(port) } else { Port::Fixed(port) };
        if fields[3] == LISTEN { Some((socket, port)) } else { None }
    };
    tables.lines().filter_map(listener).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sockets_that_listen_count() {
        let tables =
            "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
            0: 0100007F:1F90 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 11 1
            1: 0100007F:9C40 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 12 1
            2: 0100007F:1F91 0100007F:9C41 01 00000000:00000000 00:00000000 00000000     0        0 13 1";
        let wanted =
            [("socket:[11]".into(), Port::Fixed(8080)), ("socket:[12]".into(), Port::Ephemeral(40000))];
        assert_eq!(listeners(tables, "32768\t60999\n"), wanted);
    }
}
