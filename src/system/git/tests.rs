use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::scratch::Scratch;
use super::*;

#[test]
fn says_why_a_folder_cannot_use_worktrees() {
    let scratch = Scratch::with(&[(".gitignore", "ignored\n")]);
    scratch.sh("mkdir ignored ../plain ../new && git init -q ../new");
    let why = |folder: &str| Repo::discover(&scratch.top.join(folder)).unwrap_err();
    assert_eq!(why("../plain"), NoRepo::NotRepository);
    assert_eq!(why("../new"), NoRepo::NoCommit);
    assert_eq!(why("ignored"), NoRepo::Ignored);
    assert!(is_too_old("git version 2.34.1"));
    assert!(!is_too_old("git version 2.39.5 (Apple Git-154)"));
}

#[test]
fn uncommitted_files_are_named_from_the_projects_root() {
    let scratch = Scratch::with(&[("app/a", ""), ("lib/b", "")]);
    scratch.sh("echo x | tee app/a lib/b 'app/é \"q\"' app/tasks.md && mkdir app/.ralph-flow && touch app/.ralph-flow/f");
    let repo = Repo::discover(&scratch.top.join("app")).unwrap();
    assert_eq!(repo.uncommitted(&[scratch.top.join("app/tasks.md")]), ["a", "../lib/b", "é \"q\""]);
}

#[test]
fn a_named_target_is_made_once_and_must_be_a_valid_name() {
    let scratch = Scratch::with(&[]);
    let (repo, first) = (scratch.repo(), scratch.tip());
    repo.create_if_missing(&repo.target(Some("night/work")).unwrap()).unwrap();
    scratch.sh("git commit -q --allow-empty -m Second");
    assert_eq!(repo.tip(&repo.target(Some("night/work")).unwrap()).unwrap(), first);
    for name in ["a b", "-f", "HEAD", "a..b", ""] {
        assert!(repo.target(Some(name)).unwrap_err().message.contains("not a valid branch name"), "{name}");
    }
}

#[test]
fn failed_work_is_kept_under_any_id_even_beside_a_branch_called_ralph() {
    let scratch = Scratch::with(&[]);
    let (repo, work) = (scratch.repo(), scratch.work("touch a"));
    assert_eq!(repo.keep_branch("ralph/app/TC-1.2", &work).unwrap(), "ralph/app/TC-1.2");
    repo.delete_branch("ralph/app/TC-1.2");
    scratch.sh("git branch ralph");
    for id in ["PRD-04~2", "a..b", "x.lock", "-f", "@{1}", "é $(id)\n", "", "."] {
        let name = format!("ralph/app/{id}");
        let kept = repo.keep_branch(&name, &work).unwrap();
        assert_eq!(scratch.git(&["rev-parse", &kept]), work);
        repo.delete_branch(&name);
    }
    assert_eq!(scratch.sh("git branch --format='%(refname:short)'"), "main\nralph");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn safe_names_are_plain_and_distinct(a in "[a.~/ é-]{0,70}(\\.lock)?", b in "[a.~/ é-]{0,6}") {
        let name = safe_name(&a);
        prop_assert!(name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.len() < 80);
        prop_assert!(!name.contains("..") && !name.ends_with('.') && !name.ends_with(".lock"));
        prop_assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c)));
        prop_assert_eq!(name == safe_name(&b), a == b);
    }
}

#[test]
fn work_catches_up_with_a_branch_whose_history_was_rewritten() {
    let scratch = Scratch::with(&[("a", "1\n"), ("dropped", "")]);
    let (repo, base, head) = (scratch.repo(), scratch.tip(), scratch.work("echo 2 > a"));
    scratch.sh("git rm -q dropped && touch b && git add b && git commit -q --amend -m Rewritten");
    let caught_up = repo.catch_up(&base, &head, &scratch.tip()).unwrap().unwrap();
    assert_eq!(scratch.files(&caught_up), ["a", "b"]);
    assert!(repo.show(&caught_up).unwrap().ends_with("-1\n+2"));
    assert!(repo.show(&caught_up).unwrap().contains("Author: ralph <"));
    scratch.sh("echo 3 > a && git commit -qam Clash");
    assert_eq!(repo.catch_up(&base, &head, &scratch.tip()).unwrap(), None);
}

#[test]
fn only_commits_for_the_users_history_are_signed() {
    let scratch = Scratch::with(&[]);
    scratch.sh(
        r#"printf '#!/bin/sh\ncat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signature\n' > ../gpg &&
        chmod +x ../gpg && git config commit.gpgSign yes && git config gpg.program "$PWD/../gpg" &&
        git config user.name Someone"#,
    );
    let (repo, tip) = (scratch.repo(), scratch.tip());
    let tree = repo.tree_of(&tip).unwrap();
    let landed = scratch.git(&["cat-file", "commit", &repo.commit(&tree, &[&tip], "Landed").unwrap()]);
    assert!(landed.contains("gpgsig signature") && landed.contains("author Someone"), "{landed}");
    let draft = repo.draft_commit(&tree, &tip, "Draft").unwrap();
    assert!(!scratch.git(&["cat-file", "commit", &draft]).contains("gpgsig"));
}

#[test]
fn what_is_remembered_of_a_commit_is_what_git_says() {
    let scratch = Scratch::with(&[("a", "")]);
    let (base, work) = (scratch.tip(), scratch.work("echo 1 > a && echo 2 > b"));
    let (repo, forgetful) = (scratch.repo(), scratch.repo());
    let tree = repo.tree_of(&work).unwrap();
    let draft = repo.draft_commit(&tree, &base, "Draft\n\n").unwrap();
    repo.recent.note_changes(&base, &draft, repo.changed_files(&base, &work).unwrap());
    for message in ["Subject", "Subject\n\n", "Subject\n\n- one\n\n- two\n"] {
        let commit = repo.commit(&tree, &[&base], message).unwrap();
        assert_eq!(repo.tree_and_body(&commit).unwrap(), forgetful.tree_and_body(&commit).unwrap());
        for from in [&base, &work] {
            let known = repo.changed_files(from, &commit).unwrap();
            assert_eq!(known, forgetful.changed_files(from, &commit).unwrap());
        }
    }
    scratch.sh("git gc -q --prune=now");
    assert!(repo.stored_tree_of(&draft).is_err());
}

fn advance(scratch: &Scratch, to: &str) -> Advance {
    scratch.repo().advance(&scratch.main(), &scratch.tip(), to, || true).unwrap()
}

#[test]
fn advancing_never_overwrites_what_the_user_has_not_committed() {
    for (edit, file) in [
        ("echo mine > tracked", "tracked"),
        ("echo mine > tracked && git add tracked", "tracked"),
        ("echo mine > 'new é'", "new é"),
        ("echo 'new*' > .git/info/exclude && echo mine > 'new é'", "new é"),
        ("echo mine > folder", "folder"),
    ] {
        let scratch = Scratch::with(&[("tracked", "")]);
        let (tip, work) =
            (scratch.tip(), scratch.work("mkdir folder && echo 1 | tee tracked 'new é' folder/a >/dev/null"));
        scratch.sh(&format!("git config merge.autoStash true && {edit}"));
        let Advance::Obstructed { files, .. } = advance(&scratch, &work) else { panic!("{edit}") };
        assert_eq!((files, scratch.read(file), scratch.tip()), (vec![file.into()], "mine\n".into(), tip));
        assert_eq!(scratch.sh("git stash list"), "");
    }
}

#[test]
fn advancing_does_not_bring_back_a_file_that_the_user_deleted() {
    let scratch = Scratch::with(&[("a", "")]);
    scratch.sh("rm a");
    assert!(matches!(advance(&scratch, &scratch.work("echo 1 > a")), Advance::Obstructed { .. }));
    assert_eq!(advance(&scratch, &scratch.work("rm a")), Advance::Moved);
}

#[test]
fn advancing_keeps_unrelated_edits_as_they_were_and_runs_no_hook() {
    let scratch = Scratch::with(&[("edited", ""), ("staged", "")]);
    let work = scratch.work("echo 1 > new");
    scratch.sh("echo mine | tee edited staged untracked && git add staged && git config merge.ff false");
    scratch.sh("printf '#!/bin/sh\\ntouch hooked' > .git/hooks/post-merge && chmod +x .git/hooks/post-merge");
    assert_eq!(advance(&scratch, &work), Advance::Moved);
    assert_eq!((scratch.tip(), scratch.read("new")), (work, "1\n".into()));
    assert_eq!(scratch.git(&["status", "--porcelain"]), " M edited\nM  staged\n?? untracked");
}

#[test]
fn advancing_follows_the_branch_and_not_the_checkout() {
    let scratch = Scratch::with(&[]);
    scratch.sh("git switch -qc other");
    assert_eq!(advance(&scratch, &scratch.work("touch a")), Advance::Moved);
    scratch.sh("git worktree add -q ../elsewhere main");
    assert_eq!(advance(&scratch, &scratch.work("touch b")), Advance::Moved);
    assert_eq!(scratch.sh("ls . && cd ../elsewhere && ls && git status --porcelain"), "a\nb");
}

#[test]
fn a_detached_head_advances_only_while_it_is_checked_out() {
    let scratch = Scratch::with(&[]);
    let (repo, tip, work) = (scratch.repo(), scratch.tip(), scratch.work("touch a"));
    scratch.sh("git switch -q --detach");
    let target = repo.target(None).unwrap();
    assert_eq!(repo.advance(&target, &tip, &work, || true).unwrap(), Advance::Moved);
    assert!(repo.contains(&target, &work));
    scratch.sh("git switch -q main");
    assert!(matches!(repo.advance(&target, &tip, &work, || true).unwrap(), Advance::Obstructed { .. }));
    assert_eq!(scratch.tip(), tip);
}

#[test]
fn a_busy_index_is_waited_for() {
    let scratch = Scratch::with(&[]);
    let work = scratch.work("touch a");
    scratch.sh("touch .git/index.lock");
    let mut tries = 0;
    let finish_other_command = || {
        tries += 1;
        tries < 2 || std::fs::remove_file(scratch.top.join(".git/index.lock")).is_ok()
    };
    let moved = scratch.repo().advance(&scratch.main(), &scratch.tip(), &work, finish_other_command);
    assert_eq!((moved.unwrap(), tries), (Advance::Moved, 2));
}

#[test]
fn the_users_unfinished_git_operations_are_left_alone() {
    let clash = "git switch -qc side && echo 1 > a && git commit -qam Side && git switch -q main && echo 2 > a && git commit -qam Main";
    for (operation, said) in [
        ("! git merge side", "merge or cherry-pick is in progress"),
        ("! git rebase side", "rebase of main is in progress"),
        ("touch .git/index.lock", "index.lock"),
        ("touch .git/refs/heads/main.lock", "main.lock"),
    ] {
        let scratch = Scratch::with(&[("a", "")]);
        scratch.sh(clash);
        let work = scratch.work("touch b");
        scratch.sh(operation);
        let before = scratch.sh("git status --porcelain; git rev-parse main");
        let Advance::Obstructed { reason, .. } = advance(&scratch, &work) else { panic!("{operation}") };
        assert!(reason.contains(said), "{reason}");
        assert_eq!(scratch.sh("git status --porcelain; git rev-parse main"), before);
    }
}
