//! What the engine adds to a filled template, so that no agent works without its item or its feedback.
//!
//! Other people's text goes in fences and every tag in inline code, in the middle of a sentence. So
//! none of it counts as a reply, even when an agent repeats only a part.

use super::context::{Context, Item, ReplyRules};
use super::filled::{Filled, Printed};
use super::test_rules;
use crate::agent::outputs;

/// A template that leaves nothing out, and needs no rules, stays as it is to the byte.
pub fn complete(filled: Filled, context: &Context) -> String {
    let Filled { mut text, printed, .. } = filled;
    if let Some(item) = context.item.as_ref().and_then(|item| missing_from_item(item, printed))
        && !context.sections.iter().any(|(_, body)| body.contains(&item))
    {
        section(&mut text, "Your item", &item);
    }
    // Without our rules, the agent takes itself through the stages.
    let names_stage = printed.stage && !printed.other_stage;
    if context.rules.is_some() && context.stages.len() > 1 && !names_stage {
        let (all, now) = (context.stages.join(", "), &context.stage);
        section(&mut text, "Your stage", &format!("The stages are {all}. Do only this one now: {now}."));
    }
    for (heading, body) in &context.sections {
        section(&mut text, heading, body);
    }
    let about_tests = test_rules::explain(&context.tests);
    if !about_tests.is_empty() {
        section(&mut text, "The tests", &about_tests);
    }
    if !context.feedback.trim().is_empty() && !printed.feedback {
        section(&mut text, "Feedback to act on", &fenced(&context.feedback));
    }
    if let Some(rules) = &context.rules {
        section(&mut text, "How to reply", &reply_rules(context, rules));
    }
    text
}

/// A body always comes under its title, and a title comes alone if the body is there already.
fn missing_from_item(item: &Item, printed: Printed) -> Option<String> {
    let Item { id, title, body } = item;
    if !printed.body && !body.trim().is_empty() {
        Some(fenced(&format!("{id}: {title}\n\n{body}")))
    } else if !printed.title {
        Some(fenced(&format!("{id}: {title}")))
    } else {
        None
    }
}

pub fn section(text: &mut String, heading: &str, body: &str) {
    text.truncate(text.trim_end().len());
    text.extend(["\n\n## ", heading, "\n\n", body, "\n"]);
}

pub fn fenced(text: &str) -> String {
    outputs::fenced("", text)
}

fn reply_rules(context: &Context, rules: &ReplyRules) -> String {
    let has_item = context.item.is_some();
    let mut text = String::from(
        "A program reads your final message. Write each tag at the start of a line, outside code fences.",
    );
    let mut rule = |words: &str| text.extend(["\n- ", words]);

    let phrase = rules.completion.as_deref().filter(|phrase| !has_item && !phrase.trim().is_empty());
    let work = match (has_item, context.stages.len()) {
        (_, 2..) => "this stage",
        (true, _) => "this item",
        (false, _) => "all of the work",
    };
    rule(&format!(
        "When {work} is finished, and only then, end with `<promise>{}</promise>` alone on its line.",
        phrase.unwrap_or("DONE")
    ));
    if let Some(first) = rules.feeds.first() {
        let others = match rules.feeds.len() {
            1 => String::new(),
            _ => format!(" The loops that take items are {}.", rules.feeds.join(", ")),
        };
        rule(&format!(
            "To hand work on, write `<items to=\"{first}\">`, then each item as a `## NEW-1: title` heading \
             (NEW-2 and so on) with its text below, then `</items>` and your promise. A line such as \
             `**Depends on:** NEW-1` orders them.{others}"
        ));
    }
    if rules.may_repeat {
        rule(&format!(
            "If your verdict is a failure, list what must be done in `<items>` and end with \
             `<promise>AGAIN</promise>` instead. This item runs again once those are done. This is round {}.",
            context.round.max(1)
        ));
    }
    if rules.allow_skip {
        rule("If nothing needs doing, end with `<promise>SKIP: reason</promise>` instead.");
    }
    rule(
        "If you need a person, ask in `<question>…</question>` and promise nothing, or end with \
         `<promise>BLOCKED: reason</promise>` instead. The answer comes in a later prompt.",
    );
    rule("Put a choice that a person should know about in `<decision>…</decision>` tags.");
    if has_item {
        rule("Do not edit the tracker, the checklist or the flow's other files. The engine keeps them.");
    }
    if let Some(gate) = &rules.gate {
        let outcome = match (rules.expect_fail, &context.tests) {
            (true, tests) if tests.may_finish_at_red => {
                "fail because of your test, unless you do the whole item"
            }
            (true, _) => "fail, because of the test that you add",
            (false, tests) if tests.may_go_on_failing => "pass, but for the tests that failed before",
            (false, _) => "pass",
        };
        text.push_str(&format!("\n\nThe engine then runs this command, which must {outcome}:\n\n"));
        text.push_str(&fenced(gate));
    }
    text
}
