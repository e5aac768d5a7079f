//! `ralph init`, and the commands that describe ralph itself.

use std::path::Path;

use crate::support::Sandbox;

const YAML: &str = ".ralph-flow/tdd-implementation/ralphflow.yaml";

#[test]
fn init_fits_the_template_to_the_project_and_keeps_its_comments() {
    let project = Sandbox::new();
    project.program("codex", "exit 1").write(".env", "A=1").write(".env.production", "A=2");
    project.write("package.json", r#"{"scripts": {"test": "vitest run"}}"#).write("pnpm-lock.yaml", "");
    let ran = project.ralph(&["init"]).exits(0).says("Next:\n  ralph add \"").says("  ralph run --agents 3");
    assert_eq!(ran.stderr, "");

    let template = project.ralph(&["template", "show", "tdd-implementation"]).exits(0).stdout;
    let filled = template.replace("test: \"\"", "test: pnpm test").replace(
        "  cli: claude\n",
        "  cli: codex\nworktree:\n  setup: pnpm install --frozen-lockfile\n  copy: [\".env\"]\n",
    );
    assert_eq!(
        project.read(YAML),
        format!("# yaml-language-server: $schema=ralphflow.schema.json\n{filled}")
    );
    let schema = project.read(".ralph-flow/tdd-implementation/ralphflow.schema.json");
    assert_eq!(schema, project.ralph(&["schema"]).exits(0).stdout);
}

#[test]
fn init_finds_the_test_command() {
    let cases: [(&[(&str, &str)], &str); 6] = [
        (
            &[("Cargo.toml", ""), ("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#)],
            "cargo test",
        ),
        (&[("go.mod", "")], "go test ./..."),
        (&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")], "uv run python -m pytest"),
        (&[("tests/test_a.py", "class A(unittest.TestCase): ...")], "python3 -m unittest discover -s tests"),
        (&[("tests/test_a.py", "def test_a(): ...")], "python3 -m pytest"),
        (&[("Makefile", "test:\n\t./check")], "make test"),
    ];
    for (files, command) in cases {
        let project = Sandbox::new();
        files.iter().for_each(|(path, text)| _ = project.write(path, text));
        project.ralph(&["init"]).exits(0);
        assert!(project.read(YAML).contains(&format!("\n  test: {command}\n")), "{}", project.read(YAML));
    }
}

#[test]
fn init_installs_with_pip_only_into_a_virtual_environment() {
    let package = "[build-system]\n[project.optional-dependencies]\ndocs = []\ntest = ['pytest']\n";
    for (environment, setup) in [
        (
            &[".venv/pyvenv.cfg", ".venv/bin/pip"][..],
            ".venv/bin/python -m pip install -q -e '.[test]' pytest",
        ),
        (&["venv/pyvenv.cfg"], "uv pip install -p venv -q -e '.[test]' pytest"),
        (&[], ""),
    ] {
        let project = Sandbox::new();
        project.write("pyproject.toml", package);
        environment.iter().for_each(|file| _ = project.write(file, ""));
        let ran = project.ralph(&["init"]).exits(0).says(setup);
        assert_eq!(ran.has("worktree.setup"), !setup.is_empty());
        assert_eq!(ran.has("python3 -m pytest"), setup.is_empty());
    }
}

#[test]
fn init_chooses_uv_over_an_active_environment_only_if_it_is_installed() {
    for (has_uv, setup) in [(false, "pip --require-virtualenv install"), (true, "uv sync")] {
        let mut project = Sandbox::new();
        project.write("pyproject.toml", "[build-system]\n[tool.pytest]\n").write("uv.lock", "");
        project.program(if has_uv { "uv" } else { "pip" }, "exit 1");
        let (programs, environment) = (project.outside("bin"), project.outside("environment"));
        let mut git = project.command("sh");
        git.args(["-c", "ln -sf \"$(command -v git)\" ../bin/"]).status().unwrap();
        project.set_env("PATH", programs.to_str().unwrap());
        project.set_env("VIRTUAL_ENV", environment.to_str().unwrap());
        project.ralph(&["init"]).exits(0).says(setup);
        assert_eq!(project.read(YAML).contains("uv run"), has_uv);
    }
}

#[test]
fn init_says_what_it_could_not_find() {
    let project = Sandbox::new();
    let ran = project.ralph(&["init"]).exits(0).says("no test command was found").says("Once that is set:");
    ran.says("`claude`, which is not on PATH");
    assert!(project.read(YAML).contains("test: \"\""));
}

#[test]
fn init_never_overwrites_and_names_the_flow_when_there_are_several() {
    let project = Sandbox::new();
    project.ralph(&["init", "--gate", "make check"]).exits(0);
    let before = project.read(YAML);
    project.ralph(&["init", "--gate", "other"]).exits(1).says("already a flow named tdd-implementation");
    assert_eq!(project.read(YAML), before);
    project.ralph(&["init", "-t", "research", "-n", "why"]).exits(0).says("ralph run -f why --agents 3");
}

#[test]
fn init_refuses_bad_input_and_writes_nothing() {
    let project = Sandbox::new();
    project.ralph(&["init", "reserch"]).exits(1).says("did you mean `research`?");
    project.ralph(&["init", "-n", "../out"]).exits(1).says("cannot be the name of a flow");
    project.ralph(&["init", "--cli", "codx"]).exits(1).says("did you mean `codex`?");
    project.ralph(&["init", "--gate", " "]).exits(1).says("--gate is empty");
    assert!(!project.exists(".ralph-flow"));
}

#[test]
fn every_built_in_template_starts_without_a_warning() {
    let project = Sandbox::new();
    project.program("claude", "exit 1").write("package-lock.json", "{}").write(".env", "");
    let listed = project.ralph(&["template", "list"]).exits(0).stdout;
    let folders = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("templates")).unwrap();
    for name in folders.map(|folder| folder.unwrap().file_name().into_string().unwrap()) {
        assert!(listed.lines().any(|line| line.starts_with(&format!("{name} "))), "{listed}");
        let ran = project.ralph(&["init", &name, "--gate", "t --name 'a: b' # \"c\""]).exits(0);
        assert_eq!(ran.stderr, "", "{name}");
    }
}

#[test]
fn the_committed_schema_is_current() {
    let committed = Path::new(env!("CARGO_MANIFEST_DIR")).join("ralphflow.schema.json");
    let printed = Sandbox::new().ralph(&["schema"]).exits(0).stdout;
    assert!(
        std::fs::read_to_string(committed).unwrap() == printed,
        "run `ralph schema > ralphflow.schema.json`"
    );
}

#[test]
fn completions_and_manual_pages_cover_the_commands() {
    let project = Sandbox::new();
    project.write("ralph.bash", project.ralph(&["completions", "bash"]).exits(0).stdout);
    let complete = "source ralph.bash; COMP_WORDS=(ralph templ); COMP_CWORD=1; _ralph ralph templ ralph; echo $COMPREPLY";
    assert_eq!(project.command("bash").args(["-c", complete]).output().unwrap().stdout, b"template\n");
    project.ralph(&["man"]).exits(0).says(".TH ralph 1");
    project.ralph(&["man", "--output", "pages"]).exits(0);
    assert!(project.read("pages/ralph-init.1").contains("gate"));
}
