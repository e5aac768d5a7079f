//! What an agent needs under the strict sandbox that a gate does not: its provider, its login and its settings.

use std::path::{Path, PathBuf};

use reqwest::Url;

use crate::model::flow::{Cli, Preset};
use crate::model::hosts::Address;
use crate::system::sandbox::Strict;

const ANTHROPIC: &str = "api.anthropic.com console.anthropic.com platform.claude.com";
const OPENAI: &str = "api.openai.com auth.openai.com chatgpt.com";
const GOOGLE: &str = "generativelanguage.googleapis.com cloudcode-pa.googleapis.com oauth2.googleapis.com";
const COPILOT: &str = "*.githubcopilot.com api.github.com";

/// A folder in which a CLI keeps its files. Under the sandbox it is private, but for those named here.
struct Folder {
    path: PathBuf,
    /// Read-only, so that no agent can leave a hook for the user's own sessions.
    settings: &'static str,
    /// Writable, since a token that is renewed makes the old one void.
    logins: &'static str,
}

/// Adds what `cli` needs to reach `model`.
pub fn admit(strict: &mut Strict, cli: Cli, model: Option<&str>) {
    let home = std::env::home_dir().unwrap_or_default();
    show(strict, folders(cli, &home));
    // Each rewrites this file whenever it starts.
    match cli {
        Cli::Claude => strict.copy.push(moved("CLAUDE_CONFIG_DIR", home).join(".claude.json")),
        Cli::Copilot => strict.copy.push(moved("COPILOT_HOME", home.join(".copilot")).join("config.json")),
        _ => {}
    }
    open_provider(strict, hosts(cli, model), base_url_variable(cli));
}

/// The same for an agent that is reached through the Agent Client Protocol.
pub fn admit_preset(strict: &mut Strict, preset: &Preset) {
    let home = std::env::home_dir().unwrap_or_default();
    let folders = preset.folders.iter().map(|folder| {
        let usual = home.join(folder.path);
        let path = folder.variable.map_or(usual.clone(), |variable| moved(variable, usual));
        Folder { path, settings: folder.settings, logins: folder.logins }
    });
    show(strict, folders.collect());
    open_provider(strict, preset.hosts, preset.base_url_variable);
}

fn show(strict: &mut Strict, folders: Vec<Folder>) {
    for folder in folders {
        strict.read.extend(folder.settings.split_whitespace().map(|name| folder.path.join(name)));
        strict.write.extend(folder.logins.split_whitespace().map(|name| folder.path.join(name)));
        strict.private.push(folder.path);
    }
}

fn open_provider(strict: &mut Strict, hosts: &str, base_url_variable: Option<&str>) {
    let base_url = base_url_variable.and_then(|name| std::env::var(name).ok());
    match base_url.as_deref().and_then(address) {
        Some(address) if matches!(&*address.host, "localhost" | "127.0.0.1" | "::1") => {
            strict.ports.push(address.port);
        }
        Some(address) => strict.hosts.extend(address.to_string().parse()),
        None => {}
    }
    strict.hosts.extend(hosts.split_whitespace().flat_map(str::parse));
}

fn hosts(cli: Cli, model: Option<&str>) -> &'static str {
    match cli {
        Cli::Claude => ANTHROPIC,
        Cli::Codex => OPENAI,
        Cli::Gemini => GOOGLE,
        Cli::Copilot => COPILOT,
        Cli::Opencode => match model.and_then(|model| model.split('/').next()) {
            Some("anthropic") => ANTHROPIC,
            Some("openai") => OPENAI,
            Some("google") => GOOGLE,
            Some("github-copilot") => COPILOT,
            Some("openrouter") => "openrouter.ai",
            _ => "opencode.ai",
        },
    }
}

fn base_url_variable(cli: Cli) -> Option<&'static str> {
    match cli {
        Cli::Claude => Some("ANTHROPIC_BASE_URL"),
        Cli::Codex => Some("OPENAI_BASE_URL"),
        Cli::Gemini => Some("GOOGLE_GEMINI_BASE_URL"),
        Cli::Copilot => Some("COPILOT_PROVIDER_BASE_URL"),
        Cli::Opencode => None,
    }
}

fn address(url: &str) -> Option<Address> {
    let url = Url::parse(url).ok()?;
    Address::new(url.host_str()?, url.port_or_known_default()?)
}

fn folders(cli: Cli, home: &Path) -> Vec<Folder> {
    match cli {
        Cli::Claude => vec![Folder {
            path: moved("CLAUDE_CONFIG_DIR", home.join(".claude")),
            settings: "settings.json CLAUDE.md agents commands hooks plugins rules skills",
            logins: ".credentials.json",
        }],
        Cli::Codex => vec![Folder {
            path: moved("CODEX_HOME", home.join(".codex")),
            settings: "config.toml AGENTS.md prompts rules",
            logins: "auth.json",
        }],
        Cli::Gemini => vec![Folder {
            path: moved("GEMINI_CLI_HOME", home.into()).join(".gemini"),
            settings: "settings.json .env GEMINI.md google_accounts.json commands extensions skills",
            logins: "oauth_creds.json",
        }],
        Cli::Copilot => vec![Folder {
            path: moved("COPILOT_HOME", home.join(".copilot")),
            settings: "settings.json mcp-config.json copilot-instructions.md agents skills",
            logins: "",
        }],
        Cli::Opencode => vec![
            Folder {
                path: moved("XDG_CONFIG_HOME", home.join(".config")).join("opencode"),
                settings: "opencode.json opencode.jsonc AGENTS.md agent agents command commands skills",
                logins: "",
            },
            Folder {
                path: moved("XDG_DATA_HOME", home.join(".local/share")).join("opencode"),
                settings: "",
                logins: "auth.json",
            },
        ],
    }
}

/// The folder that `variable` names, or else the usual one.
fn moved(variable: &str, usual: PathBuf) -> PathBuf {
    match std::env::var_os(variable).map(PathBuf::from) {
        Some(folder) if folder.is_absolute() => folder,
        _ => usual,
    }
}
