use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::model::flow::CommitMessage;
use crate::model::item::Key;

fn conventional() -> Convention {
    Convention::of_history(&["feat: c", "fix(a): b", "docs: a", "Initial commit"])
}

fn first_message(convention: &Convention, title: &str, proposed: &str, reply: &str) -> Message {
    let draft = Draft { message: AgentMessage::new(proposed, true), ..Draft::default() };
    let text = ItemCommitText {
        key: &Key::new("tasks", "A-1"),
        title,
        draft: &draft,
        reply,
        own_commits: "",
        facts: Vec::new(),
        trailers: vec!["Ralph-Flow: app".into()],
        title_trailer: crate::model::text::one_line(&format!("Ralph-Title: {title}")),
    };
    text.messages(Style { setting: &CommitMessage::Auto, convention, has_judge: false }, true).remove(0)
}

#[test]
fn a_history_shows_a_convention_only_if_most_of_it_agrees() {
    let shape = |subjects: &[&str]| Convention::of_history(subjects).shape;
    assert_eq!(conventional().shape, Some(Shape::Conventional));
    assert_eq!(shape(&["net: a", "docs: b", "cmd/go: c"]), Some(Shape::Area));
    assert_eq!(shape(&["AB-1 a", "AB-2: b", "CD-3 c"]), Some(Shape::Ticket));
    assert_eq!(shape(&["✨ a", ":bug: b", "♻️ c"]), Some(Shape::Emoji));
    assert_eq!(shape(&["feat: a", "fix: b"]), None);
    assert_eq!(shape(&["feat: a", "fix: b", "fix: c", "Tidy", "More"]), None);
}

#[test]
fn an_agents_footers_stay_last_and_none_passes_for_ralphs() {
    let proposed =
        "feat!: drop v1\n\nWhy.\nThis reverts commit abc.\n\nBREAKING CHANGE: v1 is gone\nRalph-Item: x/B";
    assert_eq!(
        first_message(&conventional(), "Drop", proposed, "Unused").text(),
        "feat!: drop v1\n\nWhy.\nIt reverts commit abc.\n\nBREAKING CHANGE: v1 is gone\nRalph-Flow: app\nRalph-Title: Drop\n"
    );
}

#[test]
fn the_summary_is_the_reply_without_its_tags() {
    let reply = "Added it.\n\n<decision>x</decision>\n<commit>\nfeat: y\n</commit>\n\nIt is fast.\n<items to=\"a\">\ncut";
    assert_eq!(first_message(&Convention::default(), "Add", "", reply).body, "Added it.\n\nIt is fast.");
}

#[test]
fn batches_and_undos_take_the_form_of_the_items_commits() {
    let first = |convention: &Convention, commit, model| {
        let style = Style { setting: &CommitMessage::Auto, convention, has_judge: true };
        style.own_subjects(&commit, Some(model)).remove(0)
    };
    let hook = Convention { hook: Some(String::new()), ..Convention::default() };
    assert_eq!(first(&hook, OwnCommit::Undo("A-1"), "feat: x"), "revert: feat: x");
    assert_eq!(first(&hook, OwnCommit::Undo("A-1"), "[core] Add x"), "[core] Undo A-1");
    assert_eq!(first(&hook, OwnCommit::Batch(&["A-1", "A-2"]), "AB-7 add x"), "AB-7 land A-1, A-2");
    assert_eq!(first(&conventional(), OwnCommit::Batch(&["A-100"; 30]), "feat: x"), "chore: land 30 items");
}

#[test]
fn secrets_are_told_from_samples_and_from_code_that_reads_them() {
    let is_refused = |path, text: &str| new_files::objection(path, text.len() as u64, text).is_some();
    let header = "-----BEGIN EC PRIVATE KEY-----";
    assert!(is_refused("web/.env.local", "A=1") && is_refused("deploy/id_rsa", "x"));
    assert!(is_refused("tls.pem", &format!("{header}\n{}\n", "A".repeat(64))));
    assert!(!is_refused(".env.example", "A=") && !is_refused("id_rsa.pub", "x") && !is_refused(".env", ""));
    assert!(!is_refused("pem.py", &format!("HEADER = '{header}'")));
    assert!(new_files::is_named_in("web/.env", "Commit a default `web/.env`."));
    assert!(!new_files::is_named_in(".env", "Add .env.example, and read process.env"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 100, ..ProptestConfig::default() })]

    #[test]
    fn no_line_is_too_long_for_commitlint_and_trailers_read_back_whole(
        title in "([a-z😀/]{1,150} ){0,3}x",
        body in "([a-z😀-]{0,150}[ \n]{1,3}){0,8}",
    ) {
        let message = first_message(&conventional(), &title, &format!("feat: x\n\n{body}"), "");
        let text = message.text();
        prop_assert!(text.lines().all(|line| line.encode_utf16().count() <= 100), "{}", text);
        prop_assert_eq!(unfolded_trailers(&text), message.trailers);
    }
}
