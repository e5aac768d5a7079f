//! What a command may see and reach: the view, and the strict sandbox.
//!
//! A [`Confinement`] says what is wanted. `layout` turns it into a [`Plan`] of mounts, which the guard's
//! child carries out just before it becomes the command. Ralph itself is a strict command's only way
//! to the network: it is handed sockets that listen inside, and serves them in `proxy`.

// Elsewhere a plan is only ever refused.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod confinement;
mod hidden;
mod layers;
mod layout;
#[cfg(target_os = "linux")]
mod linux;
mod plan;
pub mod proxy;
mod toolchains;

pub use confinement::{Borrowed, Confinement, Keys, Strict, View};
pub use layers::{has_installed, is_empty_folder};
pub use layout::lay_out;
#[cfg(target_os = "linux")]
pub use linux::enter;
pub use plan::Plan;

#[cfg(not(target_os = "linux"))]
pub fn enter(_: &Plan) -> Result<Vec<std::os::fd::OwnedFd>, String> {
    Err("needs Linux's namespaces".into())
}
