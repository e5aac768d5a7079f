//! A built-in template, from `init` on, with the scripted agent in place of the model.

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

pub const DONE: &str = "<promise>DONE</promise>";
pub const AGAIN: &str = "<promise>AGAIN</promise>";

/// Passes when each file in `tests/` has its like in `src/`.
const TESTS: &str = r#"for test in tests/*; do cmp "$test" "src/${test#tests/}" || exit 1; done"#;

pub struct Rehearsal {
    pub project: Sandbox,
    folder: String,
}

impl Rehearsal {
    /// A template that writes code is given the test command; the others must do without one.
    pub fn start(template: &str, writes_code: bool) -> Self {
        let project = Sandbox::new();
        project.write("test.sh", TESTS).write("tests/old", "old").write("src/old", "old").commit();
        let gate: &[&str] = if writes_code { &["--gate", "sh test.sh"] } else { &[] };
        project.ralph(&[&["init", template, "--cli", "script"], gate].concat()).exits(0);
        Self { project, folder: format!(".ralph-flow/{template}") }
    }

    pub fn prompt(&self, loop_folder: &str) -> String {
        self.project.read(&format!("{}/{loop_folder}/prompt.md", self.folder))
    }

    /// A reply that follows the loop's prompt to the letter: its example for the loop `to`, and a promise.
    pub fn as_shown(&self, loop_folder: &str, to: &str, promise: &str) -> String {
        let prompt = self.prompt(loop_folder);
        let example = &prompt[prompt.find(&format!("<items to=\"{to}\">")).unwrap()..];
        format!("{}</items>\n{promise}", example.split_once("</items>").unwrap().0)
    }

    /// Every step must wait for words in the prompt, as a model can act only on what it is told.
    pub fn script(&self, steps: Value) -> &Self {
        for step in steps.as_array().unwrap() {
            assert!(step["when"]["prompt"].is_string(), "{step}");
        }
        let script = json!({"version": 1, "steps": steps});
        self.project.write(&format!("{}/script.yaml", self.folder), format!("{script:#}"));
        self
    }

    pub fn add(&self, title: &str, body: &str) -> &Self {
        let file = self.project.outside("body");
        std::fs::write(&file, body).unwrap();
        self.project.ralph(&["add", title, "--body", file.to_str().unwrap()]).exits(0);
        self
    }

    pub fn answer(&self, id: &str, text: &str) -> &Self {
        self.project.ralph(&["answer", id, text]).exits(0);
        self
    }

    /// Runs the flow, and checks how it ends and which launches it takes, each as `ID` or `ID:stage`.
    #[track_caller]
    pub fn runs(&self, launches: &str, exit_code: i32) -> Ran {
        let ran = self.project.ralph(&["run", "--json"]).exits(exit_code);
        let name = |event: &Value| {
            let (id, stage) = (event["item"]["id"].as_str().unwrap(), event["stage"].as_str().unwrap());
            let id = if id.is_empty() { "turn" } else { id };
            if stage.is_empty() { id.to_owned() } else { format!("{id}:{stage}") }
        };
        let seen: Vec<String> = ran.events("launch_started").iter().map(name).collect();
        assert_eq!(seen.join(" "), launches, "\n{}", ran.stdout);
        ran
    }

    pub fn state(&self, id: &str) -> String {
        let items = self.project.items(&[]);
        items.iter().find(|item| item["id"] == id).unwrap()["state"].as_str().unwrap().into()
    }

    pub fn landed(&self, path: &str) -> String {
        self.project.git(&["show", &format!("HEAD:{path}")])
    }
}
