//! Who pays for a launch, as far as the environment tells. No login file is read.

use crate::model::flow::{Agent, Cli, Program};

/// A sentence, if a variable makes the agent bill something else than the account that it is logged in to.
pub fn billing(agent: &Agent) -> Option<String> {
    let Program::Cli { cli, .. } = agent.program else { return None };
    let is_set =
        |name: &str| std::env::var(name).is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()));
    let (variable, payer) = overrides(cli).iter().find(|(variable, _)| is_set(variable))?;
    Some(format!("{variable} is set, so {} bills {payer}", cli.name()))
}

/// In the order in which the CLI prefers them.
fn overrides(cli: Cli) -> &'static [(&'static str, &'static str)] {
    const KEY: &str = "that key, and not a subscription";
    match cli {
        Cli::Claude => &[
            ("CLAUDE_CODE_USE_BEDROCK", "your AWS account, and not a subscription"),
            ("CLAUDE_CODE_USE_VERTEX", "your Google Cloud project, and not a subscription"),
            ("CLAUDE_CODE_USE_FOUNDRY", "your Azure account, and not a subscription"),
            ("ANTHROPIC_AUTH_TOKEN", "that token, and not a subscription"),
            ("ANTHROPIC_API_KEY", KEY),
        ],
        Cli::Codex => &[("CODEX_API_KEY", KEY)],
        Cli::Gemini => &[("GEMINI_API_KEY", "that key, unless its settings choose another login")],
        Cli::Copilot => &[("COPILOT_PROVIDER_BASE_URL", "that provider, and not a Copilot plan")],
        Cli::Opencode => &[],
    }
}
