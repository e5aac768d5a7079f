//! Real package managers change what is installed, in copy-on-write folders and under `strict`.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::{project, ralph};
use crate::machine::Machine;
use crate::support::isolation::sh;
use crate::support::{DONE, Sandbox};
use crate::tools;

fn with_programs(programs: &[(&str, PathBuf)], readable: &Path) -> Sandbox {
    let project =
        project(1, &format!("sandbox: {{level: strict, read: [{readable:?}]}}\nlimits: {{attempts: 1}}"), "");
    for (name, path) in programs {
        symlink(path, project.outside("bin").join(name)).unwrap();
    }
    project
}

/// The gate passes on what `work` installed, and the user still has what `look` showed before.
fn installs_in_private(machine: Machine, project: &Sandbox, level: &str, work: &str, gate: &str, look: &str) {
    project.commit();
    let before = sh(project, look);
    let agent = format!("{work} && {DONE}");
    let run = ralph(machine, project, &["run", "--sandbox", level, "--command", &agent, "--gate", gate]);
    assert_eq!(run.code, Some(0), "{}{}{}", run.stdout, run.stderr, project.ralph(&["logs"]).stdout);
    assert!(run.has("is hidden from agents") && !run.has("not hidden from agents"), "{}", run.stdout);
    assert_eq!(sh(project, look), before);
}

#[test]
fn npm_replaces_a_package() {
    for level in ["auto", "strict"] {
        let programs = [("node", tools::node()), ("npm", tools::installed("node/bin/npm"))];
        let mut project = with_programs(&programs, &tools::node());
        project.set_env("npm_config_offline", "true");
        project.set_env("npm_config_update_notifier", "false");
        for version in [1, 2] {
            project.write("../pad/package.json", format!(r#"{{"name": "pad", "version": "{version}.0.0"}}"#));
            project.write("../pad/index.js", format!("console.log({version})"));
            sh(&project, "npm pack ../pad");
        }
        project.write("package.json", "{}").write(".gitignore", "node_modules\n").write("wanted", "1\n");
        sh(&project, "npm install ./pad-1.0.0.tgz");
        let look = "node node_modules/pad";
        let work = "npm install ./pad-2.0.0.tgz && echo 2 > wanted";
        installs_in_private(Machine::User, &project, level, work, &format!("{look} | cmp - wanted"), look);
        assert_eq!(project.read("wanted"), "2\n");
    }
}

#[test]
fn pip_and_uv_install_the_project_again() {
    let wheels = tools::installed("packagers/wheels");
    for (level, install) in [("auto", ".venv/bin/pip"), ("strict", ".venv/bin/pip"), ("strict", "uv pip")] {
        let mut project = with_programs(&[("uv", tools::installed("packagers/bin/uv"))], &wheels);
        for name in ["PIP_FIND_LINKS", "UV_FIND_LINKS"] {
            project.set_env(name, wheels.to_str().unwrap());
        }
        project.set_env("PIP_NO_INDEX", "1");
        project.set_env("UV_OFFLINE", "1");
        project.write("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n");
        project.write("src/shop/__init__.py", "VERSION = '1'\n").write(".gitignore", ".venv\n*.egg-info\n");
        project.write(
            "check.py",
            "import importlib.metadata as m, shop\nassert m.version('shop') == shop.VERSION\n",
        );
        sh(&project, "uv venv -q --seed && uv pip install -q -e .");
        let work = format!("sed -i s/1/2/ pyproject.toml src/shop/__init__.py && {install} install -q -e .");
        let look = "ls .venv/lib/*/site-packages src/*.egg-info; cat src/*.egg-info/PKG-INFO";
        installs_in_private(Machine::User, &project, level, &work, ".venv/bin/python check.py", look);
        assert_eq!(project.read("src/shop/__init__.py"), "VERSION = '2'\n");
    }
}

#[test]
fn cargo_builds_and_cleans_under_strict() {
    let cargo = Path::new(env!("CARGO"));
    let linkers = ["cc", "ld", "as"].map(|name| (name, tools::system(name)));
    let toolchain = ["cargo", "rustc"].map(|name| (name, cargo.with_file_name(name)));
    let mut project = with_programs(&[&linkers[..], &toolchain].concat(), cargo);
    project.set_env("CARGO_TARGET_DIR", project.outside("out").to_str().unwrap());
    project.write("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n");
    project.write("src/lib.rs", "#[test]\nfn one() {}\n");
    sh(&project, "cargo generate-lockfile -q --offline");
    let work = "echo '#[test] fn two() {}' >> src/lib.rs && cargo build --offline && cargo clean";
    installs_in_private(Machine::Root, &project, "strict", work, "cargo test --offline --lib", "ls $OUT");
    assert!(project.read("src/lib.rs").contains("two"));
}
