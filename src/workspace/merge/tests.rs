use std::sync::Mutex as SyncMutex;
use std::time::Duration;

use futures_util::future::join_all;

use super::request::Fence;
use super::*;
use crate::model::event;
use crate::model::item::Key;
use crate::model::life::Life;
use crate::model::review::ApprovedWork;
use crate::system::git::scratch::Scratch;
use crate::system::git::{ItemCommit, commits_of};
use crate::workspace::commit::Committer;

/// Fails on a tree that holds both `x` and `y`, or `bad`.
const GATE: &str = "if [ -e x -a -e y -o -e bad ]; then echo clash; exit 1; fi";

struct Bench {
    scratch: Scratch,
    queue: MergeQueue,
    /// The ids in each run of the gate, and whether it passed.
    gates: Arc<SyncMutex<Vec<(String, bool)>>>,
}

impl Bench {
    fn new() -> Self {
        let scratch = Scratch::with(&[("shared", "0\n")]);
        let gates = Arc::new(SyncMutex::new(Vec::new()));
        let seen = gates.clone();
        let emit = move |event| {
            let event::EventKind::GateFinished { items, passed, .. } = event else { panic!("{event:?}") };
            seen.lock().unwrap().push((items.iter().map(Key::label).collect(), passed));
        };
        let records = Arc::new(GateRecords::new(Arc::new(drop)));
        let queue = MergeQueue::start(scratch.repo(), scratch.main(), "app".into(), records, Arc::new(emit));
        Self { scratch, queue, gates }
    }

    fn wording(&self) -> Wording {
        let committer = Committer::new(&self.scratch.repo(), &self.scratch.main(), "app");
        Wording { committer: Arc::new(committer), terms: Default::default() }
    }

    fn request(&self, id: &str, line: &str) -> LandRequest {
        LandRequest {
            key: Key::new("tasks", id),
            title: format!("Do {id}"),
            job: format!("job-{id}"),
            work: ApprovedWork::unreviewed(self.scratch.tip(), self.scratch.work(line)),
            gate: gate(GATE),
            gate_is_new: false,
            strays: Vec::new(),
            evidence: Default::default(),
            draft: Default::default(),
            reply: String::new(),
            wording: self.wording(),
            worktree: flow::Worktree::default(),
            env: Vec::new(),
            cancel: CancellationToken::new(),
            fence: Arc::new(|_| Ok(true)),
        }
    }

    /// On a test's single thread, all are in line before the first round begins.
    async fn land(&self, requests: impl IntoIterator<Item = LandRequest>) -> Vec<LandResult> {
        join_all(requests.into_iter().map(|request| self.queue.land(request))).await
    }

    async fn land_one(&self, id: &str, line: &str) {
        assert!(has_landed(&self.queue.land(self.request(id, line)).await));
    }

    fn gates(&self) -> String {
        let gates = self.gates.lock().unwrap();
        let words = gates.iter().map(|(ids, passed)| format!("{ids}{}", if *passed { "+" } else { "-" }));
        words.collect::<Vec<_>>().join(" ")
    }

    fn history(&self) -> String {
        self.scratch.sh("git log --first-parent --reverse --format=%s main").replace('\n', " | ")
    }

    fn undo(&self, id: &str) -> Result<Vec<String>> {
        undo(&self.scratch.repo(), &self.scratch.main(), "app", &self.wording(), || self.commits_of(id))
    }

    fn commits_of(&self, id: &str) -> Result<Vec<ItemCommit>> {
        commits_of(
            &self.scratch.repo(),
            &self.scratch.main(),
            "app",
            &Life::default(),
            &[Key::new("tasks", id)],
        )
    }
}

fn gate(line: &str) -> Option<Gate> {
    Some(Gate { run: line.into(), timeout: Duration::from_secs(300), ..Gate::default() })
}

fn has_landed(landing: &LandResult) -> bool {
    matches!(landing, LandResult::Landed { commit: Some(_) })
}

#[tokio::test]
async fn the_tree_that_passed_in_the_worktree_lands_without_another_gate() {
    let bench = Bench::new();
    let title = "$(touch owned)\n\nRalph-Item: tasks/B\0".into();
    let landing = bench.queue.land(LandRequest { title, ..bench.request("A", "touch a") }).await;
    assert_eq!(landing, LandResult::Landed { commit: Some(bench.scratch.tip()) });
    assert_eq!(
        bench.scratch.sh("git log -1 --format=%B"),
        "A: $(touch owned) Ralph-Item: tasks/B\n\nRalph-Flow: app\nRalph-Item: tasks/A\nRalph-Job: job-A"
    );
    assert_eq!((bench.gates(), bench.undo("B").unwrap()), (String::new(), vec![]));
    assert_eq!(bench.queue.land(bench.request("C", "true")).await, LandResult::Landed { commit: None });
}

#[tokio::test]
async fn ready_items_share_one_gate_and_one_first_parent_commit() {
    let bench = Bench::new();
    let landings = bench.land(["A", "B", "C"].map(|id| bench.request(id, &format!("touch {id}")))).await;
    assert_eq!((bench.gates(), bench.history()), ("ABC+".into(), "First | Land A, B, C".into()));
    let own = Vec::from_iter(bench.commits_of("B").unwrap().into_iter().map(|commit| commit.id));
    assert_eq!(landings[1], LandResult::Landed { commit: own.first().cloned() });
    assert_eq!(bench.scratch.sh("ls && git status --porcelain"), "A\nB\nC\nshared");
}

#[tokio::test]
async fn items_without_a_gate_land_in_a_straight_line() {
    let bench = Bench::new();
    bench
        .land(["A", "B"].map(|id| LandRequest { gate: None, ..bench.request(id, &format!("touch {id}")) }))
        .await;
    assert_eq!(bench.history(), "First | A: Do A | B: Do B");
}

#[tokio::test]
async fn a_gate_that_names_its_item_runs_for_each() {
    let bench = Bench::new();
    let request = |id: &str| LandRequest {
        gate: gate("test -e $RALPH_ITEM_ID"),
        env: vec![("RALPH_ITEM_ID".into(), id.into())],
        ..bench.request(id, &format!("touch {id}"))
    };
    bench.land(["A", "B", "C"].map(request)).await;
    assert_eq!(bench.gates(), "B+ C+");
}

#[tokio::test]
async fn a_failed_batch_is_halved_until_the_culprit_is_sent_back() {
    let bench = Bench::new();
    let work = [("A", "touch x"), ("B", "touch b"), ("C", "touch y"), ("D", "touch d")];
    let landings = bench.land(work.map(|(id, line)| bench.request(id, line))).await;
    assert_eq!(bench.gates(), "ABCD- AB+ CD- C- D+");
    let LandResult::Red { base, head, feedback } = &landings[2] else { panic!("{landings:?}") };
    assert!(feedback.ends_with("\nclash"), "{feedback}");
    assert_eq!(bench.scratch.files(head), ["b", "shared", "x", "y"]);
    assert_eq!(bench.scratch.git(&["rev-parse", &format!("{head}^")]), *base);
    assert_eq!(bench.history(), "First | Land A, B | D: Do D");
}

#[tokio::test]
async fn a_conflict_comes_back_with_markers_on_the_new_base() {
    let bench = Bench::new();
    let landings =
        bench.land([bench.request("A", "echo a > shared"), bench.request("B", "echo b > shared")]).await;
    let LandResult::Conflict { base, head, files } = &landings[1] else { panic!("{landings:?}") };
    assert_eq!((base, files), (&bench.scratch.tip(), &vec!["shared".to_owned()]));
    assert!(bench.scratch.git(&["show", &format!("{head}:shared")]).contains("\na\n=======\nb\n>>>>>>> "));
    assert_eq!(bench.scratch.read("shared"), "a\n");
}

#[tokio::test]
async fn a_clash_with_a_batch_mate_that_fails_costs_nothing() {
    for line in ["echo b > shared", "echo a > shared"] {
        let bench = Bench::new();
        let requests = [bench.request("A", "echo a > shared && touch y"), bench.request("B", line)];
        bench.scratch.sh("touch x && git add x && git commit -qm Mine");
        let landings = bench.land(requests).await;
        assert!(matches!(landings[0], LandResult::Red { .. }) && has_landed(&landings[1]), "{landings:?}");
    }
}

#[tokio::test]
async fn the_feedback_says_when_the_branch_is_red_by_itself() {
    let bench = Bench::new();
    let request = bench.request("A", "touch a");
    bench.scratch.sh("touch bad && git add bad && git commit -qm Broken");
    let LandResult::Red { feedback, .. } = bench.queue.land(request).await else { panic!() };
    assert!(feedback.ends_with("The gate also fails on main without this item's changes."), "{feedback}");
}

#[tokio::test]
async fn a_commit_made_while_the_gate_runs_is_built_upon() {
    let bench = Bench::new();
    let commit =
        "git -c user.name=Test -c user.email=test@example.com -c commit.gpgSign=false commit -qm Meanwhile";
    let gate = gate(&format!(
        "test -e mine || (cd '{}' && touch mine && git add mine && {commit})",
        bench.scratch.top.display()
    ));
    bench
        .land(
            ["A", "B"]
                .map(|id| LandRequest { gate: gate.clone(), ..bench.request(id, &format!("touch {id}")) }),
        )
        .await;
    assert_eq!((bench.gates(), bench.history()), ("AB+ AB+".into(), "First | Meanwhile | Land A, B".into()));
    assert_eq!(bench.scratch.files("main"), ["A", "B", "mine", "shared"]);
}

#[tokio::test]
async fn uncommitted_edits_stop_only_the_items_that_touch_them() {
    let bench = Bench::new();
    let requests = [bench.request("A", "echo a > shared"), bench.request("B", "touch b")];
    bench.scratch.sh("echo mine > shared");
    let landings = bench.land(requests).await;
    let reason = "uncommitted changes are in the way: commit, stash or move shared";
    assert_eq!(landings[0], LandResult::Obstructed(reason.into()));
    assert_eq!((bench.history(), bench.scratch.read("shared")), ("First | B: Do B".into(), "mine\n".into()));
}

#[tokio::test]
async fn a_lost_claim_does_not_land_and_its_batch_mates_do() {
    let bench = Bench::new();
    let fenced = Arc::new(SyncMutex::new(String::new()));
    let record = fenced.clone();
    let fence: Fence = Arc::new(move |commit| {
        *record.lock().unwrap() = commit.into();
        Ok(true)
    });
    let lost = LandRequest { fence: Arc::new(|_| Ok(false)), ..bench.request("B", "touch b") };
    let landings = bench.land([LandRequest { fence, ..bench.request("A", "touch a") }, lost]).await;
    assert_eq!((&landings[1], bench.history()), (&LandResult::Cancelled, "First | A: Do A".into()));
    assert_eq!(*fenced.lock().unwrap(), bench.scratch.tip());
}

#[tokio::test]
async fn cancelling_an_item_ends_the_gate_that_it_is_in() {
    let bench = Bench::new();
    let started = bench.scratch.top.with_file_name("started");
    let gate = gate(&format!("if [ -e B ]; then touch '{}'; sleep 300; fi", started.display()));
    let requests =
        ["A", "B"].map(|id| LandRequest { gate: gate.clone(), ..bench.request(id, &format!("touch {id}")) });
    let cancel = requests[1].cancel.clone();
    let (landings, ()) = tokio::join!(bench.land(requests), async {
        while !started.exists() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        cancel.cancel();
    });
    assert_eq!((&landings[1], bench.history()), (&LandResult::Cancelled, "First | A: Do A".into()));
}

#[tokio::test]
async fn two_queues_on_one_branch_lose_nothing() {
    let bench = Bench::new();
    let records = Arc::new(GateRecords::new(Arc::new(drop)));
    let other = MergeQueue::start(
        bench.scratch.repo(),
        bench.scratch.main(),
        "other".into(),
        records,
        Arc::new(|_| {}),
    );
    let requests = ["A", "B", "C", "D"].map(|id| bench.request(id, &format!("touch {id}")));
    let queues = [&bench.queue, &other].into_iter().cycle();
    let landings = join_all(queues.zip(requests).map(|(queue, request)| queue.land(request))).await;
    assert!(landings.iter().all(has_landed), "{landings:?}");
    assert_eq!(bench.scratch.sh("ls && git status --porcelain"), "A\nB\nC\nD\nshared");
}

#[tokio::test]
async fn undo_reverts_one_item_of_a_batch_once() {
    let bench = Bench::new();
    bench.land(["A", "AB"].map(|id| bench.request(id, &format!("touch {id}")))).await;
    assert_eq!(bench.undo("A").unwrap(), [bench.scratch.tip()]);
    assert_eq!(bench.scratch.sh("ls"), "AB\nshared");
    assert_eq!(bench.undo("A").unwrap(), [""; 0]);

    bench.land_one("A", "echo 1 > again").await;
    bench.land_one("A", "echo 2 > again").await;
    assert_eq!(bench.undo("A").unwrap().len(), 2);
    bench.land_one("C", "touch C").await;
    bench.scratch.sh("git revert --no-edit HEAD");
    assert_eq!(bench.undo("C").unwrap(), [""; 0]);
    assert_eq!(bench.scratch.sh("ls"), "AB\nshared");
}

#[tokio::test]
async fn an_undo_that_cannot_be_clean_changes_nothing() {
    let bench = Bench::new();
    bench.land_one("A", "echo a > shared").await;
    bench.land_one("B", "echo b > shared").await;
    let tip = bench.scratch.tip();
    assert!(bench.undo("A").unwrap_err().message.ends_with("conflict with its removal in shared"));
    bench.scratch.sh("echo mine > shared");
    assert!(bench.undo("B").unwrap_err().message.contains("uncommitted changes are in the way"));
    assert_eq!((bench.scratch.tip(), bench.scratch.read("shared")), (tip, "mine\n".into()));
}

#[tokio::test]
async fn a_claim_that_cannot_be_saved_is_an_error_and_not_a_lost_claim() {
    let (bench, full) = (Bench::new(), || Diagnostic::error("the disk is full"));
    let request = LandRequest { fence: Arc::new(move |_| Err(full())), ..bench.request("A", "touch a") };
    assert_eq!(bench.queue.land(request).await, LandResult::Broken(full()));
    assert_eq!(bench.history(), "First");
}
