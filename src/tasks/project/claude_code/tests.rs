use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::model::diagnostic::Diagnostic;

fn project(rc: &str, environment: &[(&str, &str)], flags: &Overrides) -> Result<Project> {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join(".ralph")).unwrap();
    for (path, text) in [(".ralph/PROMPT.md", ""), (".ralph/fix_plan.md", ""), (".ralphrc", rc)] {
        std::fs::write(root.path().join(path), text).unwrap();
    }
    let lookup =
        |name: &str| environment.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned());
    load_in(&lookup, root.path(), &places::claude_code_files(root.path()).unwrap(), flags)
}

fn notes(rc: &str) -> Vec<Diagnostic> {
    project(rc, &[], &Overrides::default()).unwrap().warnings
}

#[test]
fn values_read_as_bash_would_read_them() {
    let rc = r#"# A comment with 'a quote
A=1 # trailing
export B="two words" C='$A "x"'; D=a#b\ c
E="${UNSET:-"de fault"}-${A:-no}-$A"
F="one,\
two"
G=
H="${G-unused}${G:-used}"
I='line
break'
"#;
    let print = r#"printf '%s\0' "$A" "$B" "$C" "$D" "$E" "$F" "$G" "$H" "$I""#;
    let shell = std::process::Command::new("/bin/sh")
        .env_clear()
        .arg("-c")
        .arg(format!("{rc}{print}"))
        .output()
        .unwrap();
    for text in [rc.to_owned(), rc.replace('\n', "\r\n")] {
        let read = ralphrc::parse(&text, &|_| None);
        let values: String = read.settings.iter().map(|each| format!("{}\0", each.value)).collect();
        assert_eq!((values.as_bytes(), read.unread), (&shell.stdout[..], vec![]));
    }
}

#[test]
fn what_needs_a_shell_is_named_and_skipped() {
    let rc = "A=$(touch ran; B=2 )\nC=`id`\nsource more\nif [ -n \"$CI\" ]; then\n  D=1\nfi\nE=1 make\nOK=1\nF=\"open\n";
    let read = ralphrc::parse(rc, &|_| None);
    assert_eq!(read.settings.iter().map(|each| &*each.name).collect::<Vec<_>>(), ["OK"]);
    let lines: std::collections::BTreeSet<usize> = read.unread.iter().map(|each| each.line).collect();
    assert_eq!(Vec::from_iter(lines), [1, 2, 3, 4, 5, 6, 7, 9]);
    assert!(notes("TOKEN=$(echo hunter2)")[0].message.starts_with("`TOKEN` needs a shell"));
    assert_eq!(ralphrc::parse("A=$(\n  B=1\n)\nC=1", &|_| None).settings.len(), 1);
}

#[test]
fn a_value_cannot_grow_without_bound() {
    let doubling = format!("A=xxxxxxxx\n{}", "A=$A$A\n".repeat(100));
    assert!(ralphrc::parse(&doubling, &|_| None).settings.iter().all(|each| each.value.len() <= 64 * 1024));
    assert_eq!(ralphrc::parse(&format!("A={}", "\"${B:-".repeat(100_000)), &|_| None).settings, []);
}

#[test]
fn a_flag_beats_the_environment_which_beats_the_file() {
    let calls = |rc, environment: &[_], flag| {
        let flags = Overrides { calls_per_hour: flag, ..Overrides::default() };
        let cap = project(rc, environment, &flags).unwrap().flow.limits.calls_per_hour.unwrap();
        (cap.value, cap.source)
    };
    let (rc, environment) = ("MAX_CALLS_PER_HOUR=50", [("MAX_CALLS_PER_HOUR", "20")]);
    assert_eq!(calls("", &[], None), (100, Source::Default));
    assert_eq!(calls(rc, &[], None), (50, Source::Ralphrc));
    assert_eq!(calls(rc, &environment, None), (20, Source::Environment));
    assert_eq!(calls(rc, &environment, Some(7)), (7, Source::Flag));
}

#[test]
fn settings_reach_the_flow() {
    let rc = "PROJECT_NAME=demo\nALLOWED_TOOLS=\"Read, Bash(echo a,b)\"\nCLAUDE_TIMEOUT_MINUTES=2\nMAX_TOKENS_PER_HOUR=0\n\
        CLAUDE_CODE_CMD='npx my-claude'\nCLAUDE_MODEL=big\nCLAUDE_EFFORT=high\nSESSION_CONTINUITY=false\n\
        OPTIONAL_SECTIONS='Later,Some Day'\nCB_NO_PROGRESS_THRESHOLD=4\nENABLE_NOTIFICATIONS=true\nENABLE_BACKUP=false";
    let Project { flow, warnings, .. } = project(rc, &[], &Overrides::default()).unwrap();
    let (only, agent) = (&flow.loops[0], &flow.loops[0].agent);
    assert_eq!(warnings, []);
    assert_eq!((&only.mode, only.max_agents, only.worktree.isolated), (&Mode::SelfTracked, Some(1), false));
    assert_eq!(only.optional_sections, ["Later", "Some Day"]);
    assert_eq!(agent.allowed_tools, ["Read", "Bash(echo a,b)"]);
    assert_eq!(agent.args, ["--effort", "high"]);
    assert_eq!((agent.timeout.as_secs(), agent.model.as_deref(), agent.resume), (120, Some("big"), false));
    assert!(
        matches!(&agent.program, Program::Cli { path: Some(words), .. } if words == &["npx", "my-claude"])
    );
    assert_eq!(
        (flow.breaker.no_progress, flow.limits.tokens_per_hour, &flow.notify),
        (4, None, &Notify::Desktop)
    );

    let codex = Overrides { cli: Some("codex".into()), ..Overrides::default() };
    let agent = project(rc, &[], &codex).unwrap().flow.loops.remove(0).agent;
    assert_eq!((agent.model, agent.args.len(), agent.allowed_tools.len()), (None, 0, 0));
}

#[test]
fn what_cannot_be_honoured_is_named() {
    let lacking = &notes("ENABLE_BACKUP=true\nCREATE_PR=true")[0];
    assert!(!lacking.is_error() && lacking.message.ends_with("CREATE_PR, ENABLE_BACKUP"));
    for rc in [
        "SANDBOX_PROVIDER=docker",
        "[ -d x ] && SANDBOX_PROVIDER=e2b",
        "SANDBOX_PROVIDER=$(pick)",
        "DRY_RUN=true",
    ] {
        assert!(notes(rc)[0].is_error(), "{rc}");
    }
    assert_eq!(notes("SANDBOX_PROVIDER=\"\"\nSANDBOX_DOCKER_CPUS=2"), []);
    let wrong = project("\nCLAUDE_TIMEOUT_MINUTES=soon", &[], &Overrides::default()).unwrap_err();
    assert!(wrong.to_string().contains(".ralphrc:2: CLAUDE_TIMEOUT_MINUTES must be a whole number"));
}

#[test]
fn the_older_layout_needs_only_a_prompt_and_a_plan() {
    let root = tempfile::tempdir().unwrap();
    std::fs::write(root.path().join("PROMPT.md"), "").unwrap();
    assert!(places::claude_code_files(root.path()).is_none());
    std::fs::write(root.path().join("@fix_plan.md"), "").unwrap();
    let project = load_in(
        &|_| None,
        root.path(),
        &places::claude_code_files(root.path()).unwrap(),
        &Overrides::default(),
    )
    .unwrap();
    assert_eq!(project.loop_of(&root.path().join("@fix_plan.md")), Some(0));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_quoted_value_survives_whatever_follows(value in "[ -~é\n]{0,20}", junk in "[A=$'\"`{}():;#\\\\\n é-]{0,30}") {
        let read = ralphrc::parse(&format!("V='{}'\n{junk}", value.replace('\'', "'\\''")), &|_| None);
        prop_assert_eq!(&read.settings[0].value, &value);
    }
}
