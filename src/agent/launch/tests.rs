use std::time::Duration;

use super::*;
use crate::agent::backend::tests::agent;
use crate::model::flow::{Cli, Program};

struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn request(&self, program: Program) -> LaunchRequest {
        LaunchRequest {
            agent: agent(program),
            model: None,
            prompt: "First line\nSecond line\n".into(),
            cwd: self.0.path().into(),
            env: vec![("SERVICE_TOKEN".into(), "s3cr3t-value".into())],
            log: self.0.path().join("logs/1.log"),
            gate: None,
            session: None,
            interactive: false,
            self_interrupt_ok: false,
            mcp: None,
            steering: Steering::default(),
            sandbox: Default::default(),
        }
    }

    fn command(&self, line: &str) -> LaunchRequest {
        self.request(Program::Command(shell(line)))
    }

    /// A shell line in the place of claude; `$*` holds its arguments.
    fn claude(&self, line: &str) -> LaunchRequest {
        self.request(Program::Cli { cli: Cli::Claude, path: Some(shell(line)) })
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.0.path().join("logs/1.log")).unwrap()).into_owned()
    }
}

fn shell(line: &str) -> Vec<String> {
    ["sh", "-c", line, "sh"].map(String::from).into()
}

async fn launch(request: LaunchRequest) -> Launched {
    run(request, &CancellationToken::new(), drop).await
}

#[tokio::test]
async fn the_log_holds_the_prompt_and_then_the_output() {
    let scratch = Scratch::new();
    assert_eq!(launch(scratch.command("tail -n 1")).await.reply, "Second line\n");
    assert!(scratch.log().ends_with("\n[prompt] First line\n[prompt] Second line\nSecond line\n"));
}

#[tokio::test]
async fn secrets_reach_no_log_reply_activity_or_error() {
    let (scratch, mut seen) = (Scratch::new(), Vec::new());
    let split = scratch.command("printf 'a s3cr3t'; sleep 0.05; echo '-value b'");
    let launched = run(split, &CancellationToken::new(), |action| seen.push(action)).await;
    assert_eq!((launched.reply.as_str(), seen), ("a [masked] b\n", vec!["a [masked] b".to_owned()]));
    assert!(scratch.log().ends_with("a [masked] b\n"));
    let failed = launch(scratch.command("echo $SERVICE_TOKEN >&2; exit 3")).await;
    assert_eq!(failed.end, AgentEnd::Failed("command exited with status 3: [masked]".into()));
    assert!(!scratch.log().contains("s3cr3t"));
}

#[tokio::test]
async fn a_long_log_keeps_its_start_and_its_end() {
    let scratch = Scratch::new();
    let launched =
        launch(scratch.command("echo first; head -c 12000000 /dev/zero; printf '\\377last'")).await;
    assert!(launched.reply.ends_with("\u{fffd}last"));
    let log = scratch.log();
    assert!(log.len() < 11 << 20 && log.contains("\nfirst\n") && log.ends_with("last"));
    assert!(log.contains("bytes are left out here"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_is_fatal() {
    let scratch = Scratch::new();
    let launched = launch(LaunchRequest { log: "/dev/full".into(), ..scratch.command("true") }).await;
    assert!(
        matches!(launched.end, AgentEnd::Fatal(problem) if problem.to_string().contains("the disk is full"))
    );
}

#[tokio::test]
async fn a_missing_program_is_found_before_and_at_the_launch() {
    let scratch = Scratch::new();
    let request = scratch.request(Program::Command(vec!["./agent".into()]));
    let problem = preflight(&request.agent, &request.cwd).unwrap_err();
    assert_eq!(problem.message, "the agent's program `./agent` was not found");
    assert_eq!(launch(request.clone()).await.end, AgentEnd::Fatal(problem));
    std::fs::write(request.cwd.join("agent"), "").unwrap();
    assert_eq!(preflight(&request.agent, &request.cwd).unwrap_err().help.unwrap(), "run `chmod +x ./agent`");
}

#[tokio::test]
async fn a_cli_that_lingers_is_ended_and_its_reply_counts() {
    let scratch = Scratch::new();
    let mut request = scratch.claude(r#"echo '{"type":"result","result":"Done."}'; sleep 3000"#);
    (request.agent.timeout, request.agent.idle_timeout) = (Duration::MAX, Duration::MAX);
    assert_eq!(launch(request).await.reply, "Done.");
}

#[tokio::test]
async fn a_conversation_that_is_gone_is_started_afresh() {
    let scratch = Scratch::new();
    let line = r#"case "$*" in *--resume*) echo 'No conversation found' >&2; exit 1;; esac
        echo '{"type":"result","result":"Done.","session_id":"new"}'"#;
    let session =
        Some(Session { cli: "claude".into(), id: "old".into(), spent: Usage::default(), folder: None });
    let launched = launch(LaunchRequest { session, ..scratch.claude(line) }).await;
    assert_eq!((launched.reply.as_str(), launched.session.unwrap().id.as_str()), ("Done.", "new"));
    assert!(scratch.log().contains("could not be resumed"));
}

#[test]
fn another_clis_conversation_is_not_resumed() {
    let session =
        Some(Session { cli: "codex".into(), id: "old".into(), spent: Usage::default(), folder: None });
    assert!(!command_line(&LaunchRequest { session, ..Scratch::new().claude("") }).contains(&"old".into()));
}

#[tokio::test]
async fn the_mcp_file_lasts_only_for_the_launch() {
    let scratch = Scratch::new();
    let line = r#"grep -q '"search"' logs/1.mcp.json && echo '{"result":"Found."}'"#;
    let mcp = Some(serde_json::json!({"search": {"command": "server"}}));
    assert_eq!(launch(LaunchRequest { mcp, ..scratch.claude(line) }).await.reply, "Found.");
    assert!(!scratch.0.path().join("logs/1.mcp.json").exists());
}
