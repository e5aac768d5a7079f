//! A version 1 flow on the real claude, whose shell ticks the tracker and then interrupts claude.

use serde_json::json;

use crate::rig::Rig;

const FLOW: &str = "name: sample\nversion: 1\nloops:\n  tdd-loop:\n    prompt: prompt.md\n    tracker: tracker.md\n    \
    completion: ALL DONE\n    multi_agent: {enabled: true, max_agents: 4, agent_placeholder: '{{AGENT_NAME}}'}\n";

const TICK_MINE: &str = r#"cd .ralph-flow/app
until (set -C; echo "$1" > .tracker-lock) 2>/dev/null; do sleep 0.1; done
grep "{agent: $1, status: in_progress}" tracker.md | cut -d' ' -f4 >> "$OUT/ticked"
sed -i "s/^- \[ \] \(.*\) {agent: $1, status: in_progress}/- [x] \1 {completed}/" tracker.md
rm .tracker-lock
"#;

#[test]
fn three_agents_tick_their_own_items_and_interrupt_themselves() {
    let rig = Rig::new("claude");
    let queue: String =
        (1..=6).map(|n| format!("- [ ] TC-{n}: Case {n} {{agent: -, status: pending}}\n")).collect();
    rig.write(".ralph-flow/app/ralphflow.yaml", FLOW)
        .write(".ralph-flow/app/prompt.md", "You are {{AGENT_NAME}}.\n");
    rig.write(
        ".ralph-flow/app/tracker.md",
        format!("## Dependencies\n- TC-6: [TC-5]\n\n## Cases Queue\n{queue}"),
    );
    rig.write("tick.sh", TICK_MINE);
    let steps = json!([{"meet": 3, "shell": "sh tick.sh {{me}}; kill -INT $PPID"}, {"text": "Still here."}]);
    let scenes = json!([{"when": ["You are (?P<me>agent-[0-9])"], "steps": steps}]);

    let run = rig.play(&scenes, &["run", "tdd", "--agents", "3", "--json"]).exits(0);
    let mut ticked = rig.noted("ticked");
    ticked.sort();
    assert_eq!(ticked, ["TC-1:", "TC-2:", "TC-3:", "TC-4:", "TC-5:", "TC-6:"]);
    assert_eq!(run.events("launch_started").len(), 6);
    assert_eq!(rig.states(&[]), ["done"; 6]);
}
