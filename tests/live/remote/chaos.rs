//! Sixty items on five machines, while each part in turn dies, freezes or is cut off.

use nix::sys::signal::Signal;

use super::network::{Host, Network};
use super::security::{PASSWORD, authorization, log_in};
use super::{assert_each_landed_once, hears, project, working};
use crate::support::{RALPH, Ran, Running, Sandbox, eventually, numbered};

const ITEMS: usize = 60;
/// An item's file would have two lines if its work were applied twice.
const GATE: &str = "for file in A-*.txt; do [ ! -e $file ] || [ $(wc -l < $file) = 1 ] || exit 1; done";
/// Holds each item beyond `$OUT/allowed`, so that every fault strikes agents at work.
const HELD: &str = "until [ ${RALPH_ITEM_ID#A-} -le 0$(cat $OUT/allowed) ]; do sleep 0.1; done";

struct Machine {
    host: Host,
    folders: Sandbox,
    arguments: Vec<String>,
    process: Running,
}

impl Machine {
    fn boot(network: &mut Network, mut folders: Sandbox, arguments: &[&str]) -> Self {
        log_in(&mut folders, PASSWORD);
        let host = network.add_host();
        let process = folders.start(host.command(&folders, RALPH).args(arguments));
        Self { host, folders, arguments: arguments.iter().map(|&word| word.into()).collect(), process }
    }

    fn kill_and_restart(&mut self) {
        self.process.signal(Signal::SIGKILL);
        eventually("it has died", || self.process.has_ended());
        self.process = self.folders.start(self.host.command(&self.folders, RALPH).args(&self.arguments));
    }
}

struct Fleet {
    run: Machine,
    workers: [Machine; 3],
    allowed: usize,
}

impl Fleet {
    /// Lets eight more items through.
    fn release(&mut self) {
        self.allow(self.allowed + 8);
    }

    fn allow(&mut self, count: usize) {
        self.allowed = count;
        for worker in &self.workers {
            worker.folders.write("../out/allowed", count.to_string());
        }
    }

    /// Waits until all that is allowed has landed. Gives the next item, and the worker that is on it.
    fn settle(&self) -> (String, usize) {
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(120);
        let next = format!("A-{}", self.allowed + 1);
        loop {
            let has_landed = self.run.folders.read("tasks.md").matches("[x]").count() >= self.allowed;
            let holder =
                self.workers.iter().position(|worker| worker.folders.noted("launches").contains(&next));
            if let Some(holder) = holder.filter(|_| has_landed) {
                return (next, holder);
            }
            assert!(std::time::Instant::now() < deadline, "stuck before {next}:\n{}", self.outputs());
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    }

    fn launches_of(&self, item: &str) -> usize {
        self.workers
            .iter()
            .flat_map(|worker| worker.folders.noted("launches"))
            .filter(|id| id == item)
            .count()
    }

    fn outputs(&self) -> String {
        self.workers.iter().chain([&self.run]).map(|machine| machine.process.output() + "\n").collect()
    }
}

#[test]
fn each_of_sixty_items_lands_once_whatever_dies() {
    let mut network = Network::new();
    let mut nats = network.server();
    nats.serve(&(authorization() + nats.certify()));
    let (url, ca, agent) = (nats.url(), nats.ca(), working(HELD));
    let server = ["--remote", &url, "--remote-ca", &ca];
    let workers = ["ash", "birch", "cedar"].map(|name| {
        let own = ["worker", "--name", name, "--agents", "2", "--command", &agent];
        Machine::boot(&mut network, Sandbox::new(), &[&own[..], &server].concat())
    });
    // With one attempt each, any fault that was charged to an item would fail it.
    let project = project(ITEMS, "limits: {attempts: 1}", "lock: {stale_seconds: 5}");
    // In four lanes, the items that are held can never take the seat of one that was lost.
    let lanes = (5..=ITEMS).map(|number| format!("- A-{number}: [A-{}]\n", number - 4)).collect::<Vec<_>>();
    project.write("tasks.md", format!("{}\n## Dependencies\n{}", numbered(ITEMS), lanes.concat())).commit();
    let run = Machine::boot(
        &mut network,
        project,
        &[&["run", "--agents", "4", "--gate", GATE], &server[..]].concat(),
    );
    let mut fleet = Fleet { run, workers, allowed: 0 };
    fleet.release();

    let (item, killed) = fleet.settle();
    fleet.workers[killed].kill_and_restart();
    hears(&fleet.run.process, &format!("was silent for 5s, so {item} is offered again"));
    fleet.release();

    // Its agent finishes while it is frozen, so it wakes with a result in its hands.
    let (item, frozen) = fleet.settle();
    fleet.workers[frozen].process.signal(Signal::SIGSTOP);
    fleet.release();
    fleet.settle();
    fleet.workers[frozen].process.signal(Signal::SIGCONT);
    hears(&fleet.workers[frozen].process, &format!("is refused: {item} of"));

    let (item, cut_off) = fleet.settle();
    fleet.workers[cut_off].host.cut_off();
    fleet.release();
    fleet.settle();
    fleet.workers[cut_off].host.reconnect();
    hears(&fleet.workers[cut_off].process, &format!("is refused: {item} of"));

    nats.restart();
    hears(&fleet.run.process, "is back");
    fleet.release();

    let (item, _) = fleet.settle();
    nats.wipe();
    eventually("the job that the server forgot is launched again", || fleet.launches_of(&item) > 1);
    fleet.release();

    // This time in full flow, so that it may strike between a merge and its tick.
    fleet.settle();
    let landed = fleet.allowed + 2;
    fleet.release();
    eventually("more has landed", || fleet.run.folders.exists(&format!("A-{landed}.txt")));
    fleet.run.kill_and_restart();
    fleet.allow(ITEMS);

    let Fleet { run, workers, .. } = fleet;
    run.process.wait().exits(0);
    assert_each_landed_once(&run.folders, ITEMS);
    Ran::from(run.folders.command("sh").args(["-c", GATE]).output().unwrap()).exits(0);
    assert_eq!(run.folders.git(&["status", "--porcelain"]), "M tasks.md");
    assert!(workers.iter().all(|worker| !worker.folders.noted("launches").is_empty()));
}
