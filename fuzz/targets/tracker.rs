//! Any text is refused with a place, or can be edited: an edit does what it says to its own item,
//! and no item appears, vanishes, or is ticked by accident.

#![no_main]

use std::path::Path;
use std::sync::Arc;

use ralph_fuzz::model::diagnostic::Diagnostic;
use ralph_fuzz::model::flow::Unit;
use ralph_fuzz::tasks::tracker::{
    Backlog, Config, Edit, Item, Mark, Options, TaskFile, Tracker, append_section, foreign, sections,
};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [text, note, choices] = ralph_fuzz::parts(input);
    let (text, note) = (String::from_utf8_lossy(text), String::from_utf8_lossy(note));
    let note = format!("{note}.");
    let readings: &[(&str, Unit)] = match text.starts_with(['{', '[']) {
        true => &[("prd.json", Unit::Auto)],
        false => &[("tasks.md", Unit::Auto), ("tasks.md", Unit::Heading), ("tracker.md", Unit::Box)],
    };
    for &(name, unit) in readings {
        match Tracker::parse(Path::new(name), text.to_string(), &Options { unit, ..Options::default() }) {
            Ok(tracker) => {
                drop(foreign::unfit(Path::new(name), &tracker));
                check_edits(name, tracker, &note, choices);
            }
            Err(problem) => check_refusal(&problem),
        }
    }
    if text.starts_with("---") {
        match backlog(&text).and_then(|folder| Tracker::of_backlog(Path::new("tasks"), folder)) {
            Ok(tracker) => check_edits("backlog", tracker, &note, choices),
            Err(problem) => check_refusal(&problem),
        }
    }
    let mut longer = text.to_string();
    append_section(&mut longer, "ZZ-1", &note, &note);
    assert_eq!(sections(&longer).pop().map(|last| last.id).as_deref(), Some("ZZ-1"), "a section is lost");
});

/// The files of a folder stand one after another, between lines of `===`. The one with no header is its settings.
fn backlog(text: &str) -> Result<Backlog, Diagnostic> {
    let mut backlog = Backlog::default();
    for (number, file) in text.split("===\n").enumerate() {
        let path = format!("file-{number:04}.md");
        match file.starts_with("---") {
            true => backlog.files.push(Arc::new(TaskFile::parse(Path::new(&path), file.into())?)),
            false => backlog.config = Config::parse(Path::new(&path), file)?,
        }
    }
    Ok(backlog)
}

fn check_refusal(problem: &Diagnostic) {
    assert!(problem.place.is_some() && !problem.render(Path::new("/"), false).is_empty());
}

fn check_edits(name: &str, mut tracker: Tracker, note: &str, choices: &[u8]) {
    assert!(matches!(tracker.edited(&[]), Ok(None)));
    let ticks: Vec<Edit> = tracker.items().iter().map(|item| Edit::Tick { id: item.id.clone() }).collect();
    let finished = tracker.edited(&ticks).expect("ticks were refused");
    let finished = finished.as_ref().unwrap_or(&tracker);
    assert_eq!(finished.items().len(), ticks.len(), "ticks changed the count");
    assert!(finished.items().iter().all(|item| item.mark == Mark::Done), "a tick is lost");

    for &choice in choices.iter().take(6) {
        let work: Vec<&Item> = tracker.items().iter().filter(|item| !item.is_step).collect();
        let item = work.get(usize::from(choice / 16) % work.len().max(1));
        let edit = choose(choice, item.map(|item| item.id.clone()).unwrap_or_default(), note.into());
        let story = || format!("{name} {edit:?}\n{:?}", tracker.text());
        let after = match tracker.edited(std::slice::from_ref(&edit)) {
            Ok(after) => after.unwrap_or_else(|| tracker.clone()),
            // A new item may have no place where it leaves the others alone. Progress always has one, unless a
            // note's `>` ends raw HTML that was left open, and so changes what the rest of the file means.
            Err(problem) if edit.item().is_none() || tracker.text().contains('<') => {
                return check_refusal(&problem);
            }
            Err(problem) => panic!("{problem}: {}", story()),
        };
        if let Err(broken) = compare(&tracker, &edit, &after) {
            panic!("{broken}: {}\n{:?}", story(), after.text());
        }
        (0..after.items().len()).for_each(|at| drop((after.body(at), after.context(at))));
        drop(after.reading());
        tracker = after;
    }
}

fn choose(choice: u8, id: String, text: String) -> Edit {
    match choice % 16 {
        0 => Edit::Claim { id, agent: "agent-1".into(), stage: text },
        1 => Edit::Release { id },
        2 => Edit::Tick { id },
        3 => Edit::Skip { id, reason: text },
        4 => Edit::Fail { id, reason: text },
        5 => Edit::Ask { id, question: text },
        6 => Edit::Answer { id, text },
        7 => Edit::Forget { id, texts: vec![text] },
        8 => Edit::Reopen { id, hint: Some(text) },
        9 => Edit::ShowBlocked { id, blocked: true },
        10 => Edit::SetRound { id, round: 2 },
        11 => Edit::AddDependencies { id, on: vec!["ZZ-9".into()] },
        12 => Edit::RecordQueued { names: vec!["ZZ-8".into()] },
        13 => Edit::AgentRow { agent: "agent-1".into(), item: Some(id), stage: text, at: "now".into() },
        14 => Edit::Add { id: None, title: text.clone(), body: text, depends_on: vec![] },
        _ => Edit::Add { id: Some("ZZ-7".into()), title: text.clone(), body: text, depends_on: vec![id] },
    }
}

fn compare(before: &Tracker, edit: &Edit, after: &Tracker) -> Result<(), &'static str> {
    let must = |holds: bool, broken| if holds { Ok(()) } else { Err(broken) };
    let (old, new) = (before.items(), after.items());
    if let Edit::Add { id, .. } = edit {
        let done = |items: &[Item]| items.iter().filter(|item| item.mark == Mark::Done).count();
        let may_be_there = id.as_ref().is_none_or(|id| before.find(id).is_some()) && new.len() == old.len();
        must(may_be_there || new.len() == old.len() + 1, "an addition changed the count by other than one")?;
        return must(done(old) == done(new), "an addition changed a tick");
    }
    must(old.len() == new.len(), "the count changed")?;
    for (old, new) in old.iter().zip(new) {
        must(old.id == new.id && old.title == new.title, "an item was renamed")?;
        if edit.item() != Some(&old.id) {
            let is_done = |item: &Item| item.mark == Mark::Done;
            must(old.is_step || is_done(old) == is_done(new), "another item's tick changed")?;
            continue;
        }
        let is_unclear = |why: &str| why.contains("no agreed meaning");
        let took = match (edit, &new.mark) {
            (Edit::Tick { .. }, mark) => *mark == Mark::Done,
            (Edit::Reopen { .. }, mark) => *mark == Mark::Open,
            (Edit::AddDependencies { .. }, _) => new.depends_on.iter().any(|need| need.id == "ZZ-9"),
            (_, mark) if old.mark == Mark::Done => *mark == Mark::Done,
            (_, Mark::Waiting(why)) if is_unclear(why) => true,
            (Edit::Skip { .. }, mark) => matches!(mark, Mark::Skipped(_)),
            (Edit::Fail { .. }, mark) => matches!(mark, Mark::Failed(_)),
            (Edit::Ask { .. }, mark) => matches!(mark, Mark::Waiting(_)),
            (_, mark) => *mark != Mark::Done,
        };
        must(took, "the edit did not take")?;
    }
    Ok(())
}
