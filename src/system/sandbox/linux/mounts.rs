//! Makes a plan's mounts, in two passes. The first opens every source while the machine's own files
//! are in sight. The second puts each in its place, by when a strict command's links can no longer
//! lead outside.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use nix::errno::Errno;
use nix::libc;
use nix::unistd::{fchdir, geteuid, pivot_root};
use rustix::fs::{CWD, FileType, fstat};
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags,
    UnmountFlags, fsconfig_create, fsconfig_set_flag, fsconfig_set_string, fsmount, fsopen, mount_change,
    move_mount, open_tree, unmount,
};

use crate::system::sandbox::plan::{Mount, Plan, Source};

enum Opened<'a> {
    Tree(OwnedFd),
    Mirror(&'a OsStr),
    Link(&'a OsStr),
    File(Vec<u8>),
}

pub fn apply(plan: &Plan) -> Result<(), String> {
    let failed = |mount: &Mount, error| format!("cannot mount {}: {error}", mount.at.display());
    // None of our mounts reaches the machine, and in the view the machine's still reach us.
    let flow =
        if plan.is_strict { MountPropagationFlags::PRIVATE } else { MountPropagationFlags::DOWNSTREAM };
    mount_change("/", flow | MountPropagationFlags::REC)
        .map_err(|error| format!("cannot make mounts in a namespace: {error}"))?;
    let mut sources = Vec::new();
    for mount in &plan.mounts {
        sources.push(open(&mount.source).map_err(|error| failed(mount, error))?);
    }
    let root = plan.is_strict.then(empty_root).transpose();
    let root = root.map_err(|error| format!("cannot make a new root: {error}"))?;
    for (mount, source) in plan.mounts.iter().zip(sources) {
        place(source, mount.at.as_ref()).map_err(|error| failed(mount, error))?;
    }
    let sealed = root.map_or(Ok(()), |root| make_read_only(&root, 0));
    sealed.map_err(|error| format!("cannot make the root read-only: {error}"))
}

fn open(source: &Source) -> io::Result<Opened<'_>> {
    let plain = MountAttrFlags::MOUNT_ATTR_NOSUID | MountAttrFlags::MOUNT_ATTR_NODEV;
    let tree = match source {
        Source::Mirror(folder) => return Ok(Opened::Mirror(folder)),
        Source::Link(target) => return Ok(Opened::Link(target)),
        Source::File(bytes) => return Ok(Opened::File(bytes.clone())),
        Source::Copy(file) => return Ok(Opened::File(fs::read(file)?)),
        Source::Writable(path) => clone_tree(path)?,
        Source::ReadOnly(path) => {
            let tree = clone_tree(path)?;
            make_read_only(&tree, libc::AT_RECURSIVE)?;
            tree
        }
        Source::Overlay { lower, upper, work } => overlay(lower, upper, work.as_ref())?,
        Source::Memory => new_filesystem("tmpfs", &["mode=1777"], plain)?,
        Source::Terminals => new_filesystem("devpts", &["ptmxmode=0666"], MountAttrFlags::MOUNT_ATTR_NOSUID)?,
        Source::Processes => {
            let mut flags = plain | MountAttrFlags::MOUNT_ATTR_NOEXEC;
            // Root owns the kernel's settings in there, and needs no capability to change them.
            flags.set(MountAttrFlags::MOUNT_ATTR_RDONLY, geteuid().is_root());
            new_filesystem("proc", &[], flags)?
        }
    };
    Ok(Opened::Tree(tree))
}

fn place(source: Opened, at: &Path) -> io::Result<()> {
    let folder = at.parent().unwrap_or(at);
    fs::create_dir_all(folder)?;
    match source {
        Opened::Link(target) => symlink(target, at),
        Opened::Mirror(shown) => place(Opened::Tree(clone_tree(shown)?), at),
        Opened::File(bytes) => {
            // Another command may be reading it.
            let draft = tempfile::NamedTempFile::new_in(folder)?;
            fs::write(&draft, bytes)?;
            Ok(draft.persist(at).map(drop)?)
        }
        Opened::Tree(tree) => {
            if FileType::from_raw_mode(fstat(&tree)?.st_mode).is_dir() {
                fs::create_dir_all(at)?;
            } else if !at.exists() {
                File::create(at)?;
            }
            attach(&tree, at)
        }
    }
}

fn empty_root() -> io::Result<OwnedFd> {
    let root = new_filesystem("tmpfs", &["mode=755"], MountAttrFlags::MOUNT_ATTR_NOSUID)?;
    // Any folder would do, and this one is sure to exist.
    attach(&root, Path::new("/proc"))?;
    fchdir(&root)?;
    pivot_root(".", ".")?;
    unmount(".", UnmountFlags::DETACH)?;
    std::env::set_current_dir("/")?;
    Ok(root)
}

fn overlay(lower: &OsStr, upper: &OsStr, work: &Path) -> io::Result<OwnedFd> {
    // Without `volatile`, each unmount would wait for the whole disk to be synced. It leaves this mark.
    match fs::remove_dir_all(work.join("work/incompat")) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    // By number, since an option can be neither long nor hold a comma or a colon.
    let folders =
        [("lowerdir", File::open(lower)?), ("upperdir", File::open(upper)?), ("workdir", File::open(work)?)];
    let [lower_option, upper_option, work_option] =
        folders.each_ref().map(|(option, folder)| format!("{option}=/proc/self/fd/{}", folder.as_raw_fd()));
    let options: [&str; 5] = [&lower_option, &upper_option, &work_option, "userxattr", "volatile"];
    let tree = new_filesystem("overlay", &options, MountAttrFlags::empty())?;
    // The kernel gives these folders no permissions, and the user could not delete them.
    for folder in ["work", "work/incompat", "work/incompat/volatile"] {
        fs::set_permissions(work.join(folder), PermissionsExt::from_mode(0o700))?;
    }
    Ok(tree)
}

fn new_filesystem(kind: &str, options: &[&str], flags: MountAttrFlags) -> io::Result<OwnedFd> {
    let context = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    for option in options {
        match option.split_once('=') {
            Some((key, value)) => fsconfig_set_string(&context, key, value)?,
            None => fsconfig_set_flag(&context, *option)?,
        }
    }
    fsconfig_create(&context)?;
    Ok(fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, flags)?)
}

fn clone_tree(path: &OsStr) -> io::Result<OwnedFd> {
    let flags =
        OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    Ok(open_tree(CWD, path, flags)?)
}

fn attach(tree: &OwnedFd, at: &Path) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_SYMLINKS;
    Ok(move_mount(tree, "", CWD, at, flags)?)
}

fn make_read_only(tree: &OwnedFd, reach: libc::c_int) -> io::Result<()> {
    let change =
        libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (tree, flags, size) = (tree.as_raw_fd(), libc::AT_EMPTY_PATH | reach, size_of_val(&change));
    // SAFETY: the path and the change outlive the call.
    Errno::result(unsafe {
        libc::syscall(libc::SYS_mount_setattr, tree, c"".as_ptr(), flags, &change, size)
    })?;
    Ok(())
}
