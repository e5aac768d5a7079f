//! The dashboard: a page with no build step, its routes, and those that ralphflow's tools expect.

mod access;
mod assets;
mod compat;
mod failure;
mod follow;
mod hub;
mod message;
mod outbox;
mod posts;
mod random;
mod routes;
mod server;
mod splice;
#[cfg(test)]
mod wire;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;

use self::hub::Hub;
use self::server::ServerState;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::tasks::project::Project;

pub use access::Access;

/// ralphflow's prompts post to this port, whichever one its dashboard took.
pub const USUAL_PORT: u16 = 4242;
const PORTS_TRIED: u16 = 10;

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
        let server = ServerState::new(cwd, chosen, port);
        let dashboard = Self { url: access.url(port), hub: server.hub.clone() };
        let router = access.guard(routes::all().with_state(server), port);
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
        let server = ServerState::new(&project.root, Some(&project), port_of(&listener));
        let port = server.port;
        serve(listener, Access::default().guard(routes::posts_only().with_state(server), port));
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
