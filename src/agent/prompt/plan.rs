//! What an agent is told of the plan that its item comes from.

use super::appendix::fenced;
use crate::model::text;

const BYTES_OF_GENERAL_TEXT: usize = 24_000;

/// A heading and its text. Paths are relative to the project.
pub fn section(file: &str, general_text: &str, documents: &[String]) -> (String, String) {
    let mut parts = vec![format!(
        "This item is from the plan `{file}`. ralph ticks the plan and gives out its other items, so leave \
         that file as it is and where it is, whatever it says. A step that is ticked is done already."
    )];
    if !general_text.is_empty() {
        let shown = text::abridge(general_text, BYTES_OF_GENERAL_TEXT);
        let cut = if general_text.len() > BYTES_OF_GENERAL_TEXT {
            " It is shortened; the file has all of it."
        } else {
            ""
        };
        parts.push(format!(
            "The plan also says this, and its rules hold for this item.{cut}\n\n{}",
            fenced(&shown)
        ));
    }
    if !documents.is_empty() {
        parts.push(format!(
            "These documents belong to the plan. Read what bears on this item.\n\n{}",
            fenced(&documents.join("\n"))
        ));
    }
    ("The plan".into(), parts.join("\n\n"))
}
