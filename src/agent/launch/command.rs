//! Finds an agent's program, and turns a request into the process to run.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::request::LaunchRequest;
use super::{access, script};
use crate::agent::backend::{self, CliRequest, Invocation};
use crate::model::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::model::flow::{Agent, Cli, Permissions, Program};
use crate::model::hash;
use crate::system::fs::remove;
use crate::system::process::{self, Spec};
use crate::system::sandbox::{Confinement, Keys};

/// Finds out, without spending anything, whether the agent can be started in `cwd`.
pub fn preflight(agent: &Agent, cwd: &Path) -> Result<()> {
    if let Program::Script(path) = &agent.program {
        return script::load(path).map(drop);
    }
    let name = program(agent).into_iter().next().unwrap_or_default();
    process::which(&name, cwd).map(drop).ok_or_else(|| missing(agent, &name, cwd))
}

/// [`preflight`] for a CLI or a preset under its usual name.
pub fn find_cli(program: &Program, cwd: &Path) -> Result<()> {
    match program.usual_name() {
        Some(name) if process::which(name, cwd).is_none() => Err(not_installed(program, name)),
        _ => Ok(()),
    }
}

pub fn command_line(request: &LaunchRequest) -> Vec<String> {
    invocation(request, &Prepared::paths(request)).argv
}

/// The files that a CLI needs for one launch. Dropping this removes them.
pub struct Prepared {
    paths: Paths,
    is_used: bool,
}

struct Paths {
    /// Made for this launch, where a sandbox hides the log's folder.
    folder: Option<PathBuf>,
    mcp: PathBuf,
    usage: PathBuf,
}

impl Prepared {
    pub fn new(request: &LaunchRequest) -> Result<(Spec, Self)> {
        let is_used = matches!(request.agent.program, Program::Cli { .. });
        let prepared = Self { paths: Self::paths(request), is_used };
        let Invocation { argv, env, mcp_config } = invocation(request, &prepared.paths);
        if is_used && let Some(folder) = &prepared.paths.folder {
            fs::create_dir_all(folder).map_err(|error| Diagnostic::io("create", folder, &error))?;
        }
        if let Some(config) = mcp_config {
            let path = &prepared.paths.mcp;
            // An earlier agent may have left a link in its place.
            remove(path)?;
            let file = fs::File::options().write(true).create_new(true).mode(0o600).open(path);
            let written = file.and_then(|mut file| file.write_all(config.as_bytes()));
            written.map_err(|error| Diagnostic::io("write", path, &error))?;
        }
        let spec = Spec {
            argv,
            cwd: request.cwd.clone(),
            env: [request.env.clone(), env].concat(),
            stdin: request.prompt.clone().into_bytes(),
            timeout: request.agent.timeout,
            idle: Some(request.agent.idle_timeout),
            sandbox: sandbox(request, &prepared.paths),
            on_listen: None,
        };
        Ok((spec, prepared))
    }

    pub fn usage(&self) -> Option<Vec<u8>> {
        let is_plain_file =
            self.is_used && self.paths.usage.symlink_metadata().is_ok_and(|found| found.is_file());
        if is_plain_file { fs::read(&self.paths.usage).ok() } else { None }
    }

    fn paths(request: &LaunchRequest) -> Paths {
        let log = std::path::absolute(&request.log).unwrap_or_default();
        let name = format!("launch-{:016x}", hash::digest(log.as_os_str().as_encoded_bytes()));
        let folder = request.sandbox.scratch().map(|scratch| scratch.join(name));
        let stem = folder.as_ref().map_or(log, |folder| folder.join("launch"));
        Paths { folder, mcp: stem.with_extension("mcp.json"), usage: stem.with_extension("usage.json") }
    }
}

impl Drop for Prepared {
    fn drop(&mut self) {
        if self.is_used {
            let _ = (fs::remove_file(&self.paths.mcp), fs::remove_file(&self.paths.usage));
            let _ = self.paths.folder.as_deref().map(remove);
        }
    }
}

fn sandbox(request: &LaunchRequest, paths: &Paths) -> Confinement {
    let mut confinement = request.sandbox.clone();
    if let (Some(view), Program::Script(path)) = (&mut confinement.view, &request.agent.program) {
        view.users_own.push(path.clone());
    }
    let Some(strict) = &mut confinement.strict else { return confinement };
    strict.keys = Keys::All;
    match &request.agent.program {
        Program::Cli { cli, .. } => {
            access::admit(strict, *cli, request.model.as_deref().or(request.agent.model.as_deref()));
            strict.write.extend(paths.folder.clone());
        }
        Program::Acp { preset, .. } => access::admit_preset(strict, preset),
        Program::Script(path) => strict.read.push(path.clone()),
        Program::Command(_) => {}
    }
    confinement
}

fn program(agent: &Agent) -> Vec<String> {
    match &agent.program {
        Program::Cli { cli, path } => path.clone().unwrap_or_else(|| vec![cli.name().into()]),
        Program::Acp { preset, path } => {
            let mut argv = path.clone().unwrap_or_else(|| vec![preset.program.into()]);
            argv.extend(preset.args.split_whitespace().map(String::from));
            [argv, agent.args.clone()].concat()
        }
        Program::Script(path) => script::command(path),
        Program::Command(argv) => [argv.as_slice(), &agent.args].concat(),
    }
}

fn invocation(request: &LaunchRequest, paths: &Paths) -> Invocation {
    let agent = &request.agent;
    let model = request.model.as_deref().or(agent.model.as_deref());
    if let Program::Acp { preset, .. } = agent.program {
        let mut argv = program(agent);
        if let (Some(flag), Some(model)) = (preset.model_flag, model) {
            argv.extend([flag.into(), model.into()]);
        }
        return Invocation { argv, ..Invocation::default() };
    }
    let Program::Cli { cli, .. } = agent.program else {
        let env = Vec::from_iter(model.map(|model| ("RALPH_MODEL".into(), model.into())));
        return Invocation { argv: program(agent), env, mcp_config: None };
    };
    let is_sandboxed = cli == Cli::Codex && agent.permissions == Permissions::Edit;
    let ask = CliRequest {
        agent,
        model,
        gate: request.gate.as_deref(),
        resume: request.resumed().map(|session| session.id.as_str()),
        interactive: request.interactive.then_some(&request.prompt),
        mcp: request
            .mcp
            .as_ref()
            .and_then(|servers| servers.as_object())
            .filter(|servers| !servers.is_empty()),
        mcp_file: &paths.mcp,
        usage_file: &paths.usage,
        git_folders: &if is_sandboxed { git_folders(&request.cwd) } else { Vec::new() },
        is_root: nix::unistd::getuid().is_root(),
        is_confined: request.sandbox.strict.is_some(),
    };
    backend::invocation(cli, program(agent), &ask)
}

/// In a worktree `.git` is a file that names its own folder, which in turn names the shared one.
fn git_folders(cwd: &Path) -> Vec<PathBuf> {
    let Some(top) = cwd.ancestors().find(|folder| folder.join(".git").exists()) else { return Vec::new() };
    let named_in = |folder: &Path, file: &str| {
        let text = fs::read_to_string(folder.join(file)).ok()?;
        folder.join(text.trim_start_matches("gitdir:").trim()).canonicalize().ok()
    };
    match named_in(top, ".git") {
        Some(own) => named_in(&own, "commondir").into_iter().chain([own]).collect(),
        None => vec![top.join(".git")],
    }
}

pub fn not_started(request: &LaunchRequest, program: &str, error: &io::Error) -> Diagnostic {
    let problem =
        Diagnostic::error(format!("cannot start `{program}`: {error}")).of_kind(DiagnosticKind::of(error));
    match error.kind() {
        _ if !request.cwd.is_dir() => {
            Diagnostic::error(format!("the agent's folder {} is gone", request.cwd.display()))
        }
        _ if process::which(program, &request.cwd).is_none() => {
            missing(&request.agent, program, &request.cwd)
        }
        io::ErrorKind::ArgumentListTooLong if request.is_interactive() => problem.help(
            "an interactive CLI takes its prompt as an argument: shorten it, or set `interactive: false`",
        ),
        _ if matches!(error.raw_os_error(), Some(nix::libc::ENOENT | nix::libc::ENOEXEC)) => problem
            .help("a script needs a `#!` first line that names an installed program, with a Unix line end"),
        _ => problem,
    }
}

fn not_installed(program: &Program, name: &str) -> Diagnostic {
    let problem = Diagnostic::error(format!("the agent CLI `{name}` was not found on PATH"));
    let hint = match program {
        Program::Cli { cli, .. } => format!("install it with `npm install -g {}`", backend::package(*cli)),
        Program::Acp { preset, .. } => preset.install_hint.into(),
        Program::Script(_) | Program::Command(_) => return problem,
    };
    problem.help(format!("{hint}, or choose another with --cli or --command"))
}

fn missing(agent: &Agent, name: &str, cwd: &Path) -> Diagnostic {
    let is_here = cwd.join(name).is_file();
    match &agent.program {
        _ if is_here && name.contains('/') => {
            Diagnostic::error(format!("the agent `{name}` is not executable"))
                .help(format!("run `chmod +x {name}`"))
        }
        program if program.usual_name().is_some() => not_installed(program, name),
        _ => Diagnostic::error(format!("the agent's program `{name}` was not found")).help(if is_here {
            format!("write it as `./{name}`")
        } else {
            "check the name and PATH; a program in the project must be committed to be in a worktree".into()
        }),
    }
}
