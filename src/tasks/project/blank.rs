//! A tracker or data file as it was before any work, for when no template can say.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// Keeps the title, the section headings, the header's keys and the head of the agent table.
pub fn tracker(text: &str, first_stage: &str) -> String {
    if let Ok(Value::Object(mut plan)) = serde_json::from_str(text) {
        plan.values_mut().filter_map(Value::as_array_mut).for_each(Vec::clear);
        return format!("{:#}\n", Value::Object(plan));
    }
    let mut kept: Vec<String> = Vec::new();
    let (mut in_header, mut in_fence, mut after_table_head) = (true, false, false);
    for line in text.lines().map(str::trim_end) {
        in_fence ^= line.trim_start().starts_with("```");
        in_header &= !line.starts_with("## ");
        let is_table_head = line.starts_with("| agent |");
        let is_rule = std::mem::replace(&mut after_table_head, is_table_head) && line.starts_with('|');
        if in_fence {
            continue;
        }
        let gap = |last: &String| !last.is_empty();
        if is_own_heading(line)
            || line == "---"
            || is_table_head
            || is_rule
            || line.is_empty() && kept.last().is_some_and(gap)
        {
            kept.push(line.into());
        } else if in_header {
            kept.extend(header(line, first_stage));
        }
    }
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    kept.join(line_end).trim_end().to_owned() + line_end
}

/// Keeps the title alone.
pub fn data(text: &str) -> String {
    let title = text.split_inclusive('\n').find(|line| !line.trim().is_empty());
    title.filter(|line| line.starts_with("# ") && is_own_heading(line)).unwrap_or_default().into()
}

/// A heading of the file's structure, not of one item.
fn is_own_heading(line: &str) -> bool {
    static OF_ITEM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^#+ +[A-Z][A-Z0-9]*(-[A-Za-z0-9]+)+:").expect("the pattern is valid"));
    (line.starts_with("# ") || line.starts_with("## ")) && !OF_ITEM.is_match(line)
}

fn header(line: &str, first_stage: &str) -> Option<String> {
    let (key, value) = line.strip_prefix("- ")?.split_once(':')?;
    let blank = match key {
        _ if !key.chars().all(|c| c.is_ascii_lowercase() || c == '_') => return None,
        "stage" if !first_stage.is_empty() => first_stage,
        _ if value.trim_start().starts_with('[') => "[]",
        _ => "none",
    };
    Some(format!("- {key}: {blank}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tracker_keeps_its_structure_and_loses_its_work() {
        let used = "# Edits\n\n- stage: ship\n- active_edit: ED-2\n- completed_edits: [ED-1]\n- [ ] ED-0: early\n\n\
            ## Agent Status\n\n| agent | edit |\n|---|---|\n| agent-1 | ED-2 |\n\n## Edits Queue\n- [x] ED-1: One\n\n\
            ## ED-1: One\n\n## Log\n```\n# output\n```\n- note: late\n<promise>ALL DONE</promise>\n";
        let blank = "# Edits\n\n- stage: plan\n- active_edit: none\n- completed_edits: []\n\n\
            ## Agent Status\n\n| agent | edit |\n|---|---|\n\n## Edits Queue\n\n## Log\n";
        assert_eq!(tracker(used, "plan"), blank);
        assert_eq!(tracker(&used.replace('\n', "\r\n"), "plan"), blank.replace('\n', "\r\n"));
    }

    #[test]
    fn a_json_plan_stays_json() {
        let blank = tracker(r#"{"project": "p", "userStories": [{"id": "US-1"}]}"#, "");
        assert_eq!(blank, "{\n  \"project\": \"p\",\n  \"userStories\": []\n}\n");
    }

    #[test]
    fn a_data_file_keeps_only_its_own_title() {
        assert_eq!(data("\n# Edits\n\n## ED-1: One\n"), "# Edits\n");
        assert_eq!(data("# ED-GROUP-a: First\n"), "");
    }
}
