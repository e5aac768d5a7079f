//! What a strict command may read without being told: the system, and the programs on PATH.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use nix::unistd::{AccessFlags, access};

/// Not `/run`, `/var` or the whole of `/nix`, where services keep their sockets.
pub const SYSTEM: [&str; 12] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc",
    "/opt",
    "/sys",
    "/nix/store",
    "/snap",
];

/// In the home folder. Each is named narrowly enough to leave out its tool's login.
const INSTALLED: &str = ".rustup .pyenv .rbenv .nvm .volta .asdf .sdkman/candidates .local/share/mise/installs \
    .local/share/fnm .local/share/uv/python .local/share/uv/tools .local/share/pipx/venvs .local/pipx/venvs \
    .cache/ms-playwright .cache/node/corepack";
const CACHES: &str = "go/pkg/mod .m2/repository .npm/_cacache .cache/uv .cache/pip";

/// What the programs in a `bin` folder expect beside it. `share` and `etc` hold users' data too.
const BESIDE_BIN: [&str; 5] = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/// Each names certificates or a toolchain.
const VARIABLES: &str = "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE \
    RUSTUP_HOME PYENV_ROOT GOROOT JAVA_HOME";
const MOST_LINKS: usize = 8;

/// Downloads that package managers keep, and add to.
pub fn caches(home: &Path) -> Vec<PathBuf> {
    let cargo = home.join(std::env::var_os("CARGO_HOME").unwrap_or(".cargo".into()));
    let others = CACHES.split_whitespace().map(|cache| home.join(cache));
    others.chain([cargo.join("registry"), cargo.join("git")]).filter(|cache| cache.is_dir()).collect()
}

/// What to show besides [`SYSTEM`], for a `command` that may be a path.
/// Nothing in an `untrusted` folder is shown, or followed.
pub fn find(command: &Path, home: &Path, untrusted: &[PathBuf]) -> Vec<PathBuf> {
    /// Following every link on PATH takes longer than making the sandbox.
    static ON_PATH: OnceLock<Vec<PathBuf>> = OnceLock::new();
    let on_path = || {
        let folders = Vec::from_iter(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
        needed_by(&folders, home, untrusted)
    };
    let mut found = ON_PATH.get_or_init(on_path).clone();
    if may_show(command, home, untrusted) {
        found.push(command.into());
        found.extend(targets(command, untrusted).iter().flat_map(|target| program(target)));
    }
    found.extend(VARIABLES.split_whitespace().filter_map(std::env::var_os).map(PathBuf::from));
    found.retain(|path| may_show(path, home, untrusted));
    found
}

/// What to show for the program at `path`, which is no link.
pub fn of_program(path: &Path, home: &Path, untrusted: &[PathBuf]) -> Vec<PathBuf> {
    let mut found = program(path);
    found.retain(|path| !is_in_system(path, home) && may_show(path, home, untrusted));
    found
}

/// The home folder is replaced even where it lies in one of the system's.
fn is_in_system(path: &Path, home: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder)) && !path.starts_with(home)
}

fn needed_by(folders: &[PathBuf], home: &Path, untrusted: &[PathBuf]) -> Vec<PathBuf> {
    let mut found: BTreeSet<PathBuf> = INSTALLED.split_whitespace().map(|path| home.join(path)).collect();
    for folder in folders.iter().filter(|folder| may_show(folder, home, untrusted)) {
        found.extend(installation(folder));
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        for link in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            found.extend(targets(&link.path(), untrusted).iter().flat_map(|target| program(target)));
        }
    }
    let mut shown: Vec<PathBuf> = Vec::new();
    for path in found {
        let is_covered = shown.last().is_some_and(|folder| path.starts_with(folder));
        if !is_in_system(&path, home) && !is_covered && may_show(&path, home, untrusted) {
            shown.push(path);
        }
    }
    shown
}

fn may_show(path: &Path, home: &Path, untrusted: &[PathBuf]) -> bool {
    let Ok(real) = path.canonicalize() else { return false };
    let holds_home = home.starts_with(path) || home.canonicalize().is_ok_and(|home| home.starts_with(&real));
    let is_untrusted = untrusted.iter().any(|folder| path.starts_with(folder) || real.starts_with(folder));
    path.is_absolute() && !holds_home && !is_untrusted
}

/// Each step from a link to the program that it stands for.
fn targets(link: &Path, untrusted: &[PathBuf]) -> Vec<PathBuf> {
    if !link.is_file() || access(link, AccessFlags::X_OK).is_err() {
        return Vec::new();
    }
    let next = |link: &PathBuf| Some(without_dots(&link.parent()?.join(link.read_link().ok()?)));
    let steps = std::iter::successors(next(&link.into()), next).take(MOST_LINKS);
    steps.take_while(|step| !untrusted.iter().any(|folder| step.starts_with(folder))).collect()
}

fn program(file: &Path) -> Vec<PathBuf> {
    match file.parent() {
        Some(folder) if folder.ends_with("bin") || packages_around(folder).is_some() => installation(folder),
        _ => vec![file.into()],
    }
}

/// A folder of programs, and what they load.
fn installation(folder: &Path) -> Vec<PathBuf> {
    if let Some(packages) = packages_around(folder) {
        return vec![packages.into()];
    }
    let mut paths = vec![folder.to_owned()];
    if folder.ends_with("bin") {
        paths.extend(BESIDE_BIN.map(|name| folder.with_file_name(name)));
    }
    paths
}

/// The outermost `node_modules` that holds `path`.
fn packages_around(path: &Path) -> Option<&Path> {
    path.ancestors().filter(|folder| folder.ends_with("node_modules")).last()
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn programs_are_shown_with_what_they_load_and_without_the_logins_beside_them() {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        let files = ".cargo/bin/cargo .cargo/credentials.toml .local/lib/a.py .local/share/keyrings/login \
            .local/bin/tool npm/node_modules/cli/main.js app/bin/tool .ssh/key";
        for file in files.split_whitespace().map(|file| home.join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(&file, "").unwrap();
            std::fs::set_permissions(file, PermissionsExt::from_mode(0o700)).unwrap();
        }
        symlink("../../npm/node_modules/cli/main.js", home.join(".local/bin/cli")).unwrap();
        symlink(home.join(".ssh/key"), home.join("app/bin/planted")).unwrap();

        let path = [".cargo/bin", ".local/bin", "app/bin", ""].map(|folder| home.join(folder));
        let wanted = [".cargo/bin", ".local/bin", ".local/lib", "npm/node_modules"];
        assert_eq!(needed_by(&path, &home, &[home.join("app")]), wanted.map(|folder| home.join(folder)));
    }
}
