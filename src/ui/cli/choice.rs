//! The arguments by which commands are told their flow.

use super::{lookup, output};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::tasks::project::Project;

#[derive(Debug, Default, clap::Args)]
pub struct FlowChoice {
    /// The flow, by name or path, or a bare checklist; needed only where there are several
    #[arg(short = 'f', long, value_name = "NAME|PATH")]
    pub flow: Option<String>,
}

impl FlowChoice {
    pub fn load(&self) -> Result<Project> {
        lookup::one(self.flow.as_deref())
    }
}

/// Prints the first of many warnings, and counts the rest.
pub fn warn<'a>(problems: impl IntoIterator<Item = &'a Diagnostic>) {
    let mut problems = problems.into_iter();
    problems.by_ref().take(10).for_each(output::diagnostic);
    if let more @ 1.. = problems.count() {
        output::diagnostic(&Diagnostic::warning(format!("{more} more, which `ralph check` lists")));
    }
}

#[derive(Debug, clap::Args)]
pub struct FlowOrFile {
    /// A bare checklist or prd.json
    #[arg(conflicts_with = "flow")]
    file: Option<String>,
    #[command(flatten)]
    choice: FlowChoice,
}

impl FlowOrFile {
    pub fn name(&self) -> Option<&str> {
        self.file.as_deref().or(self.choice.flow.as_deref())
    }
}
