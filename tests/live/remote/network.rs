//! Machines as network namespaces, each wired to a hub, with no way out of them.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::support::nats::Nats;
use crate::support::{Ran, Sandbox};
use crate::tools::system;

const HUB: &str = "10.77.0.1";

pub struct Network {
    pub hub: Host,
    hosts: u8,
}

/// The namespace lasts as long as a process that waits on a pipe from the test.
pub struct Host(Child);

impl Network {
    pub fn new() -> Self {
        let mut unshare = Command::new(system("unshare"));
        unshare.args((!is_root()).then_some("--map-root-user"));
        let hub = Host::hold(unshare);
        hub.run("ip", &format!("address add {HUB} dev lo"));
        Self { hub, hosts: 1 }
    }

    pub fn add_host(&mut self) -> Host {
        let mut unshare = self.hub.enter();
        unshare.arg(system("unshare"));
        let host = Host::hold(unshare);
        self.hosts += 1;
        let (wire, address) = (format!("wire{}", self.hosts), format!("10.77.0.{}", self.hosts));
        self.hub.run("ip", &format!("link add name {wire} type veth peer name eth0 netns {}", host.0.id()));
        for (end, device, own, peer) in [(&self.hub, &*wire, HUB, &*address), (&host, "eth0", &address, HUB)]
        {
            end.run("ip", &format!("address add {own} peer {peer} dev {device}"));
            end.run("ip", &format!("link set {device} up"));
        }
        host
    }

    /// On the hub, and not yet started.
    pub fn server(&self) -> Nats {
        Nats::at(&format!("{HUB}:4222"), self.hub.way_in())
    }
}

impl Host {
    fn hold(mut unshare: Command) -> Self {
        unshare.args(["--net", "sh", "-c", "echo; read -r _"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = unshare.spawn().unwrap();
        let is_up = BufReader::new(child.stdout.take().unwrap()).lines().next().is_some();
        let host = Self(child);
        assert!(is_up, "this kernel gives us no network namespace");
        host.run("ip", "link set lo up");
        host
    }

    /// The words that run a program here, under the same pid.
    pub fn way_in(&self) -> Vec<String> {
        let as_user = if is_root() { "" } else { " --user --preserve-credentials" };
        let flags = format!("--target {} --net{as_user}", self.0.id());
        [system("nsenter").display().to_string()]
            .into_iter()
            .chain(flags.split(' ').map(String::from))
            .collect()
    }

    pub fn command(&self, machine: &Sandbox, program: &str) -> Command {
        let words = self.way_in();
        let mut command = machine.command(&words[0]);
        command.args(&words[1..]).arg(program);
        command
    }

    /// Packets vanish both ways, and no connection is told.
    pub fn cut_off(&self) {
        self.run("nft", "add table inet cut");
        for hook in ["input", "output"] {
            self.run(
                "nft",
                &format!("add chain inet cut {hook} {{ type filter hook {hook} priority 0; policy drop; }}"),
            );
        }
    }

    pub fn reconnect(&self) {
        self.run("nft", "delete table inet cut");
    }

    fn enter(&self) -> Command {
        let words = self.way_in();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        command
    }

    #[track_caller]
    fn run(&self, program: &str, arguments: &str) {
        Ran::from(self.enter().arg(system(program)).args(arguments.split(' ')).output().unwrap()).exits(0);
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn is_root() -> bool {
    nix::unistd::getuid().is_root()
}
