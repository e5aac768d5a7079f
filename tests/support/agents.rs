//! What each real agent is expected to do. The second tier holds the agents to this table, and the
//! first holds the manual to it.

#[derive(Clone, Copy, Debug)]
pub struct Expected {
    /// As `--cli` takes it, or the command for `--acp`.
    pub name: &'static str,
    /// On npm, with the version in `tests/live/package.json`.
    pub package: &'static str,
    pub route: Route,
    pub reports: Reports,
    pub refusals: Refusals,
    pub on_401: Reaction,
    /// With no wait stated, after the agent's own retries.
    pub on_429: Reaction,
    pub on_500: Reaction,
    pub on_hang: Reaction,
    /// Whether a conversation goes on in another workspace. If not, it starts afresh there.
    pub resumes_elsewhere: bool,
    pub takes_mcp_servers: bool,
    /// Whether the strict sandbox learns of a provider of the user's own from a variable.
    pub names_its_provider: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Native,
    Preset,
    AcpCommand,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reports {
    Cost,
    Tokens,
    Nothing,
}

/// What becomes of an action that `permissions: read` does not allow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusals {
    Reported,
    /// The agent stops it in a way that looks like any failed call.
    Unreported,
    NeverAsks,
}

/// None of these costs an attempt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reaction {
    Stops,
    Outage,
    UsageLimit,
}

const USUAL: Expected = Expected {
    name: "",
    package: "",
    route: Route::Native,
    reports: Reports::Tokens,
    refusals: Refusals::Reported,
    on_401: Reaction::Stops,
    on_429: Reaction::Outage,
    on_500: Reaction::Outage,
    on_hang: Reaction::Outage,
    resumes_elsewhere: true,
    takes_mcp_servers: true,
    names_its_provider: true,
};

pub const AGENTS: [Expected; 9] = [
    Expected { name: "claude", package: "@anthropic-ai/claude-code", reports: Reports::Cost, ..USUAL },
    Expected {
        name: "codex",
        package: "@openai/codex",
        refusals: Refusals::Unreported,
        names_its_provider: false,
        ..USUAL
    },
    Expected {
        name: "gemini",
        package: "@google/gemini-cli",
        resumes_elsewhere: false,
        takes_mcp_servers: false,
        ..USUAL
    },
    Expected {
        name: "opencode",
        package: "opencode-ai",
        refusals: Refusals::Unreported,
        resumes_elsewhere: false,
        reports: Reports::Cost,
        names_its_provider: false,
        ..USUAL
    },
    Expected { name: "copilot", package: "@github/copilot", ..USUAL },
    Expected {
        name: "qwen",
        package: "@qwen-code/qwen-code",
        route: Route::Preset,
        resumes_elsewhere: false,
        ..USUAL
    },
    Expected {
        name: "kimi",
        package: "@moonshot-ai/kimi-code",
        resumes_elsewhere: false,
        route: Route::Preset,
        reports: Reports::Nothing,
        names_its_provider: false,
        ..USUAL
    },
    Expected {
        name: "pi",
        package: "pi-acp",
        route: Route::Preset,
        reports: Reports::Nothing,
        refusals: Refusals::NeverAsks,
        on_401: Reaction::Outage,
        resumes_elsewhere: false,
        takes_mcp_servers: false,
        names_its_provider: false,
        ..USUAL
    },
    Expected {
        name: "claude-agent-acp",
        package: "@agentclientprotocol/claude-agent-acp",
        route: Route::AcpCommand,
        resumes_elsewhere: false,
        reports: Reports::Cost,
        names_its_provider: false,
        ..USUAL
    },
];

pub fn expected(name: &str) -> Expected {
    AGENTS.into_iter().find(|agent| agent.name == name).unwrap()
}
