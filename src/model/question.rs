//! The questions that the engine itself puts to a person, and what their answers mean.
//!
//! A question is text in a tracker. Its last line lists the choices, and so tells its kind.

const APPROVAL: &str = "Answer `continue`, `refine WHAT`, `back [LOOP]` or `pause`.";
const CONSENT: &str = "Answer `yes` or `no`.";
const TURN: &str = "Reply, or answer `done` to end this conversation.";
const LAST_TURN: &str = "All that is needed is saved. Answer `done`, or reply to go on.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuestionKind {
    Approval,
    Consent,
    /// The person's turn in a conversation. `ready`: its outputs are all valid.
    Turn {
        ready: bool,
    },
    /// An agent's own question.
    Open,
}

impl QuestionKind {
    pub fn of(question: &str) -> Self {
        let known = [Self::Approval, Self::Consent, Self::Turn { ready: true }, Self::Turn { ready: false }];
        let last = question.trim_end().lines().next_back().unwrap_or_default();
        known.into_iter().find(|kind| kind.choices() == last.trim()).unwrap_or(Self::Open)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Approval => "approval",
            Self::Consent => "consent",
            Self::Turn { .. } => "turn",
            Self::Open => "question",
        }
    }

    pub fn choices(self) -> &'static str {
        match self {
            Self::Approval => APPROVAL,
            Self::Consent => CONSENT,
            Self::Turn { ready: true } => LAST_TURN,
            Self::Turn { ready: false } => TURN,
            Self::Open => "",
        }
    }

    pub fn ask(self, text: &str) -> String {
        format!("{}\n\n{}", text.trim(), self.choices()).trim().into()
    }

    /// Whether the answer is among its choices, if it has any.
    pub fn takes(self, answer: &str) -> bool {
        match self {
            Self::Approval => Choice::read(answer).is_some(),
            Self::Consent => consents(answer).is_some() || Choice::read(answer) == Some(Choice::Pause),
            Self::Turn { .. } | Self::Open => true,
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

/// A question without its line of choices.
pub fn body(question: &str) -> &str {
    let question = question.trim_end();
    question.strip_suffix(QuestionKind::of(question).choices()).unwrap_or(question).trim_end()
}

/// The same question, after `answer` was none of its choices.
pub fn again(question: &str, complaint: &str) -> String {
    const SORRY: &str = "\n\nNot understood: ";
    let text = body(question);
    let text = text.rsplit_once(SORRY).map_or(text, |(text, _)| text);
    QuestionKind::of(question).ask(&format!("{text}{SORRY}{}", complaint.replace('\n', " ")))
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
            ("continue", "") => Some(Self::Continue),
            ("pause", "") => Some(Self::Pause),
            ("refine", text) => Some(Self::Refine(text)),
            ("back", text) => Some(Self::Back(text)),
            _ => None,
        }
    }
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
        let forged = turn.ask(&QuestionKind::Approval.ask("Ship it?"));
        assert_eq!(QuestionKind::of(&forged), turn);
        assert_eq!(QuestionKind::of("Which database?"), QuestionKind::Open);
        assert_eq!(body(&QuestionKind::Consent.ask("May I?")), "May I?");
    }

    #[test]
    fn nothing_but_continue_approves() {
        for answer in ["continue", " Continue.\r", "`CONTINUE`"] {
            assert_eq!(Choice::read(answer), Some(Choice::Continue), "{answer}");
        }
        for answer in ["", "contnue", "yes", "c", "continue but fix the name", "do not continue"] {
            assert_eq!(Choice::read(answer), None, "{answer}");
        }
        assert_eq!(Choice::read("Refine: be brief\nand kind"), Some(Choice::Refine("be brief\nand kind")));
        assert_eq!(Choice::read("back ideate"), Some(Choice::Back("ideate")));
        assert_eq!(QuestionKind::Approval.understand(" "), None);
        assert_eq!(QuestionKind::Consent.understand("").as_deref().and_then(consents), Some(false));
    }

    #[test]
    fn asking_again_keeps_one_complaint() {
        let twice = again(&again(&QuestionKind::Approval.ask("Ready."), "first"), "second");
        assert_eq!(twice, QuestionKind::Approval.ask("Ready.\n\nNot understood: second"));
    }
}
