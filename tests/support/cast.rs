//! An agent that gives set replies in order, and a whole workshop for it to play.

use std::fs;

use serde_json::{Value, json};

use super::{Ran, Sandbox};

/// Keeps each prompt, and fails on one that lacks its item. A reply that starts with `!` is a shell script.
pub const AGENT: &str = r#"echo "$RALPH_LOOP" >> "$OUT/launches"; at="$RALPH_LOOP-$(grep -cx "$RALPH_LOOP" "$OUT/launches")"
cat > "$OUT/prompt-$at"; grep -qF -- "$RALPH_ITEM_TITLE" "$OUT/prompt-$at" || exit 9
case $(cat "$OUT/reply-$at") in !*) cut -c 2- "$OUT/reply-$at" | sh ;; *) cat "$OUT/reply-$at" ;; esac"#;

pub const PROMISE: &str = "\n<promise>DONE</promise>\n";
pub const HANG: &str = "!sleep 600";
pub const WORKSHOP: &str = ".ralph-flow/workshop";

/// One answer for each question of [`Sandbox::workshop`], split where Discover's look-ups come.
pub const ANSWERS: [&str; 2] =
    ["We bake bread.\ndone\ncontinue\n", "done\ncontinue\ncontinue\ndone\ncontinue\ncontinue\ncontinue\n"];

pub fn block(value: Value) -> String {
    format!("\n```json\n{value:#}\n```\n")
}

pub fn file(path: &str, text: &str) -> String {
    format!("\n```text file={path}\n{text}\n```\n")
}

impl Sandbox {
    pub fn cast(&self, loop_key: &str, replies: &[&str]) -> &Self {
        for (reply, number) in replies.iter().zip(1..) {
            fs::write(self.outside("out").join(format!("reply-{loop_key}-{number}")), reply).unwrap();
        }
        self
    }

    pub fn prompt(&self, loop_key: &str, number: usize) -> String {
        self.noted(&format!("prompt-{loop_key}-{number}")).join("\n")
    }

    pub fn launches(&self, loop_key: &str) -> usize {
        self.noted("launches").iter().filter(|key| *key == loop_key).count()
    }

    /// Runs the cast with these answers, one a line.
    pub fn play(&self, answers: &str, flags: &[&str]) -> Ran {
        let file = self.outside("answers");
        fs::write(&file, answers).unwrap();
        let run = ["run", "--command", AGENT, "--answers", file.to_str().unwrap()];
        self.spawn(&[&run, flags].concat()).wait_for(std::time::Duration::from_secs(600))
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(old), "{path} has no {old:?}");
        self.write(path, text.replace(old, new))
    }

    /// The `workshop` template, in which Ideate needs the extra launch and Select times out twice.
    pub fn workshop(&self, notes: &str) -> &Self {
        self.ralph(&["init", "workshop"]).exits(0);
        self.edit(
            &format!("{WORKSHOP}/ralphflow.yaml"),
            "name: Select\n",
            "name: Select\n    agent: {timeout: 3s}\n",
        );
        let context = json!({"businessDescription": "A bakery", "challenges": ["Unsold bread"]});
        let activities = json!([{"id": "s1", "name": "Order flour"}, {"id": "s2", "name": "Bake"}]);
        let workflow = json!({"activities": activities, "edges": [{"fromStepId": "s1", "toStepId": "s2"}]});
        let discovered =
            block(json!({"businessContext": context, "sessionName": "Less bread wasted"})) + &block(workflow);
        let idea = |id, title, step| json!({"id": id, "title": title, "description": "It helps.", "workflowStepIds": [step]});
        let score = |id, value| json!({"ideaId": id, "feasibility": 4, "value": value, "humanValueScore": 3});
        let evaluation =
            json!({"method": "feasibility-value-matrix", "ideas": [score("i1", 2), score("i2", 5)]});
        let milestones = json!([{"id": "m1", "title": "Forecast one shop", "items": ["Average past sales"]}]);
        let plan = json!({"milestones": milestones, "architectureNotes": notes, "dependencies": ["dayjs"]});
        let poc = json!({"repoSource": "local", "iterations": [], "scenarios": ["Sales of 2 and 4 give 3"]});
        let diagram = "```mermaid\nflowchart LR\n  till --> forecast\n```\n";
        self.cast(
            "discover-loop",
            &["Welcome. What do you do?", &format!("So bread goes stale.{discovered}")],
        )
        .cast(
            "ideate-loop",
            &[
                &format!("How might we bake less?{}", block(json!([idea("i1", "Flour bot", "s9")]))),
                &block(
                    json!({"ideas": [idea("i1", "Flour bot", "s1"), idea("i2", "Demand forecast", "s2")]}),
                ),
            ],
        )
        .cast(
            "design-loop",
            &[&format!("Weighed.{}{diagram}{PROMISE}", block(json!({"evaluation": evaluation})))],
        )
        .cast("select-loop", &[HANG, HANG])
        .cast("plan-loop", &[&format!("Planned.{}{PROMISE}", block(json!({"plan": plan})))])
        .cast("develop-loop", &[&format!("Defined.{}{PROMISE}", block(json!({"poc": poc})))])
    }

    /// A stdio MCP server whose every tool gives `text`, and which notes each call in `$OUT/calls`.
    pub fn tool_server(&self, names: &[&str], text: &str) -> &Self {
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "t", "version": "1"}});
        let result = json!({"content": [{"type": "text", "text": text}]});
        self.program("tool-server", &format!(
            r#"while read -r line; do
            id=$(printf %s "$line" | grep -o '"id":[0-9]*' | head -n 1)
            case $line in
                *'"method":"initialize"'*) printf '{{"jsonrpc":"2.0",%s,"result":%s}}\n' "$id" '{hello}' ;;
                *'"method":"tools/call"'*) printf '%s\n' "$line" >> "$OUT/calls"; printf '{{"jsonrpc":"2.0",%s,"result":%s}}\n' "$id" '{result}' ;;
            esac; done"#
        ));
        let servers: serde_json::Map<_, _> =
            names.iter().map(|name| (name.to_string(), json!({"command": "tool-server"}))).collect();
        self.write(".mcp.json", json!({"mcpServers": servers}).to_string())
    }

    /// The `params` of the calls that [`Self::tool_server`] has had.
    pub fn calls(&self) -> Vec<Value> {
        self.noted("calls")
            .iter()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["params"].clone())
            .collect()
    }
}
