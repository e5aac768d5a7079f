use std::time::Duration;

use super::*;

const LONG: Duration = Duration::from_secs(300);

/// Prints the pids of a plain child and of one that ignores TERM, and goes on.
const FAMILY: &str = r#"sleep 300 & echo $!
    sh -c 'trap "" TERM; echo $$; : > ready; exec sleep 300' &
    until [ -e ready ]; do sleep 0.01; done"#;

struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn shell(&self, line: &str) -> Spec {
        Spec::shell(line, self.0.path(), LONG)
    }
}

async fn captured(spec: Spec) -> Captured {
    capture(spec, &CancellationToken::new(), 1 << 20).await.unwrap()
}

/// Runs until the command prints `up`, then calls `then`. Returns the exit and the output.
async fn once_up(spec: Spec, then: impl Fn(&CancellationToken) -> Next + Sync) -> (Exit, String) {
    let (cancel, mut output) = (CancellationToken::new(), String::new());
    let exit = run(spec, &cancel, |_, bytes| {
        output.push_str(str::from_utf8(bytes).unwrap());
        if output.ends_with("up\n") { then(&cancel) } else { Next::Continue }
    });
    (exit.await.unwrap(), output)
}

fn living(output: &str, printed: usize) -> Vec<u32> {
    let pids: Vec<u32> = output.lines().filter_map(|line| line.parse().ok()).collect();
    assert_eq!(pids.len(), printed, "{output}");
    pids.into_iter().filter(|&pid| pid_exists(pid)).collect()
}

#[tokio::test]
async fn a_command_gets_its_input_folder_and_environment() {
    let scratch = Scratch::new();
    std::fs::write(scratch.0.path().join("here"), "file ").unwrap();
    let env = vec![("TITLE".into(), "$(a) \0b".into()), ("A_TOKEN".into(), "0123456789".into())];
    let line = r#"cat here -; echo "$TITLE $A_TOKEN"; exit 7"#;
    let ran = captured(Spec { env, stdin: b"input ".to_vec(), ..scratch.shell(line) }).await;
    assert_eq!((ran.exit, ran.output.as_str()), (Exit::Code(7), "file input $(a) b [masked]\n"));
}

#[tokio::test]
async fn a_large_input_arrives_whole_and_need_not_be_read() {
    let (scratch, stdin) = (Scratch::new(), vec![b'x'; 200_000]);
    assert_eq!(captured(Spec { stdin: stdin.clone(), ..scratch.shell("cat") }).await.output.len(), 200_000);
    assert_eq!(captured(Spec { stdin, ..scratch.shell("true") }).await.exit, Exit::Code(0));
}

#[tokio::test]
async fn a_missing_program_is_an_error() {
    let spec = Spec { argv: vec!["./missing".into()], ..Scratch::new().shell("") };
    let error = capture(spec, &CancellationToken::new(), 10).await.unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::NotFound);
}

#[tokio::test]
async fn nothing_outlives_a_normal_end() {
    let ran = captured(Scratch::new().shell(FAMILY)).await;
    assert_eq!((ran.exit, living(&ran.output, 2)), (Exit::Code(0), vec![]));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_orphan_in_a_session_of_its_own_is_ended() {
    let line =
        "(setsid sh -c 'echo $$; : > ready; exec sleep 300' &); until [ -e ready ]; do sleep 0.01; done";
    assert!(living(&captured(Scratch::new().shell(line)).await.output, 1).is_empty());
}

#[tokio::test]
async fn a_cancel_ends_one_command_and_leaves_its_neighbour() {
    let (first, second) = (Scratch::new(), Scratch::new());
    let neighbour = tokio::spawn(captured(second.shell("until [ -e go ]; do sleep 0.01; done; echo lived")));
    let cancelled = once_up(first.shell(&format!("{FAMILY}; echo up; wait")), |cancel| {
        cancel.cancel();
        Next::Continue
    });
    let (exit, output) = cancelled.await;
    assert_eq!((exit, living(&output, 2)), (Exit::Cancelled, vec![]));
    std::fs::write(second.0.path().join("go"), "").unwrap();
    assert_eq!(neighbour.await.unwrap().output, "lived\n");
}

#[tokio::test]
async fn dropping_the_future_ends_the_command() {
    let (scratch, never, up) = (Scratch::new(), CancellationToken::new(), CancellationToken::new());
    let mut output = String::new();
    let running = run(scratch.shell(&format!("{FAMILY}; echo up; wait")), &never, |_, bytes| {
        output.push_str(str::from_utf8(bytes).unwrap());
        output.ends_with("up\n").then(|| up.cancel());
        Next::Continue
    });
    assert!(up.run_until_cancelled(running).await.is_none());
    assert!(living(&output, 2).is_empty());
}

#[tokio::test]
async fn silence_and_a_flood_both_time_out() {
    let (scratch, short) = (Scratch::new(), Duration::from_millis(100));
    assert_eq!(captured(Spec { idle: Some(short), ..scratch.shell("sleep 300") }).await.exit, Exit::Idle);
    assert_eq!(captured(Spec { timeout: short, ..scratch.shell("yes") }).await.exit, Exit::TimedOut);
}

#[tokio::test]
async fn the_reader_can_end_the_command() {
    let scratch = Scratch::new();
    assert_eq!(once_up(scratch.shell("echo up; sleep 300"), |_| Next::End).await.0, Exit::Ended);
}

#[tokio::test]
async fn a_signal_to_the_parent_ends_only_that_command() {
    let scratch = Scratch::new();
    for line in ["echo bye; kill -INT $PPID; sleep 300", "echo bye; kill -INT $PPID"] {
        let ran = captured(scratch.shell(line)).await;
        assert_eq!((ran.exit, ran.output.as_str()), (Exit::Signal(2), "bye\n"));
        assert_eq!(captured(scratch.shell("true")).await.exit, Exit::Code(0));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_killed_guard_leaves_nothing_behind() {
    let ran = captured(Scratch::new().shell(&format!("{FAMILY}; kill -KILL $PPID; wait"))).await;
    assert_eq!(ran.exit, Exit::Signal(9));
    let gone = async {
        while !living(&ran.output, 2).is_empty() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    assert!(tokio::time::timeout(Duration::from_secs(60), gone).await.is_ok());
}

#[tokio::test]
async fn children_get_default_signal_handling() {
    let scratch = Scratch::new();
    for (name, number) in [("PIPE", 13), ("INT", 2), ("HUP", 1)] {
        assert_eq!(captured(scratch.shell(&format!("kill -{name} $$"))).await.exit, Exit::Signal(number));
    }
}
