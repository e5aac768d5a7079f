//! Which program a loop runs, and with which settings.
//!
//! A model, arguments, tools and prices mean something only to the program that they were written
//! for, so they do not follow a change of program. Permissions and timeouts do.

use std::path::Path;
use std::time::Duration;

use super::keys::{self, Command};
use super::lookup::suggest;
use super::model::{Agent, Cli, Permissions, Program};
use super::presets::Preset;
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
    pub escalate: Vec<Agent>,
    /// With its fallbacks.
    pub reviewer: Option<(Agent, Vec<Agent>)>,
    /// False when a flag chose another program or model.
    pub keeps_stage_models: bool,
}

/// Keys from one place, and the program that they were written for.
#[derive(Clone)]
struct Layer {
    keys: keys::Agent,
    program: Program,
}

/// Reads the agent keys of one loop.
struct Builder<'a> {
    scope: &'a Scope<'a>,
    dir: &'a Path,
    /// The `script` that the loop or the flow names.
    script: Option<String>,
    /// A rehearsal must never reach a CLI that costs money.
    is_rehearsal: bool,
}

/// `review` is the nearest `review:` that is switched on, and where it stands.
pub fn build(
    scope: &Scope,
    at: &At,
    written: &keys::Loop,
    review: Option<(&At, &keys::Agent)>,
    dir: &Path,
) -> Result<LoopAgents> {
    let flags = scope.flags;
    let on_flow = scope.file.shared.agent.clone().unwrap_or_default();
    let on_loop = written.shared.agent.clone().unwrap_or_default();
    let by_flags = keys::Agent {
        cli: match &flags.cli {
            None if flags.script.is_some() && flags.command.is_none() => Some("script".into()),
            cli => cli.clone(),
        },
        command: flags.command.clone().map(Command::Line),
        acp: flags.acp.clone().map(Command::Line),
        model: flags.model.clone(),
        ..keys::Agent::default()
    };
    let builder = Builder {
        scope,
        dir,
        script: filled(&on_loop.script).or(filled(&on_flow.script)),
        is_rehearsal: by_flags.cli.as_deref() == Some("script"),
    };
    let (flow_at, loop_at) = (At::default().key("agent"), at.key("agent"));
    let of_flow = keys::Agent { script: builder.script.clone(), ..on_flow.clone() };
    let flow_layer = builder.layer(&of_flow, &flow_at, &CLAUDE)?;
    let loop_layer = builder.layer(&on_loop, &loop_at, &flow_layer.program)?;
    let flag_layer = builder.layer(&by_flags, &At::default(), &loop_layer.program)?;
    let keeps_stage_models = flags.model.is_none() && same(&flag_layer.program, &loop_layer.program);
    let [model, claude] = ralphflow_keys(written, scope.version, &loop_layer.program);
    let layers = [flag_layer, loop_layer, model, claude, flow_layer];

    let agent = merge(scope, &layers);
    let listed = |key: &str, list: fn(&keys::Agent) -> &Option<Vec<keys::Agent>>| {
        let (at, keys) = if list(&on_loop).is_some() { (&loop_at, &on_loop) } else { (&flow_at, &on_flow) };
        builder.list(&at.key(key), list(keys), &layers[1..])
    };
    let mut fallback = listed("fallback", |keys| &keys.fallback)?;
    fallback.retain(|spare| *spare != agent);
    let rungs = listed("escalate", |keys| &keys.escalate)?;
    // Whoever names an agent on the command line does not expect to pay for another.
    let rungs = if keeps_stage_models { rungs } else { Vec::new() };
    let escalate = rungs.into_iter().map(|rung| Agent { retry_model: None, ..rung }).collect();
    let reviewer = review.map(|(at, keys)| builder.reviewer(at, keys, &layers)).transpose()?;
    Ok(LoopAgents { agent, fallback, escalate, reviewer, keeps_stage_models })
}

impl Builder<'_> {
    fn layer(&self, keys: &keys::Agent, at: &At, outer: &Program) -> Result<Layer> {
        let named = filled(&keys.script).or(self.script.clone());
        let in_folder = self.dir.join(named.as_deref().unwrap_or("script.yaml"));
        let script = self.scope.flags.script.clone().unwrap_or(in_folder);
        let program = program(self.scope, keys, at, &script)?.unwrap_or_else(|| outer.clone());
        Ok(Layer { keys: keys.clone(), program })
    }

    /// The agents of a list, with the `outer` layers filling in what they leave open.
    fn list(&self, at: &At, written: &Option<Vec<keys::Agent>>, outer: &[Layer]) -> Result<Vec<Agent>> {
        let spares = written.as_deref().unwrap_or_default();
        if self.is_rehearsal {
            return Ok(Vec::new());
        }
        if spares.len() > MAX_FALLBACKS {
            let problem = self
                .scope
                .reader
                .error(at, format!("an agent may have up to {MAX_FALLBACKS} fallbacks or rungs"));
            return Err(problem.help("keep the ones that you would want tried"));
        }
        let build = |(index, spare)| {
            let spare = self.layer(spare, &at.key(index), &outer[0].program)?;
            Ok(merge(self.scope, &[&[spare], outer].concat()))
        };
        spares.iter().enumerate().map(build).collect()
    }

    /// The `author`'s layers fill in what it leaves open, apart from what would let it write or remember.
    fn reviewer(&self, at: &At, keys: &keys::Agent, author: &[Layer]) -> Result<(Agent, Vec<Agent>)> {
        let flags = self.scope.flags;
        let by_flags = keys::Agent {
            cli: flags.review_cli.clone(),
            command: flags.review_command.clone().map(Command::Line),
            ..keys::Agent::default()
        };
        let written = self.layer(keys, at, &author[0].program)?;
        let usual = if self.is_rehearsal { &author[0].program } else { &written.program };
        let mut layers = vec![self.layer(&by_flags, &At::default(), usual)?, written];
        layers.extend(author.iter().cloned().map(|Layer { keys, program }| {
            let permissions = Some(Permissions::Read);
            Layer {
                keys: keys::Agent { permissions, allowed_tools: None, retry_model: None, ..keys },
                program,
            }
        }));
        Ok((merge(self.scope, &layers), self.list(&at.key("fallback"), &keys.fallback, &layers[1..])?))
    }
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
    let named =
        [("acp", keys.acp.is_some()), ("command", keys.command.is_some()), ("cli", keys.cli.is_some())];
    let named: Vec<&str> = named.iter().filter(|(_, is_set)| *is_set).map(|(key, _)| *key).collect();
    let Some(key) = named.first() else { return Ok(None) };
    let here = at.key(key);
    if let Some(other) = named.get(1) {
        return Err(reader
            .error(&here, format!("an agent has either `{other}` or `{key}`, not both"))
            .help("remove one; to start a known CLI by another name, set `path: [program, argument]`"));
    }
    let words = match (keys.acp.as_ref().or(keys.command.as_ref()), keys.cli.as_deref().unwrap_or_default()) {
        (None, "script") => return Ok(Some(Program::Script(script.into()))),
        (None, name) => {
            return Program::named(name).map(Some).ok_or_else(|| {
                let hint = suggest(name, Program::names().chain(["script"]));
                reader.error(&here, format!("unknown agent CLI `{name}`")).help(hint)
            });
        }
        (Some(Command::Line(line)), _) if line.trim().is_empty() => Vec::new(),
        (Some(Command::Line(line)), _) => vec!["sh", "-c", line],
        (Some(Command::Words(words)), _) => words.iter().map(|word| &*word.0).collect(),
    };
    if words.first().is_none_or(|first| first.is_empty()) {
        return Err(reader.error(&here, "this command is empty").help("name the program to run"));
    }
    let argv = words.into_iter().map(|word| reader.command(word, &here)).collect::<Result<_>>()?;
    Ok(Some(match keys.acp {
        Some(_) => Program::Acp { preset: Preset::ANY, path: Some(argv) },
        None => Program::Command(argv),
    }))
}

fn same(one: &Program, other: &Program) -> bool {
    one == other || matches!((one, other), (Program::Script(_), Program::Script(_)))
}

/// The first layer names the program; the others fill in what it leaves open, nearest first.
fn merge(scope: &Scope, layers: &[Layer]) -> Agent {
    let first = &layers[0];
    let all = || layers.iter().map(|layer| &layer.keys);
    let own = || layers.iter().filter(|layer| same(&layer.program, &first.program)).map(|layer| &layer.keys);
    let words = |words: &Option<Vec<Text>>| {
        Some(words.as_ref()?.iter().map(|word| word.0.clone()).collect::<Vec<_>>())
    };
    let usual = if scope.version == 1 { Permissions::Full } else { Permissions::Edit };
    let timeout = scope.flags.timeout.or(all().find_map(|keys| keys.timeout).map(|span| span.0));
    let mut program = first.program.clone();
    if let Program::Cli { path, .. } | Program::Acp { path: path @ None, .. } = &mut program {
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
