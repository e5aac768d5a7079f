//! Nothing that an agent starts outlives it, and no agent can hold a run up.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::support::{DONE, RALPH, Ran, Sandbox, eventually};

/// Notes three pids: a plain child, one that ignores TERM, and an orphan in a session of its own.
const FAMILY: &str = r#"sleep 999 & echo $! >> "$OUT/pids"
    sh -c 'trap "" TERM; echo $$ >> "$OUT/pids"; exec sleep 999' &
    ($(command -v setsid) sh -c 'echo $$ >> "$OUT/pids"; exec sleep 999' &)
    until [ $(wc -l < "$OUT/pids") -ge 3 ]; do sleep 0.01; done"#;

fn one_item() -> Sandbox {
    Sandbox::with_checklist("- [ ] Parse dates\n")
}

fn survivors(sandbox: &Sandbox) -> Vec<String> {
    let lives = |pid: &String| kill(Pid::from_raw(pid.parse().unwrap()), None).is_ok();
    sandbox.noted("pids").into_iter().filter(lives).collect()
}

fn await_family(sandbox: &Sandbox) {
    eventually("the agent has started its children", || sandbox.noted("pids").len() == 3);
}

/// A flow whose agent is a shell line that may be silent for a second.
fn impatient_flow(agent: &str) -> Sandbox {
    let sandbox = one_item();
    let flow = "version: 2\nagent: {command: [sh, agent.sh], idle_timeout: 1s}\n\
        loops: {work: {prompt: prompt.md, tracker: tasks.md}}\n";
    sandbox.write("ralphflow.yaml", flow).write("prompt.md", "Do the item.\n").write("agent.sh", agent);
    sandbox
}

#[test]
fn nothing_outlives_a_finished_launch() {
    let sandbox = one_item();
    sandbox.ralph(&["run", "tasks.md", "--command", &format!("{FAMILY}; {DONE}")]).exits(0);
    assert_eq!((sandbox.noted("pids").len(), survivors(&sandbox)), (3, vec![]));
}

#[test]
fn nothing_outlives_a_timeout() {
    let sandbox = one_item();
    let agent = format!("trap '' TERM; {FAMILY}; wait");
    let run = sandbox.ralph(&[
        "run",
        "tasks.md",
        "--command",
        &agent,
        "--timeout",
        "2s",
        "--attempts",
        "1",
        "--json",
    ]);
    assert_eq!(run.exits(3).events("launch_finished")[0]["outcome"], "timed_out");
    assert_eq!(survivors(&sandbox), [""; 0]);
}

#[test]
fn nothing_outlives_an_interrupt() {
    let sandbox = one_item();
    let run = sandbox.spawn(&["run", "tasks.md", "--command", &format!("trap '' TERM; {FAMILY}; wait")]);
    await_family(&sandbox);
    run.signal(Signal::SIGINT);
    run.wait().exits(130);
    assert_eq!(survivors(&sandbox), [""; 0]);
    assert_eq!(sandbox.read("tasks.md"), "- [ ] Parse dates\n");
}

#[test]
fn nothing_outlives_a_kill_of_ralphs_whole_group() {
    let sandbox = one_item();
    let mut command = sandbox.command(RALPH);
    command.args(["run", "tasks.md", "--command", &format!("{FAMILY}; wait")]).stdout(Stdio::null());
    let mut ralph = command.process_group(0).spawn().unwrap();
    await_family(&sandbox);
    killpg(Pid::from_raw(ralph.id() as i32), Signal::SIGKILL).unwrap();
    ralph.wait().unwrap();
    eventually("the agent's children are gone", || survivors(&sandbox).is_empty());
}

#[test]
fn an_agent_that_interrupts_its_parent_does_not_stop_the_run() {
    let sandbox = one_item();
    let agent = format!("[ $RALPH_ATTEMPT = 1 ] && kill -INT $PPID && sleep 999; {DONE}");
    let run = sandbox.ralph(&["run", "tasks.md", "--command", &agent, "--json"]).exits(0);
    assert_eq!(run.events("launch_finished")[0]["outcome"], "agent_failed");
}

#[test]
fn a_silent_agent_is_ended_and_tried_again() {
    let sandbox =
        impatient_flow(&format!("[ $RALPH_ATTEMPT = 1 ] && echo one && echo two && sleep 999; {DONE}"));
    let run = sandbox.ralph(&["run", "--json", "--attempts", "20"]).exits(0);
    let first = &run.events("launch_finished")[0];
    assert_eq!(first["outcome"], "timed_out");
    assert!(first["reason"].as_str().unwrap().contains("printed nothing for 1s"), "{first}");
    assert_eq!(sandbox.read("tasks.md"), "- [x] Parse dates\n");
}

#[test]
fn an_agent_does_not_wait_on_ralphs_own_input() {
    let sandbox = one_item();
    let mut command = sandbox.command(RALPH);
    command.args([
        "run",
        "tasks.md",
        "--timeout",
        "60s",
        "--attempts",
        "1",
        "--command",
        &format!("cat >/dev/null; {DONE}"),
    ]);
    let mut ralph =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _held_open = ralph.stdin.take();
    Ran::from(ralph.wait_with_output().unwrap()).exits(0);
}

#[test]
fn a_question_with_no_line_end_is_in_the_log() {
    let sandbox = impatient_flow("printf 'Allow? [y/N]'; sleep 999");
    sandbox.ralph(&["run", "--attempts", "2"]).exits(3);
    sandbox.ralph(&["logs"]).exits(0).says("Allow? [y/N]");
}

#[test]
fn a_large_prompt_arrives_whole_and_need_not_be_read() {
    let sandbox = Sandbox::with_checklist("- [ ] Reads\n- [ ] Does not\n");
    let flow = "version: 2\nloops: {work: {prompt: prompt.md, tracker: tasks.md}}\n";
    sandbox.write("ralphflow.yaml", flow).write("prompt.md", "A line of the prompt.\n".repeat(10_000));
    let agent = format!(r#"[ "$RALPH_ITEM_TITLE" = Reads ] && grep -c 'A line' > "$OUT/lines"; {DONE}"#);
    sandbox.ralph(&["run", "--command", &agent]).exits(0);
    assert_eq!(sandbox.noted("lines"), ["10000"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_flood_of_output_leaves_ralph_small() {
    let sandbox = Sandbox::with_checklist("- [ ] Flood\n- [ ] Wait\n");
    let agent = format!(
        r#"if [ "$RALPH_ITEM_TITLE" = Wait ]; then echo here > "$OUT/waiting"; sleep 999; fi
        head -c 250000000 /dev/zero; yes "$(printf 'a line \377')" | head -c 250000000; echo; {DONE}"#
    );
    let run = sandbox.spawn(&["run", "tasks.md", "--command", &agent]);
    eventually("the flood has been read", || !sandbox.noted("waiting").is_empty());
    let status = std::fs::read_to_string(format!("/proc/{}/status", run.pid())).unwrap();
    let kilobytes = |field: &str| -> u32 {
        let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
        value.unwrap().parse().unwrap()
    };
    // How much of a debug build's own code is mapped is up to the kernel.
    let peak = kilobytes("VmHWM:") - kilobytes("RssFile:");
    assert!(peak < 32 * 1024, "{peak} kB");
    eventually("the first item is ticked", || sandbox.read("tasks.md").starts_with("- [x] Flood\n"));
}
