//! Finding a project's test command, what makes a fresh checkout of it ready, and an agent CLI for it.

use std::path::Path;

use serde_json::Value;

use super::{folder, load};
use crate::model::flow::Program;
use crate::system::process;

/// A marker file, text that it must hold, and the test command. The first that fits wins.
const TESTS: [(&str, &str, &str); 15] = [
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("deno.json", "", "deno test"),
    ("mvnw", "", "./mvnw -q test"),
    ("pom.xml", "", "mvn -q test"),
    ("gradlew", "", "./gradlew test"),
    ("build.gradle", "", "gradle test"),
    ("build.gradle.kts", "", "gradle test"),
    ("mix.exs", "", "mix test"),
    ("Gemfile", "rspec", "bundle exec rspec"),
    ("Rakefile", "test", "bundle exec rake test"),
    ("composer.json", "phpunit", "vendor/bin/phpunit"),
    ("Package.swift", "", "swift test"),
    ("Makefile", "\ntest:", "make test"),
    ("justfile", "\ntest:", "just test"),
];

/// A lock file, how to install from it, and how to run the package's test script.
const NODE: [(&str, &str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"),
    (".yarnrc.yml", "yarn install --immutable", "yarn test"),
    ("yarn.lock", "yarn install --frozen-lockfile", "yarn test"),
    ("bun.lock", "bun install --frozen-lockfile", "bun run test"),
    ("bun.lockb", "bun install --frozen-lockfile", "bun run test"),
    ("package-lock.json", "npm ci", "npm test"),
];

/// A lock file, how to install from it, and how to run Python in what was installed.
const PYTHON: [(&str, &str, &str); 3] = [
    ("uv.lock", "uv sync --frozen", "uv run python"),
    ("poetry.lock", "poetry install", "poetry run python"),
    ("Pipfile.lock", "pipenv sync --dev", "pipenv run python"),
];

const OTHER_LOCKS: [(&str, &str); 3] =
    [("Gemfile.lock", "bundle install"), ("composer.lock", "composer install"), ("mix.lock", "mix deps.get")];

const PYTHON_SETTINGS: [&str; 5] =
    ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];

/// Never a production file: tests have no business with those.
const ENV_FILES: [&str; 5] = [".env", ".env.local", ".env.development.local", ".env.test", ".env.test.local"];

/// The first of the known agent CLIs that is on PATH.
pub fn installed_cli(root: &Path) -> Option<&'static str> {
    Program::names().find(|name| {
        let program = Program::named(name).and_then(|program| program.usual_name());
        program.is_some_and(|program| process::which(program, root).is_some())
    })
}

pub fn test_command(root: &Path) -> Option<String> {
    let listed = || {
        let found = TESTS.iter().find(|(file, text, _)| holds(root, file, text));
        found.map(|(_, _, command)| (*command).to_owned())
    };
    node_test(root).or_else(listed).or_else(|| python_test(root))
}

fn node_test(root: &Path) -> Option<String> {
    let package = package(root)?;
    package["scripts"]["test"]
        .as_str()
        .filter(|line| !line.trim().is_empty() && !line.contains("no test specified"))?;
    Some(locked(root, &NODE).map_or("npm test", |(_, test)| test).into())
}

fn python_test(root: &Path) -> Option<String> {
    let python = match (python_manager(root), own_environment(root)) {
        (Some((_, python)), _) => python.into(),
        (None, Some(environment)) => format!("{environment}/bin/python"),
        (None, None) => "python3".into(),
    };
    let is_configured =
        ["pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(|file| root.join(file).exists());
    if is_configured || PYTHON_SETTINGS.iter().any(|file| holds(root, file, "pytest")) {
        return Some(format!("{python} -m pytest"));
    }
    let (dir, sample) = ["tests", "test", "."].into_iter().find_map(|dir| {
        let files = folder::walk(&root.join(dir), &[], 0).ok()?;
        let is_test = |name: &str| name.starts_with("test_") && name.ends_with(".py");
        Some((dir, files.into_iter().find(|file| file.to_str().is_some_and(is_test))?))
    })?;
    // unittest passes over pytest's plain functions, and older versions then report success.
    Some(if load::text(&root.join(dir).join(sample)).ok()?.contains("TestCase") {
        format!("{python} -m unittest discover -s {dir}")
    } else {
        format!("{python} -m pytest")
    })
}

pub fn setup_command(root: &Path) -> Option<String> {
    let has_packages = |package: Value| {
        ["dependencies", "devDependencies"]
            .iter()
            .any(|key| package[key].as_object().is_some_and(|map| !map.is_empty()))
    };
    let unlocked = || package(root).is_some_and(has_packages).then_some("npm install --no-package-lock");
    let node = locked(root, &NODE).map(|(install, _)| install).or_else(unlocked);
    let pip = pip_install(root);
    let python = python_manager(root).map(|(install, _)| install).or(pip.as_deref());
    let others = OTHER_LOCKS.iter().filter(|(lock, _)| root.join(lock).exists()).map(|(_, install)| *install);
    let commands: Vec<&str> = node.into_iter().chain(python).chain(others).collect();
    if commands.is_empty() { None } else { Some(commands.join(" && ")) }
}

/// The tool whose lock file the project has, unless the user has an environment and not that tool.
fn python_manager(root: &Path) -> Option<(&'static str, &'static str)> {
    let has_environment = own_environment(root).is_some() || std::env::var_os("VIRTUAL_ENV").is_some();
    let is_installed =
        |line: &str| line.split(' ').next().is_some_and(|tool| process::which(tool, root).is_some());
    locked(root, &PYTHON).filter(|(install, _)| !has_environment || is_installed(install))
}

/// The dependency folder that a failed command plainly lacked, going by its `output`, and the line that installs it.
pub fn missing_install(root: &Path, output: &str) -> Option<(&'static str, String)> {
    let programs: Vec<&str> = output.lines().filter_map(program_not_found).collect();
    let is_wanted = |folder: &str| programs.iter().any(|program| program.starts_with(&format!("{folder}/")));
    let package = package(root).unwrap_or_default();
    let lists = ["dependencies", "devDependencies"].into_iter().filter_map(|key| package[key].as_object());
    let packages: Vec<&String> = lists.flat_map(|list| list.keys()).collect();
    let is_not_loaded = |name: &&String| {
        ["module", "package"].iter().any(|kind| output.contains(&format!("Cannot find {kind} '{name}'")))
    };
    // A name with a path or an ending may be a script that an item is yet to write.
    let lacks_a_tool =
        is_wanted("node_modules") || programs.iter().any(|program| !program.contains(['/', '.']));
    if (lacks_a_tool && !packages.is_empty() || packages.iter().any(is_not_loaded))
        && !root.ancestors().any(|folder| folder.join("node_modules").exists())
    {
        return Some(("node_modules", setup_command(root)?));
    }
    let folder =
        ["vendor", ".venv", "venv"].into_iter().find(|it| is_wanted(it) && !root.join(it).exists())?;
    if folder == "vendor" {
        return root.join("composer.json").exists().then(|| (folder, "composer install".into()));
    }
    let line = match locked(root, &PYTHON) {
        Some((install, _)) if install.starts_with("uv ") && folder == ".venv" => install.into(),
        _ => format!(
            "python3 -m venv {folder} && {folder}/bin/python -m pip install -q {}",
            pip_arguments(root)?
        ),
    };
    Some((folder, line))
}

/// The program of which a shell says in `line` that it is not there.
fn program_not_found(line: &str) -> Option<&str> {
    let mut parts = line.trim_end().rsplit(": ");
    let (complaint, program) = (parts.next()?, parts.next()?.trim_start_matches("./"));
    let is_from_a_shell = parts.last().is_some_and(|speaker| speaker.ends_with("sh"));
    let is_missing = matches!(complaint, "not found" | "command not found")
        || complaint == "No such file or directory" && program.contains("bin/");
    let is_a_script = line.contains(&format!("./{program}")) && !program.contains('/');
    if is_from_a_shell && is_missing && !is_a_script { Some(program) } else { None }
}

/// The name of a Python environment in the project's root.
fn own_environment(root: &Path) -> Option<&'static str> {
    [".venv", "venv"].into_iter().find(|name| root.join(name).join("pyvenv.cfg").is_file())
}

/// What pip has to install for the project's tests, if the project says.
fn pip_arguments(root: &Path) -> Option<String> {
    let mut wanted = Vec::new();
    if root.join("setup.py").is_file() || holds(root, "pyproject.toml", "\n[build-system]") {
        let extras = test_extras(&load::text(&root.join("pyproject.toml")).unwrap_or_default());
        wanted.push(if extras.is_empty() { "-e .".into() } else { format!("-e '.[{extras}]'") });
    }
    let lists =
        ["requirements.txt", "requirements-dev.txt"].into_iter().filter(|file| root.join(file).is_file());
    wanted.extend(lists.map(|file| format!("-r {file}")));
    if wanted.is_empty() {
        return None;
    }
    if python_test(root).is_some_and(|line| line.ends_with("pytest")) {
        wanted.push("pytest".into());
    }
    Some(wanted.join(" "))
}

/// `None` without a virtual environment, since pip would then install into the user's own Python.
fn pip_install(root: &Path) -> Option<String> {
    let wanted = pip_arguments(root)?;
    let pip = match own_environment(root) {
        Some(name) if root.join(name).join("bin/pip").exists() => {
            format!("(test -d {name} || python3 -m venv {name}) && {name}/bin/python -m pip install")
        }
        Some(name) => format!("uv venv -q --allow-existing {name} && uv pip install -p {name}"),
        None if std::env::var_os("VIRTUAL_ENV").is_some() => {
            "python3 -m pip --require-virtualenv install".into()
        }
        None => return None,
    };
    Some(format!("{pip} -q {wanted}"))
}

/// The optional dependencies of a `pyproject.toml` that tests usually need, as pip lists them.
fn test_extras(pyproject: &str) -> String {
    let table = pyproject.lines().skip_while(|line| line.trim() != "[project.optional-dependencies]").skip(1);
    let names = table
        .take_while(|line| !line.starts_with('['))
        .filter_map(|line| Some(line.split_once('=')?.0.trim()));
    names.filter(|name| ["test", "tests", "testing", "dev"].contains(name)).collect::<Vec<_>>().join(",")
}

pub fn env_files(root: &Path) -> Vec<&'static str> {
    ENV_FILES.into_iter().filter(|file| root.join(file).is_file()).collect()
}

fn locked<'a>(root: &Path, managers: &[(&str, &'a str, &'a str)]) -> Option<(&'a str, &'a str)> {
    managers.iter().find(|(lock, ..)| root.join(lock).exists()).map(|&(_, install, run)| (install, run))
}

fn package(root: &Path) -> Option<Value> {
    serde_json::from_str(&load::text(&root.join("package.json")).ok()?).ok()
}

fn holds(root: &Path, file: &str, text: &str) -> bool {
    load::text(&root.join(file)).is_ok_and(|whole| format!("\n{whole}").contains(text))
}
