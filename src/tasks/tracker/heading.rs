//! What the headings above a box say about it.

use super::contents::Options;
use super::fields;
use super::lines::{Line, is_space, trim};

const OPTIONAL: [&str; 3] = ["optional", "future", "nice to have"];
/// "Future work" is optional; "Future-proof the API" is not.
const NOUNS: [&str; 13] = [
    "enhancements",
    "improvements",
    "work",
    "tasks",
    "items",
    "features",
    "ideas",
    "extras",
    "plans",
    "considerations",
    "steps",
    "additions",
    "goals",
];
const PHASES: [&str; 6] = ["phase", "wave", "epic", "milestone", "sprint", "stage"];

/// The level and title of a `## Title` line.
pub fn atx<'a>(line: &Line<'a>) -> Option<(usize, &'a str)> {
    let title = line.rest.trim_start_matches('#');
    let level = line.rest.len() - title.len();
    let is_heading = (1..=6).contains(&level) && (title.is_empty() || title.starts_with(is_space));
    if is_heading && line.quotes == 0 && line.indent < 4 {
        let title = trim(title);
        let unclosed = title.trim_end_matches('#');
        Some((level, if unclosed.ends_with(is_space) { trim(unclosed) } else { title }))
    } else {
        None
    }
}

/// The level that a line of `=` or `-` gives to the text above it.
pub fn underline(line: &Line) -> Option<usize> {
    let rule = trim(line.rest);
    let is_all = |letter| line.quotes == 0 && rule.len() > 1 && rule.bytes().all(|byte| byte == letter);
    [b'=', b'-'].into_iter().position(is_all).map(|index| index + 1)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Other,
    Queue,
    /// A queue for people.
    Escalations,
    /// Where ralphflow's delivery loop moves its finished items.
    Delivered,
    Dependencies,
}

/// The settings in force under a heading, its subheadings included.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scope {
    pub level: usize,
    pub role: Role,
    pub ignored: bool,
    pub optional: bool,
    pub phase: u32,
}

/// Phases count up through the file whatever their numbers, which may start again under another heading.
#[derive(Default)]
pub struct PhaseCounter(u32);

impl PhaseCounter {
    /// The phase under the next heading, given that of the heading around it. 0 is none.
    /// What follows a nested phase waits for it.
    pub fn enter(&mut self, starts_a_phase: bool, outer: u32) -> u32 {
        self.0 += u32::from(starts_a_phase);
        if starts_a_phase || outer > 0 { self.0 } else { 0 }
    }
}

pub struct Outline {
    ignore: Vec<String>,
    optional: Vec<String>,
    open: Vec<Scope>,
    phases: PhaseCounter,
}

impl Outline {
    pub fn new(options: &Options) -> Self {
        let all = |names: &[String]| names.iter().map(|name| words(name)).collect::<Vec<_>>();
        let mut optional = all(&options.optional_sections);
        if optional.is_empty() {
            optional = OPTIONAL.map(String::from).into();
        }
        Self { ignore: all(&options.ignore), optional, open: Vec::new(), phases: PhaseCounter::default() }
    }

    pub fn enter(&mut self, level: usize, title: &str) -> Scope {
        self.open.retain(|outer| outer.level < level);
        let mut scope = Scope { level, ..self.open.last().copied().unwrap_or_default() };
        let parts = parts(title);
        let is_optional = |part: &String| {
            let short =
                part.rsplit_once(' ').filter(|(_, noun)| NOUNS.contains(noun)).map(|(short, _)| short);
            self.optional.iter().any(|name| name == part || Some(name.as_str()) == short)
        };
        scope.optional |= parts.iter().any(is_optional);
        scope.ignored |= parts.iter().any(|part| self.ignore.contains(part));
        scope.role = match role(level, title) {
            Role::Other if scope.role != Role::Dependencies => scope.role,
            role => role,
        };
        scope.phase = self.phases.enter(is_phase(title), scope.phase);
        self.open.push(scope);
        scope
    }
}

/// Lower-case words, without emoji, punctuation or leading numbering.
fn words(text: &str) -> String {
    let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut words: Vec<&str> = words.collect();
    words.drain(..words.iter().position(|word| word.contains(char::is_alphabetic)).unwrap_or(0));
    words.join(" ").to_lowercase()
}

/// The whole title, then each piece of `Phase 5: Polish (Optional)`.
fn parts(title: &str) -> Vec<String> {
    let pieces = title.split([':', '(', ')', '[', ']', '—', '–', '|', ',', '/']).flat_map(|p| p.split(" - "));
    std::iter::once(title).chain(pieces).map(words).filter(|part| !part.is_empty()).collect()
}

pub fn role(level: usize, title: &str) -> Role {
    let name = words(title.split(['(', '[']).next().unwrap_or(title));
    match name.as_str() {
        _ if fields::names_dependencies(&name) => Role::Dependencies,
        _ if level != 2 => Role::Other,
        "escalation queue" => Role::Escalations,
        "delivered" => Role::Delivered,
        _ if name == "queue" || name.ends_with(" queue") => Role::Queue,
        _ => Role::Other,
    }
}

pub fn is_phase(title: &str) -> bool {
    let title = words(title);
    let mut words = title.split(' ');
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let is_number = |word: &str| word.starts_with(|letter: char| letter.is_ascii_digit());
    let is_ordinal = is_number(second)
        || second.len() == 1
        || (!second.is_empty() && second.bytes().all(|byte| b"ivx".contains(&byte)));
    (PHASES.contains(&first) && is_ordinal)
        || (first, second) == ("final", "phase")
        || first.strip_prefix('m').is_some_and(|number| number.parse::<u32>().is_ok())
}
