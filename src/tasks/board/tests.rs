use std::path::Path;

use super::changes::{Change, EditPlan, LoopEdits};
use super::*;
use crate::model::flow::{self, Origin, Overrides};
use crate::model::item::NewItem;
use crate::model::verdict::Verdict;
use crate::tasks::tracker::{self, Options, Tracker};

/// A flow's files in memory.
#[derive(Clone)]
pub struct Files {
    pub flow: Arc<Flow>,
    pub trackers: Vec<String>,
    pub data: Vec<String>,
}

impl Files {
    pub fn new(yaml: &str, trackers: &[&str]) -> Self {
        let origin = Origin { name: "app", path: Path::new("ralphflow.yaml") };
        let (flow, _) = flow::parse(origin, yaml, &Overrides::default()).unwrap();
        let trackers: Vec<String> = trackers.iter().map(|text| text.to_string()).collect();
        Self { flow: Arc::new(flow), data: vec![String::new(); trackers.len()], trackers }
    }

    pub fn checklist(text: &str) -> Self {
        Self::new("version: 2\nloops: {work: {prompt: p.md, tracker: tasks.md}}", &[text])
    }

    pub fn board(&self) -> Board {
        let snapshot = |index: usize| {
            let path = self.flow.loops[index].tracker.clone().unwrap();
            let tracker = Tracker::parse(&path, self.trackers[index].clone(), &Options::default()).unwrap();
            let data = vec![Arc::new(Sections::parse(Path::new("data.md"), &self.data[index]))];
            LoopSnapshot { path, tracker: Some(Arc::new(tracker)), data, ..LoopSnapshot::default() }
        };
        Board::new(self.flow.clone(), (0..self.trackers.len()).map(snapshot).collect())
    }

    /// Makes the changes and the upkeep that follows, as the store does.
    pub fn write(&mut self, changes: &[Change]) -> Board {
        let mut board = self.board();
        let mut plan = EditPlan::new(&board);
        changes.iter().for_each(|change| plan.apply(change, chrono::DateTime::UNIX_EPOCH));
        let mut loop_edits = plan.loop_edits;
        for _ in 0..8 {
            if !loop_edits.iter().all(LoopEdits::is_blank) {
                for (index, loop_edits) in loop_edits.iter().enumerate() {
                    self.trackers[index] =
                        board.snapshot(index).tracker.as_ref().unwrap().text_after(&loop_edits.edits);
                    for (id, title, body) in &loop_edits.sections {
                        tracker::append_section(&mut self.data[index], id, title, body);
                    }
                }
                board = self.board();
            }
            loop_edits = upkeep::plan(&board).loop_edits;
            if loop_edits.iter().all(LoopEdits::is_blank) {
                return board;
            }
        }
        panic!("upkeep never comes to rest on {:?}", self.trackers);
    }
}

fn states(board: &Board) -> String {
    board
        .entries()
        .map(|entry| format!("{} {}", entry.id(), entry.state().name()))
        .collect::<Vec<_>>()
        .join(", ")
}

fn ready(board: &Board) -> Vec<&str> {
    super::Ready::of(board).by_loop.concat().into_iter().map(|node| board.at(node).id()).collect()
}

fn settle(loop_key: &str, id: &str, verdict: Verdict) -> [Change; 1] {
    [Change::Settle { key: Key::new(loop_key, id), verdict }]
}

fn done(loop_key: &str, id: &str) -> [Change; 1] {
    settle(loop_key, id, Verdict::Done { items: Vec::new() })
}

fn new_item(to: &str, number: u32, title: &str, body: &str) -> NewItem {
    NewItem {
        to: Some(to.into()),
        draft_id: Some(format!("NEW-{number}")),
        title: title.into(),
        body: body.into(),
    }
}

#[test]
fn items_that_unblock_the_most_work_come_first() {
    let text = "- [ ] A-1: lone\n- [ ] A-2: one behind\n- [ ] A-3: two behind\n- [ ] A-4: x (depends on A-2)\n\
                - [ ] A-5: x (depends on A-3)\n- [ ] A-6: x (depends on A-5)\n- [ ] A-7: lone\n";
    let board = Files::checklist(text).board();
    assert_eq!(ready(&board), ["A-3", "A-2", "A-1", "A-7"]);
    let order: Vec<_> = board.running_order().iter().map(Entry::id).collect();
    assert_eq!(order, ["A-3", "A-2", "A-5", "A-1", "A-4", "A-6", "A-7"]);
}

#[test]
fn an_unknown_dependency_holds_only_its_item() {
    let board =
        Files::checklist("- [ ] A-1: x\n- [ ] A-2: y (depends on A-9)\n- [x] A-3: z (depends on A-9)\n")
            .board();
    assert_eq!(states(&board), "A-1 pending, A-2 waiting, A-3 done");
    assert_eq!(board.dangling().len(), 1);
    assert!(
        board.dangling()[0].to_string().starts_with("tasks.md:2: A-2 depends on A-9, which does not exist")
    );
}

#[test]
fn a_cycle_is_an_error_with_its_members_and_a_line() {
    let text = "- [ ] A-0: below\n- [ ] A-1: x (depends on A-2, A-0)\n- [ ] A-2: y (depends on A-3)\n\
                - [ ] A-3: z (depends on A-1)\n- [ ] A-4: above (depends on A-3)\n";
    let error = Files::checklist(text).board().errors()[0].to_string();
    assert!(error.starts_with("tasks.md:2: dependency cycle: A-1 → A-2 → A-3 → A-1"), "{error}");
    assert_eq!(Files::checklist("- [ ] A-1: x (depends on A-1)\n").board().errors().len(), 1);
}

#[test]
fn a_repeated_id_is_an_error_only_once_a_dependency_names_it() {
    let twice = "- [ ] A-1: x\n- [ ] A-1: y\n";
    assert!(Files::checklist(twice).board().errors().is_empty());
    assert_eq!(
        Files::checklist(&format!("{twice}- [ ] A-2: z (depends on A-1)\n")).board().errors().len(),
        1
    );
}

#[test]
fn children_are_the_work_and_their_parent_is_ticked_after_them() {
    let mut files =
        Files::checklist("- [ ] 1. Alone\n- [ ] 2. Parent\n  - [ ] 2.1 Child\n  - [ ]* 2.2 Optional\n");
    assert_eq!(ready(&files.board()), ["1"]);
    assert_eq!(states(&files.write(&done("work", "2.1"))), "1 pending, 2 done, 2.1 done, 2.2 skipped");
}

#[test]
fn a_parent_runs_itself_when_no_child_covers_its_work() {
    assert_eq!(ready(&Files::checklist("- [ ] 1. Parent\n  - [ ]* 1.1 Optional tests\n").board()), ["1"]);
    assert_eq!(
        ready(&Files::checklist("- [ ] 1. Parent\n  - [x] 1.1 Child\n  - [ ] A step\n").board()),
        ["1"]
    );
}

#[test]
fn numbered_phases_are_barriers() {
    let mut files = Files::checklist("## Phase 1\n- [ ] A-1: x\n## Phase 2\n- [ ] A-2: y\n");
    assert_eq!(states(&files.board()), "A-1 pending, A-2 blocked");
    assert_eq!(ready(&files.write(&done("work", "A-1"))), ["A-2"]);
}

fn pipeline() -> Files {
    let yaml = "version: 2\nloops:
      spec: {prompt: p.md, tracker: a/tracker.md, data_files: [a/d.md], prefix: SPEC}
      build: {prompt: p.md, tracker: b/tracker.md, data_files: [b/d.md], prefix: TC}
      verify: {prompt: p.md, tracker: c/tracker.md, prefix: V, for_each: spec}
      fix: {prompt: p.md, tracker: d/tracker.md, prefix: FIX}";
    let mut files = Files::new(yaml, &["## Dependencies\n\n## Work Queue\n"; 4]);
    files.data[0] = "## SPEC-1: Addresses\n\nAccept them.\n".into();
    files
}

#[test]
fn a_follower_waits_for_all_that_its_source_led_to_and_for_its_own_findings() {
    let mut files = pipeline();
    assert_eq!(states(&files.write(&[])), "SPEC-1 pending, V-1 blocked");
    let items =
        vec![new_item("build", 1, "Plain", ""), new_item("build", 10, "Odd", "**Depends on:** NEW-1")];
    let board = files.write(&settle("spec", "SPEC-1", Verdict::Done { items }));
    assert_eq!(states(&board), "SPEC-1 done, TC-1 pending, TC-2 blocked, V-1 blocked");
    files.write(&done("build", "TC-1"));
    let board = files.write(&done("build", "TC-2"));
    assert_eq!(ready(&board), ["V-1"]);
    let brief = board.entry(&Key::new("verify", "V-1")).unwrap().brief();
    assert!(brief.contains("Accept them.") && brief.contains("TC-2: Odd"), "{brief}");

    let again = |round| {
        settle("verify", "V-1", Verdict::Again { items: vec![new_item("fix", 1, "Trim", "")], round })
    };
    assert_eq!(ready(&files.write(&again(1))), ["FIX-1"]);
    assert_eq!(ready(&files.write(&done("fix", "FIX-1"))), ["V-1"]);
    assert_eq!(ready(&files.write(&again(2))), ["FIX-2"]);
}

#[test]
fn recording_a_verdict_twice_adds_its_items_once() {
    let mut files = pipeline();
    files.write(&[]);
    let verdict =
        settle("spec", "SPEC-1", Verdict::Done { items: vec![new_item("build", 1, "Plain `x`  one", "")] });
    files.write(&verdict);
    assert_eq!(files.write(&verdict).loops()[1].counts.total, 1);
}

#[test]
fn a_deleted_line_stays_deleted_and_its_id_is_not_used_again() {
    let mut files = pipeline();
    files.write(&[]);
    files.trackers[0] =
        files.trackers[0].lines().filter(|line| !line.starts_with("- [ ]")).collect::<Vec<_>>().join("\n");
    assert_eq!(states(&files.write(&[])), "V-1 skipped");
    files.data[0].clear();
    let items = vec![NewItem { title: "Next".into(), ..NewItem::default() }];
    let board = files.write(&[Change::Add { loop_key: "spec".into(), items, after: Vec::new() }]);
    assert_eq!(states(&board), "SPEC-2 pending, V-1 skipped, V-2 blocked");
}

#[test]
fn an_id_in_two_loops_needs_its_loop() {
    let yaml =
        "version: 2\nloops: {a-loop: {prompt: p.md, tracker: a.md}, b-loop: {prompt: p.md, tracker: b.md}}";
    let board =
        Files::new(yaml, &["- [ ] X-1: a\n", "- [x] X-1: b\n- [ ] X-2: c (depends on X-1)\n"]).board();
    assert!(board.resolve("X-1").unwrap_err().to_string().contains("a-loop/X-1, b-loop/X-1"));
    assert_eq!(board.resolve("b/x-1").unwrap(), Key::new("b-loop", "X-1"));
    assert_eq!(ready(&board), ["X-1", "X-2"]);
}

#[test]
fn what_the_open_phase_needs_passes_the_barrier() {
    let text = "## Phase 1\n- [ ] A-1: a (depends on A-2)\n## Phase 2\n- [ ] A-2: b (depends on A-3)\n\
                ## Phase 3\n- [ ] A-3: c\n- [ ] A-4: d\n";
    assert_eq!(ready(&Files::checklist(text).board()), ["A-3"]);
    let mut files = Files::checklist("## Phase 1\n- [ ] A-1: check\n## Phase 2\n- [ ] A-2: later\n");
    let again = Verdict::Again { items: vec![new_item("work", 1, "mend", "")], round: 1 };
    assert_eq!(ready(&files.write(&settle("work", "A-1", again))), ["WORK-1"]);
}

#[test]
fn new_items_keep_their_order_and_close_no_cycle_with_or_without_a_data_file() {
    for keys in ["", ", data_files: [data.md]"] {
        let yaml = format!("version: 2\nloops: {{work: {{prompt: p.md, tracker: tasks.md{keys}}}}}");
        let items = vec![
            new_item("work", 1, "second", "**Depends on:** new-2"),
            new_item("work", 2, "first", "**Depends on:** CHECK-1\n```\nDepends on: NEW-1\n```"),
        ];
        let again = settle("work", "CHECK-1", Verdict::Again { items, round: 1 });
        let board = Files::new(&yaml, &["- [ ] CHECK-1: check\n"]).write(&again);
        assert_eq!(board.errors(), []);
        assert_eq!(states(&board), "CHECK-1 blocked, WORK-1 blocked, WORK-2 pending", "{keys}");
    }
}

#[test]
fn the_verdict_of_a_deleted_item_does_not_fall_on_a_new_one() {
    let items = || vec![new_item("work", 1, "mend", "")];
    for verdict in [Verdict::Done { items: items() }, Verdict::Again { items: items(), round: 1 }] {
        let board = Files::checklist("- [ ] A-1: other\n").write(&settle("work", "WORK-1", verdict));
        assert_eq!(states(&board), "A-1 pending");
    }
}

#[test]
fn a_finding_does_not_wait_for_what_waits_for_its_verdict() {
    let mut files = Files::checklist("- [ ] A-1: check\n- [ ] A-2: ship (depends on A-1)\n");
    let items = vec![new_item("work", 1, "mend", "**Depends on:** A-2")];
    let board = files.write(&settle("work", "A-1", Verdict::Again { items, round: 1 }));
    assert_eq!(board.errors(), []);
    assert_eq!(ready(&board), ["WORK-1"]);
}

#[test]
fn a_follower_waits_for_a_source_with_any_id() {
    let yaml = "version: 2\nloops: {work: {prompt: p.md, tracker: prd.json}, \
                check: {prompt: p.md, tracker: check.md, for_each: work}}";
    for id in ["login", "Story 1", "auth/login", "s1"] {
        let prd = format!(r#"{{"stories": [{{"id": "{id}", "title": "Log in"}}]}}"#);
        assert_eq!(
            states(&Files::new(yaml, &[&prd, ""]).write(&[])),
            format!("{id} pending, CHECK-1 blocked")
        );
    }
}

#[test]
fn a_brief_names_the_headings_above_a_checklists_item() {
    let text = "# Plan\n- [ ] Start\n## Login\n### Form\n- [ ] Test it\n## Sign-up\n### API\n### Page\n- [ ] Test it\n";
    let board = Files::checklist(text).board();
    let briefs: Vec<_> = board.entries().map(|entry| entry.brief()).collect();
    assert_eq!(briefs, ["", "Listed under: Login > Form", "Listed under: Sign-up > Page"]);
}
