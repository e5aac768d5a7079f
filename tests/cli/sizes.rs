//! Input that is too large or too deep, under a cap on memory and processor time.

use crate::support::{DONE, RALPH, Ran, Sandbox, numbered};

/// The cap on processor time is many times what linear work takes in a debug build, and well under
/// what quadratic work does. A busy machine does not use it up. Only Linux enforces the other cap.
fn capped(project: &Sandbox, args: &[&str]) -> Ran {
    capped_at(1000, project, args)
}

fn capped_at(megabytes: usize, project: &Sandbox, args: &[&str]) -> Ran {
    let limited =
        format!("ulimit -v {megabytes}000 2>/dev/null; ulimit -t 30; MALLOC_ARENA_MAX=1 exec \"$@\"");
    Ran::from(project.command("sh").args(["-c", &limited, "sh", RALPH]).args(args).output().unwrap())
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(line).collect()
}

fn flow() -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(1));
    project.flow("", "data_files: [cases.md]");
    project
}

#[test]
fn a_file_past_its_limit_is_refused_unread() {
    for (file, limit) in
        [("ralphflow.yaml", 1), ("tasks.md", 64), ("cases.md", 64), ("prompt.md", 2), ("answers", 16)]
    {
        let project = flow();
        project.write("answers", "");
        std::fs::File::create(project.root.join(file)).unwrap().set_len(8 << 30).unwrap();
        let refusal = format!("{file}: it is larger than the limit of {limit} MB");
        capped(&project, &["run", "--command", DONE, "--answers", "answers"]).exits(1).says(&refusal);
    }
}

#[test]
fn a_stream_without_end_is_refused() {
    capped(&flow(), &["add", "a", "--body", "/dev/zero"]).exits(1).says("limit of 1 MB");
    capped(&flow(), &["run", "--command", DONE, "--answers", "/dev/zero"]).exits(1).says("limit of 16 MB");
}

#[test]
fn yaml_that_would_grow_without_bound_is_refused() {
    let aliases = lines(30, |at| format!("x-{at}: &a{at} [{}]\n", format!("*a{},", at - 1).repeat(9)));
    for keys in [
        format!("x-0: &a0 [x]\n{aliases}"),
        format!("x-0: &a {}\nx-1: [{}]", "x".repeat(900_000), "*a,".repeat(10_000)),
        format!("x-0: {}", "[".repeat(500_000)),
        format!("x-0:\n{}", lines(900, |depth| format!("{}a:\n", " ".repeat(depth)))),
    ] {
        let refused = capped(flow().flow(&keys, ""), &["check", "--command", DONE]).exits(1);
        assert!(refused.says("too large or too deeply nested").says("ralphflow.yaml:").stderr.len() < 2000);
    }
}

#[test]
fn a_value_that_is_repeated_without_bound_is_refused() {
    let project = flow();
    project
        .flow(&format!("vars: {{a: {}}}", "x".repeat(900_000)), "")
        .write("prompt.md", "{{vars.a}}".repeat(990));
    capped(&project, &["run", "--command", DONE]).exits(1).says("grows past 16 MB").says("prompt.md:1");

    let project = Sandbox::new();
    let settings = format!("A={}\n{}", "x".repeat(60_000), lines(50_000, |at| format!("B{at}=$A\n")));
    project.write("PROMPT.md", "Go").write("fix_plan.md", "- [ ] a\n").write(".ralphrc", settings);
    capped(&project, &["status"]).exits(0).says("`B71` needs a shell");
}

#[test]
fn a_tracker_that_is_too_deep_or_too_linked_is_refused_with_its_line() {
    let needs = lines(3000, |at| format!("A-{at}, "));
    let children = lines(3000, |at| format!("  - [ ] C-{at}: c\n"));
    for (text, refusal, line) in [
        (lines(2000, |depth| format!("{}- [ ] a\n", "  ".repeat(depth))), "at most 100 deep", 101),
        (
            format!("{}- [ ] B-1: b\n  Depends on: {needs}\n{children}", numbered(3000)),
            "at most 5000000",
            3001,
        ),
    ] {
        let project = Sandbox::with_checklist(&text);
        capped(&project, &["status", "tasks.md"]).exits(1).says(refusal).says(&format!("tasks.md:{line}"));
    }
}

#[test]
fn only_the_end_of_a_reply_is_kept() {
    let agent = format!("yes '<question>' | head -c 3000000; head -c 200000000 /dev/zero; echo; {DONE}");
    capped(&flow(), &["run", "--command", &agent]).exits(0);
}

#[test]
fn below_the_limits_no_shape_of_tracker_is_slow() {
    const COUNT: usize = 100_000;
    for text in [
        "- [ ] The same title\n".repeat(COUNT),
        numbered(1) + &lines(COUNT, |at| format!("- [ ] A-{}: a (depends on A-{at})\n", at + 1)),
        numbered(1) + &"\n".repeat(COUNT) + &"# Heading\n".repeat(COUNT),
        numbered(1) + &"```\n```\n<!--\n-->\n".repeat(COUNT),
        format!("- [ ] a {}", "(depends on ~~{ ".repeat(COUNT)),
    ] {
        capped(&Sandbox::with_checklist(&text), &["run", "tasks.md", "--dry-run", "--command", DONE])
            .exits(0);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_tracker_within_its_limits_that_outgrows_the_memory_is_refused_clearly() {
    let run = ["run", "tasks.md", "--command", DONE];
    capped_at(300, &Sandbox::with_checklist(&numbered(3)), &run).exits(0);

    let project = Sandbox::with_checklist(&numbered(250_000));
    let ran = capped_at(300, &project, &run);
    ran.exits(1).says("ran out of memory").says("ulimit -v");
    assert_eq!(project.read("tasks.md").matches("- [").count(), 250_000);
}
