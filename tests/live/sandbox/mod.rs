//! The view and the strict sandbox, against files and servers that each test makes.

mod files;
mod isolation;
mod network;
mod packages;
mod ports;
mod view;

use std::fs;
use std::os::unix::fs::symlink;

use crate::machine::Machine;
use crate::support::{Ran, Sandbox, numbered};
use crate::tools;

const SERVERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/live/sandbox/servers.py");

/// A project with one loop, not yet committed. Its commands have `curl` and `python3` too.
fn project(items: usize, flow_keys: &str, loop_keys: &str) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(items));
    symlink(tools::system("curl"), project.outside("bin/curl")).unwrap();
    symlink("/usr/bin/python3", project.outside("bin/python3")).unwrap();
    project.flow(flow_keys, loop_keys);
    project
}

fn write_outside(project: &Sandbox, path: &str, text: &str) {
    let path = project.outside(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn ralph(machine: Machine, project: &Sandbox, args: &[&str]) -> Ran {
    machine.ralph(project, &[]).args(args).output().unwrap().into()
}

/// Runs ralph beside web servers at `addresses`, which note each request in `$OUT/requests`.
fn ralph_beside(addresses: &[&str], machine: Machine, project: &Sandbox, args: &[&str]) -> Ran {
    let log = project.outside("out/requests");
    let server = [&["python3", SERVERS, log.to_str().unwrap()], addresses, &["--"]].concat();
    machine.ralph(project, &server).args(args).output().unwrap().into()
}
