//! From a confinement to the mounts and the environment of one command.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::confinement::{Borrowed, Confinement, Keys, Strict, View, stand_in};
use super::hidden::Hidden;
use super::layers::{is_empty_folder, make_private_folder, overlay};
use super::plan::{Mount, PROXY_PORT, Plan, Source};
use super::toolchains;
use crate::system::git::Git;

const OBJECT_STORES: [&str; 2] = ["objects", "lfs/objects"];
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];
/// Each may move a part of the home folder elsewhere.
const HOME_VARIABLES: [&str; 4] = ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];
const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];

/// Also corrects `argv`, and adds to `env`. `None` when there is nothing to do.
pub fn lay_out(
    confinement: &Confinement,
    argv: &mut [String],
    env: &mut Vec<(String, String)>,
) -> io::Result<Option<Plan>> {
    let (view, strict) = (confinement.view.as_ref(), confinement.strict.as_ref());
    if view.is_none() && strict.is_none() {
        return Ok(None);
    }
    let mut plan = Plan::default();
    if let Some(strict) = strict {
        plan.is_strict = true;
        plan.mounts = strict_mounts(strict, view, argv.first().map_or("", String::as_str).as_ref())?;
        plan.ports = [&[PROXY_PORT], strict.ports.as_slice()].concat();
        plan.ports.sort_unstable();
        plan.ports.dedup();
        env.extend(strict_env());
    }
    if let Some(view) = view {
        let mut hidden = Hidden::new(view);
        for word in argv {
            *word = hidden.redirect(word);
        }
        // Ralph's own variables hold the user's words, such as an item's title.
        for (_, value) in env.iter_mut().filter(|(name, _)| !name.starts_with("RALPH")) {
            *value = hidden.redirect(value);
        }
        env.splice(..0, hidden.redirect_environment(plan.is_strict));
        match strict {
            Some(strict) => plan.mounts.extend(hidden.read_only_mounts(&strict.read)),
            None => plan.mounts.extend(hidden.whole_checkout()),
        }
        plan.mounts.extend(view_mounts(view)?);
    }
    plan.mounts.extend(confinement.borrowed.iter().flat_map(borrowed_mounts));
    Ok(Some(plan))
}

fn view_mounts(view: &View) -> io::Result<Vec<Mount>> {
    let mut mounts = Vec::new();
    for layer in &view.layers {
        let (lower, at) = (view.checkout.join(layer), view.workspace.join(layer));
        // The user may have removed theirs, or a setup may have made the workspace one of its own.
        if lower.is_dir() && is_empty_folder(&at) {
            mounts.push(Mount::new(overlay(&lower, &View::layer_folder(&view.scratch, &lower))?, at));
        }
    }
    mounts.push(Mount::new(Source::Mirror(view.workspace.clone().into()), &view.checkout));
    Ok(mounts)
}

/// The link leads to what is now covered or absent, so a real folder takes its place.
fn borrowed_mounts(Borrowed { git_folder, link }: &Borrowed) -> Vec<Mount> {
    let mut mounts = Vec::from_iter(link.parent().map(|folder| Mount::new(Source::Memory, folder)));
    for store in OBJECT_STORES.into_iter().filter(|store| git_folder.join(store).is_dir()) {
        mounts.push(Mount::new(Source::ReadOnly(git_folder.join(store).into()), link.join(store)));
    }
    mounts
}

fn strict_mounts(strict: &Strict, view: Option<&View>, program: &Path) -> io::Result<Vec<Mount>> {
    let home = std::env::home_dir().filter(|home| home.is_absolute() && home.parent().is_some());
    let home = home.ok_or_else(|| io::Error::other("the strict sandbox needs HOME to name a folder"))?;
    let real_home = home.canonicalize().unwrap_or_else(|_| home.clone());
    if let Some(folder) = strict.write.iter().find(|folder| real_home.starts_with(folder)) {
        let problem = format!("the strict sandbox cannot hide the home folder inside {}", folder.display());
        return Err(io::Error::other(problem));
    }
    // What an agent's CLI keeps, its login included, is not for the gate to read.
    let scratch = strict.scratch.join(if matches!(strict.keys, Keys::All) { "agent" } else { "tools" });

    let mut mounts = bare_system();
    let moved = HOME_VARIABLES.into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    for folder in moved.chain(strict.private.clone()).chain([home.clone()]) {
        if folder == home || folder.is_absolute() && !folder.starts_with(&home) {
            let private = stand_in(&folder, &scratch);
            make_private_folder(&private)?;
            mounts.push(Mount::new(Source::Writable(private.into()), folder));
        }
    }
    mounts.push(Mount::new(Source::File(GIT_IDENTITY.clone()), home.join(".gitconfig")));

    // An agent could otherwise plant a link there, and have its target shown to the next command.
    let mut untrusted = strict.write.clone();
    untrusted.extend(view.map(|view| view.checkout.clone()));
    let mut read = toolchains::find(program, &home, &untrusted);
    read.extend(
        strict.programs.iter().flat_map(|program| toolchains::of_program(program, &home, &untrusted)),
    );
    for cache in toolchains::caches(&home) {
        if strict.layers_caches {
            mounts.push(Mount::new(overlay(&cache, &stand_in(&cache, &scratch))?, cache));
        } else {
            read.push(cache);
        }
    }
    let is_in_checkout = |path: &Path| view.is_some_and(|view| path.starts_with(&view.checkout));
    let listed = strict.read.iter().filter(|path| !is_in_checkout(path) && !leads_out(path, &strict.write));
    read.extend(listed.cloned());
    let existing = |paths: &[PathBuf], source: fn(OsString) -> Source| -> Vec<Mount> {
        paths.iter().filter(|path| path.exists()).map(|path| Mount::new(source(path.into()), path)).collect()
    };
    mounts.extend(existing(&read, Source::ReadOnly));
    mounts.extend(existing(&strict.write, Source::Writable));
    mounts.extend(existing(&strict.copy, Source::Copy));
    // A folder goes before what is inside it.
    mounts.sort_by_key(|mount| Path::new(&mount.at).components().count());
    Ok(mounts)
}

/// Whether `path` is where a command may write, and is a link to somewhere else.
fn leads_out(path: &Path, writable: &[PathBuf]) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let mut around = writable.iter().filter(|folder| path.starts_with(folder)).peekable();
    around.peek().is_some() && !around.any(|folder| real(path).starts_with(real(folder)))
}

fn bare_system() -> Vec<Mount> {
    let mut mounts = vec![Mount::new(Source::Processes, "/proc"), Mount::new(Source::Terminals, "/dev/pts")];
    mounts.extend(["/tmp", "/var/tmp", "/dev/shm"].map(|folder| Mount::new(Source::Memory, folder)));
    mounts.extend(DEVICE_LINKS.map(|(link, target)| Mount::new(Source::Link(target.into()), link)));
    let devices = DEVICES.map(|name| Path::new("/dev").join(name));
    for path in toolchains::SYSTEM.iter().map(PathBuf::from).chain(devices).filter(|path| path.exists()) {
        let source = match path.read_link() {
            Ok(target) if target.starts_with("usr") || target.starts_with("/usr") => {
                Source::Link(target.into())
            }
            _ => Source::ReadOnly(path.clone().into()),
        };
        mounts.push(Mount::new(source, path));
    }
    mounts
}

fn strict_env() -> Vec<(String, String)> {
    let proxy = format!("http://127.0.0.1:{PROXY_PORT}");
    let mut env = Vec::from(PROXY_VARIABLES.map(|name| (name, proxy.as_str())));
    env.extend(["NO_PROXY", "no_proxy"].map(|name| (name, "localhost,127.0.0.1,::1")));
    // Node's own `fetch` heeds the variables above only when it is told to.
    env.extend([("NODE_USE_ENV_PROXY", "1"), ("TMPDIR", "/tmp")]);
    env.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

/// The rest of the user's git configuration may hold tokens.
static GIT_IDENTITY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut text = String::from("[user]\n");
    for key in ["name", "email"] {
        let asking = Git::at(Path::new("/")).args(["config", "--get"]).arg(format!("user.{key}"));
        if let Ok(value) = asking.text() {
            text += &format!("{key} = \"{}\"\n", value.trim().replace('\\', "\\\\").replace('"', "\\\""));
        }
    }
    text.into_bytes()
});
