//! The dashboard: a page with no build step, its routes, and those that ralphflow's tools expect.

mod access;
mod assets;
mod compat;
mod failure;
mod follow;
mod hub;
mod posts;
mod routes;
mod splice;

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;

pub use access::Access;

use self::failure::{Failure, Reply};
use self::hub::Hub;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::tasks::project::{self, Project};
use crate::ui::report::Catalog;

/// ralphflow's prompts post to this port, whichever one its dashboard took.
pub const USUAL_PORT: u16 = 4242;
const PORTS_TRIED: u16 = 10;

/// What every route works on.
struct Site {
    root: PathBuf,
    port: u16,
    /// The flow that the page opens with.
    chosen: Option<String>,
    hub: Arc<Hub>,
}

impl Site {
    fn new(cwd: &Path, chosen: Option<&Project>, port: u16) -> Arc<Self> {
        let root = chosen.map_or_else(|| project::root(cwd), |project| project.root.clone());
        let hub = Hub::start(&root, Catalog::new(&root, chosen));
        Arc::new(Self { root, port, chosen: chosen.map(|project| project.flow.name.clone()), hub })
    }

    /// Every route reads or writes files, so none does its work on the server's one thread.
    async fn work(self: Arc<Self>, job: impl FnOnce(&Self) -> Reply + Send + 'static) -> Reply {
        let done = tokio::task::spawn_blocking(move || job(&self)).await;
        done.map_err(|error| Failure::from(Diagnostic::caused("the request failed", error)))?
    }

    async fn in_flow(
        self: Arc<Self>,
        name: String,
        job: impl FnOnce(&Self, &Project) -> Reply + Send + 'static,
    ) -> Reply {
        self.work(move |site| job(site, &site.hub.project(&name)?)).await
    }
}

/// Serves on a thread of its own until the process ends.
pub struct Dashboard {
    /// With the token, if there is one.
    pub url: String,
    hub: Arc<Hub>,
}

impl Dashboard {
    /// Takes the first free one of ten ports from `port` on; 0 takes any.
    pub fn start(cwd: &Path, chosen: Option<&Project>, access: Access, port: u16) -> Result<Self> {
        let listener = listen(SocketAddr::new(access.address(), port))?;
        let port = port_of(&listener);
        let site = Site::new(cwd, chosen, port);
        let dashboard = Self { url: access.url(port), hub: site.hub.clone() };
        let router = access.guard(routes::all().with_state(site), port);
        std::thread::spawn(move || serve(listener, router));
        Ok(dashboard)
    }
}

/// Lets open pages hear the last events before the process ends.
impl Drop for Dashboard {
    fn drop(&mut self) {
        self.hub.flush();
    }
}

/// Serves only the routes that ralphflow's prompts post to, on loopback. Gives the port if it was
/// free; if not, it keeps trying, since whoever has it may end before this run does.
pub fn take_posts(project: &Project, port: u16) -> Option<u16> {
    let bind = move || TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok();
    let (mut listener, project) = (bind(), project.clone());
    let taken = listener.as_ref().map(port_of);
    std::thread::spawn(move || {
        let listener = loop {
            match listener.take().or_else(bind) {
                Some(listener) => break listener,
                None => std::thread::sleep(Duration::from_secs(1)),
            }
        };
        let site = Site::new(&project.root, Some(&project), port_of(&listener));
        let port = site.port;
        serve(listener, Access::default().guard(routes::posts_only().with_state(site), port));
    });
    taken
}

fn listen(first: SocketAddr) -> Result<TcpListener> {
    let last = first.port().saturating_add(PORTS_TRIED - 1);
    for port in first.port()..=last {
        match TcpListener::bind((first.ip(), port)) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => {}
            bound => {
                let help = "--host takes an address of this machine, and ports below 1024 need root";
                return bound.map_err(|error| {
                    Diagnostic::caused(format!("cannot listen on {first}"), error).help(help)
                });
            }
        }
    }
    Err(Diagnostic::error(format!("ports {} to {last} are all taken", first.port()))
        .help("choose another with --port or RALPH_PORT; 0 takes any free one"))
}

/// A version 4 UUID, fit to be a secret.
fn random_id() -> Result<String> {
    let (source, mut bytes) = (Path::new("/dev/urandom"), [0; 16]);
    let read = File::open(source).and_then(|mut file| file.read_exact(&mut bytes));
    read.map_err(|error| Diagnostic::io("read", source, &error))?;
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    Ok([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
}

fn port_of(listener: &TcpListener) -> u16 {
    listener.local_addr().map_or(0, |address| address.port())
}

#[tokio::main(flavor = "current_thread")]
async fn serve(listener: TcpListener, router: Router) {
    use axum::serve::ListenerExt;
    if let Ok(listener) =
        listener.set_nonblocking(true).and_then(|()| tokio::net::TcpListener::from_std(listener))
    {
        // This never returns: axum waits out a failed `accept`.
        let _ = axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), router).await;
    }
}
