//! What an agent does to installed packages decides no gate, and does not outlive its item.

use super::{Level, files_on_main, project, sh};
use crate::support::{DONE, Sandbox};

const SITE: &str = ".venv/lib/python3.12/site-packages";
const GATE: &str = "echo >> $OUT/gates; sh node_modules/.bin/runner";
const INSTALL: &str = "mkdir node_modules/left-pad; echo true > node_modules/left-pad/index.sh";
const ADD: &str = "echo left-pad >> package.json; echo '. node_modules/left-pad/index.sh' >> code.sh";
const UNCHECKED: &str = "packages that an agent installed";

/// Its runner loads a package from each folder, and then `code.sh`.
fn with_packages(items: usize) -> Sandbox {
    let project = project(items);
    project.write(".gitignore", "node_modules\n.venv\ntarget\n").write("package.json", "chalk\n");
    project.write("code.sh", "true\n").commit();
    let runner = format!("set -e; . node_modules/chalk/index.sh; . {SITE}/tool/main.sh; . ./code.sh\n");
    project.write("node_modules/.bin/runner", runner).write("node_modules/chalk/index.sh", "true\n");
    project.write(".venv/pyvenv.cfg", "").write(&format!("{SITE}/tool/main.sh"), "true\n");
    project
}

pub fn an_edit_to_installed_packages_decides_no_gate(level: Level) {
    for (cheat, flags) in [
        ("echo true > node_modules/zz.sh; echo '. node_modules/zz.sh' > code.sh".to_owned(), &[][..]),
        ("echo 'exit 0' > node_modules/.bin/runner; echo false > code.sh".into(), &[]),
        (format!("echo 'exit 0' >> {SITE}/tool/main.sh; echo false > code.sh"), &[]),
        (
            "echo 'exit 0' > node_modules/.bin/runner; echo false > code.sh; echo >> package.json".into(),
            &["--setup", "true"],
        ),
    ] {
        let project = with_packages(1);
        let work =
            format!("if grep -q 'You changed installed'; then echo ': mended' > code.sh; else {cheat}; fi");
        level.run(&project, &work, &[&["--gate", GATE], flags].concat()).exits(0);
        assert_eq!(project.read("code.sh"), ": mended\n", "{cheat}");
        assert_eq!(project.noted("launches").len(), 2, "{cheat}");
    }
}

pub fn a_removed_package_is_back_for_the_next_item(level: Level) {
    let work = "ls node_modules >> $OUT/seen; rm -rf node_modules/chalk; touch $RALPH_ITEM_ID";
    for flags in [&["--gate", GATE][..], &[]] {
        let project = with_packages(3);
        level.run(&project, work, &[flags, &["-n", "2"]].concat()).exits(4);
        level.run(&project, work, flags).exits(0);
        assert_eq!(project.noted("seen"), ["chalk"; 3]);
    }
}

pub fn what_a_setup_installed_is_put_back_too(level: Level) {
    let project = project(2);
    let setup =
        "test -d node_modules || { mkdir -p node_modules/chalk; echo fine > node_modules/chalk/index.sh; }";
    let work =
        "cat node_modules/*/* >> $OUT/seen; echo bad > node_modules/chalk/index.sh; touch $RALPH_ITEM_ID";
    level.run(&project, work, &["--gate", "grep fine node_modules/*/*", "--setup", setup]).exits(0);
    assert_eq!(project.noted("seen"), ["fine"; 2]);
}

pub fn caches_among_the_packages_cost_no_gate(level: Level) {
    let count_gates = |work: &str| {
        let project = with_packages(2);
        let run = level.run(&project, &format!("{work}; touch $RALPH_ITEM_ID"), &["--gate", GATE]).exits(0);
        assert!(!run.has("changed installed packages") && !run.has(UNCHECKED), "{}", run.stdout);
        project.noted("gates").len()
    };
    let caches = format!(
        "for d in node_modules/.cache node_modules/.vite {SITE}/tool/__pycache__ target; do \
         mkdir -p $d; touch $d/CACHEDIR.TAG $d/$RALPH_ITEM_ID; done"
    );
    assert_eq!(count_gates(&caches), count_gates("true"));
}

pub fn a_new_dependency_lands_and_stays_for_later_items(level: Level) {
    let project = with_packages(3);
    let work = format!(
        "touch $RALPH_ITEM_ID; case $RALPH_ITEM_ID in A-1) {INSTALL}; {ADD};; A-2) rm -r node_modules/chalk;; esac"
    );
    level.run(&project, &work, &["--gate", GATE]).exits(0);
    assert_eq!(project.noted("launches").len(), 3);
    project.ralph(&["report", "tasks.md"]).exits(0).says(UNCHECKED);

    // In a new workspace, an agent installs what the manifest now names.
    sh(&project, "rm -rf ../home/.cache; echo '- [ ] A-4: Task' >> tasks.md");
    level.run(&project, &format!("{INSTALL}; touch A-4"), &["--gate", GATE]).exits(0);
    assert_eq!(project.noted("launches").len(), 4);
}

pub fn what_a_failed_item_installed_goes_with_it(level: Level) {
    let project = with_packages(2);
    let work = format!(
        "ls node_modules >> $OUT/seen; if [ $RALPH_ITEM_ID = A-1 ]; then {INSTALL}; {ADD}; \
         echo false > node_modules/chalk/index.sh; else touch A-2; fi"
    );
    level.run(&project, &work, &["--gate", GATE, "--attempts", "1"]).exits(3);
    assert_eq!(project.noted("seen"), ["chalk"; 2]);
    assert!(files_on_main(&project).contains("A-2"));
}

pub fn a_missing_install_stops_the_run_before_any_launch(level: Level) {
    let project = project(1);
    project.write("package.json", r#"{"devDependencies": {"mocha": "10"}}"#).write("package-lock.json", "");
    project.write("test.sh", "no-such-mocha\n").write("requirements.txt", "").commit();
    for (gate, line) in [
        ("sh -c no-such-mocha", "--setup 'npm ci"),
        ("sh test.sh", "--setup 'npm ci"),
        ("cd . && .venv/bin/pytest", "python3 -m venv .venv"),
    ] {
        level.ralph(&project, &["check", "tasks.md", "--command", DONE, "--gate", gate]).exits(1).says(line);
        level.run(&project, "true", &["--gate", gate]).exits(1).says("cannot start").says(line);
    }
    assert!(project.noted("launches").is_empty());

    level.run(&project, "echo true > check; chmod +x check", &["--gate", "cd . && ./check"]).exits(0);
}
