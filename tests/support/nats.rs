//! A real `nats-server` with its own store, for the second tier and the benchmarks.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use super::{Running, Sandbox, eventually, on_path};

pub struct Nats {
    pub folder: Sandbox,
    /// `HOST:PORT`
    pub address: String,
    /// What the server's command line begins with, such as a way into a network namespace.
    wrapper: Vec<String>,
    process: Option<Running>,
}

impl Nats {
    /// On loopback, open to anyone.
    pub fn start() -> Self {
        let mut nats = Self::on_loopback();
        nats.serve("");
        nats
    }

    /// Not yet started. An address of its own keeps its port free while it restarts.
    pub fn on_loopback() -> Self {
        let host = format!("127.{}.{}.{}", fastrand::u8(1..255), fastrand::u8(..), fastrand::u8(1..255));
        let address = TcpListener::bind((host, 0)).unwrap().local_addr().unwrap().to_string();
        Self::at(&address, Vec::new())
    }

    pub fn at(address: &str, wrapper: Vec<String>) -> Self {
        Self { folder: Sandbox::new(), address: address.into(), wrapper, process: None }
    }

    pub fn url(&self) -> String {
        format!("nats://{}", self.address)
    }

    pub fn store(&self) -> PathBuf {
        self.folder.root.join("store")
    }

    /// Starts it with JetStream and these lines of configuration.
    pub fn serve(&mut self, lines: &str) {
        self.serve_only(&format!("jetstream {{ store_dir: store }}\n{lines}"));
    }

    pub fn serve_only(&mut self, lines: &str) {
        self.folder.write("nats.conf", format!("listen: {}\n{lines}\n", self.address));
        self.restart();
    }

    /// Makes `ca.pem` and a certificate for the server's address, and gives the configuration for them.
    pub fn certify(&self) -> &'static str {
        let host = self.address.rsplit_once(':').unwrap().0;
        let openssl = |arguments: String| {
            let mut command = self.folder.command(on_path("openssl").expect("openssl is missing"));
            command.args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(' '));
            super::Ran::from(command.args(arguments.split(' ')).output().unwrap()).exits(0);
        };
        openssl("-subj /CN=authority -keyout ca.key -out ca.pem".into());
        openssl(format!(
            "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
             -addext subjectAltName=IP:{host} -addext basicConstraints=CA:FALSE"
        ));
        "tls { cert_file: server.pem, key_file: server.key, timeout: 20 }\n"
    }

    pub fn ca(&self) -> String {
        self.folder.root.join("ca.pem").display().to_string()
    }

    /// With SIGKILL.
    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn restart(&mut self) {
        self.kill();
        let in_sbin = Some(PathBuf::from("/usr/sbin/nats-server")).filter(|path| path.exists());
        let program = on_path("nats-server").or(in_sbin).expect("nats-server is missing: run .ci/install");
        let mut words = self.wrapper.iter().map(PathBuf::from).chain([program]);
        let mut command: Command = self.folder.command(words.next().unwrap());
        let mut process = self.folder.start(command.args(words).args(["-c", "nats.conf"]));
        eventually("the server is ready", || {
            assert!(!process.has_ended(), "{}", process.output());
            process.output().contains("Server is ready")
        });
        self.process = Some(process);
    }

    pub fn wipe(&mut self) {
        self.kill();
        std::fs::remove_dir_all(self.store()).unwrap();
        self.restart();
    }
}
