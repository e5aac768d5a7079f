//! Files as editors and other systems really save them, before a run and in the middle of one.

use crate::support::observe::events;
use crate::support::{DONE, RALPH, Ran, Sandbox, eventually, logging, numbered};

/// Each way of saving `text`: three kinds of line end, a BOM, UTF-16 and Latin-1.
fn forms(text: &str) -> [Vec<u8>; 6] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        text.into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into(),
        text.chars().map(|letter| letter as u8).collect(),
    ]
}

fn shell(project: &Sandbox, line: &str) -> Ran {
    Ran::from(project.command("sh").args(["-c", line, RALPH]).output().unwrap())
}

#[test]
fn a_prompt_and_a_test_report_read_the_same_in_any_form() {
    let prompts = forms("Café\n{{#if item}}\nOne\n{{/if}}\nTwo\n");
    let reports = forms("<testcase name=\"é\"><failure>Expected: 1\nReceived: 2</failure></testcase>\n");
    for (prompt, report) in prompts.iter().zip(&reports) {
        let project = Sandbox::with_checklist(&numbered(1));
        project.flow("", "gate: {run: 'test ! -e work || ! cp saved junit.xml', report: junit.xml}");
        project.write("prompt.md", prompt).write("saved", report);
        let agent = format!("cat > $OUT/prompt; touch work; {DONE}");
        project.ralph(&["run", "--attempts", "2", "--command", &agent]).exits(3);
        let told = std::fs::read_to_string(project.outside("out/prompt")).unwrap();
        assert!(told.starts_with("Café\nOne\nTwo\n") && told.contains("1. é\n"), "{told}");
        assert!(told.contains("expected: 1\n   actual:   2"), "{told}");
    }
}

#[test]
fn answers_and_bodies_read_the_same_in_any_form_from_a_file_or_a_pipe() {
    let agent = format!(
        "cat > $OUT/prompt; grep -q thé $OUT/prompt && {DONE} && exit
         grep -q café $OUT/prompt && echo '<question>Then?</question>' || echo '<question>First?</question>'"
    );
    for (form, source) in forms("café\nthé\n").iter().flat_map(|form| [(form, "given"), (form, "-")]) {
        let mut project = Sandbox::with_checklist(&numbered(1));
        project.set_env("AGENT", &agent);
        project.write("given", form);
        let piped = |words: &str| shell(&project, &format!("cat given | \"$0\" {words} {source}")).exits(0);
        piped("run tasks.md --command \"$AGENT\" --answers").says("answer: café").says("answer: thé");
        piped("add -f tasks.md Brew --body");
        assert_eq!(project.read("tasks.md"), "- [x] A-1: Task 1\n- [ ] Brew\n  café\n  thé\n");
    }
}

#[test]
fn a_line_added_in_mid_run_is_done_however_the_editor_saves() {
    // What the editor does at once, and what it does only when the launch is over and its tick is due.
    let ways = [
        ("echo '- [ ] B-1: new' >> tasks.md", ""),
        ("cat $OUT/buffer > tasks.md", ""),
        (": > tasks.md", "cat $OUT/buffer >> tasks.md"),
        ("cp $OUT/buffer .tasks.md.tmp; mv .tasks.md.tmp tasks.md", ""),
        ("mv tasks.md tasks.md~", "cp $OUT/buffer tasks.md; rm tasks.md~"),
        ("awk -v ORS='\\r\\n' 1 $OUT/buffer > $OUT/crlf; cp $OUT/crlf tasks.md", ""),
    ];
    for (way, rest) in ways {
        let project = Sandbox::with_checklist(&numbered(3));
        // The editor opened the file before the run, so its buffer lacks the first tick.
        std::fs::write(project.outside("out/buffer"), numbered(3) + "- [ ] B-1: new\n").unwrap();
        let saved = "until grep -q 'A-2.*in_progress' tasks.md; do sleep 0.02; done";
        let agent = logging(&format!("if [ $RALPH_ITEM_ID = A-2 ]; then {saved}; {way}; fi; {DONE}"));
        let run = project.spawn(&["run", "tasks.md", "--command", &agent]);
        eventually("the second launch is over", || events(&project, "launch_finished").len() >= 2);
        shell(&project, rest).exits(0);
        run.wait().exits(0);
        assert_eq!(project.noted("launches"), ["A-1", "A-2", "A-3", "B-1"], "{way}");
        let finished = (numbered(3) + "- [ ] B-1: new\n").replace("[ ]", "[x]");
        assert_eq!(project.read("tasks.md").replace('\r', ""), finished, "{way}");
    }
}

#[test]
fn a_launch_waits_for_a_prompt_that_is_being_saved() {
    let project = Sandbox::with_checklist(&numbered(2));
    project.flow("", "");
    let agent = logging(&format!("head -1 >> $OUT/prompts; rm prompt.md; {DONE}"));
    let run = project.spawn(&["run", "--command", &agent]);
    eventually("the old prompt is gone", || !project.exists("prompt.md"));
    project.write("prompt.md", "Anew.\n");
    run.wait().exits(0);
    assert_eq!(project.noted("prompts"), ["Do the work.", "Anew."]);
}

#[test]
fn an_empty_prompt_is_refused() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.flow("", "").write("prompt.md", "\n");
    project.ralph(&["run", "--command", &logging(DONE)]).exits(1).says("prompt.md is empty");
    assert!(project.noted("launches").is_empty());
}

#[test]
fn a_section_that_was_copied_without_a_new_id_is_named() {
    let project = Sandbox::with_checklist("# Tasks\n");
    project.flow("", "data_files: [cases.md]").write("cases.md", "## TC-1: One\n\n## TC-1: Two\n");
    project.ralph(&["status"]).exits(0).says("TC-1 has a section on line 1").says("cases.md:3");
}
