mod dependencies;
mod edits;
mod forms;
mod plans;
mod prd;
mod properties;
mod queue;
mod sections;

use super::*;

impl Tracker {
    #[track_caller]
    pub fn text_after(&self, edits: &[Edit]) -> String {
        let edited = self.edited(edits).unwrap_or_else(|problem| panic!("{problem}\n{}", self.text));
        edited.map_or_else(|| self.text.clone(), |edited| edited.text)
    }
}

fn read(name: &str, text: &str) -> Result<Tracker> {
    Tracker::parse(Path::new(name), text.into(), &Options::default())
}

fn plain(text: &str) -> Tracker {
    read("tasks.md", text).unwrap()
}

/// Applies the edits one at a time, reading the text afresh after each.
fn edited(name: &str, text: &str, edits: &[Edit]) -> Tracker {
    let apply =
        |tracker: Tracker, edit: &Edit| read(name, &tracker.text_after(std::slice::from_ref(edit))).unwrap();
    edits.iter().fold(read(name, text).unwrap(), apply)
}

/// One letter for each item: open, done, skipped, waiting or failed.
fn marks(tracker: &Tracker) -> String {
    let letter = |item: &Item| match item.mark {
        Mark::Open => 'o',
        Mark::Done => 'd',
        Mark::Skipped(_) => 's',
        Mark::Waiting(_) => 'w',
        Mark::Failed(_) => 'f',
    };
    tracker.items().iter().map(letter).collect()
}

fn needs(found: &[Dependency]) -> Vec<&str> {
    found.iter().map(|dependency| dependency.id.as_str()).collect()
}

fn line_of(problem: &Diagnostic) -> usize {
    problem.place.as_ref().unwrap().line
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.into()).collect()
}

fn claim(id: &str) -> Edit {
    Edit::Claim { id: id.into(), agent: "agent-1".into(), stage: "red".into() }
}

fn release(id: &str) -> Edit {
    Edit::Release { id: id.into() }
}

fn tick(id: &str) -> Edit {
    Edit::Tick { id: id.into() }
}

fn skip(id: &str, reason: &str) -> Edit {
    Edit::Skip { id: id.into(), reason: reason.into() }
}

fn fail(id: &str, reason: &str) -> Edit {
    Edit::Fail { id: id.into(), reason: reason.into() }
}

fn ask(id: &str, question: &str) -> Edit {
    Edit::Ask { id: id.into(), question: question.into() }
}

fn answer(id: &str, text: &str) -> Edit {
    Edit::Answer { id: id.into(), text: text.into() }
}

fn reopen(id: &str) -> Edit {
    Edit::Reopen { id: id.into(), hint: None }
}

fn add(id: Option<&str>, title: &str, body: &str, depends_on: &[&str]) -> Edit {
    Edit::Add {
        id: id.map(String::from),
        title: title.into(),
        body: body.into(),
        depends_on: strings(depends_on),
    }
}

fn record(names: &[&str]) -> Edit {
    Edit::RecordQueued { names: strings(names) }
}
