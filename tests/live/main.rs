//! The second tier: real agent CLIs, a browser and servers, which `.ci/run` installs.

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod clients;
mod commitlint;
mod debugging_flow;
mod evidence;
mod forge;
mod full_disks;
mod lock_files;
mod machine;
mod native_faults;
mod one_task;
mod poc;
mod ralphflow;
mod real_projects;
mod remote;
mod rig;
mod sandbox;
mod stores;
mod tdd_flow;
mod tool_calls;
mod tools;
