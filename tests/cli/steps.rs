//! Steps around a loop, tool calls among them, and file blocks.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::Sandbox;
use crate::support::cast::{PROMISE, file};

fn project(keys: serde_json::Value, replies: &[&str]) -> Sandbox {
    let project = Sandbox::with_checklist("- [ ] T-1: Work; touch injected\n");
    let keys = keys.to_string();
    project.flow("", &keys[1..keys.len() - 1]).cast("work", replies);
    project
}

fn notes(word: &str) -> serde_json::Value {
    json!({"run": format!("echo {word} >> $OUT/launches")})
}

#[test]
fn steps_run_in_their_places_and_only_when_they_apply() {
    let keys = json!({
        "before": [notes("before"), {"name": "title", "run": "printf %s \"$T\"", "env": {"T": "{{item.title}}"}}],
        "before_launch": [notes("each"), {"run": "echo retry >> $OUT/launches", "when": "gt attempt 1"}],
        "after_launch": [{"run": "echo changed >> $OUT/launches", "when_changed": ["*.lock"]}],
        "after": [notes("after"), {"run": "echo never >> $OUT/launches", "when": "outputs.none.such"}],
    });
    let project = project(keys, &["No.", "No.", "!echo 2 > a.lock; echo '<promise>DONE</promise>'"]);
    project.write("prompt.md", "<{{steps.title.text}}>").play("", &[]).exits(0);
    let expected = "before each work changed each retry work each retry work changed after";
    assert_eq!(project.noted("launches").join(" "), expected);
    assert!(project.prompt("work", 1).starts_with("<Work; touch injected>") && !project.exists("injected"));
}

#[test]
fn a_step_that_fails_or_hangs_fails_the_item_unless_it_is_optional() {
    let keys = json!({"before": [{"run": "echo no disk; false", "optional": true}, {"name": "slow", "run": "test -f ok || sleep 600", "timeout": "2s"}]});
    let project = project(keys, &[PROMISE]);
    project
        .play("", &[])
        .exits(3)
        .says("no disk; going on without it")
        .says("the step slow timed out after 2s");
    assert_eq!((project.states(&[]), project.launches("work")), (vec!["failed".into()], 0));
    project.write("ok", "").ralph(&["retry", "T-1"]).exits(0);
    project.play("", &[]).exits(0);
}

#[test]
fn consent_is_no_unless_a_person_says_yes() {
    for (answers, ran) in [("", false), ("\n", false), ("no\n", false), ("sure\nYes\n", true)] {
        let project = project(json!({"after": [{"run": "touch sent", "consent": "Send it?"}]}), &[PROMISE]);
        project.play(answers, &[]).exits(0);
        assert_eq!((project.exists("sent"), project.launches("work")), (ran, 1), "{answers:?}");
    }
}

#[test]
fn a_tool_is_called_for_each_entry_and_its_secrets_are_masked() {
    let call = json!({"name": "docs", "call": "lib/find", "each": "outputs.names", "limit": 2, "with": {"q": "{{it}}", "all": "{{json outputs.names}}"}, "pick": "id: (.*)"});
    let project = project(json!({"before": [call]}), &[PROMISE]);
    project.tool_server(&["lib"], "id: /x key-0123456789").write(".env", "LIB_KEY=key-0123456789\n");
    project
        .write("outputs/names.yaml", "[a, b, c]")
        .write("prompt.md", "{{steps.docs.text}}")
        .play("", &[])
        .exits(0);
    let arguments: Vec<_> = project.calls().iter().map(|call| call["arguments"].clone()).collect();
    assert_eq!(arguments, ["a", "b"].map(|q| json!({"q": q, "all": ["a", "b", "c"]})));
    assert!(project.prompt("work", 1).starts_with("/x [masked]\n\n/x [masked]"));
}

#[test]
fn a_server_that_is_down_is_tried_twice_and_is_only_a_notice() {
    let call = |server: &str| json!({"call": format!("{server}/tool"), "timeout": "3s"});
    let project = project(
        json!({"mcp": ["absent"], "before": [call("dies"), call("dies"), call("hangs"), call("gone")]}),
        &[PROMISE],
    );
    let shell = |line: &str| json!({"command": "sh", "args": ["-c", line]});
    let servers = json!({"dies": shell("echo x >> $OUT/starts; echo no licence >&2"), "hangs": shell("sleep 600"), "gone": {"command": "./gone"}});
    project.write("prompt.md", "<{{steps.before-1.text}}>");
    project.write(".vscode/mcp.json", json!({"servers": servers}).to_string());
    project
        .play("", &[])
        .exits(0)
        .says("(no licence)")
        .says("gave no answer in 3s")
        .says("No such file")
        .says("no MCP server named absent");
    assert_eq!(project.noted("starts").len(), 2);
    assert!(project.prompt("work", 1).starts_with("<>"), "an error is no result");
}

#[test]
fn a_loop_hands_its_cli_only_the_servers_that_it_names() {
    let project = project(json!({"mcp": ["web"]}), &[]);
    project.write(
        ".mcp.json",
        r#"{"mcpServers": {"web": {"url": "http://localhost/${PLACE}"}, "other": {"command": "x"}}}"#,
    );
    let claude = r#"while [ "$1" != --mcp-config ]; do shift; done; cat "$2" > "$OUT/config"
        echo '{"type": "result", "result": "<promise>DONE</promise>"}'"#;
    project.write(".env", "PLACE=mcp\n").program("claude", claude).ralph(&["run"]).exits(0);
    let config: serde_json::Value = serde_json::from_str(&project.noted("config").concat()).unwrap();
    assert_eq!(
        config,
        json!({"mcpServers": {"web": {"url": "http://localhost/mcp", "headers": {}, "type": "http"}}})
    );
}

#[test]
fn file_blocks_are_written_inside_the_folder_and_refusals_are_told() {
    let project = project(json!({"apply": "file-blocks"}), &[]);
    let outside = project.outside("home");
    symlink(&outside, project.root.join("link")).unwrap();
    let absolute = outside.join("x").display().to_string();
    let refused =
        [&absolute, "../home/x", "link/x", ".git/config", "C:/x", "tasks.md", "outputs/x.json", "old.txt/x"];
    let readme = "# Use\n```sh\nmake\n```";
    let reply = refused.map(|path| file(path, "bad")).concat()
        + &file("a/b.txt", "first")
        + &file("./a/b.txt", "last")
        + &file("README.md", readme);
    project
        .write("old.txt", "old")
        .write(".env", "KEY=1")
        .write("big.txt", "x".repeat(60_000))
        .write("ignored.txt", "");
    project.write(".gitignore", "ignored.txt").write("prompt.md", "{{files.tree}}\n\n{{files.contents}}");
    project.cast("work", &[&(reply + PROMISE), PROMISE]).play("", &[]).exits(0);

    assert_eq!(
        (project.read("a/b.txt"), project.read("README.md")),
        ("last\n".into(), format!("{readme}\n"))
    );
    assert!(!outside.join("x").exists() && !project.exists(".git") && !project.exists("outputs"));
    let prompt = project.prompt("work", 2);
    refused
        .iter()
        .for_each(|path| assert!(prompt.contains(&format!("{path:?} is refused")), "{path}: {prompt}"));
    assert!(prompt.starts_with(".env\n.gitignore\nREADME.md\na/b.txt\nbig.txt\nold.txt\n\n"), "{prompt}");
    assert!(
        prompt.contains("```file=a/b.txt\nlast\n```")
            && prompt.contains("Not shown: big.txt")
            && !prompt.contains("KEY=1")
    );
}

#[test]
fn an_agent_in_the_root_is_found_from_the_working_folder() {
    let project = project(json!({"workdir": "my app"}), &[]);
    project.write("agent.sh", "touch here; echo '<promise>DONE</promise>'");
    project.ralph(&["run", "--command", "sh agent.sh --fast"]).exits(0);
    assert!(project.exists("my app/here"));
}

#[test]
fn a_refused_login_is_not_tried_again() {
    use std::io::{BufRead, BufReader, Write};

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let (seen, logins) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let mut head = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let _ = seen.send(head.any(|line| line == "authorization: Bearer wrong-key"));
            let _ = (&stream)
                .write_all(b"HTTP/1.1 401 Unauthorized\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
            let _ = std::io::copy(&mut reader, &mut std::io::sink());
        }
    });
    let project = project(json!({"before": [{"call": "web/search"}, {"call": "web/search"}]}), &[PROMISE]);
    let server = json!({"url": url, "headers": {"Authorization": "Bearer ${KEY}"}});
    project
        .write(".mcp.json", json!({"mcpServers": {"web": server}}).to_string())
        .write(".env", "KEY=wrong-key");
    project.play("", &[]).exits(0).says("the MCP server web refused the login");
    assert_eq!(logins.try_iter().collect::<Vec<_>>(), [true]);
}
