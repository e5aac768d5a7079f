use super::{Commands, Detail, Report, Transcript};
use crate::model::event::{EventKind, LaunchEnding, Level, RunEnding};
use crate::model::item::{Counts, State};
use crate::ui::view::Told;
use crate::ui::view::tests::{at, finished, fold, gate, key, run_finished, run_started, settled, started};

fn report(kinds: impl IntoIterator<Item = EventKind>) -> Report {
    Report::build(&fold(kinds), None, true, Commands::default(), at(0))
}

fn joined(lines: Vec<Told>) -> String {
    lines.into_iter().map(|told| told.text + "\n").collect()
}

fn night() -> Report {
    let (item, title, reason) = (key("B"), "Title of B".into(), "the gate failed".into());
    report([
        run_started(2),
        started(1, "A"),
        started(2, "B"),
        finished(1, LaunchEnding::Passed, Some(1.0)),
        EventKind::Landed { item: key("A"), commit: "0123456789abcdef".into() },
        settled("A", State::Done, ""),
        gate(&["B"], false, "expected 2, got 3"),
        finished(2, LaunchEnding::GateFailed, Some(0.5)),
        EventKind::ItemFinished {
            item,
            title,
            state: State::Failed,
            reason,
            branch: Some("kept/B".into()),
            evidence: None,
        },
        settled("C", State::Waiting, "Which port?"),
        EventKind::Progress {
            counts: Counts { total: 3, done: 1, failed: 1, waiting: 1, ..Counts::default() },
        },
        EventKind::Resumed,
        run_finished(RunEnding::NeedsPerson),
    ])
}

#[test]
fn the_summary_says_what_was_done_what_was_not_and_what_to_type() {
    let expected = "\
Needs you
1 of 3 items done (landed on main), 1 failed, 1 waiting
2 launches in 12s, cost $1.50, tokens unknown
  waiting work/C Title of C: Which port?
  failed  work/B Title of B: the gate failed; its work is on branch kept/B

Next:
  ralph answer work/C 'your answer'
  ralph logs work/B
  ralph retry work/B
  ralph run
  ralph report
";
    assert_eq!(joined(night().summary()), expected);
}

#[test]
fn the_report_has_commits_gate_output_and_velocity() {
    let text = joined(night().lines(Detail::Screen));
    for part in [
        "[01234567; 1 launch, cost $1.00",
        "| expected 2, got 3",
        "300.0 items an hour; 2.0 launches and $1.50 an item",
    ] {
        assert!(text.contains(part), "no {part:?} in\n{text}");
    }
}

#[test]
fn thousands_of_items_fit_a_screen_and_a_pull_request() {
    let states =
        [State::Failed, State::Waiting, State::Blocked, State::Skipped, State::Done].into_iter().cycle();
    let items =
        (0..5000).zip(states).map(|(number, state)| settled(&format!("T{number}"), state, &"*".repeat(400)));
    let report =
        report([run_started(1)].into_iter().chain(items).chain([run_finished(RunEnding::NeedsPerson)]));
    let summary = joined(report.summary());
    assert!(summary.lines().count() <= 28 && summary.contains("and 997 more failed"), "{summary}");
    assert!(summary.contains("ralph retry --failed"));
    assert!(report.markdown().len() < 65_536);
    assert!(joined(report.lines(Detail::Everything)).contains("work/T4999"));
}

#[test]
fn other_peoples_text_stays_text_in_every_form() {
    let evil = "<script>\"'</pre>\x1b[2J {{run}} [x](y) @all $(rm)";
    let notice = EventKind::Notice { level: Level::Warning, text: evil.into() };
    let decision = EventKind::Decision { item: key(evil), agent: evil.into(), text: evil.into() };
    let story =
        [started(1, evil), gate(&[evil], false, evil), decision, settled(evil, State::Failed, evil), notice];
    let report = report([run_started(1)].into_iter().chain(story));

    let page = report.html().unwrap();
    assert!(page.contains("&lt;script&gt;&quot;&#x27;&lt;/pre&gt; {{run}}"));
    assert!(!page.contains("<script") && !page.contains('\x1b'));
    assert!(!joined(report.lines(Detail::Everything)).contains('\x1b'));

    let body = report.markdown();
    let markup = |event: &pulldown_cmark::Event| {
        use pulldown_cmark::{Event, Tag};
        matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }))
    };
    assert!(
        !pulldown_cmark::Parser::new(&body).any(|event| markup(&event)) && !body.contains("@all"),
        "{body}"
    );

    let command = shlex::split(report.items[0].next.as_ref().unwrap()).unwrap();
    assert_eq!(command, ["ralph", "retry", &format!("work/{evil}")]);
}

#[test]
fn the_charts_put_launches_and_cost_where_they_happened() {
    let page = night().html().unwrap();
    assert!(page.contains(r#"<svg x="8.33%" width="16.67%"><rect class="good""#), "{page}");
    assert!(page.contains(r#"d="M0 100H25V50H58.33V25H100""#), "{page}");
    let unknown =
        report([run_started(1), started(1, "A"), finished(1, LaunchEnding::Passed, None)]).html().unwrap();
    assert!(unknown.contains("nothing to chart") && !unknown.contains("$0.00") && !unknown.contains("NaN"));
}

#[test]
fn a_transcript_holds_back_half_a_line_and_stays_in_the_state_folder() {
    let state = tempfile::tempdir().unwrap();
    let mut launch = fold([started(1, "A")]).launches.remove(0);
    (launch.cli, launch.log) = ("command".into(), "1.log".into());
    std::fs::write(state.path().join("1.log"), "one\r\n\x1b[1mtwo\nAllow? [y/N]").unwrap();
    let mut transcript = Transcript::open(state.path(), &launch);
    assert_eq!(transcript.read_all(false), ["one", "two"]);
    assert_eq!(transcript.read_all(true), ["Allow? [y/N]"]);
    assert_eq!(Transcript::end_of(state.path(), &launch, 15).read_all(true), ["Allow? [y/N]"]);
    launch.log = state.path().join("1.log").display().to_string();
    assert_eq!(Transcript::open(state.path(), &launch).length(), None);
}
