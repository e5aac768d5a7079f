//! What a CLI is asked for, and the command that asks it.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::model::flow::Agent;

/// All that decides a CLI's arguments.
#[derive(Clone, Copy, Debug)]
pub struct CliRequest<'a> {
    pub agent: &'a Agent,
    pub model: Option<&'a str>,
    pub gate: Option<&'a str>,
    /// The id of the conversation to continue.
    pub resume: Option<&'a str>,
    /// The prompt of a session on the terminal. A headless one gets it on stdin.
    pub interactive: Option<&'a str>,
    /// By name: `{command, args, env}` or `{url, headers}`.
    pub mcp: Option<&'a Map<String, Value>>,
    /// Where [`Invocation::mcp_config`] will be written.
    pub mcp_file: &'a Path,
    /// Where a CLI may leave its token counts.
    pub usage_file: &'a Path,
    /// The folders that git writes to for a commit here.
    pub git_folders: &'a [PathBuf],
    pub is_root: bool,
    /// It runs in ralph's strict sandbox, and needs none of its own.
    pub is_confined: bool,
}

impl CliRequest<'_> {
    /// Whether the user's own `args` hold one of these flags, which ours would then clash with.
    pub(super) fn user_sets(&self, flags: &[&str]) -> bool {
        self.agent.args.iter().any(|arg| flags.contains(&arg.split('=').next().unwrap_or_default()))
    }

    pub(super) fn servers(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.mcp.into_iter().flatten()
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    /// In a file, since it may hold keys and anyone can read a command line.
    pub mcp_config: Option<String>,
}

impl Invocation {
    pub(super) fn add<T: Into<String>>(&mut self, args: impl IntoIterator<Item = T>) {
        self.argv.extend(args.into_iter().map(Into::into));
    }

    /// The flag and a value, once for each value.
    pub(super) fn option<T: Into<String>>(&mut self, flag: &str, values: impl IntoIterator<Item = T>) {
        self.argv.extend(values.into_iter().flat_map(|value| [flag.into(), value.into()]));
    }
}
