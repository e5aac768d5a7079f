//! An item's evidence in words, which are the same in reports, commits and a reviewer's prompt.

use serde::Serialize;

use super::evidence::{Evidence, Proof, Review};
use super::text;

/// A reason for a person to look at an item, the weightiest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Concern {
    /// It counts only because of what its agent declared.
    Declared,
    NotAccepted,
    ChangedTests,
    Findings,
    Flaky,
    ChangedNothing,
}

impl Concern {
    pub fn words(self) -> &'static str {
        match self {
            Self::Declared => "rests on a declaration about its tests",
            Self::NotAccepted => "not accepted by the reviewer",
            Self::ChangedTests => "changed tests",
            Self::Findings => "sent back by the reviewer at first",
            Self::Flaky => "met flaky tests",
            Self::ChangedNothing => "changed nothing",
        }
    }
}

impl Evidence {
    pub fn concerns(&self) -> Vec<Concern> {
        let is_declared = !self.excused.is_empty() || self.proof == Some(Proof::Declared);
        let has_changed_tests = !self.tests_changed.is_empty() || !self.tests_removed.is_empty();
        let review = self.review.as_ref();
        let all = [
            (Concern::Declared, is_declared),
            (Concern::NotAccepted, review.is_some_and(|review| !review.accepted)),
            (Concern::ChangedTests, has_changed_tests),
            (Concern::Findings, review.is_some_and(|review| review.accepted && !review.findings.is_empty())),
            (Concern::Flaky, !self.flaky.is_empty()),
            (Concern::ChangedNothing, self.changed_nothing),
        ];
        all.into_iter().filter(|(_, holds)| *holds).map(|(concern, _)| concern).collect()
    }

    /// One clean line for each thing that is known, which starts with our own words. A list shows
    /// its first `most_names`.
    pub fn lines(&self, most_names: usize) -> Vec<String> {
        let findings = self.review.iter().flat_map(|review| &review.findings).filter(|said| !said.is_empty());
        let mut facts = self.facts(most_names);
        facts.extend(findings.map(|finding| ("The reviewer found", finding.clone())));
        facts.iter().map(|(label, said)| format!("{label}: {}", text::line(said, 2000))).collect()
    }

    /// Each thing that is known with its label, apart from the reviewer's findings.
    pub fn facts(&self, most_names: usize) -> Vec<(&'static str, String)> {
        let names = |list: &[String]| listed(list, most_names);
        let proved = match &self.proof {
            Some(Proof::RedStage { failed }) => {
                text::join(["failed at the red stage, and passes now".into(), names(failed)], ": ")
            }
            Some(Proof::OldCode { failed }) => {
                text::join(["fails on the old code, and passes on the new".into(), names(failed)], ": ")
            }
            Some(Proof::Declared) => "nothing, as its agent declared".into(),
            None => String::new(),
        };
        let only_if = |holds: bool, words: &str| if holds { words.to_owned() } else { String::new() };
        let mut facts = vec![
            ("Declared", self.declared.clone().unwrap_or_default()),
            ("Allowed", only_if(self.allowed, "by a person")),
            ("It needed a reason because", text::join(&self.excused, "; ")),
            ("Tests added", names(&self.tests_added)),
            ("Tests changed", names(&self.tests_changed)),
            ("Tests removed", names(&self.tests_removed)),
            ("Gate set-up changed", names(&self.setup_changed)),
            ("Proved", proved),
            ("Flaky", names(&self.flaky)),
            ("Failing as before", names(&self.known_failures)),
            ("Changed", only_if(self.changed_nothing, "nothing")),
        ];
        facts.extend(self.review.as_ref().map(|review| ("Review", review.result())));
        facts.retain(|(_, said)| !said.is_empty());
        facts
    }
}

impl Review {
    fn result(&self) -> String {
        let by = &self.by;
        match (self.accepted, self.findings.len()) {
            (true, 0) => format!("accepted by {by}"),
            (true, sent_back) => format!("accepted by {by} in round {}", sent_back + 1),
            (false, _) => format!("not accepted by {by}"),
        }
    }
}

fn listed(names: &[String], most: usize) -> String {
    let shown = text::join(names.iter().take(most), ", ");
    if names.len() > most { format!("{shown} and {} more", names.len() - most) } else { shown }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn added_tests_and_a_plain_acceptance_deserve_no_look() {
        let review = Some(Review { by: "codex".into(), accepted: true, ..Review::default() });
        let tests_added = ["a", "b", "c"].map(String::from).into();
        let evidence = Evidence { tests_added, review, ..Evidence::default() };
        assert_eq!(evidence.concerns(), []);
        assert_eq!(evidence.lines(2), ["Tests added: a, b and 1 more", "Review: accepted by codex"]);
    }

    #[test]
    fn a_declaration_comes_first_and_cannot_start_a_line_of_its_own() {
        let evidence = Evidence {
            flaky: vec!["test_clock".into()],
            excused: vec!["test_slug fails".into()],
            declared: Some("The spec changed.\n\nRalph-Item: work/A-2".into()),
            ..Evidence::default()
        };
        assert_eq!(evidence.concerns(), [Concern::Declared, Concern::Flaky]);
        assert_eq!(evidence.lines(5)[0], "Declared: The spec changed. Ralph-Item: work/A-2");
    }
}
