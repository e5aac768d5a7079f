//! A launch of a loop with a guide, whose host comes between the reply and the gate.

use std::path::Path;

use super::{AttemptContext, Checkout, Workspace, launch_for_text, proof, word};
use crate::attempt::guided::{GuideFiles, Host, Means};
use crate::model::diagnostic::Result;
use crate::model::flow::Program;
use crate::model::job::{Conclusion, Job, Outcome};
use crate::tasks::board::Board;
use crate::tasks::project::Project;

pub async fn run(job: &Job, context: &AttemptContext, project: &Project, board: &Board) -> Outcome {
    let mut outcome = Outcome::new(Conclusion::Cancelled, job.progress.clone());
    outcome.conclusion = match attempt(job, context, project, board, &mut outcome).await {
        _ if context.cancel.is_cancelled() => {
            outcome.progress = job.progress.clone();
            Conclusion::Cancelled
        }
        Ok(conclusion) => conclusion,
        Err(problem) => Conclusion::Fatal(problem.to_string()),
    };
    outcome
}

async fn attempt(
    job: &Job,
    context: &AttemptContext,
    project: &Project,
    board: &Board,
    outcome: &mut Outcome,
) -> Result<Conclusion> {
    let means = Means {
        env: job.env.clone(),
        emit: context.emit.clone(),
        cancel: context.cancel.clone(),
        attended: false,
    };
    let host = board.entry(&job.key).map(|entry| Host::new(project, entry, means)).transpose()?.flatten();
    let (Some(mut host), Some(guide_files)) = (host, GuideFiles::of(project, &job.key)) else {
        return Ok(Conclusion::Cancelled);
    };
    let mut workspace =
        Workspace::Checkout(Checkout::new(&Project { root: guide_files.workdir(), ..project.clone() }));
    workspace.prepare(job, &context.cancel).await?;
    if let Some(refusal) = proof::before(job, &mut workspace, context).await? {
        return Ok(refusal);
    }
    let launched = host.before_launch()?;
    let (job, mut text) = (&found_from_root(job, &project.root, workspace.cwd()), String::new());
    let said = match launch_for_text(job, &workspace, context, false, outcome).await {
        Ok((reply, whole)) => {
            text = whole;
            word::given(job, reply, outcome)
        }
        Err(Conclusion::Cancelled) if !context.cancel.is_cancelled() => Conclusion::Passed,
        Err(stop @ (Conclusion::Cancelled | Conclusion::Fatal(_))) => return Ok(stop),
        Err(failure) => failure,
    };
    let mut conclusion = host.after_launch(job, said, &text, outcome).await?;
    if !host.runs_the_gate() {
        conclusion = proof::after(job, &workspace, context, conclusion, &mut outcome.progress).await?;
    }
    if context.cancel.is_cancelled() {
        return Ok(Conclusion::Cancelled);
    }
    host.record(job, launched, &conclusion)?;
    outcome.changed = !matches!(conclusion, Conclusion::Failed { .. }) || workspace.changed().await;
    Ok(conclusion)
}

/// An agent is named from the project's root, as in `./agent` or `python3 agent.py`, but runs in
/// the working folder. So its first two words become absolute where only the root has such a file.
fn found_from_root(job: &Job, root: &Path, workdir: &Path) -> Job {
    let absolute = |word: &str| {
        let path = root.join(word);
        (path.is_file() && !workdir.join(word).exists()).then(|| path.display().to_string())
    };
    let mut job = job.clone();
    let (Program::Command(argv) | Program::Cli { path: Some(argv), .. }) = &mut job.agent.program else {
        return job;
    };
    if let [shell, flag, line, ..] = argv.as_mut_slice()
        && (shell.as_str(), flag.as_str()) == ("sh", "-c")
    {
        let quoted = |word: &str| Some(shlex::try_quote(&absolute(word)?).ok()?.into_owned());
        let words = line.splitn(3, ' ').enumerate();
        let words = words.map(|(at, word)| quoted(word).filter(|_| at < 2).unwrap_or_else(|| word.into()));
        *line = words.collect::<Vec<_>>().join(" ");
    } else {
        argv.iter_mut().take(2).for_each(|word| *word = absolute(word).unwrap_or_else(|| word.clone()));
    }
    job
}
