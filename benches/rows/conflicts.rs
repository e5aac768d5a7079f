//! Items that all change one file.

use crate::harness::{Bench, Line, Work};

const ITEMS: usize = 16;

/// The launches for 16 items, whose agents resolve any conflict rightly.
fn launches(file: &str, task: &str) -> f64 {
    let project = Work::new(ITEMS, 8, &format!("sleep 0.3\n{task}")).project();
    project.write(file, "The first line\n").commit();
    project.ralph(&["run", "--agents", "8"]).exits(0);
    assert_eq!(project.read(file).matches("A-").count(), ITEMS, "items in {file}");
    project.noted("launches").len() as f64
}

pub fn conflicts(_: &Bench) -> Vec<Line> {
    let add = "if grep -q '^<<<' CHANGELOG.md; then sed -i '/^[<=>]/d' CHANGELOG.md; \
               else echo \"- $RALPH_ITEM_ID\" >> CHANGELOG.md; fi";
    let rewrite = "echo $({ grep -o 'A-[0-9]*' list; echo $RALPH_ITEM_ID; } | sort -u) > list";
    vec![
        Line::alone(
            "Launches for 16 items that each add a changelog line, 8 agents",
            launches("CHANGELOG.md", add),
            "",
        )
        .at_most(16.0),
        Line::alone("Launches for 16 items that rewrite the same line", launches("list", rewrite), "")
            .at_most(32.0),
    ]
}
