//! Two items that each add a dependency both land, with a lock file that the real tool made again.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{DONE, Sandbox, logging, numbered};
use crate::tools;

#[test]
fn npm_makes_its_lock_file_again() {
    let project = Sandbox::with_checklist(&numbered(2));
    symlink(tools::node(), project.outside("bin/node")).unwrap();
    symlink(tools::installed("node/bin/npm"), project.outside("bin/npm")).unwrap();
    for name in ["a-1", "a-2", "z"] {
        project
            .write(&format!("{name}/package.json"), format!(r#"{{"name": "{name}", "version": "1.0.0"}}"#));
    }
    project.write(".npmrc", "offline=true\naudit=false\n").write(".gitignore", "node_modules\n");
    project.write("package.json", format!("{:#}\n", json!({"name": "app", "dependencies": {"z": "file:z"}})));
    assert!(project.command("npm").args(["install", "--package-lock-only"]).status().unwrap().success());
    project.commit();

    let meet = "until [ $(wc -l < $OUT/launches) -ge 2 ]; do sleep 0.05; done";
    let add = "npm install --package-lock-only ./$(echo $RALPH_ITEM_ID | tr A a)";
    let ran =
        project.run(&logging(&format!("{meet}; {add}; {DONE}")), &["--agents", "2", "--gate", "npm ci"]);
    ran.exits(0).says("made package-lock.json again");
    assert_eq!(project.noted("launches").len(), 2);
    let packages = &project.json("package-lock.json")["packages"];
    assert!(
        packages["node_modules/a-1"].is_object() && packages["node_modules/a-2"].is_object(),
        "{packages}"
    );
}
