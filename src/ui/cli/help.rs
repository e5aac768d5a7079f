//! The first page of `--help`, with the commands grouped by purpose.

use clap::Command;

pub const WIDTH: usize = 100;

/// The everyday ones come first.
const GROUPS: [(&str, &[&str]); 6] = [
    ("Get work done", &["do", "run", "init", "add", "demo"]),
    ("See what happened", &["status", "report", "diff", "logs", "dashboard", "monitor"]),
    ("Steer", &["answer", "tell", "retry", "skip", "undo", "stop", "pr"]),
    ("Prepare and tidy up", &["check", "import", "template", "export", "archive", "clean", "reset-breaker"]),
    ("Connect other tools", &["worker", "mcp", "health", "schema", "completions", "man"]),
    ("For ralphflow's users", &["e2e", "summarize", "create-template"]),
];

/// clap knows only one heading for commands, so each group is rendered as the list of a command of its own.
pub fn grouped(command: Command) -> Command {
    let header = *command.get_styles().get_header();
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n\n");
    for (heading, names) in GROUPS {
        let members = names.iter().filter_map(|name| command.find_subcommand(name)).cloned();
        let list = Command::new("group")
            .subcommands(members.enumerate().map(|(place, member)| member.display_order(place)))
            .disable_help_subcommand(true)
            .max_term_width(WIDTH)
            .help_template("{subcommands}")
            .render_help();
        template += &format!("{header}{heading}:{header:#}\n{}\n", list.ansi());
    }
    command.help_template(format!("{template}{header}Options:{header:#}\n{{options}}{{after-help}}"))
}
