//! These tests run themselves a second time, as the process that comes to harm.

use std::process::{Child, Command, Stdio};

use super::*;

const VICTIM: &str = "RALPH_TEST_VICTIM_FILE";

fn run_again(test: &str, setup: &str, path: &Path) -> Child {
    let mut command = Command::new("sh");
    command.args(["-c", &format!(r#"{setup} exec "$0" --exact system::fs::tests::crashes::{test}"#)]);
    command.arg(std::env::current_exe().unwrap()).env(VICTIM, path).stdout(Stdio::null()).spawn().unwrap()
}

#[test]
fn a_kill_at_any_moment_leaves_the_file_whole() {
    if let Some(path) = std::env::var_os(VICTIM) {
        let mut replacer = Replacer::default();
        loop {
            change(&mut replacer, Path::new(&path), toggle);
        }
    }
    let text = "- [ ] a\n".repeat(5000);
    let (folder, path) = file_with(&text);
    for round in 0..20 {
        let before = stamp(&path);
        let mut victim = run_again("a_kill_at_any_moment_leaves_the_file_whole", "", &path);
        wait_until(|| stamp(&path) != before);
        std::thread::sleep(Duration::from_micros(round * 150));
        victim.kill().unwrap();
        victim.wait().unwrap();
        assert_eq!(load(&path).text.replace('x', " "), text);
    }
    change(&mut Replacer::default(), &path, toggle);
    assert_eq!(names(&folder), ["tasks.md"]);
}

#[test]
fn an_edit_that_a_crash_caught_mid_swap_is_recovered() {
    if let Some(path) = std::env::var_os(VICTIM).map(PathBuf::from) {
        let mut ours = temp::Temp::write(&path, b"- [x] a\n", None).unwrap();
        ours.expect(&path, b"- [ ] a\n").unwrap();
        assert!(swap::exchange(&ours.path, &path).unwrap());
        return std::mem::forget(ours);
    }
    for (edited, expected, kept) in [
        ("- [ ] a\n", "- [x] a\n", None),
        ("- [ ] a\nmore\n", "- [x] a\nmore\n", None),
        ("- [ ] reworded\n", "- [x] a\n", Some("- [ ] reworded\n")),
    ] {
        let (folder, path) = file_with(edited);
        assert!(
            run_again("an_edit_that_a_crash_caught_mid_swap_is_recovered", "", &path)
                .wait()
                .unwrap()
                .success()
        );
        change(&mut Replacer::default(), &path, str::to_owned);
        assert_eq!(load(&path).text, expected);
        assert_eq!(fs::read_to_string(folder.path().join("tasks.md.kept-1")).ok().as_deref(), kept);
        assert_eq!(names(&folder).len(), 1 + kept.iter().count());
    }
}

#[test]
fn running_out_of_space_is_a_clear_error_and_leaves_the_file_whole() {
    if let Some(path) = std::env::var_os(VICTIM).map(PathBuf::from) {
        let problem =
            Replacer::default().replace(&path, Some(&load(&path)), &"x".repeat(1 << 20)).unwrap_err();
        return assert!(problem.to_string().contains("the disk is full"));
    }
    let (folder, path) = file_with("- [ ] a\n");
    let test = "running_out_of_space_is_a_clear_error_and_leaves_the_file_whole";
    assert!(run_again(test, "trap '' XFSZ; ulimit -f 8;", &path).wait().unwrap().success());
    assert_eq!((load(&path).text.as_str(), names(&folder).len()), ("- [ ] a\n", 1));
}
