//! Which program a loop runs, and with which settings.
//!
//! A model, arguments, tools and prices mean something only to the program that they were written
//! for, so they do not follow a change of program. Permissions and timeouts do.

use std::path::Path;
use std::time::Duration;

use super::keys::{self, Command};
use super::lookup::suggest;
use super::model::{Agent, Cli, Permissions, Program};
use super::reader::{At, filled};
use super::scalars::Text;
use super::scope::Scope;
use crate::model::diagnostic::Result;

const TIMEOUT: Duration = Duration::from_secs(30 * 60);
const IDLE_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const MAX_FALLBACKS: usize = 20;
const CLAUDE: Program = Program::Cli { cli: Cli::Claude, path: None };

pub struct LoopAgents {
    pub agent: Agent,
    pub fallback: Vec<Agent>,
    /// False when a flag chose another program or model.
    pub keeps_stage_models: bool,
}

/// Keys from one place, and the program that they were written for.
#[derive(Clone)]
struct Layer {
    keys: keys::Agent,
    program: Program,
}

pub fn build(scope: &Scope, at: &At, written: &keys::Loop, dir: &Path) -> Result<LoopAgents> {
    let flags = scope.flags;
    let on_flow = scope.file.shared.agent.clone().unwrap_or_default();
    let on_loop = written.shared.agent.clone().unwrap_or_default();
    let script = |own: &keys::Agent| {
        let named = [own, &on_loop, &on_flow].into_iter().find_map(|keys| filled(&keys.script));
        flags.script.clone().unwrap_or_else(|| dir.join(named.as_deref().unwrap_or("script.yaml")))
    };
    let layer = |keys: &keys::Agent, at: &At, script: &Path, outer: &Program| {
        let program = program(scope, keys, at, script)?.unwrap_or_else(|| outer.clone());
        Ok(Layer { keys: keys.clone(), program })
    };
    let (flow_at, loop_at) = (At::default().key("agent"), at.key("agent"));
    let flow_layer = layer(&on_flow, &flow_at, &script(&on_loop), &CLAUDE)?;
    let loop_layer = layer(&on_loop, &loop_at, &script(&on_loop), &flow_layer.program)?;
    let by_flags = keys::Agent {
        cli: flags.cli.clone().or(flags
            .script
            .as_ref()
            .filter(|_| flags.command.is_none())
            .map(|_| "script".into())),
        command: flags.command.clone().map(Command::Line),
        model: flags.model.clone(),
        ..keys::Agent::default()
    };
    let flag_layer = layer(&by_flags, &At::default(), &script(&on_loop), &loop_layer.program)?;
    let keeps_stage_models = flags.model.is_none() && same(&flag_layer.program, &loop_layer.program);
    let [model, claude] = ralphflow_keys(written, scope.version, &loop_layer.program);
    let written_layers = [loop_layer, model, claude, flow_layer];

    // A rehearsal must never fall back on a CLI that costs money.
    let is_rehearsal = by_flags.cli.as_deref() == Some("script");
    let agent = merge(scope, flag_layer, &written_layers);
    let spares = [(&loop_at, &on_loop), (&flow_at, &on_flow)]
        .into_iter()
        .find_map(|(at, keys)| Some((at.key("fallback"), keys.fallback.as_ref()?)));
    let mut fallback = Vec::new();
    for (at, spares) in spares.iter().filter(|_| !is_rehearsal) {
        if spares.len() > MAX_FALLBACKS {
            let problem =
                scope.reader.error(at, format!("an agent may have up to {MAX_FALLBACKS} fallbacks"));
            return Err(problem.help("keep the ones that you would want tried"));
        }
        for (index, spare) in spares.iter().enumerate() {
            let spare = layer(spare, &at.key(index), &script(spare), &written_layers[0].program)?;
            fallback.push(merge(scope, spare, &written_layers));
        }
    }
    fallback.retain(|spare| *spare != agent);
    Ok(LoopAgents { agent, fallback, keeps_stage_models })
}

/// `model`, `claude_args` and `skip_permissions`, which stand directly on the loop.
fn ralphflow_keys(written: &keys::Loop, version: u32, program: &Program) -> [Layer; 2] {
    let model = filled(&written.model);
    let from_ralphflow = version == 1 && model.as_ref().is_some_and(|name| name.starts_with("claude-"));
    let permissions =
        written.skip_permissions.map(|skip| if skip { Permissions::Full } else { Permissions::Edit });
    [
        Layer {
            keys: keys::Agent { model, permissions, ..keys::Agent::default() },
            program: if from_ralphflow { CLAUDE } else { program.clone() },
        },
        Layer {
            keys: keys::Agent { args: written.claude_args.clone(), ..keys::Agent::default() },
            program: CLAUDE,
        },
    ]
}

fn program(scope: &Scope, keys: &keys::Agent, at: &At, script: &Path) -> Result<Option<Program>> {
    let reader = scope.reader;
    let here = if keys.command.is_some() { at.key("command") } else { at.key("cli") };
    let words = match (&keys.cli, &keys.command) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => {
            return Err(reader
                .error(&here, "an agent is either a `cli` or a `command`, not both")
                .help("remove one; to start a known CLI by another name, set `path: [program, argument]`"));
        }
        (Some(name), None) if name == "script" => return Ok(Some(Program::Script(script.into()))),
        (Some(name), None) => {
            let cli = Cli::ALL.into_iter().find(|cli| cli.name() == name).ok_or_else(|| {
                let hint = suggest(name, Cli::ALL.map(Cli::name).into_iter().chain(["script"]));
                reader.error(&here, format!("unknown agent CLI `{name}`")).help(hint)
            })?;
            return Ok(Some(Program::Cli { cli, path: None }));
        }
        (None, Some(Command::Line(line))) if line.trim().is_empty() => Vec::new(),
        (None, Some(Command::Line(line))) => vec!["sh", "-c", line],
        (None, Some(Command::Words(words))) => words.iter().map(|word| &*word.0).collect(),
    };
    if words.first().is_none_or(|first| first.is_empty()) {
        return Err(reader.error(&here, "this command is empty").help("name the program to run"));
    }
    let words = words.into_iter().map(|word| reader.command(word, &here));
    Ok(Some(Program::Command(words.collect::<Result<_>>()?)))
}

fn same(one: &Program, other: &Program) -> bool {
    one == other || matches!((one, other), (Program::Script(_), Program::Script(_)))
}

/// `first` names the program; `rest` fill in what it leaves open, nearest first.
fn merge(scope: &Scope, first: Layer, rest: &[Layer]) -> Agent {
    let layers = || [&first].into_iter().chain(rest);
    let all = || layers().map(|layer| &layer.keys);
    let own = || layers().filter(|layer| same(&layer.program, &first.program)).map(|layer| &layer.keys);
    let words = |words: &Option<Vec<Text>>| {
        Some(words.as_ref()?.iter().map(|word| word.0.clone()).collect::<Vec<_>>())
    };
    let usual = if scope.version == 1 { Permissions::Full } else { Permissions::Edit };
    let timeout = scope.flags.timeout.or(all().find_map(|keys| keys.timeout).map(|span| span.0));
    let mut program = first.program.clone();
    if let Program::Cli { path, .. } = &mut program {
        *path = own().find_map(|keys| words(&keys.path)).filter(|path| !path.is_empty());
    }
    Agent {
        program,
        model: own().find_map(|keys| filled(&keys.model)),
        retry_model: own().find_map(|keys| filled(&keys.retry_model)),
        args: own().find_map(|keys| words(&keys.args)).unwrap_or_default(),
        permissions: all().find_map(|keys| keys.permissions).unwrap_or(usual),
        allowed_tools: own().find_map(|keys| keys.allowed_tools.clone()).unwrap_or_default(),
        timeout: timeout.unwrap_or(TIMEOUT),
        idle_timeout: all().find_map(|keys| keys.idle_timeout).map_or(IDLE_TIMEOUT, |span| span.0),
        resume: all().find_map(|keys| keys.resume).unwrap_or(false),
        prices: own().find_map(|keys| keys.prices),
    }
}
