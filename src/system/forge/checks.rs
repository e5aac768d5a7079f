//! Failed checks, as both forges report them.

use super::repository::Repository;
use super::wire;
use crate::model::forge::{FailedCheck, ForgeResult};
use crate::model::text;
use crate::system::process;

const KEPT_LOG_BYTES: usize = 16_000;

/// The newest status under each name.
pub async fn statuses(repository: &Repository, commit: &str) -> ForgeResult<Vec<wire::Status>> {
    Ok(repository.pages(&format!("/commits/{commit}/status"), "/statuses").await?.0)
}

pub async fn failed_statuses(repository: &Repository, commit: &str) -> ForgeResult<Vec<FailedCheck>> {
    let failed = statuses(repository, commit).await?.into_iter().filter(wire::Status::has_failed);
    let check = |status: wire::Status| FailedCheck {
        name: status.context,
        url: status.target_url.unwrap_or_default(),
        log: status.description.unwrap_or_default(),
    };
    Ok(failed.map(check).collect())
}

/// The end of the log of a job of the forge's own CI. Empty once the log has expired.
pub async fn job_log(repository: &Repository, job: u64) -> ForgeResult<String> {
    let reply = repository.look(&format!("/actions/jobs/{job}/logs")).await?;
    Ok(reply.map(|reply| ending(&reply.body)).unwrap_or_default())
}

/// The part that leads up to the last error: what follows it is the runner cleaning up.
fn ending(log: &str) -> String {
    let last_error = log.rfind("##[error]").and_then(|at| Some(at + log[at..].find('\n')?));
    let log = &log[..last_error.unwrap_or(log.len())];
    let log = &log[log.ceil_char_boundary(log.len().saturating_sub(KEPT_LOG_BYTES))..];
    let without_time = |line| match str::split_once(line, ' ') {
        Some((time, rest)) if chrono::DateTime::parse_from_rfc3339(time).is_ok() => rest,
        _ => line,
    };
    process::mask(&text::clean(&log.lines().map(without_time).collect::<Vec<_>>().join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_ends_at_its_last_error_and_loses_its_times() {
        let time = "2026-01-01T10:00:00.1234567Z";
        let noise = format!("{time} installing\n").repeat(5000);
        let log = format!("{noise}{time} \x1b[31mFAIL\x1b[0m kite\n{time} ##[error]exit 1\n{noise}");
        assert!(ending(&log).ends_with("installing\nFAIL kite\n##[error]exit 1"));
        assert!(ending(&log).len() < KEPT_LOG_BYTES);
    }
}
