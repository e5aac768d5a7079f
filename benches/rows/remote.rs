//! Runs whose agents are on workers. The server, the run and the workers all share this machine.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::harness::{Bench, Line, Work, timed};
use crate::support::nats::Nats;
use crate::support::{RALPH, Running, Sandbox, eventually};

pub fn workers(bench: &Bench) -> Vec<Line> {
    let work = Work::new(40, 1, "sleep 1").in_worktrees();
    let items_a_second = |count| {
        let (nats, project) = (Nats::start(), work.project());
        let workers: Vec<_> = (0..count).map(|_| worker(&work, &nats.url())).collect();
        let seconds = timed(&project, project.command(RALPH).args(["run", "--remote", &nats.url()]));
        work.check_landed(&project);
        let launches: usize = workers.iter().map(|(_, machine)| machine.noted("launches").len()).sum();
        assert_eq!(launches, work.items, "launches");
        work.items as f64 / seconds
    };
    let [four, one] = bench.medians(1, || [4, 1].map(items_a_second));
    let (ours, baseline) = (format!("{four:.2} items/s"), format!("1 worker: {one:.2} items/s"));
    vec![Line::ratio("40 one-second items, 4 workers", ours, baseline, four / one).aim("≥", 3.5, f64::ge)]
}

pub fn bytes(bench: &Bench) -> Vec<Line> {
    let [short_first, short_later, long_first, long_later] = bench.medians(1, || {
        let (short, long) = (traffic(100), traffic(10_000));
        [short.0, short.1, long.0, long.1]
    });
    let line = |work, long: f64, short: f64| {
        let (ours, baseline) =
            (format!("{:.1} kB", long / 1e3), format!("100 commits: {:.1} kB", short / 1e3));
        Line::ratio(work, ours, baseline, long / short).at_most(1.1)
    };
    vec![
        line("A worker's first job, 10,000 commits", long_first, short_first),
        line("Each later job, 10,000 commits", long_later, short_later),
    ]
}

fn worker(work: &Work, url: &str) -> (Running, Sandbox) {
    let machine = Sandbox::new();
    let process = machine.program("agent", &work.script()).spawn(&["worker", "--remote", url]);
    eventually("the worker is ready", || process.output().contains("waits for jobs"));
    (process, machine)
}

/// The bytes on a new worker's connection, both ways: for its first job, and for each of the next ten.
fn traffic(commits: usize) -> (f64, f64) {
    let work = Work::new(11, 1, "").in_worktrees();
    let (nats, project) = (Nats::start(), work.project());
    add_history(&project, commits);
    let (url, counter) = counting_relay(&nats);
    let _worker = worker(&work, &url);
    let measure = |flags: &[&str], code| {
        counter.store(0, Ordering::Relaxed);
        project.ralph(&[&["run", "--remote", &nats.url()], flags].concat()).exits(code);
        counter.load(Ordering::Relaxed) as f64
    };
    let figures = (measure(&["-n", "1"], 4), measure(&[], 0) / 10.0);
    work.check_landed(&project);
    figures
}

/// Each commit replaces one of 50 files with 2 kB of noise, so history grows and the tree does not.
fn add_history(project: &Sandbox, commits: usize) {
    let mut import =
        project.command("git").args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut stream = std::io::BufWriter::new(import.stdin.take().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    for number in 0..commits {
        let from = if number == 0 { "from refs/heads/main^0\n" } else { "" };
        let committer = format!("committer Test <test@example.com> {} +0000", 1_600_000_000 + number);
        let file = format!("M 644 inline data/{}\ndata 2048", number % 50);
        writeln!(stream, "commit refs/heads/main\n{committer}\ndata 5\nWork\n{from}{file}").unwrap();
        stream.write_all(&std::iter::repeat_with(|| random.u8(..)).take(2048).collect::<Vec<_>>()).unwrap();
    }
    drop(stream);
    assert!(import.wait().unwrap().success());
    project.git(&["reset", "-q", "--hard"]);
}

/// Passes one connection on to the server. Gives its own URL, and the bytes so far.
fn counting_relay(nats: &Nats) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, counter) =
        (format!("nats://{}", listener.local_addr().unwrap()), Arc::new(AtomicUsize::new(0)));
    let (address, shared) = (nats.address.clone(), counter.clone());
    std::thread::spawn(move || {
        let (near, far) = (listener.accept().unwrap().0, TcpStream::connect(address).unwrap());
        let pass = |mut from: &TcpStream, mut to: &TcpStream| {
            to.set_nodelay(true).unwrap();
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = from.read(&mut buffer) {
                shared.fetch_add(count, Ordering::Relaxed);
                let _ = to.write_all(&buffer[..count]);
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(|| pass(&near, &far));
            pass(&far, &near);
        });
    });
    (url, counter)
}
