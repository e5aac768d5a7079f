//! Reads a server from `.mcp.json` or `.vscode/mcp.json`, with `.env` for its variables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs;
use crate::system::sandbox::Confinement;

const FILES: [&str; 2] = [".mcp.json", ".vscode/mcp.json"];
const MAX_BYTES: u64 = 1 << 20;

type Pairs = BTreeMap<String, String>;

pub struct Server {
    pub name: String,
    /// For its program, if it has one.
    pub sandbox: Confinement,
    pub(super) reach: Reach,
    /// Variables to mask in all that it says.
    pub(super) secrets: Vec<(String, String)>,
}

pub(super) enum Reach {
    /// `inherited` is what `.env` adds to our own environment.
    Stdio {
        argv: Vec<String>,
        cwd: PathBuf,
        /// Otherwise an agent's CLI starts it in the agent's folder.
        has_own_cwd: bool,
        env: Pairs,
        inherited: Pairs,
    },
    Http {
        url: String,
        headers: Pairs,
    },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    #[serde(rename = "type")]
    kind: Option<String>,
    command: Option<String>,
    args: Vec<Value>,
    cwd: Option<String>,
    env: BTreeMap<String, Value>,
    env_file: Option<String>,
    url: Option<String>,
    headers: BTreeMap<String, Value>,
}

impl Server {
    pub(super) fn for_cli(&self) -> Value {
        match &self.reach {
            Reach::Stdio { argv, env, cwd, has_own_cwd: true, .. } => {
                // Most CLIs have no such setting.
                let enter = ["-c", r#"cd "$0" && exec "$@""#, &cwd.to_string_lossy()].map(String::from);
                json!({"command": "sh", "args": ([&enter, argv.as_slice()].concat()), "env": env})
            }
            Reach::Stdio { argv, env, .. } => json!({"command": argv[0], "args": argv[1..], "env": env}),
            Reach::Http { url, headers } => json!({"url": url, "headers": headers}),
        }
    }
}

/// `None` if neither file names it. Only this server's entry has to be sound.
pub fn find(root: &Path, name: &str) -> Result<Option<Server>> {
    for path in FILES.map(|file| root.join(file)) {
        let Some(file) = fs::read_text(&path, MAX_BYTES)? else { continue };
        let config: Value =
            jsonc_parser::parse_to_serde_value(&file.text, &Default::default()).map_err(|error| {
                Diagnostic::error(error.kind().to_string()).at_line(&path, error.line_display())
            })?;
        let Some(entry) = ["mcpServers", "servers"].iter().find_map(|key| config[key].get(name)) else {
            continue;
        };
        let line = file.text.lines().position(|line| line.contains(&format!("\"{name}\""))).unwrap_or(0) + 1;
        let placed = |problem: Diagnostic| {
            if problem.place.is_some() { problem } else { problem.at_line(&path, line) }
        };
        let written = Written::deserialize(entry).map_err(|error| Diagnostic::error(error.to_string()));
        return written.and_then(|written| build(root, name, &written)).map(Some).map_err(placed);
    }
    Ok(None)
}

fn build(root: &Path, name: &str, written: &Written) -> Result<Server> {
    let mut inherited = env_file(&root.join(".env"))?;
    inherited.retain(|name, _| std::env::var_os(name).is_none());
    let variable = |name: &str| std::env::var(name).ok().or_else(|| inherited.get(name).cloned());
    let text = |text: &str| expand(text, root, &variable);
    let value = |value: &Value| value.as_str().map_or_else(|| Ok(value.to_string()), text);
    let pairs = |pairs: &BTreeMap<String, Value>| -> Result<Pairs> {
        pairs.iter().map(|(name, written)| Ok((name.clone(), value(written)?))).collect()
    };
    let mut secrets: Vec<_> = inherited.clone().into_iter().collect();
    let reach = match (&written.command, &written.url) {
        _ if written.kind.as_deref() == Some("sse") => {
            let problem = Diagnostic::error("the older SSE transport is not supported");
            return Err(problem.help("use the server's streamable HTTP address, with \"type\": \"http\""));
        }
        (Some(command), _) => {
            let file = written.env_file.as_deref().map(|path| env_file(&root.join(text(path)?)));
            let mut env = file.transpose()?.unwrap_or_default();
            env.extend(pairs(&written.env)?);
            secrets.extend(env.clone());
            let argv =
                [text(command)].into_iter().chain(written.args.iter().map(value)).collect::<Result<_>>()?;
            let cwd = root.join(text(written.cwd.as_deref().unwrap_or_default())?);
            Reach::Stdio { argv, cwd, has_own_cwd: written.cwd.is_some(), env, inherited: inherited.clone() }
        }
        (None, Some(url)) => {
            let headers = pairs(&written.headers)?;
            secrets.extend(headers.values().map(|value| ("TOKEN".into(), value.clone())));
            Reach::Http { url: text(url)?, headers }
        }
        (None, None) => return Err(Diagnostic::error("it has neither `command` nor `url`")),
    };
    Ok(Server { name: name.into(), sandbox: Confinement::default(), reach, secrets })
}

/// The file is the whole project's, so a line that cannot be read is passed over.
fn env_file(path: &Path) -> Result<Pairs> {
    // A Python environment is often a folder of this name.
    let file = if path.is_dir() { None } else { fs::read_text(path, MAX_BYTES)? };
    let text = file.map(|file| file.text.replace("\r\n", "\n")).unwrap_or_default();
    Ok(dotenvy::from_read_iter(quote_bare_values(&text).as_bytes()).flatten().collect())
}

/// Node and Compose take `APP_NAME=Bob's App` as it stands, while dotenvy reads it as a shell would.
fn quote_bare_values(text: &str) -> String {
    static BARE: LazyLock<Regex> = LazyLock::new(|| {
        let line = r##"(?m)^([ \t]*(?:export +)?[\w.]+[ \t]*=)[ \t]*([^\s'"#].*?)(?:[ \t]+#.*|[ \t]*)$"##;
        Regex::new(line).expect("the pattern is a literal, and tests use it")
    });
    let quoted = |found: &Captures| {
        format!("{}\"{}\"", &found[1], found[2].replace('\\', r"\\").replace('"', r#"\""#))
    };
    BARE.replace_all(text, quoted).into_owned()
}

/// `${NAME}`, `${NAME:-default}`, `${env:NAME}`, `${input:name}` and `${workspaceFolder}`.
fn expand(text: &str, root: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, (inner, after))) =
        rest.split_once("${").and_then(|(before, open)| Some((before, open.split_once('}')?)))
    {
        let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, text)| (name, Some(text)));
        let name = match name.split_once(':') {
            Some(("input", id)) => id.to_uppercase().replace('-', "_"),
            _ => name.trim_start_matches("env:").into(),
        };
        let value = match name.as_str() {
            "workspaceFolder" => Some(root.display().to_string()),
            "userHome" => variable("HOME"),
            _ => variable(&name).filter(|value| !value.is_empty() || default.is_none()),
        };
        let unset =
            || Diagnostic::error(format!("{name} is not set")).help("set it in the environment or in .env");
        expanded.extend([before, value.as_deref().or(default).ok_or_else(unset)?]);
        rest = after;
    }
    Ok(expanded + rest)
}
