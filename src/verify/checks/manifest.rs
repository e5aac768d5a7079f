//! Files in which the gate's set-up stands beside what the code needs.
//!
//! The old checks have to run with the new dependencies, so only a part of such a file is put back.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

const PACKAGE_KEYS: [&str; 7] = ["jest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig"];
const TOOL_SECTION: &str =
    r"pytest|coverage|ruff|mypy|pyright|flake8|pylint|\btox\b|\blints\b|\btest\b|\b(tasks|scripts\.test)\b";
const TOOL_TARGET: &str = r"(?i)test|check|lint|verify|\bci\b|^\.IGNORE|SHELL|MAKEFLAGS";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Manifest {
    PackageJson,
    /// TOML or INI.
    Sections,
    /// A Makefile, or a file of the same shape.
    Rules,
}

/// A section or a rule. `key` is `None` unless it sets up the gate.
struct Part<'a> {
    key: Option<&'a str>,
    text: String,
}

impl Manifest {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit('/').next()? {
            "package.json" => Some(Self::PackageJson),
            "pyproject.toml" | "setup.cfg" | "Cargo.toml" => Some(Self::Sections),
            "Makefile" | "makefile" | "GNUmakefile" | "justfile" | "Justfile" => Some(Self::Rules),
            name => name.ends_with(".mk").then_some(Self::Rules),
        }
    }

    /// `code`, with the gate's parts as `checks` has them. It stays as it is if those are the same.
    pub fn graft(self, checks: &str, code: &str) -> String {
        if self == Self::PackageJson {
            return graft_package(checks, code).unwrap_or_else(|| code.into());
        }
        let (mut wanted, own) = (self.parts(checks), self.parts(code));
        if gist(&wanted) == gist(&own) {
            return code.into();
        }
        wanted.retain(|part| part.key.is_some());
        let mut grafted = String::new();
        for part in own {
            match part.key {
                None => grafted.push_str(&part.text),
                key => {
                    grafted.extend(wanted.extract_if(.., |other| other.key == key).map(|other| other.text))
                }
            }
        }
        grafted.extend(wanted.into_iter().map(|part| part.text));
        grafted
    }

    fn parts(self, text: &str) -> Vec<Part<'_>> {
        static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [TOOL_SECTION, TOOL_TARGET].map(|text| Regex::new(text).expect("a valid pattern"))
        });
        let [section, target] = &*PATTERNS;
        let mut parts = vec![Part { key: None, text: String::new() }];
        for line in text.lines() {
            let key = match self {
                Self::Sections if line.starts_with('[') => {
                    let key = line.split('#').next().unwrap_or(line).trim();
                    Some((section.is_match(key) && !key.contains("dependenc")).then_some(key))
                }
                Self::Rules if line.starts_with(|c: char| !c.is_whitespace() && c != '#') => {
                    let key =
                        line.split_once([':', '=']).map(|(key, _)| key.trim_end_matches([' ', '+', '?']));
                    Some(key.filter(|key| target.is_match(key)))
                }
                _ => None,
            };
            parts.extend(key.map(|key| Part { key, text: String::new() }));
            if let Some(part) = parts.last_mut() {
                part.text.extend([line, "\n"]);
            }
        }
        parts
    }
}

/// The gate's parts, without blank lines and comments.
fn gist<'a>(parts: &'a [Part<'_>]) -> Vec<&'a str> {
    let lines = parts.iter().filter(|part| part.key.is_some()).flat_map(|part| part.text.lines());
    lines.map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}

/// `None` if there is nothing to change.
fn graft_package(checks: &str, code: &str) -> Option<String> {
    let parse =
        |text: &str| serde_json::from_str::<Map<String, Value>>(text.trim_start_matches('\u{feff}')).ok();
    let (wanted, own) = (parse(checks).unwrap_or_default(), parse(code)?);
    let mut grafted = own.clone();
    for key in PACKAGE_KEYS {
        match wanted.get(key) {
            Some(value) => grafted.insert(key.into(), value.clone()),
            None => grafted.shift_remove(key),
        };
    }
    if let Some(Value::Object(wanted)) = wanted.get("scripts")
        && let Value::Object(scripts) = grafted.entry("scripts").or_insert_with(|| Map::new().into())
    {
        // A new script runs only if an old one calls it, or if it is a hook of an old one.
        let is_hook = |name: &str| {
            let hooked = name.strip_prefix("pre").or_else(|| name.strip_prefix("post"));
            hooked.is_some_and(|hooked| wanted.contains_key(hooked))
        };
        scripts.retain(|name, _| wanted.contains_key(name) || !is_hook(name));
        scripts.extend(wanted.clone());
    }
    if grafted != own { Some(format!("{:#}\n", Value::Object(grafted))) } else { None }
}
