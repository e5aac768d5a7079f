use std::time::SystemTime;

use super::*;
use crate::system::git::scratch::{Scratch, sh, write};

struct Bench {
    scratch: Scratch,
    worktree: Worktree,
    settings: flow::Worktree,
}

impl Bench {
    fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Scratch::with(files);
        let worktree = Worktree::open(&scratch.repo(), "app", "agent-1").unwrap();
        Self { scratch, worktree, settings: flow::Worktree::default() }
    }

    async fn prepare(&mut self, commit: &str) -> Result<()> {
        self.worktree.prepare(commit, &self.settings, &[], &CancellationToken::new()).await
    }

    /// An agent's whole turn, starting from `from`.
    async fn turn(&mut self, from: &str, line: &str) -> Checkpoint {
        self.prepare(from).await.unwrap();
        self.sh(line);
        self.worktree.checkpoint(&self.scratch.tip(), &["tasks.md".into()], "TC-1: Work").await.unwrap()
    }

    #[track_caller]
    fn sh(&self, line: &str) -> String {
        sh(self.worktree.cwd(), line)
    }

    fn reopen(&mut self) {
        self.worktree = Worktree::open(&self.scratch.repo(), "app", "other").unwrap();
        self.worktree = Worktree::open(&self.scratch.repo(), "app", "agent-1").unwrap();
    }
}

#[tokio::test]
async fn prepare_undoes_whatever_was_left_and_keeps_ignored_caches() {
    let mut bench = Bench::with(&[("a", "1\n"), (".gitignore", "cache\n__pycache__/\n")]);
    let tip = bench.scratch.tip();
    let other = bench.scratch.work("echo 3 > a");
    bench.prepare(&tip).await.unwrap();
    bench.sh("echo warm > cache && mkdir __pycache__ && touch __pycache__/a.pyc");
    for mess in [
        "echo 2 > a && mkdir junk && touch junk/b && git init -q nested".into(),
        "git switch -qc mine && git rm -q a && git commit -qm Gone".into(),
        format!("echo 2 > a && git commit -qam Two && ! git merge {other}"),
        format!("echo 2 > a && git commit -qam Two && ! git rebase {other}"),
        format!("echo 2 > a && git commit -qam Two && ! git cherry-pick {other}"),
        "echo 2 > a && touch \"$(git rev-parse --git-dir)/index.lock\"".into(),
    ] {
        bench.sh(&mess);
        bench.prepare(&tip).await.unwrap();
        assert_eq!(bench.sh("ls && cat a && git rev-parse HEAD"), format!("a\ncache\n1\n{tip}"), "{mess}");
        assert_eq!(bench.sh("git status | tail -n +2"), "nothing to commit, working tree clean", "{mess}");
    }
    assert_eq!(
        bench.scratch.git(&["branch", "--list", "mine"]),
        "",
        "only work that lands brings its branch"
    );
}

#[tokio::test]
async fn a_wrecked_worktree_is_made_again() {
    let mut bench = Bench::with(&[("a", "1\n")]);
    let tip = bench.scratch.tip();
    bench.prepare(&tip).await.unwrap();
    for wreck in [
        "rm -rf \"$PWD\"",
        "rm -rf .git && git init -q",
        "rm -rf \"$(git rev-parse --git-dir)\"",
        "echo junk > \"$(git rev-parse --git-dir)/index\"",
        "echo junk > \"$PWD.git/index\"",
        "rm -rf \"$(dirname \"$PWD\")\"",
    ] {
        bench.sh(wreck);
        bench.prepare(&tip).await.unwrap();
        assert_eq!(bench.sh("ls && git rev-parse HEAD"), format!("a\n{tip}"), "{wreck}");
    }
    std::fs::remove_dir_all(&bench.scratch.top).unwrap();
    bench.scratch.init(&[("b", "")]);
    bench.reopen();
    bench.prepare(&bench.scratch.tip()).await.unwrap();
    assert_eq!(bench.sh("ls"), "b");
}

#[test]
fn a_worktree_in_use_is_not_shared() {
    let bench = Bench::with(&[]);
    let second = Worktree::open(&bench.scratch.repo(), "app", "agent-1").unwrap();
    assert_ne!(second.cwd(), bench.worktree.cwd());
    assert!(!second.cwd().starts_with(&bench.scratch.top));
}

#[tokio::test]
async fn a_checkpoint_is_one_commit_with_everything_the_agent_did() {
    let mut bench = Bench::with(&[("old", ""), ("tasks.md", "- [ ] a\n"), (".ralph-flow/app/prompt.md", "")]);
    let tip = bench.scratch.tip();
    let line = "touch a && git add a && git commit -qm 'Add a' && git switch -qc mine && rm old && \
        touch 'é \"b\"' ':(glob)*' && echo x | tee tasks.md .ralph-flow/new && rm .ralph-flow/app/prompt.md";
    let first = bench.turn(&tip, line).await;
    assert_eq!(
        bench.scratch.files(&first.commit),
        [".ralph-flow/app/prompt.md", ":(glob)*", "a", "tasks.md", "é \"b\""]
    );
    assert_eq!(bench.sh("cat tasks.md && git status --porcelain"), "- [ ] a");
    assert!(first.changed && !first.empty);

    let second = bench.turn(&first.commit, "echo 1 > a && git commit -qam 'Fill a'").await;
    let log = bench.scratch.git(&["log", "--format=%P %B", &format!("main..{}", second.commit)]);
    assert_eq!(log, format!("{tip} TC-1: Work\n\n- Add a\n- Fill a"));

    let idle = bench.turn(&second.commit, "echo x > tasks.md").await;
    assert_eq!((idle.changed, idle.empty, idle.tree), (false, false, second.tree));
    let undone = bench.turn(&idle.commit, "git reset -q --hard main").await;
    assert!(undone.changed && undone.empty);
}

#[tokio::test]
async fn work_survives_an_agent_that_tampers_with_git() {
    let mut bench = Bench::with(&[]);
    let tip = bench.scratch.tip();
    for line in [
        "git init -q sub && touch sub/a",
        "git init -q sub && cd sub && touch a && git add a && git commit -qm Scaffold",
        "mkdir sub && touch sub/a \"$(git rev-parse --git-dir)/index.lock\" && rm -rf .git",
        "mkdir sub && touch sub/a && git switch -q --orphan fresh",
    ] {
        let checkpoint = bench.turn(&tip, line).await;
        assert_eq!(bench.scratch.files(&checkpoint.commit), ["sub/a"], "{line}");
    }
    assert!(bench.turn(&tip, "rm -rf \"$PWD\"").await.empty);
}

#[tokio::test]
async fn copies_setups_files_and_caches_stay_and_never_land() {
    let mut bench = Bench::with(&[("package-lock.json", "1\n")]);
    bench.scratch.sh("echo key > .env && mkdir certs && touch certs/a");
    bench.settings.copy = vec![".env".into(), "./certs/".into(), "absent".into()];
    bench.settings.setup =
        Some("cat .env >> ../setups && mkdir -p deps gen tmp && touch gen/a $(seq -f deps/%g 60) && echo 2 > package-lock.json".into());
    let tip = bench.scratch.tip();
    let line = "mkdir -p __pycache__ target && touch work gen/mine deps/61 __pycache__/a.pyc target/CACHEDIR.TAG target/bin \
        && git add -A && git commit -qm Everything";
    let checkpoint = bench.turn(&tip, line).await;
    assert_eq!(bench.scratch.files(&checkpoint.commit), ["gen/mine", "package-lock.json", "work"]);
    assert_eq!(bench.sh("cat package-lock.json"), "1");

    bench.reopen();
    bench.scratch.sh("echo newer > .env");
    bench.prepare(&tip).await.unwrap();
    assert_eq!(
        bench.sh("cat ../setups .env && ls certs/a deps/1 gen/* target/bin && ls tmp"),
        "key\nnewer\ncerts/a\ndeps/1\ngen/a\ntarget/bin"
    );
    bench.prepare(&bench.scratch.work("echo 3 > package-lock.json")).await.unwrap();
    assert_eq!(bench.sh("cat ../setups"), "key\nnewer");
}

#[tokio::test]
async fn a_setup_that_failed_says_why_and_runs_again() {
    let mut bench = Bench::with(&[]);
    bench.settings.setup =
        Some("test -e ../tried || { touch ../tried half; echo no registry; exit 7; }; touch whole".into());
    let problem = bench.prepare(&bench.scratch.tip()).await.unwrap_err();
    assert!(problem.message.ends_with("failed with exit status 7\nno registry"), "{problem}");
    bench.prepare(&bench.scratch.tip()).await.unwrap();
    assert_eq!(bench.sh("ls"), "whole");
}

#[tokio::test]
async fn copy_stays_inside_the_project() {
    let mut bench = Bench::with(&[]);
    for name in ["../outside", "/outside", "..", ".", ".git", ".git/config"] {
        bench.settings.copy = vec![name.into()];
        assert!(bench.prepare(&bench.scratch.tip()).await.is_err(), "{name}");
    }
}

#[tokio::test]
async fn a_project_in_a_subfolder_sees_paths_from_its_own_root() {
    let mut bench = Bench::with(&[("app/tests/a.sh", "old\n"), ("app/tasks.md", "")]);
    let repo = Repo::discover(&bench.scratch.top.join("app")).unwrap();
    bench.worktree = Worktree::open(&repo, "app", "sub").unwrap();
    let tip = bench.scratch.tip();
    let checkpoint = bench.turn(&tip, "echo '<<<<<<< a' | tee tests/a.sh tasks.md src.sh").await;
    let changes = bench.worktree.check_changes(&tip, &checkpoint.commit, &Checks::none(&[]).unwrap()).await;
    let expected =
        FileChange { path: "tests/a.sh".into(), before: "old\n".into(), after: "<<<<<<< a\n".into() };
    assert_eq!(changes.unwrap(), [expected]);
    assert_eq!(bench.worktree.unresolved(&["src.sh".into(), "tasks.md".into(), "gone".into()]), ["src.sh"]);
}

#[test]
fn in_place_work_is_seen_without_git() {
    let scratch = Scratch::with(&[("a", ""), ("tests/t.sh", "true")]);
    write(&scratch.top.join("node_modules/x/test.js"), "");
    let files = in_place::check_files(&scratch.top, &Checks::none(&[]).unwrap());
    assert_eq!(files.into_iter().collect::<Vec<_>>(), [("tests/t.sh".into(), "true".into())]);

    let mut changes = in_place::Changes::default();
    let mut does_something = |line: &str| {
        let start = SystemTime::now();
        scratch.sh(line);
        changes.since(&scratch.top, start, &[scratch.top.join("tasks.md")])
    };
    assert!(does_something("echo 1 > a"));
    assert!(!does_something("echo x > tasks.md && touch node_modules/y"));
    assert!(does_something("git commit -qam Work"));
    assert!(does_something("rm a"));
    assert!(!does_something("true"));
}
