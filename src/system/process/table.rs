//! The system's table of processes: `/proc` on Linux, `ps` elsewhere.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use chrono::NaiveDateTime;
use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::{Pid, gethostname};

use crate::model::item::Holder;

struct Entry {
    pid: i32,
    parent: i32,
    zombie: bool,
    started: u64,
}

pub fn me() -> Holder {
    static ME: LazyLock<Holder> = LazyLock::new(|| {
        let pid = std::process::id();
        let host = gethostname().unwrap_or_default().to_string_lossy().into_owned();
        Holder { host, pid, started: entry(pid).map_or(0, |entry| entry.started) }
    });
    ME.clone()
}

/// `None` for a process on another host.
pub fn is_alive(holder: &Holder) -> Option<bool> {
    if holder.host == me().host {
        Some(lives(holder.pid, |entry| entry.started == holder.started))
    } else {
        None
    }
}

pub fn pid_exists(pid: u32) -> bool {
    lives(pid, |_| true)
}

/// A process that exists but that the table hides from us counts as living.
fn lives(pid: u32, is_same: impl Fn(&Entry) -> bool) -> bool {
    let exists = |pid| pid > 0 && kill(Pid::from_raw(pid), None) != Err(Errno::ESRCH);
    i32::try_from(pid).is_ok_and(exists) && entry(pid).is_none_or(|entry| !entry.zombie && is_same(&entry))
}

/// Everything below this process, parents first, without the `spared` and what is below them.
pub(super) fn descendants(spared: &[Pid]) -> Vec<Pid> {
    let mut children: HashMap<i32, Vec<Pid>> = HashMap::new();
    for entry in entries() {
        children.entry(entry.parent).or_default().push(Pid::from_raw(entry.pid));
    }
    let mut found = vec![Pid::this()];
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        let below = children.remove(&parent.as_raw()).unwrap_or_default();
        found.extend(below.into_iter().filter(|pid| !spared.contains(pid)));
        next += 1;
    }
    found.split_off(1)
}

fn entry(pid: u32) -> Option<Entry> {
    if cfg!(target_os = "linux") {
        from_stat(&String::from_utf8_lossy(&std::fs::read(format!("/proc/{pid}/stat")).ok()?))
    } else {
        ps(&["-p", &pid.to_string()]).pop()
    }
}

fn entries() -> Vec<Entry> {
    if cfg!(target_os = "linux") {
        let names = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        names.filter_map(|name| entry(name.file_name().to_str()?.parse().ok()?)).collect()
    } else {
        ps(&["-A"])
    }
}

/// The program's name, in brackets, may itself hold spaces and brackets.
fn from_stat(stat: &str) -> Option<Entry> {
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    Some(Entry {
        pid: stat.split(' ').next()?.parse().ok()?,
        parent: fields.get(1)?.parse().ok()?,
        zombie: matches!(*fields.first()?, "Z" | "X"),
        started: fields.get(19)?.parse().ok()?,
    })
}

fn ps(selection: &[&str]) -> Vec<Entry> {
    let mut command = Command::new("/bin/ps");
    command.args(selection).args(["-o", "pid=,ppid=,state=,lstart="]).stdin(Stdio::null());
    let output = command.env("LC_ALL", "C").env("TZ", "UTC").output();
    let text = output.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&text).lines().filter_map(from_ps).collect()
}

fn from_ps(line: &str) -> Option<Entry> {
    let fields: Vec<&str> = line.split_whitespace().collect();
    let started = NaiveDateTime::parse_from_str(&fields.get(3..)?.join(" "), "%a %b %e %T %Y").ok()?;
    Some(Entry {
        pid: fields[0].parse().ok()?,
        parent: fields[1].parse().ok()?,
        zombie: fields[2].starts_with('Z'),
        started: started.and_utc().timestamp().try_into().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_tables_are_read() {
        let stat = from_stat("7 (a) Z (b) S 3 7 7 0 -1 4 1 0 0 0 0 0 0 0 20 0 1 0 4242 9 9").unwrap();
        assert_eq!((stat.pid, stat.parent, stat.zombie, stat.started), (7, 3, false, 4242));
        let ps = from_ps("  7     3 Z+   Thu Jan  1 00:01:40 1970  ").unwrap();
        assert_eq!((ps.pid, ps.parent, ps.zombie, ps.started), (7, 3, true, 100));
    }

    #[test]
    fn a_holder_is_told_from_a_later_process_with_its_pid() {
        assert_eq!(is_alive(&me()), Some(true));
        assert_eq!(is_alive(&Holder { started: me().started + 1, ..me() }), Some(false));
        assert_eq!(is_alive(&Holder { host: "another host".into(), ..me() }), None);
        assert!(!pid_exists(0) && !pid_exists(u32::MAX));
    }
}
