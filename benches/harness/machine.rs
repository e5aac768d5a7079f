//! The line that says where the figures were taken.

use std::fs::read_to_string;
use std::process::Command;

pub fn describe() -> String {
    let proc = |file: &str| read_to_string(format!("/proc/{file}")).expect("the benchmarks need Linux");
    let said = |program: &str, args: &[&str]| {
        String::from_utf8_lossy(&Command::new(program).args(args).output().unwrap().stdout).trim().to_owned()
    };
    let processors = proc("cpuinfo");
    let model = processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let memory = super::usage::megabytes(&proc("meminfo"), "MemTotal:").unwrap_or_default() / 1000.0;
    format!(
        "{} cores ({}), {memory:.0} GB, Linux {}, {}, {}. Load average before the run: {}.",
        std::thread::available_parallelism().unwrap(),
        model.map_or(std::env::consts::ARCH, |(_, name)| name),
        proc("sys/kernel/osrelease").split('-').next().unwrap().trim(),
        said("df", &["--output=fstype", &std::env::temp_dir().to_string_lossy()])
            .lines()
            .last()
            .unwrap_or("?"),
        said("git", &["version"]).replace(" version", ""),
        proc("loadavg").split(' ').next().unwrap(),
    )
}
