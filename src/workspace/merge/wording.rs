//! The messages of the commits that the queue and undo make.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::model::commit::{Draft, ItemCommitText, Message, OwnCommit, item_subject};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::evidence::Evidence;
use crate::model::item::Key;
use crate::model::text;
use crate::system::git::Trailer;
use crate::workspace::commit::{Committer, Ruling, Terms};

const NAMES_IN_A_COMMIT: usize = 10;

/// Who judges a loop's messages, and on what terms.
#[derive(Clone)]
pub struct Wording {
    pub committer: Arc<Committer>,
    pub terms: Terms,
}

/// What an item's message is made from.
pub struct CommitSource<'a> {
    pub key: &'a Key,
    pub title: &'a str,
    pub job: &'a str,
    pub draft: &'a Draft,
    pub reply: &'a str,
    pub evidence: &'a Evidence,
}

impl<'a> CommitSource<'a> {
    /// `own_commits` is the body of the item's checkpoint.
    pub fn text(&self, flow: &str, own_commits: &'a str) -> ItemCommitText<'a> {
        let Self { key, title, job, draft, reply, evidence } = *self;
        ItemCommitText {
            key,
            title,
            draft,
            reply,
            own_commits,
            facts: evidence.lines(NAMES_IN_A_COMMIT),
            trailers: [Trailer::Flow(flow), Trailer::Item(key), Trailer::Job(job)].map(Trailer::line).into(),
            title_trailer: Trailer::Title(&item_subject(key, title)).line(),
        }
    }
}

impl Wording {
    /// An error if the hook refuses a message that no agent has a say in.
    pub(super) fn of_item(
        &self,
        text: &ItemCommitText<'_>,
        cancel: &CancellationToken,
    ) -> Result<Ruling<String>> {
        let style = self.committer.style(&self.terms.commit);
        match self.committer.choose(&text.messages(style, true), &self.terms, cancel)? {
            Ruling::Refused(output) if !style.asks_the_agent() => {
                let label = text.key.label();
                Err(Diagnostic::error(format!("the message that commit.message gives {label} is refused. {output}"))
                    .help("correct the template and run the same command again; the work then lands with no new launch"))
            }
            ruling => Ok(ruling),
        }
    }

    /// `model` is the subject of an item's commit that this one lands or reverts, unless that is plain.
    pub(super) fn of_own_commit(
        &self,
        commit: &OwnCommit<'_>,
        model: Option<&str>,
        body: &str,
        trailers: &[Trailer<'_>],
    ) -> Result<String> {
        let style = self.committer.style(&self.terms.commit);
        let message = |subject| Message {
            subject,
            body: body.into(),
            footers: Vec::new(),
            trailers: trailers.iter().map(|trailer| trailer.line()).collect(),
            is_narrow: !style.is_plain(),
        };
        let messages: Vec<Message> = style.own_subjects(commit, model).into_iter().map(message).collect();
        let output = match self.committer.choose(&messages, &self.terms, &CancellationToken::new())? {
            Ruling::Accepted(message) => return Ok(message),
            Ruling::Refused(output) => output,
            Ruling::Cancelled => String::new(),
        };
        let what = match commit {
            OwnCommit::Batch(ids) => format!("landing {}", ids.join(", ")),
            OwnCommit::Undo(id) => format!("undoing {id}"),
        };
        Err(Diagnostic::error(format!("every message that ralph has for {what} is refused. {output}"))
            .help("nothing was changed; with `commit.message: item` the hook does not run"))
    }
}

/// The reason and the detail with which work goes back for its message.
pub fn message_refused(was_given: bool, output: &str) -> (String, String) {
    let reason = if was_given { "the commit message was refused" } else { "the commit needs a message" };
    let advice =
        "The work itself is finished. Give a message that the repository accepts, in <commit>…</commit>.";
    (reason.into(), text::join([output, advice], "\n\n"))
}
