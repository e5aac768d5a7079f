use std::path::Path;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::model::diagnostic::{Diagnostic, Result};

const RALPHFLOW: &str = "\
name: notes
dir: .ralph-flow
entities:
  NOTE-CARD: {prefix: NC, data_file: 00-draft-loop/cards.md}
  EDIT: {prefix: ED, data_file: 01-tasks-loop/edits.md}
loops:
  tasks-loop:
    order: 1
    name: Careful Editing
    prompt: 01-tasks-loop/prompt.md
    tracker: 01-tasks-loop/tracker.md
    data_files: [01-tasks-loop/edits.md]
    completion: ALL EDITED
    skip_permissions: false
    multi_agent: {enabled: true, max_agents: 3, strategy: tracker-lock, agent_placeholder: '{{WHO}}'}
    lock: {file: 01-tasks-loop/.tracker-lock, type: echo, stale_seconds: 45}
    worktree: {strategy: shared, auto_merge: true}
  draft-loop:
    order: 0
    prompt: 00-draft-loop/prompt.md
    tracker: 00-draft-loop/tracker.md
    entities: [NOTE-CARD, EDIT]
    stages: [think, write]
    completion: ALL DRAFTED
    feeds: [tasks-loop]
    model: claude-small
    claude_args: [--max-turns, 010]
    cadence: 0
";

fn read(text: &str, flags: &Overrides) -> Result<(Flow, Vec<Diagnostic>)> {
    parse(Origin { name: "app", path: Path::new("/app/ralphflow.yaml") }, text, flags)
}

fn with_flags(text: &str, flags: Overrides) -> Flow {
    let (flow, warnings) = read(text, &flags).unwrap();
    assert_eq!(warnings, []);
    flow
}

fn clean(text: &str) -> Flow {
    with_flags(text, Overrides::default())
}

/// A flow whose one loop has `keys` on line 5.
fn one_loop(keys: &str) -> String {
    format!("loops:\n  a-loop:\n    prompt: p.md\n    tracker: t.md\n    {keys}\n")
}

fn notes(text: &str) -> Vec<String> {
    read(text, &Overrides::default()).unwrap().1.iter().map(Diagnostic::to_string).collect()
}

#[track_caller]
fn refused(text: &str, line: usize, words: &str) {
    let problem = read(text, &Overrides::default()).expect_err(text);
    assert!(problem.to_string().contains(words) && problem.help.is_some(), "{text}: {problem}");
    assert_eq!(problem.place.as_ref().map(|place| place.line), Some(line), "{text}: {problem}");
}

#[test]
fn a_ralphflow_file_keeps_ralphflows_defaults() {
    let flow = clean(RALPHFLOW);
    let [draft, tasks] = &flow.loops[..] else { panic!("{flow:?}") };
    assert_eq!((flow.version, &draft.mode, draft.max_agents), (1, &Mode::SelfTracked, Some(1)));
    assert_eq!((draft.agent.permissions, tasks.agent.permissions), (Permissions::Full, Permissions::Edit));
    assert_eq!(draft.agent.args, ["--max-turns", "010"]);
    assert_eq!(draft.agent.model.as_deref(), Some("claude-small"));
    assert_eq!((draft.prefix.as_deref(), tasks.prefix.as_deref()), (Some("NC"), Some("ED")));
    assert_eq!((tasks.max_agents, tasks.stale.as_secs(), tasks.worktree.isolated), (Some(3), 45, false));
    assert_eq!(draft.lock_file.as_deref(), Some(Path::new("00-draft-loop/.tracker-lock")));
}

#[test]
fn a_short_file_gets_the_safer_version() {
    let flow = clean(&one_loop("completion: ''"));
    let only = &flow.loops[0];
    assert_eq!(
        (flow.version, &only.mode, only.agent.permissions),
        (2, &Mode::EngineTracked, Permissions::Edit)
    );
    assert_eq!((only.worktree.isolated, only.max_agents, &only.completion), (true, None, &None));
    assert_eq!((only.agent.program.name(), only.prefix.as_deref()), ("claude", Some("A")));
}

#[test]
fn a_new_key_never_changes_the_version_silently() {
    let text = format!("{RALPHFLOW}    gate: make\n");
    assert!(notes(&text)[0].contains(":29: with no `version`, `gate` makes this a version 2 flow"));
    assert_eq!(clean(&format!("version: 1\n{text}")).loops[0].mode, Mode::SelfTracked);
}

#[test]
fn a_flag_beats_the_loop_which_beats_the_flow() {
    let text =
        "limits: {attempts: 5, cost_usd: 2, time: 1h}\ngate: make\nagent: {timeout: 1m, model: m}\nloops:
  a: {prompt: p, attempts: 4, gate: false, agent: {timeout: 2m}}\n  b: {prompt: p}";
    let settings = |flow: &Flow, at: usize| {
        let each = &flow.loops[at];
        let gate = each.gate.as_ref().map(|gate| gate.run.clone());
        (each.attempts.value, each.attempts.source, each.agent.timeout.as_secs(), gate)
    };
    let flow = clean(text);
    assert_eq!(settings(&flow, 0), (4, Source::Loop, 120, None));
    assert_eq!(settings(&flow, 1), (5, Source::Flow, 60, Some("make".into())));
    assert_eq!(flow.loops[0].agent.model.as_deref(), Some("m"));
    let (attempts, timeout, gate) = (Some(9), Some(Duration::from_secs(5)), Some("just".to_owned()));
    let flags =
        Overrides { attempts, timeout, gate: gate.clone(), cost_usd: Some(7.0), ..Overrides::default() };
    let flow = with_flags(text, flags);
    assert_eq!(settings(&flow, 0), (9, Source::Flag, 5, gate));
    assert_eq!(flow.limits.cost_usd, Some(Setting { value: 7.0, source: Source::Flag }));
    assert_eq!(flow.limits.time.unwrap().source, Source::Flow);
}

#[test]
fn a_model_and_arguments_stay_with_their_cli() {
    let cli = |name: &str| Overrides { cli: Some(name.into()), ..Overrides::default() };
    let agent = |flow: Flow| (flow.loops[0].agent.model.clone(), flow.loops[0].agent.args.len());
    assert_eq!(agent(with_flags(RALPHFLOW, cli("codex"))), (None, 0));
    assert_eq!(agent(with_flags(RALPHFLOW, cli("claude"))), (Some("claude-small".into()), 2));
    assert_eq!(agent(clean(&format!("version: 1\nagent: {{cli: codex}}\n{RALPHFLOW}"))), (None, 0));

    let text = one_loop("stages: [{name: s, model: big}]")
        + "agent: {model: m, permissions: read, fallback: [{cli: codex}, {model: small}]}";
    let only = clean(&text).loops.remove(0);
    let spares: Vec<_> =
        only.fallback.iter().map(|to| (to.program.name(), to.model.as_deref(), to.permissions)).collect();
    assert_eq!(spares, [("codex", None, Permissions::Read), ("claude", Some("small"), Permissions::Read)]);
    assert_eq!(only.stages[0].model.as_deref(), Some("big"));

    let rehearsed = with_flags(&text, cli("script")).loops.remove(0);
    assert_eq!(rehearsed.agent.program, Program::Script("/app/script.yaml".into()));
    assert_eq!((rehearsed.fallback.len(), &rehearsed.stages[0].model), (0, &None));
}

#[test]
fn a_reviewer_reads_only_and_inherits_nothing_that_was_written_for_another_cli() {
    let reviewer = |keys: &str, flags| {
        let text = one_loop("") + "agent: {model: m, permissions: full, allowed_tools: [Write]}\n" + keys;
        let agent = with_flags(&text, flags).loops.remove(0).review?.agent;
        assert_eq!((agent.permissions, agent.allowed_tools.len()), (Permissions::Read, 0));
        Some(format!("{} {}", agent.program.name(), agent.model.unwrap_or_default()))
    };
    let none = Overrides::default;
    assert_eq!(reviewer("", none()), None);
    assert_eq!(reviewer("review: true", none()).unwrap(), "claude m");
    assert_eq!(reviewer("review: false", Overrides { review: true, ..none() }).unwrap(), "claude m");
    assert_eq!(reviewer("review: {cli: codex}", none()).unwrap(), "codex ");
    let gemini = Overrides { review_cli: Some("gemini".into()), ..none() };
    assert_eq!(reviewer("review: {cli: codex, model: big}", gemini).unwrap(), "gemini ");
    let rehearsal = Overrides { cli: Some("script".into()), ..none() };
    assert_eq!(reviewer("review: {cli: codex}", rehearsal).unwrap(), "script ");
}

#[test]
fn variables_stay_as_typed_and_expand_only_in_commands() {
    let text = one_loop(
        "gate: \"t {{vars.a}} {{ vars.b }} {{vars.c}} {{vars.d}} {{.Go}}\"\n    name: '{{vars.a}}'",
    ) + "# \u{e9}\nvars: {a: &v 1.10, b: no, c: 010, d: '{{vars.a}}', e: *v, f: True, g: , h: 1e999, i: 0x1F}";
    let flow = clean(&text);
    assert_eq!(flow.loops[0].gate.as_ref().unwrap().run, "t 1.10 no 010 {{vars.a}} {{.Go}}");
    assert_eq!(flow.loops[0].name, "{{vars.a}}");
    assert_eq!(
        ["e", "f", "g", "h", "i"].map(|name| &*flow.vars[name]),
        ["1.10", "True", "", "1e999", "0x1F"]
    );
}

#[test]
fn quotes_tell_the_command_false_from_no_gate() {
    let gate = |text| clean(&one_loop(text)).loops.remove(0).gate.map(|gate| gate.run);
    assert_eq!(
        [gate("gate: false"), gate("gate: no"), gate("gate: 'false'")],
        [None, None, Some("false".into())]
    );
    assert_eq!(gate("gate: {run: true}"), Some("true".into()));
}

#[test]
fn a_gate_that_is_not_filled_in_stops_a_run_but_loads() {
    for (text, words) in [
        (one_loop("gate: '{{vars.test}}'") + "vars: {test: ''}", ":6: `vars.test` is empty"),
        (one_loop("stages: [{name: red, expect: fail}, green]"), ":5: `expect: fail` needs a gate"),
    ] {
        let (_, problems) = read(&text, &Overrides::default()).unwrap();
        assert!(problems[0].is_error() && problems[0].to_string().contains(words), "{problems:?}");
        with_flags(&text, Overrides { gate: Some("make".into()), ..Overrides::default() });
    }
}

#[test]
fn an_unknown_key_is_a_warning_with_a_hint() {
    for (keys, words) in [
        ("trakcer: x", ":5: unknown key `trakcer` is ignored (did you mean `tracker`?)"),
        ("gate: {run: x, timout: 1s}", "did you mean `timeout`?"),
        ("stages: [{name: a, freze: b}]", "did you mean `freeze`?"),
        ("cli: codex", "it belongs under `agent:`"),
        ("max_agents: 2", "it belongs under `multi_agent:`"),
        ("limits: {tokens: 5}", "it belongs at the top"),
    ] {
        let notes = notes(&one_loop(keys));
        assert!(notes.len() == 1 && notes[0].contains(words), "{notes:?}");
    }
    let shared = clean("x-usual: &usual {prompt: p.md, rounds: 7}\nloops: {a: {<<: *usual}, b: *usual}");
    assert_eq!((shared.loops[0].rounds, shared.loops[1].rounds), (7, 7));
}

#[test]
fn a_wrong_value_is_refused_at_its_line() {
    for (keys, words) in [
        ("rounds: 0", "`rounds` must be at least 1"),
        ("attempts: -2", "`attempts` must be at least 1"),
        ("rounds: many", "must be a whole number, not `many`"),
        ("rounds: 99999999999", "must be at most"),
        ("protect: maybe", "must be true or false"),
        ("feeds: b-loop", "must be a list"),
        ("feeds: [b-loop]", "did you mean `a-loop`?"),
        ("for_each: a-loop", "a-loop -> a-loop"),
        ("agent: claude", "must be a map"),
        ("agent: {cli: cladue}", "did you mean `claude`?"),
        ("agent: {cli: claude, command: x}", "not both"),
        ("agent: {command: []}", "this command is empty"),
        ("agent: {timeout: 30}", "not a duration"),
        ("agent: {timeout: 0s}", "more than zero"),
        ("agent: {permissions: all}", "read, edit, full"),
        ("agent: {prices: {input: -1, output: 1}}", "at least 0"),
        ("gate: ''", "names no command"),
        ("gate: ! grep -r TODO", "starts with `!` needs quotes"),
        ("agent: {command: [!x y]}", "starts with `!` needs quotes"),
        ("gate: true", "names no command"),
        ("gate: {{vars.test}}", "needs quotes"),
        ("gate: '{{vars.test}}'", "`vars.test` is not defined"),
        ("gate: 'echo {{item.title}}'", "RALPH_ITEM_TITLE"),
        ("gate: {run: x, report: ../r.xml}", "outside the project"),
        ("worktree: {copy: [/etc/hosts]}", "outside the project"),
        ("stages: [{name: a, freeze: b}, b]", "not a stage before `a`"),
        ("stages: [{name: a, expect: fail}]", "the last stage"),
        ("stages: [a, a]", "empty or taken"),
        ("stages: [[a]]", "each entry of `stages`"),
        ("prefix: 1 x", "a prefix is a letter"),
        ("prompt: again.md", "`prompt` is set twice"),
        ("name: a: b", "not valid YAML"),
    ] {
        refused(&one_loop(keys), 5, words);
    }
    refused(&(one_loop("") + "  b: {prompt: p, tracker: ./t.md}"), 6, "share the tracker");
    refused(&(one_loop("") + "limits: {cost_usd: 0}"), 6, "more than 0");
    refused(&(one_loop("") + "limits: {cost_usd: .nan}"), 6, "must be a number");
    refused(&(one_loop("") + "notify: loud"), 6, "desktop");
    refused("loops:\n  a:\n    promt: p", 3, "rename `promt` to `prompt`");
    refused("loops:\n  a:\n", 2, "`a` must be a map");
    refused("```yaml\nloops: {}\n```", 1, "markdown fence");
    refused(&one_loop(&format!("agent: {{fallback: [{}]}}", "{},".repeat(21))), 5, "up to 20 fallbacks");
    refused("loops: {}", 1, "from 1 to");
    refused("# nothing\n", 1, "empty");
    refused("- a\n", 1, "the flow must be a map");
    refused("loops: 7\nversion: 3", 2, "version 3");
    refused("loops:\n<<<<<<< ours\n  a: {prompt: p}\n=======\n>>>>>>> theirs", 2, "merge-conflict");
}

#[test]
fn bombs_and_deep_nesting_are_refused() {
    let levels = (1..12).map(|at| format!("x-{at}: &a{at} [{}]\n", format!("*a{},", at - 1).repeat(9)));
    let bomb = format!("x-0: &a0 [x]\n{}", levels.collect::<String>());
    for text in [bomb, format!("x-deep: {}{}", "[".repeat(100), "]".repeat(100))] {
        let problem = read(&text, &Overrides::default()).unwrap_err();
        assert!(problem.message.contains("too large or too deeply nested"), "{problem}");
    }
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    for text in [
        format!("\u{feff}{}", RALPHFLOW.replace('\n', "\r\n")),
        RALPHFLOW.replace('\n', "\r"),
        RALPHFLOW.replace("  ", "\t"),
        RALPHFLOW.replace("    ", "\t"),
        RALPHFLOW.replace(' ', "\u{a0}"),
        RALPHFLOW.replace("-loop/", "-loop\\").trim_end().into(),
    ] {
        assert_eq!(clean(&text), clean(RALPHFLOW));
    }
}

#[test]
fn a_loop_is_found_by_key_alias_prefix_or_name() {
    let flow = clean(RALPHFLOW);
    for word in ["tasks-loop", "tasks", "task", "TA", "editing"] {
        assert_eq!(flow.find_loop(word), Ok(1), "{word}");
    }
    assert!(flow.find_loop("drfat-loop").unwrap_err().to_string().contains("did you mean `draft-loop`?"));
    assert!(flow.find_loop("").is_err());
}

#[test]
fn an_editors_validator_agrees_with_ours() {
    let validator = jsonschema::validator_for(schema()).unwrap();
    let accepts = |text: &str| validator.is_valid(&to_json(Path::new("f"), text).unwrap());
    assert!(accepts(RALPHFLOW) && accepts(&(one_loop("") + "x-note: 1\nnotify: desktop\nvars: {port: 80}")));
    for template in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/templates")).unwrap() {
        let path = template.unwrap().path().join("ralphflow.yaml");
        assert!(accepts(&std::fs::read_to_string(&path).unwrap()), "{}", path.display());
    }
    for keys in ["trakcer: x", "rounds: 0", "agent: {cli: x}", "gate: {run: x, timout: 1s}"] {
        assert!(!accepts(&one_loop(keys)), "{keys}");
    }
}

#[test]
fn the_manual_names_every_key() {
    let manual = include_str!("../../../docs/flows.md");
    let words: Vec<&str> = manual.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let mut pending = vec![schema()];
    while let Some(part) = pending.pop() {
        for key in part["properties"].as_object().into_iter().flat_map(|keys| keys.keys()) {
            assert!(words.contains(&key.as_str()), "docs/flows.md does not name the key `{key}`");
        }
        pending.extend(part.as_object().into_iter().flat_map(|map| map.values()));
        pending.extend(part.as_array().into_iter().flatten());
    }
}

#[test]
fn a_capital_m_is_still_minutes() {
    assert_eq!(parse_duration("1H 30M"), Ok(Duration::from_secs(5400)));
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_file_loads_or_is_refused_with_a_place(
        at in 0..RALPHFLOW.len(), cut in 0..30_usize, junk in "[-:\\[\\]{}&*!|>'\"#\n\t é0a~]{0,4}",
    ) {
        let text = format!("{}{junk}{}", &RALPHFLOW[..at], &RALPHFLOW[(at + cut).min(RALPHFLOW.len())..]);
        for problem in read(&text, &Overrides::default()).map_or_else(|error| vec![error], |(_, notes)| notes) {
            prop_assert!(problem.help.is_some(), "{problem}");
            prop_assert!(problem.render(Path::new("/app"), false).contains("ralphflow.yaml:"), "{problem}");
        }
    }
}

#[test]
fn a_guard_that_cannot_hold_is_told_before_any_launch() {
    refused(&one_loop("tests: ['a/[b']"), 5, "a/[b");
    let told = notes(&one_loop("protect: true\n    tracked_by: agent"));
    assert!(told.len() == 1 && told[0].contains(":5: `protect` has no effect"), "{told:?}");
}

#[test]
fn a_completion_phrase_may_come_in_its_tags() {
    let flow = clean(&one_loop("completion: <Promise> All done </Promise>"));
    assert_eq!(flow.loops[0].completion.as_deref(), Some("All done"));
}
