//! One loop's settings: a flag beats the loop's key, which beats the flow's.

use std::num::NonZeroU32;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::keys::{self, MultiAgent, Shared, TrackedBy};
use super::model::{Gate, Loop, Mode, Reviewer, Setting, Source, Stage, Unit, Worktree};
use super::reader::{At, filled};
use super::scope::Scope;
use super::{agents, checks, commit, guiding, sandbox};
use crate::model::diagnostic::Result;

const ATTEMPTS: u32 = 3;
const ROUNDS: u32 = 3;
const REVIEW_ROUNDS: u32 = 2;
const RERUNS: u32 = 1;
const STALE_SECONDS: u32 = 60;
const GATE_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// The loop's shared keys, then the flow's.
struct Layers<'a>([(At, &'a Shared); 2]);

impl<'a> Layers<'a> {
    /// The nearest value that is set, and the map that it stands under.
    fn find<T>(&self, get: impl Fn(&'a Shared) -> Option<T>) -> Option<(&At, T)> {
        self.0.iter().find_map(|(at, shared)| Some((at, get(shared)?)))
    }

    fn get<T>(&self, get: impl Fn(&'a Shared) -> Option<T>) -> Option<T> {
        self.find(get).map(|(_, value)| value)
    }
}

impl Scope<'_> {
    pub fn build_loop(&self, key: &str, written: &keys::Loop, order: i64, source: &Path) -> Result<Loop> {
        let at = At::of_loop(key);
        let layers = Layers([(at.clone(), &written.shared), (At::default(), &self.file.shared)]);
        let usual = if self.version == 1 { TrackedBy::Agent } else { TrackedBy::Engine };
        let by_agent = written.tracked_by.unwrap_or(usual) == TrackedBy::Agent;
        let tracker = filled(&written.tracker).map(|path| tidy(&path));
        let (multi_agent, max_agents, agent_placeholder) = match &written.multi_agent {
            Some(MultiAgent::Full { enabled: None | Some(true), max_agents, agent_placeholder, .. }) => {
                (true, max_agents.map(|most| most.get() as usize), filled(agent_placeholder))
            }
            Some(MultiAgent::Switch(true)) => (true, None, None),
            None if self.version > 1 && !by_agent => (false, None, None),
            _ => (false, Some(1), None),
        };
        let no_keys = keys::Reviewer::default();
        let (review_at, review) = self.review(&layers, &no_keys);
        let review_agent = review.map(|review| (&review_at, &review.agent));
        let loop_agents = agents::build(self, &at, written, review_agent, source.parent().unwrap_or(source))?;
        let lock_file = layers.get(|shared| filled(&shared.lock.as_ref()?.file)).map(|path| tidy(&path));
        let beside_tracker = tracker.as_ref().map(|path| path.with_file_name(".tracker-lock"));
        let stale = layers.get(|shared| shared.lock.as_ref()?.stale_seconds);
        let list = |list: &Option<Vec<String>>| list.clone().unwrap_or_default();
        let paths = |list: &Option<Vec<String>>| list.iter().flatten().map(|path| tidy(path)).collect();
        let mut built = Loop {
            key: key.into(),
            name: filled(&written.name).unwrap_or_else(|| key.into()),
            order,
            prompt: Some(tidy(&written.prompt)),
            data_files: paths(&written.data_files),
            directories: paths(&written.directories),
            prefix: Some(self.prefix(key, written)),
            mode: if by_agent { Mode::SelfTracked } else { Mode::EngineTracked },
            stages: stages(written, loop_agents.keeps_stage_models),
            completion: written.completion.as_deref().and_then(bare_phrase),
            multi_agent,
            max_agents,
            agent_placeholder,
            agent: loop_agents.agent,
            fallback: loop_agents.fallback,
            escalate: loop_agents.escalate,
            worktree: self.worktree(&layers, !by_agent && tracker.is_some())?,
            commit: commit::build(
                self.reader,
                layers.0.each_ref().map(|(at, shared)| (at, shared.commit.as_ref())),
            )?,
            stale: Duration::from_secs(stale.map_or(STALE_SECONDS, NonZeroU32::get).into()),
            lock_file: if by_agent { lock_file.or(beside_tracker) } else { None },
            gate: self.gate(&layers)?,
            tests: self.tests(&layers)?,
            must_declare: self.protect(&layers) != Some(false),
            protect: self.protect(&layers) == Some(true),
            prove: self.prove(&layers),
            allow_skip: written.allow_skip.unwrap_or(false),
            for_each: filled(&written.for_each),
            rounds: written.rounds.map_or(ROUNDS, NonZeroU32::get),
            may_repeat: written.rounds.is_some() || filled(&written.for_each).is_some(),
            attempts: self.attempts(written),
            ignore: list(&written.ignore),
            optional_sections: list(&written.optional_sections),
            run_optional: self.flags.optional,
            is_do_list: false,
            only_item: None,
            unit: self.unit(&layers, by_agent),
            feeds: list(&written.feeds),
            fed_by: list(&written.fed_by),
            interactive: written.interactive,
            approval: written.approval.unwrap_or(false),
            review: review.zip(loop_agents.reviewer).map(|(written, (agent, fallback))| Reviewer {
                agent,
                fallback,
                prompt: filled(&written.prompt).map(|path| tidy(&path)),
                rounds: written.rounds.map_or(REVIEW_ROUNDS, NonZeroU32::get),
            }),
            mcp: list(&written.mcp),
            pr: self.flags.pr.or(layers.get(|shared| shared.pr)),
            source: written.shared.source.clone(),
            tracker,
        };
        checks::one_loop(self.reader, &built, written)?;
        guiding::attach(self.reader, &mut built, &written.guide)?;
        Ok(built)
    }

    /// Where the review's keys stand, and the keys if it is on. `true` on a loop takes the flow's.
    fn review<'a>(
        &self,
        layers: &Layers<'a>,
        no_keys: &'a keys::Reviewer,
    ) -> (At, Option<&'a keys::Reviewer>) {
        let flags = self.flags;
        let by_flag = flags.review || flags.review_cli.is_some() || flags.review_command.is_some();
        let nearest = layers.get(|shared| shared.review.as_ref());
        if !by_flag && matches!(nearest, None | Some(keys::Review::Switch(false))) {
            return (At::default(), None);
        }
        let written = layers.find(|shared| match shared.review.as_ref()? {
            keys::Review::Full(keys) => Some(&**keys),
            keys::Review::Switch(_) => None,
        });
        written.map_or((At::default(), Some(no_keys)), |(at, keys)| (at.key("review"), Some(keys)))
    }

    fn attempts(&self, written: &keys::Loop) -> Setting<u32> {
        let on_flow = self.file.limits.as_ref().and_then(|limits| limits.attempts);
        let choices = [
            (self.flags.attempts, Source::Flag),
            (written.attempts.map(NonZeroU32::get), Source::Loop),
            (on_flow.map(NonZeroU32::get), Source::Flow),
        ];
        let set = choices.into_iter().find_map(|(value, source)| Some(Setting { value: value?, source }));
        set.unwrap_or(Setting { value: ATTEMPTS, source: Source::Default })
    }

    fn prefix(&self, key: &str, written: &keys::Loop) -> String {
        let entities = || self.file.entities.iter().flatten();
        let named = written.entities.iter().flatten().next();
        let holds = |file: &String| written.data_files.iter().flatten().any(|own| tidy(own) == tidy(file));
        let entity = match named {
            Some(name) => entities().find(|(known, _)| *known == name),
            None => entities().find(|(_, entity)| entity.data_file.as_ref().is_some_and(holds)),
        };
        let from_entity = entity.map(|(name, entity)| filled(&entity.prefix).unwrap_or_else(|| name.clone()));
        if from_entity.as_ref().is_some_and(|word| !word.is_ascii())
            && let Some((name, _)) = entity
        {
            let at = At::default().key("entities").key(name).key("prefix");
            let problem =
                self.reader.warning(&at, "new ids leave out the letters of this prefix that are not ASCII");
            self.reader.note(problem.help("use a prefix like `TASK`"));
        }
        filled(&written.prefix).unwrap_or_else(|| {
            let word = from_entity.or(named.cloned());
            let word = word.unwrap_or_else(|| key.trim_end_matches("-loop").to_uppercase());
            let word = word.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            let word = word.trim_start_matches(|c: char| !c.is_ascii_alphabetic()).trim_end_matches('-');
            if word.is_empty() { "ITEM" } else { word }.into()
        })
    }

    fn protect(&self, layers: &Layers) -> Option<bool> {
        self.flags.protect.or(layers.get(|shared| shared.protect))
    }

    fn prove(&self, layers: &Layers) -> bool {
        self.flags.prove || layers.get(|shared| shared.prove) == Some(true)
    }

    /// An agent that keeps the tracker itself goes by its boxes.
    fn unit(&self, layers: &Layers, by_agent: bool) -> Unit {
        if by_agent {
            return Unit::Box;
        }
        self.flags.unit.or(layers.get(|shared| shared.unit)).unwrap_or_default()
    }

    fn gate(&self, layers: &Layers) -> Result<Option<Gate>> {
        let timeout = layers.get(|shared| match shared.gate.as_ref()? {
            keys::Gate::Full { timeout, .. } => timeout.map(|span| span.0),
            _ => None,
        });
        let exclusive = layers.get(|shared| match shared.gate.as_ref()? {
            keys::Gate::Full { exclusive, .. } => *exclusive,
            _ => None,
        });
        let reruns = layers.get(|shared| match shared.gate.as_ref()? {
            keys::Gate::Full { reruns, .. } => *reruns,
            _ => None,
        });
        let known_failures = layers.get(|shared| match shared.gate.as_ref()? {
            keys::Gate::Full { known_failures, .. } => *known_failures,
            _ => None,
        });
        let known_failures = self.flags.known_failures || known_failures == Some(true);
        let gate = |run, report| {
            Some(Gate {
                run,
                timeout: timeout.unwrap_or(GATE_TIMEOUT),
                report,
                exclusive: exclusive.unwrap_or(false),
                reruns: reruns.unwrap_or(RERUNS),
                known_failures,
                roll_call: self.protect(layers) != Some(false) || self.prove(layers) || known_failures,
            })
        };
        if let Some(line) = &self.flags.gate {
            return Ok(gate(self.reader.command(line, &At::default())?, None));
        }
        let Some((at, written)) = layers.find(|shared| shared.gate.as_ref()) else { return Ok(None) };
        let (line, report) = match written {
            keys::Gate::Switch(false) => return Ok(None),
            keys::Gate::Switch(true) => ("", None),
            keys::Gate::Line(line) => (&**line, None),
            keys::Gate::Full { run, report, .. } => (&**run, filled(report).map(PathBuf::from)),
        };
        let at = at.key("gate").key("run");
        if line.trim().is_empty() {
            let problem = self.reader.error(&at, "this gate names no command");
            return Err(
                problem.help("write a shell line, such as `gate: npm test`, or `gate: false` for none")
            );
        }
        if let Some(report) = &report {
            checks::stays_inside(self.reader, &at, "report", report)?;
        }
        Ok(gate(self.reader.command(line, &at)?, report))
    }

    fn tests(&self, layers: &Layers) -> Result<Vec<String>> {
        let Some((at, globs)) = layers.find(|shared| shared.tests.clone()) else { return Ok(Vec::new()) };
        checks::globs(self.reader, &at.key("tests"), &globs)?;
        Ok(globs)
    }

    fn worktree(&self, layers: &Layers, may_isolate: bool) -> Result<Worktree> {
        let strategy = layers.get(|shared| shared.worktree.as_ref()?.strategy.as_deref());
        let written = layers.find(|shared| filled(&shared.worktree.as_ref()?.setup));
        let setup = match (&self.flags.setup, written) {
            (Some(line), _) => Some(self.reader.command(line, &At::default())?),
            (None, Some((at, line))) => Some(self.reader.command(&line, &at.key("worktree").key("setup"))?),
            (None, None) => None,
        };
        let inside = |key: &str, written: Option<(&At, Vec<String>)>| -> Result<_> {
            let Some((at, paths)) = written else { return Ok(None) };
            for path in &paths {
                checks::stays_inside(self.reader, &at.key("worktree").key(key), key, path.as_ref())?;
            }
            Ok(Some(paths))
        };
        let copy = inside("copy", layers.find(|shared| shared.worktree.as_ref()?.copy.clone()))?;
        let share = inside("share", layers.find(|shared| shared.worktree.as_ref()?.share.clone()))?;
        Ok(Worktree {
            isolated: may_isolate && !self.flags.in_place && strategy != Some("shared"),
            setup,
            copy: copy.unwrap_or_default(),
            share,
            branch: self
                .flags
                .branch
                .clone()
                .or(layers.get(|shared| filled(&shared.worktree.as_ref()?.branch))),
            sandbox: sandbox::build(
                self,
                layers.0.each_ref().map(|(at, shared)| (at, shared.sandbox.as_ref())),
            )?,
        })
    }
}

/// A flow may give its completion phrase with the tags around it.
fn bare_phrase(written: &str) -> Option<String> {
    static TAGS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?i)</?promise>").expect("the pattern is valid"));
    filled(&Some(TAGS.replace_all(written, "").into()))
}

fn stages(written: &keys::Loop, keep_models: bool) -> Vec<Stage> {
    let stages = written.stages.iter().flatten().map(|stage| match stage {
        keys::Stage::Name(name) => Stage { name: name.trim().into(), ..Stage::default() },
        keys::Stage::Full { name, expect, freeze, model } => Stage {
            name: name.trim().into(),
            expect_fail: expect.as_deref() == Some("fail"),
            freeze: filled(freeze),
            model: if keep_models { filled(model) } else { None },
        },
    });
    Some(stages.collect::<Vec<_>>())
        .filter(|stages| !stages.is_empty())
        .unwrap_or_else(|| vec![Stage::default()])
}

/// One spelling for each path: no `./`, no `a/..`, no trailing slash, and `/` for Windows' `\`.
fn tidy(path: &str) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in Path::new(&path.trim().replace('\\', "/")).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidied.file_name().is_some() => _ = tidied.pop(),
            part => tidied.push(part),
        }
    }
    tidied
}
