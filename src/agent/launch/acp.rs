//! Runs an agent that speaks the Agent Client Protocol, and carries the conversation with it.

use std::collections::VecDeque;
use std::io;
use std::pin::pin;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::log::Log;
use super::request::LaunchRequest;
use super::steering::{Message, Steering};
use crate::agent::backend::{AcpClient, AcpRequest, Transcript};
use crate::model::flow::Preset;
use crate::system::process::{self, Exit, Next, Spec, Stream};

/// Long enough for `npx` to fetch the agent first.
const GREETING_PATIENCE: Duration = Duration::from_secs(5 * 60);
/// For the agent to save its conversation and tell what it spent.
const CANCEL_PATIENCE: Duration = Duration::from_secs(1);
/// Writes that wait behind a full pipe.
const MOST_UNREAD: usize = 256;

struct Conversation<'a, F> {
    client: AcpClient<'a>,
    /// Dropping it closes the agent's input, at which most agents exit.
    input: Option<mpsc::Sender<Vec<u8>>>,
    transcript: &'a mut Transcript,
    log: &'a mut Log,
    on_activity: F,
    steering: &'a Steering,
    /// They wait until the agent is in a turn, and has answered about the one that was `sent`.
    unsent: VecDeque<Message>,
    sent: Option<Message>,
}

impl<F: FnMut(String)> Conversation<'_, F> {
    fn hear(&mut self, stream: Stream, bytes: &[u8]) -> Next {
        match stream {
            Stream::Stdout => self.client.read(bytes),
            Stream::Stderr => {
                self.log.output(stream, bytes);
                self.transcript.read_stderr(bytes);
            }
        }
        self.pass_on();
        if self.client.is_broken() || self.log.has_failed() {
            Next::End
        } else if self.client.is_over() {
            Next::Linger
        } else {
            Next::Continue
        }
    }

    fn pass_on(&mut self) {
        let progress = self.client.take_progress();
        self.log.output(Stream::Stdout, &progress.log);
        self.transcript.read_facts(progress.facts).into_iter().for_each(&mut self.on_activity);
        if let Some(input) = &self.input
            && !progress.input.is_empty()
            && let Err(mpsc::error::TrySendError::Full(_)) = input.try_send(progress.input)
        {
            self.client.break_off("it keeps asking, and does not read the answers");
        }
        if self.client.is_over() {
            self.input = None;
        }
        if progress.steered == Some(true)
            && let Some(message) = self.sent.take()
        {
            self.steering.confirm(&message);
        }
        if self.client.can_steer()
            && let Some(message) = self.unsent.pop_front()
        {
            self.client.steer(&message.text);
            self.sent = Some(message);
            self.pass_on();
        }
    }
}

pub async fn converse(
    request: &LaunchRequest,
    preset: &'static Preset,
    spec: Spec,
    transcript: &mut Transcript,
    log: &mut Log,
    cancel: &CancellationToken,
    on_activity: impl FnMut(String) + Send,
) -> io::Result<Exit> {
    if cancel.is_cancelled() {
        return Ok(Exit::Cancelled);
    }
    let cwd = std::path::absolute(&request.cwd)?;
    let client = AcpClient::new(AcpRequest {
        agent: &request.agent,
        preset,
        model: request.model.as_deref().or(request.agent.model.as_deref()),
        prompt: &request.prompt,
        cwd: &cwd,
        checkout: request.sandbox.view.as_ref().map(|view| view.checkout.as_path()),
        gate: request.gate.as_deref(),
        resume: request.resumed(),
        mcp: request.mcp.as_ref().and_then(|servers| servers.as_object()),
    });
    let (input, unread) = mpsc::channel(MOST_UNREAD);
    let shared = Mutex::new(Conversation {
        client,
        input: Some(input),
        transcript,
        log,
        on_activity,
        steering: &request.steering,
        unsent: VecDeque::new(),
        sent: None,
    });
    let talk = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    talk().pass_on();

    let stop = CancellationToken::new();
    let spec = Spec { stdin: Vec::new(), ..spec };
    let mut running =
        pin!(process::converse(spec, unread, &stop, |stream, bytes| talk().hear(stream, bytes)));
    let mut greeting_deadline = pin!(sleep(GREETING_PATIENCE));
    let exit = loop {
        let awaits_greeting = talk().client.awaits_greeting();
        tokio::select! {
            biased;
            exit = &mut running => break exit?,
            () = cancel.cancelled() => {
                if talk().client.cancel() {
                    talk().pass_on();
                    if timeout(CANCEL_PATIENCE, &mut running).await.is_ok() {
                        break Exit::Cancelled;
                    }
                }
                stop.cancel();
                running.await?;
                break Exit::Cancelled;
            }
            message = request.steering.next() => {
                talk().unsent.push_back(message);
                talk().pass_on();
            }
            () = &mut greeting_deadline, if awaits_greeting => {
                if talk().client.awaits_greeting() {
                    stop.cancel();
                    running.await?;
                    break Exit::Idle;
                }
            }
        }
    };
    let mut talk = talk();
    let has_timed_out = matches!(exit, Exit::Idle | Exit::TimedOut);
    talk.client.close(has_timed_out);
    if exit == Exit::Idle && talk.client.awaits_greeting() {
        talk.client.break_off("it does not answer `initialize`");
    }
    talk.pass_on();
    // Once it has answered, the way in which it exits says nothing.
    Ok(if talk.client.is_over() && matches!(exit, Exit::Code(_) | Exit::Signal(_)) {
        Exit::Ended
    } else {
        exit
    })
}
