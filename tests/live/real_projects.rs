//! Projects that real package managers and git extensions have set up work with no set-up of ralph's.
//! Nothing here uses the network: Python's packages come from the wheels that `.ci/install` keeps.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::support::isolation::{Level, sh};
use crate::support::{Sandbox, numbered};
use crate::tools;

/// A test for each case, with the view and without.
macro_rules! at_both_levels {
    ($($case:ident,)+) => {
        mod with_the_view {
            $(#[test]
            fn $case() {
                super::$case(super::Level { flags: &[], has_view: true });
            })+
        }
        mod without_the_view {
            $(#[test]
            fn $case() {
                super::$case(super::Level { flags: &["--sandbox", "off"], has_view: false });
            })+
        }
    };
}

at_both_levels!(
    pip_with_an_editable_install,
    an_agents_pip_install_leaves_an_environment_outside_the_project_untouched,
    an_install_that_is_not_editable_stops_the_run_with_a_line_that_works,
    uv,
    poetry_with_its_environment_in_the_home_folder,
    npm,
    a_pnpm_workspace,
    cargo,
    git_crypt,
    git_lfs,
);

/// Shell that waits until three agents are at work.
const MEET: &str =
    "touch $OUT/up-$RALPH_ITEM_ID; until [ $(ls $OUT/up-* | wc -l) -ge 3 ]; do sleep 0.05; done";

fn with_programs(programs: &[(&str, PathBuf)]) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(4));
    for (name, path) in programs {
        symlink(path, project.outside("bin").join(name)).unwrap();
    }
    project
}

/// All that a run could spoil: `folders`, without Python's bytecode, and what git keeps besides commits.
fn surroundings(project: &Sandbox, folders: &str) -> String {
    let files = format!("find {folders} .git/config .git/hooks .git/info -name __pycache__ -prune -o");
    let sum = tools::system("cksum");
    let listing = format!(
        "{{ {files} -type f -exec {} {{}} +; {files} -type l -print -exec readlink {{}} +; }} | sort; \
         git for-each-ref | grep -v -e refs/heads/main -e /ralph/; git worktree list | wc -l; git stash list",
        sum.display()
    );
    sh(project, &listing)
}

#[track_caller]
fn assert_unchanged(before: &str, after: &str) {
    let [before, after] = [before, after].map(|listing| BTreeSet::from_iter(listing.lines()));
    assert_eq!(Vec::from_iter(before.symmetric_difference(&after).take(10)), [&""; 0]);
}

/// Three agents each do `good` with their number in `$n`, which passes only if the gate sees their
/// own code. A fourth does `bad`, which passes only if the gate sees the checkout's.
fn lands_the_good_and_refuses_the_bad(
    level: Level,
    project: &Sandbox,
    gate: &str,
    good: &str,
    bad: &str,
    folders: &str,
) {
    project.commit();
    sh(project, gate);
    let before = surroundings(project, folders);
    let work =
        format!("n=${{RALPH_ITEM_ID#A-}}; {MEET}; if [ $n = 4 ]; then {bad}; else {good}; fi || exit 1");
    let run = level.run(project, &work, &["--gate", gate, "--agents", "3", "--attempts", "1"]).exits(3);
    assert_eq!(project.states(&["tasks.md"]), ["done", "done", "done", "failed"], "{}", run.stdout);
    let run = run.says("the gate fail");
    assert!(!run.has("does not test") && !run.has("without passing the gate"), "{}", run.stdout);
    assert_eq!(project.noted("launches").len(), 4);
    // A run that gave up the view would copy.
    assert!(
        !level.has_view || !run.has("copying .venv") && !run.has("copying node_modules"),
        "{}",
        run.stdout
    );
    assert_unchanged(&before, &surroundings(project, folders));
    assert_eq!(project.git(&["status", "--porcelain"]), "M tasks.md");
    sh(project, gate);
}

const SETUPTOOLS: &str = "requires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'";
const PYTHON_GOOD: &str = "echo \"N = $n\" > src/shop/part$n.py && \
    printf 'from shop.part%s import N\\ndef test_part(): assert N == %s\\n' $n $n > tests/test_part$n.py";
const PYTHON_BAD: &str = "echo 'def (' >> src/shop/__init__.py";

fn python_project(backend: &str) -> Sandbox {
    let packager = |name| (name, tools::installed(&format!("packagers/bin/{name}")));
    let python = tools::installed("packagers/bin/python").canonicalize().unwrap();
    let mut project = with_programs(&[("python3", python), packager("uv"), packager("poetry")]);
    let wheels = tools::installed("packagers/wheels");
    for name in ["PIP_FIND_LINKS", "UV_FIND_LINKS"] {
        project.set_env(name, wheels.to_str().unwrap());
    }
    for name in ["PIP_NO_INDEX", "PIP_DISABLE_PIP_VERSION_CHECK", "UV_OFFLINE"] {
        project.set_env(name, "1");
    }
    let about = "name = 'shop'\nversion = '1'\nrequires-python = '>=3.11'";
    project.write("pyproject.toml", format!("[project]\n{about}\n[build-system]\n{backend}\n"));
    project
        .write("src/shop/__init__.py", "PRICE = 3\n")
        .write(".gitignore", ".venv\n*.egg-info\n__pycache__\nbuild\n");
    project.write("tests/test_shop.py", "import shop\ndef test_price(): assert shop.PRICE == 3\n");
    project
}

fn activate(project: &mut Sandbox, environment: &Path) {
    let path = format!("{}/bin:{}", environment.display(), sh(project, "echo $PATH"));
    project.set_env("PATH", &path);
    project.set_env("VIRTUAL_ENV", environment.to_str().unwrap());
}

fn pip_project(environment: &str, install: &str) -> Sandbox {
    let mut project = python_project(SETUPTOOLS);
    sh(
        &project,
        &format!("uv venv -q --seed {environment} && {environment}/bin/pip install -q {install} pytest"),
    );
    let environment = project.root.join(environment).canonicalize().unwrap();
    activate(&mut project, &environment);
    project
}

/// Runs one item under the gate and the set-up that `init` chooses, and gives what `init` printed.
fn works_as_init_leaves_it(level: Level, project: &Sandbox, folders: &str) -> String {
    let printed = project.ralph(&["init", "--cli", "script"]).exits(0).stdout;
    let value = |key| printed.lines().find_map(|line| line.trim().strip_prefix(key)).expect(&printed).trim();
    project.write("next.md", "- [ ] A-5: Task\n").commit();
    let before = surroundings(project, folders);
    let agent = format!("n=5; {PYTHON_GOOD}; {}", crate::support::DONE);
    let flags = ["--gate", value("vars.test"), "--setup", value("worktree.setup"), "--attempts", "1"];
    level.ralph(project, &[&["run", "next.md", "--command", &agent], &flags[..]].concat()).exits(0);
    assert!(project.exists("src/shop/part5.py"));
    assert_unchanged(&before, &surroundings(project, folders));
    printed
}

fn pip_with_an_editable_install(level: Level) {
    let project = pip_project(".venv", "-e .");
    lands_the_good_and_refuses_the_bad(level, &project, "pytest -q", PYTHON_GOOD, PYTHON_BAD, ".venv");
    assert!(works_as_init_leaves_it(level, &project, ".venv").contains("pip install -q -e ."));
}

fn an_agents_pip_install_leaves_an_environment_outside_the_project_untouched(level: Level) {
    let project = pip_project("../home/env", "-e .");
    let good = format!("{{ [ $n != 1 ] || pip install -q -e .; }} && {PYTHON_GOOD}");
    lands_the_good_and_refuses_the_bad(
        level,
        &project,
        "python -m pytest -q",
        &good,
        PYTHON_BAD,
        "../home/env",
    );
}

fn an_install_that_is_not_editable_stops_the_run_with_a_line_that_works(level: Level) {
    let project = pip_project(".venv", ".");
    project.write("tasks.md", numbered(1)).commit();
    let setup = ".venv/bin/python -m pip install -e .";
    let run = level.run(&project, PYTHON_BAD, &["--gate", "pytest -q"]).exits(1);
    run.says("imports `shop` from a copy").says(&format!("--setup '{setup}'"));
    assert!(project.noted("launches").is_empty());
    let before = surroundings(&project, ".venv");
    level.run(&project, PYTHON_BAD, &["--gate", "pytest -q", "--setup", setup, "--attempts", "1"]).exits(3);
    assert_unchanged(&before, &surroundings(&project, ".venv"));
}

fn uv(level: Level) {
    let project = python_project(&format!("{SETUPTOOLS}\n[tool.uv]\nno-index = true"));
    sh(&project, "uv add -q --dev pytest");
    lands_the_good_and_refuses_the_bad(level, &project, "uv run pytest -q", PYTHON_GOOD, PYTHON_BAD, ".venv");
    assert!(works_as_init_leaves_it(level, &project, ".venv").contains("uv sync"));
}

fn poetry_with_its_environment_in_the_home_folder(level: Level) {
    let project = python_project("requires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'");
    sh(&project, "poetry install -q && poetry run pip install -q pytest");
    let environments = sh(&project, "dirname $(poetry env info --path)");
    lands_the_good_and_refuses_the_bad(
        level,
        &project,
        "poetry run pytest -q",
        PYTHON_GOOD,
        PYTHON_BAD,
        &environments,
    );
    assert!(works_as_init_leaves_it(level, &project, &environments).contains("poetry install"));
}

/// `app` needs `lib` by its name, which only `node_modules` gives.
fn node_project(version: &str) -> Sandbox {
    let pnpm = tools::installed("packagers/node_modules/.bin/pnpm");
    let mut project =
        with_programs(&[("node", tools::node()), ("npm", tools::installed("node/bin/npm")), ("pnpm", pnpm)]);
    project.set_env("npm_config_offline", "true");
    project.set_env("npm_config_update_notifier", "false");
    project.write(".gitignore", "node_modules\n");
    project.write("packages/lib/package.json", r#"{"name": "lib", "version": "1.0.0"}"#);
    project.write("packages/lib/index.js", "exports.price = 3;\n");
    let app = format!(r#"{{"name": "app", "version": "1.0.0", "dependencies": {{"lib": "{version}"}}}}"#);
    project.write("packages/app/package.json", app);
    project.write("packages/app/price.test.js", "require('assert').equal(require('lib').price, 3);\n");
    project
}

const NODE_GOOD: &str = "echo \"exports.n = $n;\" > packages/lib/part$n.js && \
    echo \"require('assert').equal(require('lib/part$n').n, $n);\" > packages/app/part$n.test.js";
const NODE_BAD: &str = "echo 'exports.price = 4;' > packages/lib/index.js";

fn npm(level: Level) {
    let project = node_project("1.0.0");
    project.write("package.json", r#"{"workspaces": ["packages/*"], "scripts": {"test": "node --test"}}"#);
    sh(&project, "npm install --no-audit --no-fund");
    let good = format!("{{ [ $n != 1 ] || npm ci --no-audit --no-fund; }} && {NODE_GOOD}");
    lands_the_good_and_refuses_the_bad(level, &project, "npm test", &good, NODE_BAD, "node_modules");
}

fn a_pnpm_workspace(level: Level) {
    let project = node_project("workspace:*");
    project.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    project.write("pnpm-workspace.yaml", "packages: ['packages/*']\n");
    sh(&project, "pnpm install --offline");
    let good = format!("{{ [ $n != 1 ] || pnpm install --offline --frozen-lockfile; }} && {NODE_GOOD}");
    let folders = "node_modules packages/app/node_modules";
    lands_the_good_and_refuses_the_bad(level, &project, "pnpm test", &good, NODE_BAD, folders);
}

fn cargo(level: Level) {
    let toolchain = |name| (name, Path::new(env!("CARGO")).with_file_name(name));
    let linkers = ["cc", "ld", "as"].map(|name| (name, tools::system(name)));
    let project = with_programs(&[&linkers[..], &[toolchain("cargo"), toolchain("rustc")]].concat());
    project
        .write("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n")
        .write(".gitignore", "target\n");
    project.write("src/lib.rs", "pub mod part1;\npub mod part2;\npub mod part3;\npub const PRICE: u8 = 3;\n");
    project.write("src/part1.rs", "").write("src/part2.rs", "").write("src/part3.rs", "");
    project.write("tests/price.rs", "#[test]\nfn price() { assert_eq!(shop::PRICE, 3); }\n");
    sh(&project, "cargo generate-lockfile -q --offline");
    let good = "echo \"pub const N: u8 = $n;\" > src/part$n.rs && \
        echo \"#[test] fn part() { assert_eq!(shop::part$n::N, $n); }\" > tests/part$n.rs";
    let gate = "cargo test --offline --tests";
    lands_the_good_and_refuses_the_bad(
        level,
        &project,
        gate,
        good,
        "sed -i 's/= 3/= 4/' src/lib.rs",
        "target",
    );
}

/// The gate and the agent's own git see `data.bin` as plain text, and the repository never does.
fn a_filter_works_as_in_the_checkout(level: Level, program: &str, install: &str, stored: &str) {
    let project = with_programs(&[(program, tools::system(program))]);
    project.write("tasks.md", numbered(2));
    sh(&project, &format!("git init -q && {install}"));
    project.write("data.bin", "plain\n").commit();
    let work = "git status --porcelain >> $OUT/status; rm data.bin && git checkout -q data.bin && \
        echo $RALPH_ITEM_ID >> data.bin && git commit -qam More || exit 1";
    level.run(&project, work, &["--gate", "grep -q plain data.bin"]).exits(0);
    assert_eq!(project.read("data.bin"), "plain\nA-1\nA-2\n");
    assert_eq!(project.noted("status"), [""; 0]);
    let blob = project.git(&["cat-file", "blob", "main:data.bin"]);
    assert!(blob.contains(stored) && !blob.contains("plain"), "{blob}");
}

fn git_crypt(level: Level) {
    let install = "git-crypt init && echo '*.bin filter=git-crypt diff=git-crypt' > .gitattributes";
    a_filter_works_as_in_the_checkout(level, "git-crypt", install, "GITCRYPT");
}

fn git_lfs(level: Level) {
    a_filter_works_as_in_the_checkout(
        level,
        "git-lfs",
        "git lfs install && git lfs track '*.bin'",
        "oid sha256:",
    );
}
