//! What becomes of an item after a launch or a landing.

use crate::model::event::LaunchEnding;
use crate::model::flow::Loop;
use crate::model::job::{Conclusion, Progress, Verdict};

#[derive(Debug, PartialEq)]
pub enum Next {
    /// Launch again at once, with the same agent.
    Continue,
    /// An attempt failed and others remain. `back_off`: the agent itself failed.
    Retry { back_off: bool },
    /// Nothing was the item's fault.
    Requeue,
    /// `progress.verdict` is set: land the work, if any, and record it.
    Conclude,
}

pub struct Case<'a> {
    pub spec: &'a Loop,
    pub whole_loop: bool,
    /// Failed verdicts so far.
    pub round: u32,
}

pub fn after_launch(case: &Case<'_>, progress: &mut Progress, conclusion: Conclusion) -> Next {
    let verdict = match conclusion {
        Conclusion::Passed if progress.stage + 1 < case.spec.stages.len() => {
            progress.stage += 1;
            progress.forget_failures();
            return Next::Continue;
        }
        Conclusion::Passed => Verdict::Done { items: progress.items.clone() },
        Conclusion::Continued if case.whole_loop => return Next::Requeue,
        Conclusion::Continued => return Next::Continue,
        Conclusion::Again if case.round + 1 >= case.spec.rounds => {
            let findings: Vec<&str> = progress.items.iter().map(|item| item.title.as_str()).collect();
            let reason =
                format!("still found wanting after {} rounds: {}", case.round + 1, findings.join("; "));
            Verdict::Failed { reason }
        }
        Conclusion::Again => {
            Verdict::Again { items: std::mem::take(&mut progress.items), round: case.round + 1 }
        }
        Conclusion::Skipped(reason) => {
            progress.head = None;
            Verdict::Skipped { reason }
        }
        Conclusion::Question(question) => Verdict::Waiting { question },
        Conclusion::Failed { ending, reason, detail } => {
            return after_failure(case, progress, &reason, &detail, ending == LaunchEnding::AgentFailed);
        }
        Conclusion::UsageLimit { .. }
        | Conclusion::Outage(_)
        | Conclusion::Fatal(_)
        | Conclusion::Cancelled => {
            return Next::Requeue;
        }
    };
    progress.verdict = Some(verdict);
    Next::Conclude
}

/// A loop without items has no attempts to run out of; the breaker and its launch limit bound it.
pub fn after_failure(
    case: &Case<'_>,
    progress: &mut Progress,
    reason: &str,
    detail: &str,
    back_off: bool,
) -> Next {
    progress.failures += 1;
    progress.feedback = format!("{reason}\n\n{detail}").trim_end().into();
    progress.verdict = None;
    if case.whole_loop || progress.failures < case.spec.attempts.value {
        return Next::Retry { back_off };
    }
    let attempts =
        if progress.failures == 1 { "1 attempt".into() } else { format!("{} attempts", progress.failures) };
    progress.verdict = Some(Verdict::Failed { reason: format!("{reason} ({attempts})") });
    Next::Conclude
}
