//! The sandbox as an attempt meets it: what it protects in the checkout, and what the agent is told.

use crate::model::flow::Sandbox;
use crate::system::process;
use crate::system::sandbox::Confinement;
use crate::tasks::project::{Layout, Project};
use crate::workspace::sandbox;
pub use crate::workspace::sandbox::report;

/// For a command in the user's checkout, which must not change what confines the next one.
pub fn in_checkout(project: &Project, settings: &Sandbox) -> Confinement {
    let mut protected = vec![project.state.clone(), project.root.join(".mcp.json")];
    if project.layout == Layout::Yaml {
        protected.push(project.source.clone());
    }
    if settings.is_strict() {
        // A step calls it as `$RALPH_EXE`.
        protected.push(process::own_program());
    }
    sandbox::in_checkout(settings, &project.root, protected)
}

/// `prompt`, with what an agent has to know of a strict sandbox.
pub fn explained(prompt: &str, settings: &Sandbox) -> String {
    if !settings.is_strict() {
        return prompt.into();
    }
    let hosts = if settings.hosts.is_empty() {
        "no host".into()
    } else {
        format!("only {}", settings.hosts.join(", "))
    };
    format!(
        "{}\n\n## Sandbox\n\nYou work in a sandbox, and only what you write in the project is kept. Besides \
         your model's, you can reach {hosts}; the proxy answers 403 for any other. Do not try to get around \
         that. If the work needs another host, name it and ask for it.\n",
        prompt.trim_end()
    )
}
