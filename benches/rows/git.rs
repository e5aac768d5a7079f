//! What an item in a workspace costs in git.

use crate::harness::{Bench, Line, Work, processor_seconds};
use crate::support::on_path;

const FEW: usize = 10;
const MORE: usize = 30;
const FOLDERS: usize = 1000;
const FILES_IN_EACH: usize = 50;

/// What one more item adds to a run, which leaves out the run's start and end.
fn for_each_item(measure: impl Fn(usize) -> f64) -> f64 {
    (measure(MORE) - measure(FEW)) / (MORE - FEW) as f64
}

fn count_processes(work: &Work) -> f64 {
    let (project, git) = (work.project(), on_path("git").unwrap());
    project.program("git", &format!("echo >> $OUT/git\nexec '{}' \"$@\"", git.display()));
    work.run_in(&project);
    project.noted("git").len() as f64
}

pub fn processes(_: &Bench) -> Vec<Line> {
    let alone = for_each_item(|items| count_processes(&Work::new(items, 1, "").in_worktrees()));
    let gated = for_each_item(|items| {
        count_processes(&Work { gate: Some("exit 0"), ..Work::new(items, 4, "sleep 0.2").in_worktrees() })
    });
    vec![
        Line::alone("Git processes for an item", alone, "").at_most(8.0),
        Line::alone("The same with four agents and a gate", gated, ""),
    ]
}

pub fn many_files(bench: &Bench) -> Vec<Line> {
    let work = |items| Work::new(items, 1, "").in_worktrees();
    let project = work(1).project();
    for folder in 0..FOLDERS {
        for file in 0..FILES_IN_EACH {
            project.write(&format!("src/{}/{folder}/{file}.txt", folder / 30), format!("{folder} {file}\n"));
        }
    }
    project.git(&["config", "gc.auto", "0"]);
    project.commit().git(&["repack", "-adq"]);
    let run = |items: usize| {
        project.write("tasks.md", work(items).checklist);
        processor_seconds(|| drop(project.ralph(&["run"]).exits(0)))
    };
    // The first run checks out the workspace, and git reads every file again until they are a second old.
    run(MORE);
    let [status, item] = bench.medians(3, || {
        let status = || drop(project.git(&["status"]));
        status();
        [processor_seconds(status), for_each_item(run)]
    });
    let title = "Processor time for an item in a repository of 50,000 files";
    vec![Line::against(title, item, "`git status`", status).at_most(4.0)]
}
