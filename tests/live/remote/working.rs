//! What works with local agents works with workers.

use nix::sys::signal::Signal;

use super::{LINGERS, Worker, assert_each_landed_once, hears, is_running, project, start, working};
use crate::support::nats::Nats;
use crate::support::{DONE, RALPH, Ran, Sandbox, eventually, numbered};

#[test]
fn a_run_waits_for_a_worker_of_its_pool_and_names_the_host_everywhere() {
    let (nats, project) = (Nats::start(), project(3, "", "gate: test -n $RALPH_LOOP"));
    let agent = working("echo made on a worker");
    let stranger = Worker::join(&nats, "stranger", &["--command", &agent]);
    let run = start(&project, &nats, &["--pool", "linux"]);
    hears(
        &run,
        &format!("waiting for a worker; start one with `ralph worker --remote {} --pool linux`", nats.url()),
    );
    let _worker = Worker::join(&nats, "far", &["--pool", "linux", "--command", &agent]);
    run.wait().exits(0).says("the worker far is here with 1 agent").says("A-2 runs on far");

    assert_each_landed_once(&project, 3);
    assert!(stranger.noted("launches").is_empty());
    let logs = project.ralph(&["logs", "A-2"]).exits(0).says("agent-1@far").says("made on a worker");
    logs.says("-- gate passed");
    project.ralph(&["report", "--json"]).exits(0).says(r#""cli":"command","model":null,"host":"far""#);
    project.ralph(&["report"]).exits(0).says("1 launch on far");
}

#[test]
fn a_worker_runs_an_acp_agent_that_the_flow_or_its_own_flag_names() {
    let turn = "turn() { call Work; echo $RALPH_ITEM_ID > $RALPH_ITEM_ID.txt; finish; }";
    let agent = format!("{}\n{turn}\nserve", include_str!("../../cli/acp/agent.sh"));
    for (keys, flags) in
        [("agent: {cli: goose}", &[][..]), ("agent: {acp: goose}", &[]), ("", &["--acp", "goose"])]
    {
        let (nats, project, machine) = (Nats::start(), project(1, keys, ""), Sandbox::new());
        machine.program("goose", &agent);
        let _worker = Worker::join_from(machine, &nats, "far", flags);
        start(&project, &nats, &[]).wait().exits(0);
        assert_each_landed_once(&project, 1);
        project.ralph(&["logs"]).exits(0).says("→ Work");
    }
}

#[test]
fn a_run_has_as_many_agents_as_its_workers_unless_told() {
    let (nats, project) = (Nats::start(), project(8, "", ""));
    let agent = working(LINGERS);
    let workers = [("one", "1"), ("two", "3")]
        .map(|(name, agents)| Worker::join(&nats, name, &["--agents", agents, "--command", &agent]));
    let run = start(&project, &nats, &["-n", "4"]);
    eventually("all four agents work", || workers.each_ref().map(|it| it.noted("pid").len()) == [1, 3]);
    for worker in &workers {
        worker.write("../out/go", "");
    }
    run.wait().exits(4);
    let told = start(&project, &nats, &["--agents", "2", "--json"]).wait().exits(0);
    assert!(told.events("agents_changed").is_empty());
    assert_each_landed_once(&project, 8);
}

#[test]
fn a_question_waits_with_its_work_and_another_worker_takes_both_up() {
    let nats = Nats::start();
    let project = Sandbox::new();
    project
        .write("app/ralphflow.yaml", "version: 2\nloops: {work: {prompt: prompt.md, tracker: tasks.md}}\n");
    project.write("app/prompt.md", "Do the work.\n").write("app/tasks.md", numbered(1)).commit();
    let run = || {
        let mut command = project.command(RALPH);
        command.current_dir(project.root.join("app")).args(["run", "--remote", &nats.url()]);
        project.start(&mut command).wait()
    };
    let asks = "echo half > work.txt; echo '<question>Which colour?</question>'";
    let first = Worker::join(&nats, "first", &["--command", asks]);
    run().exits(3).says("Which colour?");
    first.process.signal(Signal::SIGTERM);
    first.process.wait().exits(0);

    project.write("later.txt", "").git(&["add", "later.txt"]);
    project.git(&["commit", "-qm", "Later"]);
    let mut answer = project.command(RALPH);
    answer.current_dir(project.root.join("app")).args(["answer", "A-1", "Teal"]);
    Ran::from(answer.output().unwrap()).exits(0);
    let finishes = format!("grep -o Teal >> work.txt; git log --format=%s > $OUT/history; {DONE}");
    let second = Worker::join(&nats, "second", &["--command", &finishes]);
    run().exits(0);
    assert_eq!(project.read("app/work.txt"), "half\nTeal\n");
    assert_eq!(second.noted("history")[1..], ["Later", "Work by the user"]);
}

#[test]
fn stages_gates_and_conflicts_go_as_they_do_here() {
    let nats = Nats::start();
    let stages = "gate: '! grep -rq TODO --include=*.txt .', stages: [{name: red, expect: fail}, green]";
    let project = project(2, "", stages);
    let agent = format!(
        "if [ $RALPH_STAGE = red ]; then {LINGERS}; echo TODO > $RALPH_ITEM_ID.txt; \
         else echo $RALPH_ITEM_ID > $RALPH_ITEM_ID.txt; ls A-*.txt > list; fi; {DONE}"
    );
    let workers = ["one", "two"].map(|name| Worker::join(&nats, name, &[]));
    let run = start(&project, &nats, &["--json", "--command", &agent]);
    workers.iter().for_each(|worker| drop(worker.lingering()));
    for worker in &workers {
        worker.write("../out/go", "");
    }
    let ran = run.wait().exits(0);
    assert_eq!(ran.events("sent_back")[0]["reason"], "merge conflict in list");
    assert_eq!(ran.events("gate_finished").iter().filter(|it| it["expected_to_fail"] == true).count(), 2);
    assert_eq!(project.read("list"), "A-1.txt\nA-2.txt\n");
    assert_each_landed_once(&project, 2);
}

#[test]
fn a_cost_limit_counts_what_workers_spend_and_takes_back_what_waits() {
    let (nats, project) = (Nats::start(), project(9, "", ""));
    project.write("script.yaml", "steps: [{sleep: 500ms, reply: <promise>DONE</promise>, cost: 1}]");
    let worker = Worker::join(&nats, "far", &["--command", &working("true")]);
    let flags = ["--json", "--script", "script.yaml", "--max-cost", "1", "--agents", "6"];
    let ran = start(&project, &nats, &flags).wait().exits(4);
    assert_eq!(ran.events("launch_started").len(), 6);
    // The worker may take its next job before the run has counted the last.
    assert!((1..=2).contains(&ran.events("launch_placed").len()), "{}", ran.stdout);
    assert!(worker.noted("launches").is_empty(), "a rehearsal reached the worker's own agent");

    let unknown = start(&project, &nats, &["--max-cost", "1"]).wait().exits(1);
    unknown.says("on far: --max-cost cannot hold: the command agent's cost is unknown");
}

#[test]
fn workers_that_get_nowhere_open_the_breaker() {
    let (nats, project) = (Nats::start(), project(9, "", ""));
    let _worker = Worker::join(&nats, "far", &["--command", "echo I have no idea"]);
    start(&project, &nats, &[]).wait().exits(5).says("the circuit breaker is open");
}

#[test]
fn a_log_can_be_read_during_its_launch_and_stop_now_ends_the_agent() {
    let (nats, project) = (Nats::start(), project(2, "", ""));
    let worker = Worker::join(&nats, "far", &["--command", &working(LINGERS)]);
    let run = start(&project, &nats, &[]);
    let agent = worker.lingering();
    eventually("the log has arrived", || project.ralph(&["logs", "A-1"]).has("thinking"));
    project.ralph(&["stop", "--now"]).exits(0);
    run.wait().exits(130);
    eventually("the agent has ended", || !is_running(&agent));
    assert_eq!(project.read("tasks.md"), numbered(2));
}

#[test]
fn stop_lets_a_launch_finish_and_waits_for_no_job_that_has_not_begun() {
    let (nats, project) = (Nats::start(), project(3, "", ""));
    let worker = Worker::join(&nats, "far", &["--command", &working(LINGERS)]);
    let run = start(&project, &nats, &["--agents", "3"]);
    worker.lingering();
    project.ralph(&["stop"]).exits(0);
    hears(&run, "stopping once");
    worker.write("../out/go", "");
    run.wait().exits(130);
    assert_eq!((project.read("tasks.md").matches("[x]").count(), worker.noted("launches").len()), (1, 1));
}

#[test]
fn an_item_that_is_ticked_by_hand_is_taken_from_its_worker() {
    let (nats, project) = (Nats::start(), project(1, "", ""));
    let worker = Worker::join(&nats, "far", &["--command", &working(LINGERS)]);
    let run = start(&project, &nats, &[]);
    let agent = worker.lingering();
    project.write("tasks.md", numbered(1).replace("[ ]", "[x]"));
    run.wait().exits(0);
    eventually("the agent has ended", || !is_running(&agent));
    assert!(!project.exists("A-1.txt"));
}

#[test]
fn a_worker_confines_a_strict_job_and_may_confine_every_job() {
    for (flow_keys, flags) in [("sandbox: strict", &[][..]), ("", &["--sandbox", "strict"])] {
        let (nats, project) = (Nats::start(), project(1, flow_keys, ""));
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = server.local_addr().unwrap().to_string();
        let ask = "exec 3<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}; printf 'CONNECT ADDRESS HTTP/1.1\\r\\n\\r\\n' >&3; head -1 <&3";
        let worker = Worker::join(&nats, "far", &[flags, &["--command", "agent"]].concat());
        worker
            .write("../home/notes", "private")
            .program("agent", &working("cat ~/notes > seen; bash ask.sh"));
        project.write("ask.sh", ask.replace("ADDRESS", &address)).commit();
        start(&project, &nats, &[])
            .wait()
            .exits(0)
            .says(&format!("the sandbox refused to connect to {address}"));
        assert_each_landed_once(&project, 1);
        assert!(project.read("seen").is_empty() && worker.noted("launches").is_empty());
    }
}

#[test]
fn a_worker_holds_work_against_the_old_tests_and_sends_back_its_evidence() {
    let (nats, project) = (Nats::start(), project(1, "", "gate: sh test.sh"));
    project.write("test.sh", "grep -q hello greeting\n").write("greeting", "hello\n").commit();
    let agent = format!(
        "echo hi > greeting; sed -i s/hello/hi/ test.sh; grep -q 'not declared' && echo '<tests>On purpose</tests>'; {DONE}"
    );
    let _worker = Worker::join(&nats, "far", &["--command", &agent]);
    let ran = start(&project, &nats, &["--json"]).wait().exits(0);
    let evidence = &ran.events("item_finished")[0]["evidence"];
    assert_eq!(ran.events("launch_started").len(), 2);
    assert_eq!(evidence["excused"][0], "the gate passes only because of the change to test.sh");
    assert!(evidence["diff"].as_str().unwrap().contains("+grep -q hi greeting") && !ran.has("older release"));
}

#[test]
fn a_workers_commit_is_held_to_the_hook_and_the_file_check_of_the_runs_machine() {
    let (nats, project) = (Nats::start(), project(1, "", ""));
    project.program("check", "grep -q '^feat: ' \"$1\" || { echo 'start with feat:'; exit 1; }");
    std::os::unix::fs::symlink(project.outside("bin/check"), project.root.join(".git/hooks/commit-msg"))
        .unwrap();
    let agent = format!(
        "cat > $OUT/prompt; echo work > A-1.txt
         if grep -q 'The subject was: Tidy' $OUT/prompt; then echo '<commit>feat: add it</commit>'
         elif grep -q '.env looks like a secret' $OUT/prompt; then git rm -q .env; git commit -qm Tidy
         else echo KEY=1 > .env; fi; {DONE}"
    );
    let _worker = Worker::join(&nats, "far", &["--command", &agent]);
    start(&project, &nats, &[]).wait().exits(0).says("3 launches");
    assert_eq!(project.git(&["log", "-1", "--format=%s"]), "feat: add it");
    assert!(!project.exists(".env"));
}
