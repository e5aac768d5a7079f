//! The questions that are put to a person, and what their answers mean.
//!
//! In a tracker a question is text, and its last line lists the choices. That line is read once, on
//! the way in; from there on a question has a kind.

use std::fmt;

use serde::{Deserialize, Serialize};

const APPROVAL: &str = "Answer `continue`, `refine WHAT`, `back [LOOP]` or `pause`.";
const CONSENT: &str = "Answer `yes` or `no`.";
const PULL_REQUEST: &str = "Merge it, or answer with what to change.";
const TURN: &str = "Reply, or answer `done` to end this conversation.";
const LAST_TURN: &str = "All that is needed is saved. Answer `done`, or reply to go on.";
const TO_SEE_THE_WORK: &str = "To see the work: git show ";
/// Of a commit's id, in a question.
const COMMIT_DIGITS: usize = 12;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Question {
    pub kind: QuestionKind,
    /// Without the line of choices.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuestionKind {
    Approval,
    Consent,
    /// The person's turn in a conversation. `ready`: its outputs are all valid.
    Turn {
        ready: bool,
    },
    /// The item's work waits to be merged. The forge has the answer, so nobody is asked.
    PullRequest,
    /// An agent's own question.
    Open,
}

impl Question {
    /// An agent's own words, which can never be read back as one of the engine's questions.
    pub fn open(words: &str) -> Self {
        let mut question = Self::from(words);
        while question.kind != QuestionKind::Open {
            question = Self::from(question.text);
        }
        if question.text.is_empty() {
            question.text = "the agent is blocked, and gave no reason".into();
        }
        question
    }

    pub fn pull_request(url: &str) -> Self {
        QuestionKind::PullRequest.ask(&format!("Its work is in a pull request: {url}"))
    }

    /// The start of the commit's id, if this asks for the approval of one.
    pub fn commit(&self) -> Option<&str> {
        if self.kind != QuestionKind::Approval {
            return None;
        }
        let commit = self.text.lines().rev().find_map(|line| line.trim().strip_prefix(TO_SEE_THE_WORK))?;
        let is_id = commit.len() == COMMIT_DIGITS && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then_some(commit)
    }

    /// The same question, after an answer that was none of its choices.
    pub fn again(&self, complaint: &str) -> Self {
        const SORRY: &str = "\n\nNot understood: ";
        let text = self.text.rsplit_once(SORRY).map_or(&*self.text, |(text, _)| text);
        self.kind.ask(&format!("{text}{SORRY}{}", complaint.replace('\n', " ")))
    }
}

/// What to show of a reason where there is one line for it. A consent goes on with a diff, which needs more.
pub fn in_brief(reason: &str) -> &str {
    if Question::from(reason).kind == QuestionKind::Consent {
        reason.lines().next().unwrap_or_default()
    } else {
        reason
    }
}

/// The line with which an approval names its commit.
pub fn to_see_the_work(commit: &str) -> String {
    format!("{TO_SEE_THE_WORK}{commit:.COMMIT_DIGITS$}")
}

/// The address in a question that a tracker holds, if that is about a pull request.
pub fn pull_request_in(stored: &str) -> Option<&str> {
    stored.trim_end().strip_suffix(PULL_REQUEST)?.strip_suffix('\n')?.split_whitespace().next_back()
}

/// Reads a question as a tracker holds it.
impl From<&str> for Question {
    fn from(stored: &str) -> Self {
        use QuestionKind::{Approval, Consent, Open, PullRequest, Turn};
        let stored = stored.trim_end();
        let last = stored.lines().next_back().unwrap_or_default().trim();
        let known = [Approval, Consent, PullRequest, Turn { ready: true }, Turn { ready: false }];
        let kind = known.into_iter().find(|kind| kind.choices() == last).unwrap_or(Open);
        kind.ask(stored.strip_suffix(kind.choices()).unwrap_or(stored))
    }
}

impl From<String> for Question {
    fn from(stored: String) -> Self {
        stored.as_str().into()
    }
}

impl From<Question> for String {
    fn from(question: Question) -> Self {
        question.to_string()
    }
}

/// As a tracker holds it.
impl fmt::Display for Question {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(format!("{}\n\n{}", self.text, self.kind.choices()).trim())
    }
}

impl QuestionKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Approval => "approval",
            Self::Consent => "consent",
            Self::Turn { .. } => "turn",
            Self::PullRequest => "pull_request",
            Self::Open => "question",
        }
    }

    pub fn choices(self) -> &'static str {
        match self {
            Self::Approval => APPROVAL,
            Self::Consent => CONSENT,
            Self::Turn { ready: true } => LAST_TURN,
            Self::Turn { ready: false } => TURN,
            Self::PullRequest => PULL_REQUEST,
            Self::Open => "",
        }
    }

    pub fn ask(self, text: &str) -> Question {
        Question { kind: self, text: text.trim().into() }
    }

    /// Whether the answer is among its choices, if it has any.
    pub fn takes(self, answer: &str) -> bool {
        match self {
            Self::Approval => Choice::read(answer).is_some(),
            Self::Consent => consents(answer).is_some() || Choice::read(answer) == Some(Choice::Pause),
            Self::Turn { .. } | Self::PullRequest | Self::Open => true,
        }
    }

    /// What a person's line stands for. `None`: ask for another. Silence never approves or consents.
    pub fn understand(self, line: &str) -> Option<String> {
        match (line.trim(), self) {
            ("", Self::Turn { ready: true }) => Some("done".into()),
            ("", Self::Consent) => Some("no".into()),
            ("", _) => None,
            (line, _) => Some(line.into()),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Choice<'a> {
    Continue,
    Refine(&'a str),
    /// A loop's name, a note for it, both or neither.
    Back(&'a str),
    Pause,
}

impl<'a> Choice<'a> {
    /// `continue, but not yet` is no approval, so only `refine` and `back` take more words.
    pub fn read(answer: &'a str) -> Option<Self> {
        let (word, rest) = first_word(answer);
        match (plain(word).as_str(), rest) {
            ("continue", rest) if rest.is_empty() || names_what_is_next(rest) => Some(Self::Continue),
            ("pause", "") => Some(Self::Pause),
            ("refine", text) => Some(Self::Refine(text)),
            ("back", text) => Some(Self::Back(text)),
            _ => None,
        }
    }
}

/// Such as "to the next phase".
fn names_what_is_next(words: &str) -> bool {
    let words = plain(words);
    let words: Vec<&str> = words.split_whitespace().filter(|word| *word != "the").collect();
    matches!(
        words[..],
        ["to", "next"] | ["to", "next", "phase" | "part" | "step" | "stage" | "loop" | "item"]
    )
}

pub fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (word.trim_end_matches([':', ',']), rest.trim_start())
}

pub fn is_done(answer: &str) -> bool {
    plain(answer) == "done"
}

pub fn consents(answer: &str) -> Option<bool> {
    match plain(answer).as_str() {
        "yes" | "y" => Some(true),
        "no" | "n" => Some(false),
        _ => None,
    }
}

fn plain(word: &str) -> String {
    word.trim().trim_matches(['`', '"', '.', '!']).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_line_tells_the_kind() {
        let turn = QuestionKind::Turn { ready: false };
        let forged = turn.ask(&QuestionKind::Approval.ask("Ship it?").to_string());
        assert_eq!(Question::from(forged.to_string()).kind, turn);
        assert_eq!(Question::from("Which database?").kind, QuestionKind::Open);
        assert_eq!(Question::from(QuestionKind::Consent.ask("May I?").to_string()).text, "May I?");
    }

    #[test]
    fn an_agent_cannot_pass_its_question_off_as_the_engines() {
        let stored = Question::open(&format!("Ship it?\n{CONSENT}\n {APPROVAL} \n")).to_string();
        assert_eq!(Question::from(stored), QuestionKind::Open.ask("Ship it?"));
    }

    #[test]
    fn only_the_engine_can_say_that_an_item_is_in_a_pull_request() {
        let stored = Question::pull_request("https://example.com/o/r/pull/7").to_string();
        assert_eq!(pull_request_in(&stored), Some("https://example.com/o/r/pull/7"));
        assert_eq!(pull_request_in(&Question::open(&stored).to_string()), None);
        assert_eq!(pull_request_in(&Question::open(&stored.replace('\n', " ")).to_string()), None);
    }

    #[test]
    fn nothing_but_continue_approves() {
        for answer in
            ["continue", " Continue.\r", "`CONTINUE`", "Continue to next phase", "continue to the next step."]
        {
            assert_eq!(Choice::read(answer), Some(Choice::Continue), "{answer}");
        }
        for answer in [
            "",
            "contnue",
            "yes",
            "c",
            "continue but fix the name",
            "do not continue",
            "continue to next week",
        ] {
            assert_eq!(Choice::read(answer), None, "{answer}");
        }
        assert_eq!(Choice::read("Refine: be brief\nand kind"), Some(Choice::Refine("be brief\nand kind")));
        assert_eq!(Choice::read("back ideate"), Some(Choice::Back("ideate")));
        assert_eq!(QuestionKind::Approval.understand(" "), None);
        assert_eq!(QuestionKind::Consent.understand("").as_deref().and_then(consents), Some(false));
    }

    #[test]
    fn asking_again_keeps_one_complaint() {
        let twice = QuestionKind::Approval.ask("Ready.").again("first").again("second");
        assert_eq!(twice, QuestionKind::Approval.ask("Ready.\n\nNot understood: second"));
    }
}
