//! The entries of `sandbox.hosts`, and the addresses that they allow.

use core::net::Ipv6Addr;
use std::fmt;
use std::str::FromStr;

const WEB_PORTS: [u16; 2] = [80, 443];
const LONGEST_NAME: usize = 253;

/// `example.com`, `*.example.com` or an IP address, for the web's two ports or with `:PORT` for another.
#[derive(Clone, Debug, PartialEq)]
pub struct HostRule {
    host: String,
    /// It stands for the names that end in `host`, and not for `host` itself.
    is_wildcard: bool,
    port: Option<u16>,
}

/// Where a command asks to go. It is shown as the entry that would allow it.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    /// `host` is as a URL has it.
    pub fn new(host: &str, port: u16) -> Option<Self> {
        Some(Self { host: plain_host(host)?, port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.host.contains(':') {
            write!(out, "[{}]", self.host)?;
        } else {
            write!(out, "{}", self.host)?;
        }
        if !WEB_PORTS.contains(&self.port) {
            write!(out, ":{}", self.port)?;
        }
        Ok(())
    }
}

impl FromStr for HostRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bad = || format!("`{text}` is not a host");
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !text.ends_with(']') => (name, Some(port.parse().map_err(|_| bad())?)),
            _ => (text, None),
        };
        let ending = name.strip_prefix("*.");
        Ok(Self {
            host: plain_host(ending.unwrap_or(name)).ok_or_else(bad)?,
            is_wildcard: ending.is_some(),
            port,
        })
    }
}

impl HostRule {
    pub fn allows(&self, address: &Address) -> bool {
        let has_host = if self.is_wildcard {
            address.host.strip_suffix(&self.host).is_some_and(|start| start.ends_with('.'))
        } else {
            address.host == self.host
        };
        has_host && self.port.map_or(WEB_PORTS.contains(&address.port), |port| port == address.port)
    }
}

/// One spelling for each host: lower case, with no last dot and no brackets.
fn plain_host(host: &str) -> Option<String> {
    if let Some(inside) = host.strip_prefix('[') {
        return Some(inside.strip_suffix(']')?.parse::<Ipv6Addr>().ok()?.to_string());
    }
    let name = host.strip_suffix('.').unwrap_or(host);
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    if name.len() <= LONGEST_NAME && name.split('.').all(is_label) {
        Some(name.to_ascii_lowercase())
    } else {
        None
    }
}

/// The line of a flow that allows `hosts`.
pub fn allowing(hosts: &[String]) -> String {
    let quoted: Vec<String> = hosts.iter().map(|host| serde_json::Value::from(&**host).to_string()).collect();
    format!("sandbox: {{level: strict, hosts: [{}]}}", quoted.join(", "))
}

/// What an agent is told, and what ends the output of a gate, a setup or a step.
pub fn refusal(hosts: &[String]) -> String {
    let (named, line) = (hosts.join(", "), allowing(hosts));
    format!(
        "The sandbox refused to connect to {named}. Only the user can allow that, with `{line}` in the flow."
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(rule: &str, host: &str, port: u16) -> bool {
        rule.parse::<HostRule>().unwrap().allows(&Address::new(host, port).unwrap())
    }

    #[test]
    fn a_rule_allows_its_own_host_and_port_only() {
        assert!(allows("Example.com", "example.COM.", 443) && allows("example.com", "example.com", 80));
        assert!(!allows("example.com", "example.com", 22) && !allows("example.com", "a.example.com", 443));
        assert!(allows("example.com:22", "example.com", 22) && !allows("example.com:22", "example.com", 443));
        assert!(allows("*.example.com", "a.b.example.com", 443));
        for other in ["example.com", "badexample.com", "a.example.com.bad.test"] {
            assert!(!allows("*.example.com", other, 443), "{other}");
        }
    }

    #[test]
    fn the_entry_shown_for_an_address_allows_it() {
        for (host, port) in [("a.example", 443), ("192.0.2.1", 8080), ("[2001:db8::1]", 80), ("[::1]", 5)] {
            assert!(allows(&Address::new(host, port).unwrap().to_string(), host, port), "{host}");
        }
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for text in ["", "*", "https://a.example", "a.example/path", "a b", "a.*.example", "a.example:99999"]
        {
            assert!(text.parse::<HostRule>().is_err(), "{text}");
        }
    }
}
