//! Makes docs/commands.md from each command's `--help`.

use std::sync::LazyLock;

use regex::Regex;

const INTRODUCTION: &str = "# Commands\n\n\
    This page is made from each command's `--help`, which also has examples. \
    The [exit codes](concepts.md#exit-codes) are the same for all.\n";

/// A heading in group 1, or else an argument's name in group 2 and its meaning, which may wrap, in group 3.
static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(\w[\w ]*):$|^ {2,6}([-<\[]\S*(?: \S+)*)(.*(?:\n+ {7,}.*)*)").unwrap()
});
/// The first paragraph of a meaning has no full stop.
static NEXT_PARAGRAPH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\.?\n *\n +([A-Z])").unwrap());
/// Help shows the value that a variable has at the moment.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\[env: \w+)=[^\]]*").unwrap());

/// A flag or a positional argument.
struct Argument {
    heading: String,
    name: String,
    meaning: String,
}

impl Argument {
    /// Such as `--flow`, for `-f, --flow <NAME|PATH>`.
    fn long_flag(&self) -> Option<&str> {
        self.name.split(' ').find(|word| word.starts_with("--"))
    }

    fn is_a_flag_among(&self, others: &[Argument]) -> bool {
        self.long_flag().is_some()
            && others.iter().any(|other| other.name == self.name && other.meaning == self.meaning)
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn arguments(help: &str) -> Vec<Argument> {
    let (before_examples, _) = help.split_once("\nExample").unwrap();
    let mut heading = String::new();
    let mut all = Vec::new();
    for found in ENTRY.captures_iter(before_examples) {
        if let Some(new_heading) = found.get(1) {
            heading = new_heading.as_str().to_owned();
        } else if &found[2] != "-h, --help" {
            let without_values = VARIABLE.replace_all(&found[3], "$1");
            let meaning = one_line(&NEXT_PARAGRAPH.replace_all(&without_values, ". $1"));
            all.push(Argument { heading: heading.clone(), name: found[2].to_owned(), meaning });
        }
    }
    all
}

/// The long names of those of `flags` that are among `others`, or of those that are not.
fn flag_names(flags: &[Argument], others: &[Argument], is_among: bool) -> Vec<String> {
    let chosen = flags.iter().filter(|flag| flag.is_a_flag_among(others) == is_among);
    chosen.filter_map(Argument::long_flag).map(|name| format!("`{name}`")).collect()
}

fn in_words(names: &[String]) -> String {
    match names.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// A sentence for the flags that a command shares with `ralph run`, in whichever form is shorter.
fn shared_flags(own: &[Argument], of_run: &[Argument]) -> String {
    let shared = flag_names(of_run, own, true);
    let missing = flag_names(of_run, own, false);
    if shared.is_empty() {
        String::new()
    } else if missing.is_empty() {
        "\nIt takes the flags of [`run`](#ralph-run).\n".to_owned()
    } else if missing.len() < shared.len() {
        format!("\nIt takes the flags of [`run`](#ralph-run), except {}.\n", in_words(&missing))
    } else {
        format!("\nIt shares {} with `run`.\n", in_words(&shared))
    }
}

fn section(command: &str, help: &str, of_run: &[Argument]) -> String {
    let (about, rest) = help.split_once("\nUsage: ").unwrap();
    let usage = rest.lines().next().unwrap().trim_end();
    let mut text = format!("\n## {command}\n");
    if usage != command && usage != format!("{command} [OPTIONS]") {
        text += &format!("\n`{usage}`\n");
    }
    let notes = rest.split("\n\n").skip_while(|part| !part.starts_with("Example")).skip(1);
    for paragraph in about.split("\n\n").chain(notes) {
        text += &format!("\n{}.\n", one_line(paragraph).trim_end_matches('.'));
    }

    let own = arguments(help);
    let mut list = String::new();
    let mut heading = "";
    for argument in own.iter().filter(|argument| !argument.is_a_flag_among(of_run)) {
        let has_plain_heading = argument.heading == "Arguments" || argument.heading == "Options";
        if !has_plain_heading && argument.heading != heading {
            heading = argument.heading.as_str();
            list += &format!("\n**{heading}**\n\n");
        } else if list.is_empty() {
            list.push('\n');
        }
        list += &format!("- `{}`: {}\n", argument.name, argument.meaning);
    }
    format!("{text}{list}{}", shared_flags(&own, of_run))
}

/// `helps` has each command with its help. A flag that `ralph run` has too is described only there.
pub fn render(helps: &[(String, String)]) -> String {
    let (_, help_of_run) = helps.iter().find(|(command, _)| command == "ralph run").unwrap();
    let of_run = arguments(help_of_run);
    let mut page = INTRODUCTION.to_owned();
    for (command, help) in helps {
        let described_elsewhere: &[Argument] = if command == "ralph run" { &[] } else { &of_run };
        page += &section(command, help, described_elsewhere);
    }
    page
}
