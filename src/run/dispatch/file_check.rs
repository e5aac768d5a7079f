//! What is wrong in a flow's own files. `ralph check` asks about the disk, and the editor about a draft.

use super::jobs;
use crate::agent::prompt;
use crate::model::diagnostic::Diagnostic;
use crate::tasks::board::Board;
use crate::tasks::project::Project;
use crate::tasks::project::documents::Draft;
use crate::tasks::store;

pub struct CheckedFiles {
    /// `None` if the trackers cannot be read.
    pub board: Option<Board>,
    pub problems: Vec<Diagnostic>,
}

/// Checks the flow file, the trackers, and the prompts of the loops in `scope`.
pub fn check_files(project: &Project, scope: &[usize], draft: Option<&Draft>) -> CheckedFiles {
    let mut problems = project.warnings.clone();
    let board = store::read_with(project, draft).map_err(|problem| problems.push(problem)).ok();
    problems.extend(board.iter().flat_map(|board| board.warnings().chain(board.dangling())).cloned());
    problems.extend(prompt_problems(project, scope, draft));
    CheckedFiles { board, problems }
}

pub(super) fn prompt_problems(project: &Project, scope: &[usize], draft: Option<&Draft>) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    for spec in scope.iter().map(|&index| &project.flow.loops[index]) {
        let of_author = match draft {
            Some(draft) if spec.prompt.as_ref().is_some_and(|path| project.path(path) == draft.path) => {
                jobs::filled_prompt(draft.path.clone(), draft.text.clone())
            }
            _ => jobs::template(project, spec),
        };
        let of_reviewer = spec.reviewer().map(|_| jobs::review_template(project, spec));
        for template in [of_author].into_iter().chain(of_reviewer) {
            match template {
                Ok((path, text)) => {
                    problems.extend(prompt::lint(&path, &text, &jobs::context(project, spec)))
                }
                Err(problem) => problems.push(problem),
            }
        }
    }
    problems
}
