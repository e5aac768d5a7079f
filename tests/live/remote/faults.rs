//! Workers and runs that leave, break or vanish, one fault at a time.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use nix::sys::signal::Signal;

use super::{LINGERS, Worker, assert_each_landed_once, hears, is_running, project, start, working};
use crate::support::eventually;
use crate::support::nats::Nats;

#[test]
fn one_interrupt_lets_a_worker_finish_and_a_second_gives_its_job_back_at_no_cost() {
    let (nats, project) = (Nats::start(), project(2, "limits: {attempts: 1}", ""));
    let run = start(&project, &nats, &["--command", &working(LINGERS)]);
    for (name, interrupts) in [("patient", 1), ("hasty", 2)] {
        let worker = Worker::join(&nats, name, &[]);
        let agent = worker.lingering();
        worker.process.signal(Signal::SIGINT);
        hears(&worker.process, "finishing 1 job first");
        match interrupts {
            1 => drop(worker.write("../out/go", "")),
            _ => worker.process.signal(Signal::SIGINT),
        }
        worker.process.wait().exits(if interrupts == 1 { 0 } else { 130 });
        assert!(!is_running(&agent));
    }
    hears(&run, "the worker hasty was stopped, so A-2 is offered again");
    let last = Worker::join(&nats, "last", &["--command", &working("true")]);
    run.wait().exits(0).says("the worker patient leaves");
    assert_eq!(last.noted("launches"), ["A-2"]);
    assert_each_landed_once(&project, 2);
}

#[test]
fn a_worker_without_the_agent_is_left_out_and_only_the_last_one_ends_the_run() {
    let (nats, project) = (Nats::start(), project(4, "limits: {attempts: 1}", ""));
    let _bare = Worker::join(&nats, "bare", &[]);
    start(&project, &nats, &[]).wait().exits(1).says("on bare: the agent CLI `claude` was not found");

    let able = Worker::join(&nats, "able", &["--command", &working(LINGERS)]);
    let run = start(&project, &nats, &[]);
    hears(&run, "the worker bare gets no more of this run's jobs: the agent CLI `claude` was not found");
    able.write("../out/go", "");
    run.wait().exits(0);
    assert_each_landed_once(&project, 4);
}

#[test]
fn a_job_that_takes_down_every_worker_fails_in_the_end() {
    let (nats, project) = (Nats::start(), project(1, "limits: {attempts: 1}", "lock: {stale_seconds: 2}"));
    let run = start(&project, &nats, &["--command", LINGERS]);
    for _ in 0..5 {
        Worker::join(&nats, "doomed", &[]).lingering();
    }
    run.wait().exits(3).says("5 workers in a row went silent on it, the last being doomed");
}

#[test]
fn no_agent_outlives_a_run_that_is_killed() {
    let (nats, project) = (Nats::start(), project(1, "", "lock: {stale_seconds: 3}"));
    let worker = Worker::join(&nats, "far", &["--command", &working(LINGERS)]);
    let run = start(&project, &nats, &[]);
    let agent = worker.lingering();
    drop(run);
    eventually("the agent has ended", || !is_running(&agent));
    hears(&worker.process, "its run is gone");
}

#[test]
fn a_launch_outlasts_a_server_that_is_down_for_longer_than_stale_seconds() {
    let (mut nats, project) = (Nats::start(), project(1, "", "lock: {stale_seconds: 4}"));
    let worker = Worker::join(&nats, "far", &["--command", &working(LINGERS)]);
    let run = start(&project, &nats, &[]);
    worker.lingering();
    nats.kill();
    hears(&run, "lost the server");
    worker.write("../out/go", "");
    std::thread::sleep(std::time::Duration::from_secs(6));
    nats.restart();
    run.wait().exits(0).says("is back");
    assert_eq!(worker.noted("launches"), ["A-1"]);
}

#[test]
fn an_offer_outlasts_a_wipe_and_stop_needs_no_server() {
    let (mut nats, project) = (Nats::start(), project(2, "", ""));
    let run = start(&project, &nats, &[]);
    hears(&run, "waiting for a worker");
    nats.wipe();
    let worker = Worker::join(
        &nats,
        "far",
        &["--command", &working(&format!("[ $RALPH_ITEM_ID = A-1 ] || {{ {LINGERS}; }}"))],
    );
    worker.lingering();
    nats.kill();
    run.signal(Signal::SIGINT);
    run.wait().exits(130);
    assert_eq!(project.states(&[]), ["done", "pending"]);
}

#[test]
fn a_worker_refuses_a_protocol_that_it_does_not_know_and_goes_on() {
    let (nats, project) = (Nats::start(), project(1, "", ""));
    let worker = Worker::join(&nats, "far", &["--command", &working("true")]);
    let mut later_release = TcpStream::connect(&nats.address).unwrap();
    write!(later_release, "CONNECT {{\"verbose\":false}}\r\n").unwrap();
    for ticket in [r#"{"version":99,"offer":"ab12","more":1}"#, "not a ticket"] {
        write!(later_release, "PUB ralph.default.job.ab12 {}\r\n{ticket}\r\n", ticket.len()).unwrap();
    }
    write!(later_release, "PING\r\n").unwrap();
    assert!(BufReader::new(later_release).lines().any(|line| line.unwrap() == "PONG"));

    hears(&worker.process, "refused a job in protocol 99: this worker speaks 1");
    start(&project, &nats, &[]).wait().exits(0);
    assert_eq!(worker.process.output().matches("protocol 99").count(), 1);
}

#[test]
fn a_note_reaches_an_item_on_a_worker_before_it_lands() {
    let (nats, project) = (Nats::start(), project(1, "limits: {attempts: 1}", ""));
    let agent = working(&format!("grep -o 'In French' >> notes.txt; {LINGERS}"));
    let worker = Worker::join(&nats, "far", &["--command", &agent]);
    let run = start(&project, &nats, &[]);
    worker.lingering();
    project.ralph(&["tell", "A-1", "In French"]).exits(0);
    std::fs::write(worker.outside("out/go"), "").unwrap();
    run.wait().exits(0);
    assert_eq!(
        (project.read("notes.txt"), project.read("A-1.txt")),
        ("In French\n".into(), "A-1\nA-1\n".into())
    );
}
