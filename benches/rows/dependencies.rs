//! Items that wait for each other.

use crate::harness::{Bench, Line, Work, processor_seconds};

const ITEMS: usize = 200;
const AGENTS: usize = 8;

/// The agent takes its time from the end of its item's title.
const SLEEP_AS_TITLED: &str = "sleep ${RALPH_ITEM_TITLE##* }";

/// Each item takes 0.1 to 0.5 s and needs up to three earlier ones; the file lists them in no order.
/// Gives the work, and the time that no schedule can beat.
fn random_graph(seed: u64) -> (Work, f64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut items, mut links, mut earliest_ends, mut total) = (Vec::new(), String::new(), Vec::new(), 0.0);
    for item in 0..ITEMS {
        let seconds = f64::from(random.u32(10..=50)) / 100.0;
        let count = random.usize(0..=3);
        let needs = random.choose_multiple(0..item, count);
        earliest_ends.push(seconds + needs.iter().map(|&need| earliest_ends[need]).fold(0.0, f64::max));
        total += seconds;
        items.push(format!("- [ ] A-{item}: Work for {seconds}\n"));
        let names: Vec<String> = needs.iter().map(|need| format!("A-{need}")).collect();
        links += &format!("- A-{item}: [{}]\n", names.join(", "));
    }
    random.shuffle(&mut items);
    let checklist = format!("## Dependencies\n{links}\n## Items\n{}", items.concat());
    let bound = earliest_ends.into_iter().fold(total / AGENTS as f64, f64::max);
    (Work { checklist, ..Work::new(ITEMS, AGENTS, SLEEP_AS_TITLED) }, bound)
}

pub fn graph(bench: &Bench) -> Vec<Line> {
    let runs = (0..bench.rounds(3) as u64).map(random_graph).map(|(work, bound)| (work.ralph(), bound));
    let (ours, bound) = runs.max_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1))).unwrap();
    let title = "A random dependency graph of 200 items, 8 agents";
    vec![Line::against(title, ours, "the larger of critical path and work ÷ 8", bound).at_most(1.15)]
}

fn linked(items: usize) -> String {
    let link = |number: usize| format!("- [ ] A-{number}: Next (depends on A-{})\n", number - 1);
    format!("- [ ] A-1: First\n{}", (2..=items).map(link).collect::<String>())
}

pub fn links(bench: &Bench) -> Vec<Line> {
    let each = |items: usize| {
        let work = Work { checklist: linked(items), ..Work::new(items, 1, "") };
        processor_seconds(|| assert_eq!(work.ralph_counting().1, items, "launches")) / items as f64
    };
    let [short, long] = bench.medians(1, || [each(1000), each(10_000)]);
    vec![
        Line::against("Processor time for an item in a chain of 10,000", long, "of 1,000", short)
            .at_most(1.5),
    ]
}

pub fn chain(_: &Bench) -> Vec<Line> {
    let checklist = linked(10);
    // An agent that cannot see the work of all before it fails, and so costs a launch.
    let task = "sleep 0.2; [ $(ls | grep -c work-) = $((${RALPH_ITEM_ID#A-} - 1)) ] || exit 1";
    let (_, launches) = Work { checklist, ..Work::new(10, 4, task).in_worktrees() }.ralph_counting();
    vec![Line::alone("Launches for a chain of 10 items, 4 agents", launches as f64, "").at_most(10.0)]
}
