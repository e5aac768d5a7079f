//! What the rows share: work to do, ways to time and weigh it, and the table.

pub mod browser;
pub mod machine;
pub mod ralphy;
pub mod table;
pub mod terminal;
pub mod usage;
pub mod work;

use std::process::Command;
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
pub use table::Line;
pub use work::Work;

use crate::support::Sandbox;

pub struct Bench {
    pub rounds: Option<usize>,
    pub with_peer: bool,
}

impl Bench {
    /// The median of each figure. A round takes all of them in turn, so that they meet the same noise.
    pub fn medians<const N: usize>(&self, rounds: usize, round: impl FnMut() -> [f64; N]) -> [f64; N] {
        let taken: Vec<[f64; N]> = std::iter::repeat_with(round).take(self.rounds(rounds)).collect();
        std::array::from_fn(|figure| median(taken.iter().map(|round| round[figure]).collect()))
    }

    pub fn rounds(&self, usual: usize) -> usize {
        self.rounds.unwrap_or(usual)
    }
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// The seconds from a command's start to its exit, which must be a success. Its output goes to a file.
pub fn timed(sandbox: &Sandbox, command: &mut Command) -> f64 {
    let path = sandbox.outside("out/output");
    let output = std::fs::File::create(&path).unwrap();
    command.stdout(output.try_clone().unwrap()).stderr(output);
    let start = Instant::now();
    let status = command.status().unwrap();
    let seconds = start.elapsed().as_secs_f64();
    assert!(status.success(), "{command:?}: {status}\n{}", std::fs::read_to_string(path).unwrap_or_default());
    seconds
}

/// The processor time of the processes that `work` runs to their end, with all that those waited for.
pub fn processor_seconds(work: impl FnOnce()) -> f64 {
    let so_far = || {
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
        (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6
    };
    let before = so_far();
    work();
    so_far() - before
}
