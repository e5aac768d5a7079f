//! The memory and processor time of a program's own processes, read from `/proc`.

use std::fs::{read_dir, read_link, read_to_string};
use std::process::{Command, Stdio};
use std::time::Duration;

/// `root` and those below it that run the same program: for ralph, its guards but not its agents.
fn own_processes(root: u32) -> Vec<u32> {
    let program = |pid: u32| read_link(format!("/proc/{pid}/exe")).ok();
    let (mut found, mut next) = (vec![root], 0);
    while let Some(&pid) = found.get(next) {
        let lists = of_each_thread(pid, "children").join(" ");
        let children = lists.split_whitespace().filter_map(|child| child.parse().ok());
        found.extend(children.filter(|&child| program(child) == program(root)));
        next += 1;
    }
    found
}

fn of_each_thread(pid: u32, file: &str) -> Vec<String> {
    let threads = read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.filter_map(|thread| read_to_string(thread.path().join(file)).ok()).collect()
}

/// A field that `/proc` gives in kB.
pub fn megabytes(text: &str, field: &str) -> Option<f64> {
    let value = text.lines().find_map(|line| line.strip_prefix(field))?;
    Some(value.trim().trim_end_matches(" kB").parse::<f64>().ok()? * 1024.0 / 1e6)
}

/// Runs the command to its end, which must be a success, and gives its peak in megabytes.
///
/// Shared pages count once (PSS). The kernel's record of the main process's peak covers a spike
/// between two samples.
pub fn peak_memory(command: &mut Command) -> f64 {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let read = |pid: u32, file: &str, field: &str| {
        let text = read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
        megabytes(&text, field).unwrap_or_default()
    };
    let mut peak = 0.0_f64;
    loop {
        std::thread::sleep(Duration::from_millis(20));
        if let Some(status) = child.try_wait().unwrap() {
            assert!(status.success(), "{command:?}: {status}");
            return peak;
        }
        let all = own_processes(child.id()).into_iter().map(|pid| read(pid, "smaps_rollup", "Pss:")).sum();
        peak = peak.max(all).max(read(child.id(), "status", "VmHWM:"));
    }
}

/// The seconds that the live threads have spent on a processor.
pub fn processor_time(root: u32) -> f64 {
    let threads = own_processes(root).into_iter().flat_map(|pid| of_each_thread(pid, "schedstat"));
    let nanoseconds: f64 = threads.map(|text| text.split(' ').next().unwrap().parse::<f64>().unwrap()).sum();
    assert!(nanoseconds > 0.0, "this kernel keeps no scheduler statistics");
    nanoseconds / 1e9
}
