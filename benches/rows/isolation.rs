//! What the view and the strict sandbox cost.

use std::fs;

use crate::harness::{Bench, Line, timed};
use crate::support::{DONE, RALPH, Ran, Sandbox, numbered};

const LAUNCHES: usize = 100;
const AGENTS: usize = 8;
const PACKAGES: usize = 1000;
const FILES_IN_EACH: usize = 25;
const FILE_BYTES: usize = 20_000;

/// A repository whose agent writes a file, with `packages` in an ignored `node_modules`.
fn project(items: usize, packages: usize) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(items));
    let agent = format!("cat > /dev/null\nls node_modules > $RALPH_ITEM_ID\n{DONE}");
    project.flow("agent: {command: [agent]}", "").program("agent", &agent);
    project.write(".gitignore", "node_modules\n").commit();
    let code = vec![b'x'; FILE_BYTES];
    for package in 0..packages {
        for file in 0..FILES_IN_EACH {
            project.write(&format!("node_modules/{package}/{file}.js"), &code);
        }
    }
    project
}

/// The seconds of a run in which each of `items` agents or launches sees all the `packages`.
fn run(project: &Sandbox, level: &str, agents: usize, items: usize, packages: usize) -> f64 {
    let args = ["run", "--sandbox", level, "--agents", &agents.to_string()];
    let seconds = timed(project, project.command(RALPH).args(args));
    let output = project.noted("output").join("\n");
    assert!(level == "off" || !output.contains("not hidden from agents"), "{output}");
    assert_eq!(project.read(&format!("A-{items}")).lines().count(), packages, "packages seen");
    seconds
}

pub fn sandbox(bench: &Bench) -> Vec<Line> {
    let each_launch = |level| run(&project(LAUNCHES, 1), level, 1, LAUNCHES, 1) * 1000.0 / LAUNCHES as f64;
    let [off, auto, strict] = bench.medians(5, || ["off", "auto", "strict"].map(each_launch));
    vec![
        Line::alone("What the view adds to a launch, over `--sandbox off`", auto - off, " ms").at_most(20.0),
        Line::alone("What `strict` adds", strict - off, " ms"),
    ]
}

pub fn layers(bench: &Bench) -> Vec<Line> {
    let (bare, full) = (project(AGENTS, 0), project(AGENTS, PACKAGES));
    rustix::fs::sync();
    let start_up = |project: &Sandbox, packages| {
        let start = project.git(&["rev-parse", "HEAD"]);
        let figures = (run(project, "auto", AGENTS, AGENTS, packages), megabytes_of_cache(project));
        project.git(&["reset", "-q", "--hard", &start]);
        fs::remove_dir_all(project.outside("home/.cache")).unwrap();
        fs::remove_dir_all(project.root.join(".ralph-flow")).unwrap();
        figures
    };
    let [without, with, disk] = bench.medians(9, || {
        let ((without, _), (with, disk)) = (start_up(&bare, 0), start_up(&full, PACKAGES));
        [without, with, disk]
    });
    vec![
        Line::against(
            "8 new workspaces and an item in each, with a 500 MB `node_modules`",
            with,
            "without it",
            without,
        )
        .at_most(1.2),
        Line::alone("Disk for those workspaces", disk, " MB").under(25.0),
    ]
}

fn megabytes_of_cache(project: &Sandbox) -> f64 {
    let du = std::process::Command::new("du").arg("-sk").arg(project.outside("home/.cache")).output();
    let listed = Ran::from(du.unwrap()).exits(0).stdout;
    listed.split_whitespace().next().unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
}
