//! The 21 loops of ralphflow's six templates, as small flows in the same forms.

use crate::support::Sandbox;

pub const AGENT: &str = "exec sh agent.sh";

const PENDING: &str = " {agent: -, status: pending}";
const ROOT_CAUSE: &str = " — root cause: a slip {agent: -, status: pending}";
const COMPLETED: &str = " {completed}";
const BY_AGENT: &str = " {agent: $me, status: completed}";

/// One loop, and how the stand-in agent treats its queue.
#[derive(Clone, Copy)]
pub struct Form {
    key: &'static str,
    agents: usize,
    queue: &'static str,
    id: &'static str,
    /// The loop's own data file.
    data: &'static str,
    /// The loop whose data file it makes items of, and the ids there.
    from: (usize, &'static str),
    /// The loop whose data file gets a section for each finished item, and the id there.
    to: Option<(usize, &'static str)>,
    /// What follows the title of the line that it adds to the next loop's queue.
    push: Option<&'static str>,
    opens: &'static str,
    /// What follows a ticked title; or `moved` to Delivered; or `never`, where no queue is kept.
    closes: &'static str,
    rescans: bool,
}

const fn solo(key: &'static str, queue: &'static str, id: &'static str, from: (usize, &'static str)) -> Form {
    Form {
        key,
        agents: 1,
        queue,
        id,
        data: "",
        from,
        to: None,
        push: None,
        opens: "",
        closes: "",
        rescans: false,
    }
}

const fn team(
    key: &'static str,
    agents: usize,
    queue: &'static str,
    id: &'static str,
    from: (usize, &'static str),
) -> Form {
    Form { agents, opens: PENDING, closes: COMPLETED, ..solo(key, queue, id, from) }
}

/// A first loop, whose items are the sections of its own data file.
const fn intake(key: &'static str, queue: &'static str, id: &'static str, data: &'static str) -> Form {
    Form { data, rescans: true, ..solo(key, queue, id, (0, id)) }
}

pub const CODE_IMPLEMENTATION: &[Form] = &[
    Form {
        to: Some((1, "TASK")),
        push: Some(PENDING),
        rescans: false,
        ..intake("story-loop", "Stories", "STORY", "stories.md")
    },
    Form { data: "tasks.md", ..team("tasks-loop", 4, "Tasks", "TASK", (1, "TASK")) },
    Form { closes: "moved", ..solo("delivery-loop", "Delivery", "STORY", (0, "STORY")) },
];

const RESEARCH: &[Form] = &[
    Form { closes: "never", push: Some(PENDING), ..intake("discovery-loop", "Topics", "TOPIC", "topics.md") },
    Form {
        data: "findings.md",
        to: Some((1, "FINDING")),
        ..team("research-loop", 4, "Topics", "TOPIC", (0, "TOPIC"))
    },
    Form {
        data: "stories.md",
        to: Some((2, "STORY")),
        ..solo("story-loop", "Stories", "STORY", (1, "FINDING"))
    },
    Form { closes: "never", ..solo("document-loop", "", "", (2, "STORY")) },
];

pub const TDD: &[Form] = &[
    Form { to: Some((1, "TC")), push: Some(""), ..intake("spec-loop", "Specs", "SPEC", "specs.md") },
    Form { data: "test-cases.md", ..team("tdd-loop", 4, "Test Cases", "TC", (1, "TC")) },
    Form {
        data: "verifications.md",
        to: Some((2, "VERIFY")),
        rescans: true,
        ..solo("verify-loop", "Verifications", "VERIFY", (0, "SPEC"))
    },
];

const DEBUGGING: &[Form] = &[
    Form { push: Some(""), ..intake("investigate-loop", "Bugs", "BUG", "bugs.md") },
    Form {
        data: "hypotheses.md",
        to: Some((1, "HYP")),
        push: Some(ROOT_CAUSE),
        closes: BY_AGENT,
        ..team("hypothesize-loop", 3, "Hypotheses", "BUG", (0, "BUG"))
    },
    Form {
        data: "fixes.md",
        to: Some((2, "FIX")),
        closes: BY_AGENT,
        ..team("fix-loop", 3, "Fixes", "BUG", (1, "HYP"))
    },
];

const DESIGN_REVIEW: &[Form] = &[
    intake("explore-loop", "Ideas", "IDEA", "ideas.md"),
    Form {
        data: "designs.md",
        to: Some((1, "DESIGN")),
        rescans: true,
        ..solo("design-loop", "Designs", "DESIGN", (0, "IDEA"))
    },
    team("review-loop", 2, "Designs", "DESIGN", (1, "DESIGN")),
    Form {
        data: "plans.md",
        to: Some((3, "PLAN")),
        rescans: true,
        ..solo("plan-loop", "Plans", "PLAN", (1, "DESIGN"))
    },
];

const CODE_REVIEW: &[Form] = &[
    intake("collect-loop", "Changesets", "CS", "changesets.md"),
    team("spec-review-loop", 3, "Changesets", "CS", (0, "CS")),
    Form {
        data: "issues.md",
        to: Some((2, "ISSUE")),
        ..team("quality-review-loop", 3, "Changesets", "CS", (0, "CS"))
    },
    team("fix-loop", 3, "Issues", "ISSUE", (2, "ISSUE")),
];

fn folder(forms: &[Form], index: usize) -> String {
    format!("{index:02}-{}", forms[index].key)
}

fn data_file(forms: &[Form], index: usize) -> String {
    format!("{}/{}", folder(forms, index), forms[index].data)
}

fn yaml(forms: &[Form], index: usize) -> String {
    let (Form { key, agents, data, .. }, folder) = (forms[index], folder(forms, index));
    let mut keys = vec![
        format!("order: {index}\nname: The {key}\nprompt: {folder}/prompt.md\ntracker: {folder}/tracker.md"),
        format!("stages: [first, second]\ncompletion: ALL OF {key} DONE\ncadence: 0"),
    ];
    keys.extend((!data.is_empty()).then(|| format!("data_files: [{}]", data_file(forms, index))));
    keys.extend(index.checked_sub(1).map(|before| format!("fed_by: [{}]", forms[before].key)));
    keys.push(if agents == 1 {
        "multi_agent: false".into()
    } else {
        format!(
            "multi_agent: {{enabled: true, max_agents: {agents}, strategy: tracker-lock, agent_placeholder: \"{{{{AGENT_NAME}}}}\"}}\n\
             lock: {{file: {folder}/.tracker-lock, type: echo, stale_seconds: 60}}\nworktree: {{strategy: shared, auto_merge: true}}"
        )
    });
    format!("  {key}:\n    {}\n", keys.join("\n").replace('\n', "\n    "))
}

fn tracker(Form { key, agents, queue, closes, .. }: Form) -> String {
    let head = if agents == 1 {
        "- active_thing: none\n- stage: first\n- completed_things: []\n\n---\n"
    } else {
        "- completed_things: []\n\n## Agent Status\n\n| agent | active_thing | stage | last_heartbeat |\n|---|---|---|---|\n\n---\n\n## Dependencies\n"
    };
    let queue = if queue.is_empty() { String::new() } else { format!("\n## {queue} Queue\n") };
    let delivered = if closes == "moved" { "\n## Delivered\n" } else { "" };
    format!("# {key} — Tracker\n\n{head}{queue}{delivered}\n## Log\n")
}

fn prompt(forms: &[Form], index: usize) -> String {
    let Form { key, agents, queue, id, from, to, push, opens, closes, rescans, .. } = forms[index];
    let me = if agents == 1 { "solo" } else { "{{AGENT_NAME}}" };
    let mut lines = vec![
        format!("app={{{{APP_NAME}}}} me={me} folder={} phrase='ALL OF {key} DONE'", folder(forms, index)),
        format!(
            "queue='{queue}' id={id} opens='{opens}' closes=\"{closes}\" rescans={}",
            if rescans { "yes" } else { "no" }
        ),
        format!("from={} from_id={}", data_file(forms, from.0), from.1),
    ];
    lines.extend(to.map(|(to, id)| format!("to={} to_id={id}", data_file(forms, to))));
    lines.extend(push.map(|form| {
        let Form { queue, id, .. } = forms[index + 1];
        format!("push={} push_queue='{queue}' push_id={id} push_form='{form}'", folder(forms, index + 1))
    }));
    lines.join("\n") + "\n"
}

/// A fresh flow named `app`, as ralphflow's `init` leaves one.
pub fn flow(forms: &[Form]) -> Sandbox {
    let sandbox = Sandbox::new();
    let loops: String = (0..forms.len()).map(|index| yaml(forms, index)).collect();
    let write = |path: String, text: String| sandbox.write(&format!(".ralph-flow/app/{path}"), text);
    write("ralphflow.yaml".into(), format!("name: sample\nversion: 1\ndir: .ralph-flow\nloops:\n{loops}"));
    for (index, form) in forms.iter().enumerate() {
        write(format!("{}/prompt.md", folder(forms, index)), prompt(forms, index));
        write(format!("{}/tracker.md", folder(forms, index)), tracker(*form));
        if !form.data.is_empty() {
            write(data_file(forms, index), "# Things\n".into());
        }
    }
    sandbox.write("agent.sh", include_str!("agent.sh"));
    sandbox
}

/// Writes a section into the first loop's data file, as a user does.
pub fn ask_for(sandbox: &Sandbox, forms: &[Form], number: usize) {
    let path = format!(".ralph-flow/app/{}", data_file(forms, 0));
    sandbox.write(&path, format!("{}\n## {}-{number}: Thing {number}\n", sandbox.read(&path), forms[0].id));
}

fn worked_on(sandbox: &Sandbox) -> Vec<String> {
    let mut launches = sandbox.noted("launches");
    launches.retain(|launch| !launch.ends_with(" scan") && !launch.ends_with(" idle"));
    launches.sort();
    launches
}

fn each_item_once(forms: &[Form], count: usize) -> Vec<String> {
    let with_queue = forms.iter().filter(|form| form.closes != "never");
    let mut all: Vec<String> = with_queue
        .flat_map(|form| (1..=count).map(|number| format!("{} {}-{number}", form.key, form.id)))
        .collect();
    all.sort();
    all
}

fn runs_and_takes_later_work(forms: &[Form]) {
    let sandbox = flow(forms);
    (1..=2).for_each(|number| ask_for(&sandbox, forms, number));
    let run = || sandbox.ralph(&["e2e", "--agents", "3", "--command", AGENT]).exits(0);
    sandbox.ralph(&["check", "--command", AGENT]).exits(0);
    run();
    assert_eq!(worked_on(&sandbox), each_item_once(forms, 2));
    let launches = sandbox.noted("launches");
    assert!(!launches.iter().any(|launch| launch.ends_with(" idle")), "{launches:?}");

    run();
    assert_eq!(sandbox.noted("launches"), launches, "a finished flow launches nobody");

    ask_for(&sandbox, forms, 3);
    run();
    assert_eq!(worked_on(&sandbox), each_item_once(forms, 3));
    let last = sandbox.read(&format!(".ralph-flow/app/{}/tracker.md", folder(forms, forms.len() - 1)));
    assert!(last.contains("-3: Thing 3") || last.contains("saw 3"), "{last}");
}

#[test]
fn code_implementation() {
    runs_and_takes_later_work(CODE_IMPLEMENTATION);
}

#[test]
fn research() {
    runs_and_takes_later_work(RESEARCH);
}

#[test]
fn tdd_implementation() {
    runs_and_takes_later_work(TDD);
}

#[test]
fn systematic_debugging() {
    runs_and_takes_later_work(DEBUGGING);
}

#[test]
fn design_review() {
    runs_and_takes_later_work(DESIGN_REVIEW);
}

#[test]
fn code_review() {
    runs_and_takes_later_work(CODE_REVIEW);
}
